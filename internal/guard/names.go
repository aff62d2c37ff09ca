package guard

import (
	"bytes"
	"unsafe"

	"github.com/pgmoat/pgmoat/internal/estimate"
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

// preparedText is one text with PREPARE or DECLARE in it, and what it does to names.
type preparedText struct {
	sql     string
	dialect sqltext.Dialect
	effects proxy.Effects
}

// longestPrepared bounds the text that an analysis keeps, whose values could be of any size.
func (a *analysis) longestPrepared() int { return len(a.key) + 256 }

// preparedBytes is the most memory that a.prepared may hold.
func (a *analysis) preparedBytes() int {
	if !a.changesNames(true) {
		return 0
	}
	return 2*a.longestPrepared() + a.statements*int(unsafe.Sizeof(proxy.NameChange{})+2*unsafe.Sizeof(proxy.Statement{}))
}

// changesNames reports whether the text needs [analysis.effectsWithText].
func (a *analysis) changesNames(cursorsToo bool) bool {
	return a.outer.Has(sqltext.CmdPrepare) || cursorsToo && a.outer&(1<<sqltext.CmdDeclare|1<<sqltext.CmdClose|1<<sqltext.CmdDiscard) != 0
}

// effectsWithText returns a.effects with each PREPARE added, and perhaps each change to a cursor. Those
// hold values, so they serve again only for the very same text, as each connection of a pool sends it.
func (a *analysis) effectsWithText(in source, cursorsToo bool) *proxy.Effects {
	if kept := a.prepared.Load(); kept != nil && kept.sql == string(in.sql) && kept.dialect == in.dialect {
		return &kept.effects
	}
	fresh, index := &preparedText{dialect: in.dialect, effects: a.effects}, 0
	fresh.effects.Names = nil
	for chunk := range in.chunks {
		_ = lexed(chunk, func(s *scratch) { // it has been read before
			for _, statement := range s.text.Statements() {
				fresh.effects.Names = appendNameChanges(fresh.effects.Names, &s.text, index, statement, cursorsToo)
				index++
			}
		})
	}
	if len(in.sql) <= a.longestPrepared() {
		fresh.sql = string(in.sql)
		a.prepared.Store(fresh)
	}
	return &fresh.effects
}

func appendNameChanges(changes []proxy.NameChange, t *sqlsyntax.Text, index int, s sqltext.Statement, cursorsToo bool) []proxy.NameChange {
	if change, drops := droppedNames(t, index, s); drops {
		changes = append(changes, change)
	}
	change, all := proxy.NameChange{Index: index, Cursor: s.Command != sqltext.CmdPrepare}, t.Tokens[s.To-1].Is(sqltext.KwAll)
	switch {
	case change.Cursor && !cursorsToo:
		return changes
	case (s.Command == sqltext.CmdPrepare || s.Command == sqltext.CmdDeclare) && s.Inner > 0 && t.At(s.From+1).IsName():
		settings, start := proxy.Settings{Encoding: "UTF8", BackslashEscapes: t.Dialect.BackslashEscapes}, t.Tokens[s.From].Start
		text := bytes.Clone(t.SQL[start:t.Tokens[s.To-1].End])
		change.Name, change.Held = t.NameAt(s.From+1), estimate.HoldsCursor(t, s)
		change.Statement = &proxy.Statement{Text: text, Settings: settings, Query: &proxy.Statement{Text: text[t.Tokens[s.Inner].Start-start:], Settings: settings}}
	case s.Command == sqltext.CmdClose && !all:
		change.Name = t.NameAt(s.To - 1)
	case s.Command != sqltext.CmdClose && (s.Command != sqltext.CmdDiscard || !all):
		return changes
	}
	return append(changes, change)
}
