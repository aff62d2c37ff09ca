package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

func (in *inspector) chain(id sqltext.NodeID) {
	first := in.nodes[id].Child
	for part := first; part != 0; part = in.nodes[part].Next {
		if in.nodes[part].Join == sqltext.OpConcat {
			in.concatenation(id)
			return
		}
	}
	if in.app && in.cancelsOut(id) {
		in.report(AndConstant, id)
	}
	// In a plain select list, dividing by zero is how migrations assert.
	if in.nodes[first].Uses != 0 || !in.app || !in.within(id, steering|inSubquery) {
		return
	}
	for part := in.nodes[first].Next; part != 0; part = in.nodes[part].Next {
		divisor := &in.nodes[part]
		if divisor.Join != sqltext.OpDivide && divisor.Join != sqltext.OpModulo {
			continue
		}
		zero := in.isUnset(part)
		for result := divisor.Child; divisor.Kind == sqltext.NodeCase && result != 0; result = in.nodes[result].Next {
			zero = zero || in.nodes[result].Join >= sqltext.OpThen && in.isUnset(result) && !in.t.Tokens[in.nodes[result].From].Is(sqltext.KwNull)
		}
		if zero && !in.t.Tokens[divisor.From].Is(sqltext.KwNull) {
			in.report(ErrorTrap, id)
		}
	}
}

// cancelsOut recognises id = 5739-5738, by which a scanner learns that a number
// is evaluated. Honest sums, such as year = 2001-1, have one small term.
func (in *inspector) cancelsOut(id sqltext.NodeID) bool {
	chain := &in.nodes[id]
	first, test := &in.nodes[chain.Child], &in.nodes[chain.Parent]
	second := &in.nodes[first.Next]
	if second.Join != sqltext.OpSubtract || second.Next != 0 || first.Kind != sqltext.NodeLiteral || second.Kind != sqltext.NodeLiteral {
		return false
	}
	isKey := test.Kind == sqltext.NodeTest && test.Op == sqltext.OpEqual && test.Uses == sqltext.UsesRow
	return isKey && chain.Clause.Filters() && in.isArbitrary(chain)
}

// concatenation looks at operands joined by || or concat().
func (in *inspector) concatenation(id sqltext.NodeID) {
	letters := 0
	for before, part := sqltext.NodeID(0), in.nodes[id].Child; part != 0; before, part = part, in.nodes[part].Next {
		if in.facts[part].own == decodes && in.nodes[part].Uses == 0 && isLetter(in.t.Eval(part).Text) {
			letters++
		}
		operand, at := &in.nodes[in.uncast(part)], int(in.nodes[before].From)
		if in.t.At(int(in.nodes[before].To)-1).Kind != sqltext.String || !in.within(id, steering) {
			continue
		}
		at = max(at, int(in.nodes[before].To)-1)
		if asks := operand.Kind == sqltext.NodeQuery || in.has(part, readsServer|readsApp|readsCatalog); asks && unrelated(operand) && in.app {
			in.reportTokens(ConcatSubquery, at, int(in.nodes[id].To))
		} else if !asks && !in.isFlankedCase(operand, part) && !in.has(part, worksHard) && !in.mentionsOwnSecret(operand) || !unrelated(operand) && asks {
			continue
		}
		if after := &in.nodes[in.nodes[part].Next]; in.findsNothing(at) || after.Kind == sqltext.NodeLiteral && in.findsNothing(int(after.From)) {
			in.reportTokens(ConcatEmpty, at, int(in.nodes[id].To))
		}
	}
	if letters > 1 {
		in.report(CharCodes, id)
	}
}

func (in *inspector) isFlankedCase(operand *sqltext.Node, part sqltext.NodeID) bool {
	after := &in.nodes[in.nodes[part].Next]
	return operand.Kind == sqltext.NodeCase && after.Kind == sqltext.NodeLiteral && after.Next == 0 && in.findsNothing(int(after.From))
}

func (in *inspector) mentionsOwnSecret(node *sqltext.Node) bool {
	return node.Uses == sqltext.UsesRow && in.mentionsSecret(node.From, node.To)
}
