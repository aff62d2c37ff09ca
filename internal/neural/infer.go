package neural

import (
	"math"
	"slices"
)

// Scratch is the working memory of one goroutine. The zero value is ready, and
// once warm it allocates nothing.
type Scratch struct{ embedded, filtered, pooled, gates, recalled, state, joined, hidden []float32 }

// zeroed makes *buffer n zeros, and returns it.
func zeroed(buffer *[]float32, n int) []float32 {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	clear(*buffer)
	return *buffer
}

// Logit returns the log-odds that the network gives a sequence, in time linear
// in its length. It panics on inputs that do not fit the network's [Shape].
func (n *Network) Logit(tokens []Token, features []float32, s *Scratch) float32 {
	if len(features) != n.Shape.Features {
		panic("neural: the features do not fit the network")
	}
	width, size := n.Shape.Embedding, n.Shape.State
	// A row of zeros stands before the first token and after the last.
	embedded := zeroed(&s.embedded, (len(tokens)+Taps-1)*width)
	for i, token := range tokens {
		row, place := embedded[(i+1)*width:], n.Places.Row(int(token.Place))
		for j, weight := range n.Symbols.Row(int(token.Symbol)) {
			row[j] = weight + place[j]
		}
	}

	state, joined := zeroed(&s.state, size), zeroed(&s.joined, size+len(features))
	for i := 0; i < len(tokens); i += 2 {
		pooled := zeroed(&s.pooled, n.Shape.Filters) // starting from zero rectifies
		for at := i; at < min(i+2, len(tokens)); at++ {
			raise(pooled, affine(&s.filtered, embedded[at*width:][:Taps*width], n.Conv, n.ConvBias))
		}
		n.step(state, pooled, s)
		if i == 0 {
			copy(joined, state)
		}
		// Each unit keeps its highest state, so nothing that follows can make it forget.
		raise(joined, state)
	}

	copy(joined[size:], features)
	logit := n.OutputBias.Data[0]
	for j, unit := range affine(&s.hidden, joined, n.Joined, n.JoinedBias) {
		logit += max(unit, 0) * n.Output.Data[j]
	}
	return logit
}

// step moves the GRU's state on by one input.
func (n *Network) step(state, input []float32, s *Scratch) {
	size := len(state)
	gates, recalled := affine(&s.gates, input, n.Gate, n.GateBias), zeroed(&s.recalled, Gates*size)
	addProduct(recalled, state, n.Recurrent)
	for j := range state {
		update, reset := Sigmoid(gates[j]+recalled[j]), Sigmoid(gates[size+j]+recalled[size+j])
		candidate := Tanh(gates[2*size+j] + reset*recalled[2*size+j])
		state[j] = candidate + update*(state[j]-candidate)
	}
}

func raise(highest, values []float32) {
	for j, value := range values {
		if value > highest[j] {
			highest[j] = value
		}
	}
}

// affine leaves x·weights + bias in *buffer, and returns it.
func affine(buffer *[]float32, x []float32, weights, bias Matrix) []float32 {
	*buffer = append((*buffer)[:0], bias.Data...)
	addProduct(*buffer, x, weights)
	return *buffer
}

// addProduct adds x·m to sum. Four rows at a time save most loads and stores of the sum.
func addProduct(sum, x []float32, m Matrix) {
	i := 0
	for ; i+4 <= len(x); i += 4 {
		a, b, c, d := x[i], x[i+1], x[i+2], x[i+3]
		ra, rb, rc, rd := m.Row(i)[:len(sum)], m.Row(i + 1)[:len(sum)], m.Row(i + 2)[:len(sum)], m.Row(i + 3)[:len(sum)]
		for j := range sum {
			sum[j] += (a*ra[j] + b*rb[j]) + (c*rc[j] + d*rd[j])
		}
	}
	for ; i < len(x); i++ {
		for j, weight := range m.Row(i) {
			sum[j] += x[i] * weight
		}
	}
}

// Sigmoid is the logistic function.
func Sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }

// Tanh is the hyperbolic tangent.
func Tanh(x float32) float32 { return 2*Sigmoid(2*x) - 1 }
