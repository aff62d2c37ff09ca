package timing

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
)

// Options set up a Predictor.
type Options struct {
	HistoryBytes int64
	// Now is read only for statements that are slow or blocked.
	Now func() time.Time
	// TrustChanged, if set, hears when a model loses or regains its trust. It must not wait.
	TrustChanged func(Source, Accuracy)
}

// Predictor holds the history and the models. It may be used from many goroutines.
type Predictor struct {
	options Options
	history *otter.Cache[Key, *Record]
	// given is the operator's model, and learned the one from our own traffic. Either may be nil.
	given, learned atomic.Pointer[Model]
	// historyChanges and lessonChanges count what has not been saved.
	historyChanges, lessonChanges atomic.Uint64

	// mu guards the rest. It may be taken while a record's lock is held.
	mu      sync.Mutex
	scores  [sources]scorecard
	lessons lessons
}

// NewPredictor returns a predictor that knows only the shipped model.
func NewPredictor(options Options) *Predictor {
	return &Predictor{options: options, history: newHistory(options.HistoryBytes)}
}

// Configure changes the history's bound, and the model that is used until more
// has been learned than it knows. given may be nil.
func (p *Predictor) Configure(historyBytes int64, given *Model) {
	p.history.SetMaximum(uint64(historyBytes))
	p.given.Store(given)
}

// Attempt is a statement that is not known to be fast, from its prediction to its end.
type Attempt struct {
	Estimate
	// Repeated is set if the shape has run with these very values, so that a plan would add nothing.
	Repeated bool

	record  *Record
	run     run
	sample  *Sample
	onTrial bool
	// fearedBefore is restored once the run has shown its true time.
	fearedBefore float32
}

// Record returns the history that the attempt adds to.
func (a *Attempt) Record() *Record { return a.record }

// Begin predicts from the history alone.
func (p *Predictor) Begin(r *Record, values Values) Attempt {
	a := Attempt{record: r, run: run{values: values}}
	r.mu.Lock()
	defer r.mu.Unlock()
	if values.Hash != 0 {
		a.Prediction = r.lately(func(earlier *run) bool {
			same := earlier.values.Hash == values.Hash
			a.Repeated = a.Repeated || same && !earlier.CutShort
			if same && a.run.Work == 0 {
				a.run.Work, a.run.Outline = earlier.Work, earlier.Outline
			}
			return same
		})
	}
	// A blocked statement leaves no run, and its next plan may not be had.
	switch samePlan := values.Hash != 0 && values.Hash == r.plannedHash; {
	case a.Source == None && (samePlan || r.Count == 0):
		a.Estimate = r.planned
		a.Unreliable = p.distrusts(a.Source)
	case a.Source == None:
		a.Prediction = r.byValues(values)
	case samePlan:
		a.Cost, a.Rows, a.HasPlan = r.planned.Cost, r.planned.Rows, true
	}
	return a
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

// UsePlan predicts again, now that the plan is known. shape is the shape's text.
func (p *Predictor) UsePlan(a *Attempt, shape string, plan *Plan) {
	a.sample = NewSample(shape, plan)
	a.run.Work, a.run.Outline = float32(min(math.Exp(Shipped().Rates.logMS(a.sample)), largestAmount)), a.sample.Outline
	r := a.record
	r.mu.Lock()
	r.notePlan(plan, a.run.Work)
	known, onlyBounds := r.byPlan(&a.run)
	if known.Source == None {
		// These may have had any plan, so they show only that it can be slow.
		known = r.lately(func(earlier *run) bool { return earlier.Work == 0 })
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
	a.Cost, a.Rows, a.HasPlan = plan.Cost(), plan.Rows(), true
	r.mu.Lock()
	r.planned, r.plannedHash = a.Estimate, a.run.values.Hash
	if ms := float32(Milliseconds(a.Time)); ms > max(r.Peak, r.Feared) {
		a.fearedBefore, r.Feared, r.PeakAge = r.Feared, ms, 0
		r.summarise()
	}
	r.mu.Unlock()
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
	a := Attempt{record: r}
	if a.Time = r.Typical(); a.Time > 0 {
		a.Source = FromHistory
	}
	p.Finish(&a, took, cutShort)
}

// Finish adds an attempt's run. It is quick, and waits for nothing slow.
func (p *Predictor) Finish(a *Attempt, took time.Duration, cutShort bool) {
	r, next := a.record, a.run
	if r.suspect.Load() {
		r.suspect.Store(false)
	}
	// A lower bound is news only if it is beyond what was expected.
	if cutShort && (took <= a.Time || took <= Instant) {
		return
	}
	next.MS, next.CutShort = float32(Milliseconds(took)), cutShort

	r.mu.Lock()
	if a.onTrial && !cutShort && took < r.Typical()/2 {
		r.Count, r.Strikes, r.blockedSince = 0, 0, time.Time{}
	}
	if a.sample != nil && !cutShort && r.Feared == float32(Milliseconds(a.Time)) {
		r.Feared = a.fearedBefore
	}
	piledUp := p.piledUp(a, took)
	news := !piledUp && r.add(next)
	r.LastPredicted, r.LastSource = a.Time, a.Source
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
	if a.Source != None && max(took, a.Time) > Instant && !piledUp {
		p.score(a.Prediction, took, cutShort)
	}
	if a.sample != nil && !cutShort && !piledUp {
		p.keepLesson(*a.sample, next.MS)
	}
}

// piledUp reports whether a run overlapped another that was also far slower than
// the history expected. Clients that wait for one lock are one accident, not many.
// The caller holds the record's lock.
func (p *Predictor) piledUp(a *Attempt, took time.Duration) bool {
	if a.Source != FromHistory || took < 10*a.Time || took < 4*slowestFast {
		return false
	}
	r, now := a.record, p.options.Now()
	if now.Add(-took).Before(r.surpriseEnded) {
		return true
	}
	r.surpriseEnded = now
	return false
}

// Stats are a predictor's gauges.
type Stats struct {
	HistoryBytes int64
	// Lessons is how many statements wait to be learned from, and Learned how many the model has seen.
	Lessons, Learned int
	// Accuracy is indexed by [Source].
	Accuracy [sources]Accuracy
}

// Stats reads the gauges.
func (p *Predictor) Stats() Stats {
	stats := Stats{HistoryBytes: int64(p.history.WeightedSize())}
	if m := p.learned.Load(); m != nil {
		stats.Learned = m.Samples
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	stats.Lessons = len(p.lessons.samples)
	for source := range p.scores {
		stats.Accuracy[source] = p.scores[source].accuracy()
	}
	return stats
}
