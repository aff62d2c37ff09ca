package proxy

import (
	"context"
	"sync"
	"time"
)

// owed is a message that the server has yet to answer.
type owed struct {
	kind byte
	// follows is set for a run that has another before it in its batch.
	follows bool
	// ours is set for a Query that the client did not send, and continues for one
	// that is not the last of those that stand for the client's: see [script].
	ours, continues bool
	// quiet hides its notices.
	quiet bool
	// lastTag, if not 0, is the number of the command tag to keep back until the commit.
	lastTag int32
	sentAt  time.Duration
	batch   uint64
	// binding is what a Parse, Bind or Close gives name, and what any other message is about.
	binding
	name *name
	// terms is set for a run that has started, and so must be finished.
	terms *Terms
	// timed is the run whose timeout and overrun apply, if any.
	timed binding
	// refusal replaces the error that a substitute raises.
	refusal  *Refusal
	exchange *exchange
}

// endsBatch reports whether the answer is ReadyForQuery.
func (o *owed) endsBatch() bool {
	return o.kind == msgSync || o.kind == msgQuery || o.kind == msgFunctionCall
}

// works reports whether the server may take long over it.
func (o *owed) works() bool { return o.kind == msgExecute && !o.opens() || o.endsBatch() }

func (o *owed) opens() bool { return o.terms != nil && o.terms.Opens }

// ledger is all that the frontend, the backend and the alarm share: what the
// server owes, in order, and the state that its answers leave. Its lock is never
// held during I/O, or a call to the session.
type ledger struct {
	sync.Mutex
	queue []owed
	head  int
	// skipping is set while the server discards messages up to a Sync that the
	// client has not sent yet.
	skipping bool
	// stopped is the error that the client was given for a run over its limits,
	// until the end of that batch. All replies until then are hidden.
	stopped *Refusal
	// failed is set once the server has raised an error in this batch or Query.
	failed bool
	// copies is how many more COPY FROM STDIN the server has begun than the client has ended.
	copies int

	transaction
	settings            serverSettings
	statements, portals names
	alarm               alarm

	// last is the latest run of the open transaction, and held the one that is queued.
	last, held Run
	heldAt     time.Duration
	// interrupt, while the client's statement is kept from the server, cancels it.
	interrupt context.CancelCauseFunc

	// reporting is set until the session has heard of the runs that have ended.
	reporting bool
	// progress wakes the frontend, if it is waiting.
	waiting  bool
	progress chan struct{}
}

// ended is a run that the session has yet to hear of.
type ended struct {
	binding
	outcome Outcome
}

// endings collects them, to be told once the ledger is unlocked.
type endings []ended

func (e *endings) tell(session Session) {
	for i := range *e {
		end := &(*e)[i]
		session.Finish(end.run, end.statement, end.outcome)
	}
	if clear(*e); cap(*e) > 4*maxEndings {
		*e = nil
	}
	*e = (*e)[:0]
}

// maxEndings is how many the backend collects at a time.
const maxEndings = 8

func (l *ledger) owing() int { return len(l.queue) - l.head }

// next returns the i-th message owed, or nil.
func (l *ledger) next(i int) *owed {
	if i >= l.owing() {
		return nil
	}
	return &l.queue[l.head+i]
}

// running returns the message that the server is working on, or is about to, or nil.
func (l *ledger) running() *owed {
	for i := range l.owing() {
		if message := l.next(i); message.works() {
			return message
		}
	}
	return nil
}

// settled reports whether nothing is under way that a further message could meet.
func (l *ledger) settled() bool { return l.owing() == 0 && !l.alarm.cancelling && !l.reporting }

// copying reports whether the server is waiting for the client's COPY data.
func (l *ledger) copying() bool { return l.copies > 0 && l.owing() > 0 && !l.failed }

// pop drops the first message owed.
func (l *ledger) pop() {
	l.queue[l.head] = owed{}
	switch l.head++; {
	case l.head == len(l.queue):
		l.queue, l.head = emptied(l.queue), 0
	case l.head > pooledOwed && l.head > len(l.queue)/2:
		n := copy(l.queue, l.queue[l.head:])
		clear(l.queue[n:])
		l.queue, l.head = l.queue[:n], 0
	}
}

// enter records messages that are about to be sent.
func (l *ledger) enter(messages []owed, ends *endings) {
	sentAt := now()
	if l.atReady = false; l.began == 0 {
		l.began = sentAt
	}
	for i := range messages {
		message := &messages[i]
		if l.skipping = l.skipping && message.kind != msgSync; l.skipping {
			l.conclude(message, Outcome{Result: Skipped}, ends)
			continue
		}
		message.sentAt = sentAt
		l.queue = append(withRoom(l.queue), *message)
		if message.timed.run != nil {
			l.alarm.setWithin(sentAt, message.timed.run.Terms().alarm())
		}
	}
}

// skipToSync drops what the server discards after an error in the extended
// protocol: everything before the next Sync, a Query included.
func (l *ledger) skipToSync(ends *endings) {
	for message := l.next(0); message != nil && message.kind != msgSync; message = l.next(0) {
		l.conclude(message, Outcome{Result: Skipped}, ends)
		l.pop()
	}
	l.skipping = l.owing() == 0
}

// conclude settles all that depends on a message's answer.
func (l *ledger) conclude(message *owed, outcome Outcome, ends *endings) {
	switch {
	case message.terms != nil:
		l.last = message.run
		*ends = append(*ends, ended{message.binding, outcome})
		return
	case message.run != nil && outcome.Code != "":
		*ends = append(*ends, ended{message.binding, Outcome{Result: Rejected, Code: outcome.Code}})
	}
	if entry := message.name; entry != nil && message.kind != msgExecute {
		entry.in.resolve(entry, message.meaning(), outcome.Result == Completed)
	}
}

// meaning is what a Parse, Bind or Close gives its name.
func (o *owed) meaning() binding {
	if o.kind == msgParse {
		return binding{statement: o.statement}
	}
	return o.binding
}

// signal wakes a waiting frontend.
func (l *ledger) signal() {
	if l.waiting {
		l.waiting = false
		select {
		case l.progress <- struct{}{}:
		default:
		}
	}
}

func (l *ledger) busy() bool {
	l.Lock()
	defer l.Unlock()
	return l.owing() > 0
}

// A list of messages that outgrows keptOwed borrows memory, so that pipelines
// make no garbage and idle connections hold little.
const keptOwed, pooledOwed = 8, 1024

var owedLists = sync.Pool{New: func() any { return new([pooledOwed]owed) }}

func withRoom(list []owed) []owed {
	if len(list) < max(cap(list), keptOwed) || len(list) >= pooledOwed {
		return list
	}
	borrowed, _ := owedLists.Get().(*[pooledOwed]owed)
	return append(borrowed[:0], list...)
}

// emptied takes a list whose entries have been cleared.
func emptied(list []owed) []owed {
	if cap(list) == pooledOwed {
		owedLists.Put((*[pooledOwed]owed)(list[:pooledOwed]))
	}
	if cap(list) >= pooledOwed {
		return nil
	}
	return list[:0]
}
