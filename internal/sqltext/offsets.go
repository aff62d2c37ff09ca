package sqltext

import (
	"bytes"
	"iter"
	"unicode/utf8"
)

// Unconvert returns a function that turns offsets in t.SQL, given in ascending
// order, into those in raw, the text in that encoding which t was lexed from.
func (t *Text) Unconvert(raw []byte, encoding Encoding) func(offset uint32) int {
	var decodedAt, rawAt int
	return func(offset uint32) int {
		if encoding == 0 {
			return int(offset)
		}
		rawAt += encoding.Span(raw[rawAt:], utf8.RuneCount(t.SQL[decodedAt:offset]))
		decodedAt = int(offset)
		return rawAt
	}
}

// Chunks cuts UTF-8 text between statements, into parts of about size bytes or as
// little more as a statement needs. Reading a script so takes memory for one part only.
func Chunks(sql []byte, d Dialect, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var t Text
		for window := size; len(sql) > 0; {
			end := len(sql)
			if at := bytes.IndexByte(sql[min(window, end):], ';'); at >= 0 && len(bytes.TrimSpace(sql[window+at+1:])) > 0 {
				if end = t.lastEnd(sql[:window+at+1], d); end == 0 {
					window = 4 * (window + at)
					continue
				}
			}
			if !yield(sql[:end]) {
				return
			}
			sql, window = sql[end:], size
		}
	}
}

// lastEnd returns the offset after the last semicolon that ends a statement, or 0.
func (t *Text) lastEnd(sql []byte, d Dialect) (end int) {
	if t.Lex(sql, d) != nil {
		return 0
	}
	for from := 0; from < len(t.Tokens); {
		to := t.statementEnd(from)
		if from = to + 1; to < len(t.Tokens) {
			end = int(t.Tokens[to].End)
		}
	}
	return end
}
