package proxy

import (
	"errors"
	"fmt"
	"slices"
)

// maxOwed bounds the ledger. The socket buffers would not: the server reads
// without answering for as long as its answers fit in its own buffer.
const maxOwed = 1 << 18

var errServerWrite = errors.New("cannot write to the server")

// outbox holds the messages judged since the last write, so that one read from
// the client becomes one write to the server.
type outbox struct {
	bytes  []byte
	staged []owed
	// The marks end the last statement. What follows them prepares the current
	// one, and is kept back while that is held or probed.
	bytesMark, stagedMark int
	// batchEnd follows the last message whose answer is ReadyForQuery.
	batchEnd position
	// batch counts the Syncs so far.
	batch uint64
	// unsynced is set if the batch has begun, and openAtMark if it had at the marks.
	unsynced, openAtMark bool
	// executed is set if the batch holds an Execute.
	executed bool
	// flushDue asks for a Flush at the marks, unless a Sync comes there.
	flushDue bool
}

type position struct{ bytes, staged int }

// stage adds bytes for the server.
func (o *outbox) stage(data []byte) {
	if o.bytes == nil {
		o.bytes = takeBuffer()
	}
	o.bytes = append(o.bytes, data...)
}

func (o *outbox) placeDueFlush() {
	if o.flushDue {
		o.stage(nil)
		o.bytes = slices.Insert(o.bytes, o.bytesMark, flushMessage...)
		o.flushDue, o.bytesMark = false, o.bytesMark+len(flushMessage)
	}
}

func (o *outbox) mark() {
	o.placeDueFlush()
	o.bytesMark, o.stagedMark, o.openAtMark = len(o.bytes), len(o.staged), o.unsynced
}

// stageMessage adds a message, or its start, that the server will answer.
func (f *frontend) stageMessage(data []byte, message *owed) error {
	if message.kind == msgSync {
		f.batch++
		f.unsynced, f.executed, f.flushDue = false, false, f.flushDue && f.bytesMark < len(f.bytes)
	} else if !message.endsBatch() {
		f.unsynced = true
	}
	message.batch = f.batch
	f.staged = append(withRoom(f.staged), *message)
	var err error
	if message.kind == msgParse && len(f.bytes)+len(data) <= maxBufferedBind {
		f.stage(data) // however large, so that its Bind can still be probed
	} else {
		err = f.forward(data)
	}
	// A BEGIN is kept back with the statement after it, which can then be probed or queued outside the transaction.
	if message.works() && !message.opens() {
		if f.mark(); message.endsBatch() {
			f.batchEnd = position{f.bytesMark, f.stagedMark}
		}
	}
	return err
}

// forward stages data, or sends it at once if copying it would cost more.
func (f *frontend) forward(data []byte) error {
	if len(data) < bufferSize/2 && len(f.bytes)+len(data) <= bufferSize-len(flushMessage) {
		f.stage(data)
		return nil
	}
	if err := f.send(); err != nil {
		return err
	}
	return f.writeToServer(data)
}

// send writes all that is staged.
func (f *frontend) send() error {
	f.mark()
	return f.sendToMark()
}

// sendToMark writes what precedes the current statement.
func (f *frontend) sendToMark() error {
	f.placeDueFlush()
	return f.sendTo(position{f.bytesMark, f.stagedMark})
}

// sendTo writes up to the end of a batch, or to the marks.
func (f *frontend) sendTo(end position) error {
	if end.staged > 0 {
		f.enter(f.staged[:end.staged])
		if f.staged = slices.Delete(f.staged, 0, end.staged); len(f.staged) == 0 {
			f.staged = emptied(f.staged)
		}
	}
	err := f.writeToServer(f.bytes[:end.bytes])
	f.bytes = append(f.bytes[:0], f.bytes[end.bytes:]...)
	f.bytesMark, f.stagedMark, f.batchEnd = f.bytesMark-end.bytes, f.stagedMark-end.staged, position{}
	if len(f.bytes) == 0 {
		releaseBuffer(f.bytes)
		f.bytes = nil
	}
	return err
}

func (f *frontend) enter(messages []owed) {
	f.ledger.Lock()
	f.ledger.enter(messages, &f.ends)
	f.backlog = f.ledger.owing()
	f.ledger.Unlock()
	f.ends.tell(f.session)
}

// unsent returns the messages that the ledger has never seen.
func (f *frontend) unsent() []owed {
	if f.script != nil {
		return append(f.staged, f.script.entry)
	}
	return f.staged
}

func (f *frontend) writeToServer(data []byte) error { return serverWriteError(f.server.write(data)) }

func serverWriteError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errServerWrite, err)
}
