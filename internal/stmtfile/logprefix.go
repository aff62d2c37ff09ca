package stmtfile

import (
	"bytes"
	"regexp"
	"slices"
)

// usualPrefixes are tried when none is given. %t also matches what %m prints.
var usualPrefixes = []logPrefix{
	compilePrefix("%t [%p] %q%u@%d "),                                  // PostgreSQL's default, and Debian's
	compilePrefix("%t:%r:%u@%d:[%p]:"),                                 // Amazon RDS
	compilePrefix("%t:%r:%u@%d:[%p]:%l:%e:%s:%v:%x:%c:%q%a:"),          // its longer choice
	compilePrefix("%t [%p]: [%l-1] %quser=%u,db=%d,app=%a,client=%h "), // pgBadger's
	compilePrefix("%t [%p]: %quser=%u,db=%d,app=%a,client=%h "),
	compilePrefix("%t [%p]: [%l-1] %quser=%u,db=%d "),
	compilePrefix("%t [%p]: [%l-1] %qdb=%d,user=%u "), // Cloud SQL
	compilePrefix("[%p]: [%l-1] %qdb=%d,user=%u "),
	compilePrefix("%t [%p-%l] %q%u@%d "),
	compilePrefix("%t-%c-"), // Azure
	compilePrefix("%t "),
	compilePrefix(""),
}

// logPrefix is a log_line_prefix: pieces that are an escape or literal text.
type logPrefix []prefixPiece

type prefixPiece struct {
	escape  byte
	literal []byte
}

var (
	prefixSyntax = regexp.MustCompile(`%-?\d*.|[^%]+`)
	startsPadded = regexp.MustCompile(`^(?:%q)?(?: |%-?\d)`)
)

func compilePrefix(setting string) logPrefix {
	var p logPrefix
	for _, piece := range prefixSyntax.FindAllString(setting, -1) {
		switch last := piece[len(piece)-1]; {
		case piece[0] != '%':
			p = append(p, prefixPiece{literal: []byte(piece)})
		case last == '%':
			p = append(p, prefixPiece{literal: []byte{'%'}})
		default:
			p = append(p, prefixPiece{escape: last})
		}
	}
	return p
}

func (p logPrefix) namesApplication() bool {
	return slices.ContainsFunc(p, func(piece prefixPiece) bool { return piece.escape == 'a' })
}

// matchAny fills e from the first prefix that fits, and moves it to the front.
func matchAny(prefixes []logPrefix, text []byte, e *logEntry) bool {
	for i, p := range prefixes {
		// Real prefixes need a few dozen steps; the limit stops a hostile one.
		if steps := 2000; p.match(text, e, &steps) {
			prefixes[0], prefixes[i] = p, prefixes[0]
			return true
		}
	}
	return false
}

// match is a small backtracking matcher: a regexp takes ten times as long as
// the rest of the work on a line. It sets e's fields only on success.
func (p logPrefix) match(text []byte, e *logEntry, steps *int) bool {
	if len(p) == 0 {
		return isBlank(text) // a trailing space is easily lost on a command line
	}
	piece, rest := p[0], p[1:]
	switch piece.escape {
	case 0:
		after, ok := bytes.CutPrefix(text, piece.literal)
		return ok && rest.match(after, e, steps)
	case 'q':
		return len(text) == 0 || rest.match(text, e, steps)
	}
	for n := shortest(piece.escape); n <= len(text) && *steps > 0; n++ {
		if len(rest) > 0 && rest[0].escape == 0 {
			skip := bytes.Index(text[n:], rest[0].literal)
			if skip < 0 {
				return false
			}
			n += skip
		}
		*steps--
		if value := bytes.Trim(text[:n], " "); fits(piece.escape, value) && rest.match(text[n:], e, steps) {
			e.set(piece.escape, value)
			return true
		}
	}
	return false
}

const timestampBytes = len("2006-01-02 15:04:05")

func shortest(escape byte) int {
	if escape == 't' || escape == 'm' || escape == 's' {
		return timestampBytes + len(" Z")
	}
	return 0
}

func consistsOf(text []byte, allowed string) bool { return len(bytes.TrimLeft(text, allowed)) == 0 }

// fits reports whether an escape could have printed the value.
func fits(escape byte, value []byte) bool {
	const digits = "0123456789"
	switch escape {
	case 't', 'm', 's':
		if len(value) < timestampBytes || value[4] != '-' || value[10] != ' ' || value[timestampBytes-3] != ':' {
			return false
		}
		_, zone, _ := bytes.Cut(value[timestampBytes:], []byte{' '})
		return len(zone) > 0 && !bytes.ContainsAny(zone, " :[,")
	case 'p', 'l', 'x', 'n':
		return len(value) > 0 && consistsOf(value, digits+".")
	case 'c':
		return len(value) > 0 && consistsOf(value, digits+"abcdef.")
	case 'r':
		return len(value) == 0 || value[len(value)-1] == ')' || value[len(value)-1] == ']'
	case 'd':
		return !bytes.ContainsAny(value, "@ ,") // a role may hold these, and comes first
	case 'u':
		return !bytes.ContainsAny(value, ",=") && !bytes.Contains(value, []byte("] "))
	case 'h':
		return bytes.IndexByte(value, ' ') < 0
	default:
		return true
	}
}

func (e *logEntry) set(escape byte, value []byte) {
	switch escape {
	case 't', 'm':
		e.time = value
	case 'p', 'c':
		e.process = value
	case 'u':
		e.user = value
	case 'd':
		e.database = value
	case 'h', 'r':
		e.host, _, _ = bytes.Cut(value, []byte{'('})
	}
}

var prefixLabels = regexp.MustCompile(`\[(\d+)[\]-]|\b(?:user|usr)=([^\s,]*)|\b(?:db|database)=([^\s,]*)|\b(?:client|host)=([^\s,]*)`)

// guessPrefix takes from an unknown prefix what is plain: the first process id in brackets, and labelled values.
func guessPrefix(prefix []byte) logEntry {
	e := logEntry{hasUnknownPrefix: true}
	for _, match := range slices.Backward(prefixLabels.FindAllSubmatch(prefix, -1)) {
		for i, escape := range []byte("pudh") {
			if match[1+i] != nil {
				e.set(escape, match[1+i])
				e.hasUnknownPrefix = e.hasUnknownPrefix && escape != 'u'
			}
		}
	}
	return e
}
