package forest

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func TestForestClassifiesUnseenRows(t *testing.T) {
	f := mustTrain(t, generate(1, 6000, 100, flags), Options{Trees: 30})
	test := generate(2, 2000, 100, flags)
	wrong := 0
	for i, y := range test.Y {
		score := f.Score(rowOf(test, i))
		if score < 0 || score > 1 {
			t.Fatalf("the score %v is no probability", score)
		}
		wrong += int(oneIf((score > 0.5) != (y == 1)))
	}
	if wrong > 30 {
		t.Errorf("%d of 2000 unseen rows are misclassified", wrong)
	}
}

func TestRegressionOnUnseenRows(t *testing.T) {
	train, test := generate(1, 2000, 8, friedman), generate(2, 500, 8, friedman)
	boosted := func(loss Loss) *Forest {
		return mustBoost(t, train, BoostOptions{Loss: loss, Options: Options{Trees: 200, MaxDepth: 4, RowShare: 0.7}})
	}
	// Always answering the mean is off by 4 on average.
	for name, c := range map[string]struct {
		forest *Forest
		limit  float64
	}{
		"forest":   {mustTrain(t, train, Options{Trees: 40}), 1.3},
		"squared":  {boosted(Squared), 0.7},
		"absolute": {boosted(Absolute), 0.8},
		"huber":    {boosted(Huber), 0.7},
	} {
		if got := meanError(c.forest, test); got > c.limit {
			t.Errorf("%s: mean error %.2f, want at most %v", name, got, c.limit)
		}
	}
}

func TestRobustLossesIgnoreOutliers(t *testing.T) {
	train, test := generate(1, 2000, 5, friedman), generate(2, 500, 5, friedman)
	for i := 0; i < len(train.Y); i += 20 {
		train.Y[i] += 1000
	}
	errorWith := func(loss Loss) float64 {
		return meanError(mustBoost(t, train, BoostOptions{Loss: loss, Options: Options{MaxDepth: 4, MinLeaf: 10}}), test)
	}
	if squared, absolute, huber := errorWith(Squared), errorWith(Absolute), errorWith(Huber); squared < 20 || absolute > 1.5 || huber > 1.5 {
		t.Errorf("mean errors: squared %.1f, absolute %.1f, Huber %.1f", squared, absolute, huber)
	}
}

func TestWeightsDecideBetweenEqualRows(t *testing.T) {
	data := Dataset{Width: 1, X: []float32{1, 1, 1}, Y: []float32{0, 1, 100}, Weights: []float32{1, 3, 0}}
	for loss, want := range map[Loss]float64{Squared: 0.75, Absolute: 1} {
		if got := mustBoost(t, data, BoostOptions{Loss: loss}).Score([]float32{1}); math.Abs(got-want) > 1e-6 {
			t.Errorf("loss %d gave %v, want %v", loss, got, want)
		}
	}
	many := Dataset{Width: 1, X: slices.Repeat(data.X, 200), Y: slices.Repeat(data.Y, 200), Weights: slices.Repeat(data.Weights, 200)}
	if got := mustTrain(t, many, Options{}).Score([]float32{1}); math.Abs(got-0.75) > 0.02 {
		t.Errorf("the forest gave %v, want about 0.75", got)
	}
}

func TestL2ShrinksLeaves(t *testing.T) {
	data := Dataset{Width: 1, X: []float32{0, 1}, Y: []float32{-1, 1}}
	f := mustBoost(t, data, BoostOptions{Options: Options{Trees: 1}, LearningRate: 1, L2: 3})
	if got := f.Score([]float32{1}); got != 0.25 {
		t.Errorf("got %v, want 1/(1+3)", got)
	}
}

func TestSameBytesForAnyWorkersAndLayout(t *testing.T) {
	dense := generate(1, 300, 500, terms)
	sparse := Dataset{Width: dense.Width, Y: dense.Y}
	for i := range dense.Y {
		sparse.Sparse = append(sparse.Sparse, AppendCells(nil, rowOf(dense, i)))
	}
	both := func(data Dataset, workers int, seed uint64) []byte {
		options := Options{Trees: 8, Workers: workers, Seed: seed, RowShare: 0.8}
		return append(fileOf(t, mustTrain(t, data, options)), fileOf(t, mustBoost(t, data, BoostOptions{Options: options, Members: 3}))...)
	}
	want := both(dense, 1, 7)
	if !bytes.Equal(both(dense, 5, 7), want) || !bytes.Equal(both(sparse, 2, 7), want) {
		t.Error("the same data and seed gave another forest")
	}
	if bytes.Equal(both(dense, 1, 8), want) {
		t.Error("another seed gave the same forest")
	}
}

func TestLimitsShapeTheTrees(t *testing.T) {
	f := mustTrain(t, generate(1, 1000, 5, friedman), Options{Trees: 5, MaxDepth: 3, MinLeaf: 40})
	for _, tree := range f.trees {
		if len(tree) > 15 || len(tree) < 7 || slices.ContainsFunc(tree, func(n node) bool { return n.rows < 40 }) {
			t.Errorf("the tree %v breaks MaxDepth 3 or MinLeaf 40", tree)
		}
	}
}

// One full tree must tell apart any rows that differ, however close or extreme their values.
func TestOneTreeFitsDistinctRows(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfNDistinct(rapid.Float32(), 1, 200, rapid.ID).Draw(t, "values")
		data := Dataset{Width: 1, X: values, Y: rapid.SliceOfN(rapid.Float32Range(0, 9), len(values), len(values)).Draw(t, "targets")}
		f, err := Boost(t.Context(), data, BoostOptions{Options: Options{Trees: 1, MaxDepth: maxDepth}, LearningRate: 1})
		if err != nil {
			t.Fatal(err)
		}
		if got := meanError(f, data); got > 1e-5 {
			t.Fatalf("mean error %v on the training rows", got)
		}
	})
}

func TestBinsHoldTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	values := slices.Repeat([]float32{1}, 50000) // one crowded value must not use up the bins
	for range 5000 {
		values = append(values, float32(random.ExpFloat64())+1e-9)
	}
	limits, bins := binValues(values)
	if len(limits) < 100 || len(limits) >= maxBins {
		t.Errorf("got %d limits", len(limits))
	}
	for i, bin := range bins {
		if bin == 0 || values[i] <= limits[bin-1] || int(bin) < len(limits) && values[i] > limits[bin] {
			t.Fatalf("%v is in bin %d", values[i], bin)
		}
	}
}

func TestSpreadIsWideWhereTargetsAreNoisy(t *testing.T) {
	data := generate(1, 1000, 1, func(random *rand.Rand, x []float32) float64 {
		x[0] = random.Float32()*2 - 1
		return 1e4 + float64(oneIf(x[0] > 0))*random.NormFloat64()*10
	})
	for name, f := range map[string]*Forest{
		"forest":  mustTrain(t, data, Options{}),
		"boosted": mustBoost(t, data, BoostOptions{Members: 5, Options: Options{Trees: 50, RowShare: 0.5}}),
	} {
		_, calm := f.Spread([]float32{-0.5})
		score, noisy := f.Spread([]float32{0.5})
		if score != f.Score([]float32{0.5}) || noisy < 0.1 || noisy < 4*calm {
			t.Errorf("%s: score %v, deviation %v where noisy and %v where calm", name, score, noisy, calm)
		}
	}
}

func TestProgressAndCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var reported []int
	_, err := Train(ctx, generate(1, 50, 5, friedman), Options{Trees: 9, Workers: 1, Progress: func(done, total int) {
		if reported = append(reported, done, total); done == 2 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || !slices.Equal(reported, []int{1, 9, 2, 9}) {
		t.Errorf("got %v after the reports %v", err, reported)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	nan, one := float32(math.NaN()), []float32{1}
	good := Dataset{Width: 1, X: one, Y: one}
	for want, c := range map[string]struct {
		data    Dataset
		options BoostOptions
	}{
		"0 features":             {data: Dataset{Y: one}},
		"0 rows":                 {data: Dataset{Width: 1}},
		"want 1 rows of 2":       {data: Dataset{Width: 2, X: one, Y: one}},
		"NaN as feature 0":       {data: Dataset{Width: 1, X: []float32{nan}, Y: one}},
		"the target NaN":         {data: Dataset{Width: 1, X: one, Y: []float32{nan}}},
		"the weight -1":          {data: Dataset{Width: 1, X: one, Y: one, Weights: []float32{-1}}},
		"every row has weight 0": {data: Dataset{Width: 1, X: one, Y: one, Weights: []float32{0}}},
		"feature 3 out of place": {data: Dataset{Width: 2, Sparse: [][]Cell{{{3, 1}}}, Y: one}},
		"Trees is -1":            {good, BoostOptions{Options: Options{Trees: -1}}},
		"RowShare is NaN":        {good, BoostOptions{Options: Options{RowShare: math.NaN()}}},
		"LearningRate is 2":      {good, BoostOptions{LearningRate: 2}},
	} {
		if _, err := Boost(t.Context(), c.data, c.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
