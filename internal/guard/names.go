package guard

import (
	"bytes"
	"unsafe"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

// executedName returns the prepared statement that a statement runs, or "".
func executedName(t *sqlsyntax.Text, statement sqltext.Statement) string {
	if statement.Command != sqltext.CmdExecute && statement.Command != sqltext.CmdExplain && statement.Command != sqltext.CmdCreate {
		return ""
	}
	for i := statement.From; i < statement.To; i++ {
		if t.Tokens[i].Is(sqltext.KwExecute) && (i == statement.From || i == statement.Inner || t.At(i-1).Is(sqltext.KwAs)) {
			return t.NameAt(i + 1)
		}
	}
	return ""
}

// droppedNames returns what the index-th statement does to the prepared
// statements, which SQL shares with the protocol, if it is DEALLOCATE or DISCARD ALL.
func droppedNames(t *sqlsyntax.Text, index int, statement sqltext.Statement) (change proxy.NameChange, drops bool) {
	change.Index = index
	switch last := statement.To - 1; {
	case statement.Command != sqltext.CmdDeallocate && statement.Command != sqltext.CmdDiscard:
	case t.Tokens[last].Is(sqltext.KwAll):
		return change, true
	case statement.Command == sqltext.CmdDeallocate:
		change.Name = t.NameAt(last)
	}
	return change, change.Name != ""
}

// preparedText is one text with PREPARE in it, and what it does to names.
type preparedText struct {
	sql     string
	dialect sqltext.Dialect
	changes []proxy.NameChange
}

// longestPrepared bounds the text that an analysis keeps, whose values could be of any size.
func (a *analysis) longestPrepared() int { return len(a.key) + 256 }

// preparedBytes is the most memory that a.prepared may hold.
func (a *analysis) preparedBytes() int {
	if !a.commands.Has(sqltext.CmdPrepare) {
		return 0
	}
	return 2*a.longestPrepared() + a.statements*int(unsafe.Sizeof(proxy.NameChange{})+unsafe.Sizeof(proxy.Statement{}))
}

// namesWithText returns a.names with each PREPARE added. Those hold values, so
// they serve again only for the very same text, as each connection of a pool sends it.
func (a *analysis) namesWithText(in source) []proxy.NameChange {
	if kept := a.prepared.Load(); kept != nil && kept.sql == string(in.sql) && kept.dialect == in.dialect {
		return kept.changes
	}
	changes := nameChangesWithText(in)
	if len(in.sql) <= a.longestPrepared() {
		a.prepared.Store(&preparedText{string(in.sql), in.dialect, changes})
	}
	return changes
}

func nameChangesWithText(in source) []proxy.NameChange {
	s := takeScratch(in.sql)
	defer releaseScratch(s, in.sql)
	t := &s.text
	if t.Lex(in.sql, in.dialect) != nil {
		return nil
	}
	var changes []proxy.NameChange
	for index, statement := range t.Statements() {
		if change, drops := droppedNames(t, index, statement); drops {
			changes = append(changes, change)
		}
		if statement.Command == sqltext.CmdPrepare && t.At(statement.From+1).IsName() {
			changes = append(changes, proxy.NameChange{Index: index, Name: t.NameAt(statement.From + 1), Statement: &proxy.Statement{
				Text:     bytes.Clone(t.SQL[t.Tokens[statement.From].Start:t.Tokens[statement.To-1].End]),
				Settings: proxy.Settings{Encoding: "UTF8", BackslashEscapes: in.dialect.BackslashEscapes},
			}})
		}
	}
	return changes
}
