package behaviour

import (
	"math"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// Why a column's value is not known.
const (
	whyComputed = "the value is computed by the server"
	whyUnnamed  = "the statement does not name its columns"
	whyCopied   = "COPY data is not read"
	whyStreamed = "the bound values are too large to read"
	whyNoNumber = "the value could not be read as a number"
)

const (
	// maxCodeDepth bounds how far strings inside DO are opened.
	maxCodeDepth = 3
	// maxNesting bounds brackets in an expression, and writes inside writes.
	maxNesting = 32
)

// MayWriteAmounts holds the commands that [Amounts] looks into.
const MayWriteAmounts = sqltext.Writes | 1<<sqltext.CmdCopy | 1<<sqltext.CmdDo | 1<<sqltext.CmdExecute

// Message is a lexed text that is about to run.
type Message struct {
	Text *sqltext.Text
	// Bound holds its parameters. One that is missing writes nothing.
	Bound proxy.Values
	// Prepared lexes the statement that EXECUTE names, or returns nil. It may be nil.
	Prepared func(name string) *sqltext.Text
}

// Amounts appends the largest number that a message writes to each watched
// column. It appends nothing only if no such column is written, whatever the
// values, unless the message holds DO or EXECUTE.
func Amounts(dst []policy.Amount, m Message, watches func(table, column string) bool) []policy.Amount {
	r := reader{Text: m.Text, found: &dst, watches: watches}
	r.bind(m.Bound)
	// A text may prepare a statement and execute it.
	prepared := map[string]reader{}
	for _, s := range m.Text.Statements() {
		switch {
		case s.Command == sqltext.CmdPrepare && s.Inner > 0:
			prepared[r.name(s.From+1)] = r.within(s.Inner, s.InnerEnd)
		case s.Commands.Has(sqltext.CmdExecute):
			at := max(s.From, s.Inner) + 1
			target, found := prepared[r.name(at)]
			if !found && m.Prepared != nil {
				if target.Text = m.Prepared(r.name(at)); target.Text != nil {
					target = reader{Text: target.Text, to: len(target.Tokens), found: &dst, watches: watches}
				}
			}
			target.parameters = r.within(at+1, s.To).arguments()
			target.writes()
		case s.Command == sqltext.CmdDo:
			r.within(s.From, s.To).code(maxCodeDepth)
		case s.Commands&MayWriteAmounts != 0:
			r.within(s.From, s.To).writes()
		}
	}
	return dst
}

// reader looks at the tokens [from, to) of a text.
type reader struct {
	*sqltext.Text
	from, to   int
	parameters []parameter
	streamed   bool
	found      *[]policy.Amount
	watches    func(table, column string) bool
}

func (r reader) within(from, to int) reader {
	r.from, r.to = from, max(from, to)
	return r
}

func (r reader) name(i int) string {
	if !r.At(i).IsName() {
		return ""
	}
	return string(r.AppendName(nil, r.Tokens[i]))
}

// code reads every string as if it were a block of statements.
func (r reader) code(depth int) {
	for _, token := range r.Tokens[r.from:r.to] {
		var inner sqltext.Text
		if token.Kind != sqltext.String || inner.Lex(r.AppendValue(nil, token), sqltext.Dialect{BackslashEscapes: r.Dialect.BackslashEscapes}) != nil {
			continue
		}
		block := reader{Text: &inner, to: len(inner.Tokens), streamed: true, found: r.found, watches: r.watches}
		if block.writes(); depth > 1 {
			block.code(depth - 1)
		}
	}
}

// writes finds INSERT, UPDATE, MERGE and COPY at any depth of brackets.
func (r reader) writes() {
	// tables holds, for each open bracket, the table that is being written there.
	tables := []string{""}
	for i := r.from; i < r.to; i++ {
		table := &tables[len(tables)-1]
		switch token, next := r.Tokens[i], r.At(i+1); {
		case token.Kind == sqltext.Open:
			tables = append(tables, "")
		case token.Kind == sqltext.Close && len(tables) > 1:
			tables = tables[:len(tables)-1]
		case token.Kind == sqltext.Semicolon:
			*table = ""
		case token.Is(sqltext.KwInsert) && next.Is(sqltext.KwInto):
			*table, i = r.target(i + 2)
			r.enter(*table, i+1, len(tables), reader.insert)
		case token.Is(sqltext.KwInsert) && r.At(i-1).Is(sqltext.KwThen):
			r.enter(*table, i+1, len(tables), reader.insert)
		case token.Is(sqltext.KwMerge) && next.Is(sqltext.KwInto):
			*table, i = r.target(i + 2)
		case token.Is(sqltext.KwUpdate) && next.Is(sqltext.KwSet): // in ON CONFLICT or MERGE
			r.enter(*table, i+2, len(tables), reader.assign)
		case token.Is(sqltext.KwUpdate):
			if name, last := r.target(i + 1); r.At(last + 1).Is(sqltext.KwSet) {
				r.enter(name, last+2, len(tables), reader.assign)
			}
		case token.Is(sqltext.KwCopy):
			name, last := r.target(i + 1)
			r.enter(name, last+1, len(tables), reader.copyFrom)
		}
	}
}

func (r reader) enter(table string, at, depth int, read func(reader, string)) {
	switch {
	case table == "" || !r.watches(table, ""):
	case depth > maxNesting:
		r.note(table, "", unknown(whyComputed))
	default:
		read(r.within(at, r.to), table)
	}
}

// target reads a table's name, with its schema and alias, and returns the index of their last token.
func (r reader) target(i int) (table string, last int) {
	bracketed := false
	if r.At(i).Is(sqltext.KwOnly) {
		if i++; r.At(i).Kind == sqltext.Open {
			i, bracketed = i+1, true
		}
	}
	for r.At(i+1).Kind == sqltext.Dot {
		i += 2
	}
	if table = r.name(i); table == "" {
		return "", i - 1
	}
	if bracketed || r.At(i+1).Kind == sqltext.Operator {
		i++
	}
	if next := r.At(i + 1); next.Is(sqltext.KwAs) {
		i += 2
	} else if next.IsName() && !next.Is(sqltext.KwSet) && r.At(i+2).Is(sqltext.KwSet) {
		i++
	}
	return table, i
}

// items splits at commas outside brackets, up to the end of the list.
func (r reader) items() (items []reader) {
	start, depth, cases := r.from, 0, 0
	for i := r.from; i < r.to; i++ {
		switch token := r.Tokens[i]; {
		case token.Kind == sqltext.Open || token.Kind == sqltext.OpenBracket:
			depth++
		case depth > 0 && (token.Kind == sqltext.Close || token.Kind == sqltext.CloseBracket):
			depth--
		case depth > 0:
		case token.Is(sqltext.KwCase):
			cases++
		case token.Is(sqltext.KwEnd) && cases > 0:
			cases--
		case token.Kind == sqltext.Comma:
			items, start = append(items, r.within(start, i)), i+1
		case r.endsList(i) && (cases == 0 || !token.Is(sqltext.KwWhen)):
			return append(items, r.within(start, i))
		}
	}
	return append(items, r.within(start, r.to))
}

var listEnders = []sqltext.Word{
	sqltext.KwFrom, sqltext.KwWhere, sqltext.KwReturning, sqltext.KwOn, sqltext.KwWhen, sqltext.KwInto,
	sqltext.KwUnion, sqltext.KwIntersect, sqltext.KwExcept,
}

func (r reader) endsList(i int) bool {
	token, before := r.Tokens[i], r.At(i-1)
	if token.Kind != sqltext.Bare || before.Is(sqltext.KwDistinct) || before.Is(sqltext.KwAs) || before.Kind == sqltext.Dot {
		return token.Kind == sqltext.Close || token.Kind == sqltext.Semicolon
	}
	// These are not reserved, but stop a list from running on into the next write.
	return slices.Contains(listEnders, token.Word) || token.Is(sqltext.KwSet) && i > r.from && before.IsName() || token.Is(sqltext.KwInsert) && before.Is(sqltext.KwThen)
}

// row reads a list in brackets at the start, and returns what follows it.
func (r reader) row() (items []reader, rest reader) {
	if r.At(r.from).Is(sqltext.KwRow) {
		r.from++
	}
	first := r.At(r.from + 1)
	if r.At(r.from).Kind != sqltext.Open || first.Is(sqltext.KwSelect) || first.Is(sqltext.KwWith) || first.Is(sqltext.KwValues) || first.Is(sqltext.KwTable) {
		return nil, r
	}
	items = r.within(r.from+1, r.to).items()
	end := items[len(items)-1].to
	if r.At(end).Kind != sqltext.Close {
		return nil, r
	}
	return items, r.within(end+1, r.to)
}

// columns holds the watched columns of a list, by their places in it.
type columns map[int]string

func (r reader) watched(table string, list []reader) columns {
	watched := columns{}
	for place, item := range list {
		if name := r.name(item.from); r.watches(table, name) {
			watched[place] = name
		}
	}
	return watched
}

// fill notes a row of values. If it is nil, they are unknown.
func (r reader) fill(table string, watched columns, values []reader) {
	for place, column := range watched {
		if place < len(values) && !slices.ContainsFunc(values[:place], reader.expands) {
			r.note(table, column, values[place].evaluate(""))
		} else {
			r.note(table, column, unknown(whyComputed))
		}
	}
}

// expands reports whether an item ends in *, and so may fill several columns.
func (r reader) expands() bool { return r.At(r.to-1).Kind == sqltext.Operator }

func (r reader) insert(table string) {
	list, rest := r.row()
	if list == nil {
		if !r.At(r.from).Is(sqltext.KwDefault) {
			r.note(table, "", unknown(whyUnnamed))
		}
		return
	}
	watched := r.watched(table, list)
	if r.name(rest.from) == "overriding" {
		rest.from += len([]string{"OVERRIDING", "SYSTEM", "VALUE"})
	}
	source, items := r.At(rest.from), rest.within(rest.from+1, r.to).items()
	end := r.At(items[len(items)-1].to)
	switch {
	case end.Is(sqltext.KwUnion) || !source.Is(sqltext.KwValues) && !source.Is(sqltext.KwSelect):
		r.fill(table, watched, nil)
	case source.Is(sqltext.KwSelect):
		r.fill(table, watched, items)
	default:
		for _, item := range items {
			values, _ := item.row()
			r.fill(table, watched, values)
		}
	}
}

func (r reader) assign(table string) {
	for _, item := range r.items() {
		if list, rest := item.row(); list != nil {
			values, _ := rest.within(rest.from+1, rest.to).row()
			r.fill(table, r.watched(table, list), values)
		} else if column := r.name(item.from); column != "" && r.watches(table, column) {
			r.note(table, column, item.within(item.from+2, item.to).evaluate(column))
		}
	}
}

func (r reader) copyFrom(table string) {
	list, rest := r.row()
	if !r.At(rest.from).Is(sqltext.KwFrom) {
		return
	}
	if list == nil {
		r.note(table, "", unknown(whyCopied))
	}
	for _, column := range r.watched(table, list) {
		r.note(table, column, unknown(whyCopied))
	}
}

// maxAmounts bounds the columns that are told apart, which only a * in a rule can reach.
const maxAmounts = 64

func (r reader) note(table, column string, n number) {
	found := *r.found
	i := slices.IndexFunc(found[:min(len(found), maxAmounts)], func(a policy.Amount) bool { return a.Table == table && a.Column == column })
	if i < 0 {
		i, found = len(found), append(found, policy.Amount{Table: table, Column: column, Value: math.Inf(-1)})
	}
	switch amount := &found[i]; {
	case n.unknown != "":
		amount.Unknown = n.unknown
	case n.null:
	case math.IsNaN(n.value): // the server sorts it above every number
		amount.Value = math.Inf(1)
	default:
		amount.Value = max(amount.Value, n.value)
	}
	*r.found = found
}
