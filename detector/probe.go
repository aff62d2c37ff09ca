package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// test looks at a comparison for one that asks about something other than its row.
func (in *inspector) test(id sqltext.NodeID) {
	test := &in.nodes[id]
	left := &in.nodes[test.Child]
	if left.Kind == sqltext.NodeTest && !left.Has(sqltext.Bracketed) && test.Clause.Filters() &&
		in.t.Tokens[left.To-1].IsValue() && (test.Op == sqltext.OpIsFalse) != test.Has(sqltext.Negated) {
		in.reportTokens(TestRetested, int(left.To), int(test.To))
	}
	if !in.app || !unrelated(test) && in.nodes[left.Next].Uses != 0 || !in.within(id, steering|inCase) {
		return
	}
	if test.Uses == sqltext.UsesServer && !in.has(id, ^(holdsValue|ordinary)) && in.nodes[test.Parent].Kind == sqltext.NodeAnd {
		in.report(AndSwitch, id)
	}
	if unrelated(test) {
		in.probe(id)
	} else if left.Next != 0 {
		in.peekAtColumn(id)
	}
}

// probe looks at a test or EXISTS that gives the same for every row.
func (in *inspector) probe(id sqltext.NodeID) {
	test := &in.nodes[id]
	if !in.app || !unrelated(test) || !in.has(id, readsApp|readsCatalog|readsServer) {
		return
	}
	afterValue := test.Clause.Filters() && in.valueBefore(test.From) >= 0
	steers := in.within(id, inCase) && in.within(id, steering|inSubquery)
	if !afterValue && !steers && !in.within(id, inOrder) {
		if in.within(id, steering) && in.has(id, codes) {
			in.report(PeekHidden, id)
		}
		return
	}
	var asked arm
	query := id
	if test.Kind != sqltext.NodeQuery {
		query = in.firstQuery(test)
	}
	if query != 0 {
		asked = in.arm(in.nodes[query].Child)
	}
	scalar := test.Kind != sqltext.NodeExists && test.Op != sqltext.OpIn && in.nodes[in.nodes[query].Parent].Kind != sqltext.NodeQuantifier
	switch {
	case in.has(id, codes), in.has(id, dissects) && (query == 0 || scalar), query != 0 && in.narrowsText(test):
		in.report(PeekHidden, id)
	case !in.has(id, readsApp|readsCatalog):
		// A role that may see every row is written as OR current_user = 'admin'.
		if !in.followsOr(test) || in.has(id, readsVersion) || !in.asksSession(id) {
			in.report(ProbeServer, id)
		}
	case afterValue && !in.has(id, readsApp):
		in.report(ProbeCatalog, id)
	case scalar && asked.items == 1 && in.nodes[asked.first].Uses == 0 && test.Op != sqltext.OpIsNull:
		in.report(ProbeEcho, id)
	case steers && (asked.filter == 0 || in.within(id, inOrder)):
		in.report(CaseProbe, id)
	case query != 0 && asked.filter == 0 && (scalar || test.Kind == sqltext.NodeExists) && in.nodes[asked.table].Kind == sqltext.NodeTable &&
		in.nodes[asked.table].Next == 0 || asked.filter == 0 && asked.limited:
		in.report(ProbeTable, id)
	default:
		in.report(ProbeFiltered, id)
	}
	if in.mentionsSecret(test.From, test.To) && (scalar && in.selectsSecret(asked) || in.guesses(asked.filter)) {
		in.report(GuessSecret, id)
	}
}

// narrowsText reports whether a test sets text against a pattern or a few letters, as a search for it does.
func (in *inspector) narrowsText(test *sqltext.Node) bool {
	if test.Kind != sqltext.NodeTest || test.Op < sqltext.OpLess || test.Op > sqltext.OpMatch {
		return false
	}
	bound := in.t.Eval(in.nodes[test.Child].Next).Text
	return len(bound) > 0 && (test.Op >= sqltext.OpLike || isLetter(bound[:1]) && bound[0] > '9')
}

func (in *inspector) followsOr(test *sqltext.Node) bool {
	parent := &in.nodes[test.Parent]
	return parent.Kind == sqltext.NodeOr || parent.Join == sqltext.OpOr && parent.From == test.From
}

// guesses reports whether a filter ends by matching a secret column against a pattern or bound.
func (in *inspector) guesses(filter sqltext.NodeID) bool {
	if in.nodes[filter].Kind == sqltext.NodeAnd {
		for filter = in.nodes[filter].Child; in.nodes[filter].Next != 0; {
			filter = in.nodes[filter].Next
		}
	}
	test := &in.nodes[filter]
	return test.Op >= sqltext.OpLess && test.Op <= sqltext.OpMatch && in.mentionsSecret(test.From, test.To)
}

// firstQuery returns the subquery that an expression's operands lead to, within a few steps.
func (in *inspector) firstQuery(node *sqltext.Node) sqltext.NodeID {
	const deepest = 8
	for range deepest {
		id := node.Child
		for id != 0 && in.nodes[id].Uses&sqltext.UsesTable == 0 {
			id = in.nodes[id].Next
		}
		if node = &in.nodes[id]; id == 0 || node.Kind == sqltext.NodeQuery {
			return id
		}
	}
	return 0
}

// peekAtColumn looks at a test of a column against a constant.
func (in *inspector) peekAtColumn(id sqltext.NodeID) {
	test := &in.nodes[id]
	left := &in.nodes[test.Child]
	sliced := in.has(test.Child, dissects|codes)
	if !sliced && (test.Op < sqltext.OpLess || test.Op > sqltext.OpMatch) || test.Has(sqltext.Negated) {
		return
	}
	if in.valueBefore(test.From) < 0 && (!in.within(id, inCase) || !in.within(id, inFilter|inOrder|inSubquery)) {
		return
	}
	var buffer nameBuffer
	switch {
	case sliced && in.has(test.Child, codes) && in.has(test.Child, dissects):
		in.report(PeekColumn, id)
	case left.Kind == sqltext.NodeColumn && namesPassword(buffer.of(in.t, left.Name)),
		sliced && namesPassword(buffer.of(in.t, in.nodes[in.uncast(left.Child)].Name)) && !in.isUnset(left.Next):
		in.report(GuessSecret, id)
	}
}
