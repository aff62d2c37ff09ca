// Package estimate predicts the run time of a connection's messages. It follows
// names to their queries, tells ordinary values from unusual ones, and fetches
// plans. The entry points are [Work.Read] for a text and [Estimator.Begin] for a message.
package estimate

import (
	"slices"
	"sync"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// Message is a text with its values. All but the Work is on loan.
type Message struct {
	Work    *Work
	SQL     []byte
	Dialect sqltext.Dialect
	Bound   proxy.Values
	// SetsUp is as in [proxy.Effects].
	SetsUp bool
}

// Settings are what a policy asks of estimates.
type Settings struct {
	policy.Timing
	// Thresholds are zero if no rule is worth a look at a message's values.
	Thresholds timing.Thresholds
}

// Estimator serves one connection, or one file of statements. Only Finish may run beside its other methods.
type Estimator struct {
	Predictor      *timing.Predictor
	User, Database string
	// Prepared returns the statement with that name, or a message without Work. It is nil offline.
	Prepared func(name string) Message
	// Wire is nil offline, where Plan, if not nil, is that of the message.
	Wire   proxy.Wire
	Probes *Probes
	Plan   *timing.Plan

	settings *Settings
	message  Message
	// jobs are the message's queries, and declared its new cursors.
	jobs, declared []job
	cuts           [][]byte
	cursors        cursors

	// mu guards the values of the last message, which a run that was known to be fast does not carry.
	mu     sync.Mutex
	gauges timing.Gauges
	gauged *timing.Record
	limits timing.Thresholds
}

// job is a query that a message runs or declares.
type job struct {
	// part is the message's index-th, and query is that or the one that it names.
	*part
	index int
	query *part
	// text is the part whose text can be explained, and prepared is set if it is in another message.
	text     int
	prepared Message
	cursor   *cursor
}

// Measure is what hears of a run's time. Its zero value is for a run that takes none.
// If it has no attempt, it serves for any number of runs.
type Measure struct {
	// cursor is set for a FETCH.
	cursor  *cursor
	toEnd   bool
	record  *timing.Record
	attempt *timing.Attempt
}

// Estimate is what is expected of a message.
type Estimate struct {
	timing.Estimate
	Measure Measure
	// record is the history that a close look rests on.
	record *timing.Record
}

// Begin takes the next message, and returns the kinds of statement that it runs under a name.
func (e *Estimator) Begin(m *Message, settings *Settings) (named sqltext.CommandSet) {
	e.message, e.settings = *m, settings
	e.jobs, e.declared, e.cuts = e.jobs[:0], e.declared[:0], e.cuts[:0]
	parts := m.Work.parts
	for i, p := range parts {
		j := job{part: p, index: i, text: i}
		switch p.kind {
		case runs:
			j.query = p
		case prepares:
		case executes:
			// The server does not know a name yet that this message prepares.
			if earlier := slices.IndexFunc(parts[:i], func(q *part) bool { return q.kind == prepares && q.name == p.name }); earlier >= 0 {
				j.query, j.text = parts[earlier], earlier
			} else if e.Prepared != nil {
				j.prepared = e.Prepared(p.name)
				j.query = j.prepared.Work.onlyQuery()
			}
		case declares:
			declared := j
			declared.query, declared.cursor = p, e.cursors.declare(p.name, p)
			if e.declared = append(e.declared, declared); p.toEnd {
				j.query = p
			}
		case fetches:
			if j.cursor = e.cursors.open(p.name); j.cursor != nil {
				j.query = j.cursor.query
			}
		case closes:
			e.cursors.close(p.name, p.toEnd)
		}
		if j.query != nil {
			if e.jobs = append(e.jobs, j); p.kind != runs {
				named |= j.query.commands
			}
		}
	}
	return named
}

// onlyQuery returns nil unless the work is one query, or its PREPARE.
func (w *Work) onlyQuery() *part {
	if w == nil || len(w.parts) != 1 || w.parts[0].kind != runs && w.parts[0].kind != prepares {
		return nil
	}
	return w.parts[0]
}

// End lets go of the message.
func (e *Estimator) End() {
	const kept = 32
	if e.message, e.Plan = (Message{}), nil; len(e.jobs)+len(e.declared)+len(e.cuts) > kept {
		e.jobs, e.declared, e.cuts = nil, nil, nil
	}
	clear(e.jobs)
	clear(e.declared)
	clear(e.cuts)
}

// Usual gives the estimate, without allocating, unless the message needs [Estimator.Predict].
func (e *Estimator) Usual(out *Estimate) bool {
	if *out = (Estimate{}); len(e.declared) > 0 || e.Plan != nil {
		return false
	}
	if len(e.jobs) == 0 {
		return true
	}
	if slices.ContainsFunc(e.jobs, func(j job) bool { return j.kind == fetches }) {
		return false
	}
	record := e.record()
	if out.Measure.record = record; e.settings.Thresholds == (timing.Thresholds{}) {
		if out.Time = record.Typical(); out.Time > 0 {
			out.Source = timing.FromHistory
		}
		return true
	}
	var known bool
	out.Estimate, known = record.KnownFast(e.gauge(record), e.settings.Thresholds)
	return known
}

// gauge reads the message's values, which are for that record.
func (e *Estimator) gauge(record *timing.Record) *timing.Gauges {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.gauges.Count, e.gauges.Listed, e.gauged, e.limits = 0, 0, record, e.settings.Thresholds
	e.message.gauge(&e.gauges)
	for i := range e.jobs {
		if prepared := &e.jobs[i].prepared; prepared.Work != nil {
			prepared.gauge(&e.gauges)
		}
	}
	return &e.gauges
}

// record returns the history of the message's one query. Several have one of their own.
func (e *Estimator) record() *timing.Record {
	if len(e.jobs) == 1 {
		return e.recordOf(e.jobs[0].query.query)
	}
	all := &e.message.Work.whole
	for i := range e.jobs {
		if j := &e.jobs[i]; j.kind != runs { // names are masked in the message's shape
			all = &query{shape: sqltext.ShapeIDOf(slices.Concat(all.shape[:], j.query.shape[:])), label: all.label}
		}
	}
	return e.recordOf(all)
}

func (e *Estimator) key(q *query) timing.Key {
	return timing.Key{Shape: q.shape, User: e.User, Database: e.Database}
}

func (e *Estimator) recordOf(q *query) *timing.Record {
	return e.Predictor.Record(e.key(q), q.label, &q.record)
}
