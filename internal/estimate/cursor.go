package estimate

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
	query   *part
	attempt timing.Attempt
	spent   atomic.Int64
	// reported is the time that the history has heard of, or -1 once it has heard all. It belongs to finish.
	reported time.Duration
	// running counts the fetches that have started and not finished.
	running atomic.Int64
}

// remainder is the query's estimate, less the time that earlier fetches took.
func (c *cursor) remainder() timing.Estimate {
	left := c.attempt.Estimate
	left.Prediction = left.Less(time.Duration(c.spent.Load()))
	return left
}

// weight orders cursors by what they have left to do, the closed ones first.
func (c *cursor) weight() time.Duration {
	if c.query == nil {
		return -1
	}
	return c.remainder().Time
}

// cursors keeps the closed ones too, since most clients use a name again.
type cursors map[string]*cursor

func (c cursors) open(name string) *cursor {
	if found := c[name]; found != nil && found.query != nil {
		return found
	}
	return nil
}

func (c cursors) close(name string, all bool) {
	if found := c[name]; found != nil {
		found.query = nil
	}
	if all {
		for _, found := range c {
			found.query = nil
		}
	}
}

// declare makes room by forgetting the cursor with the least left to do.
func (c *cursors) declare(name string, query *part) *cursor {
	switch old := (*c)[name]; {
	case old != nil && old.running.Load() == 0:
		old.query, old.attempt, old.reported = query, timing.Attempt{}, 0
		old.spent.Store(0)
		return old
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
	(*c)[name] = &cursor{query: query}
	return (*c)[name]
}

// finish reports the query's time once the cursor is at its end, and until then
// a lower bound whenever that has doubled.
func (c *cursor) finish(predictor *timing.Predictor, outcome proxy.Outcome, toEnd bool) {
	spent := time.Duration(c.spent.Add(int64(outcome.Elapsed)))
	switch {
	case c.reported < 0 || c.attempt.Record() == nil:
	case outcome.Result == proxy.Completed && (toEnd || outcome.Rows == 0):
		predictor.Finish(&c.attempt, spent, false)
		c.reported = -1
	case spent > 2*c.reported:
		predictor.Finish(&c.attempt, spent, true)
		c.reported = spent
	}
}
