package guard

import (
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/timing"
)

// partKind is what a statement does with a query.
type partKind uint8

const (
	runs     partKind = iota // also under EXPLAIN ANALYZE or COPY
	executes                 // runs the one that was prepared under a name
	fetches                  // runs the one that was declared under a name
	prepares
	declares
	closes
)

// part is a statement of a message that takes time, now or later.
type part struct {
	kind partKind
	name string
	// shape, text and commands are those of the query itself, without what wraps it.
	shape    sqltext.ShapeID
	text     string
	commands sqltext.CommandSet
	// from and to are the query's tokens, and explainable is set if a plan may be fetched for them.
	from, to    int
	explainable bool
	// whole is set for FETCH ALL, and for a cursor WITH HOLD, which runs to its end at commit.
	whole bool
	// afterSetup is set if something before it must precede the transaction's first query.
	afterSetup bool

	record atomic.Pointer[timing.Record]
}

const (
	// maxParts bounds the statements of a message that are estimated one by one.
	maxParts = 256
	// instantCommands take no time that a rule could save by stopping them.
	instantCommands = sqltext.TransactionControl | 1<<sqltext.CmdSet | 1<<sqltext.CmdShow | 1<<sqltext.CmdDiscard |
		1<<sqltext.CmdDeallocate | 1<<sqltext.CmdListen
)

// findParts fills in a.parts and a.values, once the rest of the analysis is done. It lexes
// each query again in t, so that a large text needs its memory only once.
func (a *analysis) findParts(t *sqlsyntax.Text) {
	type query struct {
		*part
		sql []byte
	}
	var queries []query
	afterSetup := false
	for _, statement := range t.Statements() {
		if len(a.parts) == maxParts {
			break
		}
		if p := partOf(t, statement); p != nil {
			p.afterSetup = afterSetup
			switch {
			case p.kind == executes || p.kind == fetches || p.kind == closes:
			case a.statements == 1 && p.from == statement.From:
				p.shape, p.text = a.shape, a.shapeText
			default:
				queries = append(queries, query{p, t.SQL[t.Tokens[p.from].Start:t.Tokens[p.to-1].End]})
			}
			a.parts = append(a.parts, p)
		}
		afterSetup = afterSetup || setsUpTransaction(t, statement)
	}
	a.values = t.ValueMask()
	for _, q := range queries {
		if t.Lex(q.sql, t.Dialect) == nil {
			text := t.AppendShape(nil)
			q.shape, q.text = sqltext.ShapeIDOf(text), string(text)
		}
	}
}

// partsBytes is the memory that the parts hold.
func (a *analysis) partsBytes() int {
	size := len(a.parts) * int(unsafe.Sizeof(part{}))
	if len(a.parts) > 0 && a.parts[0].shape != a.shape {
		size += len(a.shapeText)
	}
	return size
}

// partOf returns nil for a statement that takes no time.
func partOf(t *sqlsyntax.Text, statement sqltext.Statement) *part {
	if instantCommands.Has(statement.Command) || statement.Command == sqltext.CmdExplain && !analyses(t, statement) {
		return nil
	}
	p, query := &part{from: statement.From, to: statement.To}, statement
	if statement.Inner > 0 {
		p.from, p.to = statement.Inner, statement.InnerEnd
		query = t.Classify(p.from, p.to)
	}
	p.commands, p.explainable = query.Commands, sqltext.QueriesAndWrites.Has(query.Command)
	tokens := t.Tokens[statement.From:statement.To]
	switch {
	case statement.Command == sqltext.CmdPrepare:
		p.kind, p.name = prepares, t.NameAt(statement.From+1)
	case statement.Command == sqltext.CmdDeclare:
		p.kind, p.name = declares, t.NameAt(statement.From+1)
		p.whole = slices.ContainsFunc(t.Tokens[statement.From:p.from], func(token sqltext.Token) bool { return token.Is(sqltext.KwWith) })
	case statement.Command == sqltext.CmdFetch:
		p.kind, p.name = fetches, t.NameAt(statement.To-1)
		p.whole = slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return token.Is(sqltext.KwAll) })
	case statement.Command == sqltext.CmdClose:
		p.kind, p.name, p.whole = closes, t.NameAt(statement.To-1), t.At(statement.To-1).Is(sqltext.KwAll)
	case query.Command == sqltext.CmdExecute:
		// EXPLAIN EXECUTE evaluates the arguments, so they must call nothing.
		p.kind, p.name, p.explainable = executes, t.NameAt(p.from+1), true
		for i := p.from + 3; i < p.to; i++ {
			p.explainable = p.explainable && t.Tokens[i].Kind != sqltext.Open && t.Tokens[i].Kind != sqltext.Dot
		}
	}
	return p
}

// analyses reports whether an EXPLAIN runs its query.
func analyses(t *sqlsyntax.Text, statement sqltext.Statement) (on bool) {
	for i := statement.From; i < statement.Inner; i++ {
		if name := t.NameAt(i); name == "analyze" || name == "analyse" {
			switch setting := t.NameAt(i + 1); {
			case t.At(i+1).Kind == sqltext.Number, t.At(i+1).Kind == sqltext.String:
				on = !slices.Contains([]string{"0", "false", "off"}, strings.ToLower(string(t.AppendValue(nil, t.Tokens[i+1]))))
			default:
				on = setting != "false" && setting != "off"
			}
		}
	}
	return on
}

// setsUpTransaction reports whether a statement would fail, or lose its point,
// if a plan had already fixed the transaction's snapshot.
func setsUpTransaction(t *sqlsyntax.Text, statement sqltext.Statement) bool {
	if statement.Command != sqltext.CmdSet {
		return statement.Command == sqltext.CmdBegin || statement.Command == sqltext.CmdLock
	}
	return strings.HasPrefix(strings.ToLower(t.NameAt(statement.From+1)), "transaction") ||
		strings.HasPrefix(strings.ToLower(t.NameAt(statement.From+2)), "transaction")
}
