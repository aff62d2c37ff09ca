package bench

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

func report(out io.Writer, t trial, turns [targetCount][]turn) error {
	fmt.Fprintf(out, "\n%v\n", t)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\ttps\tlowest\thighest\tx direct\tx PgBouncer\tCPU µs each\t")
	if t.clients == 1 {
		fmt.Fprint(table, "median µs\t99th µs\t")
	}
	fmt.Fprintln(table)

	for target := range targetCount {
		// over takes a figure from each of this target's turns, and returns a quantile of them.
		over := func(q float64, figure func(round int, own turn) float64) float64 {
			var figures []float64
			for round, own := range turns[target] {
				figures = append(figures, figure(round, own))
			}
			return quantile(figures, q)
		}
		fmt.Fprintf(table, "%v\t", target)
		for _, q := range []float64{0.5, 0, 1} {
			fmt.Fprintf(table, "%.0f\t", over(q, func(_ int, own turn) float64 { return own.perSecond }))
		}
		for _, base := range [][]turn{turns[direct], turns[pgbouncer]} {
			fmt.Fprintf(table, "%.2f\t", over(0.5, func(round int, own turn) float64 { return own.perSecond / base[round].perSecond }))
		}
		if cpu := over(0.5, func(_ int, own turn) float64 { return own.cpu.Seconds() * 1e6 / float64(own.transactions) }); cpu > 0 {
			fmt.Fprintf(table, "%.1f\t", cpu)
		} else {
			fmt.Fprint(table, "-\t")
		}
		if t.clients == 1 {
			for _, q := range []float64{0.5, 0.99} {
				fmt.Fprintf(table, "%.0f\t", over(0.5, func(_ int, own turn) float64 { return quantile(own.latencies, q) / 1e3 }))
			}
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

// quantile interpolates between the two nearest values, of which there must be at least one.
func quantile[T ~int64 | ~float64](values []T, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	place := q * float64(len(sorted)-1)
	below := int(place)
	above := min(below+1, len(sorted)-1)
	return float64(sorted[below]) + (place-float64(below))*float64(sorted[above]-sorted[below])
}
