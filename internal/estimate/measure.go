package estimate

import (
	"math/bits"
	"time"

	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// Once reports whether the measure is for one message only.
func (m Measure) Once() bool { return m.attempt != nil }

// Pace reports whether a run should be timed by itself, even in a pipeline, or else about how long it takes.
func (m Measure) Pace() (watch bool, expected time.Duration) {
	if m.record == nil || m.record.NeedsWatch() {
		return m != Measure{}, 0
	}
	return false, 1 << bits.Len64(uint64(m.record.Typical())) // rounded, so that it seldom changes
}

// Works reports whether a long run would be work, and not only a wait for a lock.
func (m Measure) Works() bool {
	switch {
	case m.attempt != nil:
		return !m.attempt.IsLookup()
	case m.record != nil:
		return !m.record.IsLookup()
	}
	return m.cursor != nil
}

// Prediction returns what is expected now, with its range.
func (m Measure) Prediction() timing.Prediction {
	switch {
	case m.attempt != nil:
		return m.attempt.Prediction
	case m.record != nil:
		return m.record.Usual()
	}
	return timing.Prediction{}
}

// WithRange returns the prediction with its range, which the usual one is made without.
func (e *Estimate) WithRange() timing.Prediction {
	p := e.Prediction
	if p.High == 0 {
		usual := e.Measure.Prediction()
		p.Low, p.High = usual.Low, usual.High
	}
	p.Low, p.High = min(p.Low, p.Time), max(p.High, p.Time)
	return p
}

// Start must come before each run that is sent to the server, and Finish after.
func (m Measure) Start() {
	if m.cursor != nil {
		m.cursor.running.Add(1)
	}
}

// Finish tells the history of a run.
func (e *Estimator) Finish(m Measure, outcome *proxy.Outcome) {
	if m.cursor != nil {
		defer m.cursor.running.Add(-1)
	}
	switch cutShort := outcome.Result != proxy.Completed; {
	case outcome.Result == proxy.Skipped:
	case m.cursor != nil:
		m.cursor.finish(e.Predictor, *outcome, m.toEnd)
	case m.attempt != nil:
		e.Predictor.Finish(m.attempt, outcome.Elapsed, cutShort)
	case m.record == nil:
	case outcome.Exact:
		if outcome.Elapsed > timing.Instant {
			e.checkSurprise(m.record, outcome.Elapsed)
		}
		e.Predictor.Observe(m.record, outcome.Elapsed, cutShort)
	default:
		m.record.Suspect(outcome.Elapsed) // it is only an upper bound
	}
}

// checkSurprise blames the last message's values. In a pipeline those may be
// another run's, which then costs one plan too many.
func (e *Estimator) checkSurprise(record *timing.Record, took time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.limits; t.Time > 0 && took > t.Time/2 {
		if e.gauged == record {
			record.Surprise(&e.gauges, t)
		} else {
			record.Surprise(nil, t)
		}
	}
}
