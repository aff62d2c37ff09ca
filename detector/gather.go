package detector

import (
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// notableCalls are the traits of the functions that are worth a visit.
const notableCalls = sleeps | touchesFiles | reaches | readsVersion | worksHard | decodes | dissects | codes

// gather works out each node's traits from its children's, and lists the few nodes that
// could hold a finding. It is all that most statements cost, so it is one loop with one switch.
func (in *inspector) gather() {
	nodes, facts := in.nodes, zeroed(in.facts, len(in.nodes))
	in.facts, in.notable = facts, in.notable[:0]
	for id := 1; id < len(nodes); id++ {
		node, own, notable := &nodes[id], traits(0), false
		switch node.Kind {
		case sqlsyntax.NodeColumn, sqlsyntax.NodeParam:
			continue
		case sqlsyntax.NodeLiteral:
			if word := in.t.Tokens[node.From].Word; word != sqltext.KwTrue && word != sqltext.KwFalse {
				own = holdsValue
			}
			notable = node.Clause == sqlsyntax.ClauseOrder || node.Clause == sqlsyntax.ClauseGroup
		case sqlsyntax.NodeSession:
			own = sessionTraits(in.t.Tokens[node.Name].Word)
		case sqlsyntax.NodeTable:
			own = in.tableTraits(node)
			notable = own&readsCredentials != 0
		case sqlsyntax.NodeCall:
			own = in.callTraits(node)
			notable = (own|facts[id].traits&decodes)&notableCalls != 0
		case sqlsyntax.NodeTest:
			notable = facts[id].traits&(dissects|codes) != 0 || in.isOddTest(node)
		case sqlsyntax.NodeCast:
			notable = nodes[node.Child].Kind != sqlsyntax.NodeLiteral && nodes[node.Child].Kind != sqlsyntax.NodeParam
		case sqlsyntax.NodeCase:
			notable = node.Clause == sqlsyntax.ClauseOrder
		case sqlsyntax.NodeQuery:
			notable = nodes[node.Child].Next != 0 || node.Parent != 0 && unrelated(node)
		case sqlsyntax.NodeExists:
			notable = unrelated(node)
		case sqlsyntax.NodeOr, sqlsyntax.NodeChain:
			notable = true
		}
		facts[id] = nodeFacts{own, own | facts[id].traits}
		facts[node.Parent].traits |= facts[id].traits
		if notable || node.Code != sqlsyntax.NotCode || node.Has(sqlsyntax.Judged) {
			in.notable = append(in.notable, sqlsyntax.NodeID(id))
		}
	}
	facts[0] = nodeFacts{}
}

// isOddTest reports whether a test does more than compare its row with a value, or with another table's.
func (in *inspector) isOddTest(test *sqlsyntax.Node) bool {
	left := &in.nodes[test.Child]
	switch right := &in.nodes[left.Next]; {
	case unrelated(test), left.Kind == sqlsyntax.NodeTest:
		return true
	case right.Uses == 0:
		return narrows(test) && in.isPassword(left)
	default:
		return test.Clause == sqlsyntax.ClauseWhere && test.Op == sqlsyntax.OpEqual && right.Uses&sqlsyntax.UsesRow != 0
	}
}

func (in *inspector) tableTraits(table *sqlsyntax.Node) traits {
	if table.Has(sqlsyntax.Local) {
		return readsLocal
	}
	name := in.names.lookUp(in.t, table.Name)
	switch {
	case table.Name == table.From, name.inAnySchema:
		return name.table
	case in.names.lookUp(in.t, table.Name-2).catalogSchema:
		return readsCatalog
	}
	return readsApp
}

func sessionTraits(word sqltext.Word) traits {
	switch word {
	case sqltext.KwCurrentDate, sqltext.KwCurrentTime, sqltext.KwCurrentTimestamp, sqltext.KwLocaltime, sqltext.KwLocaltimestamp:
		return readsClock
	}
	return readsLogin
}

func (in *inspector) callTraits(call *sqlsyntax.Node) traits {
	own := in.names.lookUp(in.t, call.Name).function
	if call.Name > call.From && own == ordinary && !in.names.lookUp(in.t, call.Name-2).catalogSchema {
		own = callsCustom
	}
	if own&(callsCustom|readsVersion|readsSetting|argued) == 0 {
		return own
	}
	own &^= argued
	// Arguments are read only where they could matter: in an expression, subquery or later statement.
	block := &in.nodes[call.Parent]
	plain := block.Kind == sqlsyntax.NodeBlock && block.From == 0 && !call.Clause.Filters()
	switch before := in.t.At(int(call.From) - 1); {
	case own == callsCustom && call.Clause == sqlsyntax.ClauseOther && !before.Is(sqltext.KwCall) && !before.Is(sqltext.KwExecute):
		own = 0 // a word of syntax before a bracket, as in COPY (...)
	case own == callsCustom && call.Clause == sqlsyntax.ClauseFrom && block.Kind == sqlsyntax.NodeBlock:
		own |= readsApp
	case own == readsVersion && call.Child != 0:
		own = callsCustom
	case own == readsSetting && revealingSetting(in.t.Eval(call.Child).Text):
		own = readsVersion
	case plain:
	case own&(generates|ordinary|dissects) != 0:
		if in.isMany(in.nodes[call.Child].Next) {
			own |= worksHard
		}
	case own == administers:
		if setting := string(in.t.Eval(call.Child).Text); setting == "role" || setting == "session_authorization" {
			own = reaches
		}
	}
	return own
}

// revealingSetting reports whether a setting tells an intruder about the server.
func revealingSetting(name []byte) bool {
	switch string(name) {
	case "is_superuser", "server_version", "data_directory", "config_file", "hba_file", "listen_addresses", "port":
		return true
	}
	return false
}
