package detector

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// comments looks for those that cut off the application's own text, and for a text that ends too soon.
func (in *inspector) comments(tree *sqlsyntax.Tree) {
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
	for i := 0; i < len(tree.Roots) && sent && !app && !definitions.Has(tree.Statements[i].Command); i++ {
		query = query || tree.Statements[i].Commands&hostCommands != 0
		app, tool = query && in.isApplication(tree.Roots[i]), tool || query && in.has(tree.Roots[i], readsCatalog)
	}
	// Without a string there was none for input to leave.
	quoted := slices.ContainsFunc(t.Tokens, func(token sqltext.Token) bool { return token.Kind == sqltext.String })
	first := in.commentOnFirstLine()
	for i, comment := range t.Comments {
		span, next := Span{Start: int(comment.Start), End: int(comment.End)}, t.TokenAfter(comment.Start)
		// Nobody explains a filter of one line in its middle.
		after, last := t.At(next), next == len(t.Tokens)
		goesOn := after.Kind == sqltext.Semicolon || query && (after.Is(sqltext.KwAnd) || after.Is(sqltext.KwOr) || after.Is(sqltext.KwWhere))
		ends := t.FollowsCode(i) && (last || goesOn && i == first)
		hidden := sqltext.CutNothing // what it cuts off behind words that input put first
		if query && next > 0 && comment.Flags&sqltext.LineComment != 0 && (ends || quoted && t.FollowsCode(i)) {
			// Input that has left a string has left a quote in the comment, and may have added another.
			switch found, afterQuote := t.SwallowsClause(comment); {
			case afterQuote && comment.Flags&sqltext.OddQuotes != 0:
				hidden = sqltext.CutQuote
			case ends && (found && t.At(next-1).Kind != sqltext.String || afterQuote && i == first):
				hidden = sqltext.CutClause
			}
		}
		switch cut := max(t.CutBy(i), hidden); {
		case cut >= sqltext.CutBracket && !last && hidden == sqltext.CutNothing && isProse(in.contents(comment), cut):
			in.reportSpan(CommentCutsLine, span) // it swallows a quote or a bracket, and nothing with it
		case cut == sqltext.CutQuote && (app || quoted && (tool || ends)):
			in.reportSpan(CommentCutsQuote, span)
		case cut != sqltext.CutNothing && cut != sqltext.CutQuote && (app || query && ends):
			in.reportSpan([...]Feature{sqltext.CutLine: CommentCutsLine, sqltext.CutClause: CommentCutsClause, sqltext.CutBracket: CommentCutsBracket}[cut], span)
		case comment.Flags&sqltext.Unterminated != 0 && in.code == sqlsyntax.NotCode:
			in.reportSpan(Unterminated, span)
		case (app || len(tree.Roots) > 1 && query) && ends && comment.Flags&sqltext.LineComment != 0:
			before := t.At(next - 1)
			in.emptyComment(comment, span, i == first && before.End == comment.Start && (before.IsLiteral() || before.Kind == sqltext.Close))
		}
	}
}

// commentOnFirstLine returns the index of the comment that ends the statement's first line, or -1.
func (in *inspector) commentOnFirstLine() int {
	t := in.t
	at := slices.IndexFunc(t.Comments, func(c sqltext.Token) bool { return c.Flags&sqltext.LineComment != 0 && c.Start > t.Tokens[0].Start })
	if at < 0 || !t.FollowsCode(at) {
		return -1
	}
	// Values are left unread, so only the spaces next to tokens are looked at.
	for _, token := range t.Tokens[:t.TokenAfter(t.Comments[at].Start)] {
		if rest := bytes.TrimLeft(t.SQL[token.End:], " \t"); len(rest) > 0 && (rest[0] == '\n' || rest[0] == '\r') {
			return -1
		}
	}
	return at
}

// emptyComment looks at a comment with nothing left to cut off. An injected one says nothing, or touches the value.
func (in *inspector) emptyComment(comment sqltext.Token, span Span, touchesValue bool) {
	body := in.contents(comment)
	for _, end := range [...]string{";", " --", "/*"} {
		body, _, _ = bytes.Cut(body, []byte(end))
	}
	if body = bytes.Trim(body, " \t-+#"); len(body) == 0 || touchesValue {
		in.reportSpan(CommentBlank, span)
	} else if !bytes.ContainsAny(body, " =:") {
		in.reportSpan(CommentTerse, span)
	}
}

// isProse reports whether a comment is several words and no code, as in "see case b)" or "'r' means table".
func isProse(body []byte, cut sqltext.Cut) bool {
	body = bytes.TrimSpace(body)
	at := bytes.IndexAny(body, "')")
	legend := cut == sqltext.CutQuote && at >= 0 && at+2 < len(body) && isLetter(body[at+1:at+2]) && body[at+2] == '\''
	return legend || at == len(body)-1 && bytes.ContainsRune(bytes.Trim(body[:max(at, 0)], " -+#"), ' ')
}
