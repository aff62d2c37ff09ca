package eventlog

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"
)

const (
	// queueLength bounds memory too, because every text in an event is capped.
	queueLength = 4096
	// Events that deny nothing may fill only part of the queue, so that a flood
	// of them cannot hide a block.
	queueForAllowed = queueLength * 3 / 4
	// gatherTime lets events collect, so that a flood costs few writes and wake-ups.
	gatherTime = 5 * time.Millisecond
	batchBytes = 64 << 10
	retryTime  = time.Second
	closeTime  = 2 * time.Second
)

// Options say where events go and in what form.
type Options struct {
	// Output is stdout, syslog or the path of a file.
	Output string
	// Format is auto, ecs, ocsf or text. Auto is text on a terminal and ecs elsewhere.
	Format string
	// Version is pgmoat's.
	Version string
	// Stdout is the standard output. It is never closed.
	Stdout io.Writer
}

// Log is a queue of events and the goroutine that writes them.
type Log struct {
	diagnostics *zap.Logger
	queued      chan struct{}
	closing     chan struct{}
	done        chan struct{}
	dropped     atomic.Uint64

	mu       sync.Mutex
	queue    []numbered
	sequence uint64
	// unreported counts what was dropped since the last summary.
	unreported map[Action]int
	next       *Sink
}

type numbered struct {
	*Event
	sequence uint64
}

// Start writes events to sink, which it comes to own, until [Log.Close].
func Start(sink *Sink, diagnostics *zap.Logger) *Log {
	l := &Log{
		diagnostics: diagnostics, unreported: map[Action]int{},
		queued: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	go l.run(sink)
	return l
}

// Emit queues an event, or counts it if the queue is full. It never waits.
func (l *Log) Emit(e *Event) {
	limit := queueLength
	switch {
	case e.Client == nil:
		limit = 2 * queueLength // clients cannot cause these
	case !e.Denied():
		limit = queueForAllowed
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sequence++
	if len(l.queue) >= limit {
		l.drop(e)
		return
	}
	l.queue = append(l.queue, numbered{e, l.sequence})
	l.wake()
}

// drop is called with l.mu held.
func (l *Log) drop(e *Event) {
	if e.Action == EventsDropped {
		for action, count := range e.Dropped {
			l.unreported[action] += count
		}
		return
	}
	l.unreported[e.Action]++
	l.dropped.Add(1)
}

func (l *Log) wake() {
	select {
	case l.queued <- struct{}{}:
	default:
	}
}

// Dropped returns how many events have never been written.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Switch sends later events to sink, and closes the one before.
func (l *Log) Switch(sink *Sink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next != nil {
		l.next.Close()
	}
	l.next = sink
	l.wake()
}

// Close writes what is queued, but does not wait long for a stalled reader.
func (l *Log) Close() {
	close(l.closing)
	select {
	case <-l.done:
	case <-time.After(closeTime):
		l.diagnostics.Error("the event log is not being read, so the last events are lost")
	}
}

func (l *Log) run(sink *Sink) {
	defer close(l.done)
	defer func() { sink.Close() }()
	var retry <-chan time.Time
	for last := false; !last; {
		select {
		case <-l.queued:
			time.Sleep(gatherTime)
		case <-retry:
		case <-l.closing:
			last = true
		}
		events, next := l.take()
		if next != nil {
			sink.Close()
			sink = next
		}
		err := l.write(sink, events)
		if err != nil && retry == nil {
			l.diagnostics.Error("cannot write events: they are counted until the log works again", zap.Error(err))
		}
		if retry = nil; err != nil {
			retry = time.After(retryTime)
		}
	}
}

// take empties the queue, and adds a summary of what did not fit in it.
func (l *Log) take() ([]numbered, *Sink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	events, next := l.queue, l.next
	l.queue, l.next = nil, nil
	if len(l.unreported) > 0 {
		total := 0
		for _, count := range l.unreported {
			total += count
		}
		summary := New(EventsDropped, english.Plural(total, "event was", "events were")+" dropped because the log was too slow or could not be written")
		summary.Failed, summary.Dropped, l.unreported = true, l.unreported, map[Action]int{}
		l.sequence++
		events = append(events, numbered{summary, l.sequence})
	}
	return events, next
}

// write counts as dropped each event that the sink does not take whole.
func (l *Log) write(sink *Sink, events []numbered) error {
	for len(events) > 0 {
		written, err := sink.write(events)
		if events = events[written:]; err != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			for _, e := range events {
				l.drop(e.Event)
			}
			return err
		}
	}
	return nil
}
