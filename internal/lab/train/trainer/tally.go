package trainer

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pgmoat/pgmoat/detector"
)

// Count is what the default policy does with a group of statements.
type Count struct {
	Statements, Blocked, Logged int
}

// Tally counts verdicts by source.
type Tally struct {
	Model *detector.Model
	// Wrong, if set, is given each attack that is not blocked and each honest statement that is flagged.
	Wrong io.Writer

	counts map[string]*Count
	scorer Scorer
}

// Add scores samples and counts each under its source.
func (t *Tally) Add(samples ...Sample) {
	if t.counts == nil {
		t.counts = map[string]*Count{}
	}
	for _, sample := range samples {
		if t.counts[sample.Source] == nil {
			t.counts[sample.Source] = &Count{}
		}
		count, score := t.counts[sample.Source], t.scorer.Score(t.Model, sample).Score
		count.Statements++
		switch {
		case score >= detector.BlockThreshold:
			count.Blocked++
		case score >= detector.SuspiciousThreshold:
			count.Logged++
		}
		if wrong := sample.Attack && score < detector.BlockThreshold || !sample.Attack && score >= detector.SuspiciousThreshold; wrong && t.Wrong != nil {
			fmt.Fprintf(t.Wrong, "%.2f %s [%s] %q\n", score, sample.Source, strings.Join(t.scorer.Findings(), " "), sample.SQL)
		}
	}
}

// Total sums the counts of all sources.
func (t *Tally) Total() (total Count) {
	for _, c := range t.counts {
		total = Count{total.Statements + c.Statements, total.Blocked + c.Blocked, total.Logged + c.Logged}
	}
	return total
}

// Print writes a table with a row for each source, under the given heading.
func (t *Tally) Print(w io.Writer, heading string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	count := func(name string, c Count) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%v\t%d\t%v\t\n", name, c.Statements, c.Blocked, ratio(c.Blocked, c.Statements), c.Logged, ratio(c.Logged, c.Statements))
	}
	fmt.Fprintf(table, "%s\tstatements\tblocked\t\tlogged\t\t\n", heading)
	for _, source := range slices.Sorted(maps.Keys(t.counts)) {
		count(source, *t.counts[source])
	}
	count("all", t.Total())
	return table.Flush()
}
