package forest

import "math/bits"

// A tally sums samples.
type tally struct {
	weight, sum float64
	rows        int
}

func tallyOf(s sample) tally {
	return tally{float64(s.weight), float64(s.weight) * float64(s.target), 1}
}

func totalOf(samples []sample) (total tally) {
	for _, s := range samples {
		total = total.plus(tallyOf(s))
	}
	return total
}

func (t tally) plus(u tally) tally {
	return tally{t.weight + u.weight, t.sum + u.sum, t.rows + u.rows}
}

func (t tally) minus(u tally) tally {
	return tally{t.weight - u.weight, t.sum - u.sum, t.rows - u.rows}
}

// fit is how much of the squared error one value for these samples removes.
// For targets of 0 and 1 it ranks splits exactly as Gini impurity does.
func (t tally) fit(shrink float64) float64 { return t.sum * t.sum / (t.weight + shrink) }

// A histogram tallies one node's samples by column and bin. It tracks which
// bins are in use, so a small node is scanned and cleared in little time.
// Bin 0 is never reported: it is what the others leave of the node's total.
type histogram struct {
	m     *matrix
	bins  []tally
	inUse []binSet // for each column
	met   []uint32 // the sparse columns that have been added to, marked by the bit of bin 0
}

type binSet [maxBins / 64]uint64

func newHistogram(m *matrix) histogram {
	return histogram{m: m, bins: make([]tally, m.binCount), inUse: make([]binSet, len(m.columns))}
}

// addSparse tallies the samples in every sparse column.
func (h *histogram) addSparse(samples []sample) {
	for _, s := range samples {
		t := tallyOf(s)
		for _, cell := range h.m.sparseCells(s.row) {
			c, bin := cell>>8, uint8(cell)
			used := &h.inUse[c]
			if used[0]&1 == 0 {
				used[0] |= 1
				h.met = append(h.met, c)
			}
			used[bin/64] |= 1 << (bin % 64)
			slot := &h.bins[h.m.firstBins[c]+uint32(bin)]
			*slot = slot.plus(t)
		}
	}
}

// removeSparse undoes addSparse for some of its samples.
func (h *histogram) removeSparse(samples []sample) {
	for _, s := range samples {
		t := tallyOf(s)
		for _, cell := range h.m.sparseCells(s.row) {
			c, bin := cell>>8, uint8(cell)
			slot := &h.bins[h.m.firstBins[c]+uint32(bin)]
			if *slot = slot.minus(t); slot.rows == 0 {
				*slot = tally{} // rounding may have left a trace
				h.inUse[c][bin/64] &^= 1 << (bin % 64)
			}
		}
	}
}

func (h *histogram) clearSparse() {
	for _, c := range h.met {
		h.clear(c)
	}
	h.met = h.met[:0]
}

func (h *histogram) addDense(samples []sample, c uint32) {
	rowBins, bins := h.m.columns[c].bins, h.bins[h.m.firstBins[c]:]
	var used binSet
	for _, s := range samples {
		bin := rowBins[s.row]
		used[bin/64] |= 1 << (bin % 64)
		bins[bin] = bins[bin].plus(tallyOf(s))
	}
	h.inUse[c] = used
}

func (h *histogram) clear(c uint32) {
	bins := h.bins[h.m.firstBins[c]:]
	for word, used := range h.inUse[c] {
		for ; used != 0; used &= used - 1 {
			bins[word*64+bits.TrailingZeros64(used)] = tally{}
		}
	}
	h.inUse[c] = binSet{}
}

// filled appends the numbers of a column's bins above 0 that are in use, lowest first.
func (h *histogram) filled(c uint32, dst []uint8) []uint8 {
	set := h.inUse[c]
	set[0] &^= 1
	for word, used := range set {
		for ; used != 0; used &= used - 1 {
			dst = append(dst, uint8(word*64+bits.TrailingZeros64(used)))
		}
	}
	return dst
}
