package trainer

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/pgmoat/pgmoat/detector"
)

// Rivals are a forest, a network, and the pair of them.
type Rivals [3]*detector.Model

// NewRivals pairs a forest with a network.
func NewRivals(forest, network *detector.Model) (Rivals, error) {
	pair, err := forest.WithSecondOpinion(network)
	return Rivals{forest, network, pair}, err
}

// Comparison is a table of the mistakes that rivals make, a row for each set of statements.
type Comparison struct {
	// Show, if set, is given each statement that the pair gets wrong by the network's score.
	Show io.Writer
	rows []string
}

// Add counts the attacks that each rival does not block, or the honest
// statements that it blocks and logs. The samples must all have one label.
func (c *Comparison) Add(name string, rivals Rivals, samples []Sample) {
	var scorer Scorer
	var wrong, logged [len(rivals)]int
	asked := 0
	for _, sample := range samples {
		for i, model := range rivals {
			result := scorer.Score(model, sample)
			blocked := result.Score >= detector.BlockThreshold
			mistaken := blocked != sample.Attack
			if mistaken {
				wrong[i]++
			} else if !sample.Attack && result.Score >= detector.SuspiciousThreshold {
				mistaken, logged[i] = true, logged[i]+1
			}
			if i == len(rivals)-1 && result.Asked {
				if asked++; mistaken && result.DecidedBy == detector.ByNetwork && c.Show != nil {
					fmt.Fprintf(c.Show, "%.2f %s %q in %q\n", result.Score, sample.Source, scorer.text.SQL[result.Span.Start:result.Span.End], sample.SQL)
				}
			}
		}
	}
	cells := []string{name, fmt.Sprint(len(samples))}
	for i := range rivals {
		cell := fmt.Sprint(wrong[i])
		if len(samples) > 0 && !samples[0].Attack {
			cell = fmt.Sprintf("%d (%d)", wrong[i], logged[i])
		}
		cells = append(cells, cell)
	}
	c.rows = append(c.rows, strings.Join(append(cells, ratio(asked, len(samples)).String(), ""), "\t"))
}

// Print writes the table.
func (c *Comparison) Print(w io.Writer) error {
	fmt.Fprint(w, "Attacks that are not blocked, or honest statements that are blocked (and logged).\n\n")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\tstatements\tforest\tnetwork\tboth\tasked\t\n%s\n", strings.Join(c.rows, "\n"))
	return table.Flush()
}
