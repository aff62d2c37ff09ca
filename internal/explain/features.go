package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/policy"
)

// maxListed bounds the flips that are listed, and the features that are no findings.
const maxListed = 12

// enoughPairs ends the search for pairs.
const enoughPairs = 100

// Feature is one yes-or-no fact that the model reads.
type Feature struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
	On      bool   `json:"on"`
	// Alone is the score with no other feature on.
	Alone float64 `json:"alone"`
	// Span is where a finding that is on first stands.
	Span *Span `json:"span,omitempty"`
}

// Flip is the outcome of switching features.
type Flip struct {
	Changes []Change `json:"changes"`
	Score   float64  `json:"score"`
	// Action is what full enforcement would do at that score.
	Action string `json:"action"`
}

// Change switches a feature on or off.
type Change struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
	On      bool   `json:"on"`
}

func featuresNamed(model *detector.Model, names []string) ([]detector.Feature, error) {
	if len(names) == 0 {
		return nil, nil
	}
	known := map[string]detector.Feature{}
	for f := range detector.Findings {
		known[f.String()] = f
	}
	for _, f := range Flippable(model) {
		known[f.String()] = f
	}
	features := make([]detector.Feature, len(names))
	for i, name := range names {
		var found bool
		if features[i], found = known[name]; !found {
			return nil, fmt.Errorf("the model has no feature named %.60q: `pgmoat explain --json` lists their names", name)
		}
	}
	slices.Sort(features)
	return slices.Compact(features), nil
}

// flipper scores one statement with other features than its own.
type flipper struct {
	*FlipSearch
	reading  *reading
	actionAt func(score float64) policy.Action
	// floor is a second opinion, which stands because flips reach only the forest.
	floor float64
}

func newFlipper(model *detector.Model, r *reading, actionAt func(float64) policy.Action) *flipper {
	f, action := &flipper{reading: r, actionAt: actionAt}, actionAt(r.result.Score)
	if r.result.DecidedBy == detector.ByNetwork && !ReadsText(model) {
		f.floor = r.result.Score
	}
	f.FlipSearch = NewFlipSearch(model, &r.features, &r.scratch, func(score float64) bool { return actionAt(max(score, f.floor)) != action })
	f.Deadline = time.Now().Add(timeLimit)
	if action == policy.Block {
		f.Require(func(score float64) bool { return actionAt(score) == policy.Block })
	}
	return f
}

func (f *flipper) describe(flips []detector.Feature) Flip {
	flip := Flip{Score: max(f.score(flips...), f.floor)}
	flip.Action = f.actionAt(flip.Score).String()
	for _, feature := range flips {
		flip.Changes = append(flip.Changes, Change{feature.String(), feature.Describe(), !f.reading.features.Has(feature)})
	}
	return flip
}

func (f *flipper) alone(feature detector.Feature) float64 {
	switch {
	case feature < detector.Findings && !ReadsText(f.model):
		return f.model.Strength(feature)
	case time.Now().After(f.Deadline):
		return 0
	}
	return f.model.ScoreFeatures(new(detector.SetOf(feature)), f.scratch)
}

func (f *flipper) features() []Feature {
	findings, others := []Feature{}, []Feature{}
	for _, feature := range f.on {
		described := Feature{Name: feature.String(), Meaning: feature.Describe(), On: true, Alone: f.alone(feature)}
		if feature < detector.Findings {
			described.Span = new(Span(f.reading.evidence.Span(feature)))
			findings = append(findings, described)
		} else {
			others = append(others, described)
		}
	}
	strongestFirst := func(a, b Feature) int { return cmp.Compare(b.Alone, a.Alone) }
	slices.SortStableFunc(findings, strongestFirst)
	slices.SortStableFunc(others, strongestFirst)
	listed := slices.Concat(findings, others[:min(len(others), maxListed)])
	for _, feature := range f.off {
		if feature < detector.Findings {
			listed = append(listed, Feature{Name: feature.String(), Meaning: feature.Describe(), Alone: f.alone(feature)})
		}
	}
	if listed == nil {
		return findings
	}
	return listed
}

// flips returns the flips that move the score furthest, and how many there are in all.
func (f *flipper) flips() (_ []Flip, found int) {
	sets := f.Singles()
	if len(sets) == 0 {
		sets = f.Pairs(enoughPairs)
	}
	if len(sets) == 0 {
		sets = f.larger()
	}
	flips := []Flip{}
	for i, set := range sets {
		if i == 0 || time.Now().Before(f.Deadline) {
			flips = append(flips, f.describe(set))
		}
	}
	moved := func(flip Flip) float64 {
		return max(flip.Score-f.reading.result.Score, f.reading.result.Score-flip.Score)
	}
	slices.SortStableFunc(flips, func(a, b Flip) int { return cmp.Compare(moved(b), moved(a)) })
	return flips[:min(len(flips), maxListed)], len(sets)
}
