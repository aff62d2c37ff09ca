package proxy

import (
	"context"
	"errors"
	"time"
)

// State is what a connection is doing, in the words of pg_stat_activity.
type State string

// The states.
const (
	Active            State = "active"
	Queued            State = "queued"
	Idle              State = "idle"
	IdleInTransaction State = "idle in transaction"
	IdleAborted       State = "idle in transaction (aborted)"
)

// Activity is one connection at one moment.
type Activity struct {
	Client *Client
	State  State
	// Run is the statement that is running or queued, or the last of an open transaction. It may be nil.
	Run Run
	// StateAge is how long it has been in that state, or 0 if it has never run anything.
	// TransactionAge is 0 outside a transaction.
	StateAge, TransactionAge time.Duration
}

// Activities lists the clients that have logged in, in no order.
func (s *Server) Activities() []Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Activity, 0, len(s.relaying))
	for c := range s.relaying {
		all = append(all, c.activity())
	}
	return all
}

func (c *conn) activity() Activity {
	l := &c.ledger
	l.Lock()
	defer l.Unlock()
	a, since := Activity{Client: &c.info, State: IdleInTransaction, Run: l.last}, l.alarm.progressAt
	switch first := l.next(0); {
	case l.held != nil:
		a.State, a.Run, since = Queued, l.held, l.heldAt
	case first != nil:
		if running := l.running(); running != nil && running.run != nil {
			first = running
		}
		a.State, a.Run, since = Active, first.run, max(first.sentAt, since)
	case l.status == statusFailed:
		a.State = IdleAborted
	case !l.open():
		a.State = Idle
	}
	if since > 0 {
		a.StateAge = now() - since
	}
	if l.began > 0 && a.State != Idle {
		a.TransactionAge = now() - l.began
	}
	return a
}

// Errors of an operator's actions.
var (
	ErrNoSession  = errors.New("there is no such session: it may have ended")
	ErrNotRunning = errors.New("the session runs no statement: close it to end its transaction")
)

func (s *Server) find(id uint64) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.relaying {
		if c.info.ID == id {
			return c
		}
	}
	return nil
}

// Cancel cancels the statement of the client with that ID, as its own cancel request
// would. It returns what the client was doing.
func (s *Server) Cancel(ctx context.Context, id uint64) (Activity, error) {
	c := s.find(id)
	if c == nil {
		return Activity{}, ErrNoSession
	}
	was := c.activity()
	switch {
	case c.ledger.cancelHeld(ErrCancelled):
		return was, nil
	case was.State != Active:
		return was, ErrNotRunning
	}
	return was, c.cancelOnServer(ctx, c.cancelKey)
}

// Disconnect ends the connection of the client with that ID, which is told the
// event's id. Its statement is cancelled, and the server rolls its transaction back.
func (s *Server) Disconnect(id uint64, eventID string) (Activity, error) {
	c := s.find(id)
	if c == nil {
		return Activity{}, ErrNoSession
	}
	was := c.activity()
	c.abort(&Refusal{Code: codeShutdown, Message: "terminating connection due to administrator command", EventID: eventID})
	return was, nil
}
