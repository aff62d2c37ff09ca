package proxy

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

var errStopped = errors.New("the connection is being closed")

// link is one leg of a connection: a socket, perhaps under TLS, and the bytes
// read from it that are not yet consumed. During login it is read with peek,
// which blocks, and afterwards by its pump.
type link struct {
	net.Conn // the socket or its TLS connection
	socket   *socket
	pending  []byte
	stopped  atomic.Bool
	pump
}

func newLink(conn net.Conn) (*link, error) {
	s, err := newSocket(conn)
	if err != nil {
		return nil, err
	}
	l := &link{Conn: s, socket: s}
	l.claim() // until its pump starts
	return l, nil
}

// startTLS shakes hands. Pending bytes are the start of the handshake.
func (l *link) startTLS(wrap func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) error {
	l.socket.unread, l.pending = l.pending, nil
	secure := wrap(l.socket, config)
	if err := secure.Handshake(); err != nil {
		return fmt.Errorf("TLS handshake: %w", err)
	}
	l.Conn = secure
	return nil
}

// tlsState returns false for plaintext.
func (l *link) tlsState() (tls.ConnectionState, bool) {
	if secure, ok := l.Conn.(*tls.Conn); ok {
		return secure.ConnectionState(), true
	}
	return tls.ConnectionState{}, false
}

// peek waits for n bytes. Memory grows with what arrives, not with n.
func (l *link) peek(n int) ([]byte, error) {
	const loginReadSize = 1024
	for len(l.pending) < n {
		l.pending = slices.Grow(l.pending, loginReadSize)
		got, err := l.Read(l.pending[len(l.pending):cap(l.pending)])
		l.pending = l.pending[:len(l.pending)+got]
		if err != nil && len(l.pending) < n {
			return nil, err
		}
	}
	return l.pending[:n:n], nil
}

// take waits for n bytes and consumes them. They stay valid.
func (l *link) take(n int) ([]byte, error) {
	data, err := l.peek(n)
	l.pending = l.pending[len(data):]
	return data, err
}

// takeMessage waits for a whole message of the login.
func (l *link) takeMessage() ([]byte, error) {
	header, err := l.peek(headerSize)
	if err != nil {
		return nil, err
	}
	size := messageSize(header)
	if size < headerSize || size > maxAuthMessage {
		return nil, refusef(codeProtocolViolation, "invalid length of message %q during login", header[0])
	}
	return l.take(size)
}

func (l *link) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	_, err := l.Write(data)
	return err
}

// stopReading ends the login's reads, or the pump. It may be called from any goroutine.
func (l *link) stopReading() {
	l.stopped.Store(true)
	l.socket.interruptLogin()
	l.wake()
}

// stopWriting fails writes, blocked ones too, that are not done within grace.
func (l *link) stopWriting(grace time.Duration) {
	_ = l.socket.SetWriteDeadline(time.Now().Add(grace))
}

// closeWrite tells the peer, after login, that no more is coming.
func (l *link) closeWrite() { _ = syscall.Shutdown(l.socket.fd, syscall.SHUT_WR) }

// close does not wait for a peer that is not reading. The pump must have ended.
func (l *link) close() {
	if _, secure := l.Conn.(*tls.Conn); secure {
		// tls.Conn.Close sends an alert under a five-second deadline of its own.
		defer time.AfterFunc(farewellTime, func() { l.stopWriting(0) }).Stop()
	}
	_ = l.Close()
}
