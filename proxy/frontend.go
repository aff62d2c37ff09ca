package proxy

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"
)

// maxBufferedBind is the largest Bind whose values are shown to the session.
const maxBufferedBind = bufferSize

// frontend is the state of the pump that reads the client.
type frontend struct {
	outbox
	portals portals
	// remaining is what is left of a message that is streamed, or dropped.
	remaining int
	dropping  bool
	// reserved is what the message being buffered is charged.
	reserved int
	// backlog is how much the server owed at the last write.
	backlog int
	// effort is roughly the bytes of SQL that the input in hand has had judged.
	effort int
	// lastFence is the latest run that later messages must wait for.
	lastFence *fence
	// query, bound and run are scratch space for the statement being judged.
	query Statement
	bound Values
	run   Run
	// fault is a failure met inside a call from the session.
	fault      error
	terminated bool
	cancelSent bool
	// stopReason tells the backend why the server is about to close.
	stopReason  atomic.Pointer[error]
	frontendEnd chan error
}

// fromClient is the frontend as a [consumer].
type fromClient struct{ *conn }

func (c fromClient) ended(err error) { c.frontendEnd <- err }

// consume handles the complete messages in data and returns their size.
func (c fromClient) consume(data []byte) (used int, err error) {
	c.effort = 0
	if c.owner.draining.Load() && c.remaining == 0 && c.idle() {
		return 0, shuttingDown()
	}
	for used < len(data) {
		rest := data[used:]
		var n int
		if c.remaining > 0 {
			n = min(c.remaining, len(rest))
			if c.remaining -= n; !c.dropping {
				err = c.forward(rest[:n])
				c.mark() // its start has been sent, so nothing of ours may come before its end
			}
		} else if len(rest) >= headerSize {
			n, err = c.clientMessage(rest)
		}
		if err != nil {
			return used, err
		}
		if n == 0 {
			break
		}
		used += n
	}
	c.server.socket.cork()
	return used, c.send()
}

func (c fromClient) flush() error {
	if err := serverWriteError(c.server.socket.uncork()); err != nil || c.backlog <= maxOwed || c.remaining > 0 {
		return err
	}
	return c.awaitServer(func() bool { return c.owing() < maxOwed/2 })
}

func (c *conn) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owing() == 0 && c.status == statusIdle && !c.unsynced
}

// clientMessage handles the message that data starts with, or as much of it as
// has to be read. It returns 0 if more must arrive first.
func (c *conn) clientMessage(data []byte) (int, error) {
	kind, size := data[0], messageSize(data)
	needed, refusal := c.needed(kind, size)
	if needed == 0 {
		return 0, refusal
	}
	if refusal == nil && needed > bufferSize && !c.reserve(min(len(data), size)) {
		needed, refusal = maxSmallMessage, c.outOfMemory()
	}
	if len(data) < needed {
		return 0, nil
	}
	message := data[:min(len(data), size):min(len(data), size)]
	c.dropping = false
	err := c.dispatch(message, size, refusal)
	c.remaining = size - len(message)
	if c.reserved > 0 {
		c.reserve(0)
	}
	return len(message), err
}

// needed returns how much of a message must be read to handle it, and whether
// it is refused unread. If the connection cannot go on, the size is 0.
func (c *conn) needed(kind byte, size int) (int, *Refusal) {
	needed, limit := size, maxSmallMessage
	switch kind {
	case msgQuery, msgParse:
		limit = maxLargeMessage
		if most := c.config.Limits.StatementBytes; size <= limit && int64(size-headerSize-1) > most {
			return min(size, maxSmallMessage), refusef(CodeTooLarge, "the statement is %d bytes and the limit is %d", size-headerSize-1, most).
				withHint("Split it, send its values by Bind or COPY, or raise limits.statement_size.")
		}
	case msgBind:
		if limit = maxLargeMessage; size > maxBufferedBind {
			needed = maxSmallMessage
		}
	case msgFunctionCall:
		needed, limit = min(size, headerSize+4), maxLargeMessage
	case msgCopyData:
		needed, limit = headerSize, maxLargeMessage
	case msgSync, msgFlush:
		limit = 4
	case msgExecute, msgDescribe, msgClose, msgCopyDone, msgCopyFail, msgTerminate:
	default:
		return 0, refusef(codeProtocolViolation, "invalid frontend message type %d", kind)
	}
	if size < headerSize || size-1 > limit {
		return 0, refusef(codeProtocolViolation, "invalid length %d for message %q", size-1, kind)
	}
	return needed, nil
}

// reserve charges for a message of which this much has arrived. Its buffer is
// up to twice as large.
func (c *conn) reserve(arrived int) bool {
	if !c.charge(2*arrived - c.reserved) {
		return false
	}
	c.reserved = 2 * arrived
	return true
}

func (c *conn) outOfMemory() *Refusal {
	return refusef(codeOutOfMemory, "clients' large statements already fill the %d bytes set aside for them", c.config.Limits.BufferedBytes).
		withHint("Try again, or raise limits.buffered_bytes.")
}

// dispatch handles a message of the given size, of which message may be only the start.
func (c *conn) dispatch(message []byte, size int, refusal *Refusal) error {
	switch kind := message[0]; kind {
	case msgCopyDone, msgCopyFail:
		c.endCopy()
		return c.forward(message)
	case msgCopyData, msgFlush:
		c.stageDueFlush() // later could be in the middle of this message
		return c.forward(message)
	case msgTerminate:
		c.terminated = true
		return errors.Join(errServed, c.forward(message))
	}
	// A Sync runs no statement of its own, so only COPY keeps it back.
	if c.lastFence != nil && (message[0] != msgSync || c.lastFence.mayCopy) {
		copying, err := c.passFence()
		if err != nil || copying && message[0] == msgSync {
			// The server ignores a Sync during COPY, unless COPY has just failed.
			// Dropping it leaves no doubt about how many ReadyForQuery will come.
			return err
		}
		if copying {
			c.abort(refusef(codeProtocolViolation, "unexpected message %q during COPY FROM STDIN", message[0]))
			return errStopped
		}
	}
	switch message[0] {
	case msgQuery:
		return c.onQuery(message, refusal)
	case msgParse:
		return c.onParse(message, refusal)
	case msgBind:
		return c.onBind(message, len(message) < size)
	case msgExecute:
		return c.onExecute(message)
	case msgDescribe:
		return c.onDescribe(message)
	case msgClose:
		return c.onClose(message)
	case msgFunctionCall:
		return c.onFunctionCall(message)
	default:
		return c.stageMessage(message, &owed{kind: msgSync})
	}
}

// largeObjectFunctions are the OIDs that drivers call for large objects: lo_create,
// lo_open, lo_close, loread, lowrite, lo_lseek, lo_creat, lo_tell, lo_unlink,
// lo_truncate and the three 64-bit forms. None of them runs SQL or touches a file.
var largeObjectFunctions = []uint32{715, 952, 953, 954, 955, 956, 957, 958, 964, 1004, 3170, 3171, 3172}

func (c *conn) onFunctionCall(message []byte) error {
	if len(message) >= headerSize+4 && slices.Contains(largeObjectFunctions, binary.BigEndian.Uint32(message[headerSize:])) {
		return c.stageMessage(message, &owed{kind: msgFunctionCall})
	}
	refusal := refusef(CodeBlocked, "FunctionCall is allowed only for large objects").withHint("Call the function with SELECT.")
	return c.substitute(&pgproto3.FunctionCall{Function: 0}, c.report(refusal, nil))
}

// report gives a refusal of our own its event.
func (c *conn) report(refusal *Refusal, text []byte) *Refusal {
	c.owner.inspector.Report(&c.info, refusal, text)
	return refusal
}

// substitute sends a message that must fail in place of the client's. The server
// then aborts the transaction and skips the batch as for any error.
func (c *conn) substitute(failing pgproto3.FrontendMessage, refusal *Refusal) error {
	c.dropping = true
	data := encode(nil, failing)
	return c.stageMessage(data, &owed{kind: data[0], refusal: refusal})
}
