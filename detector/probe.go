package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// test looks at a comparison for one that asks about something other than its row.
func (in *inspector) test(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	left := &in.nodes[test.Child]
	if left.Kind == sqlsyntax.NodeTest && !left.Has(sqlsyntax.Bracketed) && test.Clause.Filters() &&
		in.t.Tokens[left.To-1].IsValue() && (test.Op == sqlsyntax.OpIsFalse) != test.Has(sqlsyntax.Negated) {
		in.reportTokens(TestRetested, int(left.To), int(test.To))
	}
	if !unrelated(test) && in.nodes[left.Next].Uses != 0 {
		if test.Op == sqlsyntax.OpEqual && test.Clause == sqlsyntax.ClauseWhere && in.app {
			in.selfComputed(id)
		}
		return
	}
	if in.tool && unrelated(test) {
		in.probe(id)
	}
	if !in.app || !in.within(id, steering|inCase) {
		return
	}
	if test.Clause == sqlsyntax.ClauseOrder && test.Op >= sqlsyntax.OpLike && narrows(test) && in.isPassword(left) && !in.namesScheme(left.Next) {
		in.report(SortPeeks, id)
	}
	if test.Uses == sqlsyntax.UsesServer && !in.has(id, ^(holdsValue|ordinary)) && in.nodes[test.Parent].Kind == sqlsyntax.NodeAnd {
		in.report(AndSwitch, id)
	}
	if unrelated(test) {
		in.probe(id)
	} else if left.Next != 0 {
		in.peekAtColumn(id)
	}
}

// probe looks at a test or EXISTS that gives the same for every row.
func (in *inspector) probe(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	if !unrelated(test) || !in.has(id, readsApp|readsCatalog|readsServer) {
		return
	}
	afterValue := test.Clause.Filters() && in.valueBefore(test.From) >= 0
	if in.tool {
		in.toolProbe(id, afterValue)
	}
	if !in.app {
		return
	}
	steers := in.within(id, inCase) && (in.within(id, steering) || in.within(id, inSubquery) && test.Kind != sqlsyntax.NodeExists)
	if !afterValue && !steers && !in.within(id, inOrder) {
		if in.within(id, steering) && in.has(id, codes) {
			in.report(PeekHidden, id)
		}
		return
	}
	var asked arm
	query := id
	if test.Kind != sqlsyntax.NodeQuery {
		query = in.firstQuery(test)
	}
	if query != 0 {
		asked = in.arm(in.nodes[query].Child)
	}
	scalar := test.Kind != sqlsyntax.NodeExists && test.Op != sqlsyntax.OpIn && in.nodes[in.nodes[query].Parent].Kind != sqlsyntax.NodeQuantifier
	switch {
	case in.has(id, codes), in.has(id, dissects) && (query == 0 || scalar), query != 0 && in.narrowsText(test):
		in.report(PeekHidden, id)
	case !in.has(id, readsApp|readsCatalog):
		// A role that may see every row is written as OR current_user = 'admin'.
		if (!in.followsOr(test) || in.has(id, readsVersion) || !in.asksSession(id)) && !in.guardsWrite(test) {
			in.report(ProbeServer, id)
		}
	case afterValue && !in.has(id, readsApp):
		if !in.guardsWrite(test) {
			in.report(ProbeCatalog, id)
		}
	case scalar && asked.items == 1 && in.nodes[asked.first].Uses == 0 && test.Op != sqlsyntax.OpIsNull:
		in.report(ProbeEcho, id)
	case steers && (asked.filter == 0 || in.within(id, inOrder)):
		in.report(CaseProbe, id)
	case asked.filter == 0 && (asked.limited || query != 0 && in.triesTable(test, asked, scalar)):
		in.report(ProbeTable, id)
	default:
		in.report(ProbeFiltered, id)
	}
	if query != 0 && in.spells(test, asked, scalar) {
		in.report(SubqueryPeeks, id)
	}
	if scalar && in.selectsSecret(asked) || in.guesses(asked.filter) {
		in.report(GuessSecret, id)
	}
}

// toolProbe looks at a question in a query of the catalog. Tools ask about the version and their rights there.
func (in *inspector) toolProbe(id sqlsyntax.NodeID, afterValue bool) {
	switch test := &in.nodes[id]; {
	case in.has(id, codes) && in.within(id, steering|inCase), test.Join == sqlsyntax.OpWhen && in.forks(id, test.Parent):
		in.report(ToolPeeks, id)
	case afterValue:
		in.report(ToolAsks, id)
	}
}

// guardsWrite reports whether a test is how a script keeps a write to one
// database, or to a schema that has a certain table or column.
func (in *inspector) guardsWrite(test *sqlsyntax.Node) bool {
	if !in.writes || !test.Clause.Filters() || in.followsOr(test) {
		return false
	}
	if test.Kind == sqlsyntax.NodeExists {
		filter := in.lastTest(in.arm(in.nodes[test.Child].Child).filter)
		return filter.Op == sqlsyntax.OpEqual || filter.Op == sqlsyntax.OpIn
	}
	return test.Kind == sqlsyntax.NodeTest && test.Op <= sqlsyntax.OpNotEqual && in.isNamed(&in.nodes[test.Child], "current_database")
}

// triesTable reports whether a subquery without a filter only learns that a table is there, or how large it
// is. An application reads a table of one row so, asks for a latest date, or that a table is empty.
func (in *inspector) triesTable(test *sqlsyntax.Node, asked arm, scalar bool) bool {
	if table := &in.nodes[asked.table]; table.Kind != sqlsyntax.NodeTable || table.Next != 0 {
		return false
	}
	if test.Kind == sqlsyntax.NodeExists {
		return in.nodes[test.Parent].Kind != sqlsyntax.NodeNot
	}
	item := &in.nodes[asked.first]
	return scalar && item.Kind != sqlsyntax.NodeColumn && !in.isNamed(item, "max", "min", "sum", "avg")
}

// spells reports whether a probe goes by a single letter or a pattern, in one of the ways that narrowsText does not see.
func (in *inspector) spells(test *sqlsyntax.Node, asked arm, scalar bool) bool {
	isInitial := func(id sqlsyntax.NodeID) bool {
		text := in.text(id)
		return isLetter(text) && text[0] >= 'a' // grades and flags are capitals
	}
	item, filter, left := &in.nodes[asked.first], in.lastTest(asked.filter), &in.nodes[test.Child]
	switch {
	case scalar && item.Kind == sqlsyntax.NodeTest && narrows(item) && in.text(in.nodes[item.Child].Next) != nil && item.Op >= sqlsyntax.OpLike:
		return true
	case filter.Kind == sqlsyntax.NodeTest && in.facts[filter.Child].own == dissects && in.isNamed(&in.nodes[filter.Child], "substr", "substring"):
		return isInitial(in.nodes[filter.Child].Next)
	case test.Kind != sqlsyntax.NodeTest:
		return false
	case test.Op == sqlsyntax.OpBetween:
		return isInitial(left.Next)
	}
	return isInitial(test.Child) && (narrows(test) || asked.selected&dissects != 0)
}

// narrows reports whether a test is of a bound or a pattern, with which a search can close in on a value.
func narrows(test *sqlsyntax.Node) bool {
	return test.Op >= sqlsyntax.OpLess && test.Op <= sqlsyntax.OpMatch
}

// namesScheme reports whether a string is only the start of every hash of one scheme, which audits look for.
func (in *inspector) namesScheme(id sqlsyntax.NodeID) bool {
	const longest = len("pbkdf2_sha256$%")
	text := bytes.TrimLeft(in.text(id), "^\\")
	return len(text) <= longest && startsWithAny(text, "$", "{", "!", "md5", "sha", "SCRAM", "pbkdf2", "bcrypt", "scrypt", "argon")
}

// narrowsText reports whether a test sets text against a pattern or a few letters, as a search for it does.
func (in *inspector) narrowsText(test *sqlsyntax.Node) bool {
	if test.Kind != sqlsyntax.NodeTest || !narrows(test) {
		return false
	}
	bound := in.t.Eval(in.nodes[test.Child].Next).Text
	return len(bound) > 0 && (test.Op >= sqlsyntax.OpLike || isLetter(bound[:1]) && bound[0] > '9')
}

func (in *inspector) followsOr(test *sqlsyntax.Node) bool {
	parent := &in.nodes[test.Parent]
	return parent.Kind == sqlsyntax.NodeOr || parent.Join == sqlsyntax.OpOr && parent.From == test.From
}

// guesses reports whether a filter ends by matching a secret column against a pattern or bound.
func (in *inspector) guesses(filter sqlsyntax.NodeID) bool {
	test := in.lastTest(filter)
	return narrows(test) && in.mentionsSecret(test.From, test.To)
}

// firstQuery returns the subquery that an expression's operands lead to, within a few steps.
func (in *inspector) firstQuery(node *sqlsyntax.Node) sqlsyntax.NodeID {
	const deepest = 8
	for range deepest {
		id := node.Child
		for id != 0 && in.nodes[id].Uses&sqlsyntax.UsesTable == 0 {
			id = in.nodes[id].Next
		}
		if node = &in.nodes[id]; id == 0 || node.Kind == sqlsyntax.NodeQuery {
			return id
		}
	}
	return 0
}

// peekAtColumn looks at a test of a column against a constant.
func (in *inspector) peekAtColumn(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	left := &in.nodes[test.Child]
	sliced := in.has(test.Child, dissects|codes)
	if !sliced && !narrows(test) || test.Has(sqlsyntax.Negated) {
		return
	}
	if in.valueBefore(test.From) < 0 && (!in.within(id, inCase) || !in.within(id, inFilter|inOrder|inSubquery)) {
		return
	}
	switch {
	case sliced && in.has(test.Child, codes) && in.has(test.Child, dissects):
		in.report(PeekColumn, id)
	case in.isPassword(left), sliced && in.isPassword(&in.nodes[in.uncast(left.Child)]) && !in.isUnset(left.Next):
		if !in.namesScheme(left.Next) {
			in.report(GuessSecret, id)
		}
	}
}
