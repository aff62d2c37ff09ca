package sqltext

import (
	"slices"
	"strings"
)

// hidesQuote reports whether a comment has swallowed a quote, which leaves the
// strings before it in doubt.
func (t *Text) hidesQuote() bool {
	for i := range t.Comments {
		if t.CutBy(i) == CutQuote {
			return true
		}
	}
	return false
}

// AppendMasked appends bytes [from, to) of the text for people to read, on one
// line: strings as '?', numbers as ?, and comments without their contents.
// Where quoting is damaged, all that may be a value is "...". Where a
// comment swallows a quote, only keywords and punctuation follow the first string.
func (t *Text) AppendMasked(dst []byte, from, to int) []byte {
	trusted, named := t.trustedTokens(), len(t.Tokens)
	if t.hidesQuote() {
		if first := slices.IndexFunc(t.Tokens, func(token Token) bool { return token.Kind == String }); first >= 0 {
			named = first
		}
	}
	start, written, comments := len(dst), 0, t.Comments
	for i := 0; i < len(t.Tokens) || len(comments) > 0; {
		token := t.At(i)
		if len(comments) > 0 && (i == len(t.Tokens) || comments[0].Start < token.Start) {
			token, comments = comments[0], comments[1:]
		} else {
			i++
		}
		if int(token.Start) >= to {
			break
		}
		if int(token.End) <= from {
			continue
		}
		if len(dst) > start && int(token.Start) > written {
			dst = append(dst, ' ')
		}
		if i > trusted {
			return append(dst, shapeRest...)
		}
		dst, written = t.appendMaskedToken(dst, token, i > named || token.IsName() && t.isWordValue(i-1)), int(token.End)
	}
	return dst
}

func (t *Text) appendMaskedToken(dst []byte, token Token, doubtful bool) []byte {
	switch {
	case token.Flags&LineComment != 0:
		return append(dst, "-- ?"...)
	case token.Kind == Comment:
		return append(dst, "/* ? */"...)
	case token.Kind == String:
		return append(dst, "'?'"...)
	case token.Kind == Number, token.Flags&Unterminated != 0, doubtful && !t.isSyntax(token):
		return append(dst, '?')
	}
	return appendPrintable(dst, t.Source(token), false)
}

var commonOperators = strings.Fields("= <> != < <= > >= + - * / % ^ || ~~ !~~ ~~* !~~* ~ !~ ~* !~*")

// isSyntax reports whether a token is a keyword, a common operator or punctuation.
func (t *Text) isSyntax(token Token) bool {
	switch token.Kind {
	case Operator:
		return slices.Contains(commonOperators, string(t.Source(token)))
	case Bare:
		return token.Word != 0
	}
	return token.Kind >= Open
}
