package proxy

import (
	"errors"
	"fmt"
	"time"
)

// replyPeek is how much of a reply is read before it is relayed. An error's
// severity and code come first, and the rest may be of any size.
const replyPeek = 1024

var errClientWrite = errors.New("cannot write to the client")

// backend is the pump that reads the server. It pairs each reply with the message
// that it answers, and writes to the client.
type backend struct {
	*conn
	// left is what remains of a reply that is streamed, or hidden.
	left     int
	hiding   bool
	sawFatal bool
	// clock is when the bytes in hand arrived, or 0 until it is needed, and
	// stalled how long the client had stalled us by then.
	clock, stalled time.Duration
	// busySince is when the server was last known to have finished its earlier
	// work, and stalledBefore how long the client had stalled us by then.
	busySince, stalledBefore time.Duration
	finishedRun              bool

	// current collects the outcome of the run being answered, with its number of
	// command tags, of changes to names, and the amounts of its present statement.
	current          Outcome
	tags, namesTaken int
	tally            Amounts
	copyingOut       bool
	// keptTag is the command tag that waits for our COMMIT.
	keptTag []byte

	ends     endings
	releases []func()
	done     chan struct{}
}

// fate is what becomes of a reply. The zero value is to be relayed.
type fate struct {
	hidden bool
	// instead is sent in its place, or else the session's error for a breach by culprit.
	instead []byte
	breach  Breach
	culprit binding
}

func (b *backend) ended(err error) {
	b.abort(b.explainEnd(err))
	close(b.done)
}

// explainEnd turns the end of this pump into the connection's.
func (b *backend) explainEnd(err error) error {
	_, refused := errors.AsType[*Refusal](err)
	switch reason := b.stopReason.Load(); {
	case b.sawFatal || errors.Is(err, errStopped):
		return errServed
	case reason != nil && !errors.Is(*reason, errServerWrite):
		return *reason
	case refused || errors.Is(err, errClientWrite):
		return err
	}
	b.serverLost.Store(true)
	return lostServer(err)
}

func (b *backend) flush() error { return clientWriteError(b.client.socket.uncork()) }

// consume relays the replies in data and returns how many bytes it used.
func (b *backend) consume(data []byte) (used int, err error) {
	b.client.socket.lock(&b.toClient)
	defer b.toClient.Unlock()
	b.client.socket.cork()
	b.clock = 0
	for more := true; more && used < len(data) && err == nil; {
		var passed int
		var next fate
		if b.left == 0 {
			passed, next, more, err = b.sort(data[used:])
			b.hiding = next.hidden
			b.report()
		}
		n := min(b.left, len(data)-used-passed)
		shown := passed
		if b.left -= n; !b.hiding {
			shown += n
		}
		if next.breach != noBreach {
			next.instead = b.stop(next).response("ERROR")
		}
		err = errors.Join(err, b.relay(data[used:used+shown]), b.relay(next.instead))
		used += passed + n
	}
	if b.finishedRun {
		b.restartClock()
	}
	b.midMessage = b.left > 0 && !b.hiding
	return used, err
}

func (b *backend) relay(data []byte) error { return clientWriteError(b.client.write(data)) }

func clientWriteError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errClientWrite, err)
}

// sort enters in the ledger the replies that data starts with. It returns the size
// of those that are whole and are relayed as they came. Of one more, it gives the
// fate and leaves the size in b.left. more is false if the rest must wait for more bytes.
func (b *backend) sort(data []byte) (passed int, next fate, more bool, err error) {
	l := &b.ledger
	l.Lock()
	defer l.Unlock()
	defer func() {
		if l.reporting = len(b.ends) > 0 || next.breach != noBreach; !l.reporting {
			l.signal()
		}
	}()
	for len(b.ends) < maxEndings {
		first := l.next(0)
		if first == nil || first.exchange == nil && l.stopped == nil && (first.terms == nil || !first.terms.Counted) {
			passed += wholeRows(data[passed:])
		}
		rest := data[passed:]
		if len(rest) < headerSize {
			return passed, fate{}, false, nil
		}
		kind, size := rest[0], messageSize(rest)
		if size < headerSize {
			return passed, fate{}, false, outOfStep("a message %q of length %d", kind, size-1)
		}
		needed := min(size, replyPeek)
		if kind == msgDataRow && first != nil && first.exchange != nil && size <= maxAnswer {
			needed = size
		}
		if len(rest) < needed {
			return passed, fate{}, false, nil
		}
		if next, err = b.account(first, kind, size, rest[headerSize:needed]); err != nil {
			return passed, fate{}, false, err
		}
		if next.hidden || size > len(rest) {
			b.left = size
			return passed, next, true, nil
		}
		passed += size
	}
	return passed, fate{}, true, nil
}

// report tells the session what sort found, before the client can learn of it.
func (b *backend) report() {
	for _, release := range b.releases {
		release()
	}
	if b.releases = nil; len(b.ends) > 0 {
		b.ends.tell(b.session)
		b.ledger.Lock()
		defer b.ledger.Unlock()
		// A breach is still to be reported.
		if b.ledger.reporting = b.ledger.stopped == breaking; !b.ledger.reporting {
			b.ledger.signal()
		}
	}
}

// breaking stands in the ledger for the error of a breach, until the session has given it.
var breaking = &Refusal{}

// stop returns the error for a breach. After one of a limit, the frontend must make the server fail too.
func (b *backend) stop(f fate) *Refusal {
	refusal, l := b.session.Stop(f.culprit.run, f.culprit.statement, f.breach), &b.ledger
	l.Lock()
	defer l.Unlock()
	if l.stopped == breaking {
		l.stopped = refusal
		l.alarm.setWithin(now(), drainTime)
		b.wakeFrontend()
	}
	l.reporting = false
	l.signal()
	return refusal
}

// abandon concludes what a closed connection leaves unanswered or unsent.
func (b *backend) abandon(unsent []owed) {
	l := &b.ledger
	l.Lock()
	if l.alarm.timer != nil {
		l.alarm.timer.Stop()
	}
	b.clock = 0
	b.releases = append(b.releases, l.alarm.advance(b.arrivedAt(), 0)...)
	running := true
	for message := l.next(0); message != nil; message = l.next(0) {
		outcome := Outcome{Result: Skipped}
		if message.terms != nil && running {
			outcome, running = b.measure(message, Failed), false
		}
		if !message.continues {
			l.conclude(message, outcome, &b.ends)
		}
		l.pop()
	}
	for i := range unsent {
		if !unsent[i].continues {
			l.conclude(&unsent[i], Outcome{Result: Skipped}, &b.ends)
		}
	}
	l.Unlock()
	b.report()
}

// measure times a run. The server holds its replies until a Flush or Sync, so
// only a run with one of these on each side has a time of its own.
func (b *backend) measure(run *owed, result Result) Outcome {
	outcome := b.current
	outcome.Result = result
	outcome.Elapsed += max(b.arrivedAt()-max(run.sentAt, b.busySince)-(b.stalled-b.stalledBefore), 0)
	after := b.ledger.next(1)
	last := after == nil || after.kind == msgSync && after.sentAt == run.sentAt
	outcome.Exact = run.terms.Watch || !run.follows && (last || run.endsBatch())
	return outcome
}

func (b *backend) arrivedAt() time.Duration {
	if b.clock == 0 {
		b.clock, b.stalled = now(), b.client.socket.timeStalled()
	}
	return b.clock
}

func (b *backend) restartClock() {
	b.busySince, b.finishedRun = b.arrivedAt(), false
	b.stalledBefore = b.stalled
}
