package sqlsyntax

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Type is the type of a [Value].
type Type uint8

// The types.
const (
	TypeUnknown Type = iota
	TypeNull
	TypeBool
	TypeNumber
	TypeText
)

// Value is what a constant expression gives.
type Value struct {
	Text   []byte
	Number float64 // 0 or 1 for a boolean
	Type   Type
	whole  bool // of an integer type, so that division truncates
}

const (
	// maxEvalDepth bounds the nesting that is evaluated. A deeper constant is
	// of unknown value, which nothing takes for false.
	maxEvalDepth = 32
	// maxWorkedText bounds the strings that are matched or taken apart.
	maxWorkedText = 256
	// maxExact is where float64 stops telling whole numbers apart.
	maxExact = 1 << 53
)

func number(n float64, whole bool) Value {
	if math.IsNaN(n) || math.Abs(n) >= maxExact {
		return Value{}
	}
	return Value{Type: TypeNumber, Number: n, whole: whole}
}

func textValue(text []byte) Value { return Value{Type: TypeText, Text: text} }

func (v Truth) value() Value {
	return [...]Value{
		TruthTrue:  {Type: TypeBool, Number: 1, whole: true},
		TruthFalse: {Type: TypeBool, whole: true},
		TruthNull:  {Type: TypeNull},
	}[v]
}

func (v Value) truth() Truth {
	switch v = v.as(TypeBool); v.Type {
	case TypeBool:
		return truthOf(v.Number != 0)
	case TypeNull:
		return TruthNull
	}
	return TruthUnknown
}

// as reads a string as the server does where it wants a number or a boolean.
func (v Value) as(want Type) Value {
	if v.Type != TypeText || want != TypeNumber && want != TypeBool {
		return v
	}
	text := bytes.TrimSpace(v.Text)
	if want == TypeNumber {
		return parseNumber(text)
	}
	for i, word := range [...]string{"true", "false", "yes", "no", "on", "off", "1", "0"} {
		if len(text) > 0 && len(text) <= len(word) && sqltext.EqualFold(text, word[:len(text)]) {
			return truthOf(i%2 == 0).value()
		}
	}
	return Value{}
}

func parseNumber(text []byte) Value {
	if n, whole, ok := sqltext.ExactNumber(text); ok {
		return number(n, whole)
	}
	return Value{}
}

// Eval returns the value of a node of [Text.Tree], which is unknown unless the
// node is a constant. Its Text is lent until the next call.
func (t *Text) Eval(id NodeID) Value {
	t.values = t.values[:0]
	return t.eval(id, 0)
}

// EvalWith is [Text.Eval] for a caller that knows more than the text does, such
// as its parameters. Given is asked about each node first.
func (t *Text) EvalWith(id NodeID, given func(NodeID) (Value, bool)) Value {
	outer := t.given
	t.given = given
	defer func() { t.given = outer }()
	return t.eval(id, 0)
}

func (t *Text) eval(id NodeID, depth int) Value {
	node := &t.parser.Nodes[id]
	if t.given != nil {
		if value, known := t.given(id); known {
			return value
		}
	}
	if node.isLogic() && node.Kind != NodeLiteral {
		return node.Truth.value()
	}
	if depth++; id == 0 || node.Uses != 0 && t.given == nil || depth > maxEvalDepth {
		return Value{}
	}
	switch node.Kind {
	case NodeLiteral:
		return t.literal(t.Tokens[node.From])
	case NodeCast:
		return t.cast(t.eval(node.Child, depth), node)
	case NodePrefix:
		if node.Op == OpAdd || node.Op == OpSubtract {
			return arithmetic(node.Op, number(0, true), t.eval(node.Child, depth))
		}
	case NodeChain:
		return t.evalChain(node, depth)
	case NodeCase:
		return t.evalCase(node, depth)
	case NodeCall:
		return t.evalCall(node, depth)
	case NodeQuery:
		return t.evalQuery(node, depth)
	case NodeExists:
		if item, filter := t.soleItem(&t.parser.Nodes[node.Child]); item != 0 {
			return truthOf(filter == TruthTrue).value()
		}
	}
	return Value{}
}

func (t *Text) literal(token sqltext.Token) Value {
	switch {
	case token.Kind == sqltext.Number:
		return parseNumber(t.Source(token))
	case token.Word == sqltext.KwNull:
		return TruthNull.value()
	case token.Kind == sqltext.Bare:
		return truthOf(token.Word == sqltext.KwTrue).value()
	case token.Flags&sqltext.Bits != 0:
		return Value{}
	}
	start := len(t.values)
	t.values = t.AppendValue(t.values, token)
	return textValue(t.values[start:])
}

// SameValue reports whether two tokens are literals of one value, however they are spelled.
func (t *Text) SameValue(a, b sqltext.Token) bool {
	if !a.IsValue() || !b.IsValue() || a.Kind != b.Kind {
		return false
	}
	t.values = t.values[:0]
	return Compare(OpDistinct, t.literal(a), t.literal(b)) == TruthFalse
}

// CastType returns the type that a cast gives, and whether it is one of whole numbers.
func (t *Text) CastType(cast *Node) (_ Type, whole bool) {
	var buffer [2 * sqltext.MaxName]byte
	if next := t.At(int(cast.Name) + 1); !t.Tokens[cast.Name].IsName() || next.Kind == sqltext.OpenBracket || next.Is(sqltext.KwArray) {
		return TypeUnknown, false
	}
	switch string(t.AppendName(buffer[:0], t.Tokens[cast.Name])) {
	case "int", "integer", "int2", "int4", "int8", "smallint", "bigint":
		return TypeNumber, true
	case "numeric", "decimal", "dec", "real", "float", "float4", "float8", "double":
		return TypeNumber, false
	case "bool", "boolean":
		return TypeBool, false
	case "text", "varchar", "name":
		return TypeText, false
	}
	return TypeUnknown, false
}

func (t *Text) cast(v Value, cast *Node) Value {
	to, whole := t.CastType(cast)
	switch sized := t.At(int(cast.Name)+1).Kind == sqltext.Open; {
	case v.Type == TypeNull:
		return v
	case to == TypeUnknown, sized:
		return Value{}
	case to == TypeText:
		return t.asText(v)
	}
	switch v = v.as(to); {
	case v.Type == TypeUnknown:
		return v
	case to == TypeBool:
		return truthOf(v.Number != 0).value()
	case whole && math.Mod(math.Abs(v.Number), 1) == 0.5:
		return Value{} // numeric and float round a half differently
	case whole:
		return number(math.Round(v.Number), true)
	}
	return number(v.Number, false)
}

func (t *Text) asText(v Value) Value {
	start := len(t.values)
	switch {
	case v.Type == TypeBool:
		t.values = strconv.AppendBool(t.values, v.Number != 0)
	case v.Type != TypeNumber:
		return v
	case v.whole:
		t.values = strconv.AppendInt(t.values, int64(v.Number), 10)
	default:
		return Value{}
	}
	return textValue(t.values[start:])
}

func (t *Text) evalChain(chain *Node, depth int) Value {
	nodes := t.parser.Nodes
	start := len(t.values)
	result := t.eval(chain.Child, depth)
	for id := nodes[chain.Child].Next; id != 0 && result.Type != TypeUnknown; id = nodes[id].Next {
		if op := nodes[id].Join; op != OpConcat {
			result = arithmetic(op, result, t.eval(id, depth))
			continue
		}
		result = t.settle(start, t.asText(result))
		right := t.asText(t.eval(id, depth))
		if result.Type != TypeText || right.Type != TypeText {
			result = Value{Type: min(result.Type, right.Type)}
			continue
		}
		t.settle(start+len(result.Text), right)
		result = textValue(t.values[start:])
	}
	return result
}

// settle moves a value's text to t.values[start:], so that a long concatenation grows in place.
func (t *Text) settle(start int, v Value) Value {
	if end := start + len(v.Text); len(v.Text) > 0 && end <= len(t.values) && &v.Text[0] == &t.values[start] {
		t.values = t.values[:end]
	} else {
		t.values = append(t.values[:start], v.Text...)
	}
	v.Text = t.values[start:]
	return v
}

func arithmetic(op Op, a, b Value) Value {
	a, b = a.as(TypeNumber), b.as(TypeNumber)
	if a.Type != TypeNumber || b.Type != TypeNumber {
		if min(a.Type, b.Type) == TypeNull && op != OpOther {
			return TruthNull.value()
		}
		return Value{}
	}
	x, y, whole := a.Number, b.Number, a.whole && b.whole
	exact := x == math.Trunc(x) && y == math.Trunc(y)
	switch {
	case op == OpMultiply:
		return number(x*y, whole)
	case op == OpDivide && whole:
		return number(math.Trunc(x/y), true)
	case op == OpDivide:
		return number(x/y, false)
	case op == OpPower:
		return number(math.Pow(x, y), false)
	case op == OpModulo && exact:
		return number(math.Mod(x, y), whole)
	case op == OpSubtract:
		y = -y
	case op != OpAdd:
		return Value{}
	}
	// Fractions that cancel leave only their rounding errors.
	const cancelled = 1e-6
	if !exact && math.Abs(x+y) < cancelled*math.Abs(x) {
		return Value{}
	}
	return number(x+y, whole)
}

func (t *Text) evalCase(node *Node, depth int) Value {
	nodes := t.parser.Nodes
	subject, matched := TruthTrue.value(), false
	for id := node.Child; id != 0; id = nodes[id].Next {
		switch join := nodes[id].Join; {
		case join == OpNone:
			subject = t.eval(id, depth)
		case join == OpWhen && len(subject.Text) <= maxWorkedText:
			truth := Compare(OpEqual, subject, t.eval(id, depth))
			if truth == TruthUnknown {
				return Value{}
			}
			matched = truth == TruthTrue
		case join == OpWhen:
			return Value{}
		case matched || join == OpElse:
			return t.eval(id, depth)
		}
	}
	return TruthNull.value()
}

func (t *Text) evalQuery(query *Node, depth int) Value {
	item, filter := t.soleItem(query)
	if item != 0 && filter != TruthTrue {
		return TruthNull.value()
	}
	return t.eval(item, depth)
}

// soleItem returns the item of a query that selects one constant, and what its
// WHERE gives. It returns 0 for any other query.
func (t *Text) soleItem(query *Node) (item NodeID, filter Truth) {
	nodes := t.parser.Nodes
	block := &nodes[query.Child]
	first := &nodes[block.Child]
	if query.Kind != NodeQuery || block.Next != 0 || first.Clause != ClauseSelect && first.Clause != ClauseValues {
		return 0, TruthUnknown
	}
	switch where := &nodes[first.Next]; {
	case first.Next == 0:
		return block.Child, TruthTrue
	case where.Clause == ClauseWhere && where.Next == 0 && where.Truth != TruthUnknown:
		return block.Child, where.Truth
	}
	return 0, TruthUnknown
}

// isWorkable reports whether a string is short, and has one character to a byte.
func isWorkable(text []byte) bool {
	return len(text) <= maxWorkedText && bytes.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) < 0
}

// byteAt returns text[i], or 0 past the end.
func byteAt(text []byte, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}
