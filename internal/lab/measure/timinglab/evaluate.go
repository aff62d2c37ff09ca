package timinglab

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"text/tabwriter"

	"github.com/pgmoat/pgmoat/forest"
	"github.com/pgmoat/pgmoat/timing"
)

// EvalOptions say how statements are split.
type EvalOptions struct {
	// Repeats is how many times they are shuffled into Folds.
	Folds, Repeats int
	// ByShape keeps the statements of one shape in one fold.
	ByShape  bool
	Seed     uint64
	Progress func(done, total int)
	// Peers, if set, trains further methods, and gives each one's milliseconds for unseen.
	Peers func(seen, unseen []*timing.Sample) (map[string][]float64, error)
}

// Result is one method's accuracy on statements that it was not trained on.
type Result struct {
	Method string `json:"method"`
	timing.Accuracy
	// points are those of the first shuffle.
	points []point
	ratios []float64
}

type point struct{ actual, predicted float64 }

// A method is trained, and then predicts milliseconds.
type method struct {
	name  string
	train func(context.Context, []*timing.Sample) (func(*timing.Sample) float64, error)
}

var methods = []method{
	{"plan cost alone", trainOnCost},
	{"TF-IDF, cost, rows, forest", trainAsPaper},
	{"pgmoat, shipped model", func(context.Context, []*timing.Sample) (func(*timing.Sample) float64, error) {
		return inMilliseconds(timing.Shipped()), nil
	}},
	{"pgmoat, learned", func(ctx context.Context, samples []*timing.Sample) (func(*timing.Sample) float64, error) {
		model, err := timing.Train(ctx, samples, timing.TrainOptions{Prior: timing.Shipped()})
		return inMilliseconds(model), err
	}},
}

func inMilliseconds(model *timing.Model) func(*timing.Sample) float64 {
	return func(s *timing.Sample) float64 { return timing.Milliseconds(model.Predict(s).Time) }
}

func actualMS(s *timing.Sample) float64 { return max(float64(s.MS), 1e-3) }

func trainForest(ctx context.Context, samples []*timing.Sample, minLeaf int, vector func(*timing.Sample) []float32) (func(*timing.Sample) float64, error) {
	data := forest.Dataset{Width: len(vector(samples[0]))}
	for _, s := range samples {
		data.Sparse, data.Y = append(data.Sparse, forest.AppendCells(nil, vector(s))), append(data.Y, float32(math.Log(actualMS(s))))
	}
	trees, err := forest.Train(ctx, data, forest.Options{MinLeaf: minLeaf, FeaturesPerSplit: data.Width})
	return func(s *timing.Sample) float64 { return math.Exp(trees.Score(vector(s))) }, err
}

func trainOnCost(ctx context.Context, samples []*timing.Sample) (func(*timing.Sample) float64, error) {
	return trainForest(ctx, samples, 5, func(s *timing.Sample) []float32 { return []float32{s.Cost} })
}

// trainAsPaper is the method of Uskov and Dikov, on the logarithm of time.
func trainAsPaper(ctx context.Context, samples []*timing.Sample) (func(*timing.Sample) float64, error) {
	terms := timing.NewVocabulary(samples, 4096, func(s *timing.Sample) []timing.Feature { return s.Terms })
	return trainForest(ctx, samples, 1, func(s *timing.Sample) []float32 { return terms.AppendTFIDF([]float32{s.Cost, s.Rows}, s.Terms) })
}

// Evaluate cross-validates every method on the same folds.
func Evaluate(ctx context.Context, samples []*timing.Sample, options EvalOptions) ([]Result, error) {
	if options.Folds < 2 || options.Repeats < 1 {
		return nil, fmt.Errorf("--folds must be at least 2 and --repeats at least 1, not %d and %d", options.Folds, options.Repeats)
	}
	var results []Result
	for repeat := range options.Repeats {
		folds, err := assignFolds(samples, options, rand.New(rand.NewPCG(options.Seed, uint64(repeat))))
		if err != nil {
			return nil, err
		}
		for fold := range options.Folds {
			options.Progress(repeat*options.Folds+fold, options.Repeats*options.Folds)
			var seen, unseen []*timing.Sample
			for i, s := range samples {
				if folds[i] == fold {
					unseen = append(unseen, s)
				} else {
					seen = append(seen, s)
				}
			}
			if len(seen) < timing.MinSamples {
				return nil, fmt.Errorf("without one fold, %d of the %d statements are left, and training needs %d: give more", len(seen), len(samples), timing.MinSamples)
			}
			names, predicted, err := predictFold(ctx, seen, unseen, options)
			if err != nil {
				return nil, err
			}
			for i, name := range names {
				if i == len(results) {
					results = append(results, Result{Method: name})
				}
				for j, s := range unseen {
					r, p := &results[i], point{actualMS(s), predicted[name][j]}
					if r.ratios = append(r.ratios, p.predicted/p.actual); repeat == 0 {
						r.points = append(r.points, p)
					}
				}
			}
		}
	}
	options.Progress(options.Repeats*options.Folds, options.Repeats*options.Folds)
	for i := range results {
		results[i].Accuracy = timing.AccuracyOf(results[i].ratios)
	}
	return results, nil
}

// predictFold names the peers' methods first, and ours last.
func predictFold(ctx context.Context, seen, unseen []*timing.Sample, options EvalOptions) (names []string, predicted map[string][]float64, err error) {
	predicted = map[string][]float64{}
	if options.Peers != nil {
		if predicted, err = options.Peers(seen, unseen); err != nil {
			return nil, nil, err
		}
	}
	names = slices.Sorted(maps.Keys(predicted))
	for _, m := range methods {
		predict, err := m.train(ctx, seen)
		if err != nil {
			return nil, nil, err
		}
		names = append(names, m.name)
		for _, s := range unseen {
			predicted[m.name] = append(predicted[m.name], predict(s))
		}
	}
	return names, predicted, nil
}

func assignFolds(samples []*timing.Sample, options EvalOptions, random *rand.Rand) ([]int, error) {
	folds, foldOfGroup := make([]int, len(samples)), map[int]int{}
	for _, i := range random.Perm(len(samples)) {
		group := i
		if options.ByShape {
			group = int(samples[i].Shape)
		}
		if _, placed := foldOfGroup[group]; !placed {
			foldOfGroup[group] = len(foldOfGroup) % options.Folds
		}
		folds[i] = foldOfGroup[group]
	}
	if len(foldOfGroup) < options.Folds {
		return nil, fmt.Errorf("%d statements or shapes cannot fill %d folds: give more, or lower --folds", len(foldOfGroup), options.Folds)
	}
	return folds, nil
}

// WriteTable prints results for people.
func WriteTable(out io.Writer, results []Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "method\tpredictions\twithin 25%\tmedian q-error\t90th percentile")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%d\t%.1f%%\t%.3f\t%.2f\n", r.Method, r.Count, 100*r.Within25, r.MedianQ, r.P90Q)
	}
	return table.Flush()
}
