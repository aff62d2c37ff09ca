package explain

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// uncomment gives back the application's text that a `--` has swallowed.
func (c *cutter) uncomment(comment Span) {
	next := c.TokenAfter(uint32(comment.Start))
	// Attackers put these after the dashes so that no layer trims them away.
	body := comment.End - len(bytes.TrimLeft(c.SQL[comment.Start:comment.End], " \t-+#"))
	quoted := bytes.Count(c.SQL[body:comment.End], []byte("'"))%2 == 1
	if quoted {
		c.rejoinQuotes(next, body, comment.End, '\'')
	}
	var closers []int
	for i := next - 1; i >= 0 && len(closers) < maxStarts; i-- {
		if closers = append(closers, i); c.At(i).Kind != sqltext.Close && c.At(i).Kind != sqltext.Semicolon {
			break
		}
	}
	resumptions := c.resumptions(body, comment.End)
	if !bytes.ContainsAny(c.SQL[body:comment.End], ` '"),;`) {
		c.add(int(c.At(next-1).End), comment.End, "")
	}
	for _, kept := range [][]int{closers, c.literalsBefore(next)} {
		for _, resume := range resumptions {
			for _, i := range kept {
				c.add(int(c.At(i).End), resume, "")
			}
		}
		// A quote's partner may stand on a later line.
		c.rejoinQuotes(next, body, comment.End, '\'')
		c.rejoinQuotes(next, body, comment.End, '"')
	}
	c.add(int(c.At(next-1).End), comment.End, "")
}

// resumptions returns the first few places in a comment at which code could start, with the space before it.
func (c *cutter) resumptions(body, end int) (found []int) {
	// A word that is no keyword is more filler, though it might parse as an alias.
	var first sqlsyntax.Text
	const longestFiller = 64
	if first.Lex(c.SQL[body:min(end, body+longestFiller)], sqltext.Dialect{}) == nil && first.At(0).Kind == sqltext.Bare && first.At(0).Word == 0 {
		body += int(first.At(0).End)
	}
	for i := body; i < end && len(found) < maxStarts; i++ {
		if b := c.SQL[i]; bytes.IndexByte([]byte(space), b) < 0 && (i == body || !isWordByte(b) || !isWordByte(c.SQL[i-1])) {
			found = append(found, len(bytes.TrimRight(c.SQL[:i], " \t")))
		}
	}
	return found
}

// rejoinQuotes closes a string before token next with one of the first quotes in bytes [from, to).
func (c *cutter) rejoinQuotes(next, from, to int, quote byte) {
	const firstFew = 2
	for range firstFew {
		found := bytes.IndexByte(c.SQL[from:to], quote)
		if found < 0 {
			return
		}
		resume := from + len(bytes.TrimRight(c.SQL[from:from+found], "%"))
		for i, starts := next-1, 0; i >= 0 && starts < maxStarts; i-- {
			if token := c.At(i); c.SQL[token.End-1] == quote && !c.isCondition(i) {
				starts++
				c.add(int(token.End)-1, resume, "")
			}
		}
		from += found + 1
	}
}

// unblock undoes a block comment before token next, if one input opened it and the next input closed it.
func (c *cutter) unblock(next int) {
	before, after := c.At(next-1), len(c.SQL)
	if next < len(c.Tokens) {
		after = int(c.At(next).Start)
	}
	if before.Kind != sqltext.String {
		return
	}
	swallowed, _, closed := bytes.Cut(c.SQL[before.End:after], []byte("*/"))
	quote := bytes.IndexByte(swallowed, '\'')
	if !closed || quote < 0 {
		return
	}
	// The application's closing quote is that of one of the next strings.
	for i, ends := next, 0; i < len(c.Tokens) && ends < maxStarts; i++ {
		if c.At(i).Kind == sqltext.String && c.resumesAfter(next-1, i) {
			ends++
			c.add(int(before.End)-1, int(c.At(i).End)-1, string(swallowed[quote:]))
		}
	}
}

// strayQuotes mends a text that ends inside a string: an apostrophe is doubled, or else a quote is dropped.
func (c *cutter) strayQuotes() {
	var quotes []int
	for i, b := range c.SQL {
		if (b == '\'' || b == '"') && len(quotes) < maxQuotes {
			quotes = append(quotes, i)
		}
	}
	for _, i := range quotes {
		if i > 0 && i+1 < len(c.SQL) && c.SQL[i] == '\'' && isWordByte(c.SQL[i-1]) && isWordByte(c.SQL[i+1]) {
			c.add(i, i+1, "''")
		}
	}
	for _, i := range quotes {
		c.add(i, i+1, "")
	}
	if last := len(c.Comments) - 1; last >= 0 && c.Comments[last].Flags&sqltext.Unterminated != 0 {
		c.add(int(c.Comments[last].Start), int(c.Comments[last].Start)+len("/*"), "")
	}
}
