//go:build !portable

package proxy

import (
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// watched is a socket's place in an event loop.
type watched struct {
	loop *loop
	// other is the connection's other socket. What is read from each is written to the other.
	other *socket
	// peerGone is set once the peer has closed, even behind unread bytes.
	peerGone atomic.Bool
	id       uint32
	// stalling is set while a write waits for room.
	stalling atomic.Bool

	// room wakes a stalled write, to try again or see a new deadline.
	room          chan struct{}
	writeDeadline atomic.Pointer[time.Time]
}

func newWatched() watched { return watched{room: make(chan struct{}, 1)} }

func (s *socket) hungUp() bool { return s.peerGone.Load() }

// shortReadEmpties saves the read that would confirm it. A close that came with
// the last bytes raises no event of its own, so then the reads go on.
func (s *socket) shortReadEmpties() bool { return !s.hungUp() }

// stepAside must come before serving the connection waits or takes long. If the
// loop's goroutine is serving either of its sockets, another takes over the loop.
func (s *socket) stepAside() {
	if s.loop == nil {
		return
	}
	if turn := s.loop.turn.Load(); uint32(turn) == s.id || uint32(turn) == s.other.id {
		s.loop.relieve(turn)
	}
}

// beforeRead steps aside if a write is stalled: TLS may have to answer what it reads.
func (s *socket) beforeRead() {
	if s.stalling.Load() {
		s.stepAside()
	}
}

// awaitRoom returns when a write is worth trying again.
func (s *socket) awaitRoom() error {
	var expired <-chan time.Time
	if deadline := s.writeDeadline.Load(); deadline != nil {
		if time.Until(*deadline) <= 0 {
			return os.ErrDeadlineExceeded
		}
		expired = time.After(time.Until(*deadline))
	}
	if err := s.setStalling(true); err != nil {
		return err
	}
	s.stepAside()
	select {
	case <-s.room:
	case <-expired:
	}
	return s.setStalling(false)
}

func (s *socket) wakeWriter() {
	select {
	case s.room <- struct{}{}:
	default:
	}
}

// SetWriteDeadline holds during login and after it. It may be called from any goroutine.
func (s *socket) SetWriteDeadline(deadline time.Time) error {
	s.writeDeadline.Store(&deadline)
	s.wakeWriter()
	_ = s.Conn.SetWriteDeadline(deadline) // closed, once a loop has the socket
	return nil
}

// Close must not be called while the socket is being served or written to.
func (s *socket) Close() error {
	if !s.relaying {
		return s.Conn.Close()
	}
	s.relaying = false
	s.loop.remove(s)
	return os.NewSyscallError("close", unix.Close(s.fd))
}

// takeDescriptor moves the socket out of the runtime's poller, which would
// otherwise wake a thread for each of its events too.
func (s *socket) takeDescriptor() error {
	var failure error
	if err := s.raw.Control(func(fd uintptr) { s.fd, failure = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		return err
	}
	if failure != nil {
		return os.NewSyscallError("dup", failure)
	}
	s.relaying = true
	_ = s.Conn.Close() // the copy keeps the socket open
	return nil
}

// setStalling is called with s.out held. Events that hold already are reported again.
func (s *socket) setStalling(stalling bool) error {
	s.stalling.Store(stalling)
	return s.register(unix.EPOLL_CTL_MOD)
}

func (s *socket) register(operation int) error {
	event := &unix.EpollEvent{Events: unix.EPOLLET | unix.EPOLLIN | unix.EPOLLRDHUP, Fd: int32(s.id)}
	// If it were always wanted, a Unix socket would report room after each of the peer's reads.
	if s.stalling.Load() {
		event.Events |= unix.EPOLLOUT
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(s.loop.epoll, operation, s.fd, event))
}
