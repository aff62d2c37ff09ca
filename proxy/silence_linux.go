package proxy

import (
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Keepalives stop while there is data to send, and the kernel then takes a quarter
// of an hour to give up on a silent peer. TCP_USER_TIMEOUT cures that, but it also
// ends a connection whose live peer is not reading, as when a COPY waits for a lock.
// So it is on during the login, and afterwards only while the peer does not answer.

func setUserTimeout(fd int, limit time.Duration) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(limit.Milliseconds())) // a Unix socket has none
}

// limitSilence bounds how long the peer may leave a login's data unacknowledged.
func limitSilence(socket syscall.RawConn, limit time.Duration) {
	_ = socket.Control(func(fd uintptr) { setUserTimeout(int(fd), limit) }) // if it is closed, the login fails
}

// watchForSilence takes over from limitSilence. It must be stopped before fd is closed.
func watchForSilence(fd int, limit time.Duration) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(limit/5, func() {
		mu.Lock()
		defer mu.Unlock()
		info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		switch {
		case err != nil:
			return
		case info.Retransmits > 0 || info.Probes > 1:
			setUserTimeout(fd, limit)
		default:
			setUserTimeout(fd, 0)
		}
		timer.Reset(limit / 5)
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		fd = -1
	}
}
