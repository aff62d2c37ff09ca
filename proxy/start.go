package proxy

// Quick runs share a timer until they are expected to take these parts of their
// timeout or overrun together. Then a Flush shows the server's progress.
const timeoutPart, overrunPart = 32, 4

// start stages the Query or Execute of a run, once the session lets it go.
func (f *frontend) start(message []byte, b binding, portal *name) (*Refusal, error) {
	kind, terms := message[0], b.run.Terms()
	f.preparing = binding{}
	scripted := kind == msgQuery && terms.limited()
	if scripted {
		f.mark()
	}
	if scripted || f.fence != 0 && !terms.Plain {
		if f.fail(f.settleEarlier()); f.fault != nil {
			return nil, f.fault
		}
	}
	if scripted {
		f.ledger.Lock()
		skipping, unknown := f.ledger.skipping, f.ledger.unreported && !f.ledger.inBlock
		f.ledger.Unlock()
		if scripted = !skipping; scripted && unknown {
			return f.report(refusef(CodeUnsupported, "a Query under a limit on rows or bytes cannot follow an Execute in an open batch").withHint("Send Sync first."), nil), nil
		}
	}
	run, refusal := f.session.Start(b.run, b.statement)
	if refusal != nil {
		return refusal, nil
	}
	entry := owed{kind: kind, binding: binding{b.statement, run}, name: portal, terms: run.Terms(), follows: f.executed}
	if kind == msgQuery {
		entry.statement = f.keepQuery(entry.terms)
	}
	if f.fault != nil {
		f.session.Finish(run, entry.statement, Outcome{Result: Skipped})
		return nil, f.fault
	}
	f.time(&entry)
	switch {
	case scripted:
		return nil, f.startScript(&entry)
	case terms.Opens:
		f.opened = true
		return nil, f.stageMessage(message, &entry)
	}
	f.fence |= fenceOf(kind, entry.terms)
	f.flushBefore(&entry)
	err := f.stageMessage(message, &entry)
	if kind == msgExecute {
		f.executed, f.flushDue = true, entry.terms.Watch || entry.timed.run != nil || entry.terms.limited()
	}
	return nil, err
}

// keepQuery copies the text of a Query that may yet be the subject of an event.
// Such a Query is fenced, so only one is ever in flight.
func (f *frontend) keepQuery(terms *Terms) *Statement {
	const reused = 4 << 10
	if !terms.Guarded() {
		return nil
	}
	kept := &f.keptQuery
	if len(f.query.Text) > reused || terms.WorksAtCommit {
		kept = new(Statement)
	}
	kept.Text, kept.Settings = append(kept.Text[:0], f.query.Text...), f.query.Settings
	return kept
}

// time puts a run under its own timeout, or under that of the work which an
// earlier run left for the commit.
func (f *frontend) time(entry *owed) {
	terms := entry.terms
	if terms.alarm() > 0 {
		entry.timed = entry.binding
	}
	if terms.Commits && terms.Timeout == 0 {
		f.timeCommit(entry)
	}
	if terms.WorksAtCommit && terms.Timeout > 0 {
		f.atCommit = entry.binding
	}
}

func (f *frontend) timeCommit(entry *owed) {
	if f.atCommit.run != nil {
		entry.timed = f.atCommit
		f.fence |= fenceAll
	}
}

// flushBefore decides whether the runs before this one must be answered first,
// because a time is wanted for either. The server keeps its replies otherwise.
func (f *frontend) flushBefore(entry *owed) {
	terms, last := entry.terms, f.lastTerms
	f.lastTerms, f.shared = terms, f.shared+terms.Expected
	if !f.executed {
		f.shared = terms.Expected
		return
	}
	alike := terms.Timeout == last.Timeout && terms.Overrun == last.Overrun && entry.kind == msgExecute && !terms.Commits
	full := terms.Timeout > 0 && f.shared > terms.Timeout/timeoutPart || terms.Overrun > 0 && f.shared > terms.Overrun/overrunPart
	if f.flushDue = terms.Watch || last.Watch || !alike || full; f.flushDue {
		f.shared = terms.Expected
	}
}

func (f *frontend) onSync(message []byte) error {
	entry := owed{kind: msgSync}
	// Preparing can wait for a lock, and planning can be slow.
	if run := f.preparing.run; run != nil && run.Terms().Timeout > 0 {
		entry.timed, f.fence = f.preparing, f.fence|fenceTimed
	}
	if f.timeCommit(&entry); f.fence != 0 {
		f.fence |= fenceAll
	}
	f.opened, f.preparing = false, binding{}
	return f.stageMessage(message, &entry)
}
