package proxy

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// maxBufferedBind is the largest Bind whose values are shown to the session.
const maxBufferedBind = 1 << 20

// frontend is the pump that reads the client. It has each message judged, alone
// writes to the server, and is the session's [Wire].
type frontend struct {
	*conn
	outbox
	// remaining is what is left of a message that is streamed, or dropped.
	remaining int
	dropping  bool
	// reserved is what the message being buffered is charged.
	reserved int
	// backlog is how much the server owed at the last write.
	backlog int
	// effort is roughly the work that the input in hand has taken.
	effort int

	fence  fence
	script *script
	// lastTerms are those of the batch's last run, and shared is the time expected of the runs since the last Flush.
	lastTerms *Terms
	shared    time.Duration
	// opened is set if the batch holds a BEGIN.
	opened bool
	// atCommit is a timed run that has left work for the end of its transaction.
	atCommit binding
	// preparing is the batch's last Parse or Bind, unless a run has followed it.
	preparing binding

	// query is the Query being judged, and keptQuery the copy of one in flight.
	query, keptQuery Statement
	ends             endings
	// fault is a failure met inside a call from the session.
	fault error
	// askedAt is when a queued session last asked whom it blocks, and testedAt
	// when a client that sends no more was last written to.
	askedAt, testedAt      time.Duration
	terminated, cancelSent bool
	done                   chan error
}

func (f *frontend) ended(err error) { f.done <- err }

// consume handles the complete messages in data and returns their size.
func (f *frontend) consume(data []byte) (used int, err error) {
	f.effort = 0
	if f.owner.draining.Load() && f.remaining == 0 && f.idle() {
		return 0, shuttingDown()
	}
	for used < len(data) {
		rest := data[used:]
		var n int
		if f.remaining > 0 {
			n = min(f.remaining, len(rest))
			if f.remaining -= n; !f.dropping {
				err = f.forward(rest[:n])
				f.mark() // its start has been sent, so nothing of ours may come before its end
			}
		} else if len(rest) >= headerSize {
			n, err = f.clientMessage(rest)
		}
		if err != nil {
			return used, err
		}
		if n == 0 {
			break
		}
		used += n
	}
	if f.remaining == 0 && f.wanted.Load() && f.wanted.Swap(false) && f.fence&fenceLimited != 0 {
		if _, err := f.passFence(); err != nil {
			return used, err
		}
	}
	// In the middle of a message the client is waiting for nothing, so what prepares its statement can stay back.
	if used == len(data) {
		f.mark()
	}
	f.server.socket.cork()
	return used, f.sendToMark()
}

func (f *frontend) flush() error {
	if err := serverWriteError(f.server.socket.uncork()); err != nil || f.backlog <= maxOwed || f.remaining > 0 {
		return err
	}
	return f.awaitServer(func() bool { return f.ledger.owing() < maxOwed/2 })
}

func (f *frontend) idle() bool {
	f.ledger.Lock()
	defer f.ledger.Unlock()
	return f.ledger.owing() == 0 && f.ledger.status == statusIdle && !f.unsynced && f.script == nil
}

// clientMessage handles the message that data starts with, or as much of it as
// has to be read. It returns 0 if more must arrive first.
func (f *frontend) clientMessage(data []byte) (int, error) {
	kind, size := data[0], messageSize(data)
	needed, refusal := f.needed(kind, size)
	if needed == 0 {
		return 0, refusal
	}
	if refusal == nil && needed > bufferSize && !f.reserve(min(len(data), size)) {
		if needed = maxSmallMessage; kind != msgBind {
			refusal = f.memory.exhausted()
		}
	}
	if len(data) < needed {
		return 0, nil
	}
	message := data[:min(len(data), size):min(len(data), size)]
	if kind == msgBind && size > maxBufferedBind {
		message = message[:needed] // so that it is judged alike, however it arrives
	}
	f.dropping = false
	err := f.dispatch(message, size, refusal)
	f.remaining = size - len(message)
	if f.reserved > 0 {
		f.reserve(0)
	}
	return len(message), err
}

// needed returns how much of a message must be read to handle it, and whether
// it is refused unread. If the connection cannot go on, the size is 0.
func (f *frontend) needed(kind byte, size int) (int, *Refusal) {
	needed, limit := size, maxSmallMessage
	switch kind {
	case msgQuery, msgParse:
		limit = maxLargeMessage
		if most := f.config.Limits.StatementBytes; size <= limit && int64(size-headerSize-1) > most {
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
func (f *frontend) reserve(arrived int) bool {
	if !f.memory.charge(int64(2*arrived - f.reserved)) {
		return false
	}
	f.reserved = 2 * arrived
	return true
}

// dispatch handles a message of the given size, of which message may be only the start.
func (f *frontend) dispatch(message []byte, size int, refusal *Refusal) error {
	switch kind := message[0]; kind {
	case msgCopyDone, msgCopyFail:
		return f.endCopy(message)
	case msgCopyData, msgFlush:
		f.placeDueFlush() // later could be in the middle of this message
		return f.forward(message)
	case msgTerminate:
		f.terminated = true
		return errors.Join(errServed, f.forward(message))
	}
	if f.fence != 0 && f.fence.stops(message) {
		copying, err := f.passFence()
		if err != nil || copying && message[0] == msgSync {
			// The server ignores a Sync during COPY, unless COPY has just failed.
			// Dropping it leaves no doubt about how many ReadyForQuery will come.
			return err
		}
		if copying {
			f.abort(refusef(codeProtocolViolation, "unexpected message %q during COPY FROM STDIN", message[0]))
			return errStopped
		}
	}
	switch message[0] {
	case msgQuery:
		return f.onQuery(message, refusal)
	case msgParse:
		return f.onParse(message, refusal)
	case msgBind:
		return f.onBind(message, len(message) < size)
	case msgExecute:
		return f.onExecute(message)
	case msgDescribe:
		return f.onDescribe(message)
	case msgClose:
		return f.onClose(message)
	case msgFunctionCall:
		return f.onFunctionCall(message)
	default:
		return f.onSync(message)
	}
}

func (f *frontend) endCopy(message []byte) error {
	if f.fence&fenceCopy != 0 {
		f.ledger.Lock()
		f.ledger.copies--
		f.ledger.Unlock()
	}
	err := f.forward(message)
	if err == nil && f.script != nil {
		_, err = f.passFence()
	}
	return err
}

// largeObjectFunctions are the OIDs that drivers call for large objects: lo_create,
// lo_open, lo_close, loread, lowrite, lo_lseek, lo_creat, lo_tell, lo_unlink,
// lo_truncate and the three 64-bit forms. None of them runs SQL or touches a file.
var largeObjectFunctions = []uint32{715, 952, 953, 954, 955, 956, 957, 958, 964, 1004, 3170, 3171, 3172}

func (f *frontend) onFunctionCall(message []byte) error {
	if len(message) >= headerSize+4 && slices.Contains(largeObjectFunctions, binary.BigEndian.Uint32(message[headerSize:])) {
		return f.stageMessage(message, &owed{kind: msgFunctionCall})
	}
	refusal := refusef(CodeBlocked, "FunctionCall is allowed only for large objects").withHint("Call the function with SELECT.")
	return f.substitute(&pgproto3.FunctionCall{Function: 0}, f.report(refusal, nil))
}

// report gives a refusal of our own its event.
func (f *frontend) report(refusal *Refusal, text []byte) *Refusal {
	f.owner.inspector.Report(&f.info, refusal, text)
	return refusal
}

// substitute sends a message that must fail in place of the client's. The server
// then aborts the transaction and skips the batch as for any error.
func (f *frontend) substitute(failing pgproto3.FrontendMessage, refusal *Refusal) error {
	f.dropping = true
	data := encode(nil, failing)
	return f.stageMessage(data, &owed{kind: data[0], refusal: refusal})
}
