package guard

import (
	"sync/atomic"
	"time"

	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// maxCursors bounds what a connection remembers. Cursors that ended with their
// transaction stay until they are crowded out.
const maxCursors = 64

// cursor is a declared query, whose time is spent by FETCH.
type cursor struct {
	// query is nil once the cursor is closed.
	query *part
	*fetchNotes
	spent atomic.Int64
	// reported is the time that the history has heard of, or -1 once it has heard all. It belongs to finish.
	reported time.Duration
	// running counts the fetches that have started and not finished.
	running atomic.Int64
}

// fetchNotes are the notes of a cursor's runs, with the attempt that they report to.
type fetchNotes struct {
	attempt   timing.Attempt
	some, all fetch
}

// fetch is a FETCH or MOVE.
type fetch struct {
	cursor  *cursor
	attempt *timing.Attempt
	all     bool
}

// expect sets the attempt for the fetches to come. Earlier ones keep theirs.
func (c *cursor) expect(attempt *timing.Attempt) {
	n := &fetchNotes{attempt: *attempt}
	n.some, n.all = fetch{c, &n.attempt, false}, fetch{c, &n.attempt, true}
	c.fetchNotes = n
}

func (c *cursor) note(all bool) *fetch {
	if all {
		return &c.all
	}
	return &c.some
}

// remainder is the query's attempt, less the time that earlier fetches took.
func (c *cursor) remainder() timing.Attempt {
	left := c.attempt
	left.Prediction = left.Less(time.Duration(c.spent.Load()))
	return left
}

// weight orders cursors by what they have left to do, the closed ones first.
func (c *cursor) weight() time.Duration {
	if c.query == nil {
		return -1
	}
	return c.attempt.Less(time.Duration(c.spent.Load())).Time
}

// cursors keeps the closed ones too, since most clients use a name again.
type cursors map[string]*cursor

func (c cursors) open(name string) *cursor {
	if found := c[name]; found != nil && found.query != nil {
		return found
	}
	return nil
}

func (c cursors) close(name string) {
	if found := c[name]; found != nil {
		found.query = nil
	}
}

// declare makes room by forgetting the cursor with the least left to do.
func (c *cursors) declare(name string, query *part, attempt *timing.Attempt) {
	old := (*c)[name]
	switch {
	case old != nil && old.running.Load() == 0:
		old.query, old.attempt, old.reported = query, *attempt, 0
		old.spent.Store(0)
		return
	case *c == nil:
		*c = cursors{}
	case old == nil && len(*c) >= maxCursors:
		var lightest string
		for other, kept := range *c {
			if (*c)[lightest] == nil || kept.weight() < (*c)[lightest].weight() {
				lightest = other
			}
		}
		delete(*c, lightest)
	}
	declared := &cursor{query: query}
	declared.expect(attempt)
	(*c)[name] = declared
}

// countFetch adds to the running fetches of a cursor, if the note is of one.
func countFetch(note any, change int64) {
	switch note := note.(type) {
	case *fetch:
		note.cursor.running.Add(change)
	case *followedRun:
		countFetch(note.measure, change)
	case *controlledRun:
		countFetch(note.measure, change)
	}
}

// finish reports the query's time once the cursor is at its end, and until then
// a lower bound whenever that has doubled.
func (f *fetch) finish(predictor *timing.Predictor, outcome proxy.Outcome) {
	c := f.cursor
	spent := time.Duration(c.spent.Add(int64(outcome.Elapsed)))
	switch {
	case c.reported < 0:
	case outcome.Result == proxy.Completed && (f.all || outcome.Rows == 0):
		predictor.Finish(f.attempt, spent, false)
		c.reported = -1
	case spent > 2*c.reported:
		predictor.Finish(f.attempt, spent, true)
		c.reported = spent
	}
}
