package detector

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

var cutFindings = [...]Feature{
	sqltext.CutLine: CommentCutsLine, sqltext.CutClause: CommentCutsClause,
	sqltext.CutBracket: CommentCutsBracket, sqltext.CutQuote: CommentCutsQuote,
}

// comments looks for those that cut off the application's own text, and for a text that ends too soon.
// Stacked is the span of the statements that follow one with a value, if any do.
func (in *inspector) comments(tree *sqltext.Tree, stacked Span) {
	t := in.t
	if last := t.At(len(t.Tokens) - 1); last.Flags&sqltext.Unterminated != 0 && in.code == sqltext.NotCode {
		in.reportSpan(Unterminated, Span{Start: int(last.Start), End: int(last.End)})
	}
	if len(t.Comments) == 0 || len(tree.Roots) == 0 {
		return
	}
	// Scripts and bodies are written by hand, and their authors comment code out.
	sent := in.code == sqltext.NotCode || in.code == sqltext.CodeQuery
	query, app := false, false
	for i := range tree.Statements {
		if definitions.Has(tree.Statements[i].Command) {
			break
		}
		query = query || sent && tree.Statements[i].Commands&hostCommands != 0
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
		case comment.Flags&sqltext.Unterminated != 0 && in.code == sqltext.NotCode:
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
