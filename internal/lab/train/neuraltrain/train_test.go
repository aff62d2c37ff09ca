package neuraltrain

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/neural"
	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

// The sizes are no multiples of four, so that inference takes both of its loops.
var small = neural.Shape{Symbols: 6, Places: 2, Features: 3, Embedding: 5, Filters: 7, State: 6, Hidden: 5}

func randomCase(seed uint64, length int) (*neural.Network, Window) {
	random, n := rand.New(rand.NewPCG(seed, 0)), neural.New(small)
	for i := range n.All {
		n.All[i] = float32(random.NormFloat64() / 2)
	}
	w := Window{Features: []Cell{{0, 1}, {2, random.Float32()}}}
	for range length {
		w.Tokens = append(w.Tokens, neural.Token{Symbol: uint16(random.IntN(small.Symbols)), Place: uint16(random.IntN(small.Places))})
	}
	return n, w
}

func infer(n *neural.Network, w Window) float32 {
	features := make([]float32, n.Shape.Features)
	for _, cell := range w.Features {
		features[cell.Feature] = cell.Value
	}
	return n.Logit(w.Tokens, features, new(neural.Scratch))
}

func TestInferenceGivesWhatTrainingDoes(t *testing.T) {
	var p pass
	propertytest.Check(t, func(t *rapid.T) {
		n, w := randomCase(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 70).Draw(t, "length"))
		p.forward(n, w)
		if got := infer(n, w); math.Abs(float64(got-p.logit)) > 1e-3 {
			t.Fatalf("inference gives %v, training %v", got, p.logit)
		}
	})
}

func TestTheGradientMatchesFiniteDifferences(t *testing.T) {
	var checked []bool
	for seed := range uint64(12) {
		n, w := randomCase(seed, 3+int(seed))
		var p pass
		gradient := neural.New(small)
		p.forward(n, w)
		p.backward(n, gradient, 1)
		if checked == nil {
			checked = make([]bool, len(n.All))
		}
		for i, weight := range n.All {
			const step, tolerance = 2e-3, 4e-3
			slopeTo := func(moved float32) float64 {
				n.All[i] = moved
				defer func() { n.All[i] = weight }()
				return float64(infer(n, w)-p.logit) / float64(moved-weight)
			}
			// Where a maximum changes hands the two slopes differ, and the derivative lies between them.
			up, down, got := slopeTo(weight+step), slopeTo(weight-step), float64(gradient.All[i])
			if got < min(up, down)-tolerance || got > max(up, down)+tolerance {
				t.Errorf("seed %d, weight %d: derivative %v, slopes %v and %v", seed, i, got, down, up)
			}
			checked[i] = checked[i] || math.Abs(got) > 2*tolerance
		}
	}
	if idle := len(slices.DeleteFunc(slices.Clone(checked), func(c bool) bool { return c })); idle > len(checked)/5 {
		t.Errorf("%d of %d weights never had a derivative worth checking", idle, len(checked))
	}
}

// ordered returns examples that are positive if, in one of two windows, symbol 1
// comes before symbol 2. They stand too far apart for the convolution alone.
func ordered(seed uint64, count int) []Example {
	random := rand.New(rand.NewPCG(seed, 0))
	window := func(first, second uint16) Window {
		tokens := make([]neural.Token, 12)
		for i := range tokens {
			tokens[i].Symbol = uint16(3 + random.IntN(3))
		}
		tokens[2+random.IntN(2)].Symbol, tokens[8+random.IntN(2)].Symbol = first, second
		return Window{Tokens: tokens}
	}
	examples := make([]Example, count)
	for i := range examples {
		examples[i] = Example{Windows: []Window{window(2, 1), window(2, 1)}, Positive: i%10 == 0, Weight: 1}
		if examples[i].Positive {
			examples[i].Windows[random.IntN(2)] = window(1, 2)
		}
	}
	return examples
}

var quick = Options{Shape: small, Seed: 1, Rounds: 8, RoundSize: 1024, Patience: 8, NegativeWeight: 1}

func TestItLearnsOrderFromARareClassAndRepeatsItself(t *testing.T) {
	n, curve, err := Train(t.Context(), ordered(1, 500), ordered(2, 200), quick)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range ordered(3, 200) {
		if logit := max(infer(n, e.Windows[0]), infer(n, e.Windows[1])); logit > 0 != e.Positive {
			t.Fatalf("logit %v for %v; curve %v", logit, e, curve)
		}
	}
	again, _, _ := Train(t.Context(), ordered(1, 500), ordered(2, 200), quick)
	reseeded := quick
	reseeded.Seed++
	other, _, _ := Train(t.Context(), ordered(1, 500), ordered(2, 200), reseeded)
	if !slices.Equal(n.All, again.All) || slices.Equal(n.All, other.All) {
		t.Error("the weights do not follow from the seed")
	}
}

func TestItStopsEarlyAndKeepsTheBestRound(t *testing.T) {
	contrary := ordered(2, 200)
	for i := range contrary {
		contrary[i].Positive = !contrary[i].Positive
	}
	options := quick
	options.Patience = 2
	n, curve, err := Train(t.Context(), ordered(1, 500), contrary, options)
	if err != nil || len(curve) == options.Rounds {
		t.Fatalf("curve %v, error %v", curve, err)
	}
	var kept tally
	for _, e := range contrary {
		kept.add(max(infer(n, e.Windows[0]), infer(n, e.Windows[1])), &e, map[bool]float64{true: 9, false: 1}[e.Positive])
	}
	best, last := curve[len(curve)-1-options.Patience].HeldOutLoss, curve[len(curve)-1].HeldOutLoss
	if loss, _ := kept.means(); math.Abs(loss-best) >= math.Abs(loss-last) {
		t.Errorf("the network has a loss of %v on the curve %v", loss, curve)
	}
}

func TestItRefusesOneClassAndStopsWhenCancelled(t *testing.T) {
	if _, _, err := Train(t.Context(), ordered(1, 1), nil, quick); err == nil {
		t.Error("trained on one class")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Train(ctx, ordered(1, 50), nil, quick); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}
