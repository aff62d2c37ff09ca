package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/policy"
)

const (
	// maxListed bounds the flips that are listed, and the features that are no findings.
	maxListed = 12
	// maxPairs bounds the pairs that are scored for one statement.
	maxPairs = 4000
)

// Feature is one yes-or-no fact that the model reads.
type Feature struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
	On      bool   `json:"on"`
	// Alone is the score of a statement that has only this feature.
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
	for _, f := range model.Features() {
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
	model    *detector.Model
	reading  *reading
	actionAt func(score float64) policy.Action
	action   policy.Action
	// on and off are the model's features that the statement has and lacks.
	on, off []detector.Feature
}

func newFlipper(model *detector.Model, r *reading, actionAt func(float64) policy.Action) *flipper {
	f := &flipper{model: model, reading: r, actionAt: actionAt, action: actionAt(r.result.Score)}
	features := model.Features()
	for feature := range detector.Findings {
		// A finding with a fixed score counts without being learned.
		if r.features.Has(feature) && !slices.Contains(features, feature) {
			f.on = append(f.on, feature)
		}
	}
	for _, feature := range features {
		if r.features.Has(feature) {
			f.on = append(f.on, feature)
		} else {
			f.off = append(f.off, feature)
		}
	}
	return f
}

func (f *flipper) score(flips ...detector.Feature) float64 {
	set := f.reading.features
	for _, feature := range flips {
		set.Flip(feature)
	}
	return f.model.ScoreFeatures(&set, &f.reading.scratch)
}

func (f *flipper) describe(flips []detector.Feature) Flip {
	flip := Flip{Score: f.score(flips...)}
	flip.Action = f.actionAt(flip.Score).String()
	for _, feature := range flips {
		flip.Changes = append(flip.Changes, Change{feature.String(), feature.Describe(), !f.reading.features.Has(feature)})
	}
	return flip
}

func (f *flipper) features() []Feature {
	findings, others := []Feature{}, []Feature{}
	for _, feature := range f.on {
		described := Feature{Name: feature.String(), Meaning: feature.Describe(), On: true}
		if feature < detector.Findings {
			described.Alone, described.Span = f.model.Strength(feature), new(Span(f.reading.evidence.Span(feature)))
			findings = append(findings, described)
		} else {
			described.Alone = f.model.ScoreFeatures(new(detector.SetOf(feature)), &f.reading.scratch)
			others = append(others, described)
		}
	}
	strongestFirst := func(a, b Feature) int { return cmp.Compare(b.Alone, a.Alone) }
	slices.SortStableFunc(findings, strongestFirst)
	slices.SortStableFunc(others, strongestFirst)
	listed := slices.Concat(findings, others[:min(len(others), maxListed)])
	for _, feature := range f.off {
		if feature < detector.Findings {
			listed = append(listed, Feature{Name: feature.String(), Meaning: feature.Describe(), Alone: f.model.Strength(feature)})
		}
	}
	if listed == nil {
		return findings
	}
	return listed
}

// flips returns the flips that move the score furthest, and how many there are in all.
func (f *flipper) flips(deadline time.Time) (_ []Flip, found int) {
	search := FlipSearch{
		Features: slices.Concat(f.on, f.off), MaxPairs: maxPairs,
		Changes: func(flips ...detector.Feature) bool {
			return time.Now().Before(deadline) && f.actionAt(f.score(flips...)) != f.action
		},
	}
	if f.action == policy.Block {
		search.Needed = Decisive(f.model, &f.reading.features, func(score float64) bool { return f.actionAt(score) == policy.Block })
	}
	sets := search.Singles()
	if len(sets) == 0 {
		sets = search.Pairs(maxPairs)
	}
	if len(sets) == 0 {
		sets = f.largerSet(search.Changes)
	}
	flips := make([]Flip, len(sets))
	for i, set := range sets {
		flips[i] = f.describe(set)
	}
	moved := func(flip Flip) float64 {
		return max(flip.Score-f.reading.result.Score, f.reading.result.Score-flip.Score)
	}
	slices.SortStableFunc(flips, func(a, b Flip) int { return cmp.Compare(moved(b), moved(a)) })
	return flips[:min(len(flips), maxListed)], len(flips)
}

// largerSet switches every finding off, then puts back each that makes no difference.
func (f *flipper) largerSet(changes func(...detector.Feature) bool) [][]detector.Feature {
	set := slices.DeleteFunc(slices.Clone(f.on), func(feature detector.Feature) bool { return feature >= detector.Findings })
	if !changes(set...) {
		return nil
	}
	for i := len(set) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(set), i, i+1); changes(fewer...) {
			set = fewer
		}
	}
	return [][]detector.Feature{set}
}
