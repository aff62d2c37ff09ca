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

func (t *tally) add(u tally) {
	t.weight += u.weight
	t.sum += u.sum
	t.rows += u.rows
}

func (t tally) minus(u tally) tally {
	return tally{t.weight - u.weight, t.sum - u.sum, t.rows - u.rows}
}

// fit is how much of the squared error one value for these samples removes.
// For targets of 0 and 1 it ranks splits exactly as Gini impurity does.
func (t tally) fit(shrink float64) float64 { return t.sum * t.sum / (t.weight + shrink) }

// A histogram tallies one node's samples by column and bin. It tracks which
// bins are in use, so a small node is scanned and cleared in little time.
type histogram struct {
	m     *matrix
	bins  []tally
	inUse []binSet // for each column
}

type binSet [maxBins / 64]uint64

func newHistogram(m *matrix) histogram {
	return histogram{m, make([]tally, m.binCount), make([]binSet, len(m.columns))}
}

// addSparse tallies the sparse columns, and appends those that it met to columns.
func (h *histogram) addSparse(samples []sample, columns []uint32) []uint32 {
	for _, s := range samples {
		t := tallyOf(s)
		for _, cell := range h.m.sparseCells(s.row) {
			c, bin := cell>>8, uint8(cell)
			used := &h.inUse[c]
			if used[0]&1 == 0 { // bin 0 is never a cell, so its bit can mark the column as met
				used[0] |= 1
				columns = append(columns, c)
			}
			used[bin/64] |= 1 << (bin % 64)
			h.bins[h.m.columns[c].firstBin+int(bin)].add(t)
		}
	}
	return columns
}

func (h *histogram) addDense(samples []sample, c uint32) {
	col := &h.m.columns[c]
	rowBins, bins := col.bins, h.bins[col.firstBin:]
	var used binSet
	for _, s := range samples {
		if bin := rowBins[s.row]; bin != 0 {
			used[bin/64] |= 1 << (bin % 64)
			bins[bin].add(tallyOf(s))
		}
	}
	h.inUse[c] = used
}

// drain clears a column, and appends the bins above 0 that were in use to dst, highest first.
func (h *histogram) drain(c uint32, dst []filledBin) []filledBin {
	bins, used := h.bins[h.m.columns[c].firstBin:], &h.inUse[c]
	used[0] &^= 1
	for word := len(used) - 1; word >= 0; word-- {
		for used[word] != 0 {
			top := bits.Len64(used[word]) - 1
			used[word] &^= 1 << top
			bin := word*64 + top
			dst = append(dst, filledBin{bins[bin], bin})
			bins[bin] = tally{}
		}
	}
	return dst
}

type filledBin struct {
	tally
	bin int
}
