package policy

import "slices"

// Undecided returns the rules that cover a statement but were not matched by its
// text: they wait for its run, its plan or its client's behaviour.
func (p *Policy) Undecided(f *Facts, d *Decision) (rules []*Rule) {
	for _, r := range p.Rules {
		atRunTime := *r
		if r.when.readsConduct() || r.when.MinRepeats != nil {
			atRunTime.when.tests &^= testBehaviour
		}
		waits := r.ReadsEstimate() || atRunTime.when.tests != r.when.tests || r.Action == Allow
		if waits && atRunTime.covers(f).Truth != False && !slices.ContainsFunc(d.Matches, func(m Match) bool { return m.Rule == r }) {
			rules = append(rules, r)
		}
	}
	return rules
}
