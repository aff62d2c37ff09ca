// Package forest trains, stores and evaluates ensembles of decision trees. It
// knows nothing of SQL, and is at its best on features that are mostly zero.
//
// [Train] grows a random forest and [Boost] a gradient-boosted model. Either
// gives a [Forest], which is compiled for [Forest.Score] as soon as it exists.
package forest

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
)

// Limits on a forest, far above real use.
const (
	MaxWidth = 1 << 20
	MaxTrees = 1 << 16
	maxNodes = 1 << 24
	maxDepth = 256
)

// A Forest is a group of members, each the sum of the same number of trees: one
// tree in a random forest, all its rounds in a boosted model. It is read-only
// and may be used from many goroutines.
type Forest struct {
	width          int
	treesPerMember int
	trees          []tree
	ladders        ladders
	blocks         []block
	rising         risingSet
	spare          atomic.Pointer[scratch]
}

// A side is one sign of one feature: 2f is feature f and 2f+1 its negation.
// Every test on a feature can then be put as "side exceeds a limit of zero or
// more", which a zero never passes.
type side uint32

func (s side) feature() uint32 { return uint32(s >> 1) }

func (s side) negated() bool { return s&1 == 1 }

// A tree lists its nodes in preorder, so a split's near child comes right after it.
type tree []node

type node struct {
	side  side
	value float32 // a split's limit, or a leaf's answer
	far   uint32  // where to go if the side exceeds the limit; 0 in a leaf
	rows  uint32  // how many training rows came this way
}

func (n node) isLeaf() bool { return n.far == 0 }

func newForest(width, treesPerMember int, trees []tree, rising risingSet) *Forest {
	f := &Forest{width: width, treesPerMember: treesPerMember, trees: trees, rising: rising, ladders: newLadders(width, trees)}
	for group := range slices.Chunk(trees, blockTrees) {
		f.blocks = append(f.blocks, compile(group, &f.ladders, rising))
	}
	return f
}

// Width returns the number of features that the forest reads.
func (f *Forest) Width() int { return f.width }

// Rises reports whether the forest was trained with [Options.Rising].
func (f *Forest) Rises() bool { return f.rising != nil }

// Size returns the number of trees, and of nodes in all of them.
func (f *Forest) Size() (trees, nodes int) {
	for _, t := range f.trees {
		nodes += len(t)
	}
	return len(f.trees), nodes
}

// Score returns the mean of the members' answers: a probability if the targets
// of a random forest were 0 and 1. It allocates nothing and keeps no reference
// to x. A NaN counts as an infinity. Score panics unless len(x) is
// [Forest.Width], so check that when loading a model.
func (f *Forest) Score(x []float32) float64 {
	f.checkWidth(x)
	s := f.takeScratch()
	defer f.releaseScratch(s)
	f.ladders.findSteps(x, s)
	f.ladders.markFar(s)
	var sum float64
	for i := range f.blocks {
		for _, leaf := range f.blocks[i].evaluate(s) {
			sum += float64(leaf.answer())
		}
	}
	return sum / f.members()
}

// Spread returns the score of x, as [Forest.Score] does, and the standard
// deviation of the members' answers, which is large where the forest is unsure.
// A boosted model needs [BoostOptions.Members] above 1 to have a spread.
func (f *Forest) Spread(x []float32) (score, deviation float64) {
	f.checkWidth(x)
	s := f.takeScratch()
	defer f.releaseScratch(s)
	f.ladders.findSteps(x, s)
	f.ladders.markFar(s)
	var sum, member, mean, squares float64
	trees := 0
	for i := range f.blocks {
		for _, leaf := range f.blocks[i].evaluate(s) {
			sum += float64(leaf.answer())
			member += float64(leaf.answer())
			if trees++; trees%f.treesPerMember == 0 {
				// Welford's update, which survives a large mean.
				step := member - mean
				mean += step / float64(trees/f.treesPerMember)
				squares += step * (member - mean)
				member = 0
			}
		}
	}
	return sum / f.members(), math.Sqrt(squares / f.members())
}

func (f *Forest) members() float64 { return float64(len(f.trees) / f.treesPerMember) }

func (f *Forest) checkWidth(x []float32) {
	if len(x) != f.width {
		panic(fmt.Sprintf("forest: got %d features, but the model reads %d", len(x), f.width))
	}
}
