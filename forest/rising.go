package forest

import (
	"math"
	"slices"
)

// No tree can hold "a and b, or c and d" without a copy of one half under the
// other, so bounding each subtree's answers would cost a monotone forest most
// of what it learns. Instead, a row that takes the high side of a split on a
// rising feature takes the low side too, and a tree answers with the highest
// leaf that the row reaches. A leaf is then a rule that more of a rising
// feature cannot undo.

// risingSet tells, for each feature, whether it is one of [Options.Rising]. It is nil if none is.
type risingSet []bool

func newRisingSet(width int, features []int) (rising risingSet) {
	if len(features) > 0 {
		rising = make(risingSet, width)
	}
	for _, feature := range features {
		rising[feature] = true
	}
	return rising
}

// takes returns the ways that a row goes at a split, given whether it exceeds the limit.
func (r risingSet) takes(s side, exceeds bool) (near, far bool) {
	rises := r != nil && r[s.feature()]
	return !exceeds || rises && !s.negated(), exceeds || rises && s.negated()
}

// temper pools each leaf of the last tree with the rows that reach it from
// higher up and have a lower target. They are what the leaf's rule gets wrong.
func (g *grower) temper(samples []sample) {
	lower := make([]tally, len(g.tree))
	var visit func(at uint32, s sample, own bool)
	visit = func(at uint32, s sample, own bool) {
		n := g.tree[at]
		if n.isLeaf() {
			if own || s.target < n.value {
				lower[at] = lower[at].plus(tallyOf(s))
			}
			return
		}
		exceeds := g.m.goesFar(s.row, g.splits[at])
		near, far := g.rising.takes(n.side, exceeds)
		if near {
			visit(at+1, s, own && !exceeds)
		}
		if far {
			visit(n.far, s, own && exceeds)
		}
	}
	for _, s := range samples {
		visit(0, s, true)
	}
	for at, pooled := range lower {
		if g.tree[at].isLeaf() {
			g.tree[at].value = float32(pooled.sum / pooled.weight)
		}
	}
}

// rules are a block's leaves, compiled so that a zero feature costs nothing.
type rules struct {
	// needing holds each rule under one feature that it needs to be non-zero, and always the rest.
	needing map[uint32][]rule
	always  []rule
	floors  []link // for each tree, the highest leaf that every row reaches
}

type rule struct {
	conditions []condition
	tree       uint32
	answer     float32
}

// A condition holds if [scratch.far] has this value at this step.
type condition struct {
	step uint32
	far  uint8
}

func (c *compiler) addRules(trees []tree, rising risingSet) {
	c.rules = &rules{needing: map[uint32][]rule{}}
	for i, t := range trees {
		floor := float32(math.Inf(-1))
		var visit func(at uint32, path []condition, needed int)
		visit = func(at uint32, path []condition, needed int) {
			n := t[at]
			switch r := (rule{tree: uint32(i), answer: n.value}); {
			case !n.isLeaf():
				nearPath, farPath, farNeeds := path, path, needed
				if near, _ := rising.takes(n.side, true); !near {
					nearPath = append(slices.Clip(path), condition{c.stepOf(n), 0})
				}
				if _, far := rising.takes(n.side, false); !far {
					farPath, farNeeds = append(slices.Clip(path), condition{c.stepOf(n), 1}), int(n.side.feature())
				}
				visit(at+1, nearPath, needed)
				visit(n.far, farPath, farNeeds)
			case len(path) == 0:
				floor = max(floor, n.value)
			case needed < 0:
				r.conditions = path
				c.rules.always = append(c.rules.always, r)
			default:
				r.conditions = path
				c.rules.needing[uint32(needed)] = append(c.rules.needing[uint32(needed)], r)
			}
		}
		visit(0, nil, -1)
		c.rules.floors = append(c.rules.floors, link(math.Float32bits(floor)))
	}
}

// apply sets each tree's link to the highest leaf that the row reaches.
func (r *rules) apply(s *scratch) {
	copy(s.links[:], r.floors)
	s.raise(r.always)
	for _, feature := range s.nonZero {
		s.raise(r.needing[feature])
	}
}

func (s *scratch) raise(rules []rule) {
	fails := func(c condition) bool { return s.far[c.step] != c.far }
	for i := range rules {
		if r := &rules[i]; r.answer > s.links[r.tree].answer() && !slices.ContainsFunc(r.conditions, fails) {
			s.links[r.tree] = link(math.Float32bits(r.answer))
		}
	}
}
