package proxy

import "sync/atomic"

// A consumer handles one direction of a connection.
type consumer interface {
	// consume returns how much it used. The rest is offered again with more after it.
	consume(data []byte) (used int, err error)
	// flush follows each consume that succeeds, and uncorks its last write.
	flush() error
	// ended is called once, with the pump's failure. It must not wait.
	ended(err error)
	// panicked comes before ended if that failure is a bug.
	panicked(problem any)
}

// A round of pumping goes in steps, so that an event loop can take each step
// for all its links before the next. A system call leaves the caches cold, and
// this way only the first statement of a batch is inspected like that.
type step uint8

const (
	stepRead step = iota
	stepConsume
	stepFlush
)

// pump hands a consumer all that has arrived on a link, whenever more does. It
// has no goroutine of its own: whoever learns of new input claims it and serves it.
type pump struct {
	// claims counts those that have not been served, and covered how many of
	// them this round serves. The first one's owner serves them all.
	claims  atomic.Int32
	covered int32
	step    step
	// bulk is set if the last read left a whole buffer of input.
	bulk bool
	// readErr is nil if this round's read filled the buffer.
	readErr  error
	consumer consumer
}

// startPump runs it until the consumer or the connection fails.
func (l *link) startPump(c consumer) {
	l.consumer = c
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

func (l *link) serve() {
	for more := true; more; {
		more = l.advance()
	}
}

// advance takes one step, and reports whether there is another. After a failure
// the claim is kept, so that nobody serves the link again.
func (l *link) advance() (more bool) {
	defer func() {
		if problem := recover(); problem != nil {
			l.consumer.panicked(problem)
			l.consumer.ended(errStopped)
		}
	}()
	var err error
	switch l.step {
	case stepRead:
		l.step, err = stepConsume, l.receive()
	case stepConsume:
		l.step, err = stepFlush, l.offer()
	case stepFlush:
		if l.step, err = stepRead, l.consumer.flush(); err != nil {
			break
		}
		//nolint:errorlint // never wrapped, and this runs for every message
		if err = l.readErr; err == nil || err == errWouldBlock {
			return err == nil || l.claims.Add(-l.covered) > 0
		}
	}
	if err != nil {
		l.consumer.ended(err)
	}
	return err == nil
}

func (l *link) receive() error {
	if l.covered = l.claims.Load(); l.stopped.Load() {
		return errStopped
	}
	if l.bulk && cap(l.pending) < bulkSize {
		l.moveTo(takeBulkBuffer(), l.pending)
	} else if l.pending == nil {
		l.pending = takeBuffer()
	}
	l.socket.drained = false
	l.socket.beforeRead()
	l.readErr = l.fill()
	l.bulk = len(l.pending) >= bufferSize
	return nil
}

// moveTo replaces the pending bytes with kept, in another buffer.
func (l *link) moveTo(buffer, kept []byte) {
	buffer = append(buffer, kept...)
	releaseBuffer(l.pending)
	l.pending = buffer
}

func (l *link) offer() error {
	used, err := l.consumer.consume(l.pending)
	switch rest := l.pending[used:]; {
	case len(rest) == 0:
		l.moveTo(nil, nil)
	case cap(l.pending) > bufferSize && len(rest) < bufferSize:
		l.moveTo(takeBuffer(), rest)
	case used == 0:
	default:
		l.pending = append(l.pending[:0], rest...)
	}
	return err
}

// readAhead returns the input that the consumer has in hand, with what has come since
// if that fits. It is for the consumer, and for a peer that has stopped sending.
func (l *link) readAhead() []byte {
	if len(l.pending) < cap(l.pending) {
		l.socket.drained = false
		_ = l.fill() // the pump meets the same end
	}
	return l.pending
}

// fill reads until the buffer is full, which is nil, or a read fails.
func (l *link) fill() error {
	if len(l.pending) == cap(l.pending) {
		// The consumer waits for a whole message, whose length it has checked.
		l.socket.stepAside()
		l.moveTo(make([]byte, 0, 2*len(l.pending)), l.pending)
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
