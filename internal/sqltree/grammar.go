package sqltree

import (
	"bytes"
	"time"
)

// MaxCheckedBytes is the size of the largest text that [Parser.Parses] takes.
const MaxCheckedBytes = maxSQLBytes

// Parses reports whether the grammar accepts a text exactly as it is written, in
// the default dialect. It is for texts that a person gave, not for traffic: the
// child sees the values. Nothing is kept, and small statements are not held up.
func (p *Parser) Parses(sql []byte, deadline time.Time) (bool, error) {
	// C would take a NUL for the end.
	if len(sql) > MaxCheckedBytes || bytes.IndexByte(sql, 0) >= 0 {
		return false, nil
	}
	reply, err := p.large.ask(Request{SQL: sql, GrammarOnly: true}, deadline)
	return err == nil && reply.Parsed, err
}
