package detector

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

var cutFindings = [...]Feature{
	sqltext.CutLine: CommentCutsLine, sqltext.CutClause: CommentCutsClause,
	sqltext.CutBracket: CommentCutsBracket, sqltext.CutQuote: CommentCutsQuote,
}

// comments looks for those that cut off the application's own text, and for a text that ends too soon.
// Stacked is the span of the statements that follow one with a value, if any do.
func (in *inspector) comments(tree *sqlsyntax.Tree, stacked Span) {
	t := in.t
	if last := t.At(len(t.Tokens) - 1); last.Flags&sqltext.Unterminated != 0 && in.code == sqlsyntax.NotCode {
		in.reportSpan(Unterminated, Span{Start: int(last.Start), End: int(last.End)})
	}
	if len(t.Comments) == 0 || len(tree.Roots) == 0 {
		return
	}
	// Scripts and bodies are written by hand, and their authors comment code out.
	sent := in.code == sqlsyntax.NotCode || in.code == sqlsyntax.CodeQuery
	query, app, tool := false, false, false
	for i := range tree.Statements {
		if definitions.Has(tree.Statements[i].Command) {
			break
		}
		query = query || sent && tree.Statements[i].Commands&hostCommands != 0
		tool = tool || query && in.has(tree.Roots[i], readsCatalog)
		if app = query && in.isApplication(tree.Roots[i]); app {
			break
		}
	}
	// Without a string there was none for input to leave.
	quoted := slices.ContainsFunc(t.Tokens, func(token sqltext.Token) bool { return token.Kind == sqltext.String })
	for i, comment := range t.Comments {
		span := Span{Start: int(comment.Start), End: int(comment.End)}
		ends := i == len(t.Comments)-1 && t.TokenAfter(comment.Start) == len(t.Tokens) && t.FollowsCode(i)
		switch cut := t.CutBy(i); {
		case cut != sqltext.CutNothing && (app || ends && (query && cut != sqltext.CutQuote || cut == sqltext.CutQuote && quoted)):
			in.reportSpan(cutFindings[cut], span)
		case cut == sqltext.CutQuote && tool && quoted && !isLegend(in.contents(comment)):
			in.reportSpan(ToolComment, span)
		case query && ends && comment.Flags&sqltext.LineComment != 0 && in.cutsTail(comment, app):
			in.reportSpan(CommentCutsTail, span)
		case comment.Flags&sqltext.Unterminated != 0 && in.code == sqlsyntax.NotCode:
			in.reportSpan(Unterminated, span)
		case (app || stacked.End > 0) && ends && int(comment.End) == len(t.SQL) && comment.Flags&sqltext.LineComment != 0:
			// With nothing left to cut off, an injected comment still says nothing.
			switch body := bytes.Trim(in.contents(comment), " \t-+#;"); {
			case len(body) == 0:
				in.reportSpan(CommentBlank, span)
			case !bytes.ContainsAny(body, " =:"):
				in.reportSpan(CommentTerse, span)
				if stacked.End > 0 {
					in.reportSpan(StackCommented, Span{Start: stacked.Start, End: span.End})
				}
			}
		}
	}
}

// cutsTail reports whether a comment after a number or a sort key goes on in the middle of
// a clause and reaches another, or holds the statements that were to follow.
func (in *inspector) cutsTail(comment sqltext.Token, app bool) bool {
	const longest = 4096
	body, code := in.contents(comment), &in.swallowed
	if code.Lex(bytes.TrimLeft(body[:min(len(body), longest)], " \t-+#"), sqltext.Dialect{}) != nil {
		return false
	}
	start := 0
	if isPlainWord(code.At(0)) {
		start++ // the attacker's filler
	}
	switch before, first := in.t.At(len(in.t.Tokens)-1).Kind, code.At(start); {
	case before != sqltext.String && (first.Is(sqltext.KwDesc) || first.Is(sqltext.KwAsc) || first.Is(sqltext.KwLimit)):
	case before != sqltext.Number && before != sqltext.Close:
		return false
	case first.Kind == sqltext.Semicolon:
		return app && slices.ContainsFunc(code.Statements(), func(s sqltext.Statement) bool { return s.From == start+1 && hostCommands.Has(s.Command) })
	case first.Kind == sqltext.Cast:
		return app && code.At(start+1).IsName()
	case first.Kind != sqltext.Operator && first.Kind != sqltext.Comma && !slices.ContainsFunc(expressionWords, first.Is):
		return false
	}
	clause := false
	for i := start; i < len(code.Tokens); i++ {
		token, next := code.Tokens[i], code.At(i+1)
		if (isPlainWord(token) || token.Kind == sqltext.Number) && isPlainWord(next) {
			return false // prose
		}
		clause = clause || (i > start || token.Is(sqltext.KwLimit)) && startsClause(token, next, code.At(i+2))
	}
	return clause
}

func isPlainWord(token sqltext.Token) bool { return token.Kind == sqltext.Bare && token.Word == 0 }

// isLegend reports whether a comment's first quote opens a code, as in 'r' = table, or makes a plural possessive.
func isLegend(body []byte) bool {
	before, after, _ := bytes.Cut(body, []byte("'"))
	return isLetter(after[:min(len(after), 1)]) || bytes.HasSuffix(before, []byte("s"))
}

// expressionWords may follow a value within a clause.
var expressionWords = []sqltext.Word{sqltext.KwAs, sqltext.KwAnd, sqltext.KwOr, sqltext.KwThen, sqltext.KwElse, sqltext.KwEnd, sqltext.KwEscape, sqltext.KwFrom}

// startsClause tells a clause from the same word in prose, by the two tokens after it.
func startsClause(word, second, third sqltext.Token) bool {
	switch {
	case word.Is(sqltext.KwFrom), word.Is(sqltext.KwWhere), word.Is(sqltext.KwReturning):
		return second.Kind == sqltext.QuotedName || second.IsName() && (third.Kind == sqltext.Operator || third.Is(sqltext.KwWhere))
	case word.Is(sqltext.KwOrder), word.Is(sqltext.KwGroup):
		return second.Is(sqltext.KwBy)
	}
	return word.Is(sqltext.KwLimit) && (second.IsValue() || second.Kind == sqltext.Param)
}

func (in *inspector) endsInComment() bool {
	comments := in.t.Comments
	return len(comments) > 0 && in.t.TokenAfter(comments[len(comments)-1].Start) == len(in.t.Tokens)
}
