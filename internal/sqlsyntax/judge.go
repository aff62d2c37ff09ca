package sqlsyntax

import (
	"bytes"
	"cmp"
	"math"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func truthOf(b bool) Truth {
	if b {
		return TruthTrue
	}
	return TruthFalse
}

func (v Truth) not() Truth {
	if v == TruthTrue || v == TruthFalse {
		return truthOf(v == TruthFalse)
	}
	return v
}

func (v Truth) or(w Truth) Truth {
	switch {
	case v == TruthTrue || w == TruthTrue:
		return TruthTrue
	case v == TruthUnknown || w == TruthUnknown:
		return TruthUnknown
	case v == TruthNull || w == TruthNull:
		return TruthNull
	}
	return TruthFalse
}

func (v Truth) and(w Truth) Truth { return v.not().or(w.not()).not() }

// condition judges a constant that stands where a condition does, such as '1' or (SELECT true).
func (p *parser) condition(id NodeID) NodeID {
	if node := &p.Nodes[id]; id != 0 && node.Uses == 0 && !node.isLogic() {
		node.Truth = p.t.Eval(id).truth()
		node.Marks |= Judged
	}
	return id
}

// isLogic reports whether the node's truth was worked out when it was read.
func (n *Node) isLogic() bool { return n.Kind >= NodeTest && n.Kind <= NodeOr || n.Has(Judged) }

// combine works out an AND or OR from its operands.
func (p *parser) combine(id NodeID) {
	node := &p.Nodes[id]
	truth := truthOf(node.Kind == NodeAnd)
	for child := node.Child; child != 0; child = p.Nodes[child].Next {
		if operand := p.Nodes[p.condition(child)].Truth; node.Kind == NodeAnd {
			truth = truth.and(operand)
		} else {
			truth = truth.or(operand)
		}
	}
	node.Truth = truth
}

func (p *parser) judgeTest(id NodeID) {
	test := &p.Nodes[id]
	left := &p.Nodes[test.Child]
	right := &p.Nodes[left.Next]
	if left.Kind == NodeColumn && right.Kind == NodeColumn && (left.Name == left.From || right.Name == right.From) {
		p.looseJoins++
	}
	if test.Uses == 0 {
		p.t.values = p.t.values[:0]
		test.Truth = p.t.constantTest(test)
	}
	if test.Truth == TruthUnknown {
		test.Truth = p.t.reflexiveTest(test)
	}
	if test.Has(Negated) {
		test.Truth = test.Truth.not()
	}
	if test.Uses == 0 || test.Truth != TruthUnknown {
		test.Marks |= Judged
	}
}

// reflexiveTest judges a test of something against itself, leaving nulls aside.
func (t *Text) reflexiveTest(test *Node) Truth {
	nodes := t.parser.Nodes
	left := &nodes[test.Child]
	right := &nodes[left.Next]
	if test.Op == OpIn && right.Kind == NodeList {
		right = &nodes[right.Child]
	}
	if right.Kind != left.Kind || right.Uses != left.Uses || left.Next == 0 || !t.SameText(left, right) {
		return TruthUnknown
	}
	switch test.Op {
	case OpEqual, OpLessOrEqual, OpGreaterOrEqual, OpLike, OpILike, OpIn:
		return TruthTrue
	case OpNotEqual, OpLess, OpGreater, OpDistinct:
		return TruthFalse
	case OpBetween:
		if t.SameText(left, &nodes[right.Next]) {
			return TruthTrue
		}
	}
	return TruthUnknown
}

// constantTest evaluates a test of constants, without its NOT.
func (t *Text) constantTest(test *Node) Truth {
	nodes := t.parser.Nodes
	left, second := t.eval(test.Child, 0), nodes[test.Child].Next
	if operand := &nodes[test.Child]; left.Type == TypeUnknown {
		// A literal is not null, whatever type it is cast to.
		if test.Op == OpIsNull && operand.Kind == NodeCast && t.Tokens[nodes[operand.Child].From].Kind == sqltext.String &&
			nodes[operand.Child].Kind == NodeLiteral {
			return TruthFalse
		}
		return TruthUnknown
	}
	switch right := &nodes[second]; {
	case test.Op == OpIsNull:
		return truthOf(left.Type == TypeNull)
	case test.Op == OpIsTrue && left.truth() != TruthUnknown:
		return truthOf(left.truth() == TruthTrue)
	case test.Op == OpIsFalse && left.truth() != TruthUnknown:
		return truthOf(left.truth() == TruthFalse)
	case test.Op == OpBetween:
		low, high := t.eval(second, 0), t.eval(right.Next, 0)
		truth := Compare(OpGreaterOrEqual, left, low).and(Compare(OpLessOrEqual, left, high))
		if test.Has(Symmetric) {
			return truth.or(Compare(OpGreaterOrEqual, left, high).and(Compare(OpLessOrEqual, left, low)))
		}
		return truth
	case right.Next != 0:
		return TruthUnknown // LIKE ... ESCAPE
	case test.Op == OpIn && right.Kind == NodeList:
		return t.compareEach(OpEqual, left, right, false)
	case test.Op == OpIn:
		return Compare(OpEqual, left, t.eval(second, 0))
	case right.Kind == NodeQuantifier && !test.Has(Negated) && nodes[right.Child].Kind == NodeList:
		elements := &nodes[nodes[right.Child].Child]
		return t.compareEach(test.Op, left, elements, t.Tokens[right.Name].Is(sqltext.KwAll))
	}
	return Compare(test.Op, left, t.eval(second, 0))
}

// compareEach tests a value against any, or all, of a list.
func (t *Text) compareEach(op Op, left Value, list *Node, all bool) Truth {
	if list.Kind != NodeList || len(left.Text) > maxWorkedText {
		return TruthUnknown
	}
	truth := truthOf(all)
	if list.Has(Abridged) {
		truth = TruthUnknown
	}
	for item := list.Child; item != 0; item = t.parser.Nodes[item].Next {
		if one := Compare(op, left, t.eval(item, 0)); all {
			truth = truth.and(one)
		} else {
			truth = truth.or(one)
		}
	}
	return truth
}

// Compare applies a comparison, LIKE or IS DISTINCT FROM to two values.
func Compare(op Op, a, b Value) Truth {
	switch {
	case a.Type == TypeUnknown || b.Type == TypeUnknown:
		return TruthUnknown
	case op == OpDistinct && (a.Type == TypeNull || b.Type == TypeNull):
		return truthOf(a.Type != b.Type)
	case a.Type == TypeNull || b.Type == TypeNull:
		return TruthNull
	case op == OpLike || op == OpILike:
		return like(a, b, op == OpILike)
	}
	order, known := orderOf(a, b, op != OpEqual && op != OpNotEqual && op != OpDistinct)
	switch {
	case !known:
		return TruthUnknown
	case op == OpEqual:
		return truthOf(order == 0)
	case op == OpNotEqual, op == OpDistinct:
		return truthOf(order != 0)
	case op == OpLess:
		return truthOf(order < 0)
	case op == OpLessOrEqual:
		return truthOf(order <= 0)
	case op == OpGreater:
		return truthOf(order > 0)
	case op == OpGreaterOrEqual:
		return truthOf(order >= 0)
	}
	return TruthUnknown
}

// orderOf compares two values. An answer that hangs on the server's collation,
// on the padding of char(n) or on rounding is not known.
func orderOf(a, b Value, ranked bool) (order int, known bool) {
	if a.Type == TypeText && b.Type == TypeText {
		order = bytes.Compare(a.Text, b.Text)
		padded := bytes.Equal(bytes.TrimRight(a.Text, " "), bytes.TrimRight(b.Text, " "))
		return order, order == 0 || !padded && (!ranked || sortsByBytes(a.Text) && sortsByBytes(b.Text))
	}
	if a, b = a.as(b.Type), b.as(a.Type); a.Type != b.Type || a.Type == TypeUnknown {
		return 0, false
	}
	const rounding = 1e-9
	gap := math.Abs(a.Number - b.Number)
	return cmp.Compare(a.Number, b.Number), gap == 0 || a.whole && b.whole || gap > rounding*math.Abs(a.Number)
}

// sortsByBytes reports whether every usual collation orders the text as its bytes do.
func sortsByBytes(text []byte) bool {
	for _, b := range text {
		if b-'a' >= 26 && b-'0' >= 10 {
			return false
		}
	}
	return true
}

func like(subject, pattern Value, fold bool) Truth {
	text, want := subject.Text, pattern.Text
	if subject.Type != TypeText || pattern.Type != TypeText || !isWorkable(text) || !isWorkable(want) ||
		bytes.IndexByte(want, '\\') >= 0 {
		return TruthUnknown
	}
	// On a mismatch, the last % takes one more byte.
	i, j, star, resume := 0, 0, -1, 0
	for i < len(text) {
		switch next := byteAt(want, j); {
		case next == '%':
			j++
			star, resume = j, i
		case j < len(want) && (next == '_' || next == text[i] || fold && bytes.EqualFold(want[j:j+1], text[i:i+1])):
			i, j = i+1, j+1
		case star >= 0:
			resume++
			i, j = resume, star
		default:
			return TruthFalse
		}
	}
	return truthOf(len(bytes.TrimLeft(want[j:], "%")) == 0)
}
