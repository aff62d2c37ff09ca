package trainer

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pgmoat/pgmoat/detector"
)

// Outcome is a score beside the truth.
type Outcome struct {
	Score  float64
	Attack bool
}

// Score scores each sample.
func Score(model *detector.Model, samples []Sample) []Outcome {
	var scorer Scorer
	outcomes := make([]Outcome, len(samples))
	for i, sample := range samples {
		outcomes[i] = Outcome{scorer.Score(model, sample).Score, sample.Attack}
	}
	return outcomes
}

// Confusion counts outcomes by truth and by whether they reach a threshold.
type Confusion struct {
	TruePositives  int `json:"true_positives"`
	FalsePositives int `json:"false_positives"`
	TrueNegatives  int `json:"true_negatives"`
	FalseNegatives int `json:"false_negatives"`
}

func confusionAt(outcomes []Outcome, threshold float64) (c Confusion) {
	for _, outcome := range outcomes {
		switch flagged := outcome.Score >= threshold; {
		case flagged && outcome.Attack:
			c.TruePositives++
		case flagged:
			c.FalsePositives++
		case outcome.Attack:
			c.FalseNegatives++
		default:
			c.TrueNegatives++
		}
	}
	return c
}

// Band is the statements whose scores lie in [From, To), the last band including 1.
type Band struct {
	From       float64 `json:"from"`
	To         float64 `json:"to"`
	Statements int     `json:"statements"`
	MeanScore  *Share  `json:"mean_score"`
	Attacks    *Share  `json:"attack_share"`
}

// Share is a figure from 0 to 1. A nil one is not defined, as recall is without attacks.
type Share float64

func ratio[N int | float64](part N, whole int) *Share {
	if whole == 0 {
		return nil
	}
	return new(Share(float64(part) / float64(whole)))
}

func (s *Share) String() string {
	if s == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f%%", 100*float64(*s))
}

// Metrics are a model's figures on labelled statements.
type Metrics struct {
	Statements int       `json:"statements"`
	Threshold  float64   `json:"threshold"`
	Confusion  Confusion `json:"confusion"`
	Accuracy   *Share    `json:"accuracy"`
	Precision  *Share    `json:"precision"`
	Recall     *Share    `json:"recall"`
	F1         *Share    `json:"f1"`
	ROCAUC     *Share    `json:"roc_auc"`
	// PRAUC is the average precision.
	PRAUC   *Share  `json:"pr_auc"`
	LogLoss float64 `json:"log_loss"`
	// Blocked is the confusion at the default policy's threshold for blocking.
	Blocked     Confusion `json:"blocked"`
	Calibration []Band    `json:"calibration"`
}

// Evaluate works out the figures, taking a score at or above the threshold for an attack.
func Evaluate(outcomes []Outcome, threshold float64) Metrics {
	c := confusionAt(outcomes, threshold)
	m := Metrics{
		Statements: len(outcomes), Threshold: threshold, Confusion: c, Blocked: confusionAt(outcomes, detector.BlockThreshold),
		Accuracy:  ratio(c.TruePositives+c.TrueNegatives, len(outcomes)),
		Precision: ratio(c.TruePositives, c.TruePositives+c.FalsePositives),
		Recall:    ratio(c.TruePositives, c.TruePositives+c.FalseNegatives),
		F1:        ratio(2*c.TruePositives, 2*c.TruePositives+c.FalsePositives+c.FalseNegatives),
	}
	m.ROCAUC, m.PRAUC = areas(Sweep(outcomes))
	for _, outcome := range outcomes {
		const leastChance = 1e-15
		m.LogLoss -= math.Log(max(1-math.Abs(target(outcome.Attack)-outcome.Score), leastChance)) / float64(len(outcomes))
	}
	edges := []float64{0, 0.2, detector.SuspiciousThreshold, detector.BlockThreshold, 0.95, 1}
	for i := range len(edges) - 1 {
		m.Calibration = append(m.Calibration, band(outcomes, edges[i], edges[i+1]))
	}
	return m
}

// Flagged counts the honest statements and the attacks whose scores reach a threshold.
type Flagged struct{ Honest, Attacks int }

// Sweep lowers the threshold past each distinct score, from where nothing is flagged to where all is.
func Sweep(outcomes []Outcome) []Flagged {
	sorted := slices.SortedFunc(slices.Values(outcomes), func(a, b Outcome) int { return cmp.Compare(b.Score, a.Score) })
	var flagged Flagged
	steps := []Flagged{flagged}
	for i, outcome := range sorted {
		if outcome.Attack {
			flagged.Attacks++
		} else {
			flagged.Honest++
		}
		if i+1 == len(sorted) || sorted[i+1].Score != outcome.Score {
			steps = append(steps, flagged)
		}
	}
	return steps
}

// areas returns the areas under the ROC and precision-recall curves.
func areas(steps []Flagged) (roc, pr *Share) {
	var rocSum, prSum float64
	for i, step := range steps[1:] {
		before := steps[i]
		rocSum += float64(step.Honest-before.Honest) * float64(step.Attacks+before.Attacks) / 2
		prSum += float64(step.Attacks-before.Attacks) * float64(step.Attacks) / float64(step.Attacks+step.Honest)
	}
	all := steps[len(steps)-1]
	return ratio(rocSum, all.Attacks*all.Honest), ratio(prSum, all.Attacks)
}

func band(outcomes []Outcome, from, to float64) Band {
	b := Band{From: from, To: to}
	sum, attacks := 0.0, 0.0
	for _, outcome := range outcomes {
		if outcome.Score >= from && (outcome.Score < to || to == 1) {
			b.Statements++
			sum, attacks = sum+outcome.Score, attacks+target(outcome.Attack)
		}
	}
	b.MeanScore, b.Attacks = ratio(sum, b.Statements), ratio(attacks, b.Statements)
	return b
}

// Print writes the figures for people.
func (m Metrics) Print(w io.Writer) {
	c := m.Confusion
	fmt.Fprintf(w, "Confusion matrix of %d statements, flagged from a score of %g:\n", m.Statements, m.Threshold)
	fmt.Fprintf(w, "          %9s %9s\n  honest  %9d %9d\n  attack  %9d %9d\n\n", "passed", "flagged",
		c.TrueNegatives, c.FalsePositives, c.FalseNegatives, c.TruePositives)
	fmt.Fprintf(w, "accuracy   %v\nprecision  %v\nrecall     %v\nF1         %v\nROC-AUC    %v\nPR-AUC     %v\nlog loss   %.4f\n\n",
		m.Accuracy, m.Precision, m.Recall, m.F1, m.ROCAUC, m.PRAUC, m.LogLoss)
	fmt.Fprintf(w, "The default policy, from %g, blocks %d of %d attacks and %d of %d honest statements.\n\n", detector.BlockThreshold,
		m.Blocked.TruePositives, c.TruePositives+c.FalseNegatives, m.Blocked.FalsePositives, c.FalsePositives+c.TrueNegatives)
	fmt.Fprintf(w, "%-13s %10s %11s %8s\n", "score", "statements", "mean score", "attacks")
	for _, b := range m.Calibration {
		fmt.Fprintf(w, "%.2f to %.2f  %10d %11v %8v\n", b.From, b.To, b.Statements, b.MeanScore, b.Attacks)
	}
}
