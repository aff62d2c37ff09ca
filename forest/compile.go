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
	// crownExits is the number of bits in a tree's word.
	crownExits = 64
	// lanes is how many trees' words are combined at once, in registers.
	lanes = 8
)

// A block is a group of trees compiled so that a zero feature costs nothing.
//
// The 63 most travelled splits of a tree are its crown, which leaves by one of
// 64 exits. Each tree has a word with a bit for each exit, near before far. A
// split that goes far clears the bits of its near subtree, whether or not the
// row would reach it, and the lowest bit left is the exit that a walk would take
// (Lucchese and others, "QuickScorer", 2015). A zero never goes far, so only
// non-zero features have any work to do. What lies below an exit is walked.
type block struct {
	trees  int
	probes []probe
	steps  []step
	cuts   []cut
	sheets []laneWords // runs of laneGroups each; the first run clears nothing
	exits  [][crownExits]link
	splits []compactSplit
}

// A probe stands for all the crowns' splits on one side.
type probe struct {
	side       side
	limit      int32  // the lowest of their limits
	start, end uint32 // its steps, by rising limit
}

// A step says what to clear when a side exceeds limit but not the next step's.
// A sheet holds the effect of many splits on every tree's word, and the cuts add
// those since the sheet was made. Sheets are so much faster than cuts that one
// is made as soon as a few cuts have gathered.
type step struct {
	limit            int32
	sheet            uint32
	cutStart, cutEnd uint32
}

// A cut is one split's effect on its tree's word.
type cut struct {
	keep  uint64
	tree  uint32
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

func (b *block) laneGroups() int { return (b.trees + lanes - 1) / lanes }

func compile(trees []tree) block {
	b := block{trees: len(trees), exits: make([][crownExits]link, len(trees)), splits: make([]compactSplit, 1)}
	cutsBySide := map[side][]cut{}
	for i, t := range trees {
		crown := t.crown()
		var visit func(at uint32, firstExit int) (nextExit int)
		visit = func(at uint32, firstExit int) int {
			if !slices.Contains(crown, at) {
				b.exits[i][firstExit] = b.link(t, at)
				return firstExit + 1
			}
			farExit := visit(at+1, firstExit)
			near := uint64(1)<<farExit - uint64(1)<<firstExit
			cutsBySide[t[at].side] = append(cutsBySide[t[at].side], cut{^near, uint32(i), t[at].limit()})
			return visit(t[at].far, farExit)
		}
		visit(0, 0)
	}

	b.sheets = b.blankSheet()
	for _, s := range slices.Sorted(maps.Keys(cutsBySide)) {
		b.addProbe(s, cutsBySide[s])
	}
	return b
}

// crown returns the splits that most training rows passed through.
func (t tree) crown() []uint32 {
	var crown []uint32
	edge := []uint32{0}
	for len(crown) < crownExits-1 {
		edge = slices.DeleteFunc(edge, func(at uint32) bool { return t[at].isLeaf() })
		if len(edge) == 0 {
			break
		}
		busiest := slices.MaxFunc(edge, func(a, b uint32) int { return cmp.Compare(t[a].rows, t[b].rows) })
		crown = append(crown, busiest)
		edge[slices.Index(edge, busiest)] = busiest + 1
		edge = append(edge, t[busiest].far)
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
		sheet[c.tree/lanes][c.tree%lanes] &= c.keep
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
