package forest

import (
	"cmp"
	"math"
	"slices"
)

const (
	// A crown has up to crownWords words, each with a bit for wordExits exits.
	crownWords = 4
	wordExits  = 64
	blockWords = blockTrees * crownWords
	// lanes is how many words are combined at once, in registers.
	lanes = 8
	// The steps of walking that a word must save the average training row: a
	// tree's first, and each further one. They were found by timing forests of several kinds.
	firstWordWorth, wordWorth = 8, 1.5
	// mostSteps keeps a block's effects, which cover the whole forest's steps, smaller than its cuts may be.
	mostSteps = blockWords * wordExits
)

// crowns are the most travelled splits of a block's trees, compiled so that a
// zero feature costs nothing.
//
// Each tree has a few words, with a bit for each of its crown's exits, near
// before far. A split that goes far clears the bits of its near subtree, whether
// or not the row would reach it, and the first bit left is the exit that a walk
// would take. That is the QuickScorer method, but here a zero never goes far.
type crowns struct {
	firstWords []uint16 // for each tree
	mostWords  int
	effects    []effect // for each step
	cuts       []cut
	sheets     []laneWords       // runs of laneGroups each; the first run clears nothing
	exits      [][wordExits]link // for each word, by [slotOf]
}

// An effect says what a feature's step clears. A sheet holds the effect of many
// splits on every word, and the cuts add those since the sheet was made. Sheets
// are so much faster than cuts that one is made as soon as a few cuts have gathered.
type effect struct{ sheet, cutStart, cutEnd uint32 }

// A cut is one split's effect on one word.
type cut struct {
	keep uint64
	word uint32
}

type laneWords [lanes]uint64

// words holds the exits of a block that are still possible.
type words [blockWords]uint64

func (w *words) at(word uint) *uint64 { return &w[word%blockWords] }

func (w *words) group(i int) *laneWords { return (*laneWords)(w[i*lanes:]) }

func (c *crowns) laneGroups() int { return (len(c.exits) + lanes - 1) / lanes }

// crown returns the splits that most training rows passed through: as many as
// fit one word, and a word's worth more for as long as that pays.
func (t tree) crown() []uint32 {
	var crown, edge []uint32 // the edge is the splits just below the crown, by rising rows
	reach := func(at uint32) {
		if !t[at].isLeaf() {
			place, _ := slices.BinarySearchFunc(edge, at, func(a, b uint32) int { return cmp.Compare(t[a].rows, t[b].rows) })
			edge = slices.Insert(edge, place, at)
		}
	}
	reach(0)
	for words := 1; words <= crownWords; words++ {
		before := len(crown)
		for len(edge) > 0 && len(crown) < words*wordExits-1 {
			busiest := edge[len(edge)-1]
			crown, edge = append(crown, busiest), edge[:len(edge)-1]
			reach(busiest + 1)
			reach(t[busiest].far)
		}
		if words > 1 && t.stepsIn(crown[before:]) <= wordWorth {
			return crown[:before]
		}
	}
	return crown
}

// stepsIn returns how many of the splits the average training row passed through.
func (t tree) stepsIn(splits []uint32) (steps float64) {
	for _, at := range splits {
		steps += float64(t[at].rows)
	}
	return steps / float64(max(t[0].rows, 1))
}

func (c *crowns) blankSheet() []laneWords {
	var blank laneWords
	for lane := range blank {
		blank[lane] = math.MaxUint64
	}
	return slices.Repeat([]laneWords{blank}, c.laneGroups())
}

// addCrowns adds none if the trees are so bushy that walking them is faster.
func (c *compiler) addCrowns(trees []tree) {
	splits, stepsSaved := make([][]uint32, len(trees)), 0.0
	for i, t := range trees {
		splits[i] = t.crown()
		stepsSaved += t.stepsIn(splits[i][:min(len(splits[i]), wordExits-1)])
	}
	if stepsSaved < firstWordWorth*float64(len(trees)) || len(c.floors) > mostSteps {
		return
	}
	cutsByStep := make([][]cut, len(c.floors))
	for i, t := range trees {
		c.addCrown(t, splits[i], cutsByStep)
	}
	c.sheets, c.effects = c.blankSheet(), make([]effect, len(c.floors))
	for _, p := range c.features {
		c.addEffects(int(p.zero), -1, int(p.first), cutsByStep)
		c.addEffects(int(p.zero), +1, int(p.end)-1, cutsByStep)
	}
}

// addCrown gives a tree its words and exits, and adds its cuts to cutsByStep.
func (c *compiler) addCrown(t tree, crown []uint32, cutsByStep [][]cut) {
	slices.Sort(crown)
	firstWord := len(c.exits)
	c.firstWords = append(c.firstWords, uint16(firstWord))
	c.exits = append(c.exits, make([][wordExits]link, len(crown)/wordExits+1)...)
	c.mostWords = max(c.mostWords, len(c.exits)-firstWord)

	var visit func(at uint32, firstExit int) (nextExit int)
	visit = func(at uint32, firstExit int) int {
		if _, inCrown := slices.BinarySearch(crown, at); !inCrown {
			c.exits[firstExit/wordExits][slotOf(1<<(firstExit%wordExits))] = c.link(t, at)
			return firstExit + 1
		}
		farExit, step := visit(at+1, firstExit), c.stepOf(t[at])
		for word := firstExit / wordExits; word*wordExits < farExit; word++ {
			near := uint64(1)<<(farExit-word*wordExits) - uint64(1)<<max(firstExit-word*wordExits, 0)
			cutsByStep[step] = append(cutsByStep[step], cut{^near, uint32(word)})
		}
		return visit(t[at].far, farExit)
	}
	visit(0, firstWord*wordExits)
}

// addEffects gathers the cuts of one feature's steps, from zero outwards to the last.
func (c *crowns) addEffects(zero, outwards, last int, cutsByStep [][]cut) {
	if zero == last {
		return
	}
	sheet, current := c.blankSheet(), effect{cutStart: uint32(len(c.cuts))}
	for step := zero; step != last; {
		step += outwards
		for _, added := range cutsByStep[step] {
			sheet[added.word/lanes][added.word%lanes] &= added.keep
		}
		if c.cuts = append(c.cuts, cutsByStep[step]...); len(c.cuts)-int(current.cutStart) >= len(sheet) {
			current.sheet, current.cutStart = uint32(len(c.sheets)), uint32(len(c.cuts))
			c.sheets = append(c.sheets, sheet...)
		}
		current.cutEnd = uint32(len(c.cuts))
		c.effects[step] = current
	}
}

// pass finds the exit that the features' steps lead to in each crown.
func (c *crowns) pass(s *scratch) {
	sheets := s.sheets[:0]
	for _, step := range s.steps {
		sheets = append(sheets, c.effects[step].sheet)
	}
	s.sheets = sheets
	for group := range c.laneGroups() {
		s.open.group(group).combine(c.sheets[group:], sheets)
	}
	for _, step := range s.steps {
		e := &c.effects[step]
		for _, each := range c.cuts[e.cutStart:e.cutEnd] {
			*s.open.at(uint(each.word)) &= each.keep
		}
	}
	c.takeExits(s)
}

func (c *crowns) takeExits(s *scratch) {
	open, exits, mostWords := &s.open, c.exits, c.mostWords
	for tree, first := range c.firstWords {
		// Some word of each tree has an exit left, so this never reaches the next tree's.
		word := uint(first)
		for range mostWords - 1 {
			word += oneIf(*open.at(word) == 0)
		}
		s.links[uint(tree)%blockTrees] = exits[word][slotOf(*open.at(word))]
	}
}

// combine sets the words to the bits that every chosen sheet keeps.
func (w *laneWords) combine(sheets []laneWords, chosen []uint32) {
	const all = uint64(math.MaxUint64)
	w0, w1, w2, w3, w4, w5, w6, w7 := all, all, all, all, all, all, all, all
	for _, i := range chosen {
		s := &sheets[i]
		w0, w1, w2, w3 = w0&s[0], w1&s[1], w2&s[2], w3&s[3]
		w4, w5, w6, w7 = w4&s[4], w5&s[5], w6&s[6], w7&s[7]
	}
	w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7] = w0, w1, w2, w3, w4, w5, w6, w7
}

// slotOf maps a word's lowest bit to its own number below 64, by a de Bruijn
// sequence. Counting trailing zeros would do, but is slow on baseline x86-64.
func slotOf(word uint64) uint64 { return word & -word * 0x03f79d71b4ca8b09 >> 58 }
