package proxy

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// fail notes an error that must end the connection once the session returns.
func (f *frontend) fail(err error) {
	if f.fault == nil {
		f.fault = err
	}
}

// Hold implements [Wire].
func (f *frontend) Hold(run Run, wait func(context.Context) error) error {
	if f.fail(f.settleEarlier()); f.fault != nil {
		return f.fault
	}
	f.ledger.Lock()
	hopeless := f.ledger.skipping || f.ledger.status == statusFailed && run.Terms().Plain && !f.ledger.unreported
	f.ledger.Unlock()
	if hopeless {
		return nil
	}
	f.askedAt = 0
	return f.interruptibly(run, wait)
}

// interruptibly runs work while the server is not running the client's
// statement, so that a cancel request comes to us. It returns the cause of an
// interruption even if work succeeded.
func (f *frontend) interruptibly(held Run, work func(context.Context) error) error {
	l := &f.ledger
	ctx, cancel := context.WithCancelCause(f.ctx)
	defer cancel(nil)
	l.Lock()
	l.interrupt, l.held, l.heldAt = cancel, held, now()
	l.Unlock()
	err := work(ctx)
	l.Lock()
	l.interrupt, l.held = nil, nil
	l.Unlock()
	if cause := context.Cause(ctx); cause != nil {
		if err = cause; !errors.Is(cause, ErrCancelled) {
			f.fail(cause)
		}
	}
	return err
}

// Queued implements [Wire].
func (f *frontend) Queued(notice string) {
	f.tell(encode(nil, &pgproto3.NoticeResponse{Severity: "NOTICE", SeverityUnlocalized: "NOTICE", Code: "00000", Message: "pgmoat: " + notice}))
	f.ledger.Lock()
	plain := f.ledger.held.Terms().Plain
	f.ledger.Unlock()
	if !f.openAtMark {
		f.keepAwake()
	} else if plain {
		// A Parse or Bind that has been sent has started statement_timeout, and only a statement's end stops that.
		var e exchange
		e.run("SHOW statement_timeout")
		f.fail(f.ask(&e))
	}
}

// keepAwake keeps the server from taking our wait for the client's idleness. Any
// message stops its idle timers until the next ReadyForQuery. Outside a transaction
// that would tie up a pooler's connection, so there they are only restarted.
func (f *frontend) keepAwake() {
	f.ledger.Lock()
	ready, idle := f.ledger.atReady, !f.ledger.open()
	f.ledger.Unlock()
	switch {
	case !ready:
	case idle && !f.info.Replication:
		f.fail(f.ask(&exchange{synced: true}))
	default:
		f.fail(f.writeToServer(flushMessage))
	}
}

// lockCheck is how often a queued session asks whom it blocks. It is the default of deadlock_timeout.
const lockCheck = time.Second

// Tend implements [Wire].
func (f *frontend) Tend() (blocking bool) {
	if f.clientLeft() {
		f.fail(ErrClientLeft)
	}
	if at := now(); f.fault == nil && (f.askedAt == 0 || at-f.askedAt >= lockCheck) {
		f.askedAt, blocking = at, f.blocksOthers()
	}
	if f.fault == nil {
		f.keepAwake()
	}
	if f.fault != nil {
		f.ledger.cancelHeld(f.fault)
	}
	return blocking
}

// A DEFERRABLE transaction waits for serializable ones without a lock.
const blockingQuery = `SELECT EXISTS (SELECT FROM pg_catalog.pg_lock_status() l WHERE pg_catalog.array_position(CASE
	WHEN NOT l.granted THEN pg_catalog.pg_blocking_pids(l.pid)
	WHEN l.locktype = 'virtualxid' AND pg_catalog.current_setting('transaction_isolation') = 'serializable'
	THEN pg_catalog.pg_safe_snapshot_blocking_pids(l.pid) END, pg_catalog.pg_backend_pid()) IS NOT NULL)`

// blocksOthers asks the server, which cannot see our queue and so finds no deadlock
// through it. Where it cannot be asked, a transaction that may hold locks is taken to block.
func (f *frontend) blocksOthers() bool {
	l := &f.ledger
	l.Lock()
	t, setsUp := l.transaction, l.held.Terms().SetsUp
	l.Unlock()
	var e exchange
	switch {
	case f.info.Replication || t.status == statusFailed:
		return t.stage != fresh
	case t.stage != queried:
		answer, err := f.probe(Probe{SQL: []byte(blockingQuery), Timeout: lockCheck, SetsUp: setsUp})
		return string(answer) == "t" || err != nil && t.stage != fresh
	case t.inBlock:
		// It reads no table, so that with a snapshot taken it is safe at any isolation level.
		e.run("SAVEPOINT "+privateName, blockingQuery)
		e.sync()
		e.run("ROLLBACK TO "+privateName, "RELEASE "+privateName)
	default:
		e.run(blockingQuery)
	}
	f.fail(f.ask(&e))
	return len(e.answers) != 1 || string(e.answers[0]) == "t"
}

// cancelHeld ends the wait of a statement that the server has not seen yet, if there is one.
func (l *ledger) cancelHeld(cause error) bool {
	l.Lock()
	defer l.Unlock()
	if l.interrupt != nil {
		l.interrupt(cause)
	}
	return l.interrupt != nil
}

// InTransaction implements [Wire].
func (f *frontend) InTransaction() bool {
	f.ledger.Lock()
	defer f.ledger.Unlock()
	return f.ledger.open()
}

// StepAside implements [Wire].
func (f *frontend) StepAside() { f.client.socket.stepAside() }
