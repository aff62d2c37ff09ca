package trainer

import (
	"cmp"
	"slices"

	"github.com/pgmoat/pgmoat/detector"
)

// A cue must be in fewestAttacks attacks, and in attacksPerHonest more for each
// time that an honest statement has its symbols. It must be the first cue of leastGain attacks.
const fewestAttacks, attacksPerHonest, leastGain = 20, 1000, 5

// cueCounts gathers where each cue occurs among distinct readings.
type cueCounts struct {
	// honest counts runs of symbols in any place.
	honest map[[3]uint16]int
	// attacks holds indexes into weights.
	attacks map[detector.Cue][]int
	weights []int
}

func newCueCounts() *cueCounts {
	return &cueCounts{honest: map[[3]uint16]int{}, attacks: map[detector.Cue][]int{}}
}

func (c *cueCounts) add(reading *detector.Reading, sample Sample) {
	attack := len(c.weights)
	if sample.Attack && sample.Generated {
		c.weights = append(c.weights, 1)
	} else if sample.Attack {
		c.weights = append(c.weights, fewestAttacks) // one real attack is enough
	}
	for i := 2; i < len(reading.Tokens); i++ {
		cue := reading.CueAt(i)
		if holders := c.attacks[cue]; !sample.Attack {
			c.honest[[3]uint16(cue[:])]++
		} else if len(holders) == 0 || holders[len(holders)-1] != attack {
			c.attacks[cue] = append(holders, attack)
		}
	}
}

// telling returns a few cues that between them are in nearly every attack, and in almost no honest statement.
func (c *cueCounts) telling() (cues []detector.Cue) {
	uncovered := slices.Clone(c.weights)
	gain := func(cue detector.Cue) (sum int) {
		for _, attack := range c.attacks[cue] {
			sum += uncovered[attack]
		}
		return sum
	}
	var candidates []detector.Cue
	for cue := range c.attacks {
		if gain(cue) >= fewestAttacks+attacksPerHonest*c.honest[[3]uint16(cue[:])] {
			candidates = append(candidates, cue)
		}
	}
	slices.SortFunc(candidates, func(a, b detector.Cue) int {
		return cmp.Or(len(c.attacks[b])-len(c.attacks[a]), slices.Compare(a[:], b[:]))
	})
	for _, cue := range candidates {
		if gain(cue) >= leastGain {
			cues = append(cues, cue)
			for _, attack := range c.attacks[cue] {
				uncovered[attack] = 0
			}
		}
	}
	return cues
}
