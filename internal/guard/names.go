package guard

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

// namingCommands change the prepared statements, which SQL shares with the protocol.
const namingCommands sqltext.CommandSet = 1<<sqltext.CmdPrepare | 1<<sqltext.CmdDeallocate | 1<<sqltext.CmdDiscard

func nameAt(t *sqltext.Text, i int) string {
	if !t.At(i).IsName() {
		return ""
	}
	return string(t.AppendName(nil, t.Tokens[i]))
}

// executedName returns the prepared statement that a statement runs, or "".
func executedName(t *sqltext.Text, statement sqltext.Statement) string {
	if statement.Command != sqltext.CmdExecute && statement.Command != sqltext.CmdExplain && statement.Command != sqltext.CmdCreate {
		return ""
	}
	for i := statement.From; i < statement.To; i++ {
		if t.Tokens[i].Is(sqltext.KwExecute) && (i == statement.From || i == statement.Inner || t.At(i-1).Is(sqltext.KwAs)) {
			return nameAt(t, i+1)
		}
	}
	return ""
}

func nameChanges(in source) []proxy.NameChange {
	s := takeScratch(in.sql)
	defer releaseScratch(s, in.sql)
	t := &s.text
	if t.Lex(in.sql, in.dialect) != nil {
		return nil
	}
	var changes []proxy.NameChange
	for index, statement := range t.Statements() {
		change, last := proxy.NameChange{Index: index}, statement.To-1
		switch {
		case !namingCommands.Has(statement.Command):
			continue
		case statement.Command == sqltext.CmdPrepare:
			change.Name = nameAt(t, statement.From+1)
			change.Statement = &proxy.Statement{
				Text:     bytes.Clone(t.SQL[t.Tokens[statement.From].Start:t.Tokens[last].End]),
				Settings: proxy.Settings{Encoding: "UTF8", BackslashEscapes: in.dialect.BackslashEscapes},
			}
		case t.Tokens[last].Is(sqltext.KwAll):
			changes = append(changes, change)
		case statement.Command == sqltext.CmdDeallocate:
			change.Name = nameAt(t, last)
		}
		if change.Name != "" {
			changes = append(changes, change)
		}
	}
	return changes
}
