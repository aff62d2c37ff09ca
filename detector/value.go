package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// findsNothing reports whether the literal at a token is one that attackers
// choose so that the application's own test fails: empty or negative.
func (in *inspector) findsNothing(at int) bool {
	token := in.t.At(at)
	if token.Kind == sqltext.Number {
		sign := in.t.At(at - 1)
		return sign.Kind == sqltext.Operator && string(in.t.Source(sign)) == "-" && !in.t.At(at-2).IsName()
	}
	const longest = len(`E'-1234567890'`)
	if token.Kind != sqltext.String || len(in.t.Source(token)) > longest {
		return false
	}
	var buffer [2 * longest]byte
	value := in.t.AppendValue(buffer[:0], token)
	return len(value) == 0 || len(value) > 1 && value[0] == '-' && value[1]-'0' < 10
}

// listsSeveral reports whether a test is an IN with more than one item.
func (in *inspector) listsSeveral(test *sqlsyntax.Node) bool {
	list := &in.nodes[in.nodes[test.Child].Next]
	return test.Op == sqlsyntax.OpIn && list.Kind == sqlsyntax.NodeList && in.nodes[list.Child].Next != 0
}

// isSentinel reports whether an expression is one of the values that stand for "none" or "any": empty, 0 or -1.
func (in *inspector) isSentinel(id sqlsyntax.NodeID) bool {
	return in.isUnset(id) || in.t.Eval(id).Number == -1
}

// uncast returns what an expression is once casts are taken off it.
func (in *inspector) uncast(id sqlsyntax.NodeID) sqlsyntax.NodeID {
	const most = 8
	for range most {
		if in.nodes[id].Kind != sqlsyntax.NodeCast {
			break
		}
		id = in.nodes[id].Child
	}
	return id
}

// unrelated reports whether an expression gives the same for every row, and no bound value is in it.
func unrelated(node *sqlsyntax.Node) bool {
	return node.Uses&(sqlsyntax.UsesRow|sqlsyntax.UsesParam) == 0
}

func (in *inspector) isUnset(id sqlsyntax.NodeID) bool {
	value := in.t.Eval(id)
	return value.Type != sqlsyntax.TypeUnknown && value.Number == 0 && len(value.Text) == 0
}

// largestSwitch is the largest number that a template is taken to use as a switch or a step.
const largestSwitch = 100

// isArbitrary reports whether a node joins two numbers that are too large to be a template's switches.
func (in *inspector) isArbitrary(test *sqlsyntax.Node) bool {
	return min(in.t.Eval(test.Child).Number, in.t.Eval(in.nodes[test.Child].Next).Number) > largestSwitch
}

// contents lends the contents of a string or comment until the next call.
func (in *inspector) contents(token sqltext.Token) []byte {
	in.value = in.t.AppendValue(in.value[:0], token)
	return in.value
}

// isLetter reports whether text is one letter or digit, which nobody needs a code for.
func isLetter(text []byte) bool {
	return len(text) == 1 && (text[0]|0x20-'a' < 26 || text[0]-'0' < 10)
}

// followsLiteral reports whether a string or number stands before an operand's operator.
func (in *inspector) followsLiteral(operand *sqlsyntax.Node) bool {
	before := in.t.At(in.beforeBrackets(operand) - 1).Kind
	return before == sqltext.String || before == sqltext.Number
}

// beforeBrackets returns the token before a node and any brackets that open with it.
func (in *inspector) beforeBrackets(node *sqlsyntax.Node) int {
	const most = 16
	at := int(node.From) - 1
	for in.t.At(at).Kind == sqltext.Open && at > int(node.From)-most {
		at--
	}
	return at
}

// isConstant reports whether an expression is made of literals and ordinary functions alone.
func (in *inspector) isConstant(id sqlsyntax.NodeID) bool {
	return in.nodes[id].Uses&^sqlsyntax.UsesServer == 0 && !in.has(id, ^(holdsValue|ordinary|dissects|codes|decodes))
}

// text lends the contents of a string literal until the next evaluation. It is nil for any other node.
func (in *inspector) text(id sqlsyntax.NodeID) []byte {
	if node := &in.nodes[id]; node.Kind != sqlsyntax.NodeLiteral || in.t.Tokens[node.From].Kind != sqltext.String {
		return nil
	}
	return in.t.Eval(id).Text
}

func (in *inspector) isNull(id sqlsyntax.NodeID) bool {
	node := &in.nodes[in.uncast(id)]
	return node.Kind == sqlsyntax.NodeLiteral && in.t.Tokens[node.From].Is(sqltext.KwNull)
}

// isMany reports whether a count of rows or characters makes heavy work.
func (in *inspector) isMany(id sqlsyntax.NodeID) bool {
	const heavy = 100_000
	return in.t.Eval(id).Number >= heavy
}

// bounds, matches and narrows tell the tests with which a search can close in on a value.
func bounds(test *sqlsyntax.Node) bool {
	return test.Op >= sqlsyntax.OpLess && test.Op <= sqlsyntax.OpGreaterOrEqual
}

func matches(test *sqlsyntax.Node) bool { return isLike(test) || test.Op == sqlsyntax.OpMatch }

func narrows(test *sqlsyntax.Node) bool {
	return bounds(test) || matches(test) || test.Op == sqlsyntax.OpBetween
}

func isLike(test *sqlsyntax.Node) bool {
	return test.Op == sqlsyntax.OpLike || test.Op == sqlsyntax.OpILike
}

func isText(value sqlsyntax.Value, text []byte) bool {
	return value.Type == sqlsyntax.TypeText && bytes.Equal(value.Text, text)
}

// lastTest returns the last operand of an AND, or else the condition itself.
func (in *inspector) lastTest(id sqlsyntax.NodeID) *sqlsyntax.Node {
	node := &in.nodes[id]
	if node.Kind == sqlsyntax.NodeAnd {
		for node = &in.nodes[node.Child]; node.Next != 0; {
			node = &in.nodes[node.Next]
		}
	}
	return node
}

// anyTest reports whether some test of a condition passes a check. Under OR, one in each arm must.
func (in *inspector) anyTest(id sqlsyntax.NodeID, passes func(test *sqlsyntax.Node) bool) bool {
	node := &in.nodes[id]
	if node.Kind != sqlsyntax.NodeAnd && node.Kind != sqlsyntax.NodeOr {
		return id != 0 && passes(node)
	}
	for id = node.Child; id != 0; id = in.nodes[id].Next {
		if in.nodes[id].Truth != sqlsyntax.TruthFalse && in.anyTest(id, passes) == (node.Kind == sqlsyntax.NodeAnd) {
			return node.Kind == sqlsyntax.NodeAnd
		}
	}
	return node.Kind == sqlsyntax.NodeOr
}

// selects reports whether a test picks rows out. One that leaves a few out, such as id > 0, is no filter.
func (in *inspector) selects(test *sqlsyntax.Node) bool {
	switch operand := in.nodes[test.Child].Next; {
	case test.Uses&sqlsyntax.UsesParam != 0:
		return true
	case test.Uses&sqlsyntax.UsesRow == 0, test.Has(sqlsyntax.Judged), test.Op == sqlsyntax.OpIsNull && test.Has(sqlsyntax.Negated):
		return false
	case test.Op == sqlsyntax.OpGreater, test.Op == sqlsyntax.OpGreaterOrEqual, test.Op == sqlsyntax.OpNotEqual:
		return !in.isSentinel(operand)
	default:
		return !matches(test) || !in.t.Eval(operand).IsWildcard(test.Op)
	}
}

// asksForNothing reports whether a test is made to fail: by a constant, or an equality with a value that [inspector.findsNothing].
func (in *inspector) asksForNothing(test *sqlsyntax.Node) bool {
	return test.Truth == sqlsyntax.TruthFalse || test.Truth == sqlsyntax.TruthNull || (test.Op == sqlsyntax.OpEqual || test.Op == sqlsyntax.OpIn) &&
		!test.Has(sqlsyntax.Negated) && !in.listsSeveral(test) && in.findsNothing(int(in.findInputs().before[test.To]))
}

// echoes reports whether a node starts with a value with which an earlier one ends, as when a template writes (a = 5 OR 5 = 0).
func (in *inspector) echoes(test, before *sqlsyntax.Node) bool {
	const nearest = 12
	for _, own := range in.t.Tokens[test.From:min(test.To, test.From+nearest)] {
		for _, other := range in.t.Tokens[max(before.From, before.To-nearest):before.To] {
			if in.t.SameValue(own, other) {
				return true
			}
		}
	}
	return false
}
