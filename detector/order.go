package detector

import (
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// ordinal looks for the ORDER BY 7 with which an attacker counts columns.
func (in *inspector) ordinal(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	t, at, block := in.t, int(node.From), &in.nodes[node.Parent]
	if node.Clause != sqlsyntax.ClauseOrder && node.Clause != sqlsyntax.ClauseGroup || !in.app || block.Kind != sqlsyntax.NodeBlock || block.Has(sqlsyntax.Abridged) ||
		t.Tokens[at].Kind != sqltext.Number || node.Has(sqlsyntax.Bracketed) {
		return
	}
	first := t.At(at - 1).Is(sqltext.KwBy)
	if !first && t.At(at-1).Kind != sqltext.Comma || !in.isAmongLast(node) {
		return
	}
	const widestLikely = 50
	a, n := in.arm(node.Parent), t.Eval(id).Number
	unmatched := a.star && n >= widestLikely || !a.star && a.items > 0 && n > float64(a.items) && in.nodes[a.first].Clause == sqlsyntax.ClauseSelect
	switch ends := at+1 == len(t.Tokens) || t.At(at+1).Kind == sqltext.Semicolon; {
	case first && ends && in.valueBefore(node.From-2) >= 0:
		in.reportTokens(OrdinalAfterValue, at-2, at+1)
		if unmatched {
			in.reportTokens(OrdinalOutOfRange, at-2, at+1)
		}
	case unmatched && a.table != 0 && !in.nodes[a.last].Has(sqlsyntax.Bracketed) && t.At(int(in.nodes[a.table].From)-1).Is(sqltext.KwFrom):
		in.report(OrdinalUnmatched, id)
	}
}

// sortingCase looks for CASE current_user WHEN 'a' in an ORDER BY, whose question is no test.
func (in *inspector) sortingCase(id sqlsyntax.NodeID) {
	subject := in.nodes[id].Child
	node := &in.nodes[subject]
	if (in.app || in.tool) && node.Join == sqlsyntax.OpNone && unrelated(node) && in.has(subject, readsServer) && in.nodes[node.Next].Uses == 0 {
		in.report(SortPeeks, id)
	}
}
