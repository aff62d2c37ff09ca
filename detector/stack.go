package detector

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const (
	definitions = sqltext.CommandSet(1<<sqltext.CmdCreate | 1<<sqltext.CmdAlter | 1<<sqltext.CmdDrop | 1<<sqltext.CmdComment |
		1<<sqltext.CmdGrant | 1<<sqltext.CmdRevoke | 1<<sqltext.CmdTruncate | 1<<sqltext.CmdDo)
	hostCommands = sqltext.QueriesAndWrites | 1<<sqltext.CmdCall
	changes      = definitions | sqltext.Writes | 1<<sqltext.CmdCopy | 1<<sqltext.CmdCall | 1<<sqltext.CmdLoad | 1<<sqltext.CmdExecute
)

// host is the first statement of a message that input could have been put into.
// All that is known of it comes from the text before that input.
type host struct {
	arm
	index   int
	root    sqlsyntax.NodeID
	command sqltext.Command
	// reads is set for a query that is sent for its rows, which a later statement's would replace.
	reads bool
	// transaction is set if the message has opened one, as batches written by hand do.
	transaction bool
	// script is set if the message starts as a migration does: with a change of schema, a comment
	// or statement on a line of its own, or a write to the table of versions.
	script bool
}

// findHost looks among the first so many statements. The host has no root if there is none, or a change of schema comes first.
func (in *inspector) findHost(tree *sqlsyntax.Tree, among int) host {
	var before sqltext.CommandSet
	for i := 0; i < among && (in.code == sqlsyntax.NotCode || in.code == sqlsyntax.CodeQuery); i++ {
		s, root := &tree.Statements[i], tree.Roots[i]
		if before |= s.Command.Set(); before&definitions != 0 {
			return host{script: true, command: sqltext.CmdCreate}
		}
		h := host{arm: in.arm(in.nodes[root].Child), index: i, root: root, command: s.Command, transaction: before.Has(sqltext.CmdBegin)}
		query := s.Commands == sqltext.CmdSelect.Set() && in.has(root, readsApp)
		// A name may be input too, though only a query's is often so.
		if !hostCommands.Has(s.Command) || !query && (in.findInputs().before[s.To] < int32(s.From) || h.table == 0 && in.has(root, administers|reaches)) {
			continue
		}
		h.reads = query && !h.transaction && h.table != 0 && h.selected&(callsCustom|administers) == 0 && in.nodes[h.table].Kind != sqlsyntax.NodeCall
		h.script = !h.reads && (in.startsWithLines(s) || in.keepsVersions(h.table) || in.nodes[h.first].Kind == sqlsyntax.NodeCall && in.keepsVersions(h.first))
		return h
	}
	return host{script: true, transaction: before.Has(sqltext.CmdBegin)}
}

// Lead is for a message that is scored in parts, since what it may hold depends on how it starts. It
// returns a short text that stands for the one just scored with s, to be put before the next part.
func (m *Model) Lead(s *Scratch) string {
	if !m.sorts.Findings {
		return ""
	}
	tree := s.inspector.t.Tree()
	h, lead := s.inspector.findHost(tree, len(tree.Roots)), ""
	if h.transaction {
		lead = "BEGIN;"
	}
	switch {
	case h.root == 0 && h.command != sqltext.CmdCreate:
		return lead
	case h.script:
		return "CREATE TABLE t ();"
	case h.reads:
		return "SELECT a FROM t WHERE a = 1;"
	case h.command == sqltext.CmdInsert:
		return lead + "INSERT INTO t VALUES (1);"
	}
	return lead + "UPDATE t SET a = 1 WHERE a = 1;"
}

// keepsVersions reports whether a table or function is named as those are in which migrations note themselves.
func (in *inspector) keepsVersions(id sqlsyntax.NodeID) bool {
	var buffer nameBuffer
	name, _ := lastPart(buffer.of(in.t, in.nodes[id].Name))
	return bytes.Contains(name, []byte("migration")) || endsWithAny(name, "schema_version", "db_version", "changelog")
}

// startsWithLines reports whether a comment, or a statement, has a line of its own before this one.
func (in *inspector) startsWithLines(s *sqltext.Statement) bool {
	start := in.t.Tokens[s.From].Start
	if s.From > 0 && bytes.HasPrefix(bytes.TrimLeft(in.t.SQL[in.t.Tokens[s.From-1].End:start], " \t\r"), []byte("\n")) {
		return true
	}
	return slices.ContainsFunc(in.t.Comments, func(comment sqltext.Token) bool {
		return comment.Flags&sqltext.LineComment != 0 && comment.Start < start
	})
}

// stacked looks at one statement that follows the host.
func (in *inspector) stacked(h *host, s *sqltext.Statement, root sqlsyntax.NodeID) {
	report := func(f Feature, holds bool) {
		if holds {
			in.reportTokens(f, s.From-1, s.To)
		}
	}
	a := in.arm(in.nodes[root].Child)
	everyRow := a.table != 0 && !in.anyTest(a.filter, in.selects)
	other := !in.sameName(in.nodes[h.table].Name, in.nodes[a.table].Name)
	destroys := s.Command == sqltext.CmdTruncate || in.isAbout(s, "table", "schema", "database", "owned") && s.Command == sqltext.CmdDrop
	byHand := h.transaction || h.script
	switch {
	case !in.has(h.root, holdsValue) && h.filter == 0 && !h.ordered:
		// People type such batches, and only harm gives an attack away.
		report(StackGrants, in.grants(s))
		report(StackDestroys, destroys && !h.script && !in.namesOnly(s, h.table))
	case in.grants(s):
		report(StackGrants, !h.script || s.Command == sqltext.CmdAlter)
	case s.Commands&^sqltext.CmdCreate.Set() == sqltext.CmdSelect.Set() || s.Command == sqltext.CmdShow:
		report(ReadThenChange, h.reads && s.Commands.Has(sqltext.CmdCreate)) // SELECT ... INTO
		app := in.has(h.root, readsApp|callsCustom)
		asks := app && (in.has(root, readsCatalog) && !in.has(h.table, readsCatalog) || in.has(root, readsServer) && !in.has(root, readsApp)) ||
			in.has(root, sleeps|worksHard) && (app || in.has(h.root, readsCatalog)) || in.selectsSecret(a) && !in.selectsSecret(h.arm)
		report(StackSnoops, app && in.has(root, touchesFiles|reaches|readsCredentials|worksHard) || asks && !byHand || s.Command == sqltext.CmdShow && h.reads)
		dumps := app && !byHand && everyRow && a.sources == 1 && in.nodes[a.table].Kind == sqlsyntax.NodeTable && other && !a.limited && a.selected&counts == 0 && h.filter != 0
		report(FindsNothing, dumps && !in.found.Has(ReadThenDump) && in.asksForNothing(in.lastTest(h.filter)))
		report(ReadThenDump, dumps)
		report(ReadThenRead, h.table != 0 && !byHand)
	case s.Commands&changes == 0, h.script:
	case h.reads:
		report(ReadThenChange, true)
	case s.Command == sqltext.CmdDo, s.Command == sqltext.CmdLoad, in.t.CreatesRoutine(s.From), s.Command == sqltext.CmdCopy && !in.t.At(s.To-1).Is(sqltext.KwStdin):
		report(StackRuns, !h.transaction)
	case destroys, s.Commands.Has(sqltext.CmdDelete) && (everyRow || s.Command != sqltext.CmdDelete) && !h.transaction:
		// An INSERT that copies rows may well be followed by the end of their table.
		report(StackDestroys, h.command != sqltext.CmdInsert || h.sources == 1 || !in.namesOnly(s, h.lastSource))
	default:
		promotes := s.Command == sqltext.CmdUpdate && everyRow && h.filter != 0 || sqltext.Writes.Has(s.Command) && (other || everyRow) && in.setsPrivilege(h, s, a)
		report(StackPromotes, promotes && !h.transaction)
		report(WriteThenWrite, other)
	}
}

// namesOnly reports whether a statement is about one table, and that is the one given.
func (in *inspector) namesOnly(s *sqltext.Statement, table sqlsyntax.NodeID) bool {
	last := int32(s.To - 1)
	if in.isNamed(&sqlsyntax.Node{Name: last}, "cascade") {
		last--
	}
	return in.sameName(in.nodes[table].Name, last) && !slices.ContainsFunc(in.t.Tokens[s.From:s.To], func(token sqltext.Token) bool { return token.Kind == sqltext.Comma })
}

// isAbout reports whether the word after a statement's first, such as "role" in CREATE ROLE, is one of those given.
func (in *inspector) isAbout(s *sqltext.Statement, objects ...string) bool {
	return in.isNamed(&sqlsyntax.Node{Name: int32(s.From + 1)}, objects...)
}

// grants reports whether a statement changes who may do what.
func (in *inspector) grants(s *sqltext.Statement) bool {
	switch second := (&sqlsyntax.Node{Name: int32(s.From + 2)}); s.Command {
	case sqltext.CmdCreate, sqltext.CmdAlter, sqltext.CmdDrop:
		return in.isAbout(s, "role", "user", "group", "system")
	case sqltext.CmdSet:
		return in.t.At(s.From).Is(sqltext.KwSet) && (in.isAbout(s, "role") && !in.isNamed(second, "none") || in.isNamed(second, "role", "authorization"))
	}
	return s.Command == sqltext.CmdGrant
}

// setsPrivilege reports whether a write names, before its filter, a column that gives rights. One
// INSERT after another must also make an administrator, since a database is given its first rows so.
func (in *inspector) setsPrivilege(h *host, s *sqltext.Statement, a arm) bool {
	var buffer nameBuffer
	column, admin := false, s.Command != sqltext.CmdInsert || h.command != sqltext.CmdInsert
	for i := in.nodes[a.table].To; int(i) < s.To && a.table != 0 && (a.filter == 0 || i < in.nodes[a.filter].From); i++ {
		column = column || namesPrivilege(buffer.of(in.t, i))
		if token := in.t.Tokens[i]; column && !admin && token.IsValue() {
			text, _ := lastPart(in.contents(token))
			admin = endsWithAny(text, "true", "admin", "administrator", "superuser", "root", "staff")
		}
	}
	return column && admin
}
