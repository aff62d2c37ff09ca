package detector

import "github.com/pgmoat/pgmoat/internal/sqlsyntax"

// subquery looks at a subquery that is an expression.
func (in *inspector) subquery(id sqlsyntax.NodeID) {
	query := &in.nodes[id]
	if !unrelated(query) || query.Clause == sqlsyntax.ClauseOther && !in.within(id, inValue) {
		return
	}
	parent, asked := &in.nodes[query.Parent], in.arm(query.Child)
	if in.app && in.has(id, readsCatalog) && !in.has(id, readsApp) {
		in.report(SubqueryCatalog, id)
	}
	multiplies := asked.filter == 0 && asked.sources > 2 && in.facts[asked.table].own&generates != 0
	if asked.selected&counts != 0 && (multiplies || in.has(id, worksHard)) && (in.app || in.within(id, steering|inCase|inOperand)) {
		in.report(HeavyWork, id)
	}
	if scalar := parent.Kind != sqlsyntax.NodeExists && parent.Kind != sqlsyntax.NodeQuantifier && (parent.Op != sqlsyntax.OpIn || parent.Child == id); !scalar {
		return
	}
	// (SELECT 1 UNION SELECT 2) fails where one value is wanted.
	second := &in.nodes[in.nodes[query.Child].Next]
	if asked.table == 0 && second.Join == sqlsyntax.OpUnion && second.Uses == 0 && parent.Kind != sqlsyntax.NodeList && in.within(id, steering|inCase) {
		in.trap(id, true)
	} else if in.app {
		in.scalarSubquery(id, asked)
	}
}

// scalarSubquery looks at an unrelated subquery that stands for a value in an application's statement.
func (in *inspector) scalarSubquery(id sqlsyntax.NodeID, asked arm) {
	query, item := &in.nodes[id], &in.nodes[in.uncast(asked.first)]
	parent := &in.nodes[query.Parent]
	// A select list may build a document that holds a secret.
	bare := item.Kind == sqlsyntax.NodeColumn || item.Kind == sqlsyntax.NodeChain || in.isNamed(item, "string_agg")
	if in.selectsSecret(asked) && (parent.Kind != sqlsyntax.NodeTest || unrelated(parent)) && (bare || in.within(id, steering)) {
		in.report(SubquerySecret, id)
	}
	if !in.within(id, steering) {
		return
	}
	sorts := in.within(id, inOrder) && query.Clause != sqlsyntax.ClauseGroup
	switch {
	case in.has(id, codes) && in.has(id, dissects), asked.selected&(dissects|codes) != 0 && (sorts || asked.limited && asked.filter == 0 && !asked.ordered):
		in.report(PeekHidden, id)
	case asked.selected&counts != 0 && in.within(id, inFilter|inOrder) && in.anyTest(asked.filter, in.guesses):
		in.report(GuessSecret, id)
	}
	switch {
	case asked.table == 0 && asked.selected&readsServer != 0:
		in.report(SubqueryCatalog, id)
	case query.Uses == 0:
		in.report(SubqueryConstant, id)
	case !in.has(id, readsApp|readsCatalog):
	case query.Clause == sqlsyntax.ClauseOrder && parent.Kind == sqlsyntax.NodeBlock:
		in.report(SubquerySorts, id)
	case asked.selected&gathers != 0 && asked.filter == 0, asked.limited && (asked.filter == 0 || in.has(id, readsCatalog)):
		in.report(SubquerySample, id)
	}
}
