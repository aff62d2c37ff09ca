package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// replyPeek is how much of a reply is read before it is relayed. An error's
// severity and code come first, and the rest may be of any size.
const replyPeek = 1024

var errClientWrite = errors.New("cannot write to the client")

// backend is the state of the pump that reads the server.
type backend struct {
	// replyLeft is what is left of a reply that is streamed, or hidden.
	replyLeft int
	hiding    bool
	sawFatal  bool
	// clock is when the bytes in hand arrived, or 0 until it is needed.
	clock time.Duration
	// busySince is when the server was last known to have finished its earlier
	// work, and stalledBefore how long the client had stalled us by then.
	busySince, stalledBefore time.Duration
	finishedRun              bool
	// current collects the outcome of the run being answered.
	current    Outcome
	completed  int
	serverLost atomic.Bool
	backendEnd chan struct{}
}

// fromServer is the backend as a [consumer].
type fromServer struct{ *conn }

func (c fromServer) ended(err error) {
	c.abort(c.explainServerEnd(err))
	close(c.backendEnd)
}

func (c fromServer) flush() error { return clientWriteError(c.client.socket.uncork()) }

// consume relays the replies in data and returns how many bytes it used.
func (c fromServer) consume(data []byte) (used int, err error) {
	c.client.socket.lock(&c.toClient)
	defer c.toClient.Unlock()
	c.client.socket.cork()
	c.clock = 0
	unsent := 0 // data[unsent:used] is for the client
	for used < len(data) {
		if c.replyLeft == 0 {
			if c.exchange.Load() == nil {
				used += wholeRows(data[used:])
			}
			size, replacement, err := c.serverMessage(data[used:])
			if err != nil {
				return used, errors.Join(err, c.relayToClient(data[unsent:used]))
			}
			if size == 0 {
				break
			}
			if c.replyLeft = size; c.hiding {
				if err := errors.Join(c.relayToClient(data[unsent:used]), c.relayToClient(replacement)); err != nil {
					return used, err
				}
			}
		}
		n := min(c.replyLeft, len(data)-used)
		c.replyLeft -= n
		if used += n; c.hiding {
			unsent = used
		}
	}
	if c.finishedRun {
		c.restartClock()
	}
	c.midMessage = c.replyLeft > 0 && !c.hiding
	return used, c.relayToClient(data[unsent:used])
}

func (c *conn) relayToClient(data []byte) error { return clientWriteError(c.client.write(data)) }

func clientWriteError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errClientWrite, err)
}

// serverMessage looks at the reply that data starts with and sets c.hiding. It
// returns the reply's size, or 0 if more must arrive first.
func (c *conn) serverMessage(data []byte) (size int, replacement []byte, err error) {
	if len(data) < headerSize {
		return 0, nil, nil
	}
	kind, size := data[0], messageSize(data)
	if size < headerSize {
		return 0, nil, outOfStep("a message %q of length %d", kind, size-1)
	}
	asking := c.exchange.Load()
	if isRow(kind) && asking == nil {
		c.hiding = false
		return size, nil, nil
	}
	needed := min(size, replyPeek)
	if kind == msgDataRow && size <= maxAnswer {
		needed = size
	}
	if len(data) < needed {
		return 0, nil, nil
	}
	body := data[headerSize:needed]

	c.mu.Lock()
	defer c.mu.Unlock()
	refusal, err := c.account(kind, body)
	c.hiding = refusal != nil
	if asking != nil && kind != msgNotification && kind != msgParameterStatus && !c.sawFatal {
		c.hiding = true
		asking.hear(kind, body, needed == size)
		if c.owing() == 0 {
			c.exchange.Store(nil)
		}
	}
	c.signal()
	if refusal != nil {
		replacement = refusal.response("ERROR")
	}
	return size, replacement, err
}

func outOfStep(format string, args ...any) *Refusal {
	return refusef(codeProtocolViolation, "the database server broke the protocol").withCause(fmt.Errorf("it sent "+format, args...))
}

// account enters a reply in the ledger. It returns the error that replaces it, if any.
func (c *conn) account(kind byte, body []byte) (*Refusal, error) {
	first := c.next(0)
	var asked byte
	if first != nil {
		asked = first.kind
	}
	switch {
	case kind == msgParameterStatus:
		c.settings.report(body)
	case kind == msgError:
		return c.accountError(first, body), nil
	case kind == msgReadyForQuery && first != nil && first.endsBatch() && len(body) == 1:
		c.accountReady(first, body[0])
	case kind == msgCommandComplete && (asked == msgQuery || asked == msgExecute):
		c.accountCommand(first, body)
	case kind == msgEmptyQuery && asked == msgExecute, kind == msgParseComplete && asked == msgParse, kind == msgBindComplete && asked == msgBind,
		kind == msgCloseComplete && asked == msgClose, (kind == msgRowDescription || kind == msgNoData) && asked == msgDescribe:
		c.answer(first, Completed)
	case kind == msgParameterTypes && asked == msgDescribe && first.statement != nil:
		if !bytes.Equal(first.statement.describedTypes, body) {
			first.statement.describedTypes = bytes.Clone(body)
		}
	case kind == msgPortalSuspended && asked == msgExecute:
		c.unreported = true
		c.answer(first, Partial)
	case kind == msgCopyInResponse && first != nil && first.fence != nil:
		first.fence.copiesStarted++
	case kind == msgReadyForQuery || kind == msgParseComplete || kind == msgBindComplete || kind == msgCloseComplete:
		return nil, outOfStep("%q in answer to %q", kind, asked)
	}
	return nil, nil
}

func (c *conn) accountCommand(first *owed, tag []byte) {
	if f := first.fence; f != nil && len(f.names) > 0 && f.names[0].Index == c.completed {
		c.changeName(f.names[0])
		f.names = f.names[1:]
	}
	c.completed++
	c.current.Rows = taggedRows(tag)
	if first.kind == msgExecute {
		c.unreported = true
		c.answer(first, Completed)
	}
}

func (c *conn) accountReady(first *owed, status byte) {
	c.status, c.unreported = status, false
	if status == statusIdle {
		c.idleBatch = first.batch
		if c.owner.draining.Load() {
			c.client.wake()
		}
	}
	c.answer(first, c.current.Result)
	c.restartClock()
}

func (c *conn) accountError(first *owed, body []byte) *Refusal {
	code, fatal := errorFields(body)
	c.sawFatal = c.sawFatal || fatal
	if fatal || first == nil {
		return nil
	}
	refusal := first.refusal
	if first.fence != nil {
		first.fence.failed = true
		if first.fence.cancels > 0 && code == CodeCancelled {
			refusal = c.session.TimedOut(first.note, false)
		}
	}
	c.current.Result, c.current.Code = Failed, code
	if !first.endsBatch() {
		c.answer(first, Failed)
		c.skipToSync()
	}
	return refusal
}

// answer concludes the first message owed.
func (c *conn) answer(first *owed, result Result) {
	outcome := Outcome{Result: result, Code: c.current.Code}
	if first.started {
		outcome = c.measure(first, result)
		c.finishedRun = true
	}
	flushed := first.started && first.watched
	c.current, c.completed = Outcome{}, 0
	c.conclude(first, outcome)
	c.pop()
	if next := c.next(0); flushed || next != nil && next.watched && next.follows {
		c.restartClock()
	}
}

// measure times a run. The server holds its replies until a Flush or Sync, so
// only a run with one of these on each side has a time of its own.
func (c *conn) measure(run *owed, result Result) Outcome {
	outcome := c.current
	if outcome.Result = result; run.again && result == Completed {
		outcome.Result = Partial
	}
	stalled := c.client.socket.timeStalled() - c.stalledBefore
	outcome.Elapsed = max(c.arrivedAt()-max(run.sentAt, c.busySince)-stalled, 0)
	after := c.next(1)
	alone := run.kind == msgQuery || after == nil || after.kind == msgSync && after.sentAt == run.sentAt
	outcome.Exact = run.watched || alone && !run.follows
	return outcome
}

func (c *conn) arrivedAt() time.Duration {
	if c.clock == 0 {
		c.clock = now()
	}
	return c.clock
}

func (c *conn) restartClock() {
	c.busySince, c.stalledBefore, c.finishedRun = c.arrivedAt(), c.client.socket.timeStalled(), false
}
