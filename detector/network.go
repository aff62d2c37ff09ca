package detector

import (
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/pgmoat/pgmoat/neural"
)

// UnsureFrom is the forest's score from which a second opinion is always asked.
const UnsureFrom = 0.1

// networkReason is the reason of a verdict that the network gave.
const networkReason = "the order of its words is like that of attacks, says the neural network"

// Decider is the model whose score a [Result] has.
type Decider uint8

// The deciders.
const (
	ByForest Decider = iota
	ByNetwork
)

func (d Decider) String() string { return [...]string{"forest", "network"}[d] }

// network is a neural network, bound to this release's symbols and features.
type network struct {
	weights *neural.Network
	// These hold the network's row for each symbol, place and feature, or -1.
	symbols, places, features []int
	cues                      map[Cue]struct{}
	// endsCue spares most symbols a search of cues.
	endsCue [symbols]bool
	curve   []neural.Round
}

// networkScratch is the network's part of a [Scratch].
type networkScratch struct {
	neural   neural.Scratch
	window   []neural.Token
	features []float32
}

// turns bounds how many windows are read at once, and leaves a processor for
// everyone else. Callers queue in order for each window, so a long text holds
// up a short one for one window, and no text is ever passed unread.
var turns = make(chan struct{}, min(max(runtime.GOMAXPROCS(0)-1, 1), 4))

// logit reads one window.
func (n *network) logit(found *Set, window []neural.Token, s *networkScratch) float32 {
	s.window = s.window[:0]
	for _, token := range window {
		s.window = append(s.window, neural.Token{Symbol: uint16(max(n.symbols[token.Symbol], 0)), Place: uint16(max(n.places[token.Place], 0))})
	}
	if width := n.weights.Shape.Features; len(s.features) != width {
		s.features = make([]float32, width)
	}
	clear(s.features)
	for feature, value := range WindowFeatures(found, window) {
		if row := n.features[feature]; row >= 0 {
			s.features[row] = value
		}
	}
	turns <- struct{}{}
	defer func() { <-turns }()
	return n.weights.Logit(s.window, s.features, &s.neural)
}

// cuesIn returns the tokens [first, end) that cover the cues within [from, to). End is 0 if there are none.
func (n *network) cuesIn(r *Reading, from, to int) (first, end int) {
	for i := from + 2; i < to; i++ {
		if !n.endsCue[r.Tokens[i].Symbol] {
			continue
		}
		if _, found := n.cues[r.CueAt(i)]; found {
			if end == 0 {
				first = i - 2
			}
			end = i + 1
		}
	}
	return first, end
}

// read scores the reading in s by its worst window. With onlyCued, it reads only the windows that hold a cue.
func (n *network) read(found *Set, s *Scratch, onlyCued bool) (result Result) {
	r, highest := &s.reading, float32(math.Inf(-1))
	for from, to := range r.Windows() {
		first, end := n.cuesIn(r, from, to)
		if end == 0 && onlyCued || from == to {
			continue
		}
		if end == 0 {
			first, end = from, to
		}
		if logit := n.logit(found, r.Tokens[from:to], &s.network); logit > highest {
			highest = logit
			result = Result{Score: float64(neural.Sigmoid(logit)), DecidedBy: ByNetwork, Asked: true}
			if result.Score >= SuspiciousThreshold {
				result.Span, result.Reason = Span{int(r.starts[first]), int(r.starts[min(end, len(r.starts)-1)])}, networkReason
				result.Span.End = max(result.Span.End, result.Span.Start)
			}
		}
	}
	return result
}

// secondOpinion asks the network about the text that the forest has just scored,
// if the forest is unsure: its score is middling, or is low though the text holds
// a cue. The network can only raise the score, so it excuses nothing.
func (n *network) secondOpinion(first Result, s *Scratch) Result {
	if first.Score >= BlockThreshold {
		return first
	}
	s.reading.read(&s.inspector)
	second := n.read(&s.evidence.Set, s, first.Score < UnsureFrom)
	if second.Score >= SuspiciousThreshold && second.Score > first.Score {
		return second
	}
	first.Asked = second.Asked
	return first
}

// WithSecondOpinion returns the pair of a forest and the network that it asks when it is unsure.
func (m *Model) WithSecondOpinion(second *Model) (*Model, error) {
	switch {
	case m.forest == nil:
		return nil, errors.New("the model is a neural network, and only a forest takes a second opinion: name a forest, or ask for no second opinion")
	case second.forest != nil:
		return nil, errors.New("a second opinion must be a neural network, and this is a forest: make one with `pgmoat-lab detector train --kind neural`")
	case !m.sorts.Findings:
		return nil, errors.New("the model reads no findings, which a second opinion needs: train it with --features pgmoat, or ask for no second opinion")
	}
	pair := *m
	pair.network, pair.second = second.network, second
	return &pair, nil
}

// Kind is "forest", "neural", or "forest+neural" for a pair.
func (m *Model) Kind() string {
	switch {
	case m.network == nil:
		return kindForest
	case m.forest == nil:
		return kindNeural
	}
	return fmt.Sprint(kindForest, "+", kindNeural)
}

// Curve returns the loss and accuracy after each round of the network's training. It is nil for a forest alone.
func (m *Model) Curve() []neural.Round {
	if m.network == nil {
		return nil
	}
	return m.network.curve
}
