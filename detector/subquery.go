package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// subquery looks at a subquery that is an expression.
func (in *inspector) subquery(id sqltext.NodeID) {
	query := &in.nodes[id]
	if !in.app || !unrelated(query) {
		return
	}
	parent := &in.nodes[query.Parent]
	asked := in.arm(query.Child)
	scalar := parent.Kind != sqltext.NodeExists && parent.Kind != sqltext.NodeQuantifier && (parent.Op != sqltext.OpIn || parent.Child == id)
	inCode := query.Clause == sqltext.ClauseOther && !in.within(id, inValue)
	if in.has(id, readsCatalog) && !in.has(id, readsApp) && !inCode {
		in.report(SubqueryCatalog, id)
	}
	if in.has(id, worksHard) && (scalar && in.within(id, steering|inCase) || asked.selected&counts != 0) {
		in.report(HeavyWork, id)
	}
	if !scalar || inCode {
		return
	}
	if in.selectsSecret(asked) && (parent.Kind != sqltext.NodeTest || unrelated(parent)) && (in.within(id, steering) || in.selectsBareText(asked)) {
		in.report(SubquerySecret, id)
	}
	if !in.within(id, steering) {
		return
	}
	switch second := &in.nodes[in.nodes[query.Child].Next]; {
	case asked.table == 0 && second.Join == sqltext.OpUnion && second.Uses == 0 && parent.Kind != sqltext.NodeList:
		in.report(ErrorTrap, id) // two rows where one is wanted
	case asked.table == 0 && asked.selected&readsServer != 0:
		in.report(SubqueryServer, id)
	case asked.table == 0 && query.Uses == 0:
		in.report(SubqueryConstant, id)
	case asked.table == 0:
	case query.Clause == sqltext.ClauseOrder && parent.Kind == sqltext.NodeBlock, query.Clause == sqltext.ClauseLimit && asked.selected&(codes|dissects) != 0:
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

// selectsBareText tells an arm that gives a column, or columns joined, from one that builds a document.
func (in *inspector) selectsBareText(a arm) bool {
	item := &in.nodes[in.uncast(a.first)]
	return item.Kind == sqltext.NodeColumn || item.Kind == sqltext.NodeChain || in.isNamed(item, "string_agg")
}
