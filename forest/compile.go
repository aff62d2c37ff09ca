package forest

import "sync"

// blockTrees is how many trees are evaluated together: as many as [block.walk] has bits for.
const blockTrees = 128

// A block is a group of compiled trees, for a row that [ladders] have settled.
// Trees on features that are mostly zero are deep and lopsided, and the row first
// passes their [crowns]. The rest of each tree is walked, a [tier] at a time.
type block struct {
	trees int
	crowns
	// roots is empty if there are crowns.
	roots []link
	tiers []tier
	// rules stand for all the above in a forest with rising features.
	rules *rules
}

type compiler struct {
	block
	*ladders
}

func compile(trees []tree, p *ladders, rising risingSet) block {
	c := compiler{block{trees: len(trees)}, p}
	if rising != nil {
		c.addRules(trees, rising)
	} else if c.addCrowns(trees); len(c.exits) == 0 {
		for _, t := range trees {
			c.roots = append(c.roots, c.link(t, 0))
		}
	}
	return c.block
}

// scratch is the memory for scoring a row. Clearing as much of the stack would
// take longer than a small forest does.
type scratch struct {
	// far is 1 for each step whose splits go far, and steps holds those of the features in nonZero.
	far                    []uint8
	nonZero, steps, sheets []uint32
	links                  [blockTrees]link
	open                   words
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// takeScratch tries the forest's own first, which no garbage collection drops.
func (f *Forest) takeScratch() *scratch {
	s := f.spare.Swap(nil)
	if s == nil {
		s, _ = scratches.Get().(*scratch)
	}
	return s
}

func (f *Forest) releaseScratch(s *scratch) {
	if !f.spare.CompareAndSwap(nil, s) {
		scratches.Put(s)
	}
}

// evaluate lends each tree's leaf.
func (b *block) evaluate(s *scratch) []link {
	if b.rules != nil {
		b.rules.apply(s)
		return s.links[:b.trees]
	}
	if len(b.roots) == 0 {
		b.pass(s)
	} else {
		copy(s.links[:], b.roots)
	}
	b.walk(s)
	return s.links[:b.trees]
}
