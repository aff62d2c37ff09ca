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
	// batch counts the Syncs so far.
	batch uint64
	// unsynced is set if the batch has begun, and openAtMark if it had at the marks.
	unsynced, openAtMark bool
	// executed is set if the batch holds an Execute.
	executed bool
	// flushDue asks for a Flush after the last message, unless a Sync follows.
	flushDue bool
}

// stage adds bytes for the server.
func (o *outbox) stage(data []byte) {
	if o.bytes == nil {
		o.bytes = takeBuffer()
	}
	o.bytes = append(o.bytes, data...)
}

func (o *outbox) stageDueFlush() {
	if o.flushDue {
		o.flushDue = false
		o.stage(flushMessage)
	}
}

// stageMessage adds a message, or its start, that the server will answer.
func (c *conn) stageMessage(data []byte, message *owed) error {
	if message.kind == msgSync {
		c.batch++
		c.unsynced, c.executed, c.flushDue = false, false, false
	} else if !message.endsBatch() {
		c.unsynced = true
	}
	c.stageDueFlush()
	message.batch = c.batch
	c.staged = append(c.staged, *message)
	if err := c.forward(data); err != nil {
		return err
	}
	if message.endsBatch() || message.kind == msgExecute {
		c.mark()
	}
	return nil
}

func (o *outbox) mark() {
	o.bytesMark, o.stagedMark, o.openAtMark = len(o.bytes), len(o.staged), o.unsynced
}

// forward stages data, or sends it at once if copying it would cost more.
func (c *conn) forward(data []byte) error {
	if len(data) < bufferSize/2 && len(c.bytes)+len(data) <= bufferSize {
		c.stage(data)
		return nil
	}
	if err := c.send(); err != nil {
		return err
	}
	return c.writeToServer(data)
}

// send writes all that is staged.
func (c *conn) send() error {
	c.stageDueFlush()
	c.mark()
	return c.sendToMark()
}

// sendToMark writes what precedes the current statement.
func (c *conn) sendToMark() error {
	if c.stagedMark > 0 {
		c.mu.Lock()
		c.enter(c.staged[:c.stagedMark])
		c.backlog = c.owing()
		c.mu.Unlock()
		c.staged = slices.Delete(c.staged, 0, c.stagedMark)
		if len(c.staged) == 0 && cap(c.staged) > 16 {
			c.staged = nil
		}
	}
	err := c.writeToServer(c.bytes[:c.bytesMark])
	c.bytes = append(c.bytes[:0], c.bytes[c.bytesMark:]...)
	c.bytesMark, c.stagedMark = 0, 0
	if len(c.bytes) == 0 {
		releaseBuffer(c.bytes)
		c.bytes = nil
	}
	return err
}

func (c *conn) writeToServer(data []byte) error { return serverWriteError(c.server.write(data)) }

func serverWriteError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errServerWrite, err)
}
