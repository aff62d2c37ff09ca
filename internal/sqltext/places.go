package sqltext

// This file knows where the grammar takes a value, so that a name there is one in the wrong quotes, or in none.

// place is what a walk over the tokens knows of the command that it is in.
type place struct {
	// lead is the word that began the command, or -1. depth counts its open brackets.
	lead, depth int
	// noColumns is set where no table is in scope: in an INSERT's rows, in the
	// arguments of CALL and EXECUTE, and in a SELECT without FROM.
	noColumns bool
	// subquery is the depth of the outermost open subquery, which has tables of its own, or 0.
	subquery int
	// onlyStrings is set in a list of OPTIONS or of an enum's labels.
	onlyStrings bool
	// inRoutine is set from a BEGIN ATOMIC on, since parameters are in scope there.
	inRoutine bool
}

// pass moves on to token i.
func (p *place) pass(t *Text, i int) {
	token := t.Tokens[i]
	switch p.depth += int(depthChanges[token.Kind]); token.Kind {
	case Semicolon:
		*p = place{lead: -1, inRoutine: p.inRoutine}
	case Open:
		command := t.At(p.lead)
		p.onlyStrings = (command.Is(KwCreate) || command.Is(KwAlter) || command.Is(KwImport)) && t.opensStrings(p.lead, i)
	case Close:
		if p.onlyStrings = false; p.depth < p.subquery {
			p.subquery = 0
		}
	case Bare:
		switch {
		case token.Word == 0:
		case p.lead < 0 && (t.Nesting == 0 || (Writes | 1<<CmdCreate | 1<<CmdAlter).Has(commandLedBy[token.Word])):
			p.lead = i
			p.noColumns = token.Is(KwCall) || token.Is(KwExecute) || token.Is(KwSelect) && !t.bringsNames(i)
		case token.Is(KwAtomic):
			p.inRoutine = true
		case p.depth > 0 && p.subquery == 0 && (token.Is(KwSelect) || token.Is(KwWith)):
			p.subquery = p.depth
		case p.depth == 0 && t.At(p.lead).Is(KwInsert):
			p.noColumns = token.Is(KwValues)
		}
	}
}

// bringsNames reports whether the SELECT at i has a clause in which, or by which, a name can mean something.
func (t *Text) bringsNames(i int) bool {
	for ; i < len(t.Tokens) && t.Tokens[i].Kind != Semicolon; i++ {
		if token := t.Tokens[i]; token.Is(KwFrom) || token.Is(KwBy) || token.Is(KwWith) || token.Is(KwOver) || token.Is(KwDistinct) {
			return true
		}
	}
	return false
}

// opensStrings reports whether bracket i, in the DDL at lead, opens a list whose every item ends in a string.
func (t *Text) opensStrings(lead, i int) bool {
	if t.Spells(i-1, "enum") {
		return t.At(i - 2).Is(KwAs)
	}
	isTablesName := t.At(i-2).Kind == Dot || t.At(i-2).Is(KwTable) || t.At(i-2).Is(KwExists)
	return t.Spells(i-1, "options") && t.Spells(lead+1, "server", "user", "foreign") && !isTablesName
}

func endsItem(next Token) bool { return next.Kind == Close || next.Kind == Comma }

// hasNoColumn reports whether the quoted name at i is an item that can name nothing, and so a value in MySQL's quotes.
func (p *place) hasNoColumn(t *Text, i int) bool {
	before := t.At(i - 1).Kind
	return p.noColumns && p.subquery == 0 && !p.inRoutine && t.Nesting == 0 && p.depth > 0 && (before == Open || before == Comma) && endsItem(t.At(i+1))
}

// takesOnlyString reports whether the name at i stands where the grammar wants a string.
func (p *place) takesOnlyString(t *Text, i int) bool {
	token, before := t.Tokens[i], t.At(i-1)
	quoted := token.Kind == QuotedName
	switch command := t.At(p.lead); {
	case token.Is(KwNull) || token.Is(KwLimit):
	case p.onlyStrings:
		return endsItem(t.At(i+1)) && !before.Is(KwDrop)
	case before.Is(KwBy):
		return t.Spells(i-2, "identified")
	case command.Is(KwCreate), command.Is(KwAlter):
		return (i > p.lead+3 || quoted) && t.Spells(p.lead+1, "role", "user", "group", "subscription", "server") &&
			(t.Spells(i-1, "password", "connection", "until") || t.Spells(i-2, "identified") || t.Spells(i-2, "password") && before.Kind == Operator)
	case command.Is(KwComment):
		return before.Is(KwIs)
	case command.Is(KwNotify):
		return before.Kind == Comma
	case command.Is(KwCopy):
		return quoted && p.depth == 0 && (before.Is(KwFrom) || before.Is(KwTo) || before.Is(KwProgram))
	case command.Is(KwPrepare), command.Is(KwCommit), command.Is(KwRollback):
		return quoted && i == p.lead+2 && (before.Is(KwTransaction) || before.Is(KwPrepared))
	case command.Is(KwLoad):
		return quoted
	}
	return false
}

// SetsWordValue reports whether the text gives a setting a value without
// quotes, or in double ones. That is well-formed, so the value is in its shape.
func (t *Text) SetsWordValue() bool {
	for _, s := range t.Statements() {
		if s.Command == CmdSet || s.Command == CmdAlter || s.Command == CmdCreate {
			for i := s.From; i < s.To; i++ {
				if t.isWordValue(i) {
					return true
				}
			}
		}
	}
	return false
}

// isWordValue finds the x of SET app.token = x, of SET name = "x" and of ALTER SYSTEM
// SET name = x, but not that of UPDATE t SET a.b = x. A search path lists names.
func (t *Text) isWordValue(i int) bool {
	if !t.Tokens[i].IsPlainName() || !t.At(i-1).Is(KwTo) && t.At(i-1).Kind != Operator {
		return false
	}
	set := i - 3
	for t.At(set).Kind == Dot && t.At(set-1).IsName() {
		set -= 2
	}
	custom := set < i-3
	if t.Spells(set, "local", "session") {
		set--
	}
	switch {
	case !t.At(set).Is(KwSet) || t.Spells(i-2, "search_path"):
		return false
	case custom:
		return !t.At(set-1).Is(KwUpdate) && !t.At(set-2).Is(KwUpdate)
	case set == 0 || t.At(set-1).Kind == Semicolon:
		return t.Tokens[i].Kind == QuotedName
	}
	return t.At(set-2).Is(KwAlter) && t.Spells(set-1, "system")
}
