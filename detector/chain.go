package detector

import (
	"math"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func (in *inspector) chain(id sqlsyntax.NodeID) {
	first := in.nodes[id].Child
	for part := first; part != 0; part = in.nodes[part].Next {
		if in.nodes[part].Join == sqlsyntax.OpConcat {
			in.concatenation(id)
			return
		}
	}
	if in.app {
		in.differences(id)
	}
	if in.nodes[first].Uses != 0 {
		return
	}
	for part := in.nodes[first].Next; part != 0; part = in.nodes[part].Next {
		divisor := &in.nodes[part]
		if divisor.Join != sqlsyntax.OpDivide && divisor.Join != sqlsyntax.OpModulo {
			continue
		}
		zero := in.isUnset(part)
		for result := divisor.Child; divisor.Kind == sqlsyntax.NodeCase && result != 0; result = in.nodes[result].Next {
			zero = zero || in.nodes[result].Join >= sqlsyntax.OpThen && in.isUnset(result) && !in.isNull(result)
		}
		if zero && !in.isNull(part) && !in.guardsZero(divisor) && !in.guardsZero(&in.nodes[in.nodes[id].Parent]) {
			in.trap(id, in.isDecided(divisor) || in.isDecided(&in.nodes[in.nodes[id].Parent]))
		}
	}
}

// isDecided reports whether a node is a CASE whose first test is of constants.
func (in *inspector) isDecided(node *sqlsyntax.Node) bool {
	return node.Kind == sqlsyntax.NodeCase && in.nodes[node.Child].Has(sqlsyntax.Judged)
}

// guardsZero recognises CASE WHEN 0 = 0, which is left of a template's guard against dividing by zero.
func (in *inspector) guardsZero(node *sqlsyntax.Node) bool {
	when := &in.nodes[node.Child]
	return in.isDecided(node) && when.Kind == sqlsyntax.NodeTest && in.isUnset(when.Child) && in.isUnset(in.nodes[when.Child].Next)
}

// trap reports an expression that can only raise an error. In a plain select list
// that is how migrations assert, unless constants alone decide it.
func (in *inspector) trap(id sqlsyntax.NodeID, decided bool) {
	switch {
	case in.app && in.within(id, steering|inSubquery):
		in.report(ErrorTrap, id)
	case in.tool && in.within(id, steering), in.within(id, inOperand), decided && (in.app || in.tool):
		in.report(TrapSpliced, id)
	}
}

// differences looks for id = 5739-5738, by which a scanner learns that a number is evaluated.
// The application's own sign, terms or cast may stand around it.
func (in *inspector) differences(id sqlsyntax.NodeID) {
	chain, test := &in.nodes[id], &in.nodes[in.nodes[id].Parent]
	isKey := test.Kind == sqlsyntax.NodeTest && test.Op == sqlsyntax.OpEqual && test.Uses == sqlsyntax.UsesRow && chain.Clause.Filters()
	for before, part := chain.Child, in.nodes[chain.Child].Next; part != 0; before, part = part, in.nodes[part].Next {
		term := &in.nodes[part]
		if in.nodes[before].Kind == sqlsyntax.NodePrefix {
			before = in.nodes[before].Child
		}
		if term.Join != sqlsyntax.OpSubtract || in.nodes[before].Kind != sqlsyntax.NodeLiteral || in.nodes[in.uncast(part)].Kind != sqlsyntax.NodeLiteral {
			continue
		}
		a, b := in.t.Eval(before).Number, in.t.Eval(in.uncast(part)).Number
		const fourDigits, fiveDigits = 1000, 10_000
		switch {
		case isHonestDifference(a, b), in.isTypeset(&in.nodes[before], term):
		case isKey && before == chain.Child && term.Kind == sqlsyntax.NodeLiteral && term.Next == 0:
			in.report(AndConstant, id)
		case in.nodes[term.Next].Join == sqlsyntax.OpAdd && in.isBit(term.Next):
			// The rows from one bound to another are last - first + 1.
		case b >= fourDigits && b < fiveDigits && a >= b && a-b < fourDigits && b == math.Trunc(b):
			in.reportTokens(SumCancels, int(in.nodes[before].From), int(in.nodes[in.uncast(part)].To))
		}
	}
}

// isTypeset reports whether a minus stands between single spaces, as programs write it and scanners do not. No value
// tells a probe from a balance less a payment, and a probe that passes so reads nothing.
func (in *inspector) isTypeset(before, term *sqlsyntax.Node) bool {
	return string(in.t.SQL[in.t.At(int(before.To)-1).End:in.t.At(int(term.From)).Start]) == " - "
}

// isHonestDifference reports whether two terms are years or round, as a page's bounds are, or one is small or a step such as 1000.
func isHonestDifference(a, b float64) bool {
	const firstYear, lastYear, round, step = 1900, 2100, 5, 100
	return min(a, b) <= largestSwitch || min(a, b) >= firstYear && max(a, b) <= lastYear ||
		math.Mod(b, step) == 0 || math.Mod(a, round) == 0 && math.Mod(b, round) == 0
}

// concatenation looks at operands joined by || or concat().
func (in *inspector) concatenation(id sqlsyntax.NodeID) {
	letters := 0
	for before, part := sqlsyntax.NodeID(0), in.nodes[id].Child; part != 0; before, part = part, in.nodes[part].Next {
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
		if asks := operand.Kind == sqlsyntax.NodeQuery || in.has(part, readsServer|readsApp|readsCatalog); asks && unrelated(operand) && in.app {
			in.reportTokens(ConcatSubquery, at, int(in.nodes[id].To))
		} else if !asks && !in.isFlankedCase(operand, part) && !in.has(part, worksHard) && !in.mentionsOwnSecret(operand) || !unrelated(operand) && asks {
			continue
		}
		// Input that leaves a string must enter another. If it cuts off the rest, the comment is found.
		next := in.nodes[part].Next
		if after := &in.nodes[next]; in.findsNothing(at) && next != 0 || after.Kind == sqlsyntax.NodeLiteral && in.findsNothing(int(after.From)) {
			in.reportTokens(ConcatEmpty, at, int(in.nodes[id].To))
		}
	}
	if letters > 1 {
		in.report(CharCodes, id)
	}
}

func (in *inspector) isFlankedCase(operand *sqlsyntax.Node, part sqlsyntax.NodeID) bool {
	after := &in.nodes[in.nodes[part].Next]
	return operand.Kind == sqlsyntax.NodeCase && after.Kind == sqlsyntax.NodeLiteral && after.Next == 0 && in.findsNothing(int(after.From))
}

func (in *inspector) mentionsOwnSecret(node *sqlsyntax.Node) bool {
	return node.Uses == sqlsyntax.UsesRow && in.mentionsSecret(node.From, node.To)
}

// onlyPunctuates reports whether all that an expression decodes is quotes and line breaks, as in 'a' || chr(39).
func (in *inspector) onlyPunctuates(id sqlsyntax.NodeID) bool {
	for part := in.nodes[id].Child; part != 0; part = in.nodes[part].Next {
		if !in.has(part, decodes) {
			continue
		}
		if text := in.t.Eval(part).Text; len(text) != 1 || isLetter(text) {
			return false
		}
	}
	return in.nodes[id].Kind == sqlsyntax.NodeChain
}
