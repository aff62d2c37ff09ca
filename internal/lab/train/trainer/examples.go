package trainer

import (
	"slices"

	"github.com/pgmoat/pgmoat/detector"
)

// example is a sample's features.
type example struct {
	features  []detector.Feature
	attack    bool
	generated bool
	weight    float64
}

func extract(samples []Sample, sorts detector.Sorts) ([]example, error) {
	var scorer Scorer
	examples := make([]example, len(samples))
	for i, sample := range samples {
		text, err := scorer.lex(sample)
		if err != nil {
			return nil, err
		}
		found := scorer.scratch.Extract(text, sorts)
		if sample.Generated || !sorts.Form {
			// Statements that the server rejects keep their fixed scores, unless a user's data has some.
			found.Remove(detector.Unterminated)
			found.Remove(detector.TooDeep)
		}
		examples[i] = example{slices.Collect(found.All()), sample.Attack, sample.Generated, max(sample.Weight, 1)}
	}
	return examples, nil
}

// keepUsersForm drops the features of form that are not peculiar to the user's
// examples. From the others a forest would learn only the generator's habits.
func keepUsersForm(examples []example) {
	var inGenerated, inUsers [detector.Features]int
	generated := 0
	for _, e := range examples {
		counts := &inUsers
		if e.generated {
			counts, generated = &inGenerated, generated+1
		}
		for _, f := range e.features {
			counts[f]++
		}
	}
	const rare = 200 // one in so many
	for i := range examples {
		examples[i].features = slices.DeleteFunc(examples[i].features, func(f detector.Feature) bool {
			return f >= detector.Findings && (inUsers[f] == 0 || inGenerated[f]*rare > generated)
		})
	}
}

// commentFindings are left by the comment that ends an injection, which an attacker can often do without.
var commentFindings = detector.SetOf(detector.CommentCutsQuote, detector.CommentCutsBracket, detector.CommentCutsClause, detector.CommentBlank)

// stripped returns generated attacks as a more careful attacker would send them.
// Most leave several findings, and a forest that met them only together would
// lean on the commonest. So each attack is also learned without its comment, and
// each finding that no honest example has is learned alone.
func stripped(examples []example) []example {
	var honest detector.Set
	for _, e := range examples {
		for _, f := range e.features {
			if !e.attack {
				honest.Add(f)
			}
		}
	}
	const weight, copiesAlone = 0.5, 60
	var added []example
	var copies [detector.Findings]int
	for _, e := range examples {
		findings, _ := slices.BinarySearch(e.features, detector.Findings)
		if !e.generated || !e.attack || findings < 2 {
			continue
		}
		form := e.features[findings:]
		rest := slices.DeleteFunc(slices.Clone(e.features[:findings]), commentFindings.Has)
		if len(rest) < findings && len(rest) > 1 {
			added = append(added, example{features: append(rest, form...), attack: true, weight: weight})
		}
		for _, f := range e.features[:findings] {
			if !honest.Has(f) && copies[f] < copiesAlone {
				copies[f]++
				added = append(added, example{features: append([]detector.Feature{f}, form...), attack: true, weight: weight})
			}
		}
	}
	return added
}

// joined returns honest examples two at a time. A long report or script holds several
// idioms at once, and without these a forest would take any two that it never met together for an attack.
func joined(examples []example) (added []example) {
	const every = 32
	var last []detector.Feature
	met := 0
	for _, e := range examples {
		findings, _ := slices.BinarySearch(e.features, detector.Findings)
		// A terse comment ends its statement, so it goes with what stands there.
		if !e.generated || e.attack || findings == 0 || slices.Contains(e.features, detector.CommentTerse) {
			continue
		}
		if met++; met%every == 0 {
			both := slices.Concat(last, e.features)
			slices.Sort(both)
			added = append(added, example{features: slices.Compact(both), weight: 1})
		}
		last = e.features[:findings]
	}
	return added
}
