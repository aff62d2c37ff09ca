package sqltext

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"
)

// A stray or missing quote turns a text inside out: values lex as names, and code
// as strings. This file finds that from signs that working SQL does not show,
// since a false alarm would change a well-formed statement's shape.

// trustedTokens returns how many tokens are what they seem, and can be shown.
func (t *Text) trustedTokens() int {
	damage := t.firstDamage()
	if damage == len(t.Tokens) {
		return damage
	}
	// The damage may show long after the quote that caused it.
	first := slices.IndexFunc(t.Tokens[:damage], func(token Token) bool { return token.Kind == String || t.isOddName(token) })
	if first < 0 {
		first = damage
	}
	if t.opensValue(first) {
		return first + 1
	}
	// What stands before it may be a value that has lost its opening quote.
	end := min(t.lastPlaceOfValue(first), first)
	for end <= first && (t.Tokens[end].IsLiteral() || t.Tokens[end].Kind == Comma || t.Tokens[end].Kind == Close) {
		end++
	}
	return end
}

// firstDamage returns the index of the first token that shows damaged quoting, or the number of tokens.
func (t *Text) firstDamage() int {
	at := place{lead: -1}
	for i, token := range t.Tokens {
		damaged := token.Flags&Unterminated != 0
		switch at.pass(t, i); token.Kind {
		case String:
			damaged = damaged || t.isInsideOut(i)
		case QuotedName:
			damaged = damaged || at.hasNoColumn(t, i) || t.isOddName(token) && t.swallowsCode(i) || at.takesOnlyString(t, i)
		case Bare:
			word := t.SQL[token.Start:token.End]
			damaged = hasCurlyQuote(word) || bytes.HasSuffix(word, []byte("$$")) || at.takesOnlyString(t, i)
		case Number:
			// A key or a UUID without its quotes. Only a position in the WAL is written so.
			damaged = t.touch(i) && t.Tokens[i+1].Kind == Bare && t.Tokens[i+1].Word == 0 && t.Nesting == 0 && !t.At(at.lead).Is(KwStartReplication)
		case Operator:
			damaged = t.SQL[token.End-1] == '`' && t.touch(i)
		case Other:
			damaged = t.Nesting == 0 // a template of format() holds %1$s
		}
		if damaged {
			return i
		}
	}
	return len(t.Tokens)
}

// touch reports whether nothing lies between token i and the next.
func (t *Text) touch(i int) bool {
	return i >= 0 && i+1 < len(t.Tokens) && t.Tokens[i].End == t.Tokens[i+1].Start
}

var (
	// resumesCode and awaitsValue match the two ends of the code between two values.
	resumesCode = regexp.MustCompile(`^(?:[,);\]]|::|\|\||\s+\S)`)
	awaitsValue = regexp.MustCompile(`(?i)(?:\w"?\s*[=(<>]|^\s*[,)][\s,(]*|\),|\s(?:i?like|and|then|else|password))\s*[ebxn]?$`)
	// holdsValue matches a quoted name that has run on over a value.
	holdsValue = regexp.MustCompile(`(?i)[a-z_]\s*=\s*e?'|'\)*,\s*'|'::|'\s(?:and|or|where)\s.*=|\b(?:set|where)\s.*=|\b(?:values|in)\s*\(\s*['\d]|\si?like\s*'|\bpassword=\w|://[^/]*:[^/]*@`)
)

// ends returns the first and the last few bytes of what a string holds.
func (t *Text) ends(token Token) (first, last []byte) {
	const enough = 32
	source := t.Source(token)
	source = source[bytes.IndexByte(source, '\'')+1:]
	if token.Flags&Unterminated == 0 {
		source = source[:len(source)-1]
	}
	return source[:min(len(source), enough)], source[max(len(source)-enough, 0):]
}

// isInsideOut reports whether string i is the code between two values. It reads
// the string only beside odd neighbours, because what is read joins the cache's key.
func (t *Text) isInsideOut(i int) bool {
	token, before, after := t.Tokens[i], t.At(i-1), t.At(i+1)
	switch {
	case t.touch(i) && after.Kind == Bare && after.Word == 0, before.Kind == Number, after.Kind == Dot:
		return true
	case after.IsLiteral() || after.Kind == Param:
		return !before.Is(KwLanguage)
	case token.Flags&DollarQuoted != 0:
		return false
	}
	wordBefore := t.touch(i-1) && before.IsPlainName() || before.Kind == Close || token.Flags&Bits != 0
	valueAfter := t.touch(i) && (after.Kind == QuotedName || after.Kind == Open || after.Kind == Operator && t.SQL[after.Start] != '|' && t.SQL[after.Start] != '=')
	valueAfter = valueAfter || after.IsPlainName() && t.At(i+2).Kind == String && !before.IsPlainName()
	if !wordBefore && !valueAfter {
		return false
	}
	first, last := t.ends(token)
	return wordBefore && resumesCode.Match(first) || valueAfter && awaitsValue.Match(last)
}

// isOddName reports whether a token is a quoted name that holds more than one word.
func (t *Text) isOddName(token Token) bool {
	return token.Kind == QuotedName && skip(t.SQL, int(token.Start)+1, classInName) != int(token.End)-1
}

// swallowsCode reports whether the odd name at i is the code between two names.
func (t *Text) swallowsCode(i int) bool {
	if t.touch(i) && t.At(i+1).IsPlainName() || t.touch(i-1) && (t.At(i-1).IsPlainName() || t.At(i-1).Kind == String) {
		return true
	}
	const enough = 4 << 10
	name := t.Source(t.Tokens[i])
	if !bytes.ContainsAny(name, "'=(@") || !holdsValue.Match(name[:min(len(name), enough)]) {
		return false
	}
	// Reporting tools name a column after its expression, and then sort by that name.
	for j := i; j > max(i-aliasReach, 0); j-- {
		if t.Tokens[j-1].Is(KwAs) && bytes.Equal(t.SQL[t.Tokens[j].Start:t.Tokens[j].End], name) {
			return false
		}
	}
	return true
}

// aliasReach is how many tokens back an alias is looked for, which keeps the work linear.
const aliasReach = 2000

// hasCurlyQuote finds, at either end of a word, what a word processor makes of a quote.
func hasCurlyQuote(word []byte) bool {
	const quotes = "‘’“”„"
	return (word[0] >= utf8.RuneSelf || word[len(word)-1] >= utf8.RuneSelf) && len(bytes.Trim(word, quotes)) < len(word)
}

// opensValue reports whether token i is a string whose first quote opens a value, and does not close one.
func (t *Text) opensValue(i int) bool {
	token, before := t.Tokens[i], t.At(i-1)
	if token.Kind != String || t.touch(i-1) && (before.IsName() || before.Kind == Number) {
		return false
	}
	if token.Flags&DollarQuoted != 0 {
		return !before.IsPlainName()
	}
	first, _ := t.ends(token)
	if len(first) == 0 || first[0] == '\'' {
		return token.End-token.Start > 1 && !before.IsPlainName()
	}
	return !resumesCode.Match(first)
}

// lastPlaceOfValue returns the last index, up to i, before which all is surely code.
func (t *Text) lastPlaceOfValue(i int) int {
	for ; i > 0; i-- {
		switch token, name := t.Tokens[i-1], i-2; {
		case token.Kind == Open && t.At(name).Is(KwValues), token.Is(KwBy) && t.At(name).Is(KwOrder):
			return i
		case token.Kind == Operator, token.Is(KwLike), token.Is(KwIlike), token.Is(KwIn):
			if t.At(name-1).Kind == Dot {
				name -= 2
			}
			if t.At(name).IsIdentifier() && !t.isOddName(t.At(name)) && t.Spells(name-1, "where", "and", "or", "set", "on", "having") {
				return i
			}
		}
	}
	// A command's first words, as in ALTER ROLE name, are no values.
	const firstWords = 3
	for i < firstWords && t.At(i).Kind == Bare && !t.At(i-1).Is(KwSelect) && !t.touch(i) && (i == 0 || t.Nesting == 0) && !hasCurlyQuote(t.Source(t.Tokens[i])) {
		i++
	}
	return i
}
