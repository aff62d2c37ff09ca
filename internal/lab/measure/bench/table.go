package bench

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
)

// A goal is work, and the figure that pgmoat is to reach on it.
type goal struct {
	Choice
	target string
	judge  func(result) (measured string, met bool)
}

func goals() []goal {
	one := func(clients int, workloads ...string) Choice {
		return Choice{Workloads: workloads, Clients: []int{clients}, Modes: Modes[:1]}
	}
	besideBouncer := func(work Choice, least float64) goal {
		return goal{work, fmt.Sprintf("at least %.2fx PgBouncer, also with rules", least), func(r result) (string, bool) {
			plain, ruled := r.ratio(pgmoat, pgbouncer), r.ratio(withRules, pgbouncer)
			return fmt.Sprintf("%.2fx, %.2fx (bare relay %.2fx, direct %.2fx)", plain, ruled, r.ratio(relay, pgbouncer), r.ratio(direct, pgbouncer)), min(plain, ruled) >= least
		}}
	}
	return []goal{
		besideBouncer(Choice{[]string{"select", "tpcb"}, []int{16, 64}, Modes, false}, 1),
		besideBouncer(Choice{[]string{"select", "tpcb"}, []int{16}, Modes[:1], true}, 1),
		besideBouncer(one(16, "pipeline"), 1.15),
		besideBouncer(one(16, "orm", "in-list", "range", "transaction", "recorded"), 1),
		{one(1, "select"), "adds no more than PgBouncer, at the median and the 99th percentile", judgeLatency},
		{one(2, "rows", "copy-out", "copy-in"), "at least 1.4x PgBouncer, or 0.95x direct", func(r result) (string, bool) {
			bouncer, plain := r.ratio(pgmoat, pgbouncer), r.ratio(pgmoat, direct)
			return fmt.Sprintf("%.2fx, %.2fx (bare relay %.2fx, %.2fx)", bouncer, plain, r.ratio(relay, pgbouncer), r.ratio(relay, direct)), bouncer >= 1.4 || plain >= 0.95
		}},
		{one(16, "connect"), "at least 0.85x direct", func(r result) (string, bool) {
			return fmt.Sprintf("%.2fx (bare relay %.2fx)", r.ratio(pgmoat, direct), r.ratio(relay, direct)), r.ratio(pgmoat, direct) >= 0.85
		}},
		{one(16, "new-shapes", "half-blocked"), "at least 0.7x pgmoat on known shapes", func(r result) (string, bool) {
			ratio := r.ratio(pgmoat, len(r.contenders)-1)
			return fmt.Sprintf("%.2fx", ratio), ratio >= 0.7
		}},
	}
}

func judgeLatency(r result) (string, bool) {
	added := func(target int, q float64) float64 { return r.latency(target, q) - r.latency(direct, q) }
	both := func(target int) string {
		return fmt.Sprintf("%+.0f, %+.0f µs", added(target, 0.5), added(target, 0.99))
	}
	return fmt.Sprintf("%s (PgBouncer %s; bare relay %s)", both(pgmoat), both(pgbouncer), both(relay)),
		added(pgmoat, 0.5) <= added(pgbouncer, 0.5) && added(pgmoat, 0.99) <= added(pgbouncer, 0.99)
}

// Table measures the work of every goal, and writes a row for each. more gives
// further rows, with a tab between their cells.
func Table(ctx context.Context, out, progress io.Writer, more io.Reader, options Options) error {
	var trials []trial
	goalOf := map[trial]goal{}
	for _, g := range goals() {
		own, err := g.trials()
		if err != nil {
			return err
		}
		for _, t := range own {
			trials, goalOf[t] = append(trials, t), g
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nWork\tTarget\tMeasured\t\n")
	err := options.run(ctx, out, progress, trials, func(r result) error {
		g := goalOf[r.trial]
		measured, met := g.judge(r)
		_, err := fmt.Fprintf(table, "%v\t%s\t%s\t%s\n", r.trial, g.target, measured, map[bool]string{true: "met", false: "missed"}[met])
		return err
	})
	if err != nil {
		return err
	}
	if _, err := io.Copy(table, more); err != nil {
		return err
	}
	return table.Flush()
}
