package timing

import (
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
