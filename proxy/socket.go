package proxy

import (
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// socket is an ordinary connection during login, and is then driven by bare
// non-blocking system calls. The kernel's work is most of a proxy's cost, so it
// makes as few as it can.
type socket struct {
	// relaying is set once a watcher reports on fd, so that it may be used directly.
	relaying bool
	// drained is set when no read can succeed before the watcher's next report.
	drained bool
	fd      int
	// stalled totals the time that writes have waited for the peer.
	stalled time.Duration
	// unread is served before the connection, for a TLS handshake that was peeked at.
	unread []byte
	watched

	net.Conn
	raw syscall.RawConn
}

func newSocket(conn net.Conn) (*socket, error) {
	withDescriptor, ok := conn.(syscall.Conn)
	if !ok {
		return nil, fmt.Errorf("%T is not a TCP or Unix connection", conn)
	}
	raw, err := withDescriptor.SyscallConn()
	if err != nil {
		return nil, fmt.Errorf("reach the socket: %w", err)
	}
	return &socket{Conn: conn, raw: raw, watched: newWatched()}, nil
}

// errWouldBlock is temporary, so crypto/tls keeps its state when a read returns it.
var errWouldBlock error = syscall.EAGAIN

// Read blocks only during login.
func (s *socket) Read(p []byte) (int, error) {
	switch {
	case len(s.unread) > 0:
		n := copy(p, s.unread)
		s.unread = s.unread[n:]
		return n, nil
	case !s.relaying:
		return s.Conn.Read(p)
	case s.drained:
		return 0, errWouldBlock
	}
	for {
		n, errno := rawRead(s.fd, p)
		switch {
		case errno == syscall.EINTR:
			continue
		case errno == syscall.EAGAIN:
			s.drained = true
			return 0, errWouldBlock
		case errno != 0:
			return 0, os.NewSyscallError("read", errno)
		case n == 0:
			return 0, io.EOF
		}
		s.drained = n < len(p) && s.shortReadEmpties()
		return n, nil
	}
}

// Write is for one goroutine at a time.
func (s *socket) Write(p []byte) (int, error) {
	if !s.relaying {
		return s.Conn.Write(p)
	}
	for sent := 0; sent < len(p); {
		switch n, errno := rawWrite(s.fd, p[sent:]); errno {
		case 0:
			sent += n
		case syscall.EINTR:
		case syscall.EAGAIN:
			start := now()
			err := s.awaitRoom()
			if s.stalled += now() - start; err != nil {
				return sent, err
			}
		default:
			return sent, os.NewSyscallError("write", errno)
		}
	}
	return len(p), nil
}

// interruptLogin fails the reads of the login, a blocked one too.
func (s *socket) interruptLogin() { _ = s.SetReadDeadline(time.Unix(1, 0)) }

var started = time.Now()

// now reads the monotonic clock alone, which costs half of time.Now.
func now() time.Duration { return time.Since(started) }
