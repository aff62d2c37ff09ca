package detector

import (
	"math"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func (in *inspector) chain(id sqltext.NodeID) {
	first := in.nodes[id].Child
	for part := first; part != 0; part = in.nodes[part].Next {
		if in.nodes[part].Join == sqltext.OpConcat {
			in.concatenation(id)
			return
		}
	}
	if in.app {
		in.difference(id)
	}
	if in.nodes[first].Uses != 0 {
		return
	}
	for part := in.nodes[first].Next; part != 0; part = in.nodes[part].Next {
		divisor := &in.nodes[part]
		if divisor.Join != sqltext.OpDivide && divisor.Join != sqltext.OpModulo {
			continue
		}
		zero := in.isUnset(part)
		for result := divisor.Child; divisor.Kind == sqltext.NodeCase && result != 0; result = in.nodes[result].Next {
			zero = zero || in.nodes[result].Join >= sqltext.OpThen && in.isUnset(result) && !in.isNull(result)
		}
		if zero && !in.isNull(part) && !in.guardsZero(divisor) && !in.guardsZero(&in.nodes[in.nodes[id].Parent]) {
			in.trap(id, in.isDecided(divisor) || in.isDecided(&in.nodes[in.nodes[id].Parent]))
		}
	}
}

// isDecided reports whether a node is a CASE whose first test is of constants.
func (in *inspector) isDecided(node *sqltext.Node) bool {
	return node.Kind == sqltext.NodeCase && in.nodes[node.Child].Has(sqltext.Judged)
}

// guardsZero recognises CASE WHEN 0 = 0, which is left of a template's guard against dividing by zero.
func (in *inspector) guardsZero(node *sqltext.Node) bool {
	when := &in.nodes[node.Child]
	return in.isDecided(node) && when.Kind == sqltext.NodeTest && in.isUnset(when.Child) && in.isUnset(in.nodes[when.Child].Next)
}

// trap reports an expression that can only raise an error. In a plain select list
// that is how migrations assert, unless constants alone decide it.
func (in *inspector) trap(id sqltext.NodeID, decided bool) {
	switch {
	case in.app && in.within(id, steering|inSubquery):
		in.report(ErrorTrap, id)
	case in.tool && in.within(id, steering), in.within(id, inOperand), decided && (in.app || in.tool):
		in.report(TrapSpliced, id)
	}
}

// difference looks for id = 5739-5738, by which a scanner learns that a number is evaluated.
// Honest differences have one small term, are of years, or are of round numbers, as a page's bounds are.
func (in *inspector) difference(id sqltext.NodeID) {
	chain := &in.nodes[id]
	first, test := &in.nodes[chain.Child], &in.nodes[chain.Parent]
	second := &in.nodes[first.Next]
	if second.Join != sqltext.OpSubtract || second.Next != 0 || first.Kind != sqltext.NodeLiteral || second.Kind != sqltext.NodeLiteral ||
		!in.isArbitrary(chain) {
		return
	}
	a, b := in.t.Eval(chain.Child).Number, in.t.Eval(first.Next).Number
	const firstYear, lastYear, round, thousand = 1900, 2100, 5, 1000
	switch {
	case min(a, b) >= firstYear && max(a, b) <= lastYear, math.Mod(a, round) == 0 && math.Mod(b, round) == 0:
	case test.Kind == sqltext.NodeTest && test.Op == sqltext.OpEqual && test.Uses == sqltext.UsesRow && chain.Clause.Filters():
		in.report(AndConstant, id)
	case b >= thousand && b < 10*thousand && a >= b && a-b < thousand && b == math.Trunc(b) && in.within(id, steering):
		in.report(SumCancels, id)
	}
}

// concatenation looks at operands joined by || or concat().
func (in *inspector) concatenation(id sqltext.NodeID) {
	letters := 0
	for before, part := sqltext.NodeID(0), in.nodes[id].Child; part != 0; before, part = part, in.nodes[part].Next {
		// Nested codes would each be evaluated again at every level.
		const longestCode = 64
		if code := &in.nodes[part]; in.facts[part].own == decodes && code.Uses == 0 && code.To-code.From <= longestCode && isLetter(in.t.Eval(part).Text) {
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

// onlyPunctuates reports whether all that an expression decodes is quotes and line breaks, as in 'a' || chr(39).
func (in *inspector) onlyPunctuates(id sqltext.NodeID) bool {
	for part := in.nodes[id].Child; part != 0; part = in.nodes[part].Next {
		if !in.has(part, decodes) {
			continue
		}
		if text := in.t.Eval(part).Text; len(text) != 1 || isLetter(text) {
			return false
		}
	}
	return in.nodes[id].Kind == sqltext.NodeChain
}
