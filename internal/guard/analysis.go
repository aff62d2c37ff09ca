package guard

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/profile"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

var errUnknownEncoding = errors.New("the client's encoding is unknown to pgmoat: connect with client_encoding=UTF8")

// analysis is all that a text tells by itself, whoever sends it. It is cached
// and shared, so only its atomic fields change.
type analysis struct {
	key        string // empty if it is not cached
	generation uint64
	// values are those that every text with this analysis has in common.
	values sqltext.ValueMask

	// unreadable is why the text could not be lexed.
	unreadable error
	shape      sqltext.ShapeID
	score      float64
	contents
	form profile.Form
	// runs holds those that serve for any text with this analysis.
	runs [sharedRuns]atomic.Pointer[run]
	work estimate.Work

	shapeText string
	finding   string
	decidedBy detector.Decider

	description atomic.Pointer[description]
	structure   atomic.Pointer[policy.Structure]
	variant     atomic.Pointer[variant]
	// compared counts the times that the profile was asked about it as an attack.
	compared atomic.Uint32
	prepared atomic.Pointer[preparedText]
	// writesNoAmount is set once the text is known to write no column whose value a rule limits.
	writesNoAmount atomic.Bool
	// parses is set once the server's parser has accepted it.
	parses atomic.Bool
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

// decoded returns the text in UTF-8, for which it may use buffer.
func (in source) decoded(buffer *[]byte) source {
	return source{sql: in.dialect.Encoding.Decode(buffer, in.sql), dialect: sqltext.Dialect{BackslashEscapes: in.dialect.BackslashEscapes}}
}

// chunks yields a huge script in parts, so that its tokens are never all in memory, and any other text whole.
func (in source) chunks(yield func(source) bool) {
	if len(in.sql) < hugeText {
		yield(in)
		return
	}
	in = in.decoded(new([]byte))
	for sql := range sqltext.Chunks(in.sql, in.dialect, largeText/2) {
		if !yield(source{sql: sql, dialect: in.dialect}) {
			return
		}
	}
}

// shortText is the size up to which a connection keeps the memory for a text's key.
const shortText = 2 << 10

// analyse returns the analysis of a text, from the cache if it can.
func (r *Rules) analyse(in source, f *sqltext.Skeleton) *analysis {
	switch {
	case in.unknownEncoding && sqltext.DependsOnDialect(in.sql):
		return &analysis{generation: r.generation, unreadable: errUnknownEncoding}
	case len(in.sql) >= largeText:
		a := r.analyseAfresh(in)
		a.values = sqltext.AllValues // it is never shared
		return a
	case len(in.sql) > shortText || in.dialect.Encoding != 0:
		s := takeScratch(in.sql)
		defer releaseScratch(s, in.sql)
		in, f = in.decoded(&s.decoded), &s.skeleton
	}
	a, keyed := r.cache.find(f, in.sql, in.dialect)
	if a == nil {
		a = r.analyseAfresh(in)
		r.cache.keep(f, in.sql, keyed, a)
	}
	return a
}

func (r *Rules) analyseAfresh(in source) *analysis {
	a := &analysis{generation: r.generation}
	if len(in.sql) >= hugeText {
		r.analyseChunks(a, in)
	} else {
		a.unreadable = lexed(in, func(s *scratch) {
			a.take(r.Model.Score(&s.text, &s.detector))
			a.shapeAndForm(s)
			a.add(&s.text)
			a.values = a.work.Read(&s.text)
		})
	}
	a.complete()
	return a
}

func (a *analysis) take(result detector.Result) {
	a.score, a.finding, a.decidedBy = result.Score, result.Reason, result.DecidedBy
}

// name takes the shape, whose text is kept unless it holds a value.
func (a *analysis) name(shape []byte, holdsValue bool) {
	if a.shape = sqltext.ShapeIDOf(shape); !holdsValue {
		a.shapeText = string(shape)
	}
	a.work.Name(a.shape, a.shapeText)
}

// analyseChunks gives a huge script the score of its worst chunk. What a message
// may hold depends on how it starts, so each is scored behind a text that stands for those before it.
func (r *Rules) analyseChunks(a *analysis, in source) {
	var shape []byte
	lead, holdsValue := "", false
	for chunk := range in.chunks {
		first, scored := a.statements == 0, chunk
		if lead != "" {
			scored.sql = slices.Concat([]byte(lead), chunk.sql)
		}
		score := func(s *scratch) {
			if result := r.Model.Score(&s.text, &s.detector); first || result.Score > a.score {
				a.take(result)
				a.description.Store(s.describe(result, r.Model))
			}
			lead = r.Model.Lead(&s.detector)
		}
		if len(scored.sql) > len(chunk.sql) {
			_ = lexed(scored, score) // the chunk's own error follows
		}
		a.unreadable = lexed(chunk, func(s *scratch) {
			t := &s.text
			if len(scored.sql) == len(chunk.sql) {
				score(s)
			}
			if len(t.Statements()) == 0 {
				return
			}
			if first {
				shape = make([]byte, 0, len(in.sql))
			} else {
				shape = append(shape, " ; "...)
			}
			shape, holdsValue = t.AppendShape(shape), holdsValue || t.SetsWordValue()
			if a.add(t); first {
				a.work.Read(t)
				a.shapeAndForm(s) // the whole script's shape replaces this one
			}
		})
		if a.unreadable != nil {
			return
		}
	}
	a.name(shape, holdsValue)
}
