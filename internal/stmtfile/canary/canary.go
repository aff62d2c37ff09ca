// Package canary finds where a marker that a test submitted as input has left
// its string, which proves that the statement was built by concatenation.
package canary

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Outcome is what became of the canary in a statement. A greater one is worse.
type Outcome uint8

// The outcomes.
const (
	Absent    Outcome = iota
	Contained         // inside a string, quoted name or comment, as data should be
	Escaped           // partly or wholly read as SQL
)

// Canary is a marker that holds a quote. It is for one goroutine.
type Canary struct {
	pattern *regexp.Regexp
	// word is a part without quotes, in lower case, which any spelling of the marker holds.
	word []byte
	text sqlsyntax.Text
}

var (
	quotes = regexp.MustCompile(`['"\\]+`)
	words  = regexp.MustCompile(`[\pL\pN]{3,}`)
)

// New compiles a marker. It is found in any letter case and however its quotes were escaped.
func New(marker string) (*Canary, error) {
	if !strings.Contains(marker, "'") || !words.MatchString(marker) {
		return nil, errors.New("a canary needs a ' and a word that ordinary data lacks, such as pgmoat'canary")
	}
	parts := quotes.Split(marker, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	pattern, err := regexp.Compile("(?i)" + strings.Join(parts, quotes.String()))
	if err != nil {
		return nil, err
	}
	return &Canary{pattern: pattern, word: bytes.ToLower([]byte(words.FindString(marker)))}, nil
}

// Find says what became of the canary in one message.
func (c *Canary) Find(sql []byte, dialect sqltext.Dialect) Outcome {
	if !bytes.Contains(bytes.ToLower(sql), c.word) || c.text.Lex(sql, dialect) != nil {
		return Absent
	}
	return c.findIn(&c.text)
}

func (c *Canary) findIn(t *sqlsyntax.Text) Outcome {
	matches := c.pattern.FindAllIndex(t.SQL, -1)
	if len(matches) == 0 {
		return Absent
	}
	scanner := sqltext.NewScanner(t.SQL, t.Dialect)
	for token, more := scanner.Next(); more; token, more = scanner.Next() {
		// A quote at the marker's very end pairs up with the string's own, and leaves another open.
		if token.Flags&sqltext.Unterminated != 0 {
			return Escaped
		}
		for len(matches) > 0 && int(token.Start) <= matches[0][0] && matches[0][1] <= int(token.End) {
			matches = matches[1:]
		}
	}
	if len(matches) > 0 {
		return Escaped
	}
	for id := range t.Tree().Nodes {
		if code := t.Open(sqlsyntax.NodeID(id)); code != nil && c.findIn(code) == Escaped {
			return Escaped
		}
	}
	return Contained
}
