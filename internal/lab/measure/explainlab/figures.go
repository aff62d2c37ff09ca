package explainlab

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

// The figures beside ours are all from this paper.
const (
	paperCredit = "The paper is Cumi-Guzman, Espinosa-Chim, Orozco-del-Castillo and Recio-García, ICCBR 2024 workshops. " +
		"Its figures are for its own features and data, so they are no contest with ours."
	paperLeaders = "The paper's four groups are led by special characters on (16.50%), ORDER on (11.25%), FROM off (7.88%) and = off (9.54%)."
)

func beside(f explain.Figure, paper string) explain.Figure {
	f.Paper = paper
	return f
}

// MetricRows words a model's figures, beside the paper's.
func MetricRows(m trainer.Metrics) []explain.Figure {
	row := func(name string, s *trainer.Share, paper string) explain.Figure {
		f := explain.Figure{Name: name, Text: s.String(), Paper: paper}
		if s != nil {
			f.Value = float64(*s)
		}
		return f
	}
	return []explain.Figure{
		row("accuracy", m.Accuracy, "97.3%"), row("precision", m.Precision, "97.9%"), row("recall", m.Recall, "96.6%"),
		row("F1", m.F1, "97.2%"), row("ROC-AUC", m.ROCAUC, "99.3%"), row("PR-AUC", m.PRAUC, "98.9%"),
		{Name: "log loss", Value: m.LogLoss, Text: fmt.Sprintf("%.4f", m.LogLoss), Paper: "0.16"},
	}
}

// PrintBeside writes figures in a table with the paper's.
func PrintBeside(w io.Writer, rows []explain.Figure) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\there\tthe paper, on its own data")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\n", row.Name, row.Text, row.Paper)
	}
	return table.Flush()
}

// HeldOutCorpus is attacks of every technique and spelling, from another seed than the shipped
// model's. They are spliced into the recorded statements, if there are any.
func HeldOutCorpus(recorded []trainer.Sample) trainer.Corpus {
	return trainer.Corpus{
		Seed: 2000, Attacks: 5000, Recorded: trainer.Distinct(recorded), RecordedShare: 1,
		Techniques: sqlgen.Techniques, Spellings: sqlgen.Spellings,
	}
}

// Figures measures the guard's model on the held-out corpus. The recorded statements must not have trained it.
func Figures(ctx context.Context, g *guard.Guard, recorded []trainer.Sample) (*explain.Figures, error) {
	model, corpus := g.Rules().Model, HeldOutCorpus(recorded)
	honest := fmt.Sprintf("%d statements, one of each shape, recorded from clients that the model was not trained on "+
		"(though its findings were written with them in view)", len(corpus.Recorded))
	hosts := "them"
	if len(recorded) == 0 {
		corpus.Honest = corpus.Attacks
		honest, hosts = fmt.Sprintf("%d generated honest statements", corpus.Honest), "others"
	}
	samples, err := corpus.Samples(ctx, nil)
	if err != nil {
		return nil, err
	}
	flips, err := AnalyseFlips(ctx, model, samples, detector.SuspiciousThreshold)
	if err != nil {
		return nil, err
	}
	quality, err := Measure(ctx, g, samples[corpus.Honest:][:corpus.Attacks])
	if err != nil {
		return nil, err
	}
	m := trainer.Evaluate(trainer.Score(model, samples), detector.SuspiciousThreshold)
	blocked := []explain.Figure{
		share("attacks blocked", m.Blocked.TruePositives, corpus.Attacks),
		share("honest statements blocked", m.Blocked.FalsePositives, len(samples)-corpus.Attacks),
	}
	method := fmt.Sprintf("%s, and %d attacks spliced into %s. The attacks come from the generator that made the training data, with another seed and "+
		"four more spellings, so attacks from elsewhere will be missed more often. A score of %g counts as flagged and one of %g as blocked. %s",
		honest, corpus.Attacks, hosts, detector.SuspiciousThreshold, detector.BlockThreshold, paperCredit)
	return &explain.Figures{Model: model.Hash(), Tables: []explain.Table{
		{Title: "Detection", Method: method, Rows: slices.Concat(blocked, MetricRows(m))},
		{Title: "Flips of features", Method: "The same statements, with each feature flipped, and then each pair.", Rows: flips.Rows()},
		{Title: "Explanations", Method: "Those of the same attacks that are blocked. Each counterfactual is parsed and scored again.", Rows: quality.Rows()[1:]},
	}}, nil
}
