package forest

import (
	"math"
)

// A link leads to a leaf or to a [tier]. It is the bits of the leaf's answer,
// which is finite, or else those of a NaN that holds the tier's index.
type link int32

const firstTier link = 0x7f800001

func (l link) isTier() bool { return l >= firstTier }

func (l link) answer() float32 { return math.Float32frombits(uint32(l)) }

// A tier is three levels of a tree in one cache line, which are walked without a
// branch. Split i, from 1, leads near to 2i and far to 2i+1. Where a leaf comes
// early, all the exits below it lead to that leaf.
type tier struct {
	steps [tierExits]uint32
	exits [tierExits]link
}

const tierExits = 8

// link stores the subtree at a node and returns the way to it.
func (c *compiler) link(t tree, at uint32) link {
	if t[at].isLeaf() {
		return link(math.Float32bits(t[at].value))
	}
	index := len(c.tiers)
	c.tiers = append(c.tiers, tier{})
	c.fillTier(index, 1, t, at)
	return firstTier + link(index)
}

func (c *compiler) fillTier(index, place int, t tree, at uint32) {
	if place >= tierExits {
		exit := c.link(t, at) // this moves c.tiers
		c.tiers[index].exits[place-tierExits] = exit
		return
	}
	near, far := at, at
	if !t[at].isLeaf() {
		c.tiers[index].steps[place], near, far = c.stepOf(t[at]), at+1, t[at].far
	}
	c.fillTier(index, 2*place, t, near)
	c.fillTier(index, 2*place+1, t, far)
}

// walk takes every tree's link to a leaf. The trees take turns, so that their
// cache misses overlap.
func (b *block) walk(s *scratch) {
	low, high := (*[64]link)(s.links[:]), (*[64]link)(s.links[64:])
	lowLeft, highLeft := tiersAmong(low[:min(b.trees, 64)]), tiersAmong(high[:max(b.trees-64, 0)])
	for lowLeft|highLeft != 0 {
		lowLeft, highLeft = descend(b.tiers, lowLeft, low, s.far), descend(b.tiers, highLeft, high, s.far)
	}
}

// bitInSlot is the inverse of [slotOf].
var bitInSlot = func() (bits [64]uint64) {
	for i := range bits {
		bits[slotOf(1<<i)] = 1 << i
	}
	return bits
}()

// tiersAmong returns a bit for each link that leads to a tier.
func tiersAmong(links []link) (trees uint64) {
	for i, l := range links {
		trees |= bitInSlot[uint(i)%64] & -uint64(oneIf(l.isTier()))
	}
	return trees
}

// descend takes each of the trees down one tier, and returns those that are not
// yet at a leaf. In a list of them, each tree's place would wait for the one before.
func descend(tiers []tier, trees uint64, links *[64]link, far []uint8) (left uint64) {
	for ; trees != 0; trees &= trees - 1 {
		l := &links[slotOf(trees)]
		t := &tiers[uint32(*l-firstTier)]
		first := uint(far[t.steps[1]]) & 1
		second := (2*first + uint(far[t.steps[2+first]])) & 3
		*l = t.exits[(2*second+uint(far[t.steps[4+second]]))&7]
		left |= trees & -trees & -uint64(oneIf(l.isTier()))
	}
	return left
}
