package explain

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/sqltree"
	"github.com/pgmoat/pgmoat/policy"
)

// The limits of one search. An injection at one value takes a few tries in two or three rounds.
const (
	maxRounds     = 32
	maxTries      = 1000
	maxTriedBytes = 8 << 20
)

// Counterfactual is a statement like the suspect one that parses and passes.
type Counterfactual struct {
	SQL string `json:"sql"`
	// Score and Action come from judging it again.
	Score  float64 `json:"score"`
	Action string  `json:"action"`
	// Edits turn the suspect statement into SQL. They are in order and apart.
	Edits []Edit `json:"edits"`
}

// Edit replaces a span of the suspect statement.
type Edit struct {
	Span
	With string `json:"with"`
}

// spans returns what the edits take out of the suspect statement, without the space around it.
func (c *Counterfactual) spans(sql []byte) []Span {
	spans := []Span{}
	for _, edit := range c.Edits {
		removed := bytes.TrimLeft(sql[edit.Start:edit.End], space)
		if start, size := edit.End-len(removed), len(bytes.TrimRight(removed, space)); size > 0 {
			spans = append(spans, Span{start, start + size})
		}
	}
	return spans
}

// draft is the suspect statement after some edits.
type draft struct {
	sql []byte
	// origins holds each byte's offset in the suspect statement, or inserted.
	origins []int32
	// seam is where the last edit ended, or -1.
	seam int
	// uncommented is set if the text after the seam came out of a comment, and so is the application's.
	uncommented bool
}

const inserted = -1

func (d *draft) apply(e Edit) {
	d.sql, d.seam = e.appendApplied(nil, d.sql), e.Start+len(e.With)
	d.origins = slices.Replace(d.origins, e.Start, e.End, slices.Repeat([]int32{inserted}, len(e.With))...)
}

func (d *draft) holdsInsertion(span Span) bool {
	return slices.Contains(d.origins[span.Start:span.End], inserted)
}

func (e Edit) appendApplied(dst, sql []byte) []byte {
	return append(append(append(dst, sql[:e.Start]...), e.With...), sql[e.End:]...)
}

// edits returns the difference from the suspect statement, whose length is given.
func (d *draft) edits(length int) (edits []Edit) {
	next, added := 0, 0
	for i, origin := range append(slices.Clip(d.origins), int32(length)) {
		if origin == inserted {
			added++
			continue
		}
		if int(origin) > next || added > 0 {
			edits = append(edits, Edit{Span{next, int(origin)}, string(d.sql[i-added : i])})
		}
		next, added = int(origin)+1, 0
	}
	return edits
}

// search undoes an injection, one suspect part in each round.
type search struct {
	model    *detector.Model
	judge    Judge
	deadline time.Time

	draft          draft
	judged         *Judgement
	current, tried reading
	buffer         []byte

	tries, triedBytes int
	// err ends the search.
	err error
}

// undo returns the counterfactual of a suspect statement, or why there is none.
func undo(model *detector.Model, judge Judge, sql []byte, judged *Judgement, deadline time.Time) (_ *Counterfactual, note string) {
	if len(sql) > sqltree.MaxCheckedBytes {
		return nil, fmt.Sprintf("edits are sought only in statements of up to %d kB", sqltree.MaxCheckedBytes>>10)
	}
	s := &search{model: model, judge: judge, deadline: deadline, judged: judged, draft: draft{sql: sql, origins: make([]int32, len(sql)), seam: -1}}
	for i := range s.draft.origins {
		s.draft.origins[i] = int32(i)
	}
	var best *Counterfactual
	for round := 0; round < maxRounds && s.step(); round++ {
		switch stopped := s.judged.Action == policy.Block.String() || s.judged.Would == policy.Block.String(); {
		case s.judged.Suspect:
		case stopped:
			note = "without the suspect part, rule " + s.judged.Rule + " would still block it"
		default:
			best = &Counterfactual{string(s.draft.sql), s.judged.Score, s.judged.Action, s.draft.edits(len(sql))}
		}
	}
	switch {
	case best != nil:
		return best, ""
	case note != "":
		return nil, note
	case s.err != nil:
		return nil, "no edit could be checked: " + s.err.Error()
	case s.exhausted():
		return nil, "the search reached its limit before it found an edit that parses and passes"
	}
	return nil, "no edit was found that parses and passes: the statement may be hostile as a whole, or not be a whole statement"
}

func (s *search) exhausted() bool {
	return s.err != nil || s.tries >= maxTries || s.triedBytes >= maxTriedBytes || time.Now().After(s.deadline)
}

// step takes one suspect part, or what is left of one, out of the draft.
func (s *search) step() bool {
	if !s.current.read(s.model, s.draft.sql) {
		return false
	}
	for _, part := range suspects(s.model, &s.current, s.judged, &s.draft) {
		if s.exhausted() {
			return false
		}
		for _, edit := range candidates(&s.current.text, part) {
			if s.exhausted() {
				return false
			}
			if edit = keptApart(s.draft.sql, edit); s.mends(part, edit) {
				_, s.draft.uncommented = lineCommentIn(&s.current.text, edit.Span)
				s.draft.apply(edit)
				s.judged = s.judge.Judge(s.draft.sql)
				return true
			}
		}
	}
	return false
}

// mends reports whether an edit removes a suspect part and leaves valid SQL. The cheap tests come first.
func (s *search) mends(part suspect, edit Edit) bool {
	s.buffer = edit.appendApplied(s.buffer[:0], s.draft.sql)
	s.tries, s.triedBytes = s.tries+1, s.triedBytes+len(s.buffer)
	if !s.tried.read(s.model, s.buffer) || !balanced(&s.tried.text) || !s.removes(part, edit) {
		return false
	}
	var parses bool
	parses, s.err = s.judge.Parses(s.buffer, s.deadline)
	return parses
}

// removes reports whether the text just tried is rid of the part.
func (s *search) removes(part suspect, edit Edit) bool {
	covered := edit.Start <= part.Start && edit.End >= part.End
	switch part.finding {
	case leftover:
		return edit.Start <= part.Start && edit.With == "" && (edit.End == part.End-1 || onlyGlue(&s.current.text, part.End, edit.End))
	case splice:
		return covered || !s.judge.Judge(s.buffer).Suspect
	case cue, wholeText:
		return s.tried.result.Score < s.current.result.Score && !s.judge.Judge(s.buffer).Suspect
	}
	left := s.tried.evidence.Span(part.finding)
	return !s.tried.evidence.Has(part.finding) || left.Start >= edit.Start+len(edit.With) || left.End <= min(edit.Start, part.Start)
}

// balanced reports whether every bracket, quote and comment is closed.
func balanced(t *sqlsyntax.Text) bool {
	depth := 0
	for _, token := range t.Tokens {
		if depth += nesting(token); depth < 0 || token.Flags&sqltext.Unterminated != 0 {
			return false
		}
	}
	return depth == 0
}

func nesting(token sqltext.Token) int {
	switch token.Kind {
	case sqltext.Open, sqltext.OpenBracket:
		return 1
	case sqltext.Close, sqltext.CloseBracket:
		return -1
	}
	return 0
}

// keptApart adds a space wherever an edit between tokens would join two words.
func keptApart(sql []byte, e Edit) Edit {
	inWord := func(i int) bool { return i >= 0 && i < len(sql) && isWordByte(sql[i]) }
	if inWord(e.End) && (e.With == "" && inWord(e.Start-1) || e.With != "" && isWordByte(e.With[len(e.With)-1])) {
		e.With += " "
	}
	if inWord(e.Start-1) && e.With != "" && isWordByte(e.With[0]) {
		e.With = " " + e.With
	}
	return e
}

const space = " \t\r\n\f\v"

func isWordByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_' || b == '$' || b >= 0x80
}
