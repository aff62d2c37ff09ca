package proxy

// name is what the server holds under the name of a statement or a portal. A
// Parse, Bind or Close takes effect only if the server accepts it, but pipelined
// messages that use the name come before that.
type name struct {
	text      string
	in        *names
	confirmed binding
	// latest is what the last of the unanswered messages, sent in batch, would leave.
	latest     binding
	unanswered int
	batch      uint64

	// executed is set once a portal has run, and fetched is what it has returned.
	executed bool
	// held is set for a cursor that outlasts its transaction.
	held    bool
	fetched Amounts
}

// names is one of a connection's two namespaces. It is guarded by the ledger.
type names struct {
	unnamed name
	named   map[string]*name
	memory  *memory
}

// find returns nil for a name that is not in use.
func (n *names) find(text []byte) *name {
	if len(text) == 0 {
		return &n.unnamed
	}
	return n.named[string(text)]
}

func (n *names) findOrAdd(text []byte) *name {
	entry := n.find(text)
	if entry == nil {
		if n.named == nil {
			n.named = map[string]*name{}
		}
		entry = &name{text: string(text), in: n}
		n.named[entry.text] = entry
	}
	return entry
}

// meaning returns what the next message of a batch would find. If an earlier
// message of that batch fails, this one is skipped. One from an earlier batch may
// fail and leave something else in place, and then the answer is not certain.
func (e *name) meaning(batch uint64) (_ binding, certain bool) {
	switch {
	case e == nil:
		return binding{}, true
	case e.unanswered == 0:
		return e.confirmed, true
	}
	return e.latest, e.batch == batch || e.unanswered == 1 && e.confirmed == binding{}
}

// cost is roughly the memory that a binding keeps alive: the text, and what a session has made of it.
func (e *name) cost(b binding) int {
	const overhead = 512
	if b.statement == nil || e.text == "" && len(b.statement.Text) < bufferSize || e.text == "" && b.run != nil {
		return 0
	}
	return overhead + len(b.statement.Text) + min(2*len(b.statement.Text), 2*bufferSize) + len(b.statement.parameterTypes)
}

// expect notes a message that is being staged and would give the name this
// meaning. It returns nil if there is no memory for that.
func (n *names) expect(text []byte, b binding, batch uint64) *name {
	entry := n.findOrAdd(text)
	if !n.memory.keep(entry.cost(b)) {
		n.dropIfUnused(entry)
		return nil
	}
	entry.latest, entry.batch = b, batch
	entry.unanswered++
	return entry
}

// resolve applies the server's answer to an expected message.
func (n *names) resolve(entry *name, b binding, accepted bool) {
	if entry.unanswered--; entry.unanswered == 0 {
		entry.latest = binding{}
	}
	if accepted {
		n.confirm(entry, b)
		return
	}
	n.memory.keep(-entry.cost(b))
	n.dropIfUnused(entry)
}

func (n *names) confirm(entry *name, b binding) {
	n.memory.keep(-entry.cost(entry.confirmed))
	entry.confirmed, entry.executed, entry.held, entry.fetched = b, false, false, Amounts{}
	n.dropIfUnused(entry)
}

func (n *names) dropIfUnused(entry *name) {
	if entry.text != "" && entry.confirmed.statement == nil && entry.unanswered == 0 {
		delete(n.named, entry.text)
	}
}

func (n *names) dropNamed(heldToo bool) {
	if len(n.named) > 0 {
		for _, entry := range n.named {
			if heldToo || !entry.held {
				n.confirm(entry, binding{})
			}
		}
	}
}

// change applies a statement that the server has run.
func (n *names) change(change NameChange, limit int) {
	if change.Name == "" {
		n.dropNamed(true)
		return
	}
	// Past a limit the name is merely unknown: the server has accepted it.
	entry, kept := n.findOrAdd([]byte(change.Name)), binding{}
	if change.Statement != nil && len(n.named) <= limit && n.memory.keep(entry.cost(binding{statement: change.Statement})) {
		kept.statement = new(*change.Statement) // the session may share it with other connections
	}
	n.confirm(entry, kept)
	entry.held = change.Held
}
