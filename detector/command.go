package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// command looks at the statements that reach the server's files and programs without a function.
func (in *inspector) command(s *sqltext.Statement) {
	if s.Command != sqltext.CmdCopy && s.Command != sqltext.CmdCreate && in.code == sqlsyntax.NotCode {
		return
	}
	copying := false // PL/pgSQL puts words such as BEGIN before a statement's own
	for i := s.From; i+1 < s.To; i++ {
		switch token, next := in.t.Tokens[i], in.t.Tokens[i+1]; {
		case token.Is(sqltext.KwCopy):
			copying = true
		case copying && (token.Is(sqltext.KwTo) || token.Is(sqltext.KwFrom)):
			in.copyEnd(i, s.To)
		case token.Is(sqltext.KwAs) && next.Kind == sqltext.String && in.t.At(i+2).Kind == sqltext.Comma && s.Command == sqltext.CmdCreate:
			if library := in.contents(next); bytes.Contains(library, []byte("libc.")) || startsWithAny(library, "/tmp/", `\\`) {
				in.reportTokens(NativeCode, s.From, s.To)
			}
		}
	}
}

// copyEnd looks at what follows the TO or FROM at token i of a COPY.
func (in *inspector) copyEnd(i, end int) {
	switch next := in.t.At(i + 1); {
	case next.Is(sqltext.KwProgram) && (in.t.At(i+2).Kind == sqltext.String || in.t.At(i+2).Kind == sqltext.Operator):
		in.reportTokens(Program, i, end)
	case next.Kind == sqltext.String && (in.t.At(i-1).Kind == sqltext.Close || in.t.At(i-1).IsName() && !in.t.At(i-1).Is(sqltext.KwSimilar)):
		in.reportTokens(FileAccess, i, i+2)
		if isSystemPath(in.contents(next)) {
			in.reportTokens(FileHidden, i, i+2)
		}
	}
}
