package detector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Features lends the features that the model has learned from, in order.
func (m *Model) Features() []Feature { return m.features }

// NeverExcuses reports whether a text always scores at least the [Model.Strength] of each of its findings.
func (m *Model) NeverExcuses() bool { return m.sorts == Sorts{Findings: true} }

// Reasons describes the strongest few findings of the text that was last scored with s, the strongest first.
func (m *Model) Reasons(s *Scratch, most int) []string {
	var found []Feature
	for f := range s.evidence.All() {
		if f < Findings {
			found = append(found, f)
		}
	}
	slices.SortStableFunc(found, func(a, b Feature) int { return cmp.Compare(m.Strength(b), m.Strength(a)) })
	reasons := make([]string, min(len(found), most))
	for i := range reasons {
		reasons[i] = found[i].Meaning()
	}
	return reasons
}

// Describe is [Feature.Meaning] with words of its own for each feature that is no finding.
func (f Feature) Describe() string {
	switch {
	case f < Findings:
		return f.Meaning()
	case f < firstName:
		pair := f - firstPair
		return fmt.Sprintf("a token of class %s stands before one of class %s", classNames[pair/classes], classNames[pair%classes])
	case f < FirstPaper:
		return fmt.Sprintf("a word or operator falls in group %d of %d", f-firstName, nameBuckets)
	case paperWords[f-FirstPaper] == "":
		return "a feature of the paper's that no text has"
	}
	words := strings.FieldsFunc(paperWords[f-FirstPaper], func(r rune) bool { return r <= ' ' })
	return "the text holds `" + strings.Join(words, "` or `") + "`"
}
