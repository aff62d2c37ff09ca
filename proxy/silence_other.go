//go:build !linux

package proxy

import (
	"syscall"
	"time"
)

// Here a silent peer is left to keepalives and the system's own limit on retransmissions.

func limitSilence(syscall.RawConn, time.Duration) {}

func watchForSilence(int, time.Duration) (stop func()) { return func() {} }
