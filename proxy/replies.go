package proxy

import (
	"bytes"
	"fmt"
)

func outOfStep(format string, args ...any) *Refusal {
	return refusef(codeProtocolViolation, "the database server broke the protocol").withCause(fmt.Errorf("it sent "+format, args...))
}

// account enters a reply in the ledger, whose first message may be nil. body may be only the start.
func (b *backend) account(first *owed, kind byte, size int, body []byte) (f fate, err error) {
	l := &b.ledger
	if first == nil {
		first = &nothingOwed
	}
	asked := first.kind
	f.hidden = l.stopped != nil || first.exchange != nil
	switch {
	case kind == msgParameterStatus:
		l.settings.report(body)
		return fate{}, nil
	case kind == msgNotification:
		return fate{}, nil
	case kind == msgError:
		return b.accountError(first, body), nil
	case kind == msgNotice:
		f.hidden = f.hidden || first.quiet
	case kind == msgDataRow && first.exchange != nil:
		first.exchange.hear(body, size)
	case isRow(kind) && !f.hidden && first.terms != nil && first.terms.Counted:
		return b.breach(first, b.countRow(first, kind, size, body)), nil
	case kind == msgReadyForQuery && first == &nothingOwed && len(body) == 1:
		l.ready(body[0]) // after a statement_timeout that fired between a client's messages
	case kind == msgReadyForQuery && first.endsBatch() && len(body) == 1:
		return b.accountReady(first, body[0]), nil
	case kind == msgCommandComplete && (asked == msgQuery || asked == msgExecute):
		return b.accountCommand(first, body, f.hidden), nil
	case kind == msgEmptyQuery && asked == msgExecute, kind == msgParseComplete && asked == msgParse, kind == msgBindComplete && asked == msgBind,
		kind == msgCloseComplete && asked == msgClose, (kind == msgRowDescription || kind == msgNoData) && asked == msgDescribe:
		b.answer(first, Completed)
	case kind == msgParameterTypes && asked == msgDescribe && first.statement != nil:
		if !bytes.Equal(first.statement.describedTypes, body) {
			first.statement.describedTypes = bytes.Clone(body)
		}
	case kind == msgPortalSuspended && asked == msgExecute:
		if l.unreported = true; !f.hidden && first.terms != nil && first.terms.Counted {
			f = b.breach(first, b.countSuspended(first))
		}
		b.answer(first, Partial)
	case kind == msgCopyInResponse:
		l.copies++
	case kind == msgCopyOutResponse:
		if b.copyingOut = true; first.terms != nil && first.terms.CopyHeader {
			b.tally.Rows = -1
		}
	case kind == msgReadyForQuery || kind == msgParseComplete || kind == msgBindComplete || kind == msgCloseComplete:
		return fate{}, outOfStep("%q in answer to %q", kind, asked)
	}
	return f, nil
}

var nothingOwed owed

// breach returns the fate of a reply that may have taken a run over its limits.
func (b *backend) breach(run *owed, how Breach) fate {
	if how == noBreach {
		return fate{}
	}
	b.ledger.stopped = breaking
	return fate{hidden: true, breach: how, culprit: run.binding}
}

func (b *backend) accountCommand(first *owed, tag []byte, hidden bool) (f fate) {
	l, terms := &b.ledger, first.terms
	if first.exchange == nil {
		l.completed(tag)
	}
	switch {
	case first.ours:
		if hidden = true; !first.continues && l.stopped == nil {
			f.instead = b.keptTag
		}
	case terms != nil:
		for ; b.namesTaken < len(terms.Names) && terms.Names[b.namesTaken].Index == b.tags; b.namesTaken++ {
			in := &l.statements
			if terms.Names[b.namesTaken].Cursor {
				in = &l.portals
			}
			in.change(terms.Names[b.namesTaken], b.config.Limits.PreparedStatements)
		}
		b.tags++
		rows := taggedRows(tag)
		if b.current.Rows += rows; terms.Counted && !hidden {
			f = b.breach(first, b.countTag(first, tag, rows))
		}
		if b.tally, b.copyingOut = (Amounts{}), false; b.tags == int(first.lastTag) {
			b.keptTag, hidden = appendMessage(nil, msgCommandComplete, tag), true
		}
	}
	if first.kind == msgExecute {
		b.answer(first, Completed)
	}
	f.hidden = f.hidden || hidden
	return f
}

func (b *backend) accountReady(first *owed, status byte) fate {
	l, hidden := &b.ledger, first.continues || first.exchange != nil
	if l.ready(status); first.continues {
		b.wakeFrontend()
	} else {
		l.failed = false
	}
	b.answer(first, b.current.Result)
	b.restartClock()
	if l.atReady = l.owing() == 0; !hidden {
		l.stopped, b.keptTag = nil, nil
	}
	if status != statusIdle {
		return fate{hidden: hidden}
	}
	l.portals.dropNamed(false)
	l.portals.confirm(&l.portals.unnamed, binding{})
	if l.last = nil; l.owing() > 0 {
		l.began = b.arrivedAt()
	}
	if b.owner.draining.Load() {
		b.client.wake()
	}
	return fate{hidden: hidden}
}

func (b *backend) accountError(first *owed, body []byte) (f fate) {
	l := &b.ledger
	code, fatal := errorFields(body)
	if b.sawFatal = b.sawFatal || fatal; fatal || first == &nothingOwed {
		return fate{}
	}
	switch blamed := l.alarm.blamed; {
	case first.exchange != nil:
		f.hidden = first.exchange.fail(code)
	case l.stopped != nil:
		f.hidden, code = true, CodeTooLarge
	case first.refusal != nil:
		f = fate{hidden: true, instead: first.refusal.response("ERROR")}
	case code == CodeCancelled && blamed.run != nil:
		// In a shared timer, the statement that the cancel met is the slow one.
		if first.terms != nil && first.terms.Timeout > 0 && first.statement != nil {
			blamed = first.binding
		}
		f, l.alarm.blamed = fate{hidden: true, breach: TimedOut, culprit: blamed}, binding{}
	}
	l.failed, b.current.Result, b.current.Code = true, Failed, code
	if !first.endsBatch() {
		b.answer(first, Failed)
		l.skipToSync(&b.ends)
	}
	return f
}

// answer concludes the first message owed.
func (b *backend) answer(first *owed, result Result) {
	l, outcome := &b.ledger, Outcome{Result: result, Code: b.current.Code}
	if first.works() {
		b.releases = append(b.releases, l.alarm.advance(b.arrivedAt(), b.stalled)...)
	}
	flushed := false
	if first.terms != nil {
		switch {
		case l.stopped != nil:
			result, b.current.Code = Failed, CodeTooLarge
		case first.name != nil && first.name.executed && result == Completed:
			result = Partial
		}
		if first.name != nil {
			first.name.executed = true
		}
		outcome, b.finishedRun, flushed = b.measure(first, result), first.works(), first.terms.Watch
	}
	if first.continues {
		b.current = outcome
	} else {
		b.current, b.tags, b.namesTaken, b.tally, b.copyingOut = Outcome{}, 0, 0, Amounts{}, false
		l.conclude(first, outcome, &b.ends)
	}
	worked := first.works()
	if l.pop(); worked && !flushed {
		next := l.running()
		flushed = next != nil && next.follows && next.terms.Watch
	}
	if flushed {
		b.restartClock()
	}
}
