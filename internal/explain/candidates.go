package explain

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// An injection starts where a value ends, and ends where the application's text
// resumes. So an edit is cut only between such places: a smaller one from the
// middle of a payload might pass too, but would be nothing that anyone meant.

// How many places of each sort are tried, the nearest first.
const (
	maxStarts = 6
	maxEnds   = 24
	maxQuotes = 32
)

// candidates lists the edits that might remove a suspect part, the likeliest first.
func candidates(t *sqlsyntax.Text, part suspect) []Edit {
	c := cutter{Text: t}
	from, to := t.TokenAfter(uint32(part.Start)), t.TokenAfter(uint32(part.End))
	comment, commented := lineCommentIn(t, part.Span)
	switch {
	case part.finding == detector.Unterminated:
		c.strayQuotes()
	case from == to && commented:
		c.uncomment(comment)
	case from == to:
		c.unblock(from)
		c.add(part.Start, part.End, "")
	case part.finding == wholeText:
		c.anywhere()
	default:
		if part.finding == splice && !commented {
			c.add(int(t.At(from-1).End), part.End, "")
		}
		c.unblock(from)
		if first := c.firstStacked(from); first < from && part.finding < detector.Findings && statements.Has(part.finding) {
			c.cutTo([]int{first - 1}, to-1)
		}
		c.code(from, to)
		if commented {
			c.uncomment(comment)
		}
	}
	return c.edits
}

// cutter gathers edits. Its ranges [from, to) count tokens.
type cutter struct {
	*sqlsyntax.Text
	edits []Edit
}

func (c *cutter) add(start, end int, with string) {
	if edit := (Edit{Span{start, end}, with}); start <= end && len(c.edits) < maxTries && !slices.Contains(c.edits, edit) {
		c.edits = append(c.edits, edit)
	}
}

// smallestFirst sorts the edits that are added until its result is called.
func (c *cutter) smallestFirst() (done func()) {
	first := len(c.edits)
	return func() {
		slices.SortStableFunc(c.edits[first:], func(a, b Edit) int { return cmp.Compare(a.End-a.Start, b.End-b.Start) })
	}
}

func (c *cutter) code(from, to int) {
	if c.opensWithConnective(from) {
		c.detach(from, to)
	} else {
		values, condition := c.surroundings(from, to)
		if condition != (tokens{}) {
			c.detach(condition.from, condition.to)
		}
		for _, value := range values {
			c.detach(value.from, value.to)
			c.substitute(value.from, value.to, "1")
		}
		c.dropLeading(from, to)
	}
	// These may take some of the application's text too.
	c.cutBetween(c.literalsBefore(from), from, to)
	if c.isCondition(from) {
		c.replace(from, to, "false")
	}
	c.replace(from, to, "NULL")
	c.redirect(from, to)
	c.withinCode(from, to)
}

// opensWithConnective reports whether a token ties what follows it to what came before.
func (c *cutter) opensWithConnective(i int) bool {
	switch token := c.At(i); token.Word {
	case sqltext.KwAnd, sqltext.KwOr, sqltext.KwUnion, sqltext.KwExcept, sqltext.KwIntersect, sqltext.KwOrder, sqltext.KwIs:
		return token.Kind == sqltext.Bare
	default:
		return token.Kind == sqltext.Semicolon || token.Kind == sqltext.Close || token.Kind == sqltext.Comma || c.computes(i) && c.isLiteral(i-1)
	}
}

func (c *cutter) isLiteral(i int) bool {
	return c.At(i).Kind == sqltext.String || c.At(i).Kind == sqltext.Number
}

// computes reports whether a token is an operator that gives a value, not a truth.
func (c *cutter) computes(i int) bool {
	return c.At(i).Kind == sqltext.Operator && slices.Contains([]string{"||", "+", "-", "*", "/", "%"}, string(c.Source(c.At(i))))
}

// detach cuts a range out together with whatever ties it to the text before it.
func (c *cutter) detach(from, to int) {
	var kept []int
	tied, sorts := c.opensWithConnective(from), c.sorts(from)
	if c.isLiteral(from) && c.computes(from+1) && (!c.computes(from-1) || !c.isLiteral(from-2)) && !c.isCondition(from) {
		kept = append(kept, from)
	}
	for i := from - 1; i >= 0 && len(kept) < maxStarts; i-- {
		token := c.At(i)
		switch {
		case isLogic(token) && !c.endsLowerBound(i), c.computes(i) && c.isLiteral(i-1), token.Kind == sqltext.Comma && sorts:
			tied = true
		case token.Kind == sqltext.Open && !c.At(i-1).IsName(), token.Kind == sqltext.Open && isGlue(c.At(i-1)), token.Is(sqltext.KwNot):
		case !tied:
			i = 0
		default:
			if kept = append(kept, i); token.Kind != sqltext.Close {
				i = 0
			}
		}
	}
	c.cutBetween(kept, from, to)
}

// cutBetween cuts from the end of each kept token to each place, in or after a
// range, at which the application's text could resume.
func (c *cutter) cutBetween(kept []int, from, to int) {
	// With a comment after it, the whole range is the attacker's.
	if _, cutOff := lineCommentAfter(c.Text, int(c.At(to-1).End)); cutOff {
		c.cutTo(kept, to-1)
	}
	c.cutTo(kept, from)
	c.cutTo(kept, to-1)
}

func (c *cutter) cutTo(kept []int, earliest int) {
	defer c.smallestFirst()()
	for _, first := range kept {
		depth, ends := 0, 0
		for last := first + 1; last < len(c.Tokens) && ends < maxEnds; last++ {
			if c.opensPayload(last) {
				last = min(c.Closing(last, len(c.Tokens)), len(c.Tokens)-1)
			} else {
				depth += nesting(c.Tokens[last])
			}
			if depth == 0 && last >= earliest && c.resumesAfter(first, last) {
				ends++
				c.cut(first, last)
			}
		}
	}
}

// opensPayload reports whether a token opens a call or a subquery, which goes whole or not at all.
// An attacker's other brackets may be there to stand in for those that they closed.
func (c *cutter) opensPayload(i int) bool {
	before := c.At(i - 1)
	return c.At(i).Kind == sqltext.Open && (c.At(i+1).Is(sqltext.KwSelect) || before.IsName() && !isGlue(before) && !before.Is(sqltext.KwIn))
}

// cut removes the tokens after first, up to and including last. Where both are
// strings, the application's closing quote is the last one's, and so is its %.
func (c *cutter) cut(first, last int) {
	start, end := int(c.At(first).End), int(c.At(last).End)
	if c.At(first).Kind == sqltext.String && c.At(last).Kind == sqltext.String && c.SQL[start-1] == '\'' && c.SQL[end-1] == '\'' {
		start, end = start-1, len(bytes.TrimRight(c.SQL[:end-1], "%"))
		if before := c.At(first - 1); c.SQL[start-1] == '%' && c.SQL[start-2] != '\'' || before.Kind == sqltext.Operator && string(c.Source(before)) == "=" {
			end = int(c.At(last).End) - 1
		}
	}
	c.add(start, end, "")
}

// resumesAfter reports whether the token after last could have followed a value at first.
func (c *cutter) resumesAfter(first, last int) bool {
	switch next := c.At(last + 1); {
	case last+1 == len(c.Tokens), next.Kind == sqltext.Close, next.Kind == sqltext.CloseBracket, next.Kind == sqltext.Comma, next.Kind == sqltext.Semicolon:
		return true
	case next.Kind == sqltext.Cast:
		return c.At(first).Kind == sqltext.String && c.At(last).Kind == sqltext.String
	case c.computes(last + 1):
		return c.isLiteral(last) && c.At(first).Kind == c.At(last).Kind
	case next.Is(sqltext.KwAnd):
		return !c.endsLowerBound(last+1) || c.At(first-1).Is(sqltext.KwBetween)
	case next.Kind == sqltext.Bare && next.Word != 0:
		return !slices.Contains(continuations, next.Word)
	}
	return false
}

// continuations are the keywords that only go on with what stands before them.
var continuations = []sqltext.Word{sqltext.KwIs, sqltext.KwLike, sqltext.KwIlike, sqltext.KwIn, sqltext.KwNot, sqltext.KwBetween, sqltext.KwSelect, sqltext.KwAll}

func (c *cutter) literalsBefore(from int) (found []int) {
	for i := from - 1; i >= 0 && len(found) < maxStarts; i-- {
		if c.isLiteral(i) && !c.isCondition(i) {
			found = append(found, i)
		}
	}
	return found
}

// substitute puts a plain value where the application expected one.
func (c *cutter) substitute(from, to int, with string) {
	if !c.isCondition(from) {
		c.replace(from, to, with)
	}
}

func (c *cutter) replace(from, to int, with string) {
	if from > 0 {
		around, after := from, to
		for c.At(around-1).Kind == sqltext.Open && c.At(after).Kind == sqltext.Close {
			around, after = around-1, after+1
		}
		// The outermost brackets may be the application's, as in IN (...).
		if before := c.At(around - 1); around < from && before.IsName() && !c.sorts(from) && !before.Is(sqltext.KwLimit) && !before.Is(sqltext.KwOffset) {
			around, after = around+1, after-1
		}
		c.add(int(c.At(around).Start), int(c.At(after-1).End), with)
		c.add(int(c.At(from).Start), int(c.At(to-1).End), with)
	}
}

// dropLeading removes the first operand of an AND or OR.
func (c *cutter) dropLeading(from, to int) {
	for c.At(from-1).Kind == sqltext.Open && c.At(to).Kind == sqltext.Close {
		from, to = from-1, to+1
	}
	if isLogic(c.At(to)) && to+1 < len(c.Tokens) {
		c.add(int(c.At(from).Start), int(c.At(to+1).Start), "")
	}
}

// redirect makes a COPY use the client instead of a file or program.
func (c *cutter) redirect(from, to int) {
	if !slices.ContainsFunc(c.Tokens[:from], func(token sqltext.Token) bool { return token.Is(sqltext.KwCopy) }) {
		return
	}
	if c.At(from).Is(sqltext.KwTo) || c.At(from).Is(sqltext.KwFrom) {
		from++
	}
	if c.At(from - 1).Is(sqltext.KwTo) {
		c.replace(from, max(to, from+1), "STDOUT")
	} else if c.At(from - 1).Is(sqltext.KwFrom) {
		c.replace(from, max(to, from+1), "STDIN")
	}
}

// anywhere is for a score that no finding explains: it cuts after every value in turn.
func (c *cutter) anywhere() {
	defer c.smallestFirst()()
	for i, starts := 0, 0; i < len(c.Tokens) && starts < maxEnds; i++ {
		if (c.isLiteral(i) || c.At(i).Kind == sqltext.Close) && !c.isCondition(i) && c.opensWithConnective(i+1) {
			starts++
			c.cutTo([]int{i}, i+1)
		}
	}
	if comment, found := lineCommentIn(c.Text, Span{0, len(c.SQL)}); found {
		c.uncomment(comment)
	}
}

// withinCode edits the SQL inside a dollar-quoted string, for which a finding has no closer place.
func (c *cutter) withinCode(from, to int) {
	for _, token := range c.Tokens[from:to] {
		if token.Kind != sqltext.String || token.Flags != sqltext.DollarQuoted {
			continue
		}
		source := c.Source(token)
		tag := bytes.IndexByte(source[1:], '$') + 2
		inner := cutter{Text: new(sqlsyntax.Text)}
		if inner.Lex(source[tag:len(source)-tag], sqltext.Dialect{}) == nil {
			inner.anywhere()
		}
		for _, edit := range inner.edits {
			c.add(int(token.Start)+tag+edit.Start, int(token.Start)+tag+edit.End, edit.With)
		}
		return
	}
}
