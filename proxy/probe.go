package proxy

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
)

// Probe implements [Wire].
func (f *frontend) Probe(p Probe) (answer []byte, took time.Duration, err error) {
	// A replication connection has no extended protocol. Outside BEGIN, our Sync
	// would commit the earlier writes of an open batch.
	if p.Values.Streamed || f.info.Replication || f.openAtMark && !f.mayBeInBlock() {
		return nil, 0, ErrUnsafe
	}
	if f.fail(f.settleEarlier()); f.fault != nil {
		return nil, 0, f.fault
	}
	start := now()
	err = f.interruptibly(nil, func(context.Context) (err error) {
		answer, err = f.probe(p)
		return err
	})
	return answer, now() - start, err
}

// mayBeInBlock spares a long batch the wait for each statement's answer.
func (f *frontend) mayBeInBlock() bool {
	f.ledger.Lock()
	defer f.ledger.Unlock()
	return f.ledger.inBlock || f.opened
}

// probe is called once all is settled. It runs read-only and is always rolled
// back, because planning calls the user's functions.
func (f *frontend) probe(p Probe) ([]byte, error) {
	f.ledger.Lock()
	t, failed := f.ledger.transaction, f.ledger.skipping || f.ledger.status == statusFailed
	f.ledger.Unlock()
	open, undo := "BEGIN ISOLATION LEVEL READ COMMITTED", []string{"ROLLBACK"}
	switch {
	case failed || !t.inBlock && (f.openAtMark || t.open()):
		return nil, ErrUnsafe
	case t.inBlock:
		if !f.snapshotIsFree(t.stage, p.SetsUp) {
			return nil, cmp.Or(f.fault, ErrUnsafe)
		}
		open, undo = "SAVEPOINT "+privateName, []string{"ROLLBACK TO " + privateName, "RELEASE " + privateName}
	}
	// A wait for a lock would outlast the client's lock_timeout, and change which version of a table it sees.
	var e exchange
	e.run(open, "SET LOCAL transaction_read_only = on", "SET LOCAL lock_timeout = 1", fmt.Sprintf("SET LOCAL statement_timeout = %d", max(p.Timeout.Milliseconds(), 1)))
	e.runWith(p.SQL, p.Values)
	e.sync()
	e.run(undo...)
	switch f.fail(f.ask(&e)); {
	case f.fault != nil:
		return nil, f.fault
	case e.errorCode == codeLockNotAvailable:
		return nil, ErrLocked
	case len(e.answers) != 1:
		return nil, fmt.Errorf("the probe failed with SQLSTATE %s", cmp.Or(e.errorCode, CodeTooLarge))
	}
	return e.answers[0], nil
}

// snapshotIsFree reports whether a read-only query of ours would leave the client's
// transaction as it is. The first query fixes its isolation level and, above READ
// COMMITTED, its snapshot. Under SERIALIZABLE any query can change who conflicts.
func (f *frontend) snapshotIsFree(reached stage, setsUp bool) bool {
	if setsUp && reached != queried {
		return false
	}
	e := exchange{synced: true}
	e.run("SHOW transaction_isolation") // which takes no snapshot
	if f.fail(f.ask(&e)); f.fault != nil || len(e.answers) != 1 {
		return false
	}
	level := string(e.answers[0])
	return strings.HasPrefix(level, "read ") || level == "repeatable read" && reached == queried
}
