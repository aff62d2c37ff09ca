package proxy

import "time"

// owed is a message that the server has yet to answer.
type owed struct {
	kind byte
	// watched is set for a run with a Flush on both sides, and follows for one
	// that has another before it in its batch.
	watched, follows bool
	// again is set for an Execute of a portal that has run before.
	again bool
	// started is set if the session's Finish is due.
	started bool
	sentAt  time.Duration
	batch   uint64
	note    any
	// refusal replaces the error that a substitute raises.
	refusal *Refusal
	// name is the prepared statement that becomes statement, or is closed. A
	// Describe has only a statement.
	name      *preparedName
	statement *Statement
	fence     *fence
}

// endsBatch reports whether the answer is ReadyForQuery.
func (o *owed) endsBatch() bool {
	return o.kind == msgSync || o.kind == msgQuery || o.kind == msgFunctionCall
}

// ledger is what the server owes, in order, and the state that its answers leave.
type ledger struct {
	queue []owed
	head  int
	// skipping is set while the server discards messages up to a Sync that the
	// client has not sent yet.
	skipping bool
	status   byte
	// unreported is set when something has run since the last ReadyForQuery, so
	// that status and settings may have changed unseen.
	unreported bool
	// idleBatch is the last batch that left no transaction, and so no portal, open.
	idleBatch uint64
	waiting   bool
}

func (l *ledger) owing() int { return len(l.queue) - l.head }

// next returns the i-th message owed, or nil.
func (l *ledger) next(i int) *owed {
	if i >= l.owing() {
		return nil
	}
	return &l.queue[l.head+i]
}

// pop drops the first message owed.
func (l *ledger) pop() {
	const keptCapacity = 32
	l.queue[l.head] = owed{}
	l.head++
	switch {
	case l.head == len(l.queue) && cap(l.queue) > keptCapacity:
		l.queue, l.head = nil, 0
	case l.head == len(l.queue):
		l.queue, l.head = l.queue[:0], 0
	case l.head > keptCapacity && l.head > len(l.queue)/2:
		n := copy(l.queue, l.queue[l.head:])
		clear(l.queue[n:])
		l.queue, l.head = l.queue[:n], 0
	}
}

// enter records messages that are about to be sent. The caller holds c.mu.
func (c *conn) enter(messages []owed) {
	sentAt := now()
	for i := range messages {
		message := &messages[i]
		c.skipping = c.skipping && message.kind != msgSync
		if c.skipping {
			c.conclude(message, Outcome{Result: Skipped})
			continue
		}
		message.sentAt = sentAt
		c.queue = append(c.queue, *message)
		c.startTimeout(message)
	}
}

// skipToSync drops what the server discards after an error in the extended
// protocol: everything before the next Sync, a Query included.
func (c *conn) skipToSync() {
	for message := c.next(0); message != nil && message.kind != msgSync; message = c.next(0) {
		c.conclude(message, Outcome{Result: Skipped})
		c.pop()
	}
	c.skipping = c.owing() == 0
}

// conclude settles all that depends on a message's answer. The caller holds c.mu.
func (c *conn) conclude(message *owed, outcome Outcome) {
	if message.name != nil {
		c.resolveName(message, outcome.Result == Completed)
	}
	if message.fence != nil {
		message.fence.finished = true
	}
	switch {
	case message.started:
		c.session.Finish(message.note, outcome)
	case message.note != nil && outcome.Code != "":
		c.session.Finish(message.note, Outcome{Result: Rejected, Code: outcome.Code})
	}
}

// abandonAll concludes what a closed connection leaves unanswered.
func (c *conn) abandonAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alarm.timer != nil {
		c.alarm.timer.Stop()
	}
	c.clock = now()
	running := true
	for message := c.next(0); message != nil; message = c.next(0) {
		outcome := Outcome{Result: Skipped}
		if message.started && running {
			outcome, running = c.measure(message, Failed), false
		}
		c.conclude(message, outcome)
		c.pop()
	}
	for i := range c.staged {
		c.conclude(&c.staged[i], Outcome{Result: Skipped})
	}
}

func (c *conn) serverBusy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owing() > 0
}

// signal wakes a waiting frontend. The caller holds c.mu.
func (c *conn) signal() {
	if c.waiting {
		c.waiting = false
		select {
		case c.progress <- struct{}{}:
		default:
		}
	}
}
