package guard

import "github.com/pgmoat/pgmoat/policy"

// structure returns what the statement touches. It is parsed only when a rule
// asks, and then kept with the analysis.
func (j *judge) structure() *policy.Structure {
	s := takeScratch(j.source.sql)
	defer releaseScratch(s, j.source.sql)
	t := &s.text
	if t.Lex(j.source.sql, j.source.dialect) != nil {
		return nil
	}
	structure, final := j.guard.parser.Structure(t, j.stepAside)
	if final && j.analysis.covers(t) {
		j.analysis.structure.Store(structure)
	}
	return structure
}

// Close ends the parser's child processes.
func (g *Guard) Close() { g.parser.Close() }
