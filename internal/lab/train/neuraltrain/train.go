// Package neuraltrain trains a [neural.Network] with gonum, by backpropagation
// and Adam. Only the lab links it. The entry point is [Train].
package neuraltrain

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgmoat/pgmoat/internal/neural"
)

// Cell is a feature that is not zero.
type Cell struct {
	Feature int
	Value   float32
}

// Window is a stretch of at least one token, with its features.
type Window struct {
	Tokens   []neural.Token
	Features []Cell
}

// Example is a labelled sequence. Its logit is the highest of its windows'.
type Example struct {
	Windows  []Window
	Positive bool
	// Weight is how often it is drawn, compared with others.
	Weight float64
}

// Options say how to train.
type Options struct {
	Shape neural.Shape
	Seed  uint64
	// Training draws RoundSize examples for each of at most Rounds rounds. It
	// stops once Patience rounds in a row have not lowered the held-out loss.
	Rounds, RoundSize, Patience int
	// NegativeWeight is what the negative class weighs in the loss, the positive
	// one weighing 1, however many examples each has.
	NegativeWeight float64
	// FeatureDropout is the share of draws shown without their features, so that
	// the tokens must be learned too. SymbolDropout is the share of symbols shown as symbol 0.
	FeatureDropout, SymbolDropout float64
	// Progress, if set, is called as examples are drawn.
	Progress func(done, total int)
}

const batchSize = 32

type training struct {
	Options
	random            *rand.Rand
	network, gradient *neural.Network
	adam              adam
	// classWeights are those of a negative and a positive example.
	classWeights [2]float64
	best, spare  *pass
	shown        Window
}

// Train returns the network of the round with the least held-out loss, or of the
// last if nothing is held out, and each round's figures. On one kind of
// processor, the same arguments give the same weights.
func Train(ctx context.Context, examples, heldOut []Example, options Options) (*neural.Network, []neural.Round, error) {
	t := &training{
		Options: options, random: rand.New(rand.NewPCG(options.Seed, 2)),
		network: neural.New(options.Shape), gradient: neural.New(options.Shape), best: new(pass), spare: new(pass),
	}
	if !t.weighClasses(examples) {
		return nil, nil, errors.New("a network needs examples of both classes")
	}
	t.initialise(examples)
	draw, kept := t.drawer(examples), neural.New(options.Shape)
	var checks []*Example
	if len(heldOut) > 0 {
		drawHeldOut := t.drawer(heldOut)
		for range max(t.RoundSize/4, 1) {
			checks = append(checks, drawHeldOut())
		}
	}
	var curve []neural.Round
	for round, bestRound := 0, 0; round < t.Rounds && round-bestRound <= t.Patience; round++ {
		learned, err := t.round(ctx, round, draw)
		if err != nil {
			return nil, nil, err
		}
		var checked tally
		for _, example := range checks {
			checked.add(t.forward(example, false), example, t.classWeight(example))
		}
		var r neural.Round
		r.Loss, r.Accuracy = learned.means()
		r.HeldOutLoss, r.HeldOutAccuracy = checked.means()
		if curve = append(curve, r); r.HeldOutLoss <= curve[bestRound].HeldOutLoss {
			bestRound = round
			copy(kept.All, t.network.All)
		}
	}
	return kept, curve, nil
}

func label(e *Example) int {
	if e.Positive {
		return 1
	}
	return 0
}

func (t *training) classWeight(e *Example) float64 { return t.classWeights[label(e)] }

// weighClasses sets class weights whose mean over the draws is 1. It reports whether both classes occur.
func (t *training) weighClasses(examples []Example) bool {
	var drawn [2]float64
	for i := range examples {
		drawn[label(&examples[i])] += examples[i].Weight
	}
	scale := (drawn[0] + drawn[1]) / (t.NegativeWeight + 1)
	t.classWeights = [2]float64{scale * t.NegativeWeight / drawn[0], scale / drawn[1]}
	return drawn[0] > 0 && drawn[1] > 0
}

// initialise draws the first weights. Those of inputs that never occur stay zero, and so say nothing.
func (t *training) initialise(examples []Example) {
	n := t.network
	fill := func(weights []float32, spread float64) {
		for i := range weights {
			weights[i] = float32(t.random.NormFloat64() * spread)
		}
	}
	for _, m := range []neural.Matrix{n.Conv, n.Gate, n.Recurrent, rows(n.Joined, 0, n.Shape.State), n.Output} {
		fill(m.Data, 1/math.Sqrt(float64(m.Rows)))
	}
	const embeddingSpread = 0.3
	for _, example := range examples {
		for _, window := range example.Windows {
			for _, token := range window.Tokens {
				if row := n.Symbols.Row(int(token.Symbol)); row[0] == 0 {
					fill(row, embeddingSpread)
				}
			}
		}
	}
}

// drawer returns a function that draws examples by their weight.
func (t *training) drawer(examples []Example) func() *Example {
	sums, sum := make([]float64, len(examples)), 0.0
	for i, example := range examples {
		sum += example.Weight
		sums[i] = sum
	}
	return func() *Example {
		i, _ := slices.BinarySearch(sums, t.random.Float64()*sum)
		return &examples[i]
	}
}

func (t *training) round(ctx context.Context, round int, draw func() *Example) (learned tally, err error) {
	total := t.Rounds * t.RoundSize
	for i := range t.RoundSize {
		example := draw()
		logit, weight := t.forward(example, true), t.classWeight(example)
		learned.add(logit, example, weight)
		// Most examples soon have nothing left to teach, and the way back is two thirds of the work.
		const learnt = 1e-3
		if miss := neural.Sigmoid(logit) - float32(label(example)); max(miss, -miss) > learnt {
			t.best.backward(t.network, t.gradient, miss*float32(weight)/batchSize)
		}
		if done := round*t.RoundSize + i + 1; done%batchSize == 0 {
			const firstRate = 0.008
			t.adam.step(t.network.All, t.gradient.All, firstRate*(1-float64(done-1)/float64(total)))
			if t.Progress != nil {
				t.Progress(done, total)
			}
			if err := ctx.Err(); err != nil {
				return learned, err
			}
		}
	}
	return learned, nil
}

// forward returns an example's logit, and leaves its highest window in t.best.
func (t *training) forward(example *Example, dropout bool) float32 {
	bare := dropout && t.random.Float64() < t.FeatureDropout
	for i, window := range example.Windows {
		t.shown = Window{append(t.shown.Tokens[:0], window.Tokens...), window.Features}
		if bare {
			t.shown.Features = nil
		}
		for at := range t.shown.Tokens {
			if dropout && t.random.Float64() < t.SymbolDropout {
				t.shown.Tokens[at].Symbol = 0
			}
		}
		if t.spare.forward(t.network, t.shown); i == 0 || t.spare.logit > t.best.logit {
			t.best, t.spare = t.spare, t.best
		}
	}
	return t.best.logit
}

// tally sums cross-entropy under the class weights, and right answers without them.
type tally struct{ loss, weight, right, count float64 }

func (t *tally) add(logit float32, example *Example, weight float64) {
	margin := float64(logit) * float64(2*label(example)-1)
	t.loss += weight * (max(-margin, 0) + math.Log1p(math.Exp(-math.Abs(margin))))
	t.weight, t.count = t.weight+weight, t.count+1
	if margin > 0 {
		t.right++
	}
}

func (t *tally) means() (loss, accuracy float64) {
	if t.count == 0 {
		return 0, 0
	}
	const places = 1e5
	return math.Round(t.loss/t.weight*places) / places, math.Round(t.right/t.count*places) / places
}
