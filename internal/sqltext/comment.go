package sqltext

import (
	"bytes"
	"cmp"
	"slices"
)

// Cut says what a comment seems to have cut off its statement.
type Cut uint8

// What a comment can cut off.
const (
	CutNothing Cut = iota
	CutLine        // a clause on a line of its own or within the text, as people comment code out
	CutClause      // the rest of a statement, such as AND owner = 7
	CutBracket     // the bracket that was to close one before it
	CutQuote       // the quote that was to close a string before it
)

// fillerBytes are what attackers put after -- so that no layer trims it away.
const fillerBytes = " \t-+#"

// TokenAfter returns the index of the first token after an offset.
func (t *Text) TokenAfter(offset uint32) int {
	i, _ := slices.BinarySearchFunc(t.Tokens, offset, func(token Token, offset uint32) int {
		return cmp.Compare(token.Start, offset)
	})
	return i
}

// FollowsCode reports whether t.Comments[i] is on the line of the token or block comment before it.
func (t *Text) FollowsCode(i int) bool {
	start := t.Comments[i].Start
	from := t.At(t.TokenAfter(start) - 1).End
	if i > 0 {
		from = max(from, t.Comments[i-1].End)
	}
	return from > 0 && !bytes.ContainsAny(t.SQL[from:start], "\r\n")
}

// CutBy tells whether t.Comments[i] holds code that was meant to run. It reads
// the comment only where it stands as an injected one would.
func (t *Text) CutBy(i int) Cut {
	comment := t.Comments[i]
	next := t.TokenAfter(comment.Start)
	if next == 0 {
		return CutNothing
	}
	before := t.Tokens[next-1]
	last := next == len(t.Tokens) || next == len(t.Tokens)-1 && t.Tokens[next].Kind == Semicolon
	afterValue := before.IsValue() || before.Kind == Close
	if comment.Flags&LineComment == 0 {
		// A block comment must be closed by a second injection. Tags at the end are left unread.
		open := comment.Flags&Unterminated != 0 || !last || i+1 < len(t.Comments)
		if !open || !afterValue {
			return CutNothing
		}
	} else if !last && !afterValue && comment.Flags&(OddQuotes|StrayClose) == 0 && before.Kind != Semicolon {
		return CutNothing
	}

	t.commentBody = t.AppendValue(t.commentBody[:0], comment)
	body := t.commentBody
	// A comment that starts a line cuts nothing off it, unless a quote shows that the break was injected.
	sameLine := t.FollowsCode(i)
	switch {
	case closesString(body, '\'', sameLine):
		return CutQuote
	case !sameLine && !last:
		return CutNothing
	case before.Kind == QuotedName && closesString(body, '"', false):
		return CutQuote
	case sameLine && comment.Flags&StrayClose != 0 && closesBracket(body):
		return CutBracket
	case !last && !before.IsValue() || !holdsClause(body):
		return CutNothing
	case sameLine && next == len(t.Tokens) && before.Kind != String:
		// Input that left a string would have left a quote in the comment.
		return CutClause
	}
	return CutLine
}

// closesString reports whether a comment's first quote, apostrophes aside, is
// followed by what would follow a string in a statement.
func closesString(body []byte, quote byte, sameLine bool) bool {
	for i, b := range body {
		if b != quote {
			continue
		}
		filler, rest := bytes.Trim(body[:i], fillerBytes+"%"), body[i+1:]
		inWord := i > 0 && classes[body[i-1]]&classInName != 0
		if inWord && classes[byteAt(rest, 0)]&classLetter != 0 && !continuesStatement(rest) {
			continue
		}
		odd, short := bytes.Count(rest, []byte{quote})%2 == 0, bytes.Count(filler, []byte(" ")) <= 1
		rest = bytes.TrimLeft(rest, "' \t")
		switch {
		case odd && sameLine && len(filler) == 0:
			return true
		case len(rest) == 0 || rest[0] == ';':
			return odd && (short || sameLine)
		case rest[0] == ')' || rest[0] == ',' || bytes.HasPrefix(rest, []byte("::")) || bytes.HasPrefix(rest, []byte("||")):
			return odd && (short || !inWord) && (sameLine || len(filler) == 0)
		}
		// Prose such as "users' and groups' ids" goes on with a keyword too, but not with code.
		oneWord := !bytes.Contains(filler, []byte(" ")) && !bytes.HasSuffix(filler, []byte("s"))
		if !continuesStatement(rest) {
			return odd && sameLine && oneWord && classes[rest[0]]&classOperator != 0
		}
		return odd && (len(filler) == 0 || sameLine && oneWord) || holdsClause(rest) && (odd || sameLine)
	}
	return false
}

// firstWord splits off the word that starts the text.
func firstWord(text []byte) (word Word, rest []byte) {
	end := skip(text, 0, classInName)
	return lookUpWord(text[:end]), text[skip(text, end, classSpace):]
}

func continuesStatement(text []byte) bool {
	switch word, _ := firstWord(text); word {
	case KwAnd, KwOr, KwOrder, KwGroup, KwLimit, KwOffset, KwWhere, KwFrom, KwHaving, KwReturning, KwFor, KwUnion,
		KwOn, KwAs, KwEscape, KwThen, KwElse, KwEnd, KwJoin, KwLeft, KwInner, KwFetch, KwCollate, KwIn, KwIs, KwDesc, KwAsc:
		return true
	}
	return false
}

// closesBracket tells a stray bracket of code from that of "1) first" or a smiley.
func closesBracket(body []byte) bool {
	at := bytes.IndexByte(body, ')')
	rest := bytes.TrimLeft(body[at:], "); \t")
	if before := byteAt(body, max(at, 1)-1); before == ':' || before == ';' {
		return false
	}
	filler := bytes.Trim(body[:at], fillerBytes)
	numbers := len(filler) > 0 && len(filler) <= len("iii")
	return len(rest) == 0 || rest[0] == ',' || len(filler) == 0 ||
		continuesStatement(rest) && (holdsClause(rest) || !numbers && !bytes.Contains(filler, []byte(" ")))
}

// holdsClause reports whether a comment goes on, after a word or two at most,
// as a statement would.
func holdsClause(body []byte) bool {
	const fillerWords = 2
	for range fillerWords + 1 {
		body = bytes.TrimLeft(body, fillerBytes+")")
		if byteAt(body, 0) == ',' {
			return holdsWhere(body)
		}
		word, rest := firstWord(body)
		switch second, _ := firstWord(rest); word {
		case KwOrder, KwGroup:
			return second == KwBy
		case KwLimit, KwOffset:
			return classes[byteAt(rest, 0)]&classDigit != 0 || byteAt(rest, 0) == '$'
		case KwFor:
			return second == KwUpdate && !bytes.ContainsAny(rest, ",.")
		case KwReturning:
			return !bytes.Contains(bytes.TrimSpace(rest), []byte(" ")) || bytes.ContainsAny(rest, `,"`)
		case KwAnd, KwOr, KwWhere, KwHaving:
			return startsCondition(rest)
		case KwFrom:
			return holdsWhere(rest)
		case KwUnion:
			return second == KwSelect || second == KwAll
		}
		body = rest
	}
	return false
}

// holdsWhere reports whether a WHERE, ORDER BY or LIMIT with its code comes later in the text.
func holdsWhere(text []byte) bool {
	for len(text) > 0 {
		word, rest := firstWord(text)
		if word == KwWhere || word == KwOrder || word == KwLimit {
			return holdsClause(text)
		}
		text = text[max(len(text)-len(rest), 1):]
	}
	return false
}

// startsCondition reports whether the text starts as a condition does: an
// operand, then an operator or the end of the clause.
func startsCondition(text []byte) bool {
	text = bytes.TrimLeft(text, "( ")
	lead, negated := firstWord(text)
	if lead == KwNot {
		text = negated
	}
	end := bytes.IndexAny(text, " \t=<>!(~")
	if end < 0 {
		return len(text) > 0 && (lead == KwNot || bytes.ContainsAny(text, `_."`)) && text[len(text)-1] != '.'
	}
	rest := text[skip(text, end, classSpace):]
	word, after := firstWord(rest)
	second, _ := firstWord(after)
	switch word {
	case KwIs:
		return second == KwNot || roles[second] == RoleValue
	case KwIn:
		return byteAt(after, 0) == '('
	case KwLike, KwIlike, KwBetween:
		return bytes.IndexByte([]byte("0123456789'\"$-/\x00"), byteAt(after, 0)) >= 0
	case KwNot:
		return second == KwIn || second == KwLike || second == KwIlike
	case KwOrder, KwGroup:
		return second == KwBy
	case KwLimit:
		return classes[byteAt(after, 0)]&classDigit != 0
	}
	return text[end] == '(' || lead == KwExists || len(rest) > 0 && bytes.IndexByte([]byte("=<>!~@"), rest[0]) >= 0
}

// SwallowsClause reports whether a comment holds, anywhere, the start of a clause or the end of
// a list, and whether a clause follows a quote. Shapes do not depend on it, as they do on [Text.CutBy].
func (t *Text) SwallowsClause(comment Token) (found, afterQuote bool) {
	const lookahead = 128
	body := t.Source(comment)
	quotes, clause := bytes.Count(body, []byte("'")), false
	for i := 1; i < len(body); i++ {
		switch rest := body[i:min(i+lookahead, len(body))]; {
		case body[i] == '\'':
			// What follows the application's quote holds whole strings.
			if rest, quotes = bytes.TrimLeft(rest[1:], ") \t"), quotes-1; quotes%2 == 0 && (continuesStatement(rest) || byteAt(rest, 0) == ',') && holdsClause(rest) {
				afterQuote = true
			}
		case body[i] == ')' && comment.Flags&StrayClose != 0 && bytes.IndexByte([]byte(":;-"), body[i-1]) < 0:
			rest = bytes.TrimLeft(rest, ") ")
			found = found || bytes.IndexByte([]byte("\x00;-/"), byteAt(rest, 0)) >= 0 && bytes.IndexByte(body[max(i-lookahead, 0):i], ',') >= 0
		case classes[body[i-1]]&classInName == 0 && continuesStatement(rest):
			clause = clause || holdsClause(rest)
		}
	}
	return found || clause && !endsInProse(body), afterQuote
}

// endsInProse reports whether text ends in two words that are no keywords.
func endsInProse(text []byte) bool {
	for range 2 {
		text = bytes.TrimRight(text, " .")
		word := text[bytes.LastIndexByte(text, ' ')+1:]
		if text = text[:len(text)-len(word)]; len(word) == 0 || skip(word, 0, classLetter) < len(word) || lookUpWord(word) != 0 {
			return false
		}
	}
	return true
}
