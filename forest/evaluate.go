package forest

import "math/bits"

// probeBatch is how many probes are sifted before their effects are applied.
const probeBatch = 256

// words holds, for each tree of a block, the exits that are still possible.
type words [blockTrees / lanes]laneWords

// evaluate returns each tree's answer for x, in answers.
func (b *block) evaluate(x []float32, answers *[blockTrees]float32) []float32 {
	var open words
	copy(open[:], b.sheets[:b.laneGroups()])
	for start := 0; start < len(b.probes); start += probeBatch {
		b.apply(b.probes[start:min(start+probeBatch, len(b.probes))], x, &open)
	}

	var walkers [blockTrees]walker
	walking := 0
	for i := range b.exits {
		i %= blockTrees
		exit := b.exits[i][bits.TrailingZeros64(open[i/lanes][i%lanes])%crownExits]
		answers[i] = exit.answer
		walkers[walking%blockTrees] = walker{uint32(i), exit.split}
		walking += oneIf(exit.split != 0)
	}
	b.walk(walkers[:walking], x, answers)
	return answers[:b.trees]
}

// apply clears the exits that the probes rule out. Like the rest of this file,
// it counts where it could branch, since which way a split goes is unpredictable.
func (b *block) apply(probes []probe, x []float32, open *words) {
	var active [probeBatch]uint8
	var count uint
	for i := range probes {
		active[count%probeBatch] = uint8(i)
		count += uint(oneIf(probes[i].side.magnitude(x) > probes[i].limit))
	}

	var sheets [probeBatch]uint32
	var sheetCount uint
	for _, i := range active[:count] {
		p := &probes[i]
		s := lastExceeded(b.steps[p.start:p.end], p.side.magnitude(x))
		for _, c := range b.cuts[s.cutStart:s.cutEnd] {
			open[c.tree%blockTrees/lanes][c.tree%lanes] &= c.keep
		}
		sheets[sheetCount%probeBatch] = s.sheet
		sheetCount += uint(oneIf(s.sheet != 0))
	}
	for group := range b.laneGroups() {
		open[group].combine(b.sheets[group:], sheets[:sheetCount])
	}
}

// lastExceeded returns the last step whose limit is below magnitude. The first one's is.
func lastExceeded(steps []step, magnitude int32) *step {
	at := 0
	for n := len(steps); n > 1; n -= n / 2 {
		at += n / 2 & -oneIf(magnitude > steps[at+n/2].limit)
	}
	return &steps[at]
}

// combine keeps only the bits that every chosen sheet keeps.
func (w *laneWords) combine(sheets []laneWords, chosen []uint32) {
	w0, w1, w2, w3, w4, w5, w6, w7 := w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
	for _, i := range chosen {
		s := &sheets[i]
		w0, w1, w2, w3 = w0&s[0], w1&s[1], w2&s[2], w3&s[3]
		w4, w5, w6, w7 = w4&s[4], w5&s[5], w6&s[6], w7&s[7]
	}
	w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7] = w0, w1, w2, w3, w4, w5, w6, w7
}

// A walker is a tree that has not reached a leaf yet.
type walker struct{ tree, split uint32 }

// walk advances all the walkers in turn, so that their cache misses overlap.
func (b *block) walk(walkers []walker, x []float32, answers *[blockTrees]float32) {
	splits := b.splits
	for len(walkers) > 0 {
		left := 0
		for _, w := range walkers {
			s := &splits[w.split]
			next := s.next[oneIf(s.side.magnitude(x) > s.limit)]
			answers[w.tree%blockTrees] = next.answer
			walkers[left] = walker{w.tree, next.split}
			left += oneIf(next.split != 0)
		}
		walkers = walkers[:left]
	}
}

// oneIf compiles to a flag instruction, not a branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
