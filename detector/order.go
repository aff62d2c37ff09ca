package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// ordinal looks for the ORDER BY 7 with which an attacker counts columns.
func (in *inspector) ordinal(id sqltext.NodeID) {
	node := &in.nodes[id]
	t, at, block := in.t, int(node.From), &in.nodes[node.Parent]
	if node.Clause != sqltext.ClauseOrder && node.Clause != sqltext.ClauseGroup || !in.app || block.Kind != sqltext.NodeBlock || block.Has(sqltext.Abridged) ||
		t.Tokens[at].Kind != sqltext.Number || node.Has(sqltext.Bracketed) {
		return
	}
	first := t.At(at - 1).Is(sqltext.KwBy)
	if !first && t.At(at-1).Kind != sqltext.Comma || !in.isAmongLast(node) {
		return
	}
	const widestLikely = 50
	a, n := in.arm(node.Parent), t.Eval(id).Number
	unmatched := a.star && n >= widestLikely || !a.star && a.items > 0 && n > float64(a.items) && in.nodes[a.first].Clause == sqltext.ClauseSelect
	switch ends := at+1 == len(t.Tokens) || t.At(at+1).Kind == sqltext.Semicolon; {
	case first && ends && in.valueBefore(node.From-2) >= 0:
		in.reportTokens(OrdinalAfterValue, at-2, at+1)
		if unmatched {
			in.reportTokens(OrdinalOutOfRange, at-2, at+1)
		}
	case unmatched && a.table != 0 && !in.nodes[a.last].Has(sqltext.Bracketed) && t.At(int(in.nodes[a.table].From)-1).Is(sqltext.KwFrom):
		in.report(OrdinalUnmatched, id)
	}
}

// sortingCase looks for CASE current_user WHEN 'a' in an ORDER BY, whose question is no test.
func (in *inspector) sortingCase(id sqltext.NodeID) {
	subject := in.nodes[id].Child
	node := &in.nodes[subject]
	if (in.app || in.tool) && node.Join == sqltext.OpNone && unrelated(node) && in.has(subject, readsServer) && in.nodes[node.Next].Uses == 0 {
		in.report(SortPeeks, id)
	}
}
