// Package timing predicts how long a statement will run. It is handed
// durations, and reads no clock. The entry point is [History.Record].
package timing

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
)

// Key is what a history is kept for.
type Key struct {
	Shape          [16]byte
	User, Database string
}

// recent is how many run times a prediction rests on. Their median forgets a
// lock wait at once, and follows a lasting change after three runs.
const recent = 5

// Record is the run times of one key.
type Record struct {
	key       Key
	predicted atomic.Int64 // 0 until something has been observed
	evicted   atomic.Bool

	mu    sync.Mutex
	times [recent]time.Duration
	count int
}

// History holds records up to a number of bytes, and keeps the most used.
type History struct{ records *otter.Cache[Key, *Record] }

// recordBytes is a record with its entry in the cache, apart from the names.
const recordBytes = 320

// NewHistory returns an empty history.
func NewHistory(maxBytes int64) *History {
	return &History{otter.Must(&otter.Options[Key, *Record]{
		MaximumWeight: uint64(maxBytes),
		Weigher:       func(key Key, _ *Record) uint32 { return uint32(recordBytes + len(key.User) + len(key.Database)) },
		Executor:      func(work func()) { work() },
		OnAtomicDeletion: func(e otter.DeletionEvent[Key, *Record]) {
			e.Value.evicted.Store(true)
		},
	})}
}

// Resize changes the bound.
func (h *History) Resize(maxBytes int64) { h.records.SetMaximum(uint64(maxBytes)) }

// Bytes returns the memory in use.
func (h *History) Bytes() int64 { return int64(h.records.WeightedSize()) }

// Record returns the key's record, which may be new. hint remembers the answer
// for a caller that mostly asks for the same key.
func (h *History) Record(key Key, hint *atomic.Pointer[Record]) *Record {
	if r := hint.Load(); r != nil && r.key == key && !r.evicted.Load() {
		return r
	}
	r, found := h.records.GetIfPresent(key)
	if !found {
		r, _ = h.records.SetIfAbsent(key, &Record{key: key})
	}
	hint.Store(r)
	return r
}

// Predict returns the expected run time, or false if nothing has been observed.
func (r *Record) Predict() (time.Duration, bool) {
	predicted := time.Duration(r.predicted.Load())
	return predicted, predicted > 0
}

// Observe adds the time of a complete run.
func (h *History) Observe(r *Record, took time.Duration) {
	r.mu.Lock()
	r.times[r.count%recent] = max(took, 1)
	r.count++
	times, count := r.times, r.count
	sorted := times[:min(count, recent)]
	slices.Sort(sorted)
	r.predicted.Store(int64(sorted[(len(sorted)-1)/2]))
	r.mu.Unlock()
	// Hints bypass the cache, which must still learn that the record is in use.
	if count%16 == 2 {
		h.records.GetIfPresent(r.key)
	}
}

// ObserveAtLeast adds a run that was cut short, if it outlasted the prediction.
func (h *History) ObserveAtLeast(r *Record, took time.Duration) {
	if predicted, _ := r.Predict(); took > predicted {
		h.Observe(r, took)
	}
}
