package proxy

import (
	"bytes"

	"github.com/jackc/pgx/v5/pgproto3"
)

// privateName is the prepared statement and portal that we use ourselves.
const privateName = "pgmoat_private"

func malformed(kind string) *Refusal {
	return refusef(codeProtocolViolation, "invalid %s message", kind)
}

// onQuery handles a Query, which may already be refused for its size.
func (c *conn) onQuery(message []byte, refusal *Refusal) error {
	text, rest, ok := cutString(message[headerSize:])
	if refusal == nil && (!ok || len(rest) > 0) {
		refusal = malformed("Query")
	}
	if refusal != nil {
		refusal = c.report(refusal, message[headerSize:min(len(message), maxSmallMessage)])
		return c.substitute(refusal.substituteQuery(), refusal)
	}
	c.willJudge(text)
	settings, err := c.settingsFor(text)
	if err != nil {
		return err
	}
	c.query, c.bound = Statement{Text: text, Settings: settings}, Values{}
	if c.run, refusal = c.session.Bind(&c.query, c.bound); refusal == nil && c.fault == nil {
		refusal, err = c.start(message, false)
	}
	c.query = Statement{}
	switch {
	case c.fault != nil:
		return c.fault
	case refusal != nil:
		return c.substitute(refusal.substituteQuery(), refusal)
	}
	return err
}

// onParse handles a Parse, which may already be refused for its size.
func (c *conn) onParse(message []byte, refusal *Refusal) error {
	name, rest, _ := cutName(message[headerSize:])
	text, types, ok := cutString(rest)
	if refusal == nil && !ok {
		refusal = malformed("Parse")
	}
	if refusal != nil {
		return c.refuseParse(name, c.report(refusal, nil))
	}
	c.willJudge(text)
	settings, err := c.settingsFor(text)
	if err != nil {
		return err
	}
	if err := c.makeRoomToPrepare(); err != nil {
		return err
	}
	statement, refusal := c.newStatement(name, text, types, settings)
	if refusal != nil {
		return c.refuseParse(name, c.report(refusal, nil))
	}
	if refusal := c.session.Parse(statement); refusal != nil {
		c.release(statement)
		return c.refuseParse(name, refusal)
	}
	return c.stageMessage(message, &owed{kind: msgParse, note: statement.Note, name: c.expectName(name, statement), statement: statement})
}

// refuseParse keeps the name, so that an unnamed Parse still clears the old
// unnamed statement.
func (c *conn) refuseParse(name []byte, refusal *Refusal) error {
	c.dropping = true
	if len(name) == maxName {
		name = []byte(privateName) // cutting it may have split a character
	}
	failing := encode(nil, &pgproto3.Parse{Name: string(name), Query: refusal.word()})
	return c.stageMessage(failing, &owed{kind: msgParse, refusal: refusal, name: c.expectName(name, nil)})
}

// refuseInBatch fails a Bind or Execute with a Parse. A Bind to an unknown name
// would make a PgBouncer that tracks prepared statements hang up.
func (c *conn) refuseInBatch(refusal *Refusal) error {
	return c.substitute(&pgproto3.Parse{Name: privateName + "_refusal", Query: refusal.word()}, refusal)
}

// makeRoomToPrepare lets any Close take effect before the limit is applied.
func (c *conn) makeRoomToPrepare() error {
	c.mu.Lock()
	full := len(c.prepared) >= c.config.Limits.PreparedStatements
	c.mu.Unlock()
	if !full {
		return nil
	}
	c.mark()
	return c.settleEarlier()
}

// newStatement copies a Parse, unless its name already holds the same one, as
// the unnamed statement often does.
func (c *conn) newStatement(name, text, types []byte, settings Settings) (*Statement, *Refusal) {
	c.mu.Lock()
	old, count := c.prepared.latest(name), len(c.prepared)
	c.mu.Unlock()
	limit := c.config.Limits.PreparedStatements
	switch {
	case old != nil && len(text) < largeStatement && old.Settings == settings && bytes.Equal(old.Text, text) && bytes.Equal(old.parameterTypes, types):
		return old, nil
	case old == nil && len(name) > 0 && count >= limit:
		return nil, refusef(CodeTooLarge, "the connection has reached its limit of %d prepared statements", limit).
			withHint("Close those that are not needed, or raise limits.prepared_statements.")
	case len(text) >= largeStatement && !c.charge(len(text)):
		return nil, c.outOfMemory()
	}
	kept := append(append(make([]byte, 0, len(text)+len(types)), text...), types...)
	return &Statement{Text: kept[:len(text):len(text)], Settings: settings, parameterTypes: kept[len(text):]}, nil
}

func (c *conn) onBind(message []byte, streamed bool) error {
	portalName, rest, _ := cutName(message[headerSize:])
	name, values, ok := cutName(rest)
	if !ok {
		return c.refuseInBatch(c.report(malformed("Bind"), nil))
	}
	statement, err := c.statementNamed(name)
	if err != nil {
		return err
	}
	// An unknown name fails, or was prepared by code that was inspected in its turn.
	var bound portal
	if statement != nil {
		c.willJudge(statement.Text)
		c.mu.Lock()
		c.bound = Values{body: values, types: statement.parameterTypes, described: statement.describedTypes}
		c.mu.Unlock()
		if streamed || len(message) > maxBufferedBind {
			c.bound = Values{Streamed: true}
		}
		run, refusal := c.session.Bind(statement, c.bound)
		if c.bound = (Values{}); c.fault != nil {
			return c.fault
		}
		if refusal != nil {
			return c.refuseInBatch(refusal)
		}
		bound = portal{run: run, known: true}
	}
	if refusal := c.keepPortal(portalName, &bound); refusal != nil {
		return c.refuseInBatch(c.report(refusal, nil))
	}
	return c.stageMessage(message, &owed{kind: msgBind, note: bound.run.Note})
}

func (c *conn) onExecute(message []byte) error {
	name, _, _ := cutName(message[headerSize:])
	bound := c.portals.find(name)
	if bound == nil || !bound.known {
		c.executed = true
		return c.stageMessage(message, &owed{kind: msgExecute})
	}
	c.run = bound.run
	refusal, err := c.start(message, bound.executed)
	bound.executed = true
	switch {
	case c.fault != nil:
		return c.fault
	case refusal != nil:
		return c.refuseInBatch(refusal)
	}
	return err
}

// start stages the Query or Execute of c.run, once the session lets it go.
func (c *conn) start(message []byte, again bool) (*Refusal, error) {
	if refusal := c.session.Start(&c.run); refusal != nil {
		return refusal, nil
	}
	run := &c.run
	entry := owed{kind: message[0], started: true, note: run.Note, again: again, watched: run.Watch, follows: c.executed}
	if run.Timeout > 0 || run.ReadsCopyData || run.Names != nil {
		// A cancel must find this statement running and no other.
		if c.fault == nil && run.Timeout > 0 {
			c.fault = c.settleEarlier()
		}
		entry.fence = &fence{timeout: run.Timeout, names: run.Names, mayCopy: run.ReadsCopyData}
		c.lastFence = entry.fence
	}
	if c.fault != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.conclude(&entry, Outcome{Result: Skipped})
		return nil, c.fault
	}
	if entry.watched && entry.follows {
		c.flushDue = true
	}
	err := c.stageMessage(message, &entry)
	if entry.kind == msgExecute {
		c.executed, c.flushDue = true, entry.watched
	}
	return nil, err
}

func (c *conn) onDescribe(message []byte) (err error) {
	entry := owed{kind: msgDescribe}
	if body := message[headerSize:]; len(body) > 0 && body[0] == 'S' {
		name, _, _ := cutName(body[1:])
		if entry.statement, err = c.statementNamed(name); err != nil {
			return err
		}
	}
	return c.stageMessage(message, &entry)
}

func (c *conn) onClose(message []byte) error {
	entry := owed{kind: msgClose}
	if body := message[headerSize:]; len(body) > 0 {
		switch name, _, _ := cutName(body[1:]); body[0] {
		case 'S':
			entry.name = c.expectName(name, nil)
		case 'P':
			c.portals.drop(name)
		}
	}
	return c.stageMessage(message, &entry)
}
