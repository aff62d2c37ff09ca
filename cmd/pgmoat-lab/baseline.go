package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/policy"
)

// baselineTrial measures what a baseline adds to the model, and what it costs.
type baselineTrial struct {
	seed    uint64
	attacks int
	show    bool

	out       io.Writer
	rules     *guard.Rules
	checker   *guard.Checker
	generator *sqlgen.Generator
	outcomes  map[sqlgen.Technique]*attackOutcomes
	// honest and mistaken count new shapes as they were recorded, and with literals for parameters.
	honest, mistaken [2]int
}

type attackOutcomes struct{ shapes, byModel, byBoth, byAllowList int }

func newBaselineCommand() *cobra.Command {
	trial := baselineTrial{outcomes: map[sqlgen.Technique]*attackOutcomes{}}
	measure := &cobra.Command{
		Use:   "measure FILE...",
		Short: "Repeat the measurements of docs/rollout.md",
		Long: "Takes each file for one program's honest traffic. Splices generated attacks into its learned statements,\n" +
			"and judges each tenth of its shapes against a baseline of the other nine.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			trial.out = cmd.OutOrStdout()
			return trial.run(cmd, paths)
		},
	}
	measure.Flags().Uint64Var(&trial.seed, "seed", 2000, "the seed, which should not be the model's")
	measure.Flags().IntVar(&trial.attacks, "attacks", 2000, "how many attacks are tried on each file")
	measure.Flags().BoolVar(&trial.show, "show", false, "print each statement that gets the wrong verdict, values included")
	return withCommands(&cobra.Command{Use: "baseline", Short: "Measure baselines"}, measure)
}

func (t *baselineTrial) run(cmd *cobra.Command, paths []string) (err error) {
	if t.rules, err = guard.Load(guard.Files{}); err != nil {
		return err
	}
	g := guard.New(t.rules, guard.Options{})
	defer g.Close()
	t.checker, t.generator = g.NewChecker(), sqlgen.New(t.seed)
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
		if t.attack(inlined); cmd.Context().Err() != nil {
			return cmd.Context().Err()
		}
	}
	return t.print()
}

func (t *baselineTrial) check(known *baseline.Index, sql string) *guard.Verdict {
	t.rules.Baseline = known
	return t.checker.Check(guard.Input{SQL: []byte(sql)})
}

func (t *baselineTrial) oneOfEachShape(path string) ([]string, error) {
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

func (t *baselineTrial) learn(statements []string, include func(i int) bool) *baseline.Index {
	var set baseline.Set
	for i, sql := range statements {
		if include(i) {
			verdict := t.check(nil, sql)
			set.Observe(baseline.Entry{ID: verdict.Shape, Text: verdict.ShapeText})
		}
	}
	return baseline.NewIndex(&set)
}

func (t *baselineTrial) holdOut(form int, statements []string) {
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

func (t *baselineTrial) attack(hosts []string) {
	known, seen := t.learn(hosts, func(int) bool { return true }), map[sqltext.ShapeID]bool{}
	for i := range t.attacks {
		technique := sqlgen.Techniques[i%len(sqlgen.Techniques)]
		spelling := sqlgen.Spellings[i/len(sqlgen.Techniques)%len(sqlgen.Spellings)]
		host := hosts[i*len(hosts)/t.attacks]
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

func (t *baselineTrial) showWrong(what, sql string) {
	if t.show {
		fmt.Fprintf(t.out, "%s: %q\n", what, sql)
	}
}

func (t *baselineTrial) print() error {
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
