//go:build !portable

package proxy

import (
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sendBatch sends the corked bytes of many sockets in one system call. Sent one
// by one, each wakes a peer that takes our processor and leaves its caches cold.
//
// It uses io_submit, which on non-blocking sockets is done when it returns.
// io_uring is a little faster, but container runtimes forbid it. What a batch
// does not send stays corked, to be sent in the ordinary way.
type sendBatch struct {
	size    int
	sockets [batchSize]*socket
	// context is 0 until it is needed, and stays so if the kernel has refused one.
	context  uintptr
	refused  bool
	requests [batchSize]ioRequest
	pointers [batchSize]*ioRequest
	results  [batchSize]ioResult
}

// ioRequest is struct iocb of linux/aio_abi.h.
type ioRequest struct {
	place         uint64
	_             [2]uint32
	command       uint16
	_             int16
	fd            uint32
	buffer, bytes uint64
	_             [3]uint64
}

// ioResult is struct io_event.
type ioResult struct {
	place, _ uint64
	sent, _  int64
}

func (b *sendBatch) add(s *socket) {
	b.sockets[b.size] = s
	b.size++
}

func (b *sendBatch) send() {
	added := b.sockets[:b.size]
	if b.size = 0; len(added) > 1 && b.open() {
		locked := slices.DeleteFunc(added, func(s *socket) bool { return !s.lockCorked() })
		b.submit(locked)
		for _, s := range locked {
			s.out.Unlock()
		}
	}
	clear(added)
}

// lockCorked takes s.out if it is free and there is something to send.
func (s *socket) lockCorked() bool {
	if !s.out.TryLock() {
		return false
	}
	if len(s.corked) == 0 || s.broken != nil {
		s.out.Unlock()
		return false
	}
	return true
}

func (b *sendBatch) submit(sockets []*socket) {
	const commandWrite = 1 // IOCB_CMD_PWRITE
	for i, s := range sockets {
		buffer := uintptr(unsafe.Pointer(unsafe.SliceData(s.corked))) // on the heap, where nothing moves
		b.requests[i] = ioRequest{place: uint64(i), command: commandWrite, fd: uint32(s.fd), buffer: uint64(buffer), bytes: uint64(len(s.corked))}
		b.pointers[i] = &b.requests[i]
	}
	submitted, _, errno := syscall.RawSyscall(unix.SYS_IO_SUBMIT, b.context, uintptr(len(sockets)), uintptr(unsafe.Pointer(&b.pointers)))
	for owed := int(submitted); errno == 0 && owed > 0; {
		results, _ := b.collect(owed) // it has worked before, so the only error is a signal
		for _, result := range results {
			sockets[result.place].corkedSent = max(int(result.sent), 0)
		}
		owed -= len(results)
	}
}

func (b *sendBatch) collect(count int) ([]ioResult, bool) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_IO_GETEVENTS, b.context, uintptr(count), batchSize, uintptr(unsafe.Pointer(&b.results)), 0, 0)
	if errno != 0 {
		return nil, false
	}
	return b.results[:n], true
}

func (b *sendBatch) open() bool {
	if b.context == 0 && !b.refused {
		_, _, _ = unix.Syscall(unix.SYS_IO_SETUP, batchSize, uintptr(unsafe.Pointer(&b.context)), 0)
		_, works := b.collect(0)
		b.refused = !works
	}
	return !b.refused
}

func (b *sendBatch) close() {
	if b.context != 0 {
		_, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, b.context, 0, 0)
	}
}
