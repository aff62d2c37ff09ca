package explain

import (
	_ "embed" // for the case base
	"encoding/json"
	"math"

	"github.com/pgmoat/pgmoat/detector"
)

// Case is a generated statement whose truth is known.
type Case struct {
	SQL    string `json:"sql"`
	Attack bool   `json:"attack"`
	// Technique and Meant are set for an attack. Meant is the statement with honest input.
	Technique string `json:"technique,omitempty"`
	Meant     string `json:"meant,omitempty"`
}

// Nearest is the case that is most like a statement.
type Nearest struct {
	Case
	// Score is the case's own.
	Score float64 `json:"score"`
	// Shared names the findings of both, and Differing those of only one.
	Shared    []string `json:"shared"`
	Differing []string `json:"differing"`
}

//go:embed cases.json
var caseFile []byte

type scoredCase struct {
	Case
	score float64
	traits
}

// traits are what cases are compared by, whichever features the model reads.
type traits struct{ findings, form detector.Set }

func traitsOf(r *reading) (t traits) {
	for f := range r.evidence.All() {
		if f < detector.Findings {
			t.findings.Add(f)
		}
	}
	t.form = r.scratch.Extract(&r.text, detector.Sorts{Form: true}).Set
	return t
}

func scoreCases(model *detector.Model) []scoredCase {
	var cases []Case
	if err := json.Unmarshal(caseFile, &cases); err != nil {
		panic("the built-in case base: " + err.Error())
	}
	var r reading
	scored := make([]scoredCase, 0, len(cases))
	for _, c := range cases {
		if r.read(model, []byte(c.SQL)) {
			scored = append(scored, scoredCase{c, r.result.Score, traitsOf(&r)})
		}
	}
	return scored
}

// jaccard returns the share, by weight, of two sets' members that only one has.
func jaccard(a, b *detector.Set, weight func(detector.Feature) float64) float64 {
	either := *a
	for i := range either {
		either[i] |= b[i]
	}
	differing, all := 0.0, math.SmallestNonzeroFloat64
	for f := range either.All() {
		if all += weight(f); a.Has(f) != b.Has(f) {
			differing += weight(f)
		}
	}
	return differing / all
}

// nearestCase compares findings first, and strong ones count for more. Words and the order of tokens break ties.
func nearestCase(model *detector.Model, cases []scoredCase, r *reading) *Nearest {
	const tieBreaker, weakest = 0.01, 0.25
	byStrength := func(f detector.Feature) float64 { return weakest + model.Strength(f) }
	alike := func(detector.Feature) float64 { return 1 }
	own := traitsOf(r)
	var best *scoredCase
	least := math.Inf(1)
	for i := range cases {
		c := &cases[i]
		distance := jaccard(&own.findings, &c.findings, byStrength)
		if distance > least {
			continue
		}
		if distance += tieBreaker * jaccard(&own.form, &c.form, alike); distance < least {
			best, least = c, distance
		}
	}
	if best == nil {
		return nil
	}
	nearest := &Nearest{Case: best.Case, Score: best.score, Shared: []string{}, Differing: []string{}}
	for f := range detector.Findings {
		if ours, theirs := own.findings.Has(f), best.findings.Has(f); ours && theirs {
			nearest.Shared = append(nearest.Shared, f.String())
		} else if ours || theirs {
			nearest.Differing = append(nearest.Differing, f.String())
		}
	}
	return nearest
}
