package forest

import (
	"math/rand/v2"
	"slices"
)

// growth is what shapes a single tree.
type growth struct {
	maxDepth int
	minLeaf  int
	drawn    float64 // the share of columns that a split looks at
	shrink   float64 // added to a leaf's weight, pulling light leaves towards 0
	rising   risingSet
}

// A grower grows one tree after another, reusing its memory.
type grower struct {
	growth
	m         *matrix
	histogram histogram
	random    *rand.Rand
	answer    func(leaf []sample, total tally) float64

	tree       tree
	splits     []split // for each node of the last tree
	candidates []uint32
	filled     []uint8
	farSamples []sample
}

func newGrower(m *matrix, shape growth) *grower {
	return &grower{growth: shape, m: m, histogram: newHistogram(m)}
}

// grow returns a tree for the samples, which it reorders.
func (g *grower) grow(samples []sample) tree {
	g.tree, g.splits = g.tree[:0], g.splits[:0]
	g.addNode(samples, totalOf(samples), 0, false)
	if g.rising != nil {
		g.temper(samples)
	}
	return slices.Clone(g.tree)
}

// predict returns the last tree's answer for a training row.
func (g *grower) predict(row uint32) float32 {
	at := uint32(0)
	for !g.tree[at].isLeaf() {
		if g.m.goesFar(row, g.splits[at]) {
			at = g.tree[at].far
		} else {
			at++
		}
	}
	return g.tree[at].value
}

// addNode appends a subtree. If tallied, the histogram already holds the samples' sparse columns.
func (g *grower) addNode(samples []sample, total tally, depth int, tallied bool) {
	var best split
	found := false
	if depth < g.maxDepth && len(samples)/2 >= g.minLeaf && isMixed(samples) {
		if !tallied {
			g.histogram.clearSparse()
			g.histogram.addSparse(samples)
		}
		best, found = g.bestSplit(samples, total)
	}

	at := len(g.tree)
	g.tree, g.splits = append(g.tree, node{rows: uint32(len(samples))}), append(g.splits, best)
	if !found {
		g.tree[at].value = float32(g.answer(samples, totalOf(samples))) // afresh, free of the rounding in total
		return
	}
	col := &g.m.columns[best.column]
	g.tree[at].side, g.tree[at].value = col.side, col.limits[best.bin]

	near, far := g.partition(samples, best)
	farTotal := totalOf(far)
	// A split on a rare feature peels off a few rows, and taking those out is cheaper than tallying the rest.
	peeled := len(far) < len(near) && depth+1 < g.maxDepth
	if peeled {
		g.histogram.removeSparse(far)
	}
	g.addNode(near, total.minus(farTotal), depth+1, peeled)
	g.tree[at].far = uint32(len(g.tree))
	g.addNode(far, farTotal, depth+1, false)
}

func isMixed(samples []sample) bool {
	return slices.ContainsFunc(samples, func(s sample) bool { return s.target != samples[0].target })
}

// bestSplit looks at a random share of the columns, and goes on to the others
// only for as long as it has found no split at all.
func (g *grower) bestSplit(samples []sample, total tally) (best split, found bool) {
	g.candidates = append(append(g.candidates[:0], g.m.dense...), g.histogram.met...)
	quota := int(float64(g.drawn*float64(len(g.candidates))) + g.random.Float64())

	// A split that gains nothing is still taken: the gain may come one level down, as in XOR.
	bestFit := total.fit(g.shrink) * (1 - 1e-12)
	for i := 0; i < len(g.candidates) && (i < quota || !found); i++ {
		pick := i + g.random.IntN(len(g.candidates)-i)
		c := g.candidates[pick]
		g.candidates[pick] = g.candidates[i]

		dense := g.m.columns[c].bins != nil
		if dense {
			g.histogram.addDense(samples, c)
		}
		if bin, fit := g.bestBin(c, total); fit >= bestFit {
			best, bestFit, found = split{c, bin}, fit, true
		}
		if dense {
			g.histogram.clear(c)
		}
	}
	return best, found
}

// bestBin finds the best cut of a column. The fit is negative if there is none.
func (g *grower) bestBin(c uint32, total tally) (bin uint8, fit float64) {
	g.filled = g.histogram.filled(c, append(g.filled[:0], 0))
	bins, filled := g.histogram.bins[g.m.firstBins[c]:], g.filled
	fit = -1
	var far tally
	for i := len(filled) - 1; i > 0; i-- {
		far = far.plus(bins[filled[i]])
		near := total.minus(far)
		if near.rows < g.minLeaf || near.weight <= 0 {
			break
		}
		if sum := far.fit(g.shrink) + near.fit(g.shrink); sum > fit && far.rows >= g.minLeaf && far.weight > 0 && !g.falls(c, near, far) {
			// Cut in the middle of the gap, to leave a margin on both sides.
			bin, fit = filled[i-1]+(filled[i]-1-filled[i-1])/2, sum
		}
	}
	return bin, fit
}

// falls reports whether a split on a rising feature would give its high side the lower answer.
func (g *grower) falls(c uint32, near, far tally) bool {
	s := g.m.columns[c].side
	return g.rising != nil && g.rising[s.feature()] && far.sum/far.weight < near.sum/near.weight != s.negated()
}

// partition reorders the samples, near before far. It keeps their order on
// each side, so that columns are read front to back.
func (g *grower) partition(samples []sample, s split) (near, far []sample) {
	g.farSamples = slices.Grow(g.farSamples[:0], len(samples))
	far = g.farSamples[:len(samples)]
	nearCount, farCount := 0, 0
	bins := g.m.columns[s.column].bins
	for _, sample := range samples {
		var goesFar int
		if bins != nil {
			goesFar = int(oneIf(bins[sample.row] > s.bin))
		} else if g.m.mayHave(sample.row, s.column) {
			goesFar = int(oneIf(g.m.goesFar(sample.row, s)))
		}
		samples[nearCount], far[farCount] = sample, sample
		nearCount, farCount = nearCount+1-goesFar, farCount+goesFar
	}
	copy(samples[nearCount:], far)
	return samples[:nearCount], samples[nearCount:]
}
