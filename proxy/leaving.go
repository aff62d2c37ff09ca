package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

var terminateMessage = []byte{msgTerminate, 0, 0, 0, 4}

// clientLeft is called now and then while the client is not being read. One that
// has said goodbye has not left: the server would run all that it sent before.
func (f *frontend) clientLeft() bool {
	return f.client.socket.hungUp() && !bytes.HasSuffix(f.client.readAhead(), terminateMessage) && f.unreachable()
}

// unreachable is for a client that sends no more. Only a write shows whether it
// still reads, so it is told again what it knows. The reset comes back by the next call.
func (f *frontend) unreachable() bool {
	if f.client.socket.reset() {
		return true
	}
	if at := now(); at-f.testedAt >= lingerTime/2 || f.testedAt == 0 {
		f.testedAt = at
		f.ledger.Lock()
		known := &pgproto3.ParameterStatus{Name: settingServerEncoding, Value: f.ledger.settings.serverEncoding}
		f.ledger.Unlock()
		f.tell(encode(nil, known))
	}
	return f.client.socket.reset()
}

// finishOwed lets the server answer what the client sent before it stopped.
func (f *frontend) finishOwed(reason error) {
	f.stopReason.Store(&reason)
	if f.send() != nil || !f.ledger.busy() && !errors.Is(reason, errServerWrite) {
		return
	}
	if f.terminated {
		<-f.ctx.Done()
		return
	}
	// No Sync is added: the server rolls back a batch that the client left open.
	f.server.closeWrite()
	for !f.endsWithin(lingerTime) {
		if halfClosed := errors.Is(reason, io.EOF) || errors.Is(reason, io.ErrUnexpectedEOF); !halfClosed || f.unreachable() {
			f.cancelAbandoned()
			f.endsWithin(lingerTime)
			return
		}
	}
}

func (f *frontend) endsWithin(limit time.Duration) bool {
	select {
	case <-f.ctx.Done():
		return true
	case <-time.After(limit):
		return false
	}
}

// cancelAbandoned stops the work of a client that has gone. The server would
// notice only when it next wrote.
func (f *frontend) cancelAbandoned() {
	if !f.cancelSent && !f.serverLost.Load() {
		f.cancelSent = true
		_ = f.cancelOnServer(context.WithoutCancel(f.ctx), f.cancelKey)
	}
}
