//go:build !linux

package proxy

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

const pollHangUp = unix.POLLHUP

func rawRead(fd int, p []byte) (int, syscall.Errno)  { return withErrno(syscall.Read(fd, p)) }
func rawWrite(fd int, p []byte) (int, syscall.Errno) { return withErrno(syscall.Write(fd, p)) }

func withErrno(n int, err error) (int, syscall.Errno) {
	errno, _ := errors.AsType[syscall.Errno](err)
	return n, errno
}
