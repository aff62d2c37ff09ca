package proxy

import (
	"context"
	"errors"
	"time"
)

// fence is what the runs in flight keep later messages waiting for.
//
// A cancel, or a failure for a limit, may meet any Plain statement of the same
// batch, because that undoes the same work. It must not meet anything else.
type fence uint8

const (
	// fenceTimed stops all but a Sync, and plain statements.
	fenceTimed fence = 1 << iota
	// fenceLimited also stops a Sync, which would commit, and changes to names, whose replies would be hidden.
	fenceLimited
	// fenceAll stops all but a Sync.
	fenceAll
	// fenceCopy stops everything, since COPY FROM STDIN would swallow it.
	fenceCopy
)

// fenceOf returns the fence that a run puts up.
func fenceOf(kind byte, t *Terms) (f fence) {
	if t.Guarded() {
		if f = fenceTimed; kind == msgQuery || !t.Plain {
			f |= fenceAll
		}
	}
	if t.limited() {
		f |= fenceLimited
	}
	// What follows a read is no batch of writes, and may do what no rollback undoes.
	if t.Names != nil || t.Limits.Rows+t.Limits.Bytes > 0 {
		f |= fenceAll
	}
	if t.ReadsCopyData {
		f |= fenceCopy
	}
	return f
}

// stops reports whether a message must wait. An Execute's own run is looked at later.
func (f fence) stops(message []byte) bool {
	switch kind := message[0]; {
	case kind == msgSync:
		return f&(fenceLimited|fenceCopy) != 0
	case kind == msgQuery || kind == msgFunctionCall:
		return f != 0
	case kind == msgClose || kind == msgParse && len(message) > headerSize && message[headerSize] != 0:
		return f&^fenceTimed != 0
	}
	return f&(fenceAll|fenceCopy) != 0
}

// passFence sends all that is staged, and waits until it is over or wants COPY data.
func (f *frontend) passFence() (copying bool, err error) {
	f.mark()
	for {
		if copying, err = f.settle(); copying || err != nil || f.script == nil {
			return copying, err
		}
		if err := f.continueScript(); err != nil {
			return false, err
		}
	}
}

// settleEarlier waits for the answers to all that precedes the current statement.
func (f *frontend) settleEarlier() error {
	_, err := f.settle()
	return err
}

func (f *frontend) settle() (copying bool, err error) {
	l := &f.ledger
	if err := errors.Join(f.finishEarlierBatches(), f.sendToMark()); err != nil {
		return false, err
	}
	var unfailed *Refusal
	err = f.awaitServer(func() bool {
		if copying = l.copying(); copying || !l.settled() {
			return copying
		}
		if l.copies, l.alarm.blamed = 0, (binding{}); !l.open() {
			f.atCommit = binding{}
		}
		if !l.failed {
			unfailed = l.stopped
		}
		return true
	})
	if copying || err != nil {
		return copying, err
	}
	if f.script != nil {
		return false, nil
	}
	if f.fence = 0; unfailed != nil {
		// The client has been given an error, and now the server must raise one.
		failing := encode(nil, unfailed.substituteParse())
		if f.enter([]owed{{kind: msgParse, batch: f.batch}}); f.writeToServer(failing) != nil {
			return false, errServerWrite
		}
		return false, f.awaitServer(l.settled)
	}
	return false, nil
}

// finishEarlierBatches comes before part of a batch is sent and its Sync kept back. A
// pooler takes an earlier ReadyForQuery for the end of all that it has passed on, and
// would give the server connection, with our open batch, to another client.
func (f *frontend) finishEarlierBatches() error {
	if f.stagedMark == f.batchEnd.staged || !f.openAtMark {
		return nil
	}
	if err := f.sendTo(f.batchEnd); err != nil {
		return err
	}
	l := &f.ledger
	return f.awaitServer(func() bool { return l.owing() == 0 || !l.next(l.owing()-1).endsBatch() || l.copying() })
}

// awaitServer asks for the answers to all that has been sent, and waits until
// done, which is called with the ledger locked.
func (f *frontend) awaitServer(done func() bool) error {
	l := &f.ledger
	var check <-chan time.Time
	for {
		l.Lock()
		l.waiting = !done()
		waiting, unflushed := l.waiting, l.owing() > 0 && !l.next(l.owing()-1).endsBatch()
		l.Unlock()
		if !waiting {
			return nil
		}
		if check == nil {
			if unflushed {
				if err := f.writeToServer(flushMessage); err != nil {
					return err
				}
			}
			f.StepAside()
			check = time.Tick(lingerTime)
		}
		select {
		case <-l.progress:
		case <-f.ctx.Done():
			return context.Cause(f.ctx)
		case <-check:
			if f.clientLeft() {
				return ErrClientLeft
			}
		}
	}
}
