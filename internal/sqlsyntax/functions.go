package sqlsyntax

import (
	"bytes"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// maxArguments bounds the calls that are evaluated.
const maxArguments = 16

// arguments are a call's values. Those that it lacks are of unknown type.
type arguments struct {
	values [maxArguments]Value
	count  int
}

// function evaluates a call. Its result may lie in t.values.
type function struct {
	// takes gives the types of the arguments. A null among them gives null.
	takes []Type
	// optional counts those at the end that may be left out.
	optional int
	apply    func(t *Text, a arguments) Value
}

var (
	oneText   = []Type{TypeText}
	oneNumber = []Type{TypeNumber}
	sliced    = []Type{TypeText, TypeNumber, TypeNumber}
)

// functions are the built-in functions that are evaluated on constants.
var functions = map[string]*function{
	"length": {takes: oneText, apply: length}, "char_length": {takes: oneText, apply: length},
	"character_length": {takes: oneText, apply: length}, "octet_length": {takes: oneText, apply: length},
	"lower": {takes: oneText, apply: mapBytes(unicode.ToLower)}, "upper": {takes: oneText, apply: mapBytes(unicode.ToUpper)},
	"reverse": {takes: oneText, apply: reverse}, "ascii": {takes: oneText, apply: ascii}, "chr": {takes: oneNumber, apply: chr},
	"substr": {takes: sliced, optional: 1, apply: substring}, "substring": {takes: sliced, optional: 1, apply: substring},
	"left": {takes: sliced[:2], apply: left}, "right": {takes: sliced[:2], apply: right},
	"abs": {takes: oneNumber, apply: absolute}, "sign": {takes: oneNumber, apply: sign},
	"mod": {takes: sliced[1:], apply: operation(OpModulo)}, "power": {takes: sliced[1:], apply: operation(OpPower)},
	"pow":      {takes: sliced[1:], apply: operation(OpPower)},
	"coalesce": {apply: coalesce}, "nullif": {apply: nullIf}, "concat": {apply: concat},
	"greatest": {apply: extreme(OpGreater)}, "least": {apply: extreme(OpLess)},
}

func (t *Text) pureFunction(name sqltext.Token) *function {
	var buffer [2 * sqltext.MaxName]byte
	return functions[string(t.AppendName(buffer[:0], name))]
}

func (t *Text) evalCall(call *Node, depth int) Value {
	f := t.pureFunction(t.Tokens[call.Name])
	var a arguments
	for id := call.Child; id != 0; id = t.parser.Nodes[id].Next {
		value := t.eval(id, depth)
		if a.count == maxArguments || value.Type == TypeUnknown {
			return Value{}
		}
		a.values[a.count] = value
		a.count++
	}
	if f == nil || a.count < max(len(f.takes)-f.optional, 1) || f.takes != nil && a.count > len(f.takes) {
		return Value{}
	}
	for i, want := range f.takes[:min(a.count, len(f.takes))] {
		if value := a.values[i]; value.Type == TypeNull {
			return value
		} else if value.Type != want || !isWorkable(value.Text) {
			return Value{}
		}
	}
	return f.apply(t, a)
}

func length(_ *Text, a arguments) Value { return number(float64(len(a.values[0].Text)), true) }

func ascii(_ *Text, a arguments) Value { return number(float64(byteAt(a.values[0].Text, 0)), true) }

func absolute(_ *Text, a arguments) Value {
	return number(math.Abs(a.values[0].Number), a.values[0].whole)
}

func sign(_ *Text, a arguments) Value {
	if n := a.values[0].Number; n != 0 {
		return number(math.Copysign(1, n), false)
	}
	return number(0, false)
}

// mapBytes changes a string that is known to be ASCII.
func mapBytes(change func(rune) rune) func(*Text, arguments) Value {
	return func(_ *Text, a arguments) Value {
		text := a.values[0].Text
		for i, b := range text {
			text[i] = byte(change(rune(b)))
		}
		return a.values[0]
	}
}

func reverse(_ *Text, a arguments) Value {
	slices.Reverse(a.values[0].Text)
	return a.values[0]
}

func chr(t *Text, a arguments) Value {
	code, start := a.values[0].Number, len(t.values)
	if code < 1 || code >= utf8.RuneSelf {
		return Value{}
	}
	t.values = append(t.values, byte(code))
	return textValue(t.values[start:])
}

// cut returns bytes [from, to) of a string, as far as it has them.
func cut(v Value, from, to float64) Value {
	size := float64(len(v.Text))
	from = min(max(from, 0), size)
	return textValue(v.Text[int(from):int(min(max(to, from), size))])
}

func substring(_ *Text, a arguments) Value {
	from, to := a.values[1].Number-1, math.Inf(1)
	if a.count == len(sliced) {
		to = from + a.values[2].Number
	}
	return cut(a.values[0], from, to)
}

func left(_ *Text, a arguments) Value {
	n := a.values[1].Number
	if n < 0 {
		n += float64(len(a.values[0].Text))
	}
	return cut(a.values[0], 0, n)
}

func right(_ *Text, a arguments) Value {
	from := -a.values[1].Number
	if from <= 0 {
		from += float64(len(a.values[0].Text))
	}
	return cut(a.values[0], from, math.Inf(1))
}

func operation(op Op) func(*Text, arguments) Value {
	return func(_ *Text, a arguments) Value { return arithmetic(op, a.values[0], a.values[1]) }
}

func coalesce(_ *Text, a arguments) Value {
	for _, value := range a.values[:a.count] {
		if value.Type != TypeNull {
			return a.unified(value)
		}
	}
	return TruthNull.value()
}

// unified returns one of the arguments if they are of one type. Otherwise the
// server converts it, which is not followed here.
func (a *arguments) unified(value Value) Value {
	for _, other := range a.values[:a.count] {
		if other.Type != TypeNull && (other.Type != value.Type || other.whole != value.whole) {
			return Value{}
		}
	}
	return value
}

func nullIf(_ *Text, a arguments) Value {
	switch Compare(OpEqual, a.values[0], a.values[1]) {
	case TruthTrue:
		return TruthNull.value()
	case TruthUnknown:
		return Value{}
	}
	return a.unified(a.values[0])
}

func concat(t *Text, a arguments) Value {
	for i, value := range a.values[:a.count] {
		if a.values[i] = t.asText(value); value.Type == TypeBool || a.values[i].Type == TypeUnknown {
			return Value{}
		}
	}
	start := len(t.values)
	for _, value := range a.values[:a.count] {
		t.values = append(t.values, value.Text...)
	}
	return textValue(t.values[start:])
}

func extreme(beats Op) func(*Text, arguments) Value {
	return func(_ *Text, a arguments) Value {
		best := a.values[0]
		for _, value := range a.values[1:a.count] {
			if truth := Compare(beats, value, best); truth == TruthUnknown {
				return Value{}
			} else if truth == TruthTrue || best.Type == TypeNull {
				best = value
			}
		}
		return a.unified(best)
	}
}

// IsWildcard reports whether the value is a pattern that every string matches under op.
func (v Value) IsWildcard(op Op) bool {
	if v.Type != TypeText {
		return false
	}
	if op == OpMatch {
		return len(bytes.Trim(v.Text, "^.*+%")) == 0
	}
	return len(v.Text) > 0 && len(bytes.Trim(v.Text, "%_")) == 0 && bytes.IndexByte(v.Text, '%') >= 0
}
