package detector

import (
	"errors"
	"math"
	"runtime"
	"slices"

	"github.com/pgmoat/pgmoat/internal/neural"
)

// UnsureFrom is the forest's score from which a second opinion is always asked.
const UnsureFrom = 0.1

// mostWindows bounds the network's work on one text to about a second.
const mostWindows = 4096

// The reasons of the network's verdicts.
const (
	networkReason = "the neural network finds its tokens like those of attacks"
	tooLongReason = "it is too long and varied for the neural network to read"
)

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
	// turns bounds how many windows are read at once. Callers queue in order for each
	// window, so a long text holds up a short one only briefly, and none is passed unread.
	turns chan struct{}
}

// networkScratch is the network's part of a [Scratch].
type networkScratch struct {
	neural   neural.Scratch
	window   []neural.Token
	features []float32
	// starts holds, by a window's hash, where an earlier window of the text starts, plus one.
	starts [256]int32
}

// repeats reports whether tokens [from, to) are those of an earlier window, as in a long INSERT.
func (s *networkScratch) repeats(tokens []neural.Token, from, to int) bool {
	hash := uint32(0)
	for _, token := range tokens[from:to] {
		hash = (hash + uint32(token.Symbol)) * 0x9E3779B1
		hash ^= hash >> 15
	}
	start := &s.starts[hash%uint32(len(s.starts))]
	if earlier := int(*start) - 1; earlier >= 0 && slices.Equal(tokens[earlier:earlier+windowSize], tokens[from:to]) {
		return true
	}
	*start = int32(from + 1)
	return false
}

// newTurns leaves a processor for the statements that need no network.
func newTurns() chan struct{} { return make(chan struct{}, min(max(runtime.GOMAXPROCS(0)-1, 1), 4)) }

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
	n.turns <- struct{}{}
	defer func() { <-n.turns }()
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
	r, highest, windows := &s.reading, float32(math.Inf(-1)), 0
	clear(s.network.starts[:])
	for from, to := range r.Windows() {
		first, end := n.cuesIn(r, from, to)
		if end == 0 && onlyCued || from == to || s.network.repeats(r.Tokens, from, to) {
			continue
		}
		if windows++; windows > mostWindows {
			return Result{Score: 1, Span: r.span(from, to), Reason: tooLongReason, DecidedBy: ByNetwork, Asked: true}
		}
		if end == 0 {
			first, end = from, to
		}
		if logit := n.logit(found, r.Tokens[from:to], &s.network); logit > highest {
			highest = logit
			result = Result{Score: float64(neural.Sigmoid(logit)), DecidedBy: ByNetwork, Asked: true}
			if result.Score >= SuspiciousThreshold {
				result.Span, result.Reason = r.span(first, end), networkReason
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
	return kindForest + "+" + kindNeural
}

// Curve returns the loss and accuracy after each round of the network's training. It is nil for a forest alone.
func (m *Model) Curve() []neural.Round {
	if m.network == nil {
		return nil
	}
	return m.network.curve
}
