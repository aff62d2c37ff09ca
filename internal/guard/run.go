package guard

import (
	"math/rand/v2"
	"slices"

	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/throttle"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// run is a statement that may go to the server, and all that is to happen when it
// does. The proxy hands it back with each answer. It does not change, so one
// that holds nothing particular to a message serves every connection.
type run struct {
	common
	// overruns and bounds are as in [policy.Decision].
	overruns []*policy.Rule
	bounds   []policy.Match
	*particular
}

// common is what runs must have in common to be one.
type common struct {
	terms    proxy.Terms
	analysis *analysis
	measure  estimate.Measure
	// timedBy has the timeout, and wouldTime one that is only monitored.
	timedBy, wouldTime *policy.Rule
}

// particular is what belongs to one message.
type particular struct {
	// events have been logged, and wait for the server's answer. matches is how many rules the first was for.
	events  []*eventlog.Event
	matches int
	// throttles are in order of name, so that two clients never wait for each other's
	// slot. about is the event that theirs start from.
	throttles []*policy.Rule
	about     *eventlog.Event
	// slots are held by one execution, which has a copy of the run.
	slots []*throttle.Slot
}

// Terms implements [proxy.Run].
func (r *run) Terms() *proxy.Terms { return &r.terms }

// runOf returns nil for a nil run.
func runOf(r proxy.Run) *run {
	ours, _ := r.(*run)
	return ours
}

// sharedRuns is how many an analysis keeps: those of a Parse and a Bind, for each of a few roles.
const sharedRuns = 8

// keep returns a lasting run like the draft, whose slices are on loan. Most often one exists already.
func (a *analysis) keep(draft *run) *run {
	shared, place := draft.particular == nil && !draft.measure.Once(), 0
	for ; shared && place < sharedRuns; place++ {
		r := a.runs[place].Load()
		if r == nil {
			break
		}
		if r.common == draft.common && slices.Equal(r.overruns, draft.overruns) && slices.Equal(r.bounds, draft.bounds) {
			return r
		}
	}
	r := &run{draft.common, slices.Clone(draft.overruns), slices.Clone(draft.bounds), draft.particular}
	if place == sharedRuns {
		place = rand.IntN(sharedRuns)
	}
	if shared {
		a.runs[place].Store(r)
	}
	return r
}

// unlogged returns a run that stands for nothing but the analysis.
func (a *analysis) unlogged() *run { return a.keep(&run{common: common{analysis: a}}) }
