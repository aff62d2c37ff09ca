// Package timing predicts how long a statement will run, from the cheapest
// source that knows: the earlier runs of its shape, a model learned from this
// database, or a shipped model on the plan alone. It is handed plans, durations
// and a clock. The entry point is [NewPredictor].
package timing

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/maypok86/otter/v2"
)

// Key is what a history is kept for.
type Key struct {
	Shape          [16]byte
	User, Database string
}

// maxLabel bounds the text that a record keeps for people to read.
const maxLabel = 200

// newHistory holds records up to a number of bytes, and keeps the most used.
func newHistory(maxBytes int64) *otter.Cache[Key, *Record] {
	const recordBytes = int(unsafe.Sizeof(Record{})) + 480 // with its entry in the cache, and a few familiar values
	return otter.Must(&otter.Options[Key, *Record]{
		MaximumWeight: uint64(maxBytes),
		Weigher: func(key Key, r *Record) uint32 {
			return uint32(recordBytes + len(key.User) + len(key.Database) + len(r.label))
		},
		Executor: func(work func()) { work() },
		OnAtomicDeletion: func(e otter.DeletionEvent[Key, *Record]) {
			e.Value.evicted.Store(true)
		},
	})
}

// Record returns the key's record, which may be new. shape is the shape's text.
// hint remembers the answer for a caller that mostly asks for the same key.
func (p *Predictor) Record(key Key, shape string, hint *atomic.Pointer[Record]) *Record {
	if r := hint.Load(); r != nil && r.key == key && !r.Evicted() {
		return r
	}
	r, found := p.history.GetIfPresent(key)
	if !found {
		r, _ = p.history.SetIfAbsent(key, &Record{key: key, label: label(shape)})
	}
	hint.Store(r)
	return r
}

// Find returns the key's record, or nil.
func (p *Predictor) Find(key Key) *Record {
	r, _ := p.history.GetIfPresent(key)
	return r
}

// label copies the start of a shape, in whole characters.
func label(shape string) string {
	for i := range shape {
		if i >= maxLabel {
			return shape[:i] + "…"
		}
	}
	return strings.Clone(shape)
}

// ShapeTimes is what the history knows of one key.
type ShapeTimes struct {
	Key
	// Text is the start of the shape, which holds no values.
	Text string
	Runs uint64
	// Typical is the expected time, and Peak the longest of late.
	Typical, Peak time.Duration
	// Predicted and Actual are those of the last run. Source is None if it had no prediction.
	Predicted, Actual time.Duration
	Source            Source
	// CutShort is set if the last run was cancelled, so that Actual is a lower bound.
	CutShort bool
}

// Slowest lists the n keys with the longest typical or recent time, the longest first.
func (p *Predictor) Slowest(n int) []ShapeTimes {
	var all []ShapeTimes
	for r := range p.history.Values() {
		r.mu.Lock()
		if r.Count > 0 {
			last := r.run(0)
			all = append(all, ShapeTimes{
				Key: r.key, Text: r.label, Runs: r.Count, Typical: r.Typical(), Peak: duration(float64(r.Peak)),
				Predicted: r.LastPredicted, Source: r.LastSource, Actual: duration(float64(last.MS)), CutShort: last.CutShort,
			})
		}
		r.mu.Unlock()
	}
	slices.SortFunc(all, func(a, b ShapeTimes) int { return cmp.Compare(max(b.Typical, b.Peak), max(a.Typical, a.Peak)) })
	return all[:min(len(all), n)]
}
