package proxy

import (
	"bytes"
	"time"
)

// transaction is what the server's answers have shown of the client's
// transaction. Command tags tell it before ReadyForQuery does.
type transaction struct {
	status byte
	// inBlock is set inside BEGIN, where a Sync commits nothing.
	inBlock bool
	// unreported is set when something has run since the last ReadyForQuery, so
	// that status and settings may have changed unseen.
	unreported bool
	// atReady is set if nothing has been sent since then, so that the server's idle timers run.
	atReady bool
	stage   stage
	// began is when its first message was sent, or 0.
	began time.Duration
}

// stage is how far a transaction has come.
type stage uint8

const (
	fresh   stage = iota
	locking       // it may hold locks, and may still be without a snapshot
	queried       // it has a snapshot
)

func (t *transaction) open() bool { return t.status != statusIdle || t.unreported }

func (t *transaction) completed(tag []byte) {
	t.unreported = true
	switch word := tag[:max(bytes.IndexAny(tag, " \x00"), 0)]; string(word) {
	case "SELECT", "INSERT", "UPDATE", "DELETE", "MERGE":
		t.stage = queried
	case "BEGIN", "START":
		t.inBlock = true
	case "COMMIT":
		t.inBlock, t.stage = false, fresh
	case "ROLLBACK", "PREPARE": // also ROLLBACK TO, and a PREPARE of a statement
		t.inBlock, t.stage = false, min(t.stage, locking)
	case "SET", "RESET", "SHOW", "SAVEPOINT", "RELEASE":
	default:
		t.stage = max(t.stage, locking)
	}
}

func (t *transaction) ready(status byte) {
	t.status, t.inBlock, t.unreported = status, status == statusInBlock, false
	if status == statusIdle {
		t.stage, t.began = fresh, 0
	}
}
