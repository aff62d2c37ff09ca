package sqltext

import (
	"bytes"
	"math/bits"
)

// Scanner finds the strings, comments, quoted names, numbers and parameters of
// a text, as PostgreSQL 15 and later do. It is the only code that decides where
// these end. What lies between them is words, operators and punctuation.
type Scanner struct {
	src         []byte
	pos         int // always between two tokens
	backslashes bool
	// marks has a bit for each byte that is yet to be looked at, of the
	// markedBytes that end at marked.
	marks  uint64
	marked int
}

// NewScanner scans src, which must be shorter than 4 GiB and already decoded
// with [Encoding.Decode].
func NewScanner(src []byte, d Dialect) Scanner {
	return Scanner{src: src, backslashes: d.BackslashEscapes}
}

// Next returns the next such token, or false at the end of the text.
func (s *Scanner) Next() (Token, bool) { return s.next(true) }

// next passes over quoted names and parameters unless all is set.
func (s *Scanner) next(all bool) (Token, bool) {
	src := s.src
	for {
		for s.marks == 0 {
			from := max(s.marked, s.pos)
			if from >= len(src) {
				return Token{}, false
			}
			s.marks, s.marked = marksAt(src, from), from+markedBytes
		}
		i := s.firstMark()
		s.marks &= s.marks - 1
		switch b := src[i]; {
		case b == '"':
			if end := s.plainNameEnd(i); end > 0 {
				if s.pos, s.marks = end, s.marks&(s.marks-1); all {
					return Token{Start: uint32(i), End: uint32(end), form: form{Kind: QuotedName}}, true
				}
			} else if token := s.quotedName(i); all {
				return token, true
			}
		case b-'0' < 10:
			if !s.continuesName(i) {
				return s.number(i), true
			}
		case b == '\'':
			return s.quotedString(i), true
		case b == '$' && !s.continuesName(i):
			if token := s.dollar(i); all || token.Kind != Param {
				return token, true
			}
		case b == '-' && byteAt(src, i+1) == '-':
			return s.comment(i, lineEnd(src, i), LineComment), true
		case b == '/' && byteAt(src, i+1) == '*':
			end, flags := blockCommentEnd(src, i)
			return s.comment(i, end, flags), true
		case b == 0:
			return s.emit(Other, i, i+1, 0), true
		}
	}
}

func (s *Scanner) firstMark() int { return s.marked - markedBytes + bits.TrailingZeros64(s.marks) }

// plainNameEnd is the short way to the end of most quoted names, whose closing
// quote is the next mark. It returns 0 for any other.
func (s *Scanner) plainNameEnd(quote int) int {
	at := s.firstMark()
	if s.marks == 0 || s.src[at] != '"' || byteAt(s.src, at+1) == '"' || quote > 0 && s.src[quote-1] == '&' {
		return 0
	}
	return at + 1
}

func (s *Scanner) emit(kind Kind, start, end int, flags Flags) Token {
	s.pos = end
	s.marks &= ^uint64(0) << uint(end+markedBytes-s.marked)
	return Token{Start: uint32(start), End: uint32(end), form: form{kind, flags}}
}

// continuesName reports whether a name runs up to offset i.
func (s *Scanner) continuesName(i int) bool {
	return i > s.pos && classes[s.src[i-1]]&classInName != 0
}

// letterBefore returns the one-letter word that ends at i, in lower case, or 0.
func (s *Scanner) letterBefore(i int) byte {
	if i <= s.pos || s.continuesName(i-1) {
		return 0
	}
	return lowerASCII(s.src[i-1])
}

func (s *Scanner) followsUnicodePrefix(quote int) bool {
	return quote > s.pos && s.src[quote-1] == '&' && s.letterBefore(quote-1) == 'u'
}

func (s *Scanner) quotedString(quote int) Token {
	start, flags := quote, Flags(0)
	if s.backslashes {
		flags = Backslashes
	}
	switch s.letterBefore(quote) {
	case 'e':
		start, flags = quote-1, Backslashes
	case 'b', 'x':
		start, flags = quote-1, Bits
	case 'n':
		start = quote - 1
	default:
		if s.followsUnicodePrefix(quote) {
			start, flags = quote-2, UnicodeEscapes
		}
	}
	for {
		end := closingQuote(s.src, quote, flags)
		if end < 0 {
			return s.emit(String, start, len(s.src), flags|Unterminated)
		}
		if quote = continuation(s.src, end+1); quote < 0 {
			return s.emit(String, start, end+1, flags)
		}
	}
}

func (s *Scanner) quotedName(quote int) Token {
	start, flags := quote, Flags(0)
	if s.followsUnicodePrefix(quote) {
		start, flags = quote-2, UnicodeEscapes
	}
	end := closingQuote(s.src, quote, flags)
	if end < 0 {
		return s.emit(QuotedName, start, len(s.src), flags|Unterminated)
	}
	return s.emit(QuotedName, start, end+1, flags)
}

// closingQuote returns the offset of the quote that closes src[open], or -1.
func closingQuote(src []byte, open int, flags Flags) int {
	quote := src[open]
	for from := open + 1; ; {
		n := bytes.IndexByte(src[from:], quote)
		if n < 0 {
			return -1
		}
		at := from + n
		switch {
		case flags&Backslashes != 0 && (n-len(bytes.TrimRight(src[from:at], `\`)))%2 == 1:
			from = at + 1
		case flags&Bits == 0 && byteAt(src, at+1) == quote:
			from = at + 2
		default:
			return at
		}
	}
}

// continuation returns the offset of the quote that continues a string ended
// just before i, or -1. Only spaces and line comments may lie between the two,
// with at least one line break.
func continuation(src []byte, i int) int {
	broken := false
	for i < len(src) {
		switch b := src[i]; {
		case classes[b]&classSpace != 0:
			broken = broken || b == '\n' || b == '\r'
			i++
		case b == '-' && byteAt(src, i+1) == '-':
			i = lineEnd(src, i)
		case b == '\'' && broken:
			return i
		default:
			return -1
		}
	}
	return -1
}

func lineEnd(src []byte, i int) int {
	for i < len(src) && src[i] != '\n' && src[i] != '\r' {
		i++
	}
	return i
}

func blockCommentEnd(src []byte, i int) (int, Flags) {
	for depth := 0; i+1 < len(src); {
		switch {
		case src[i] == '/' && src[i+1] == '*':
			depth++
			i += 2
		case src[i] == '*' && src[i+1] == '/':
			i += 2
			if depth--; depth == 0 {
				return i, 0
			}
		default:
			i++
		}
	}
	return len(src), Unterminated
}

func (s *Scanner) comment(start, end int, flags Flags) Token {
	depth := 0
	for _, b := range s.src[start:end] {
		switch b {
		case '\'':
			flags ^= OddQuotes
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				flags |= StrayClose
			}
		}
	}
	return s.emit(Comment, start, end, flags)
}

func (s *Scanner) dollar(start int) Token {
	src := s.src
	if end := skip(src, start+1, classDigit); end > start+1 {
		return s.emit(Param, start, end, 0)
	}
	tagEnd := skip(src, start+1, classLetter|classDigit)
	if byteAt(src, tagEnd) != '$' {
		return s.emit(Other, start, start+1, 0)
	}
	tag := src[start : tagEnd+1]
	// A tag holds no inner $, so trying each $ in turn reads every byte at most twice.
	for i := tagEnd + 1; ; i++ {
		n := bytes.IndexByte(src[i:], '$')
		if n < 0 {
			return s.emit(String, start, len(src), DollarQuoted|Unterminated)
		}
		if i += n; bytes.HasPrefix(src[i:], tag) {
			return s.emit(String, start, i+len(tag), DollarQuoted)
		}
	}
}

func (s *Scanner) number(digit int) Token {
	src := s.src
	if digit > s.pos && src[digit-1] == '.' && (digit-1 == s.pos || src[digit-2] != '.') {
		return s.emit(Number, digit-1, exponentEnd(src, digitsEnd(src, digit, 10)), 0)
	}
	if base := radix(src[digit:]); base != 10 {
		if end := digitsEnd(src, digit+2, base); end > digit+2 {
			return s.emit(Number, digit, end, 0)
		}
	}
	end := digitsEnd(src, digit, 10)
	if byteAt(src, end) == '.' && byteAt(src, end+1) != '.' {
		end = digitsEnd(src, end+1, 10)
	}
	return s.emit(Number, digit, exponentEnd(src, end), 0)
}

// radix returns the base that a number's prefix selects.
func radix(number []byte) byte {
	if number[0] == '0' {
		switch lowerASCII(byteAt(number, 1)) {
		case 'x':
			return 16
		case 'o':
			return 8
		case 'b':
			return 2
		}
	}
	return 10
}

// digitValue returns a digit's value, or 255 for any other byte.
func digitValue(b byte) byte {
	if b-'0' < 10 {
		return b - '0'
	}
	if b = lowerASCII(b); b-'a' < 6 {
		return b - 'a' + 10
	}
	return 255
}

// digitsEnd skips digits of the base, each of which may follow an underscore.
func digitsEnd(src []byte, i int, base byte) int {
	for i < len(src) && (digitValue(src[i]) < base || src[i] == '_' && digitValue(byteAt(src, i+1)) < base) {
		i++
	}
	return i
}

func exponentEnd(src []byte, i int) int {
	if lowerASCII(byteAt(src, i)) != 'e' {
		return i
	}
	digits := i + 1
	if sign := byteAt(src, digits); sign == '+' || sign == '-' {
		digits++
	}
	if digitValue(byteAt(src, digits)) >= 10 {
		return i
	}
	return digitsEnd(src, digits, 10)
}
