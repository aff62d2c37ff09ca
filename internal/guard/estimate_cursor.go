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
	query   *part
	attempt *timing.Attempt
	spent   atomic.Int64
	// reported is the time that the history has heard of, or -1 once it has heard all. It belongs to finish.
	reported time.Duration
}

type cursors map[string]*cursor

func (c cursors) drop(name string) { delete(c, name) }

// keep makes room by forgetting the cursor with the least left to do.
func (c *cursors) keep(name string, declared *cursor) {
	if *c == nil {
		*c = cursors{}
	}
	if len(*c) >= maxCursors {
		var lightest string
		for other, open := range *c {
			if (*c)[lightest] == nil || open.remainder().Time < (*c)[lightest].remainder().Time {
				lightest = other
			}
		}
		c.drop(lightest)
	}
	(*c)[name] = declared
}

// remainder is the query's attempt, less the time that earlier fetches took.
func (c *cursor) remainder() *timing.Attempt {
	left := *c.attempt
	left.Prediction = left.Less(time.Duration(c.spent.Load()))
	return &left
}

// fetch is one FETCH or MOVE.
type fetch struct {
	cursor  *cursor
	attempt *timing.Attempt
	all     bool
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
