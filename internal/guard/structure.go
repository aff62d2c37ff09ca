package guard

import "github.com/pgmoat/pgmoat/policy"

// structure returns what the statement touches. It is parsed only when a rule
// asks, and then kept with the analysis.
func (j *judge) structure() (structure *policy.Structure) {
	_ = lexed(j.source, func(s *scratch) { // nil is unknown
		var final bool
		if structure, final = j.guard.parser.Structure(&s.text, j.stepAside); final && j.analysis.covers(&s.text) {
			j.analysis.structure.Store(structure)
		}
	})
	return structure
}

// Close ends the parser's child processes.
func (g *Guard) Close() { g.parser.Close() }
