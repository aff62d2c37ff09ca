package guard

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// analysis is all that a text tells by itself, whoever sends it. It is cached
// and shared, so only its atomic fields change.
type analysis struct {
	// These first fields are all that a cleared statement reads, and fill one cache line.
	key        string // empty if it is not cached
	generation uint64
	// values are those that every text with this analysis has in common.
	values     sqltext.ValueMask
	clearances atomic.Pointer[clearance]
	commands   sqltext.CommandSet

	// unreadable is why the text could not be lexed.
	unreadable error
	shape      sqltext.ShapeID
	shapeText  string
	dynamic    bool
	statements int
	// operation is the first statement's command.
	operation sqltext.Command
	score     float64
	finding   string
	decidedBy detector.Decider

	readsCopyData bool
	// names holds what DEALLOCATE and DISCARD drop.
	names []proxy.NameChange
	// executes holds the prepared statements that EXECUTE names.
	executes []string
	parts    []*part

	description atomic.Pointer[description]
	structure   atomic.Pointer[policy.Structure]
	splice      atomic.Pointer[spliceCheck]
	record      atomic.Pointer[timing.Record]
	prepared    atomic.Pointer[preparedText]
	// writesNoAmount is set once the text is known to write no column whose value a rule limits.
	writesNoAmount atomic.Bool
}

// covers reports whether what has been worked out from t holds for every text
// with this analysis, so that it may be kept there.
func (a *analysis) covers(t *sqlsyntax.Text) bool { return t.ValueMask()&^a.values == 0 }

// source is a text and how to read it.
type source struct {
	sql     []byte
	dialect sqltext.Dialect
	// unknownEncoding is set if the server named an encoding that we lack.
	unknownEncoding bool
}

func sourceOf(statement *proxy.Statement) source {
	encoding, known := sqltext.EncodingNamed(statement.Settings.Encoding)
	return source{statement.Text, sqltext.Dialect{BackslashEscapes: statement.Settings.BackslashEscapes, Encoding: encoding}, !known}
}

// scratch is the memory that one analysis works in.
type scratch struct {
	text     sqlsyntax.Text
	inner    sqlsyntax.Text
	detector detector.Scratch
	finder   finder
	decoded  []byte
	out      []byte
}

// largeText is the size from which a text is not cached, and its scratch space not kept.
const largeText = 128 << 10

var (
	scratches = sync.Pool{New: func() any { return new(scratch) }}
	// largeTurns bounds how many large texts hold their tokens at once, and
	// leaves a processor for everyone else.
	largeTurns = make(chan struct{}, min(max(runtime.GOMAXPROCS(0)-1, 1), 4))
)

func takeScratch(sql []byte) *scratch {
	if len(sql) >= largeText {
		largeTurns <- struct{}{}
		return new(scratch)
	}
	s, _ := scratches.Get().(*scratch)
	return s
}

func releaseScratch(s *scratch, sql []byte) {
	if len(sql) >= largeText {
		<-largeTurns
		return
	}
	scratches.Put(s)
}

// shortText is the size up to which a connection keeps the memory for a text's key.
const shortText = 2 << 10

// analyse returns the analysis of a text, from the cache if it can.
func (r *Rules) analyse(in source, f *finder) *analysis {
	if len(in.sql) > shortText || in.dialect.Encoding != 0 || in.unknownEncoding {
		return r.analyseInScratch(in)
	}
	a, keyed := r.cache.find(f, in.sql, in.dialect)
	if a == nil {
		s := takeScratch(in.sql)
		defer releaseScratch(s, in.sql)
		a = r.analyseAfresh(s, in.sql, in.dialect)
		r.cache.keep(f, in.sql, keyed, a)
	}
	return a
}

func (r *Rules) analyseInScratch(in source) *analysis {
	s := takeScratch(in.sql)
	defer releaseScratch(s, in.sql)
	if in.unknownEncoding && sqltext.DependsOnDialect(in.sql) {
		return &analysis{generation: r.generation, unreadable: errUnknownEncoding}
	}
	sql := in.dialect.Encoding.Decode(&s.decoded, in.sql)
	dialect := sqltext.Dialect{BackslashEscapes: in.dialect.BackslashEscapes}
	if len(sql) >= largeText {
		a := r.analyseAfresh(s, sql, dialect)
		a.values = sqltext.AllValues // it is never shared
		return a
	}
	a, keyed := r.cache.find(&s.finder, sql, dialect)
	if a == nil {
		a = r.analyseAfresh(s, sql, dialect)
		r.cache.keep(&s.finder, sql, keyed, a)
	}
	return a
}

func (r *Rules) analyseAfresh(s *scratch, sql []byte, dialect sqltext.Dialect) *analysis {
	t, a := &s.text, &analysis{generation: r.generation}
	if a.unreadable = t.Lex(sql, dialect); a.unreadable != nil {
		return a
	}
	result := r.Model.Score(t, &s.detector)
	a.score, a.finding, a.decidedBy = result.Score, result.Reason, result.DecidedBy
	s.out = t.AppendShape(s.out[:0])
	if a.shape = sqltext.ShapeIDOf(s.out); !t.SetsWordValue() {
		a.shapeText = string(s.out)
	}

	inCode, complete := t.CommandsInCode()
	a.commands, a.dynamic = inCode, !complete
	for i, statement := range t.Statements() {
		if a.statements++; i == 0 {
			a.operation = statement.Command
		}
		a.commands |= statement.Commands
		a.readsCopyData = a.readsCopyData || copiesFromClient(t, statement)
		if change, drops := droppedNames(t, i, statement); drops {
			a.names = append(a.names, change)
		}
		if name := executedName(t, statement); name != "" {
			a.executes = append(a.executes, name)
		}
	}
	a.findParts(t)
	return a
}

// copiesFromClient reports whether a statement is a COPY FROM with no file or
// program. STDOUT there means the client too.
func copiesFromClient(t *sqlsyntax.Text, statement sqltext.Statement) bool {
	if statement.Command != sqltext.CmdCopy || statement.Inner > 0 {
		return false
	}
	for i := statement.From; i < statement.To; i++ {
		if t.Tokens[i].Is(sqltext.KwFrom) && t.At(i+1).Kind == sqltext.Bare {
			return true
		}
	}
	return false
}

// leadingBegin returns the command that opens a transaction, if the text starts
// with one and goes on.
func leadingBegin(sql []byte) string {
	// It stands first, so its start is enough, in any dialect.
	const enough = 4 << 10
	sql = sql[:min(len(sql), enough)]
	s := takeScratch(sql)
	defer releaseScratch(s, sql)
	if s.text.Lex(sql, sqltext.Dialect{}) != nil {
		return ""
	}
	switch statements := s.text.Statements(); {
	case len(statements) < 2 || statements[0].Command != sqltext.CmdBegin:
		return ""
	case s.text.Tokens[statements[0].From].Is(sqltext.KwStart):
		return "START TRANSACTION"
	}
	return "BEGIN"
}
