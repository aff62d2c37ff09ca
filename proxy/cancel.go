package proxy

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"go.uber.org/zap"
)

// cancelTimeout bounds a cancel request's trip to the server.
const cancelTimeout = 5 * time.Second

// relayCancel serves a client's cancel request. Clients hold the server's own
// keys, so it works whichever instance has the connection.
func (l *login) relayCancel(key []byte) error {
	l.owner.mu.Lock()
	target := l.owner.byKey[string(key)]
	l.owner.mu.Unlock()
	// A failure is logged, and the protocol has no answer.
	if target == nil {
		_ = l.cancelOnServer(l.ctx, key)
	} else if !target.ledger.cancelHeld(ErrCancelled) {
		_ = target.cancelOnServer(l.ctx, key)
	}
	return errServed
}

// cancelOnServer returns once the server has signalled the backend, which it
// shows by closing the connection.
func (c *conn) cancelOnServer(ctx context.Context, key []byte) error {
	ctx, stop := context.WithTimeout(ctx, cancelTimeout)
	defer stop()
	upstream := c.config.Upstream
	if c.server != nil {
		upstream = upstream.at(c.server)
	}
	err := sendCancel(ctx, upstream, key)
	if err != nil {
		c.owner.log.Warn("cannot pass a cancel request to the server", zap.Error(err))
	}
	return err
}

func sendCancel(ctx context.Context, upstream *Upstream, key []byte) error {
	server, err := upstream.dial(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	defer context.AfterFunc(ctx, server.stopReading)()
	request := binary.BigEndian.AppendUint32(nil, uint32(8+len(key)))
	request = append(binary.BigEndian.AppendUint32(request, cancelRequestCode), key...)
	if err := server.write(request); err != nil {
		return err
	}
	if _, err := server.peek(1); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil
}
