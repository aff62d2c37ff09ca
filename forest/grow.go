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
	filled     []filledBin
	farSamples []sample
}

func newGrower(m *matrix, shape growth) *grower {
	return &grower{growth: shape, m: m, histogram: newHistogram(m)}
}

// grow returns a tree for the samples, which it reorders.
func (g *grower) grow(samples []sample) tree {
	g.tree, g.splits = g.tree[:0], g.splits[:0]
	g.addNode(samples, 0)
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

func (g *grower) addNode(samples []sample, depth int) {
	var total tally
	mixed := false
	for _, s := range samples {
		total.add(tallyOf(s))
		mixed = mixed || s.target != samples[0].target
	}
	var best split
	found := false
	if mixed && depth < g.maxDepth && len(samples)/2 >= g.minLeaf {
		best, found = g.bestSplit(samples, total)
	}

	at := len(g.tree)
	g.tree, g.splits = append(g.tree, node{rows: uint32(len(samples))}), append(g.splits, best)
	if !found {
		g.tree[at].value = float32(g.answer(samples, total))
		return
	}
	col := &g.m.columns[best.column]
	g.tree[at].side, g.tree[at].value = col.side, col.limits[best.bin]
	near := g.partition(samples, best)
	g.addNode(samples[:near], depth+1)
	g.tree[at].far = uint32(len(g.tree))
	g.addNode(samples[near:], depth+1)
}

// bestSplit looks at a random share of the columns, and goes on to the others
// only for as long as it has found no split at all.
func (g *grower) bestSplit(samples []sample, total tally) (best split, found bool) {
	g.candidates = g.histogram.addSparse(samples, append(g.candidates[:0], g.m.dense...))
	quota := int(float64(g.drawn*float64(len(g.candidates))) + g.random.Float64())

	// A split that gains nothing is still taken: the gain may come one level down, as in XOR.
	bestFit := total.fit(g.shrink) * (1 - 1e-12)
	for i := range g.candidates {
		wanted := i < quota || !found
		if wanted {
			pick := i + g.random.IntN(len(g.candidates)-i)
			g.candidates[i], g.candidates[pick] = g.candidates[pick], g.candidates[i]
		}
		c := g.candidates[i]
		if g.m.columns[c].bins != nil {
			if !wanted {
				continue
			}
			g.histogram.addDense(samples, c)
		}
		g.filled = g.histogram.drain(c, g.filled[:0])
		if !wanted {
			continue
		}
		if bin, fit := g.bestBin(total); fit >= bestFit {
			best, bestFit, found = split{c, bin}, fit, true
		}
	}
	return best, found
}

// bestBin finds the best cut of g.filled. The fit is negative if there is none.
func (g *grower) bestBin(total tally) (bin uint8, fit float64) {
	fit = -1
	var far tally
	for i, filled := range g.filled {
		far.add(filled.tally)
		near := total.minus(far)
		if near.rows < g.minLeaf || near.weight <= 0 {
			break
		}
		if sum := far.fit(g.shrink) + near.fit(g.shrink); sum > fit && far.rows >= g.minLeaf {
			below := 0
			if i+1 < len(g.filled) {
				below = g.filled[i+1].bin
			}
			// Cut in the middle of the gap, to leave a margin on both sides.
			bin, fit = uint8((below+filled.bin-1)/2), sum
		}
	}
	return bin, fit
}

// partition moves the near samples to the front and counts them. It keeps
// their order, so that columns are read front to back.
func (g *grower) partition(samples []sample, s split) int {
	near, far := samples[:0], g.farSamples[:0]
	for _, sample := range samples {
		if g.m.goesFar(sample.row, s) {
			far = append(far, sample)
		} else {
			near = append(near, sample)
		}
	}
	copy(samples[len(near):], far)
	g.farSamples = far
	return len(near)
}
