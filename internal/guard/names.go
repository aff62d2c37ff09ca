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
	effects proxy.Effects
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

// effectsWithText returns a.effects with each PREPARE added. Those hold values, so
// they serve again only for the very same text, as each connection of a pool sends it.
func (a *analysis) effectsWithText(in source) *proxy.Effects {
	if kept := a.prepared.Load(); kept != nil && kept.sql == string(in.sql) && kept.dialect == in.dialect {
		return &kept.effects
	}
	fresh := &preparedText{dialect: in.dialect, effects: a.effects}
	if fresh.effects.Names = nameChangesWithText(in); len(in.sql) <= a.longestPrepared() {
		fresh.sql = string(in.sql)
		a.prepared.Store(fresh)
	}
	return &fresh.effects
}

func nameChangesWithText(in source) (changes []proxy.NameChange) {
	index := 0
	for chunk := range in.chunks {
		_ = lexed(chunk, func(s *scratch) { // it has been read before
			t := &s.text
			for _, statement := range t.Statements() {
				if change, drops := droppedNames(t, index, statement); drops {
					changes = append(changes, change)
				}
				if statement.Command == sqltext.CmdPrepare && t.At(statement.From+1).IsName() {
					changes = append(changes, proxy.NameChange{Index: index, Name: t.NameAt(statement.From + 1), Statement: &proxy.Statement{
						Text:     bytes.Clone(t.SQL[t.Tokens[statement.From].Start:t.Tokens[statement.To-1].End]),
						Settings: proxy.Settings{Encoding: "UTF8", BackslashEscapes: in.dialect.BackslashEscapes},
					}})
				}
				index++
			}
		})
	}
	return changes
}
