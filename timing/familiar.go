package timing

import (
	"slices"
	"time"
)

// MaxGauges bounds the values of a statement that are compared with earlier ones.
const MaxGauges = 8

// Gauges are the values that may decide how long a statement runs, in the order of its text.
type Gauges struct {
	At    [MaxGauges]Gauge
	Count int
	// Listed is how many more values it has, as in a long IN list.
	Listed int
}

// Gauge is one value.
type Gauge struct {
	// Amount is a number itself, a time's distance from now, or else a length.
	Amount float64
	// Width is its distance from the other end of its range.
	Width float64
	// Hash is equal for equal values.
	Hash uint32
}

// Thresholds are the lowest at which any rule acts. A zero is no threshold.
type Thresholds struct {
	Time       time.Duration
	Cost, Rows float64
}

// near reports whether an estimate or a run has reached half of a threshold.
func (t Thresholds) near(e Estimate) bool {
	return t.Time > 0 && e.Time > t.Time/2 || t.Cost > 0 && e.Cost >= t.Cost/2 || t.Rows > 0 && e.Rows >= t.Rows/2
}

const (
	// settlingRuns is how often a shape must be fast before any values are familiar.
	settlingRuns = 3
	// A place with more different values than this is a key or an amount. One with
	// fewer is a category, of which each new one may be far larger than the others.
	fewValues = 8
	// keptHeavy is how many values that proved heavy are remembered.
	keptHeavy = 32
	// A heavy run with familiar values shows that they do not tell. All are then
	// looked at for so many runs, and for long if it happens again meanwhile.
	briefWatch, longWatch = 256, 8192
)

// familiar describes the values with which a shape has been fast. It stays in
// memory, and is replaced whole, so that it is read without a lock.
type familiar struct {
	thresholds Thresholds
	runs       int
	// largest has the longest time and the largest plan among them.
	largest Estimate
	listed  int
	places  []place
	// heavy holds hashes of values that were in a heavy run, the latest last.
	heavy []uint32
}

type place struct {
	amount, width span
	// seen is nil once there have been too many.
	seen []uint32
}

type span struct{ low, high float64 }

// holds allows half as much again, so that a few runs cover all ordinary values.
func (s span) holds(x float64) bool {
	slack := (s.high - s.low) / 2
	return x >= s.low-slack && x <= s.high+slack
}

func (s span) with(x float64) span { return span{min(s.low, x), max(s.high, x)} }

// heavyKey tells equal values at different places apart.
func (g *Gauges) heavyKey(i int) uint32 { return g.At[i].Hash + uint32(i) }

func (f *familiar) covers(g *Gauges) bool {
	if f.runs < settlingRuns || len(f.places) != g.Count || g.Listed > f.listed*3/2 {
		return false
	}
	for i := range f.places {
		p := &f.places[i]
		if p.seen != nil && !slices.Contains(p.seen, g.At[i].Hash) || !p.amount.holds(g.At[i].Amount) || !p.width.holds(g.At[i].Width) {
			return false
		}
	}
	return true
}

func (f *familiar) fears(g *Gauges) bool {
	for i := 0; i < g.Count && len(f.heavy) > 0; i++ {
		if slices.Contains(f.heavy, g.heavyKey(i)) {
			return true
		}
	}
	return false
}

// KnownFast reports whether the shape has stayed far below the thresholds with
// values like these, so that its plan is not worth a look. It allocates nothing.
func (r *Record) KnownFast(g *Gauges, t Thresholds) (Estimate, bool) {
	f := r.familiar.Load()
	if f == nil || f.thresholds != t || r.watch.Load() > 0 || !f.covers(g) || f.fears(g) {
		return Estimate{}, false
	}
	e := f.largest
	e.Time, e.Source = min(e.Time, r.Typical()), FromHistory // heavy values are part of what is typical
	return e, true
}

// editFamiliar returns a copy to change and store. The caller holds r.mu, as below.
func (r *Record) editFamiliar(t Thresholds) *familiar {
	old := r.familiar.Load()
	if old == nil || old.thresholds != t {
		return &familiar{thresholds: t}
	}
	f := *old
	f.places, f.heavy = slices.Clone(f.places), slices.Clone(f.heavy)
	return &f
}

// noteFast makes values familiar, given their time and plan.
func (r *Record) noteFast(g *Gauges, t Thresholds, was Estimate) {
	f := r.editFamiliar(t)
	if len(f.places) != g.Count || f.runs == 0 {
		f.places, f.runs = make([]place, g.Count), 0
		for i := range f.places {
			f.places[i] = place{span{g.At[i].Amount, g.At[i].Amount}, span{g.At[i].Width, g.At[i].Width}, []uint32{}}
		}
	}
	for i := range f.places {
		p := &f.places[i]
		p.amount, p.width = p.amount.with(g.At[i].Amount), p.width.with(g.At[i].Width)
		switch {
		case p.seen == nil || slices.Contains(p.seen, g.At[i].Hash):
		case len(p.seen) < fewValues:
			p.seen = append(slices.Clip(p.seen), g.At[i].Hash)
		default:
			p.seen = nil
		}
		f.heavy = slices.DeleteFunc(f.heavy, func(key uint32) bool { return key == g.heavyKey(i) })
	}
	f.runs, f.listed = f.runs+1, max(f.listed, g.Listed)
	f.largest.Raise(was)
	r.familiar.Store(f)
	r.watch.Store(max(r.watch.Load()-1, 0))
}

// noteHeavy remembers values that were slow, or were predicted to be. If certain is
// false, the time may have been a wait for a lock.
func (r *Record) noteHeavy(g *Gauges, t Thresholds, certain bool) {
	f := r.editFamiliar(t)
	switch watch := r.watch.Load(); {
	case !certain || !f.covers(g) || f.fears(g):
	case watch > 0:
		r.watch.Store(longWatch)
	default:
		r.watch.Store(briefWatch)
	}
	for i := range g.Count {
		harmless := i < len(f.places) && slices.Contains(f.places[i].seen, g.At[i].Hash)
		if key := g.heavyKey(i); !harmless && !slices.Contains(f.heavy, key) {
			f.heavy = append(f.heavy[max(len(f.heavy)+1-keptHeavy, 0):], key)
		}
	}
	r.familiar.Store(f)
}
