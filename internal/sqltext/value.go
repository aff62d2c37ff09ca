package sqltext

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxName is NAMEDATALEN-1: the server cuts longer names.
const MaxName = 63

// unicodeEscape is the UESCAPE character of the token at start.
type unicodeEscape struct {
	start uint32
	char  byte
}

func (t *Text) setEscape(token *Token, clause Token) {
	var buffer [8]byte
	if value := t.AppendValue(buffer[:0], clause); len(value) == 1 {
		t.escapes = append(t.escapes, unicodeEscape{token.Start, value[0]})
	}
	if token.Kind == QuotedName {
		token.Word = t.quotedWord(*token)
	}
}

func (t *Text) escapeOf(token Token) byte {
	i, found := slices.BinarySearchFunc(t.escapes, token.Start, func(e unicodeEscape, start uint32) int {
		return cmp.Compare(e.start, start)
	})
	if !found {
		return '\\'
	}
	return t.escapes[i].char
}

// quotedWord returns the known word that a quoted name spells, in lower case
// as the server's own names are.
func (t *Text) quotedWord(token Token) Word {
	if token.Flags != 0 {
		var buffer [2 * MaxName]byte
		name := t.AppendName(buffer[:0], token)
		return exactly(lookUpWord(name), name)
	}
	name := t.SQL[token.Start+1 : token.End-1]
	return exactly(lookUpHead(headOf(eightBytesAt(t.SQL, int(token.Start)+1), len(name)), name), name)
}

func exactly(word Word, name []byte) Word {
	if word == 0 || word.String() != string(name) {
		return 0
	}
	return word
}

// AppendName appends the name that the server reads in a Bare or QuotedName
// token: folded to lower case or unquoted, and cut to 63 bytes.
func (t *Text) AppendName(dst []byte, token Token) []byte {
	start, source := len(dst), t.SQL[token.Start:token.End]
	if token.Kind == QuotedName {
		dst = t.appendUnquoted(dst, token, bytes.IndexByte(source, '"'))
	} else {
		for _, b := range source[:min(len(source), MaxName+1)] {
			dst = append(dst, lowerASCII(b))
		}
	}
	if end := start + MaxName; len(dst) > end {
		for end > start && !utf8.RuneStart(dst[end]) {
			end--
		}
		return dst[:end]
	}
	return dst
}

// NameAt returns the name that the server reads in token i, or "" if it is no name.
func (t *Text) NameAt(i int) string {
	if !t.At(i).IsName() {
		return ""
	}
	return string(t.AppendName(nil, t.Tokens[i]))
}

// AppendValue appends the contents of a string with its escapes decoded, of a
// comment without its delimiters, or of a number as written. It sets t.ValuesRead.
func (t *Text) AppendValue(dst []byte, token Token) []byte {
	source := t.Source(token)
	opening, closing := 0, 0
	switch {
	case token.Flags&LineComment != 0:
		opening = len("--")
	case token.Kind == Comment:
		opening, closing = len("/*"), len("*/")
	case token.Flags&DollarQuoted != 0:
		opening = bytes.IndexByte(source[1:], '$') + 2
		closing = opening
	case token.Kind == String:
		return t.appendUnquoted(dst, token, bytes.IndexByte(source, '\''))
	}
	if token.Flags&Unterminated != 0 {
		closing = 0
	}
	return append(dst, source[opening:len(source)-closing]...)
}

// appendUnquoted decodes a token whose first quote is at the given offset in it.
func (t *Text) appendUnquoted(dst []byte, token Token, open int) []byte {
	start, source := len(dst), t.SQL[token.Start:token.End]
	quote := source[open]
	for open >= 0 {
		end := closingQuote(source, open, token.Flags)
		if end < 0 {
			end = len(source)
		}
		for body := source[open+1 : end]; len(body) > 0; {
			size := 1
			switch b := body[0]; {
			case b == '\\' && token.Flags&Backslashes != 0 && len(body) > 1:
				dst, size = appendBackslashEscape(dst, body)
			case b == quote:
				dst, size = append(dst, b), 2
			default:
				dst = append(dst, b)
			}
			body = body[size:]
		}
		open = continuation(source, end+1)
	}
	if token.Flags&UnicodeEscapes != 0 {
		return decodeUnicodeEscapes(dst, start, t.escapeOf(token))
	}
	return dst
}

// readDigits returns the value and count of up to most digits of the base.
func readDigits(src []byte, base byte, most int) (value rune, count int) {
	for ; count < most && digitValue(byteAt(src, count)) < base; count++ {
		value = value*rune(base) + rune(digitValue(src[count]))
	}
	return value, count
}

// appendBackslashEscape decodes the escape that starts src and returns its size.
func appendBackslashEscape(dst, src []byte) ([]byte, int) {
	switch letter := src[1]; letter {
	case 'x':
		if value, n := readDigits(src[2:], 16, 2); n > 0 {
			return append(dst, byte(value)), 2 + n
		}
	case 'u', 'U':
		if r, n := readCodePoint(src, backslashCodePoint); n > 0 {
			return utf8.AppendRune(dst, r), n
		}
	case 'b', 'f', 'n', 'r', 't', 'v':
		return append(dst, "\b\f\n\r\t\v"[bytes.IndexByte([]byte("bfnrtv"), letter)]), 2
	default:
		if value, n := readDigits(src[1:], 8, 3); n > 0 {
			return append(dst, byte(value)), 1 + n
		}
	}
	return append(dst, src[1]), 2
}

// codePointSyntax is how an escape spells a code point.
type codePointSyntax bool

const (
	backslashCodePoint codePointSyntax = true  // \uXXXX or \UXXXXXXXX
	unicodeCodePoint   codePointSyntax = false // \XXXX or \+XXXXXX
)

// readCodePoint reads the escape, or surrogate pair of escapes, that starts
// src. The size is 0 if it is malformed.
func readCodePoint(src []byte, syntax codePointSyntax) (r rune, size int) {
	r, size = readCodeUnit(src, syntax)
	if utf16.IsSurrogate(r) && byteAt(src, size) == src[0] {
		low, n := readCodeUnit(src[size:], syntax)
		return utf16.DecodeRune(r, low), size + n
	}
	return r, size
}

func readCodeUnit(src []byte, syntax codePointSyntax) (rune, int) {
	prefix, digits := 2, 4
	switch marker := byteAt(src, 1); {
	case syntax == backslashCodePoint && marker == 'U':
		digits = 8
	case syntax == backslashCodePoint && marker == 'u':
	case syntax == unicodeCodePoint && marker == '+':
		digits = 6
	default:
		prefix = 1
	}
	if value, n := readDigits(src[prefix:], 16, digits); n == digits {
		return value, prefix + n
	}
	return 0, 0
}

// decodeUnicodeEscapes decodes text[start:] in place: no escape is shorter than its meaning.
func decodeUnicodeEscapes(text []byte, start int, escape byte) []byte {
	out := text[:start]
	for i := start; i < len(text); i++ {
		if text[i] == escape {
			if byteAt(text, i+1) == escape {
				i++
			} else if r, size := readCodePoint(text[i:], unicodeCodePoint); size > 0 {
				out, i = utf8.AppendRune(out, r), i+size-1
				continue
			}
		}
		out = append(out, text[min(i, len(text)-1)])
	}
	return out
}
