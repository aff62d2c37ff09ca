package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

const (
	definitions = sqltext.CommandSet(1<<sqltext.CmdCreate | 1<<sqltext.CmdAlter | 1<<sqltext.CmdDrop | 1<<sqltext.CmdComment |
		1<<sqltext.CmdGrant | 1<<sqltext.CmdRevoke | 1<<sqltext.CmdTruncate | 1<<sqltext.CmdDo)
	hostCommands = sqltext.QueriesAndWrites | 1<<sqltext.CmdCall
)

// host is the statement of a batch after which others may have been injected.
type host struct {
	arm
	// reads is set for a query that is sent for its rows, which a later statement's would replace.
	reads bool
	// transaction is set if the batch opens and ends one, as batches written by hand do.
	transaction bool
	// migration is set if the batch also creates or alters tables.
	migration bool
}

// stack looks at the statements that follow the first one with a value. A batch
// that starts by changing the schema is a script, whatever comes later.
func (in *inspector) stack(tree *sqltext.Tree) {
	var h host
	var before sqltext.CommandSet
	at := -1
	for i := range tree.Statements {
		s, root := &tree.Statements[i], tree.Roots[i]
		if at >= 0 {
			h.migration = h.migration || in.migrates(s)
		} else if before |= s.Command.Set(); before&definitions != 0 {
			return
		} else if a := in.arm(in.nodes[root].Child); in.canHost(s, root, a) {
			at, h.arm = i, a
			h.reads = s.Commands == sqltext.CmdSelect.Set() && in.has(root, readsApp) && !a.locks && a.selected&callsCustom == 0 &&
				in.nodes[a.table].Kind == sqltext.NodeTable && in.nodes[a.table].Clause == sqltext.ClauseFrom
		}
	}
	last := &tree.Statements[len(tree.Statements)-1]
	if at < 0 || last == &tree.Statements[at] {
		return
	}
	h.transaction = before.Has(sqltext.CmdBegin) && (last.Command == sqltext.CmdCommit || last.Command == sqltext.CmdRollback)
	for i := at + 1; i < len(tree.Statements); i++ {
		s := &tree.Statements[i]
		if f, found := in.stacked(&h, s, tree.Roots[i]); found {
			in.reportTokens(f, s.From-1, s.To)
			if last.To == len(in.t.Tokens) && !h.transaction {
				in.reportTokens(StackLeftOpen, s.From-1, s.To)
			}
		}
	}
}

// canHost reports whether input could have been put into a statement.
func (in *inspector) canHost(s *sqltext.Statement, root sqltext.NodeID, a arm) bool {
	if !hostCommands.Has(s.Command) {
		return false
	}
	if a.table == 0 {
		return in.has(root, holdsValue) && !in.has(root, ordinary|sleeps)
	}
	if s.Command == sqltext.CmdSelect && in.has(root, readsApp) {
		// A column's name after ORDER BY may be input too.
		ordered := false
		for id := a.table; id != 0; id = in.nodes[id].Next {
			ordered = ordered || in.nodes[id].Clause == sqltext.ClauseOrder
		}
		return ordered || in.has(root, holdsValue) && a.selected&ordinary == 0 || in.has(a.filter, holdsValue)
	}
	return in.has(root, holdsValue)
}

// stacked returns the finding for one statement that follows the host.
func (in *inspector) stacked(h *host, s *sqltext.Statement, root sqltext.NodeID) (f Feature, found bool) {
	a := in.arm(in.nodes[root].Child)
	other := !in.sameName(in.nodes[h.table].Name, in.nodes[a.table].Name)
	discards := h.reads && !h.transaction
	switch {
	case in.grants(s) && (!h.migration || discards):
		return StackGrants, true
	case s.Commands == sqltext.CmdSelect.Set() || s.Command == sqltext.CmdShow:
		return in.stackedQuery(h, s, root, a)
	case !(definitions | sqltext.Writes | 1<<sqltext.CmdCopy | 1<<sqltext.CmdCall | 1<<sqltext.CmdLoad | 1<<sqltext.CmdExecute).Has(s.Command) &&
		s.Commands&sqltext.Writes == 0:
		return 0, false
	case discards:
		return ReadThenChange, true
	case h.migration:
		return WriteThenDefine, true
	}
	everyRow := a.filter == 0 || in.nodes[a.filter].Truth == sqltext.TruthTrue
	switch s.Command {
	case sqltext.CmdDrop, sqltext.CmdTruncate:
		return StackDestroys, true
	case sqltext.CmdDo, sqltext.CmdCopy, sqltext.CmdLoad:
		return StackRuns, !in.t.At(s.To - 1).Is(sqltext.KwStdin)
	case sqltext.CmdDelete:
		if everyRow && !h.transaction {
			return StackDestroys, true
		}
	case sqltext.CmdUpdate, sqltext.CmdInsert:
		if !h.transaction && (other || everyRow) && in.setsPrivilege(s, a) {
			return StackGrants, true
		}
	}
	return WriteThenWrite, other
}

func (in *inspector) stackedQuery(h *host, s *sqltext.Statement, root sqltext.NodeID, a arm) (f Feature, found bool) {
	app := h.table != 0 && in.has(h.table, readsApp)
	switch {
	case !app:
		return 0, false
	case in.has(root, touchesFiles|reaches|readsCredentials|worksHard), in.has(root, sleeps|readsServer) && !h.transaction && !in.has(root, readsApp|readsCatalog),
		!h.migration && !h.transaction && (in.has(root, readsCatalog) || in.selectsSecret(a) && !in.selectsSecret(h.arm)),
		s.Command == sqltext.CmdShow && h.reads:
		return StackSnoops, true
	case in.nodes[root].Uses == 0 && s.Command == sqltext.CmdSelect:
		return StackConstant, true
	case !h.reads || h.transaction:
		return 0, false
	case a.filter == 0 && !a.limited && a.selected&counts == 0 && in.nodes[a.table].Kind == sqltext.NodeTable && h.filter != 0 &&
		!in.sameName(in.nodes[h.table].Name, in.nodes[a.table].Name):
		return ReadThenDump, true
	}
	return ReadThenRead, true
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
		return object == "role" && in.t.At(s.From).Is(sqltext.KwSet) || object == "session" && string(buffer.of(in.t, int32(s.From+2))) == "authorization"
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
