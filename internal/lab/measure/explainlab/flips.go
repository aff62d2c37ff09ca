package explainlab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// FlipAnalysis is the paper's: how many verdicts a flip of one or two features changes, and which features do it.
type FlipAnalysis struct {
	// Passed and Flagged are the statements by their verdict before any flip.
	Passed  Changed `json:"passed"`
	Flagged Changed `json:"flagged"`
	// Every is 1, or n if only one statement in n was tried.
	Every  int          `json:"every"`
	Groups [4]FlipGroup `json:"groups"`
}

// Changed counts statements by the fewest flips that change their verdict.
type Changed struct {
	Statements int `json:"statements"`
	ByOne      int `json:"by_one"`
	ByTwo      int `json:"by_two"`
}

// FlipGroup is the single flips that go one way and change the verdict one way.
type FlipGroup struct {
	On bool `json:"on"`
	// Towards is "attack" or "honest".
	Towards string `json:"towards"`
	Flips   int    `json:"flips"`
	// Top holds the five features with the most flips.
	Top []FeatureShare `json:"top"`
}

// FeatureShare is a feature's share of its group's flips.
type FeatureShare struct {
	Name    string  `json:"name"`
	Meaning string  `json:"meaning"`
	Share   float64 `json:"share"`
}

// Title words the group.
func (g FlipGroup) Title() string {
	if g.On {
		return "Switched on, towards " + g.Towards
	}
	return "Switched off, towards " + g.Towards
}

// flipOutcome is what flips do to one set of features.
type flipOutcome struct {
	flagged, byPair bool
	singles         [][]detector.Feature
}

// AnalyseFlips flips the features of the samples, whose verdict changes at the threshold.
// Of a forest with a second opinion it tries the forest alone.
func AnalyseFlips(ctx context.Context, model *detector.Model, samples []trainer.Sample, threshold float64) (*FlipAnalysis, error) {
	a := &FlipAnalysis{Every: stride(model, len(samples))}
	var (
		text    sqlsyntax.Text
		scratch detector.Scratch
		counts  [len(a.Groups)]map[detector.Feature]int
	)
	for i := range counts {
		counts[i] = map[detector.Feature]int{}
	}
	known := map[detector.Set]flipOutcome{}
	// The same draw in every run, which no order of the file can bias.
	drawn := rand.New(rand.NewPCG(1, 1)).Perm(len(samples))
	for _, i := range drawn[:(len(samples)+a.Every-1)/a.Every] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if text.Lex([]byte(samples[i].SQL), samples[i].Dialect) != nil {
			continue // it has no features
		}
		model.Score(&text, &scratch)
		set := scratch.Evidence().Set
		outcome, found := known[set]
		if !found || explain.ReadsText(model) {
			outcome = flip(model, set, &scratch, threshold)
			known[set] = outcome
		}
		changed, group := &a.Passed, 0
		if outcome.flagged {
			changed, group = &a.Flagged, 2
		}
		if changed.Statements++; len(outcome.singles) > 0 {
			changed.ByOne++
		} else if outcome.byPair {
			changed.ByTwo++
		}
		for _, single := range outcome.singles {
			if set.Has(single[0]) {
				counts[group+1][single[0]]++
			} else {
				counts[group][single[0]]++
			}
		}
	}
	for i := range a.Groups {
		a.Groups[i] = rank(counts[i])
		a.Groups[i].On, a.Groups[i].Towards = i%2 == 0, []string{"attack", "honest"}[i/2]
	}
	return a, nil
}

// stride keeps the analysis to seconds. Sets of findings repeat, so those are all tried.
func stride(model *detector.Model, samples int) int {
	const scores, networkStatements = 1_000_000, 200
	switch {
	case explain.ReadsText(model):
		return 1 + samples/networkStatements
	case model.NeverExcuses():
		return 1
	}
	return 1 + samples*len(model.Features())/scores
}

func flip(model *detector.Model, set detector.Set, scratch *detector.Scratch, threshold float64) flipOutcome {
	high := func(score float64) bool { return score >= threshold }
	outcome := flipOutcome{flagged: high(model.ScoreFeatures(&set, scratch))}
	search := explain.NewFlipSearch(model, &set, scratch, func(score float64) bool { return high(score) != outcome.flagged })
	search.Require(high)
	if outcome.singles = search.Singles(); len(outcome.singles) == 0 {
		outcome.byPair = len(search.Pairs(1)) > 0
	}
	return outcome
}

func rank(counts map[detector.Feature]int) FlipGroup {
	const top = 5
	group := FlipGroup{Top: []FeatureShare{}}
	for _, count := range counts {
		group.Flips += count
	}
	for f, count := range counts {
		group.Top = append(group.Top, FeatureShare{f.String(), f.Describe(), float64(count) / float64(group.Flips)})
	}
	slices.SortFunc(group.Top, func(a, b FeatureShare) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	group.Top = group.Top[:min(len(group.Top), top)]
	return group
}

// Rows words the shares that are changed, beside the paper's.
func (a *FlipAnalysis) Rows() []explain.Figure {
	return []explain.Figure{
		beside(share("passed, changed by one flip", a.Passed.ByOne, a.Passed.Statements), "87.62%"),
		beside(share("passed, changed by one or two", a.Passed.ByOne+a.Passed.ByTwo, a.Passed.Statements), "100%"),
		beside(share("flagged, changed by one flip", a.Flagged.ByOne, a.Flagged.Statements), "42.85%"),
		beside(share("flagged, changed by one or two", a.Flagged.ByOne+a.Flagged.ByTwo, a.Flagged.Statements), "100%"),
	}
}

// Print writes the groups for people.
func (a *FlipAnalysis) Print(w io.Writer) {
	if a.Every > 1 {
		fmt.Fprintf(w, "One statement in %d was flipped.\n", a.Every)
	}
	for _, group := range a.Groups {
		fmt.Fprintf(w, "\n%s: %d single flips\n", group.Title(), group.Flips)
		for _, f := range group.Top {
			fmt.Fprintf(w, "  %7s  %s (%s)\n", percent(f.Share), f.Meaning, f.Name)
		}
	}
	fmt.Fprintf(w, "\n%s\n", paperLeaders)
}
