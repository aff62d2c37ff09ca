package sqltext

import (
	"bytes"
	"slices"
)

// Statement is the tokens [From, To) of a text, without the final semicolon.
type Statement struct {
	From, To int
	// Command is what the statement is. For WITH, it is what follows the list.
	Command Command
	// Commands adds what it runs or stores for running: the writes in a WITH
	// list, in MERGE or in ON CONFLICT, and the statement inside EXPLAIN,
	// PREPARE, DECLARE or COPY (...). It adds what the statement does under another
	// name: SELECT INTO creates, and some DDL grants. It does not look inside strings.
	Commands CommandSet
	// Inner is the first token of the statement inside EXPLAIN, PREPARE, DECLARE
	// or COPY (...), and InnerEnd follows its last. Both are 0 if there is none.
	Inner, InnerEnd int
}

// Statements splits the text as the server does, leaving out empty statements.
// The slice is lent until the next Lex.
func (t *Text) Statements() []Statement {
	if t.split {
		return t.statements
	}
	t.statements, t.split = t.statements[:0], true
	for from := 0; from < len(t.Tokens); {
		to := t.statementEnd(from)
		if to > from {
			t.statements = push(t.statements, t.Classify(from, to), from, len(t.Tokens))
		}
		from = to + 1
	}
	return t.statements
}

// depthChanges spares a branch on each token, which would be hard to predict.
var depthChanges = [256]int8{Open: 1, Close: -1}

// statementEnd returns the index of the semicolon that ends the statement. The
// actions of a rule and the body of BEGIN ATOMIC hold semicolons of their own.
func (t *Text) statementEnd(from int) int {
	if from == 0 && bytes.IndexByte(t.SQL, ';') < 0 {
		return len(t.Tokens) // as in most texts
	}
	routine, depth, bodies := t.CreatesRoutine(from), 0, 0
	for i := from; i < len(t.Tokens); i++ {
		token := t.Tokens[i]
		switch depth += int(depthChanges[token.Kind]); {
		case token.Kind == Semicolon && depth <= 0 && bodies == 0:
			return i
		case !routine || depth != 0:
		case token.Is(KwAtomic) && t.At(i-1).Is(KwBegin) && bodies == 0:
			bodies++
		case token.Is(KwEnd) && bodies > 0 && (t.At(i-1).Kind == Semicolon || t.At(i-1).Is(KwAtomic)):
			bodies--
		}
	}
	return len(t.Tokens)
}

// CreatesRoutine reports whether token i starts a CREATE FUNCTION or PROCEDURE.
func (t *Text) CreatesRoutine(i int) bool {
	if !t.At(i).Is(KwCreate) {
		return false
	}
	if t.At(i + 1).Is(KwOr) {
		i += 2
	}
	return t.At(i+1).Is(KwFunction) || t.At(i+1).Is(KwProcedure)
}

// Classify describes the one statement in tokens [from, to).
func (t *Text) Classify(from, to int) Statement {
	s := Statement{From: from, To: to, Command: t.commandAt(from, to)}
	s.Commands = s.Command.Set()
	s.Inner, s.InnerEnd = t.inner(s)
	if s.Inner > 0 {
		s.Commands |= t.commandAt(s.Inner, s.InnerEnd).Set()
	}
	s.Commands |= t.privileges(from, to)
	if !slices.ContainsFunc(t.Tokens[from:to], func(token Token) bool { return leadsToWrite[token.Word] }) {
		return s // as most queries do
	}
	if s.Commands.Has(CmdSelect) && t.selectsInto(max(from, s.Inner), to) {
		s.Commands |= CmdCreate.Set()
	}
	// CREATE TABLE ... AS WITH runs its writes, unlike CREATE RULE or FUNCTION.
	if s.Commands&QueriesAndWrites != 0 || s.Commands.Has(CmdCreate) && t.holdsWithList(from, to) {
		s.Commands |= t.nestedWrites(from, to)
	}
	return s
}

var leadsToWrite = [Words]bool{KwInto: true, KwInsert: true, KwUpdate: true, KwDelete: true}

// selectsInto reports whether the query in tokens [from, to) makes a table.
func (t *Text) selectsInto(from, to int) bool {
	for i := from; i < to; i++ {
		switch token := t.Tokens[i]; {
		case token.Kind == Open && i > from && t.Tokens[i-1].IsName():
			i = t.Closing(i, to) // it may hold the INSERT INTO of a WITH list
		case token.Is(KwInto) && t.At(i-1).Kind != Dot && (t.At(i+1).IsIdentifier() || t.At(i+1).Is(KwTable)):
			return true
		}
	}
	return false
}

// Spells reports whether token i is one of the words, which need not be known ones.
func (t *Text) Spells(i int, words ...string) bool {
	token := t.At(i)
	return token.Kind == Bare && slices.ContainsFunc(words, func(word string) bool { return EqualFold(t.Source(token), word) })
}

// privileges returns grant or revoke if the statement that starts tokens [from, to) is DDL that does so.
func (t *Text) privileges(from, to int) (found CommandSet) {
	creates := t.At(from).Is(KwCreate)
	if !creates && !t.At(from).Is(KwAlter) || !t.Spells(from+1, "default", "schema", "role", "user", "group") || t.Spells(from+2, "mapping") && t.Spells(from+3, "for", "if") {
		return 0
	}
	role := t.Spells(from+1, "role", "user", "group")
	for i := from + 2; i < to && t.Tokens[i].Kind != Semicolon; i++ {
		switch {
		case !role && t.Tokens[i].Is(KwRevoke), role && t.Spells(i, "drop") && t.Spells(i+1, "user"):
			return found | CmdRevoke.Set() // in REVOKE GRANT OPTION, the rest grants nothing
		case !role && t.Tokens[i].Is(KwGrant), role && t.Spells(i, "add") && t.Spells(i+1, "user"),
			role && creates && i > from+2 && t.Spells(i, "role", "group", "admin", "user"):
			found |= CmdGrant.Set()
		}
	}
	return found
}

func (t *Text) commandAt(from, to int) Command {
	for from < to && t.Tokens[from].Kind == Open {
		from++
	}
	if from >= to || t.Tokens[from].Kind != Bare {
		return CmdOther
	}
	switch first := t.Tokens[from]; {
	case first.Is(KwWith):
		return t.commandAfterWith(from, to)
	case first.Is(KwPrepare) && t.At(from+1).Is(KwTransaction) && t.At(from+2).Kind == String:
		return CmdCommit
	default:
		return commandLedBy[first.Word]
	}
}

func (t *Text) commandAfterWith(from, to int) Command {
	for i := from + 1; i < to; i++ {
		switch token := t.Tokens[i]; {
		case token.Kind == Open:
			i = t.Closing(i, to)
		case token.Is(KwSelect):
			return CmdSelect
		default:
			if write := t.WriteAt(i); write != CmdOther {
				return write
			}
		}
	}
	return CmdSelect
}

// Closing returns the index of the ) that closes token open, or to if none does.
func (t *Text) Closing(open, to int) int {
	depth := 0
	for i := open; i < to; i++ {
		kind := t.Tokens[i].Kind
		if depth += int(depthChanges[kind]); depth == 0 && kind == Close {
			return i
		}
	}
	return to
}

// WriteAt returns the write that starts at token i, or CmdOther. These words
// are not reserved, so each needs its context.
func (t *Text) WriteAt(i int) Command {
	token := t.Tokens[i]
	command := commandLedBy[token.Word]
	if token.Kind != Bare || !Writes.Has(command) {
		return CmdOther
	}
	before, after := t.At(i-1), t.At(i+1)
	var starts bool
	switch {
	case before.Is(KwThen) && !after.Is(KwEnd) && !after.Is(KwElse):
		starts = command != CmdMerge // an action of MERGE
	case command == CmdUpdate:
		starts = !before.Is(KwFor) && !before.Is(KwKey) && t.ReachesSet(i+1)
	case command == CmdDelete:
		// SELECT delete FROM t and SELECT f(x) AS delete FROM t read a column.
		starts = after.Is(KwFrom) && (before.Kind == Open || before.Kind == Close || t.endsWithList(i))
	default:
		starts = after.Is(KwInto)
	}
	if !starts {
		return CmdOther
	}
	return command
}

// endsWithList reports whether token i follows the SEARCH or CYCLE clause of a WITH list.
func (t *Text) endsWithList(i int) bool {
	return t.At(i-1).IsName() && (t.At(i-2).Is(KwSet) || t.At(i-2).Is(KwUsing))
}

// ReachesSet reports whether SET follows within the longest target of an UPDATE:
// ONLY (catalog.schema.table) AS alias.
func (t *Text) ReachesSet(i int) bool {
	const longestTarget = 10
	for end := i + longestTarget; i <= end && t.At(i).Kind != Semicolon && t.At(i).Kind != Comma; i++ {
		if t.At(i).Is(KwSet) {
			return true
		}
	}
	return false
}

func (t *Text) nestedWrites(from, to int) CommandSet {
	var found CommandSet
	for i := from + 1; i < to; i++ {
		if Writes.Has(commandLedBy[t.Tokens[i].Word]) {
			found |= t.WriteAt(i).Set()
		}
	}
	return found & Writes
}

func (t *Text) holdsWithList(from, to int) bool {
	for i := from; i < to; i++ {
		if t.Tokens[i].Is(KwWith) && (t.At(i-1).Is(KwAs) || t.At(i-1).Kind == Open) {
			return true
		}
	}
	return false
}

// inner finds the statement that s wraps.
func (t *Text) inner(s Statement) (from, to int) {
	from, to = s.From+1, s.To
	switch s.Command {
	case CmdExplain:
		// A bracket holds options unless it starts the query itself.
		if next := t.At(from + 1); t.At(from).Kind == Open && next.IsName() && !next.Is(KwWith) && t.commandAt(from, to) != CmdSelect {
			from = t.Closing(from, to) + 1
		}
		for t.At(from).Is(KwAnalyze) || t.At(from).Is(KwAnalyse) || t.At(from).Is(KwVerbose) {
			from++
		}
	case CmdPrepare:
		from = t.after(KwAs, from+1, to)
	case CmdDeclare:
		from = t.after(KwFor, from+1, to)
	case CmdCopy:
		if t.At(from).Kind != Open {
			return 0, 0
		}
		from, to = from+1, t.Closing(from, to)
	default:
		return 0, 0
	}
	if from >= to {
		return 0, 0
	}
	return from, to
}

// after returns the index that follows the first keyword w in [from, to), or to.
func (t *Text) after(w Word, from, to int) int {
	for i := from; i < to; i++ {
		if t.Tokens[i].Is(w) {
			return i + 1
		}
	}
	return to
}
