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
	if in.app && in.within(id, inFilter|inOrder) {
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
	if in.within(id, inOperand) || in.app && in.within(id, inSubquery) || (in.app || in.tool) && (decided || in.within(id, steering)) {
		in.report(ErrorTrap, id)
	}
}

// differences looks for id = 5739-5738, by which a scanner learns that a number is evaluated. That
// reads nothing, so it may pass where a program could mean it: with spaces, in years or in hundreds.
func (in *inspector) differences(id sqlsyntax.NodeID) {
	const least, firstYear, lastYear, hundred = 1000, 1900, 2100, 100
	for before, part := in.nodes[id].Child, in.nodes[in.nodes[id].Child].Next; part != 0; before, part = part, in.nodes[part].Next {
		end := int(in.nodes[before].To)
		if in.nodes[part].Join != sqlsyntax.OpSubtract || in.t.At(end-1).Kind != sqltext.Number || in.t.At(end+1).Kind != sqltext.Number {
			continue
		}
		a, b := math.Abs(in.t.Eval(before).Number), in.t.Eval(in.uncast(part)).Number
		meant := string(in.t.SQL[in.t.At(end-1).End:in.t.At(end+1).Start]) == " - " || b >= firstYear && a <= lastYear || math.Mod(b, hundred) == 0
		if b >= least && b < 10*least && a >= b && a-b < least && !meant {
			in.reportTokens(SumCancels, end-1, end+2)
		}
	}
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
