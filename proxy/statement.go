package proxy

import (
	"bytes"
	"cmp"

	"github.com/jackc/pgx/v5/pgproto3"
)

func malformed(kind string) *Refusal {
	return refusef(codeProtocolViolation, "invalid %s message", kind)
}

// willJudge steps aside once one read has brought more work than other
// connections should wait for: a long statement, or many short ones.
func (f *frontend) willJudge(text []byte) {
	const perStatement, quick = 32, 32 << 10
	if f.effort += perStatement + len(text); f.effort > quick {
		f.StepAside()
	}
}

// onQuery handles a Query, which may already be refused for its size.
func (f *frontend) onQuery(message []byte, refusal *Refusal) error {
	text, rest, ok := cutString(message[headerSize:])
	if refusal == nil && (!ok || len(rest) > 0) {
		refusal = malformed("Query")
	}
	if refusal != nil {
		refusal = f.report(refusal, message[headerSize:min(len(message), maxSmallMessage)])
		return f.substitute(refusal.substituteQuery(), refusal)
	}
	f.willJudge(text)
	settings, err := f.settingsFor(text)
	if err != nil {
		return err
	}
	f.query = Statement{Text: text, Settings: settings}
	run, refusal := f.session.Bind(&f.query, Values{})
	if refusal == nil && f.fault == nil {
		refusal, err = f.start(message, binding{&f.query, run}, nil)
	}
	f.query = Statement{}
	switch {
	case f.fault != nil:
		return f.fault
	case refusal != nil:
		return f.substitute(refusal.substituteQuery(), refusal)
	}
	return err
}

// onParse handles a Parse, which may already be refused for its size.
func (f *frontend) onParse(message []byte, refusal *Refusal) error {
	name, rest, _ := cutName(message[headerSize:])
	text, types, ok := cutString(rest)
	if refusal == nil && !ok {
		refusal = malformed("Parse")
	}
	if refusal != nil {
		return f.refuseParse(name, f.report(refusal, nil))
	}
	f.willJudge(text)
	settings, err := f.settingsFor(text)
	if err != nil {
		return err
	}
	statement, refusal := f.newStatement(name, text, types, settings)
	if f.fault != nil {
		return f.fault
	}
	if refusal != nil {
		return f.refuseParse(name, f.report(refusal, nil))
	}
	if refusal := f.session.Parse(statement); refusal != nil {
		return f.refuseParse(name, refusal)
	}
	entry := f.expect(&f.ledger.statements, name, binding{statement: statement})
	if entry == nil {
		return f.refuseParse(name, f.report(f.memory.exhausted(), nil))
	}
	f.preparing = binding{statement, statement.Parsed}
	return f.stageMessage(message, &owed{kind: msgParse, binding: f.preparing, name: entry})
}

// refuseParse keeps the name, so that an unnamed Parse still clears the old
// unnamed statement.
func (f *frontend) refuseParse(name []byte, refusal *Refusal) error {
	if len(name) == maxName {
		name = []byte(privateName) // cutting it may have split a character
	}
	f.dropping = true
	failing := encode(nil, &pgproto3.Parse{Name: string(name), Query: refusal.word()})
	return f.stageMessage(failing, &owed{kind: msgParse, refusal: refusal, name: f.expect(&f.ledger.statements, name, binding{})})
}

// newStatement copies a Parse, unless its name already holds the same one, as
// the unnamed statement often does.
func (f *frontend) newStatement(name, text, types []byte, settings Settings) (*Statement, *Refusal) {
	limit := f.config.Limits.PreparedStatements
	look := func() (old *Statement, full bool) {
		f.ledger.Lock()
		defer f.ledger.Unlock()
		meaning, _ := f.ledger.statements.find(name).meaning(f.batch)
		return meaning.statement, meaning.statement == nil && len(name) > 0 && len(f.ledger.statements.named) >= limit
	}
	old, full := look()
	if full {
		f.mark() // a Close may make room
		f.fail(f.settleEarlier())
		old, full = look()
	}
	switch {
	case old != nil && old.Settings == settings && bytes.Equal(old.Text, text) && bytes.Equal(old.parameterTypes, types):
		return old, nil
	case full:
		return nil, refusef(CodeTooLarge, "the connection has reached its limit of %d prepared statements", limit).
			withHint("Close those that are not needed, or raise limits.prepared_statements.")
	}
	kept := append(append(make([]byte, 0, len(text)+len(types)), text...), types...)
	return &Statement{Text: kept[:len(text):len(text)], Settings: settings, parameterTypes: kept[len(text):]}, nil
}

// expect notes what a message that is being staged would make of a name. It returns nil if memory is short.
func (f *frontend) expect(in *names, text []byte, meaning binding) *name {
	f.ledger.Lock()
	defer f.ledger.Unlock()
	return in.expect(text, meaning, f.batch)
}

// lookUp returns what the next message would find under a name, waiting for the server if that is in doubt.
func (f *frontend) lookUp(in *names, text []byte) (meaning binding, entry *name, described []byte) {
	for settled := false; ; settled = true {
		f.ledger.Lock()
		entry = in.find(text)
		meaning, certain := entry.meaning(f.batch)
		if meaning.statement != nil {
			described = meaning.statement.describedTypes
		}
		f.ledger.Unlock()
		if certain || settled {
			return meaning, entry, described
		}
		f.fail(f.settleEarlier())
	}
}

// Prepared implements [Wire].
func (f *frontend) Prepared(name string) *Statement { return f.statementIn(&f.ledger.statements, name) }

// Portal implements [Wire].
func (f *frontend) Portal(name string) *Statement { return f.statementIn(&f.ledger.portals, name) }

func (f *frontend) statementIn(in *names, name string) *Statement {
	meaning, _, _ := f.lookUp(in, []byte(name))
	if meaning.statement != nil {
		f.willJudge(meaning.statement.Text)
	}
	return meaning.statement
}

func (f *frontend) onBind(message []byte, streamed bool) error {
	portal, rest, _ := cutName(message[headerSize:])
	name, body, ok := cutName(rest)
	if !ok {
		return f.refuseInBatch(f.report(malformed("Bind"), nil))
	}
	// An unknown name fails, or was prepared by code that was inspected in its turn.
	bound, _, described := f.lookUp(&f.ledger.statements, name)
	var refusal *Refusal
	if bound.statement != nil && f.fault == nil {
		bound.statement = cmp.Or(bound.statement.Query, bound.statement)
		statement := bound.statement
		values := Values{body: body, types: statement.parameterTypes, described: described}
		if streamed {
			values = Values{Streamed: true}
		}
		f.willJudge(statement.Text[:len(statement.Text)/16]) // it has been read before
		bound.run, refusal = f.session.Bind(statement, values)
	}
	switch {
	case f.fault != nil:
		return f.fault
	case refusal != nil:
		return f.refuseInBatch(refusal)
	}
	entry := f.expect(&f.ledger.portals, portal, bound)
	if entry == nil {
		return f.refuseInBatch(f.report(f.memory.exhausted(), nil))
	}
	f.preparing = bound
	return f.stageMessage(message, &owed{kind: msgBind, binding: bound, name: entry})
}

// refuseInBatch fails a Bind or Execute.
func (f *frontend) refuseInBatch(refusal *Refusal) error {
	return f.substitute(refusal.substituteParse(), refusal)
}

func (f *frontend) onExecute(message []byte) error {
	name, _, _ := cutName(message[headerSize:])
	bound, portal, _ := f.lookUp(&f.ledger.portals, name)
	if f.fault != nil {
		return f.fault
	}
	if bound.run == nil {
		bound.run, bound.statement = f.session.Resume(string(name))
	}
	refusal, err := f.start(message, bound, portal)
	switch {
	case f.fault != nil:
		return f.fault
	case refusal != nil:
		return f.refuseInBatch(refusal)
	}
	return err
}

func (f *frontend) onDescribe(message []byte) error {
	entry := owed{kind: msgDescribe}
	if body := message[headerSize:]; len(body) > 0 && body[0] == 'S' {
		name, _, _ := cutName(body[1:])
		if entry.binding, _, _ = f.lookUp(&f.ledger.statements, name); f.fault != nil {
			return f.fault
		}
	}
	return f.stageMessage(message, &entry)
}

func (f *frontend) onClose(message []byte) error {
	entry := owed{kind: msgClose}
	if body := message[headerSize:]; len(body) > 0 {
		switch name, _, _ := cutName(body[1:]); body[0] {
		case 'S':
			entry.name = f.expect(&f.ledger.statements, name, binding{})
		case 'P':
			entry.name = f.expect(&f.ledger.portals, name, binding{})
		}
	}
	return f.stageMessage(message, &entry)
}
