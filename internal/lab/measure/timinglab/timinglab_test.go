package timinglab

import (
	"encoding/xml"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
	"github.com/pgmoat/pgmoat/timing"
)

func noProgress(int, int) {}

func measured(t *testing.T, schemas ...string) []*timing.Sample {
	t.Helper()
	var paths []string
	for _, schema := range schemas {
		paths = append(paths, filepath.Join("../../../../testdata/timings", schema+".jsonl.gz"))
	}
	samples, _, err := Load(paths)
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

func TestTheShippedModelIsTheOneThatMakeModelBuilds(t *testing.T) {
	samples := measured(t, "forum", "meters", "shop")
	model, err := timing.Train(t.Context(), samples, timing.TrainOptions{PlanOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	// Another kind of processor rounds differently, so the bytes need not be equal.
	var gap float64
	for _, s := range samples {
		gap += math.Abs(math.Log(inMilliseconds(model)(s)/inMilliseconds(timing.Shipped())(s))) / float64(len(samples))
	}
	if gap > 0.05 {
		t.Errorf("predictions differ by %.0f%% on average: run make model", 100*gap)
	}
}

func TestAPlanModelCarriesOverToAnotherSchema(t *testing.T) {
	model, err := timing.Train(t.Context(), measured(t, "forum", "meters"), timing.TrainOptions{PlanOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	var ratios []float64
	for _, s := range measured(t, "shop") {
		ratios = append(ratios, inMilliseconds(model)(s)/actualMS(s))
	}
	accuracy := timing.AccuracyOf(ratios)
	if t.Logf("%+v", accuracy); accuracy.MedianQ > 2 || accuracy.P90Q > 5 {
		t.Error("it is too often wrong")
	}
}

func TestEvaluationFavoursTheModelAndDrawsEachPrediction(t *testing.T) {
	samples := measured(t, "shop")[:300]
	results, err := Evaluate(t.Context(), samples, EvalOptions{Folds: 3, Repeats: 1, ByShape: true, Progress: noProgress})
	if err != nil {
		t.Fatal(err)
	}
	if paper, ours := results[1], results[3]; ours.Count != len(samples) || ours.MedianQ >= paper.MedianQ {
		t.Errorf("ours %+v, the paper's %+v", ours.Accuracy, paper.Accuracy)
	}
	plot := Plot(results)
	if err := xml.Unmarshal(plot, new(struct{})); err != nil || strings.Count(string(plot), "<circle") != len(results)*len(samples) || strings.Contains(string(plot), "%!") {
		t.Errorf("the plot is incomplete, or: %v", err)
	}
}

func TestAShapeStaysInOneFold(t *testing.T) {
	samples := measured(t, "meters")
	folds, err := assignFolds(samples, EvalOptions{Folds: 5, ByShape: true}, rand.New(rand.NewPCG(1, 1)))
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range samples {
		for j, b := range samples {
			if a.Shape == b.Shape && folds[i] != folds[j] {
				t.Fatalf("statements %d and %d are apart", i, j)
			}
		}
	}
}

func TestTheLiveExperimentCountsWhatARuleMatches(t *testing.T) {
	// Every statement takes over twice this threshold, and is predicted to.
	runs, err := Live(t.Context(), LiveOptions{Runs: 1, Statements: 21, Threshold: time.Microsecond, Firewall: pgtesting.BuildFirewall(t), Progress: noProgress})
	if err != nil || len(runs) != 1 || runs[0].Heavy != 21 || runs[0].Caught < 15 {
		t.Fatalf("%+v, %v", runs, err)
	}
}
