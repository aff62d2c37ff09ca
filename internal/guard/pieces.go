package guard

import (
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

// cutInPieces has a Query under limits sent statement by statement, so that nothing runs after one that is stopped.
func (s *session) cutInPieces(draft *run, statement *proxy.Statement) *proxy.Refusal {
	a, t := s.analysis, &draft.terms
	switch t.Effects = new(*t.Effects); {
	case a.statements == 1:
		t.Pieces = []proxy.Piece{{Statements: 1, Kind: proxy.Alone}}
	case s.mayParse():
		_ = lexed(s.source, func(scratch *scratch) { // it has been read before
			text := &scratch.text
			raw := text.Unconvert(s.source.sql, s.source.dialect.Encoding)
			for _, one := range text.Statements() {
				t.Pieces = append(t.Pieces, proxy.Piece{End: raw(text.Tokens[min(one.To, len(text.Tokens)-1)].End), Statements: 1, Kind: pieceKind(text, one)})
			}
		})
	// The server runs nothing of a Query with a syntax error, so it must get this one whole.
	case a.outer&sqltext.TransactionControl == 0:
		t.Pieces = []proxy.Piece{{Statements: a.statements}}
	default:
		const syntaxError = "42601"
		e := s.lateEvent(draft, statement, eventlog.QueryRefused, "refused a script that does not parse", s.decision.Bounds[0].Rule)
		defer s.guard.Emit(e)
		refusal := deny(e, syntaxError, "syntax error in a script with transaction control, under the limits of policy rule %q", e.Rule)
		refusal.Hint = "Send each statement by itself, to get the server's own answer."
		return refusal
	}
	return nil
}

// mayParse is false only if the parser has rejected the text.
func (s *session) mayParse() bool {
	const patience = 5 * time.Second
	if s.analysis.parses.Load() {
		return true
	}
	s.wire.StepAside()
	parses, err := s.guard.parser.Parses(s.source.decoded(new([]byte)).sql, time.Now().Add(patience))
	s.analysis.parses.Store(parses)
	return parses || err != nil
}

func pieceKind(t *sqlsyntax.Text, s sqltext.Statement) proxy.PieceKind {
	switch {
	case s.Command == sqltext.CmdBegin, s.Command == sqltext.CmdCommit && t.Tokens[s.From].Is(sqltext.KwPrepare):
		return proxy.TakesOver
	case s.Command == sqltext.CmdCommit && !t.Spells(s.From+1, "prepared") && (!t.Spells(s.To-1, "chain") || t.Spells(s.To-2, "no")):
		return proxy.Commits
	case sqltext.TransactionControl.Has(s.Command):
		return proxy.Undoes
	}
	return proxy.Work
}
