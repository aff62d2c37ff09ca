package guard

import (
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

// contents is what a message's statements are.
type contents struct {
	commands   sqltext.CommandSet
	statements int
	// operation is the first statement's command, and outer holds each one's own.
	operation sqltext.Command
	outer     sqltext.CommandSet
	dynamic   bool
	hasQuery  bool
	// uncounted is set if it changes rows that no command tag counts.
	uncounted bool
	// executes holds the prepared statements that EXECUTE names.
	executes []string
	// wrapsExecute is set if one of those is run by a statement whose tag leaves out what it changes.
	wrapsExecute bool
	// effects has no Pieces, and of Names only the prepared statements that are dropped.
	effects proxy.Effects
}

const (
	// plainCommands leave their transaction and its savepoints as they are.
	plainCommands = sqltext.QueriesAndWrites | 1<<sqltext.CmdExecute | 1<<sqltext.CmdFetch | 1<<sqltext.CmdSet | 1<<sqltext.CmdShow |
		1<<sqltext.CmdExplain | 1<<sqltext.CmdDeclare | 1<<sqltext.CmdClose | 1<<sqltext.CmdNotify
	// countedCommands return rows, or say how many they changed.
	countedCommands = sqltext.QueriesAndWrites | 1<<sqltext.CmdExecute | 1<<sqltext.CmdFetch | 1<<sqltext.CmdCopy | 1<<sqltext.CmdExplain | 1<<sqltext.CmdCall
	// upkeepCommands are what migrations are made of.
	upkeepCommands sqltext.CommandSet = 1<<sqltext.CmdCreate | 1<<sqltext.CmdAlter | 1<<sqltext.CmdDrop | 1<<sqltext.CmdTruncate |
		1<<sqltext.CmdAnalyze | 1<<sqltext.CmdReindex | 1<<sqltext.CmdCluster | 1<<sqltext.CmdRefresh
)

// add takes the next statements of the message.
func (c *contents) add(t *sqlsyntax.Text) {
	inCode, complete := t.CommandsInCode()
	c.commands, c.dynamic = c.commands|inCode, c.dynamic || !complete
	e := &c.effects
	for _, s := range t.Statements() {
		if c.statements == 0 {
			c.operation = s.Command
		}
		c.commands, c.outer = c.commands|s.Commands, c.outer|s.Command.Set()
		switch s.Command {
		case sqltext.CmdDo:
			c.hasQuery = c.hasQuery || inCode&upkeepCommands == 0 || inCode&sqltext.Writes != 0
			c.uncounted = c.uncounted || !complete || inCode&(sqltext.Writes|1<<sqltext.CmdTruncate|1<<sqltext.CmdCopy) != 0
		case sqltext.CmdCopy:
			e.ReadsCopyData = e.ReadsCopyData || estimate.CopiesFromClient(t, s)
			e.Writes = e.Writes || s.Inner == 0 && slices.ContainsFunc(t.Tokens[s.From:s.To], func(token sqltext.Token) bool { return token.Is(sqltext.KwFrom) })
			e.CopyHeader = e.CopyHeader || copiesHeader(t, s)
		case sqltext.CmdDeclare:
			e.WorksAtCommit = e.WorksAtCommit || estimate.HoldsCursor(t, s)
		case sqltext.CmdFetch:
			c.hasQuery, e.Fetches = true, append(e.Fetches, proxy.Fetch{Index: c.statements, Portal: t.NameAt(s.To - 1)})
		default:
			c.hasQuery = c.hasQuery || countedCommands.Has(s.Command)
		}
		c.uncounted = c.uncounted || hidesWrite(t, s)
		e.SetsUp = e.SetsUp || setsUpTransaction(t, s)
		if change, drops := droppedNames(t, c.statements, s); drops {
			e.Names = append(e.Names, change)
		}
		if name := executedName(t, s); name != "" {
			c.executes = append(c.executes, name)
			c.wrapsExecute = c.wrapsExecute || s.Command != sqltext.CmdExecute && estimate.Runs(t, s)
		}
		c.statements++
	}
}

// complete follows the last add.
func (c *contents) complete() {
	e, single := &c.effects, c.statements == 1
	e.Plain, e.Opens = single && plainCommands.Has(c.operation), single && c.operation == sqltext.CmdBegin
	e.Commits, e.Writes = c.outer.Has(sqltext.CmdCommit), e.Writes || c.commands&sqltext.Writes != 0
}

// hidesWrite reports whether a statement changes rows that its command tag leaves out.
func hidesWrite(t *sqlsyntax.Text, s sqltext.Statement) bool {
	if s.Command == sqltext.CmdPrepare && s.Inner > 0 {
		s = t.Classify(s.Inner, s.InnerEnd)
	}
	switch {
	case s.Commands&sqltext.Writes == 0:
		return s.Command == sqltext.CmdTruncate
	case !sqltext.Writes.Has(s.Command):
		return estimate.Runs(t, s)
	}
	for i := s.From; i < s.To && t.Tokens[s.From].Is(sqltext.KwWith); i++ {
		if t.Tokens[i].Kind == sqltext.Open {
			end := t.Closing(i, s.To)
			if t.Classify(i+1, end).Commands&sqltext.Writes != 0 {
				return true
			}
			i = end
		}
	}
	return false
}

// copiesHeader reports whether a COPY has the option HEADER, not turned off.
func copiesHeader(t *sqlsyntax.Text, s sqltext.Statement) bool {
	for i := s.To - 1; i > max(s.From, s.InnerEnd) && !t.Tokens[i].Is(sqltext.KwTo); i-- {
		if t.Spells(i, "header") {
			return !t.Spells(i+1, "false", "off")
		}
	}
	return false
}

// setsUpTransaction reports whether a statement would fail, or lose its point,
// if a query of ours had already fixed the transaction's snapshot.
func setsUpTransaction(t *sqlsyntax.Text, s sqltext.Statement) bool {
	if s.Command != sqltext.CmdSet {
		return s.Command == sqltext.CmdBegin || s.Command == sqltext.CmdLock
	}
	return strings.HasPrefix(strings.ToLower(t.NameAt(s.From+1)), "transaction") ||
		strings.HasPrefix(strings.ToLower(t.NameAt(s.From+2)), "transaction")
}

// leadingBegin returns the command that opens a transaction, if the text starts
// with one and goes on.
func leadingBegin(sql []byte) (begin string) {
	// It stands first, so its start is enough, in any dialect.
	const enough = 4 << 10
	_ = lexed(source{sql: sql[:min(len(sql), enough)]}, func(s *scratch) {
		switch statements := s.text.Statements(); {
		case len(statements) < 2 || statements[0].Command != sqltext.CmdBegin:
		case s.text.Tokens[statements[0].From].Is(sqltext.KwStart):
			begin = "START TRANSACTION"
		default:
			begin = "BEGIN"
		}
	})
	return begin
}
