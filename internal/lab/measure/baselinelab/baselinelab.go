// Package baselinelab measures what a baseline adds to the model, and which
// honest statements it costs. The entry point is [Measure].
package baselinelab

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/policy"
)

// Options size the measurement.
type Options struct {
	Seed uint64
	// Attacks is how many are tried on each file.
	Attacks int
	// Show prints each statement that gets the wrong verdict.
	Show bool
}

type trial struct {
	Options
	out       io.Writer
	rules     *guard.Rules
	checker   *guard.Checker
	generator *sqlgen.Generator
	outcomes  map[sqlgen.Technique]*attackOutcomes
	// honest and mistaken count new shapes as they were recorded, and with literals for parameters.
	honest, mistaken [2]int
}

type attackOutcomes struct{ shapes, byModel, byBoth, byAllowList int }

// Measure takes each file for one program's honest traffic, and prints two tables.
func Measure(ctx context.Context, out io.Writer, paths []string, options Options) error {
	rules, err := guard.Load(guard.Files{})
	if err != nil {
		return err
	}
	g := guard.New(rules, guard.Options{})
	defer g.Close()
	t := &trial{Options: options, out: out, rules: rules, checker: g.NewChecker(), generator: sqlgen.New(options.Seed), outcomes: map[sqlgen.Technique]*attackOutcomes{}}
	for _, technique := range sqlgen.Techniques {
		t.outcomes[technique] = new(attackOutcomes)
	}
	for _, path := range paths {
		recorded, err := t.oneOfEachShape(path)
		if err != nil {
			return err
		}
		inlined := make([]string, len(recorded))
		for i, sql := range recorded {
			inlined[i] = t.generator.Inline(sql)
		}
		t.holdOut(0, recorded)
		t.holdOut(1, inlined)
		if t.attack(inlined); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return t.print()
}

func (t *trial) check(known *baseline.Index, sql string) *guard.Verdict {
	t.rules.Baseline = known
	return t.checker.Check(guard.Input{SQL: []byte(sql)})
}

func (t *trial) oneOfEachShape(path string) ([]string, error) {
	file, err := stmtfile.Open(path, stmtfile.Options{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var statements []string
	seen := map[sqltext.ShapeID]bool{}
	for record, err := range file.Records() {
		if err != nil {
			return nil, err
		}
		if shape := t.check(nil, string(record.SQL)).Shape; !seen[shape] {
			seen[shape], statements = true, append(statements, string(record.SQL))
		}
	}
	return statements, nil
}

func (t *trial) learn(statements []string, include func(i int) bool) *baseline.Index {
	var set baseline.Set
	for i, sql := range statements {
		if include(i) {
			verdict := t.check(nil, sql)
			set.Observe(baseline.Entry{ID: verdict.Shape, Text: verdict.ShapeText})
		}
	}
	return baseline.NewIndex(&set)
}

func (t *trial) holdOut(form int, statements []string) {
	const folds = 10
	for fold := range folds {
		known := t.learn(statements, func(i int) bool { return i%folds != fold })
		for i := fold; i < len(statements); i += folds {
			t.honest[form]++
			if t.check(nil, statements[i]).Action != policy.Block && t.check(known, statements[i]).Action == policy.Block {
				t.mistaken[form]++
				t.showWrong("taken for a splice ("+t.checker.Event().Statement.Span+")", statements[i])
			}
		}
	}
}

func (t *trial) attack(hosts []string) {
	known, seen := t.learn(hosts, func(int) bool { return true }), map[sqltext.ShapeID]bool{}
	for i := range t.Attacks {
		technique := sqlgen.Techniques[i%len(sqlgen.Techniques)]
		spelling := sqlgen.Spellings[i/len(sqlgen.Techniques)%len(sqlgen.Spellings)]
		host := hosts[i*len(hosts)/t.Attacks]
		attack, ok := t.generator.Attack(host, technique, spelling)
		if !ok {
			continue
		}
		// A comment at the end of a line, say, may leave every token in place.
		unchanged := t.check(nil, host).Shape
		alone, outcomes := t.check(nil, attack.SQL), t.outcomes[technique]
		if seen[alone.Shape] || alone.Shape == unchanged {
			continue
		}
		seen[alone.Shape] = true
		if outcomes.shapes++; alone.Action == policy.Block {
			outcomes.byModel++
		}
		verdict := t.check(known, attack.SQL)
		if verdict.Facts.Known != policy.True {
			outcomes.byAllowList++
		}
		if verdict.Action == policy.Block {
			outcomes.byBoth++
		} else {
			t.showWrong("missed "+string(technique), attack.SQL[:attack.Start]+"«"+attack.SQL[attack.Start:attack.End]+"»"+attack.SQL[attack.End:])
		}
	}
}

func (t *trial) showWrong(what, sql string) {
	if t.Show {
		fmt.Fprintf(t.out, "%s: %q\n", what, sql)
	}
}

func (t *trial) print() error {
	share := func(n, of int) string { return fmt.Sprintf("%d (%.2f%%)", n, 100*float64(n)/float64(max(of, 1))) }
	table := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	row := func(name string, o attackOutcomes) {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", name, o.shapes, share(o.byModel, o.shapes), share(o.byBoth, o.shapes), share(o.byAllowList, o.shapes))
	}
	fmt.Fprintln(table, "attacks\tshapes\tblocked by the model\twith the baseline\twith known: false")
	var total attackOutcomes
	for _, technique := range sqlgen.Techniques {
		o := t.outcomes[technique]
		row(string(technique), *o)
		total = attackOutcomes{total.shapes + o.shapes, total.byModel + o.byModel, total.byBoth + o.byBoth, total.byAllowList + o.byAllowList}
	}
	row("all", total)
	fmt.Fprintln(table, "\nnew honest statements\tshapes\tblocked only because of the baseline")
	for form, name := range []string{"as recorded", "with literals for parameters"} {
		fmt.Fprintf(table, "%s\t%d\t%s\n", name, t.honest[form], share(t.mistaken[form], t.honest[form]))
	}
	return table.Flush()
}
