package proxy

import (
	"sync"
	"sync/atomic"
	"time"
)

// bufferSize is large enough that bulk data costs few system calls. A link holds
// a buffer only while it has bytes in it, so idle connections have none.
const bufferSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func takeBuffer() []byte {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	return buffer[:0]
}

// releaseBuffer leaves a buffer that has grown to the garbage collector.
func releaseBuffer(buffer []byte) {
	if cap(buffer) == bufferSize {
		buffers.Put((*[bufferSize]byte)(buffer[:bufferSize]))
	}
}

// The server sends a large result 8 kB at a time. Past streamSize, a short nap
// turns several of those into one read, one write and one waking of the client.
const (
	streamSize = 128 << 10
	streamNap  = 200 * time.Microsecond
)

// pump hands a consumer all that has arrived on a link, whenever more does. It
// has no goroutine of its own: whoever learns of new input claims it and serves it.
type pump struct {
	// claims counts those that have not been served. The first one's owner serves them all.
	claims atomic.Int32
	// consume returns how much it used. The rest is offered again with more after it.
	consume func([]byte) (int, error)
	// streamed is set by consume: how much has come since the peer last had no more to send.
	streamed int
	ended    func(error)
}

// startPump runs it until consume or the connection fails, and then calls ended,
// which must not wait.
func (l *link) startPump(consume func([]byte) (int, error), ended func(error)) {
	l.consume, l.ended = consume, ended
	l.pending = append(takeBuffer(), l.pending...)
	l.serve()
}

// claim reports whether the caller must serve the link.
func (l *link) claim() bool { return l.claims.Add(1) == 1 }

// wake makes the pump read and call its consumer, even with nothing new.
func (l *link) wake() {
	if l.claim() {
		go l.serve()
	}
}

// serve keeps its claim after a failure, so that nobody serves the link again.
func (l *link) serve() {
	for claims := l.claims.Load(); claims > 0; claims = l.claims.Add(-claims) {
		if err := l.drain(); err != nil {
			l.ended(err)
			return
		}
	}
}

// drain reads and consumes until the socket is empty.
func (l *link) drain() error {
	if l.pending == nil {
		l.pending = takeBuffer()
	}
	for l.socket.drained = false; !l.stopped.Load(); l.socket.drained = false {
		before := len(l.pending)
		readErr := l.fill()
		arrived := len(l.pending) > before
		used, err := l.consume(l.pending)
		if err != nil {
			return err
		}
		l.discard(used)
		switch {
		case readErr == nil:
			l.socket.stepAside() // there may be no end to it
		case readErr != errWouldBlock: //nolint:errorlint // never wrapped, and this runs for every message
			return readErr
		case l.streamed < streamSize || !arrived || !l.socket.gather(streamNap):
			l.socket.stopGathering()
			if len(l.pending) == 0 {
				releaseBuffer(l.pending)
				l.pending = nil
			}
			return nil
		}
	}
	return errStopped
}

// fill reads until the buffer is full, which is nil, or a read fails.
func (l *link) fill() error {
	if len(l.pending) == cap(l.pending) {
		// The consumer waits for a whole message, whose length it has checked.
		grown := append(make([]byte, 0, 2*len(l.pending)), l.pending...)
		releaseBuffer(l.pending)
		l.pending = grown
	}
	for len(l.pending) < cap(l.pending) {
		n, err := l.Read(l.pending[len(l.pending):cap(l.pending)])
		l.pending = l.pending[:len(l.pending)+n]
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *link) discard(n int) {
	rest := l.pending[n:]
	switch {
	case n == 0:
	case cap(l.pending) > bufferSize && len(rest) < bufferSize:
		l.pending = append(takeBuffer(), rest...)
	default:
		l.pending = append(l.pending[:0], rest...)
	}
}
