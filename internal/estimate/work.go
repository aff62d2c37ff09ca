package estimate

import (
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/timing"
)

// Work is what a text asks of the server, whatever its values. It may be shared.
type Work struct {
	parts []*part
	// whole stands for all the parts together.
	whole query
	// gauges are the values that may decide the time, and listed counts the others.
	gauges []gauge
	listed int
}

// query is something that has a history.
type query struct {
	shape sqltext.ShapeID
	// text is the shape's, and label what the history shows of it.
	text, label string
	record      atomic.Pointer[timing.Record]
}

func (q *query) name(shape sqltext.ShapeID, text string) {
	const labelSize = 200
	q.shape, q.text, q.label = shape, text, eventlog.Abridge(text, labelSize)
}

// partKind is what a statement does with a query.
type partKind uint8

const (
	runs     partKind = iota // also under EXPLAIN ANALYZE, COPY or CREATE TABLE AS
	executes                 // runs the one that was prepared under a name
	fetches                  // runs the one that was declared under a name
	prepares
	declares
	closes
)

// part is a statement of a message that takes time, now or later.
type part struct {
	// query and commands are those of the query itself, without what wraps it.
	*query
	commands sqltext.CommandSet
	kind     partKind
	name     string
	// from and to are the query's tokens, and explainable is set if a plan may be fetched for them.
	from, to    int
	explainable bool
	// byKey is set if it locks rows that it finds by equality alone.
	byKey bool
	// toEnd is set for FETCH ALL, CLOSE ALL, and a cursor WITH HOLD, which runs to its end at commit.
	toEnd bool
}

const (
	// maxParts bounds the statements of a message that are estimated one by one.
	maxParts = 256
	// instantCommands take no time that a rule could save by stopping them.
	instantCommands = sqltext.TransactionControl | 1<<sqltext.CmdSet | 1<<sqltext.CmdShow | 1<<sqltext.CmdDiscard |
		1<<sqltext.CmdDeallocate | 1<<sqltext.CmdListen
)

// Read finds the work in a lexed text, and returns the values that t had been asked for.
// It then lexes each query again in t, so that a large text needs its memory only once.
func (w *Work) Read(t *sqlsyntax.Text) (read sqltext.ValueMask) {
	statements := t.Statements()
	var texts [][]byte
	for _, statement := range statements {
		if len(w.parts) == maxParts {
			break
		}
		p := partOf(t, statement)
		if p == nil {
			continue
		}
		var text []byte
		if p.query = &w.whole; len(statements) > 1 || p.from > statement.From {
			p.query, text = new(query), t.SQL[t.Tokens[p.from].Start:t.Tokens[p.to-1].End]
		}
		w.parts, texts = append(w.parts, p), append(texts, text)
	}
	w.findGauges(t)
	read = t.ValueMask()
	for i, text := range texts {
		if p := w.parts[i]; text != nil && p.kind != executes && p.kind != fetches && p.kind != closes && t.Lex(text, t.Dialect) == nil {
			shape := t.AppendShape(nil)
			p.query.name(sqltext.ShapeIDOf(shape), string(shape))
		}
	}
	return read
}

// Name gives the shape of the whole text.
func (w *Work) Name(shape sqltext.ShapeID, text string) { w.whole.name(shape, text) }

// Bytes is about the memory that the work holds beyond its own size.
func (w *Work) Bytes() int {
	size := len(w.parts)*int(unsafe.Sizeof(part{})) + cap(w.gauges)*int(unsafe.Sizeof(gauge{})) + len(w.whole.label)
	if len(w.parts) > 0 && w.parts[0].query != &w.whole {
		size += len(w.parts)*int(unsafe.Sizeof(query{})) + len(w.whole.text)
	}
	return size
}

// partOf returns nil for a statement that takes no time, or only the client's.
func partOf(t *sqlsyntax.Text, statement sqltext.Statement) *part {
	if instantCommands.Has(statement.Command) || !Runs(t, statement) || CopiesFromClient(t, statement) {
		return nil
	}
	p, query := &part{from: statement.From, to: statement.To}, statement
	if from, to := innerQuery(t, statement); from > 0 {
		p.from, p.to, query = from, to, t.Classify(from, to)
	}
	p.commands, p.explainable = query.Commands, sqltext.QueriesAndWrites.Has(query.Command)
	switch p.byKey = locksByKey(t, query); {
	case statement.Command == sqltext.CmdPrepare:
		p.kind, p.name = prepares, t.NameAt(statement.From+1)
	case statement.Command == sqltext.CmdDeclare:
		p.kind, p.name, p.toEnd = declares, t.NameAt(statement.From+1), HoldsCursor(t, statement)
	case statement.Command == sqltext.CmdFetch:
		p.kind, p.name, p.toEnd = fetches, t.NameAt(statement.To-1), holds(t.Tokens[statement.From:statement.To], sqltext.KwAll)
	case statement.Command == sqltext.CmdClose:
		p.kind, p.name, p.toEnd = closes, t.NameAt(statement.To-1), t.At(statement.To-1).Is(sqltext.KwAll)
	case query.Command == sqltext.CmdExecute:
		// EXPLAIN EXECUTE evaluates the arguments, so they must call nothing.
		p.kind, p.name, p.explainable = executes, t.NameAt(p.from+1), true
		for i := p.from + 3; i < p.to; i++ {
			p.explainable = p.explainable && t.Tokens[i].Kind != sqltext.Open && t.Tokens[i].Kind != sqltext.Dot
		}
	}
	return p
}

// locksByKey reports whether a statement is an UPDATE, DELETE or SELECT FOR UPDATE
// whose WHERE is made of equalities, and which holds no other query or call.
func locksByKey(t *sqlsyntax.Text, s sqltext.Statement) bool {
	locks, filters := s.Command == sqltext.CmdUpdate || s.Command == sqltext.CmdDelete, false
	for i := s.From + 1; i < s.To; i++ {
		switch token, before := t.Tokens[i], t.Tokens[i-1]; {
		case token.Is(sqltext.KwWhere):
			filters = true
		case token.Is(sqltext.KwFor):
			locks = locks || s.Command == sqltext.CmdSelect
		case token.Is(sqltext.KwSelect), token.Is(sqltext.KwJoin), token.Kind == sqltext.Open && before.IsIdentifier() && !t.Spells(i-1, "now", "coalesce"),
			filters && (token.Kind == sqltext.Operator && string(t.Source(token)) != "=" || t.Spells(i, "or", "between", "like", "ilike", "in", "any", "not")):
			return false
		}
	}
	return locks && filters
}

func holds(tokens []sqltext.Token, word sqltext.Word) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return token.Is(word) })
}

// innerQuery returns the tokens of the query that a statement wraps, or zeros.
func innerQuery(t *sqlsyntax.Text, s sqltext.Statement) (from, to int) {
	if s.Command != sqltext.CmdCreate {
		return s.Inner, s.InnerEnd
	}
	const longestHead = 4 // CREATE GLOBAL TEMPORARY TABLE
	fills := holds(t.Tokens[s.From:min(s.From+longestHead, s.To)], sqltext.KwTable) || t.Spells(s.From+1, "materialized")
	if to = s.To; t.Spells(to-1, "data") && t.At(to-2).Is(sqltext.KwWith) {
		to -= 2
	} else if t.Spells(to-1, "data") && t.Spells(to-2, "no") {
		fills = false
	}
	for i := s.From; fills && i+1 < to; i++ {
		if t.Tokens[i].Kind == sqltext.Open {
			i = t.Closing(i, to)
		} else if t.Tokens[i].Is(sqltext.KwAs) {
			return i + 1, to
		}
	}
	return 0, 0
}

// HoldsCursor reports whether a statement is DECLARE ... WITH HOLD.
func HoldsCursor(t *sqlsyntax.Text, s sqltext.Statement) bool {
	return s.Command == sqltext.CmdDeclare && holds(t.Tokens[s.From:max(s.Inner, s.From)], sqltext.KwWith)
}

// CopiesFromClient reports whether a statement is a COPY FROM with no file or
// program. STDOUT there means the client too.
func CopiesFromClient(t *sqlsyntax.Text, s sqltext.Statement) bool {
	for i := s.From; i < s.To && s.Command == sqltext.CmdCopy && s.Inner == 0; i++ {
		if t.Tokens[i].Is(sqltext.KwFrom) && t.At(i+1).Kind == sqltext.Bare {
			return true
		}
	}
	return false
}

// Runs is false for an EXPLAIN that only plans its query.
func Runs(t *sqlsyntax.Text, s sqltext.Statement) bool {
	on := s.Command != sqltext.CmdExplain
	for i := s.From; i < s.Inner && s.Command == sqltext.CmdExplain; i++ {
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
