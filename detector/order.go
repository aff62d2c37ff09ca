package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// ordinal looks for the ORDER BY 7 with which an attacker counts columns.
func (in *inspector) ordinal(id sqltext.NodeID) {
	node := &in.nodes[id]
	if node.Clause != sqltext.ClauseOrder && node.Clause != sqltext.ClauseGroup || !in.app || in.nodes[node.Parent].Has(sqltext.Abridged) {
		return
	}
	t, at := in.t, int(node.From)
	ends := at+1 == len(t.Tokens) || t.At(at+1).Kind == sqltext.Semicolon
	if t.Tokens[at].Kind != sqltext.Number || !ends || !t.At(at-1).Is(sqltext.KwBy) || in.valueBefore(node.From-2) < 0 {
		return
	}
	in.reportTokens(OrdinalAfterValue, at-2, at+1)
	const widestLikely = 50
	if a, n := in.arm(node.Parent), t.Eval(id).Number; a.star && n >= widestLikely || !a.star && a.items > 0 && n > float64(a.items) {
		in.reportTokens(OrdinalOutOfRange, at-2, at+1)
	}
}
