package explain

import (
	"slices"

	"github.com/pgmoat/pgmoat/detector"
)

// FlipSearch is the paper's search for counterfactuals: switch each feature,
// and if the verdict never changes, each pair.
type FlipSearch struct {
	// Features are tried in their order.
	Features []detector.Feature
	// Needed are features without which no flip can change the verdict.
	Needed []detector.Feature
	// Changes reports whether flipping the features changes the verdict.
	Changes func(flips ...detector.Feature) bool
	// MaxPairs bounds the pairs that are tried.
	MaxPairs int
}

// Decisive returns the findings of a set that reach a high verdict by themselves,
// if the model lets nothing excuse such a finding. All of them must go for it to change.
func Decisive(model *detector.Model, set *detector.Set, high func(score float64) bool) (decisive []detector.Feature) {
	for f := range set.All() {
		if f < detector.Findings && model.NeverExcuses() && high(model.Strength(f)) {
			decisive = append(decisive, f)
		}
	}
	return decisive
}

func (s *FlipSearch) possible(flips ...detector.Feature) bool {
	return !slices.ContainsFunc(s.Needed, func(f detector.Feature) bool { return !slices.Contains(flips, f) })
}

// Singles returns each feature whose flip changes the verdict, as a set of one.
func (s *FlipSearch) Singles() (sets [][]detector.Feature) {
	for _, f := range s.Features {
		if s.possible(f) && s.Changes(f) {
			sets = append(sets, []detector.Feature{f})
		}
	}
	return sets
}

// Pairs returns pairs whose flip changes the verdict, and stops when it has enough.
func (s *FlipSearch) Pairs(enough int) (sets [][]detector.Feature) {
	tried := 0
	for i, first := range s.Features {
		for _, second := range s.Features[i+1:] {
			if len(s.Needed) > 2 || tried == s.MaxPairs || len(sets) == enough {
				return sets
			}
			if !s.possible(first, second) {
				continue
			}
			if tried++; s.Changes(first, second) {
				sets = append(sets, []detector.Feature{first, second})
			}
		}
	}
	return sets
}
