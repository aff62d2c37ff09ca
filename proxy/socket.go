package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// socket is a connection driven by bare non-blocking system calls. The kernel's
// work is most of a proxy's cost, so it makes as few as it can: while pumping it
// stays inside one RawConn.Read, and takes a short read to mean "empty" without
// a second read to confirm it.
type socket struct {
	net.Conn
	raw syscall.RawConn
	// unread is served before the connection, for a TLS handshake that was peeked at.
	unread []byte

	// relaying is set while nothing can close the socket, so that fd may be used directly.
	relaying bool
	fd       uintptr
	drained  bool
	// doubt counts sweeps since a short read. A close that came with those last
	// bytes raises no new edge, so a quiet socket is read once more.
	doubt atomic.Uint32

	unsent   []byte
	sendErr  error
	sendFunc func(fd uintptr) bool // made once, so that Write allocates nothing
	// stalled totals the time that writes have waited for the peer.
	stalled    time.Duration
	stallStart time.Duration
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
	s := &socket{Conn: conn, raw: raw}
	s.sendFunc = s.send
	return s, raw.Control(func(fd uintptr) { s.fd = fd })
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
			s.doubt.Store(0)
			return 0, errWouldBlock
		case errno != 0:
			return 0, os.NewSyscallError("read", errno)
		case n == 0:
			return 0, io.EOF
		}
		s.drained = n < len(p)
		s.doubt.Store(1)
		return n, nil
	}
}

// Write is for one goroutine at a time.
func (s *socket) Write(p []byte) (int, error) {
	s.unsent, s.sendErr = p, nil
	var err error
	// Nearly every write fits at once, and needs none of the runtime's poller.
	if !s.relaying || !s.send(s.fd) {
		err = s.raw.Write(s.sendFunc)
	}
	if s.stallStart != 0 {
		s.stalled += now() - s.stallStart
		s.stallStart = 0
	}
	n := len(p) - len(s.unsent)
	s.unsent = nil
	if err == nil {
		err = s.sendErr
	}
	return n, err
}

func (s *socket) send(fd uintptr) (done bool) {
	for len(s.unsent) > 0 {
		switch n, errno := rawWrite(fd, s.unsent); errno {
		case 0:
			s.unsent = s.unsent[n:]
		case syscall.EINTR:
		case syscall.EAGAIN:
			if s.stallStart == 0 {
				s.stallStart = now()
			}
			return false
		default:
			s.sendErr = os.NewSyscallError("write", errno)
			return true
		}
	}
	return true
}

// longAgo is a deadline that has passed.
var longAgo = time.Unix(1, 0)

// wake makes the pump read again and call its consumer, even with nothing new.
func (s *socket) wake() { _ = s.SetReadDeadline(longAgo) }

// sweep wakes a pump that has slept on a short read since the last sweep.
func (s *socket) sweep() {
	if !s.doubt.CompareAndSwap(1, 2) && s.doubt.Load() == 2 {
		s.wake()
	}
}

// hungUp reports whether the peer has closed, even behind unread bytes.
func (s *socket) hungUp() (gone bool) {
	err := s.raw.Control(func(fd uintptr) {
		polled := []unix.PollFd{{Fd: int32(fd), Events: pollHangUp}}
		if _, err := unix.Poll(polled, 0); err == nil {
			gone = polled[0].Revents&(pollHangUp|unix.POLLHUP|unix.POLLERR) != 0
		}
	})
	return gone || errors.Is(err, net.ErrClosed)
}

var started = time.Now()

// now reads the monotonic clock alone, which costs half of time.Now.
func now() time.Duration { return time.Since(started) }
