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
)

// host is the statement of a batch after which others may have been injected.
type host struct {
	arm
	root sqlsyntax.NodeID
	// reads is set for a query that is sent for its rows, which a later statement's would replace.
	reads   bool
	inserts bool
	// transaction is set if the batch opens one, as batches written by hand do.
	transaction bool
	// migration is set if the batch also changes the schema or its version, or is a long script.
	migration bool
}

// stack looks at the statements that follow the first one with a value. A batch
// that starts by changing the schema is a script, whatever comes later.
// It returns their span, which is empty for a script or a transaction.
func (in *inspector) stack(tree *sqlsyntax.Tree) Span {
	var h host
	var before sqltext.CommandSet
	at := -1
	for i := range tree.Statements {
		s, root := &tree.Statements[i], tree.Roots[i]
		if at >= 0 {
			h.migration = h.migration || in.migrates(s)
		} else if before |= s.Command.Set(); before&definitions != 0 {
			return Span{}
		} else if a := in.arm(in.nodes[root].Child); in.canHost(s, root, a) {
			at, h.arm, h.root, h.inserts = i, a, root, s.Command == sqltext.CmdInsert
			h.reads = s.Commands&^sqltext.CmdCreate.Set() == sqltext.CmdSelect.Set() && in.has(root, readsApp) && in.sentForRows(a)
		}
	}
	last := &tree.Statements[len(tree.Statements)-1]
	if at < 0 || last == &tree.Statements[at] {
		return Span{}
	}
	const longScript = 5
	open := last.To == len(in.t.Tokens)
	h.transaction = before.Has(sqltext.CmdBegin)
	versions := !in.endsInComment() && in.nameEndsWith(&in.nodes[h.table], "migrations", "migration", "schema_version", "db_version", "changelog")
	h.migration = h.migration || !h.reads && !open && (versions || len(tree.Statements)-at >= longScript)
	for i := at + 1; i < len(tree.Statements); i++ {
		s := &tree.Statements[i]
		if f, found := in.stacked(&h, s, tree.Roots[i]); found {
			in.reportTokens(f, s.From-1, s.To)
			if f == ReadThenDump && in.asksForNothing(h.filter, in.valueBefore(int32(s.From-1))) {
				in.reportTokens(DumpAfterNothing, s.From-1, s.To)
			}
			if open && !h.transaction {
				in.reportTokens(StackLeftOpen, s.From-1, s.To)
			}
		}
	}
	if h.transaction || h.migration {
		return Span{}
	}
	return in.spanOf(tree.Statements[at].To, last.To)
}

// sentForRows reports whether a SELECT does nothing but give rows.
func (in *inspector) sentForRows(a arm) bool {
	table := &in.nodes[a.table]
	if a.table == 0 || a.locks || a.selected&(callsCustom|administers) != 0 || table.Kind == sqlsyntax.NodeCall {
		return false
	}
	for i := in.nodes[a.last].To; a.last != 0 && i < table.From; i++ {
		if in.t.Tokens[i].Is(sqltext.KwInto) {
			return false
		}
	}
	return true
}

func (in *inspector) destroys(s *sqltext.Statement) bool {
	return s.Command == sqltext.CmdTruncate || s.Command == sqltext.CmdDrop && in.dropsData(s)
}

// destroyed returns the token of the last table that a DROP or TRUNCATE names.
func (in *inspector) destroyed(s *sqltext.Statement) int32 {
	name := int32(s.To - 1)
	if in.t.At(s.To-2).IsName() && !in.t.At(s.To-2).Is(sqltext.KwTable) && !in.t.At(s.To-2).Is(sqltext.KwExists) && s.To-2 > s.From {
		name-- // before CASCADE
	}
	return name
}

// movedFrom reports whether a token names a table that the host has just copied rows from.
func (in *inspector) movedFrom(h *host, name int32) bool {
	const mostItems = 256
	id := in.nodes[h.table].Next
	for i := 0; i < mostItems && id != 0; i, id = i+1, in.nodes[id].Next {
		if in.nodes[id].Kind == sqlsyntax.NodeTable && in.sameName(in.nodes[id].Name, name) {
			return in.nodes[h.table].Clause == sqlsyntax.ClauseTarget
		}
	}
	return false
}

// canHost reports whether input could have been put into a statement.
func (in *inspector) canHost(s *sqltext.Statement, root sqlsyntax.NodeID, a arm) bool {
	if !hostCommands.Has(s.Command) {
		return false
	}
	if a.table == 0 {
		return in.has(root, holdsValue) && !in.has(root, administers|reaches)
	}
	// A name may be input too, though only a query's is often so.
	return in.has(root, holdsValue) || s.Command == sqltext.CmdSelect && in.has(root, readsApp)
}

// stacked returns the finding for one statement that follows the host.
func (in *inspector) stacked(h *host, s *sqltext.Statement, root sqlsyntax.NodeID) (f Feature, found bool) {
	a := in.arm(in.nodes[root].Child)
	other := !in.sameName(in.nodes[h.table].Name, in.nodes[a.table].Name)
	discards := h.reads && !h.transaction
	if s.Command == sqltext.CmdDrop || s.Command == sqltext.CmdTruncate {
		other = !in.sameName(in.nodes[h.table].Name, in.destroyed(s))
	}
	if !in.has(h.root, holdsValue) && !h.ordered && !in.grants(s) && (!other || !in.destroys(s)) {
		return 0, false // people type such batches, and only harm gives an attack away
	}
	switch {
	case in.grants(s) && (!h.migration || discards):
		return StackGrants, true
	case s.Commands&^sqltext.CmdCreate.Set() == sqltext.CmdSelect.Set() || s.Command == sqltext.CmdShow:
		return in.stackedQuery(h, s, root, a)
	case !(definitions | sqltext.Writes | 1<<sqltext.CmdCopy | 1<<sqltext.CmdCall | 1<<sqltext.CmdLoad | 1<<sqltext.CmdExecute).Has(s.Command) &&
		s.Commands&sqltext.Writes == 0:
		return 0, false
	case discards:
		return ReadThenChange, true
	case h.migration:
		return WriteThenDefine, true
	}
	everyRow := a.filter == 0 || in.nodes[a.filter].Truth == sqlsyntax.TruthTrue
	switch s.Command {
	case sqltext.CmdDrop, sqltext.CmdTruncate:
		if in.movedFrom(h, in.destroyed(s)) {
			return WriteThenDefine, true
		}
		return StackDestroys, true
	case sqltext.CmdDo, sqltext.CmdCopy, sqltext.CmdLoad:
		return StackRuns, !in.t.At(s.To - 1).Is(sqltext.KwStdin)
	case sqltext.CmdDelete:
		if everyRow && !h.transaction && !in.movedFrom(h, in.nodes[a.table].Name) {
			return StackDestroys, true
		}
	case sqltext.CmdUpdate, sqltext.CmdInsert:
		if !h.transaction && !in.seeds(h, s) && ((other || everyRow) && in.setsPrivilege(s, a) || s.Command == sqltext.CmdUpdate && everyRow && h.filter != 0) {
			return StackPromotes, true
		}
	}
	return WriteThenWrite, other
}

func (in *inspector) stackedQuery(h *host, s *sqltext.Statement, root sqlsyntax.NodeID, a arm) (f Feature, found bool) {
	switch {
	case !in.has(h.root, readsApp|callsCustom):
		return StallSpliced, in.has(h.root, readsCatalog) && in.has(root, sleeps|worksHard) && !h.transaction && s.To == len(in.t.Tokens)
	case in.has(root, touchesFiles|reaches|readsCredentials|worksHard), in.has(root, sleeps) && !h.transaction,
		in.has(root, readsServer) && !h.transaction && !h.migration && !in.has(root, readsApp),
		!h.migration && !h.transaction && (in.has(root, readsCatalog) || in.selectsSecret(a) && !in.selectsSecret(h.arm)),
		s.Command == sqltext.CmdShow && h.reads:
		return StackSnoops, true
	case in.nodes[root].Uses == 0 && s.Command == sqltext.CmdSelect:
		return StackConstant, true
	case h.transaction || h.migration:
		return 0, false
	case a.filter == 0 && !a.limited && a.selected&counts == 0 && in.nodes[a.table].Kind == sqlsyntax.NodeTable && h.filter != 0 &&
		!in.sameName(in.nodes[h.table].Name, in.nodes[a.table].Name):
		return ReadThenDump, true
	}
	return ReadThenRead, h.reads
}

// object returns the word after a statement's first, such as "role" in CREATE ROLE.
func (in *inspector) object(s *sqltext.Statement, buffer *nameBuffer) []byte {
	return buffer.of(in.t, int32(s.From+1))
}

func (in *inspector) dropsData(s *sqltext.Statement) bool {
	var buffer nameBuffer
	switch string(in.object(s, &buffer)) {
	case "table", "schema", "database", "owned":
		return true
	}
	return false
}

// migrates reports whether a statement is a change of schema that does no harm in itself.
func (in *inspector) migrates(s *sqltext.Statement) bool {
	if s.Command == sqltext.CmdDrop {
		return !in.dropsData(s) && !in.grants(s)
	}
	return (s.Command == sqltext.CmdCreate || s.Command == sqltext.CmdAlter) && !in.grants(s)
}

// grants reports whether a statement changes who may do what.
func (in *inspector) grants(s *sqltext.Statement) bool {
	var buffer nameBuffer
	switch object := string(in.object(s, &buffer)); s.Command {
	case sqltext.CmdCreate, sqltext.CmdAlter, sqltext.CmdDrop:
		return object == "role" || object == "user" || object == "group" || object == "system"
	case sqltext.CmdSet:
		var second nameBuffer
		sets, next := in.t.At(s.From).Is(sqltext.KwSet), string(second.of(in.t, int32(s.From+2)))
		return object == "role" && sets && next != "none" || object == "session" && next == "authorization"
	}
	return s.Command == sqltext.CmdGrant
}

// setsPrivilege reports whether a write names, before its filter, a column that gives rights.
func (in *inspector) setsPrivilege(s *sqltext.Statement, a arm) bool {
	end := int32(s.To)
	if a.filter != 0 {
		end = in.nodes[a.filter].From
	}
	var buffer nameBuffer
	for i := in.nodes[a.table].To; i < end && a.table != 0; i++ {
		if namesPrivilege(buffer.of(in.t, i)) {
			return true
		}
	}
	return false
}

// seeds reports whether one INSERT follows another and makes no administrator, as when a database is given its first rows.
func (in *inspector) seeds(h *host, s *sqltext.Statement) bool {
	if s.Command != sqltext.CmdInsert || !h.inserts {
		return false
	}
	return !slices.ContainsFunc(in.t.Tokens[s.From:s.To], func(token sqltext.Token) bool {
		text, _ := lastPart(bytes.TrimSuffix(in.contents(token), []byte(`"`)))
		return endsWithAny(text, "admin", "administrator", "superuser", "root", "staff")
	})
}
