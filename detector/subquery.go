package detector

import "github.com/pgmoat/pgmoat/internal/sqlsyntax"

// subquery looks at a subquery that is an expression.
func (in *inspector) subquery(id sqlsyntax.NodeID) {
	query := &in.nodes[id]
	if !unrelated(query) {
		return
	}
	parent := &in.nodes[query.Parent]
	asked := in.arm(query.Child)
	scalar := parent.Kind != sqlsyntax.NodeExists && parent.Kind != sqlsyntax.NodeQuantifier && (parent.Op != sqlsyntax.OpIn || parent.Child == id)
	inCode := query.Clause == sqlsyntax.ClauseOther && !in.within(id, inValue)
	if scalar && !inCode {
		in.splicedSubquery(id, asked)
	}
	if !in.app {
		return
	}
	if in.has(id, readsCatalog) && !in.has(id, readsApp) && !inCode {
		in.report(SubqueryCatalog, id)
	}
	if in.has(id, worksHard) && (scalar && in.within(id, steering|inCase) || asked.selected&counts != 0) {
		in.report(HeavyWork, id)
	}
	if !scalar || inCode {
		return
	}
	if in.selectsSecret(asked) && (parent.Kind != sqlsyntax.NodeTest || unrelated(parent)) && (in.within(id, steering) || in.selectsBareText(asked)) {
		in.report(SubquerySecret, id)
	}
	if !in.within(id, steering) {
		return
	}
	if in.peeks(id, asked) {
		in.report(SubqueryPeeks, id)
	}
	switch {
	case in.givesTwoRows(query, asked):
	case asked.table == 0 && asked.selected&readsServer != 0:
		in.report(SubqueryServer, id)
	case asked.table == 0 && query.Uses == 0:
		in.report(SubqueryConstant, id)
	case asked.table == 0:
	case query.Clause == sqlsyntax.ClauseOrder && parent.Kind == sqlsyntax.NodeBlock, query.Clause == sqlsyntax.ClauseLimit && asked.selected&(codes|dissects) != 0:
		in.report(SubquerySorts, id)
	case asked.selected&gathers != 0 && asked.filter == 0, asked.limited && (asked.filter == 0 || in.has(id, readsCatalog)):
		if in.has(id, readsApp|readsCatalog) {
			in.report(SubquerySample, id)
		}
	}
	if in.has(id, codes) && in.has(id, dissects) {
		in.report(PeekHidden, id)
	}
}

// peeks reports whether a subquery gives part of any row's text, or counts the passwords that fit a pattern.
func (in *inspector) peeks(id sqlsyntax.NodeID, asked arm) bool {
	if asked.selected&counts != 0 {
		guess := in.lastTest(asked.filter)
		return in.within(id, inFilter|inOrder) && narrows(guess) && in.isPassword(&in.nodes[guess.Child]) && !in.namesScheme(in.nodes[guess.Child].Next)
	}
	return asked.selected&dissects != 0 && (asked.limited && asked.filter == 0 && !asked.ordered || in.within(id, inOrder))
}

// splicedSubquery looks, in any kind of statement, at a subquery that stands for a value and is there only to fail or stall.
func (in *inspector) splicedSubquery(id sqlsyntax.NodeID, asked arm) {
	query := &in.nodes[id]
	if in.givesTwoRows(query, asked) && in.within(id, steering|inCase) {
		in.trap(id, true)
	}
	operand := in.nodes[query.Parent].Kind != sqlsyntax.NodeBlock
	table := &in.nodes[asked.table]
	multiplies := asked.filter == 0 && in.facts[asked.table].own&generates != 0 && in.facts[table.Next].own&generates != 0 &&
		in.facts[in.nodes[table.Next].Next].own&generates != 0
	heavy := asked.selected&counts != 0 && (multiplies || in.has(id, worksHard) && !in.app)
	if operand && in.has(id, sleeps) && !in.app || heavy && in.within(id, steering|inCase|inOperand) {
		in.report(StallSpliced, id)
	}
}

// givesTwoRows recognises (SELECT 1 UNION SELECT 2) where one value is wanted.
func (in *inspector) givesTwoRows(query *sqlsyntax.Node, first arm) bool {
	second := &in.nodes[in.nodes[query.Child].Next]
	return first.table == 0 && second.Join == sqlsyntax.OpUnion && second.Uses == 0 && in.nodes[query.Parent].Kind != sqlsyntax.NodeList
}

// selectsBareText tells an arm that gives a column, or columns joined, from one that builds a document.
func (in *inspector) selectsBareText(a arm) bool {
	item := &in.nodes[in.uncast(a.first)]
	return item.Kind == sqlsyntax.NodeColumn || item.Kind == sqlsyntax.NodeChain || in.isNamed(item, "string_agg")
}
