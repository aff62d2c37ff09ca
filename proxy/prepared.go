package proxy

// largeStatement is the size from which a prepared statement's text counts
// against Limits.BufferedBytes.
const largeStatement = bufferSize

// preparedName is what the server holds under one name. A Parse or Close takes
// effect only if the server accepts it, but a pipelined Bind comes before that.
type preparedName struct {
	name      string
	confirmed *Statement
	// latest is what the last of the unanswered messages, sent in batch, would leave.
	latest     *Statement
	unanswered int
	batch      uint64
}

// preparedNames is guarded by conn.mu.
type preparedNames map[string]*preparedName

func (p preparedNames) latest(name []byte) *Statement {
	entry := p[string(name)]
	switch {
	case entry == nil:
		return nil
	case entry.unanswered > 0:
		return entry.latest
	}
	return entry.confirmed
}

func (c *conn) nameEntry(name []byte) *preparedName {
	entry := c.prepared[string(name)]
	if entry == nil {
		if c.prepared == nil {
			c.prepared = preparedNames{}
		}
		entry = &preparedName{name: string(name)}
		c.prepared[entry.name] = entry
	}
	return entry
}

// expectName notes a Parse, or with a nil statement a Close, that is being staged.
func (c *conn) expectName(name []byte, statement *Statement) *preparedName {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.nameEntry(name)
	entry.latest, entry.batch = statement, c.batch
	entry.unanswered++
	return entry
}

// resolveName applies the server's answer. The caller holds c.mu.
func (c *conn) resolveName(message *owed, accepted bool) {
	entry := message.name
	if entry.unanswered--; entry.unanswered == 0 {
		entry.latest = nil
	}
	if accepted {
		c.confirm(entry, message.statement)
		return
	}
	c.release(message.statement)
	c.dropIfUnused(entry)
}

func (c *conn) confirm(entry *preparedName, statement *Statement) {
	c.release(entry.confirmed)
	entry.confirmed = statement
	c.dropIfUnused(entry)
}

func (c *conn) dropIfUnused(entry *preparedName) {
	if entry.confirmed == nil && entry.unanswered == 0 {
		delete(c.prepared, entry.name)
	}
}

func (c *conn) release(statement *Statement) {
	if statement != nil && len(statement.Text) >= largeStatement {
		c.charge(-len(statement.Text))
	}
}

// changeName applies a PREPARE, DEALLOCATE or DISCARD that the server has run.
// The caller holds c.mu.
func (c *conn) changeName(change NameChange) {
	if change.Name == "" {
		for name, entry := range c.prepared {
			if name != "" {
				c.confirm(entry, nil)
			}
		}
		return
	}
	// Past a limit the name is merely unknown: the server has accepted it.
	kept := change.Statement
	if kept != nil && (len(c.prepared) >= c.config.Limits.PreparedStatements || len(kept.Text) >= largeStatement && !c.charge(len(kept.Text))) {
		kept = nil
	}
	if kept != nil {
		kept = new(*kept) // the session may share it with other connections
	}
	c.confirm(c.nameEntry([]byte(change.Name)), kept)
}

// statementNamed returns the statement that the next message would find, or nil.
func (c *conn) statementNamed(name []byte) (*Statement, error) {
	c.mu.Lock()
	entry, statement := c.prepared[string(name)], c.prepared.latest(name)
	// If a Parse of this batch fails, the Bind is skipped. One from an earlier
	// batch may fail and leave another statement in place.
	doubtful := entry != nil && entry.unanswered > 0 && entry.batch != c.batch && (entry.confirmed != nil || entry.unanswered > 1)
	c.mu.Unlock()
	if !doubtful {
		return statement, nil
	}
	if err := c.settleEarlier(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.prepared.latest(name), nil
}

// Prepared implements [Wire].
func (c *conn) Prepared(name string) *Statement {
	statement, err := c.statementNamed([]byte(name))
	if c.fail(err); statement != nil {
		c.willJudge(statement.Text)
	}
	return statement
}

// portal is a statement that has been bound.
type portal struct {
	run             Run
	known, executed bool
	batch           uint64
}

// portals belongs to the frontend.
type portals struct {
	unnamed portal
	named   map[string]*portal
	// sweepAt is the size at which those that ended with their transaction are dropped.
	sweepAt int
}

func (p *portals) find(name []byte) *portal {
	if len(name) == 0 {
		return &p.unnamed
	}
	return p.named[string(name)]
}

func (p *portals) drop(name []byte) {
	if len(name) == 0 {
		p.unnamed = portal{}
	}
	delete(p.named, string(name))
}

func (c *conn) keepPortal(name []byte, bound *portal) *Refusal {
	p := &c.portals
	if len(name) == 0 {
		p.unnamed = *bound
		return nil
	}
	if len(p.named) >= p.sweepAt {
		c.sweepPortals()
	}
	if len(p.named) >= maxOwed {
		return refusef(CodeTooLarge, "the transaction has %d open portals", len(p.named)).withHint("Close those that are not needed.")
	}
	kept := *bound
	kept.batch = c.batch
	p.named[string(name)] = &kept
	return nil
}

func (c *conn) sweepPortals() {
	c.mu.Lock()
	idleBatch := c.idleBatch
	c.mu.Unlock()
	live := map[string]*portal{}
	for name, bound := range c.portals.named {
		if bound.batch >= idleBatch {
			live[name] = bound
		}
	}
	c.portals.named, c.portals.sweepAt = live, min(2*len(live)+16, maxOwed)
}
