package baseline

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// A learner stops adding at these limits, so that a client which makes up
// shapes cannot fill the memory or the disk.
const (
	MaxLearned      = 100_000
	maxLearnedBytes = 32 << 20
)

// Learner adds shapes from live traffic to a file. It may be used from many goroutines.
type Learner struct {
	path    string
	dropped atomic.Uint64
	saving  sync.Mutex

	mu sync.RWMutex
	// seen says of each shape whether it was flagged.
	seen    map[key]bool
	bytes   int
	unsaved *Set
}

// NewLearner creates the file if need be, so that a path which cannot be
// written, or holds something else, fails now. After an error in writing, the
// learner may still be used.
func NewLearner(path string) (*Learner, error) {
	l := &Learner{path: path, seen: map[key]bool{}, unsaved: new(Set)}
	_, err := Update(path, func(onDisk *Set) bool {
		for k, e := range onDisk.entries {
			l.seen[k] = e.Flag != ""
			l.bytes += len(e.Text)
		}
		return true
	})
	return l, err
}

// Observe notes one statement. It allocates nothing for a shape seen before.
func (l *Learner) Observe(e Entry) {
	k, flagged := key{cmp.Or(e.Role, AnyRole), e.ID}, e.Flag != ""
	l.mu.RLock()
	wasFlagged, seen := l.seen[k]
	l.mu.RUnlock()
	if seen && (wasFlagged || !flagged) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !seen {
		if len(l.seen) >= MaxLearned || l.bytes >= maxLearnedBytes {
			l.dropped.Add(1)
			return
		}
		l.bytes += min(len(e.Text), maxShapeBytes)
	}
	l.seen[k] = l.seen[k] || flagged
	l.unsaved.Observe(e)
}

// Dropped counts the statements whose shapes were new but past the limits.
func (l *Learner) Dropped() uint64 { return l.dropped.Load() }

// Save merges what is new into the file. After an error it is kept for the next call.
func (l *Learner) Save() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	batch := l.unsaved
	l.unsaved = new(Set)
	l.mu.Unlock()
	if batch.Len() == 0 {
		return nil
	}
	_, err := Update(l.path, func(onDisk *Set) bool { return onDisk.Merge(batch) })
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, e := range batch.entries {
			l.unsaved.Observe(e)
		}
	}
	return err
}
