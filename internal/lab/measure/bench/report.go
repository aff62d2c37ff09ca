package bench

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/pgmoat/pgmoat/timing"
)

// report writes all the figures of a trial.
func (r result) report(out io.Writer) error {
	fmt.Fprintf(out, "\n%v\n", r.trial)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\ttps\tlowest\thighest\tx direct\tx PgBouncer\tCPU µs each\t")
	if r.clients == 1 {
		fmt.Fprint(table, "median µs\t99th µs\t")
	}
	fmt.Fprintln(table)

	for i, c := range r.contenders {
		fmt.Fprintf(table, "%v\t", c.name)
		for _, q := range []float64{0.5, 0, 1} {
			fmt.Fprintf(table, "%.0f\t", r.overRounds(q, func(round int) float64 { return c.turns[round].perSecond }))
		}
		fmt.Fprintf(table, "%.2f\t%.2f\t", r.ratio(i, direct), r.ratio(i, pgbouncer))
		if cpu := c.cpuEach(); cpu > 0 {
			fmt.Fprintf(table, "%.1f\t", cpu)
		} else {
			fmt.Fprint(table, "-\t")
		}
		if r.clients == 1 {
			fmt.Fprintf(table, "%.0f\t%.0f\t", r.latency(i, 0.5), r.latency(i, 0.99))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

// overRounds takes a figure from each round, and returns a quantile of them.
func (r result) overRounds(q float64, figure func(round int) float64) float64 {
	figures := make([]float64, len(r.contenders[direct].turns))
	for round := range figures {
		figures[round] = figure(round)
	}
	return timing.Quantile(figures, q)
}

// ratio compares the throughput of two contenders.
func (r result) ratio(own, base int) float64 {
	return r.overRounds(0.5, func(round int) float64 {
		return r.contenders[own].turns[round].perSecond / r.contenders[base].turns[round].perSecond
	})
}

// latency returns a quantile of a contender's latencies, in microseconds.
func (r result) latency(own int, q float64) float64 {
	return r.overRounds(0.5, func(round int) float64 { return timing.Quantile(r.contenders[own].turns[round].latencies, q) / 1e3 })
}

// cpuEach returns the proxy's microseconds for a transaction. It sums the
// turns, because the kernel's count moves in steps of 10 ms.
func (c contender) cpuEach() float64 {
	var cpu time.Duration
	var transactions int
	for _, t := range c.turns {
		cpu, transactions = cpu+t.cpu, transactions+t.transactions
	}
	return cpu.Seconds() * 1e6 / float64(transactions)
}
