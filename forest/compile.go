package forest

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// blockTrees is how many trees are evaluated together, with state that fits on the stack.
	blockTrees = 128
	// A crown has up to crownWords words, each with a bit for wordExits exits.
	crownWords = 4
	wordExits  = 64
	blockWords = blockTrees * crownWords
	// wordWorth is how many steps of walking a further word must save the average
	// training row. It was found by timing forests of several kinds.
	wordWorth = 0.7
	// lanes is how many words are combined at once, in registers.
	lanes = 8
)

// A block is a group of trees compiled so that a zero feature costs nothing.
//
// The most travelled splits of a tree are its crown. Each tree has a few words,
// with a bit for each of the crown's exits, near before far. A split that goes
// far clears the bits of its near subtree, whether or not the row would reach
// it, and the first bit left is the exit that a walk would take. That is the
// QuickScorer method, but here a zero never goes far, so only non-zero features
// have any work to do. What lies below an exit is walked.
type block struct {
	firstWords []uint16 // for each tree
	probes     []probe
	steps      []step
	cuts       []cut
	sheets     []laneWords       // runs of laneGroups each; the first run clears nothing
	exits      [][wordExits]link // for each word, by [slotOf]
	splits     []compactSplit
}

// A probe stands for all the crowns' splits on one side.
type probe struct {
	side       side
	limit      int32  // the lowest of their limits
	start, end uint32 // its steps, by rising limit
}

// A step says what to clear when a side exceeds limit but not the next step's.
// A sheet holds the effect of many splits on every word, and the cuts add
// those since the sheet was made. Sheets are so much faster than cuts that one
// is made as soon as a few cuts have gathered.
type step struct {
	limit            int32
	sheet            uint32
	cutStart, cutEnd uint32
}

// A cut is one split's effect on one word.
type cut struct {
	keep  uint64
	word  uint32
	limit int32
}

type laneWords [lanes]uint64

// A link leads to a leaf's answer or to a split below the crown.
type link struct {
	answer float32
	split  uint32 // 0 for a leaf
}

type compactSplit struct {
	side  side
	limit int32
	next  [2]link // near, far
}

func (b *block) laneGroups() int { return (len(b.exits) + lanes - 1) / lanes }

func compile(trees []tree) block {
	b := block{splits: make([]compactSplit, 1)}
	cutsBySide := map[side][]cut{}
	for _, t := range trees {
		b.addTree(t, cutsBySide)
	}
	b.sheets = b.blankSheet()
	for _, s := range slices.Sorted(maps.Keys(cutsBySide)) {
		b.addProbe(s, cutsBySide[s])
	}
	return b
}

// addTree gives a tree its words and exits, and adds its crown's cuts to cutsBySide.
func (b *block) addTree(t tree, cutsBySide map[side][]cut) {
	crown := t.crown()
	slices.Sort(crown)
	firstWord := len(b.exits)
	b.firstWords = append(b.firstWords, uint16(firstWord))
	b.exits = append(b.exits, make([][wordExits]link, len(crown)/wordExits+1)...)

	var visit func(at uint32, firstExit int) (nextExit int)
	visit = func(at uint32, firstExit int) int {
		if _, inCrown := slices.BinarySearch(crown, at); !inCrown {
			b.exits[firstExit/wordExits][slotOf(1<<(firstExit%wordExits))] = b.link(t, at)
			return firstExit + 1
		}
		farExit := visit(at+1, firstExit)
		for word := firstExit / wordExits; word*wordExits < farExit; word++ {
			near := uint64(1)<<(farExit-word*wordExits) - uint64(1)<<max(firstExit-word*wordExits, 0)
			cutsBySide[t[at].side] = append(cutsBySide[t[at].side], cut{^near, uint32(word), t[at].limit()})
		}
		return visit(t[at].far, farExit)
	}
	visit(0, firstWord*wordExits)
}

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
		before, stepsSaved := len(crown), 0.0
		for len(edge) > 0 && len(crown) < words*wordExits-1 {
			busiest := edge[len(edge)-1]
			crown, edge = append(crown, busiest), edge[:len(edge)-1]
			stepsSaved += float64(t[busiest].rows)
			reach(busiest + 1)
			reach(t[busiest].far)
		}
		if words > 1 && stepsSaved <= wordWorth*float64(t[0].rows) {
			return crown[:before]
		}
	}
	return crown
}

// link stores the subtree at a node and returns the way to it.
func (b *block) link(t tree, at uint32) link {
	n := t[at]
	if n.isLeaf() {
		return link{answer: n.value}
	}
	index := len(b.splits)
	b.splits = append(b.splits, compactSplit{side: n.side, limit: n.limit()})
	next := [2]link{b.link(t, at+1), b.link(t, n.far)}
	b.splits[index].next = next
	return link{split: uint32(index)}
}

func (b *block) blankSheet() []laneWords {
	var blank laneWords
	for lane := range blank {
		blank[lane] = math.MaxUint64
	}
	return slices.Repeat([]laneWords{blank}, b.laneGroups())
}

func (b *block) addProbe(s side, cuts []cut) {
	slices.SortStableFunc(cuts, func(x, y cut) int { return cmp.Compare(x.limit, y.limit) })
	start := len(b.steps)
	sheet := b.blankSheet()
	current := step{cutStart: uint32(len(b.cuts))}
	for i, c := range cuts {
		b.cuts = append(b.cuts, c)
		sheet[c.word/lanes][c.word%lanes] &= c.keep
		if i+1 < len(cuts) && cuts[i+1].limit == c.limit {
			continue
		}
		current.limit, current.cutEnd = c.limit, uint32(len(b.cuts))
		if int(current.cutEnd-current.cutStart) >= len(sheet) {
			current.sheet, current.cutStart = uint32(len(b.sheets)), current.cutEnd
			b.sheets = append(b.sheets, sheet...)
		}
		b.steps = append(b.steps, current)
	}
	b.probes = append(b.probes, probe{s, cuts[0].limit, uint32(start), uint32(len(b.steps))})
}
