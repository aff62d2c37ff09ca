package timing

import (
	"math"
	"time"
)

// Attempt is a statement that is not known to be fast, from its prediction to its end.
type Attempt struct {
	Estimate
	// Repeated is set if the shape has run with these very values.
	Repeated bool
	// Gauges and Thresholds, if the caller sets them, let the values become familiar.
	Gauges     Gauges
	Thresholds Thresholds
	// MetLock is set by a caller who knows that a lock is in the run's way, so that its time is not learned.
	MetLock bool

	record  *Record
	run     run
	sample  *Sample
	onTrial bool
}

// Record returns the history that the attempt adds to.
func (a *Attempt) Record() *Record { return a.record }

// Planned reports whether these values have had a plan, now or in an earlier run.
func (a *Attempt) Planned() bool { return a.run.Work > 0 }

// IsLookup reports whether a long run can only be a wait for a lock.
func (a *Attempt) IsLookup() bool { return a.run.lookup }

// Begin predicts from the history alone.
func (p *Predictor) Begin(r *Record, values Values) Attempt {
	a := Attempt{record: r, run: run{values: values, lookup: r.IsLookup()}}
	r.mu.Lock()
	defer r.mu.Unlock()
	if values.Hash != 0 {
		a.Prediction = r.lately(func(earlier *run) bool {
			same := earlier.values.Hash == values.Hash
			a.Repeated = a.Repeated || same && !earlier.CutShort
			if same && a.run.Work == 0 && earlier.Work > 0 {
				a.run.Work, a.run.Outline, a.run.lookup = earlier.Work, earlier.Outline, earlier.lookup
			}
			return same
		})
	}
	// A blocked statement leaves no run, and its next plan may not be had.
	switch samePlan := values.Hash != 0 && values.Hash == r.planned.values.Hash; {
	case a.Source == None && (samePlan || r.Count == 0 && sizeGap(r.planned.values, values) < reach):
		a.Estimate = r.planned.Estimate
		a.Unreliable = p.distrusts(a.Source)
	case a.Source == None:
		a.Prediction = r.byValues(values)
	case samePlan:
		a.Cost, a.Rows, a.HasPlan = r.planned.Cost, r.planned.Rows, true
	}
	a.forgiveWaits()
	return a
}

// PresumeLookup is for a statement that reads like a lookup, where no plan can be had.
// It does nothing if a plan has shown otherwise.
func (a *Attempt) PresumeLookup() {
	a.record.mu.Lock()
	defer a.record.mu.Unlock()
	a.run.lookup = a.run.lookup || !a.record.Varies
	a.forgiveWaits()
}

func (a *Attempt) forgiveWaits() {
	if a.run.lookup && a.Source == FromHistory {
		a.Prediction = a.atMost(Instant)
	}
}

// BeginTrial starts an attempt that sets aside all that this database has taught.
// If it runs and is fast, the shape's history is forgotten.
func (p *Predictor) BeginTrial(r *Record, values Values) Attempt {
	return Attempt{record: r, run: run{values: values}, onTrial: true}
}

// TrialDue is told of each statement that is blocked on the history's word. A
// blocked shape is never measured again, so from time to time it reports true,
// at intervals that double for as long as the trials prove the shape slow.
func (p *Predictor) TrialDue(r *Record, predicted time.Duration) bool {
	const shortestWait, longestWait, mostStrikes = 30 * time.Second, 24 * time.Hour, 12
	r.mu.Lock()
	defer r.mu.Unlock()
	now, wait := p.options.Now(), min(max(10*predicted, shortestWait), longestWait)
	if r.blockedSince.IsZero() {
		r.blockedSince = now
	}
	if now.Sub(r.blockedSince) < min(wait<<min(r.Strikes, mostStrikes), longestWait) {
		return false
	}
	r.blockedSince, r.Strikes = now, min(r.Strikes+1, mostStrikes)
	return true
}

// UsePlan predicts again, now that the plan is known. shape is the shape's text,
// and lookup the answer of [Plan.IsLookup].
func (p *Predictor) UsePlan(a *Attempt, shape string, plan *Plan, lookup bool) {
	a.sample = NewSample(shape, plan)
	a.run.Work, a.run.Outline, a.run.lookup = float32(min(math.Exp(Shipped().Rates.logMS(a.sample)), largestAmount)), a.sample.Outline, lookup
	r := a.record
	r.mu.Lock()
	r.notePlan(plan, lookup)
	known, onlyBounds := r.byPlan(&a.run)
	if known.Source == None {
		// These may have had any plan, so they show only that such values can be slow.
		known = r.lately(func(earlier *run) bool { return earlier.Work == 0 && sizeGap(earlier.values, a.run.values) < reach })
	}
	r.mu.Unlock()
	switch {
	case a.onTrial:
		a.Prediction = p.ask(Shipped(), a.sample)
	case a.Repeated:
	case !onlyBounds:
		a.Prediction = known
	default:
		if a.Prediction = p.ask(p.modelFor(a.sample), a.sample); known.Time > a.Time {
			a.Prediction = known
		}
	}
	a.forgiveWaits()
	a.Cost, a.Rows, a.HasPlan = plan.Cost(), plan.Rows(), true
	r.mu.Lock()
	defer r.mu.Unlock()
	// It may be blocked, and so never run.
	if r.planned.Estimate, r.planned.values = a.Estimate, a.run.values; a.Thresholds.near(a.Estimate) {
		r.noteHeavy(&a.Gauges, a.Thresholds, true)
	}
}

// modelFor returns the best model that has seen anything as large as the sample.
func (p *Predictor) modelFor(s *Sample) *Model {
	const reach = 10
	learned, given := p.learned.Load(), p.given.Load()
	if learned != nil && s.Cost <= reach*learned.LargestCost && (given == nil || learned.Samples >= min(given.Samples, maxLessons)/2) {
		return learned
	}
	if given != nil && s.Cost <= reach*given.LargestCost {
		return given
	}
	return Shipped()
}

func (p *Predictor) ask(m *Model, s *Sample) Prediction {
	prediction := m.Predict(s)
	prediction.Unreliable = p.distrusts(prediction.Source)
	return prediction
}

func (p *Predictor) distrusts(source Source) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.scores[source].Distrusted
}

// Observe adds a run that had no attempt. If it was cut short, took is a lower bound.
func (p *Predictor) Observe(r *Record, took time.Duration, cutShort bool) {
	expected := Prediction{Time: r.Typical()}
	if expected.Time > 0 {
		expected.Source = FromHistory
	}
	p.addRun(r, run{lookup: r.IsLookup()}, expected, took, cutShort)
}

// Surprise is told, before Observe, of a run that was known to be fast and came near a threshold.
// g is nil if its values are not known.
func (r *Record) Surprise(g *Gauges, t Thresholds) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if g != nil {
		r.noteHeavy(g, t, !r.Lookup)
	} else if !r.Lookup {
		r.watch.Store(max(r.watch.Load(), briefWatch))
	}
}

// Finish adds an attempt's run. It is quick, and waits for nothing slow.
func (p *Predictor) Finish(a *Attempt, took time.Duration, cutShort bool) {
	if a.MetLock {
		return
	}
	r, was := a.record, a.Estimate
	if was.Prediction = (Prediction{Time: took}); a.run.lookup {
		was.Time = min(took, Instant)
	}
	r.mu.Lock()
	if a.onTrial && !cutShort && took < r.Typical()/2 {
		r.Count, r.Strikes, r.blockedSince = 0, 0, time.Time{}
	}
	switch t := a.Thresholds; {
	case t == Thresholds{}:
	case t.near(was):
		// If the plan foretold it, it has been noted.
		if a.sample == nil || !t.near(a.Estimate) {
			r.noteHeavy(&a.Gauges, t, true)
		}
	case !cutShort && was.Time <= slowestFast && (a.HasPlan || t.Cost+t.Rows == 0):
		r.noteFast(&a.Gauges, t, was)
	}
	r.mu.Unlock()
	if p.addRun(r, a.run, a.Prediction, took, cutShort) && a.sample != nil && !cutShort {
		p.keepLesson(*a.sample, float32(Milliseconds(took)))
	}
}

// addRun reports whether the time was all the run's own work.
func (p *Predictor) addRun(r *Record, next run, expected Prediction, took time.Duration, cutShort bool) bool {
	waited := next.lookup && took > Instant
	if waited {
		took = Instant
	}
	// A lower bound is news only if it is beyond what was expected.
	if cutShort && (took <= expected.Time || took <= Instant) {
		return false
	}
	next.MS, next.CutShort = float32(Milliseconds(took)), cutShort

	r.mu.Lock()
	piledUp := p.piledUp(r, expected, took)
	news := !piledUp && r.add(next)
	r.LastPredicted, r.LastSource = expected.Time, expected.Source
	count := r.Count
	r.mu.Unlock()

	if news {
		p.historyChanges.Add(1)
	}
	// Hints bypass the cache, which must still learn that the record is in use.
	const busyRuns = 128
	if count%16 == 2 && (count < busyRuns || count%busyRuns == 2) {
		p.history.GetIfPresent(r.key)
	}
	if expected.Source != None && max(took, expected.Time) > Instant && !piledUp && !waited {
		p.score(expected, took, cutShort)
	}
	return !piledUp && !waited
}

// piledUp reports whether a run overlapped another that was also far slower than
// the history expected. Clients that wait for one lock are one accident, not many.
// The caller holds the record's lock.
func (p *Predictor) piledUp(r *Record, expected Prediction, took time.Duration) bool {
	if expected.Source != FromHistory || took < 10*expected.Time || took < 4*slowestFast {
		return false
	}
	now := p.options.Now()
	if now.Add(-took).Before(r.surpriseEnded) {
		return true
	}
	r.surpriseEnded = now
	return false
}
