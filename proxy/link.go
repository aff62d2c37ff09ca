package proxy

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// bufferSize is large enough that bulk data costs few system calls. A link holds
// a buffer only while it has bytes in it, so idle connections have none.
const bufferSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func takeBuffer() []byte {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	return buffer[:0]
}

// releaseBuffer leaves a buffer that has grown to the garbage collector.
func releaseBuffer(buffer []byte) {
	if cap(buffer) == bufferSize {
		buffers.Put((*[bufferSize]byte)(buffer[:bufferSize]))
	}
}

var errStopped = errors.New("the connection is being closed")

// link is one leg of a connection: a socket, perhaps under TLS, and the bytes
// read from it that are not yet consumed. During login it is read with peek,
// which blocks, and afterwards by pump.
type link struct {
	net.Conn // the socket or its TLS connection
	socket   *socket
	pending  []byte
	stopped  atomic.Bool
}

func newLink(conn net.Conn) (*link, error) {
	s, err := newSocket(conn)
	if err != nil {
		return nil, err
	}
	return &link{Conn: s, socket: s}, nil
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

// pump hands consume all that has arrived, whenever more does, until consume or
// the connection fails. What consume leaves is offered again with more after it.
func (l *link) pump(consume func([]byte) (int, error)) error {
	var failure error
	readable := func(uintptr) (done bool) {
		l.socket.drained = false
		failure = l.drain(consume)
		return failure != nil
	}
	l.pending = append(takeBuffer(), l.pending...)
	for {
		if err := l.socket.SetReadDeadline(time.Time{}); err != nil {
			return fmt.Errorf("clear the deadline: %w", err)
		}
		if l.stopped.Load() {
			return errStopped
		}
		err := l.socket.raw.Read(readable)
		if failure != nil {
			return failure
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}

// drain reads and consumes until the socket is empty.
func (l *link) drain(consume func([]byte) (int, error)) error {
	if l.pending == nil {
		l.pending = takeBuffer()
	}
	for !l.stopped.Load() {
		readErr := l.fill()
		used, err := consume(l.pending)
		if err != nil {
			return err
		}
		l.discard(used)
		//nolint:errorlint // never wrapped, and this runs for every message
		if readErr == errWouldBlock {
			if len(l.pending) == 0 {
				releaseBuffer(l.pending)
				l.pending = nil
			}
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
	return errStopped
}

// fill reads until the buffer is full, which is nil, or a read fails.
func (l *link) fill() error {
	if len(l.pending) == cap(l.pending) {
		// The consumer waits for a whole message, whose length it has checked.
		grown := append(make([]byte, 0, 2*len(l.pending)), l.pending...)
		releaseBuffer(l.pending)
		l.pending = grown
	}
	for len(l.pending) < cap(l.pending) {
		n, err := l.Read(l.pending[len(l.pending):cap(l.pending)])
		l.pending = l.pending[:len(l.pending)+n]
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *link) discard(n int) {
	rest := l.pending[n:]
	switch {
	case n == 0:
	case cap(l.pending) > bufferSize && len(rest) < bufferSize:
		l.pending = append(takeBuffer(), rest...)
	default:
		l.pending = append(l.pending[:0], rest...)
	}
}

// stopReading ends the pump. It may be called from any goroutine, unlike Close,
// which waits for the pump to return.
func (l *link) stopReading() {
	l.stopped.Store(true)
	l.socket.wake()
}

// stopWriting fails writes, blocked ones too, that are not done within grace.
func (l *link) stopWriting(grace time.Duration) {
	_ = l.socket.SetWriteDeadline(time.Now().Add(grace))
}

// closeWrite tells the peer that no more is coming.
func (l *link) closeWrite() {
	if half, ok := l.socket.Conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}

// close does not wait for a peer that is not reading.
func (l *link) close() {
	l.socket.relaying = false
	if _, secure := l.Conn.(*tls.Conn); secure {
		// tls.Conn.Close sends an alert under a five-second deadline of its own.
		defer time.AfterFunc(farewellTime, func() { _ = l.socket.Close() }).Stop()
	}
	_ = l.Close()
}
