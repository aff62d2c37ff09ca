package timing

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// keptRuns is how many runs a record holds.
	keptRuns = 24
	// peakMemory is for how many more runs the slowest is remembered.
	peakMemory = 8192

	// Instant is the time below which one run is as good as another.
	Instant = 5 * time.Millisecond
	// slowestFast is the time from which a plan is cheap next to the statement.
	slowestFast = 25 * time.Millisecond
)

// run is one execution.
type run struct {
	MS float32 `json:"ms"`
	// Work is the shipped model's price for its plan, in milliseconds, or 0 without a plan.
	Work     float32 `json:"work,omitempty"`
	Outline  key     `json:"outline,omitempty"`
	CutShort bool    `json:"cut_short,omitempty"`
	// These stay in memory.
	lookup bool
	values Values
}

// Values tells a statement's values from others. The zero value is unknown.
type Values struct {
	// Hash is equal for equal values, and never 0.
	Hash uint32
	// Size is the sum of the logarithms of the numbers among them.
	Size float32
}

// Add makes v stand for both.
func (v *Values) Add(other Values) {
	if other.Hash != 0 {
		v.Hash, v.Size = v.Hash*31+other.Hash|1, v.Size+other.Size
	}
}

// knowledge is the part of a record that is stored, beside its runs.
type knowledge struct {
	Count uint64 `json:"count"`
	// Peak is the longest time of late, in milliseconds, and PeakAge the runs since.
	Peak    float32 `json:"peak"`
	PeakAge uint32  `json:"peak_age"`
	// Lookup is set if each plan has been a lookup without a range, and Varies once one has not.
	Lookup bool `json:"lookup,omitempty"`
	Varies bool `json:"varies,omitempty"`
	// Strikes counts the trials in a row that proved the shape slow.
	Strikes       uint8         `json:"strikes,omitempty"`
	LastPredicted time.Duration `json:"last_predicted,omitempty"`
	LastSource    Source        `json:"last_source,omitempty"`
}

// Record is the run times of one key. Its methods allocate nothing.
type Record struct {
	// The fields up to knowledge are those of every run, and stay together for the processor's cache.

	key Key
	// typical is 0 until something has been observed.
	typical  atomic.Int64
	familiar atomic.Pointer[familiar]
	// watch is how many more fast runs must come before any values count as familiar.
	watch                    atomic.Int32
	suspect, evicted, lookup atomic.Bool
	// mu guards all that is not atomic, but for the key and label.
	mu sync.Mutex
	knowledge

	label string
	runs  [keptRuns]run
	// surpriseEnded is when the last run ended that was far slower than expected.
	surpriseEnded, blockedSince time.Time
	// planned is what the last plan gave, and for which values.
	planned struct {
		Estimate
		values Values
	}
}

// Evicted reports whether the history has dropped the record, so that its key needs another.
func (r *Record) Evicted() bool { return r.evicted.Load() }

// Typical returns the usual time, whatever the values, or 0 if nothing has been observed.
func (r *Record) Typical() time.Duration { return time.Duration(r.typical.Load()) }

// Usual returns [Record.Typical] with its range.
func (r *Record) Usual() Prediction {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lately(everyRun)
}

func everyRun(*run) bool { return true }

// IsLookup reports whether a long run of the shape can only be a wait for a lock.
func (r *Record) IsLookup() bool { return r.lookup.Load() }

// NeedsWatch reports whether the next run should be timed by itself, even in a
// pipeline. That costs the server a write, so one run answers for each suspicion.
func (r *Record) NeedsWatch() bool {
	typical := r.Typical()
	return typical == 0 || typical > Instant || r.suspect.Load() && r.suspect.Swap(false)
}

// Suspect notes that the shape was part of something that took so long.
func (r *Record) Suspect(took time.Duration) {
	if took > 2*slowestFast {
		r.suspect.Store(true)
	}
}

// kept returns how many runs the record holds, and run the one so many before the last.
func (r *Record) kept() int { return int(min(r.Count, keptRuns)) }

func (r *Record) run(age int) *run { return &r.runs[(r.Count-1-uint64(age))%keptRuns] }

// add keeps a run, and reports whether that told anything new. The caller holds r.mu.
func (r *Record) add(next run) (news bool) {
	r.runs[r.Count%keptRuns] = next
	r.Count++
	r.PeakAge++
	switch {
	case r.PeakAge > peakMemory:
		r.Peak, r.PeakAge = 0, 0
		for age := range r.kept() {
			r.Peak = max(r.Peak, r.run(age).MS)
		}
	case next.MS > r.Peak:
		r.Peak, r.PeakAge = next.MS, 0
	case r.Count > keptRuns && r.Count%keptRuns != 0 && r.Typical() < Instant && duration(float64(next.MS)) < Instant:
		return false
	}
	r.summarise()
	return r.Count <= keptRuns || duration(float64(next.MS)) > Instant
}

func (r *Record) summarise() {
	r.typical.Store(int64(r.lately(everyRun).Time))
	r.lookup.Store(r.Lookup)
}

// notePlan learns from a plan, whether or not its statement will run. The caller holds r.mu.
func (r *Record) notePlan(plan *Plan, lookup bool) {
	r.Varies = r.Varies || !lookup || plan.ranged()
	if !r.Varies && !r.Lookup && r.Typical() > Instant {
		r.Count = 0 // those were waits
	}
	r.Lookup = !r.Varies
	r.summarise()
}
