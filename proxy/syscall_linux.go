package proxy

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const pollHangUp = unix.POLLRDHUP //nolint:unused,nolintlint // only the portable build uses it

// These calls never block, so the scheduler need not hear of them. recvfrom and
// sendto skip the file layer that read and write go through.

func rawRead(fd int, p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), 0, 0, 0)
	return int(n), errno
}

func rawWrite(fd int, p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	return int(n), errno
}
