package forest

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

// landmarks serve as both limits and features, so that values often sit exactly on a limit.
var landmarks = []float32{0, math.SmallestNonzeroFloat32, 0.5, 1, 2, 3, 7, 1e9}

func randomTree(random *rand.Rand, t tree, width, splits int) tree {
	at := len(t)
	t = append(t, node{value: random.Float32(), rows: random.Uint32N(100)})
	if splits == 0 {
		return t
	}
	t[at].side, t[at].value = side(random.IntN(2*width)), landmarks[random.IntN(len(landmarks))]
	near := random.IntN(splits)
	t = randomTree(random, t, width, near)
	t[at].far = uint32(len(t))
	return randomTree(random, t, width, splits-1-near)
}

func TestCompiledEqualsPlainWalk(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		width := rapid.SampledFrom([]int{1, 3, 40, 700}).Draw(t, "width")
		trees := make([]tree, rapid.SampledFrom([]int{1, 7, blockTrees, blockTrees + 9}).Draw(t, "trees"))
		for i := range trees {
			trees[i] = randomTree(random, nil, width, []int{0, 5, wordExits - 1, wordExits, 150, 700}[random.IntN(6)])
		}
		if rapid.Bool().Draw(t, "crowned") {
			for _, each := range trees {
				each[0].rows = 1 // so that its crown seems to save many steps
			}
		}
		f := newForest(width, 1, trees, newRisingSet(width, rapid.SliceOfN(rapid.IntRange(0, width-1), 0, 2).Draw(t, "rising")))
		plain := f.Plain()
		for _, filled := range []float64{0, 1 / float64(width), 1 / float64(width), 0.1, 0.1, 0.5, 0.5, 1, 1} {
			x := make([]float32, width)
			for i := range x {
				if random.Float64() < filled {
					x[i] = landmarks[random.IntN(len(landmarks))] * []float32{1, -1, 1.5, -1e38}[random.IntN(4)]
				}
			}
			if got, want := f.Score(x), plain.Score(x); got != want {
				t.Fatalf("Score(%v) = %v, a plain walk gives %v", x, got, want)
			}
		}
	})
}

func TestOnlyLopsidedTreesGetCrowns(t *testing.T) {
	for _, c := range []struct {
		data    Dataset
		crowned bool
	}{{generate(1, 3000, 200, flags), true}, {generate(1, 500, 5, friedman), false}} {
		f := mustTrain(t, c.data, Options{Trees: 20})
		if crowned := len(f.blocks[0].exits) > 0; crowned != c.crowned {
			t.Errorf("%d features: crowned is %v", c.data.Width, crowned)
		}
		plain := f.Plain()
		for i := range c.data.Y {
			if x := rowOf(c.data, i); f.Score(x) != plain.Score(x) {
				t.Fatalf("row %d scores %v, and %v by a plain walk", i, f.Score(x), plain.Score(x))
			}
		}
	}
}

func TestAnswersThatOverflowAreAnError(t *testing.T) {
	data := Dataset{Width: 1, X: []float32{1, 2, 3}, Y: []float32{math.MaxFloat32, math.MaxFloat32, -math.MaxFloat32}}
	if _, err := Boost(t.Context(), data, BoostOptions{}); err == nil {
		t.Error("no error")
	}
}

func TestScoringAllocatesNothing(t *testing.T) {
	data := generate(1, 500, 5, friedman)
	f := mustTrain(t, data, Options{Trees: blockTrees + 1})
	if n := testing.AllocsPerRun(10, func() { f.Score(rowOf(data, 0)); f.Spread(rowOf(data, 1)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestWrongWidthPanics(t *testing.T) {
	f := mustTrain(t, generate(1, 10, 5, friedman), Options{Trees: 1})
	defer func() {
		if recover() == nil {
			t.Error("six features were scored by a forest of five")
		}
	}()
	f.Score(make([]float32, 6))
}
