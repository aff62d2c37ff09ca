package behaviour

import (
	"math"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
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
	whyTangled  = "the statement is too tangled to read its values"
	whyNoNumber = "the value could not be read as a number"
)

const (
	// maxCodeDepth bounds how far strings inside DO are opened.
	maxCodeDepth = 3
	// maxCasts bounds the casts with a size in one expression.
	maxCasts = 32
	// maxAmounts is more columns than a table has. Only a * in a rule comes near it.
	maxAmounts = 2000
	// A message may cost so many steps, and so many more for each of its bytes.
	baseSteps, stepsPerByte = 1 << 20, 16
)

// MayWriteAmounts holds the commands that [Amounts] looks into.
const MayWriteAmounts = sqltext.Writes | 1<<sqltext.CmdCopy | 1<<sqltext.CmdDo | 1<<sqltext.CmdExecute

// Message is a lexed text that is about to run.
type Message struct {
	Text *sqlsyntax.Text
	// Bound holds its parameters. One that is missing writes nothing.
	Bound proxy.Values
	// Prepared lexes the statement that EXECUTE names, or returns nil. It may be nil.
	Prepared func(name string) *sqlsyntax.Text
}

// Amounts appends the largest number that a message writes to each watched
// column. It appends nothing only if no such column is written, whatever the
// values, unless the message holds DO or EXECUTE.
func Amounts(dst []policy.Amount, m Message, watches func(table, column string) bool) []policy.Amount {
	all := &search{found: dst, watches: watches, steps: baseSteps + stepsPerByte*len(m.Text.SQL)}
	r := reader{Text: m.Text, search: all}
	r.bind(m.Bound)
	// A text may prepare a statement and execute it.
	prepared := map[string]reader{}
	for _, s := range m.Text.Statements() {
		switch {
		case all.steps < 0:
		case s.Command == sqltext.CmdPrepare && s.Inner > 0:
			prepared[r.NameAt(s.From+1)] = r.within(s.Inner, s.InnerEnd)
		case s.Commands.Has(sqltext.CmdExecute):
			at := max(s.From, s.Inner) + 1
			target, found := prepared[r.NameAt(at)]
			if !found && m.Prepared != nil {
				if target.Text = m.Prepared(r.NameAt(at)); target.Text != nil {
					target = reader{Text: target.Text, to: len(target.Tokens), search: all}
				}
			}
			if target.Text != nil {
				all.steps -= len(target.SQL)
				target.parameters = r.within(at+1, s.To).arguments()
				target.writes()
			}
		case s.Command == sqltext.CmdDo:
			r.within(s.From, s.To).code(maxCodeDepth)
		case s.Commands&MayWriteAmounts != 0:
			r.within(s.From, s.To).writes()
		}
	}
	if all.steps < 0 {
		return append(all.found, policy.Amount{Value: math.Inf(-1), Unknown: whyTangled})
	}
	return all.found
}

// search is what the readers of one message share.
type search struct {
	found   []policy.Amount
	watches func(table, column string) bool
	// steps is the work that may yet be done.
	steps int
	// expression is the value that is being evaluated.
	expression sqlsyntax.Text
}

// reader looks at the tokens [from, to) of a text.
type reader struct {
	*sqlsyntax.Text
	from, to   int
	parameters []parameter
	streamed   bool
	*search
	// target is the table that is being written.
	target
}

type target struct {
	table, alias string
	// upsert is set in the UPDATE of an ON CONFLICT.
	upsert bool
}

func (r reader) within(from, to int) reader {
	r.from, r.to = from, max(from, to)
	return r
}

// code reads every string as if it were a block of statements.
func (r reader) code(depth int) {
	for _, token := range r.Tokens[r.from:r.to] {
		var inner sqlsyntax.Text
		if token.Kind != sqltext.String || inner.Lex(r.AppendValue(nil, token), sqltext.Dialect{BackslashEscapes: r.Dialect.BackslashEscapes}) != nil {
			continue
		}
		block := reader{Text: &inner, to: len(inner.Tokens), streamed: true, search: r.search}
		if block.writes(); depth > 1 {
			block.code(depth - 1)
		}
	}
}

// writes finds INSERT, UPDATE, MERGE and COPY at any depth of brackets.
func (r reader) writes() {
	// targets holds, for each open bracket, the table that is being written there.
	targets := []target{{}}
	for i := r.from; i < r.to && r.steps >= 0; i++ {
		current := &targets[len(targets)-1]
		switch token, next := r.Tokens[i], r.At(i+1); {
		case token.Kind == sqltext.Open:
			targets = append(targets, target{})
		case token.Kind == sqltext.Close && len(targets) > 1:
			targets = targets[:len(targets)-1]
		case token.Kind == sqltext.Semicolon:
			*current = target{}
		case token.Is(sqltext.KwInsert) && next.Is(sqltext.KwInto):
			*current, i = r.targetAt(i + 2)
			r.enter(*current, i+1, reader.insert)
		case token.Is(sqltext.KwInsert) && r.At(i-1).Is(sqltext.KwThen):
			r.enter(*current, i+1, reader.insert)
		case token.Is(sqltext.KwMerge) && next.Is(sqltext.KwInto):
			*current, i = r.targetAt(i + 2)
		case token.Is(sqltext.KwUpdate) && next.Is(sqltext.KwSet): // in ON CONFLICT or MERGE
			current.upsert = r.At(i - 1).Is(sqltext.KwDo)
			r.enter(*current, i+2, reader.assign)
		case token.Is(sqltext.KwUpdate):
			if updated, last := r.targetAt(i + 1); r.At(last + 1).Is(sqltext.KwSet) {
				r.enter(updated, last+2, reader.assign)
			}
		case token.Is(sqltext.KwCopy):
			filled, last := r.targetAt(i + 1)
			r.enter(filled, last+1, reader.copyFrom)
		}
	}
}

func (r reader) enter(written target, at int, read func(reader)) {
	if r.target = written; r.table != "" && r.watches(r.table, "") {
		read(r.within(at, r.to))
	}
}

// targetAt reads a table's name, with its schema and alias, and returns the index of their last token.
func (r reader) targetAt(i int) (found target, last int) {
	bracketed := false
	if r.At(i).Is(sqltext.KwOnly) {
		if i++; r.At(i).Kind == sqltext.Open {
			i, bracketed = i+1, true
		}
	}
	for ; r.At(i+1).Kind == sqltext.Dot; i += 2 {
		r.steps--
	}
	if found.table = r.NameAt(i); found.table == "" {
		return found, i - 1
	}
	if bracketed || r.At(i+1).Kind == sqltext.Operator {
		i++
	}
	found.alias = found.table
	if next, after := r.At(i+1), r.At(i+2); next.Is(sqltext.KwAs) {
		i, found.alias = i+2, r.NameAt(i+2)
	} else if next.IsName() && !next.Is(sqltext.KwSet) && (after.Is(sqltext.KwSet) || after.Is(sqltext.KwUsing)) {
		i, found.alias = i+1, r.NameAt(i+1)
	}
	return found, i
}

// items splits at commas outside brackets, up to the end of the list.
func (r reader) items() (items []reader) {
	start, depth, cases := r.from, 0, 0
	for i := r.from; i < r.to && r.steps >= 0; i++ {
		r.steps--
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
	return slices.Contains(listEnders, token.Word)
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

// column is a watched column, and its place in a list.
type column struct {
	name  string
	place int
}

func (r reader) watched(list []reader) (watched []column) {
	for place, item := range list {
		if name := r.NameAt(item.from); name != "" && r.watches(r.table, name) {
			watched = append(watched, column{name, place})
		}
	}
	return watched
}

// fill notes a row of values. If it is nil, they are unknown.
func (r reader) fill(watched []column, values []reader) {
	// An item that ends in * fills any number of columns.
	if star := slices.IndexFunc(values, func(value reader) bool { return r.At(value.to-1).Kind == sqltext.Operator }); star >= 0 {
		values = values[:star]
	}
	if r.steps -= len(watched); r.steps < 0 {
		return
	}
	for _, c := range watched {
		if c.place < len(values) {
			r.note(c.name, values[c.place].evaluate(""))
		} else {
			r.note(c.name, unknown(whyComputed))
		}
	}
}

func (r reader) insert() {
	list, rest := r.row()
	if list == nil {
		if !r.At(r.from).Is(sqltext.KwDefault) {
			r.note("", unknown(whyUnnamed))
		}
		return
	}
	watched := r.watched(list)
	if r.NameAt(rest.from) == "overriding" {
		rest.from += len([]string{"OVERRIDING", "SYSTEM", "VALUE"})
	}
	source, items := r.At(rest.from), rest.within(rest.from+1, r.to).items()
	switch {
	case !source.Is(sqltext.KwValues) && !source.Is(sqltext.KwSelect) || r.reachesUnion(items[len(items)-1].to):
		r.fill(watched, nil)
	case source.Is(sqltext.KwSelect):
		r.fill(watched, items)
	default:
		for _, item := range items {
			values, _ := item.row()
			r.fill(watched, values)
		}
	}
}

// reachesUnion reports whether more rows are added to a query whose list ends at token i.
func (r reader) reachesUnion(i int) bool {
	for i < r.to && r.Tokens[i].Kind == sqltext.Bare && !r.Tokens[i].Is(sqltext.KwUnion) && !r.Tokens[i].Is(sqltext.KwWhen) {
		items := r.within(i+1, r.to).items()
		i = items[len(items)-1].to
	}
	return r.At(i).Is(sqltext.KwUnion)
}

func (r reader) assign() {
	for _, item := range r.items() {
		if list, rest := item.row(); list != nil {
			values, _ := rest.within(rest.from+1, rest.to).row()
			r.fill(r.watched(list), values)
		} else if name := r.NameAt(item.from); name != "" && r.watches(r.table, name) {
			r.note(name, item.within(item.from+2, item.to).evaluate(name))
		}
	}
}

func (r reader) copyFrom() {
	list, rest := r.row()
	if !r.At(rest.from).Is(sqltext.KwFrom) {
		return
	}
	if list == nil {
		r.note("", unknown(whyCopied))
	}
	for _, c := range r.watched(list) {
		r.note(c.name, unknown(whyCopied))
	}
}

func (r reader) note(column string, n number) {
	if len(r.found) > maxAmounts {
		r.steps = -1
		return
	}
	i := slices.IndexFunc(r.found, func(a policy.Amount) bool { return a.Table == r.table && a.Column == column })
	if i < 0 {
		i, r.found = len(r.found), append(r.found, policy.Amount{Table: r.table, Column: column, Value: math.Inf(-1)})
	}
	switch amount := &r.found[i]; {
	case n.unknown != "":
		amount.Unknown = n.unknown
	case n.null:
	case math.IsNaN(n.value): // the server sorts it above every number
		amount.Value = math.Inf(1)
	default:
		amount.Value = max(amount.Value, n.value)
	}
}
