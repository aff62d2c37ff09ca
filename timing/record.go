package timing

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// keptRuns is how many runs a record holds.
	keptRuns = 24
	// A shape must run this often before it counts as fast, and keptRuns times
	// if its plan says that values matter.
	settlingRuns = 3
	// A slow run keeps a shape under watch for so many more runs: briefly if it
	// may have waited for a lock, and for long if values matter.
	briefMemory, longMemory = 256, 8192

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
	// values stays in memory.
	values Values
}

// Values tells a statement's values from others. The zero value is unknown.
type Values struct {
	// Hash is equal for equal values, and never 0.
	Hash uint32
	// Size is the sum of the logarithms of the numbers among them.
	Size float32
}

// knowledge is the part of a record that is stored, beside its runs.
type knowledge struct {
	Count uint64 `json:"count"`
	// Peak is the longest time of late, in milliseconds, and PeakAge the runs since.
	Peak    float32 `json:"peak"`
	PeakAge uint32  `json:"peak_age"`
	// Feared is the longest time of late that was predicted for a run that never came, such as a blocked one.
	Feared float32 `json:"feared,omitempty"`
	// Varies is set once a plan has shown that values matter.
	Varies bool `json:"varies,omitempty"`
	// Strikes counts the trials in a row that proved the shape slow.
	Strikes       uint8         `json:"strikes,omitempty"`
	LastPredicted time.Duration `json:"last_predicted,omitempty"`
	LastSource    Source        `json:"last_source,omitempty"`
}

// Record is the run times of one key. Its methods allocate nothing.
type Record struct {
	// The fields up to knowledge are those of every run, and stay together for the processor's cache.

	// typical is 0 until something has been observed, and ceiling until enough has.
	typical, ceiling atomic.Int64
	suspect, evicted atomic.Bool
	// mu guards all that is not atomic, but for the key and label.
	mu sync.Mutex
	knowledge

	key   Key
	label string
	// cost and rows are the bits of the largest that a plan has given of late, plus one.
	cost, rows atomic.Uint64
	runs       [keptRuns]run
	// surpriseEnded is when the last run ended that was far slower than expected.
	surpriseEnded, blockedSince time.Time
	// planned is what the last plan gave, for the values with plannedHash.
	planned     Estimate
	plannedHash uint32
}

// Evicted reports whether the history has dropped the record, so that its key needs another.
func (r *Record) Evicted() bool { return r.evicted.Load() }

// Thresholds are the lowest at which any rule acts. A zero is no threshold.
type Thresholds struct {
	Time       time.Duration
	Cost, Rows float64
}

// Typical returns the usual time, whatever the values, or 0 if nothing has been observed.
func (r *Record) Typical() time.Duration { return time.Duration(r.typical.Load()) }

// Usual returns [Record.Typical] with its range.
func (r *Record) Usual() Prediction {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lately(everyRun)
}

func everyRun(*run) bool { return true }

// LargestPlan returns the largest cost and rows of the shape's recent plans.
func (r *Record) LargestPlan() (cost, rows float64, known bool) {
	cost, rows = math.Float64frombits(r.cost.Load()), math.Float64frombits(r.rows.Load())
	return cost - 1, rows - 1, cost > 0
}

// KnownFast reports whether the shape has stayed so far below the thresholds
// that neither its values nor its plan are worth a look.
func (r *Record) KnownFast(t Thresholds) bool {
	ceiling := time.Duration(r.ceiling.Load())
	if ceiling == 0 || r.Typical() > slowestFast || t.Time > 0 && ceiling > t.Time/2 {
		return false
	}
	cost, rows, planned := r.LargestPlan()
	return t.Cost+t.Rows == 0 || planned && (t.Cost == 0 || cost < t.Cost/2) && (t.Rows == 0 || rows < t.Rows/2)
}

// NeedsWatch reports whether the next run should be timed by itself, even in a pipeline.
func (r *Record) NeedsWatch() bool {
	typical := r.Typical()
	return typical == 0 || typical > Instant || r.suspect.Load()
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
	memory := uint32(briefMemory)
	if r.Varies {
		memory = longMemory
	}
	switch {
	case r.PeakAge > memory:
		r.Peak, r.Feared, r.PeakAge = 0, 0, 0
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
	var ceiling time.Duration
	if r.Count >= keptRuns || r.Count >= settlingRuns && !r.Varies {
		ceiling = duration(float64(max(r.Peak, r.Feared)))
	}
	r.ceiling.Store(int64(ceiling))
}

// notePlan learns from a plan, whether or not its statement will run. The caller holds r.mu.
func (r *Record) notePlan(plan *Plan, work float32) {
	// Slowly enough that one large plan keeps a shape under watch for thousands of runs.
	const fading = 0.999
	cost, rows, _ := r.LargestPlan()
	r.cost.Store(math.Float64bits(1 + max(plan.Cost(), cost*fading)))
	r.rows.Store(math.Float64bits(1 + max(plan.Rows(), rows*fading)))
	r.Varies = r.Varies || plan.openEnded()
	for age := range r.kept() {
		earlier := r.run(age).Work
		r.Varies = r.Varies || earlier > 0 && max(work, earlier) > 3*min(work, earlier)
	}
}
