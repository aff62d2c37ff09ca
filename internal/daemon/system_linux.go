package daemon

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// openForWriting asks for a read lease, which Linux refuses while a file has a
// writer. Only the file's owner and root may ask; for others the answer is false.
func openForWriting(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd) // which ends the lease
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

// asSibling starts a process as a child of our parent. systemd notices the end
// of a main process only if that is its own child.
func asSibling() *syscall.SysProcAttr { return &syscall.SysProcAttr{Cloneflags: unix.CLONE_PARENT} }
