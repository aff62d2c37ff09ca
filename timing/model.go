package timing

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/forest"
)

// Model predicts run time in two stages: rates price the plan's work, and
// boosted trees correct that from the plan's operators and the statement's text.
// It is read-only, and may be used from many goroutines.
type Model struct {
	modelFile
	trees *forest.Forest
}

// TrainOptions say what a model may learn from. The zero value learns all.
type TrainOptions struct {
	// PlanOnly leaves out the text and the tables, for a model that suits any database.
	PlanOnly bool
	// Prior, if not nil, gives the rates that hold until the samples say otherwise.
	Prior *Model
	// Workers defaults to the number of processors.
	Workers int
	// Progress, if set, is called often, by one goroutine at a time.
	Progress func(done, total int)
}

// MinSamples is the fewest statements that a model is trained on.
const MinSamples = 10

const (
	vocabularySize = 1024
	members        = 4
	boostRounds    = 150
	// heldOut is one over the share of samples on which the range is measured.
	heldOut = 4
)

// Train fits a model to measured statements. The same samples give the same model.
func Train(ctx context.Context, samples []*Sample, options TrainOptions) (*Model, error) {
	if len(samples) < MinSamples {
		return nil, fmt.Errorf("training needs at least %d statements with a plan and a time, and there are %d", MinSamples, len(samples))
	}
	done := 0
	step := func() {
		if done++; options.Progress != nil {
			options.Progress(done, 2*rateRounds+(1+members)*boostRounds)
		}
	}
	// A smaller model, tried on statements that it has not seen, gives the range.
	var seen, unseen []*Sample
	for i, s := range samples {
		if i%heldOut == 0 {
			unseen = append(unseen, s)
		} else {
			seen = append(seen, s)
		}
	}
	trial, err := fit(ctx, seen, options, 1, step)
	if err != nil {
		return nil, err
	}
	var misses []float64
	for _, s := range unseen {
		misses = append(misses, math.Abs(s.logMS()-trial.logMS(s)))
	}
	m, err := fit(ctx, samples, options, members, step)
	if err != nil {
		return nil, err
	}
	m.Spread = float32(math.Exp(Quantile(misses, 0.8)))
	return m, nil
}

func fit(ctx context.Context, samples []*Sample, options TrainOptions, members int, step func()) (*Model, error) {
	m := &Model{modelFile: modelFile{Samples: len(samples)}}
	prior, depth := guessedRates(), 2
	if options.Prior != nil {
		prior = options.Prior.Rates
	}
	m.Operators = NewVocabulary(samples, vocabularySize, func(s *Sample) []Feature { return s.Operators })
	if !options.PlanOnly {
		depth = 3
		m.Tables = NewVocabulary(samples, vocabularySize, func(s *Sample) []Feature { return s.Tables })
		m.Terms = NewVocabulary(samples, vocabularySize, func(s *Sample) []Feature { return s.Terms })
	}
	m.Rates = fitRates(samples, prior, depth, step)

	data := forest.Dataset{Width: m.width()}
	for _, s := range samples {
		priced := m.Rates.logMS(s)
		data.Sparse = append(data.Sparse, forest.AppendCells(nil, m.vector(s, priced)))
		data.Y = append(data.Y, float32(s.logMS()-priced))
		m.LargestCost = max(m.LargestCost, s.Cost)
	}
	var err error
	m.trees, err = forest.Boost(ctx, data, forest.BoostOptions{
		Options: forest.Options{
			Trees: boostRounds, MaxDepth: 6, MinLeaf: 3, FeaturesPerSplit: max(data.Width/4, 1), RowShare: 0.7,
			Workers: options.Workers, Progress: func(int, int) { step() },
		},
		Loss: forest.Huber, HuberDelta: 0.05, LearningRate: 0.05, L2: 1, Members: members,
	})
	return m, err
}

func (m *Model) width() int { return 2 + len(m.Operators) + len(m.Tables) + len(m.Terms) }

func (m *Model) vector(s *Sample, priced float64) []float32 {
	x := append(make([]float32, 0, m.width()), float32(priced), float32(priced-math.Log1p(float64(s.Cost))))
	x = m.Operators.appendAmounts(x, s.Operators)
	x = m.Tables.appendAmounts(x, s.Tables)
	return m.Terms.AppendTFIDF(x, s.Terms)
}

func (m *Model) logMS(s *Sample) float64 {
	priced := m.Rates.logMS(s)
	return priced + m.trees.Score(m.vector(s, priced))
}

// Predict returns a statement's run time, with the range that held four in five
// of the statements that were kept out of training.
func (m *Model) Predict(s *Sample) Prediction {
	ms, spread, source := math.Exp(m.logMS(s)), float64(m.Spread), Learned
	if len(m.Terms) == 0 {
		source = PlanAlone
	}
	return Prediction{Time: duration(ms), Low: duration(ms / spread), High: duration(ms * spread), Source: source}
}

// longest is far beyond any threshold, and small enough that many can be added up.
const longest = 365 * 24 * time.Hour

func duration(ms float64) time.Duration {
	if !(ms < Milliseconds(longest)) {
		return longest
	}
	return max(time.Duration(ms*float64(time.Millisecond)), 1)
}

// Milliseconds converts without rounding.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Quantile sorts values in place and interpolates between the two nearest. It is
// NaN if there are none. Unlike gonum's, it gives the usual median: 2 for 1, 2, 3.
func Quantile[T ~int64 | ~float64](values []T, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	place := q * float64(len(values)-1)
	below := int(place)
	return float64(values[below]) + (place-float64(below))*float64(values[min(below+1, len(values)-1)]-values[below])
}
