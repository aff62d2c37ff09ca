package policy

import "slices"

// connectionEntry is an item of `refuse_connections` as it is written.
type connectionEntry struct {
	entryHead `yaml:",inline"`
	When      *identityConditions  `yaml:"when"`
	Unless    []identityConditions `yaml:"unless"`
}

func (e *connectionEntry) validate() error {
	if err := e.checkName(); err != nil {
		return err
	}
	if slices.Contains(builtInNames, e.Name) {
		return errorAtKey("name", "%q is a built-in rule on statements: choose another name", e.Name)
	}
	if e.When == nil && e.Unless == nil {
		return errorAtKey("name", "rule %q would refuse every connection: add `when` or `unless`", e.Name)
	}
	return nil
}

func buildConnectionRules(entries []connectionEntry, others []ruleEntry) ([]*Rule, error) {
	lines := map[string]int{}
	for _, e := range others {
		lines[e.Name] = e.line
	}
	var rules []*Rule
	for _, e := range entries {
		if err := e.claimName(lines); err != nil {
			return nil, err
		}
		if e.enabled() {
			when := conditions{identityConditions: valueOr(e.When, identityConditions{})}
			r := &Rule{
				Name: e.Name, Line: e.line, Action: Block, Mode: e.Mode,
				when: newMatcher(when, false, nil), unless: identities(e.Unless),
			}
			r.inWords = r.wordConditions()
			rules = append(rules, r)
		}
	}
	return rules, nil
}

// DecideConnection applies refuse_connections to the user, database and address
// in f. It ignores `exempt`, since the client has not yet proved who it is.
func (p *Policy) DecideConnection(f *Facts, d *Decision) {
	d.reset()
	for _, r := range p.ConnectionRules {
		if v := r.covers(f); v.Truth != False {
			d.add(Match{Rule: r, Enforced: p.Mode == Enforce && r.Mode == Enforce, Unknown: v.why})
		}
	}
}
