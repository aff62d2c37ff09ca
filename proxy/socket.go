package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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
	// out guards the next four, because TLS also writes while it reads.
	out sync.Mutex
	// From cork to uncork, writes are added to corked. In between, an event loop
	// may send the first corkedSent bytes.
	corking    bool
	corked     []byte
	corkedSent int
	// broken fails every write after one that may have ended in the middle of a message.
	broken error
	// stalled totals the nanoseconds that writes have waited for the peer. During a
	// wait it is negative: that total, less the time at which the wait began.
	stalled atomic.Int64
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

func (s *socket) Write(p []byte) (int, error) {
	if !s.relaying {
		return s.Conn.Write(p)
	}
	s.lock(&s.out)
	defer s.out.Unlock()
	// Copying more would cost more than it saves.
	if s.corking && len(p) < bufferSize/2 && len(s.corked)+len(p) <= bufferSize {
		if s.corked == nil {
			s.corked = takeBuffer()
		}
		s.corked = append(s.corked, p...)
		return len(p), nil
	}
	if err := s.sendCorked(); err != nil {
		return 0, err
	}
	return s.send(p)
}

// lock takes a mutex that a stalled write to this socket may hold.
func (s *socket) lock(mu *sync.Mutex) {
	if !mu.TryLock() {
		s.stepAside()
		mu.Lock()
	}
}

// cork keeps writes back until uncork. Nothing may wait for their answer meanwhile.
func (s *socket) cork() {
	s.lock(&s.out)
	defer s.out.Unlock()
	s.corking = true
}

func (s *socket) uncork() error {
	s.lock(&s.out)
	defer s.out.Unlock()
	s.corking = false
	return s.sendCorked()
}

func (s *socket) sendCorked() error {
	if s.corked == nil {
		return nil
	}
	_, err := s.send(s.corked[s.corkedSent:])
	releaseBuffer(s.corked)
	s.corked, s.corkedSent = nil, 0
	return err
}

func (s *socket) send(p []byte) (sent int, _ error) {
	for sent < len(p) && s.broken == nil {
		switch n, errno := rawWrite(s.fd, p[sent:]); errno {
		case 0:
			sent += n
		case syscall.EINTR:
		case syscall.EAGAIN:
			s.stalled.Add(-int64(now()))
			s.broken = s.awaitRoom()
			s.stalled.Add(int64(now()))
		default:
			s.broken = os.NewSyscallError("write", errno)
		}
	}
	return sent, s.broken
}

func (s *socket) timeStalled() time.Duration {
	total := time.Duration(s.stalled.Load())
	if total < 0 {
		total += now()
	}
	return total
}

// reset reports whether the peer is known to read no more.
func (s *socket) reset() bool {
	return polled(uintptr(s.fd), unix.POLLOUT)&(unix.POLLHUP|unix.POLLERR) != 0
}

// polled returns which of events hold now, and any error or hang-up.
func polled(fd uintptr, events int16) int16 {
	asked := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(asked, 0); !errors.Is(err, unix.EINTR) {
			return asked[0].Revents
		}
	}
}

// interruptLogin fails the reads of the login, a blocked one too.
func (s *socket) interruptLogin() { _ = s.SetReadDeadline(time.Unix(1, 0)) }

var started = time.Now()

// now reads the monotonic clock alone, which costs half of time.Now.
func now() time.Duration { return time.Since(started) }
