package forest

// probeBatch is how many probes are sifted before their effects are applied.
const probeBatch = 256

// words holds the exits of a block that are still possible.
type words [blockWords / lanes]laneWords

func (w *words) at(word uint) *uint64 { return &w[word%blockWords/lanes][word%lanes] }

// evaluate returns each tree's answer for x, in answers.
func (b *block) evaluate(x []float32, answers *[blockTrees]float32) []float32 {
	var open words
	copy(open[:], b.sheets[:b.laneGroups()])
	for start := 0; start < len(b.probes); start += probeBatch {
		b.apply(b.probes[start:min(start+probeBatch, len(b.probes))], x, &open)
	}

	var nextOpen [blockWords]uint16 // the first word from this one on that has an exit left
	next := 0
	for word := len(b.exits) - 1; word >= 0; word-- { //nolint:modernize // slices.Backward would copy each word's exits
		if *open.at(uint(word)) != 0 {
			next = word
		}
		nextOpen[uint(word)%blockWords] = uint16(next)
	}

	var walkers [blockTrees]walker
	firstWords := b.firstWords[:min(len(b.firstWords), blockTrees)]
	for i, first := range firstWords {
		word := uint(nextOpen[first%blockWords])
		exit := b.exits[word][slotOf(*open.at(word))]
		answers[i], walkers[i] = exit.answer, walker{uint32(i), exit.split}
	}
	b.walk(walkers[:len(firstWords)], x, answers)
	return answers[:len(firstWords)]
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
			*open.at(uint(c.word)) &= c.keep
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

// A walker is a tree on its way to a leaf.
type walker struct{ tree, split uint32 }

// walk advances all the walkers in turn, so that their cache misses overlap.
func (b *block) walk(walkers []walker, x []float32, answers *[blockTrees]float32) {
	splits := b.splits
	for len(walkers) > 0 {
		// Drop those at a leaf in a pass of its own, or each step below would wait for the one before.
		left := 0
		for _, w := range walkers {
			walkers[left] = w
			left += oneIf(w.split != 0)
		}
		walkers = walkers[:left]
		for i, w := range walkers {
			s := &splits[w.split]
			next := s.next[oneIf(s.side.magnitude(x) > s.limit)]
			answers[w.tree%blockTrees], walkers[i].split = next.answer, next.split
		}
	}
}

// oneIf compiles to a flag instruction, not a branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// slotOf maps a word's lowest bit to its own number below 64, by a de Bruijn
// sequence. Counting trailing zeros would do, but is slow on baseline x86-64.
func slotOf(word uint64) uint64 { return word & -word * 0x03f79d71b4ca8b09 >> 58 }
