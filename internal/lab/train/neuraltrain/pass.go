package neuraltrain

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/pgmoat/pgmoat/internal/neural"
)

// pass is one window's way through the network, kept so that it can be walked
// back. It computes what [neural.Network.Logit] does, a layer at a time.
type pass struct {
	tokens []neural.Token
	logit  float32

	// These have a row for each token,
	patches, filtered neural.Matrix
	// these for each pair of tokens, with states one more for the start,
	pooled, gates, recalled, states neural.Matrix
	// and these a single row.
	joined, hidden neural.Matrix
	// highest is the row of states from which each unit's highest came.
	highest []int

	// The loss's derivatives by the above.
	dPatches, dFiltered, dPooled, dGates, dRecalled, dStates, dJoined, dHidden neural.Matrix
}

// resize makes m a matrix of zeros, in the memory that it has.
func resize(m *neural.Matrix, rows, cols int) {
	*m = neural.Matrix{Rows: rows, Cols: cols, Data: slices.Grow(m.Data[:0], rows*cols)[:rows*cols]}
	clear(m.Data)
}

func rows(m neural.Matrix, from, to int) neural.Matrix {
	return neural.Matrix{Rows: to - from, Cols: m.Cols, Data: m.Data[from*m.Cols : to*m.Cols]}
}

// addProduct adds a·b to sum, either factor transposed.
func addProduct(sum neural.Matrix, ta blas.Transpose, a neural.Matrix, tb blas.Transpose, b neural.Matrix) {
	general := func(m neural.Matrix) blas32.General {
		return blas32.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Cols, Data: m.Data}
	}
	blas32.Gemm(ta, tb, 1, general(a), general(b), 1, general(sum))
}

func add(sum, x []float32) { blas32.Implementation().Saxpy(len(x), 1, x, 1, sum, 1) }

// affine sets out to in·weights + bias.
func affine(out *neural.Matrix, in, weights, bias neural.Matrix) {
	resize(out, in.Rows, weights.Cols)
	for i := range in.Rows {
		copy(out.Row(i), bias.Data)
	}
	addProduct(*out, blas.NoTrans, in, blas.NoTrans, weights)
}

// affineBack walks back through [affine]: it sets dIn, and adds to dWeights and dBias.
func affineBack(dIn *neural.Matrix, dOut, in, weights, dWeights, dBias neural.Matrix) {
	for i := range dOut.Rows {
		add(dBias.Data, dOut.Row(i))
	}
	addProduct(dWeights, blas.Trans, in, blas.NoTrans, dOut)
	resize(dIn, in.Rows, in.Cols)
	addProduct(*dIn, blas.NoTrans, dOut, blas.Trans, weights)
}

// eachTap visits each token's part of each row of patches.
func (p *pass) eachTap(patches neural.Matrix, visit func(token neural.Token, part []float32)) {
	width := patches.Cols / neural.Taps
	for i := range p.tokens {
		for tap := range neural.Taps {
			if at := i + tap - 1; at >= 0 && at < len(p.tokens) {
				visit(p.tokens[at], patches.Row(i)[tap*width:][:width])
			}
		}
	}
}

func (p *pass) forward(n *neural.Network, w Window) {
	p.tokens = append(p.tokens[:0], w.Tokens...)
	size, steps := n.Shape.State, (len(w.Tokens)+1)/2
	resize(&p.patches, len(w.Tokens), n.Conv.Rows)
	p.eachTap(p.patches, func(token neural.Token, part []float32) {
		copy(part, n.Symbols.Row(int(token.Symbol)))
		add(part, n.Places.Row(int(token.Place)))
	})
	affine(&p.filtered, p.patches, n.Conv, n.ConvBias)
	resize(&p.pooled, steps, n.Shape.Filters)
	for i := range w.Tokens {
		pooled := p.pooled.Row(i / 2)
		for j, value := range p.filtered.Row(i) {
			pooled[j] = max(pooled[j], value)
		}
	}

	affine(&p.gates, p.pooled, n.Gate, n.GateBias)
	resize(&p.recalled, steps, neural.Gates*size)
	resize(&p.states, steps+1, size)
	resize(&p.joined, 1, n.Joined.Rows)
	p.highest = slices.Grow(p.highest[:0], size)[:size]
	for t := range steps {
		addProduct(rows(p.recalled, t, t+1), blas.NoTrans, rows(p.states, t, t+1), blas.NoTrans, n.Recurrent)
		// Each gate's input gives way to its output.
		gates, recalled, before, after := p.gates.Row(t), p.recalled.Row(t), p.states.Row(t), p.states.Row(t+1)
		for j := range size {
			update, reset := neural.Sigmoid(gates[j]+recalled[j]), neural.Sigmoid(gates[size+j]+recalled[size+j])
			candidate := neural.Tanh(gates[2*size+j] + reset*recalled[2*size+j])
			gates[j], gates[size+j], gates[2*size+j] = update, reset, candidate
			if after[j] = candidate + update*(before[j]-candidate); t == 0 || after[j] > p.joined.Data[j] {
				p.joined.Data[j], p.highest[j] = after[j], t+1
			}
		}
	}

	for _, cell := range w.Features {
		p.joined.Data[size+cell.Feature] = cell.Value
	}
	affine(&p.hidden, p.joined, n.Joined, n.JoinedBias)
	p.logit = n.OutputBias.Data[0]
	for j, unit := range p.hidden.Data {
		p.logit += max(unit, 0) * n.Output.Data[j]
	}
}

// backward adds to gradient the derivative of dLogit times the last logit.
func (p *pass) backward(n, gradient *neural.Network, dLogit float32) {
	gradient.OutputBias.Data[0] += dLogit
	resize(&p.dHidden, 1, n.Shape.Hidden)
	for j, unit := range p.hidden.Data {
		if unit > 0 {
			gradient.Output.Data[j] += dLogit * unit
			p.dHidden.Data[j] = dLogit * n.Output.Data[j]
		}
	}
	affineBack(&p.dJoined, p.dHidden, p.joined, n.Joined, gradient.Joined, gradient.JoinedBias)
	p.backThroughTime(n, gradient)
	affineBack(&p.dPooled, p.dGates, p.pooled, n.Gate, gradient.Gate, gradient.GateBias)

	resize(&p.dFiltered, p.filtered.Rows, p.filtered.Cols)
	for i := range p.tokens {
		pooled, dPooled, dFiltered := p.pooled.Row(i/2), p.dPooled.Row(i/2), p.dFiltered.Row(i)
		for j, value := range p.filtered.Row(i) {
			if value > 0 && value == pooled[j] {
				dFiltered[j], dPooled[j] = dPooled[j], 0 // of two equal values, the first takes all
			}
		}
	}
	affineBack(&p.dPatches, p.dFiltered, p.patches, n.Conv, gradient.Conv, gradient.ConvBias)
	p.eachTap(p.dPatches, func(token neural.Token, part []float32) {
		add(gradient.Symbols.Row(int(token.Symbol)), part)
		add(gradient.Places.Row(int(token.Place)), part)
	})
}

// backThroughTime turns dJoined into dGates.
func (p *pass) backThroughTime(n, gradient *neural.Network) {
	size, steps := n.Shape.State, p.gates.Rows
	resize(&p.dStates, steps+1, size)
	resize(&p.dGates, steps, neural.Gates*size)
	resize(&p.dRecalled, steps, neural.Gates*size)
	for j, t := range p.highest {
		p.dStates.Row(t)[j] = p.dJoined.Data[j]
	}
	for t := steps - 1; t >= 0; t-- {
		gates, recalled, before := p.gates.Row(t), p.recalled.Row(t), p.states.Row(t)
		dGates, dRecalled, dBefore := p.dGates.Row(t), p.dRecalled.Row(t), p.dStates.Row(t)
		for j, d := range p.dStates.Row(t + 1) {
			// Far smaller numbers are subnormal, which a processor handles a hundred times slower.
			const negligible = 1e-12
			if max(d, -d) < negligible {
				continue
			}
			update, reset, candidate := gates[j], gates[size+j], gates[2*size+j]
			dUpdate := d * (before[j] - candidate) * update * (1 - update)
			dCandidate := d * (1 - update) * (1 - candidate*candidate)
			dReset := dCandidate * recalled[2*size+j] * reset * (1 - reset)
			dGates[j], dGates[size+j], dGates[2*size+j] = dUpdate, dReset, dCandidate
			dRecalled[j], dRecalled[size+j], dRecalled[2*size+j] = dUpdate, dReset, dCandidate*reset
			dBefore[j] += d * update
		}
		addProduct(rows(p.dStates, t, t+1), blas.NoTrans, rows(p.dRecalled, t, t+1), blas.Trans, n.Recurrent)
	}
	addProduct(gradient.Recurrent, blas.Trans, rows(p.states, 0, steps), blas.NoTrans, p.dRecalled)
}
