//go:build !linux || portable

package proxy

import (
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// watcher leaves sockets with the runtime's poller, and gives each a goroutine.
// The build tag lets this be tested on Linux.
type watcher struct{}

type watched struct{}

func newWatched() watched { return watched{} }

// watch has both links served whenever they may have something to read.
func (*watcher) watch(client, server *link) error {
	for _, l := range []*link{client, server} {
		s := l.socket
		if err := errors.Join(s.SetReadDeadline(time.Time{}), s.raw.Control(func(fd uintptr) { s.fd = int(fd) })); err != nil {
			return err
		}
		s.relaying = true
		go func() {
			// This ends when the link is stopped or closed.
			_ = s.raw.Read(func(uintptr) bool {
				if l.claim() {
					l.serve()
				}
				return false
			})
		}()
	}
	return nil
}

// shortReadEmpties is false because a close that came with the last bytes is not reported again.
func (*socket) shortReadEmpties() bool { return false }

// stepAside has nothing to do where no goroutine serves two connections.
func (*socket) stepAside()  {}
func (*socket) beforeRead() {}

func (s *socket) awaitRoom() error {
	return s.raw.Write(func(fd uintptr) bool { return polled(fd, unix.POLLOUT) != 0 })
}

// hungUp reports whether the peer has closed, even behind unread bytes.
func (s *socket) hungUp() (gone bool) {
	err := s.raw.Control(func(fd uintptr) { gone = polled(fd, pollHangUp) != 0 })
	return gone || errors.Is(err, net.ErrClosed)
}
