package explain

import (
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/detector"
)

// ReadsText reports whether a model's score for a set of features depends on the text too, as a lone network's does.
func ReadsText(model *detector.Model) bool { return len(model.Features()) == 0 }

// Flippable returns the features that a model's score may depend on.
func Flippable(model *detector.Model) []detector.Feature {
	if !ReadsText(model) {
		return model.Features()
	}
	findings := make([]detector.Feature, detector.Findings)
	for f := range detector.Findings {
		findings[f] = f
	}
	return findings
}

// FlipSearch is the paper's search for counterfactuals: switch each feature,
// and if the verdict never changes, each pair.
type FlipSearch struct {
	// Deadline, if set, ends the search.
	Deadline time.Time

	model   *detector.Model
	set     detector.Set
	scratch *detector.Scratch
	changed func(score float64) bool
	// on and off are the features that the set has and lacks.
	on, off []detector.Feature
	// needed are features without which no flip can change the verdict.
	needed []detector.Feature
}

// NewFlipSearch looks for the flips of a set that give a score of which changed
// is true. The set is that of the text which was last scored with scratch.
func NewFlipSearch(model *detector.Model, set *detector.Set, scratch *detector.Scratch, changed func(score float64) bool) *FlipSearch {
	s := &FlipSearch{model: model, set: *set, scratch: scratch, changed: changed}
	learned := detector.SetOf(Flippable(model)...)
	for f := range detector.Features {
		// A finding may have a fixed score without having been learned.
		if set.Has(f) && (learned.Has(f) || f < detector.Findings) {
			s.on = append(s.on, f)
		} else if learned.Has(f) {
			s.off = append(s.off, f)
		}
	}
	return s
}

// Require spares the search every flip that leaves a finding whose score alone is
// high, if the model lets nothing excuse one. A high score must be an unchanged verdict.
func (s *FlipSearch) Require(high func(score float64) bool) {
	for _, f := range s.on {
		if s.model.NeverExcuses() && high(s.model.Strength(f)) {
			s.needed = append(s.needed, f)
		}
	}
}

func (s *FlipSearch) score(flips ...detector.Feature) float64 {
	set := s.set
	for _, f := range flips {
		set.Flip(f)
	}
	return s.model.ScoreFeatures(&set, s.scratch)
}

func (s *FlipSearch) possible(flips ...detector.Feature) bool {
	return !slices.ContainsFunc(s.needed, func(f detector.Feature) bool { return !slices.Contains(flips, f) })
}

func (s *FlipSearch) changes(flips ...detector.Feature) bool {
	return s.possible(flips...) && (s.Deadline.IsZero() || time.Now().Before(s.Deadline)) && s.changed(s.score(flips...))
}

// Singles returns each feature whose flip changes the verdict, as a set of one.
func (s *FlipSearch) Singles() (sets [][]detector.Feature) {
	for _, f := range slices.Concat(s.on, s.off) {
		if s.changes(f) {
			sets = append(sets, []detector.Feature{f})
		}
	}
	return sets
}

// Pairs returns pairs whose flip changes the verdict, and stops when it has enough. A forest
// gets enough tries for all pairs of findings, or of the paper's features. Those that are on come first.
func (s *FlipSearch) Pairs(enough int) (sets [][]detector.Feature) {
	const forestTries, networkTries = 5000, 300
	tries, features := forestTries, slices.Concat(s.on, s.off)
	if ReadsText(s.model) {
		tries = networkTries
	}
	for i, first := range features {
		for _, second := range features[i+1:] {
			// What is needed is on, so it is never only in a pair of features that are off.
			if len(s.needed) > 2 || len(s.needed) > 0 && i == len(s.on) || tries == 0 || len(sets) == enough {
				return sets
			}
			if tries--; s.changes(first, second) {
				sets = append(sets, []detector.Feature{first, second})
			}
		}
	}
	return sets
}

// larger switches every finding off, then puts back each that makes no difference.
func (s *FlipSearch) larger() [][]detector.Feature {
	set := slices.DeleteFunc(slices.Clone(s.on), func(f detector.Feature) bool { return f >= detector.Findings })
	if !s.changes(set...) {
		return nil
	}
	for _, spared := range s.on {
		if fewer := slices.DeleteFunc(slices.Clone(set), func(f detector.Feature) bool { return f == spared }); len(fewer) < len(set) && s.changes(fewer...) {
			set = fewer
		}
	}
	return [][]detector.Feature{set}
}
