package behaviour

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

// number is the value of an expression.
type number struct {
	value float64
	// relative means that value is added to what the column holds.
	relative bool
	null     bool
	unknown  string
}

func unknown(why string) number { return number{unknown: why} }

// parameter is a bound value, or an argument of EXECUTE that has been evaluated.
type parameter struct {
	proxy.Value
	argument *number
}

func (r *reader) bind(values proxy.Values) {
	r.streamed = values.Streamed
	for value := range values.All {
		r.parameters = append(r.parameters, parameter{Value: value})
	}
}

func (r reader) arguments() (arguments []parameter) {
	items, _ := r.row()
	for _, item := range items {
		arguments = append(arguments, parameter{argument: new(item.evaluate(""))})
	}
	return arguments
}

// evaluate works out arithmetic on literals and parameters. If column is given,
// adding to it or taking from it counts as the size of the change.
func (r reader) evaluate(column string) number {
	e := evaluator{reader: r, column: column}
	n := e.sum(0)
	if e.At(e.from).Is(sqltext.KwAs) {
		e.from += 2
	}
	if e.from != e.to && n.unknown == "" {
		return unknown(whyComputed)
	}
	if n.relative {
		n.value = math.Abs(n.value)
	}
	return n
}

// evaluator consumes tokens by moving from.
type evaluator struct {
	reader
	column string
}

// operator consumes and returns the next token if it is one of the given operators.
func (e *evaluator) operator(among string) byte {
	token := e.At(e.from)
	if e.from >= e.to || token.Kind != sqltext.Operator || token.End-token.Start != 1 || strings.IndexByte(among, e.SQL[token.Start]) < 0 {
		return 0
	}
	e.from++
	return e.SQL[token.Start]
}

func (e *evaluator) sum(depth int) number {
	n := e.product(depth)
	for op := e.operator("+-"); op != 0; op = e.operator("+-") {
		n = combine(n, op, e.product(depth))
	}
	return n
}

func (e *evaluator) product(depth int) number {
	n := e.signed(depth)
	for op := e.operator("*/"); op != 0; op = e.operator("*/") {
		n = combine(n, op, e.signed(depth))
	}
	return n
}

func combine(a number, op byte, b number) number {
	switch {
	case a.unknown != "" || b.unknown != "":
		return unknown(max(a.unknown, b.unknown))
	case a.null || b.null:
		return number{null: true}
	case op == '+' && (!a.relative || !b.relative):
		return number{value: a.value + b.value, relative: a.relative || b.relative}
	case op == '-' && !b.relative:
		return number{value: a.value - b.value, relative: a.relative}
	case op == '*' && !a.relative && !b.relative:
		return number{value: a.value * b.value}
	case op == '/' && !a.relative && !b.relative:
		return number{value: a.value / b.value}
	}
	return unknown(whyComputed)
}

func (e *evaluator) signed(depth int) number {
	if depth > maxNesting || e.from >= e.to {
		return unknown(whyComputed)
	}
	if sign := e.operator("+-"); sign != 0 {
		return combine(number{}, sign, e.signed(depth+1))
	}
	n := e.operand(depth)
	for e.At(e.from).Kind == sqltext.Cast {
		n = e.cast(n)
	}
	return n
}

// numericTypes are those to which a cast changes a number by rounding at most.
var numericTypes = map[string]uint32{
	"smallint": pgtype.Int2OID, "int2": pgtype.Int2OID, "int": pgtype.Int4OID, "integer": pgtype.Int4OID, "int4": pgtype.Int4OID,
	"bigint": pgtype.Int8OID, "int8": pgtype.Int8OID, "real": pgtype.Float4OID, "float4": pgtype.Float4OID,
	"float": pgtype.Float8OID, "float8": pgtype.Float8OID, "double": pgtype.Float8OID,
	"numeric": pgtype.NumericOID, "decimal": pgtype.NumericOID, "money": moneyOID,
}

const moneyOID = 790

// cast consumes :: or AS, and the type after it.
func (e *evaluator) cast(n number) number {
	if numericTypes[e.NameAt(e.from+1)] == 0 {
		n = unknown(whyComputed)
	}
	if e.from += 2; e.At(e.from).Is(sqltext.KwPrecision) {
		e.from++
	}
	if modifiers, rest := e.row(); modifiers != nil {
		e.from = rest.from
	}
	return n
}

func (e *evaluator) operand(depth int) number {
	token := e.Tokens[e.from]
	e.from++
	switch {
	case token.Kind == sqltext.Number || token.Kind == sqltext.String && token.Flags&sqltext.Bits == 0:
		return parseNumber(e.AppendValue(nil, token))
	case token.Kind == sqltext.Param:
		return e.parameter(token)
	case token.Is(sqltext.KwNull) || token.Is(sqltext.KwDefault):
		return number{null: true}
	case token.Is(sqltext.KwCast) && e.At(e.from).Kind == sqltext.Open:
		return e.signed(depth + 1)
	case token.Kind == sqltext.Open:
		n := e.sum(depth + 1)
		if e.At(e.from).Is(sqltext.KwAs) {
			n = e.cast(n)
		}
		if e.from++; e.At(e.from-1).Kind == sqltext.Close || n.unknown != "" {
			return n
		}
	case token.IsName() && e.column != "":
		owner := e.alias
		for ; e.At(e.from).Kind == sqltext.Dot; e.from += 2 {
			owner = e.NameAt(e.from - 1)
		}
		if e.NameAt(e.from-1) == e.column && (owner == e.alias || owner == "excluded" && e.upsert) {
			// The row that ON CONFLICT turned away has been read already.
			return number{relative: true, null: owner != e.alias}
		}
	}
	return unknown(whyComputed)
}

func (e *evaluator) parameter(token sqltext.Token) number {
	place, err := strconv.Atoi(string(e.SQL[token.Start+1 : token.End]))
	switch {
	case e.streamed:
		return unknown(whyStreamed)
	case err != nil || place < 1 || place > len(e.parameters):
		return number{null: true}
	}
	p := e.parameters[place-1]
	switch {
	case p.argument != nil:
		return *p.argument
	case p.Data == nil:
		return number{null: true}
	case !p.Binary:
		return parseNumber(p.Data)
	}
	if next := e.At(e.from); p.Type == 0 && (next.Kind == sqltext.Cast || next.Is(sqltext.KwAs)) {
		p.Type = numericTypes[e.NameAt(e.from+1)]
	}
	return decodeNumber(p.Data, p.Type)
}

func parseNumber(data []byte) number {
	text := strings.ReplaceAll(strings.TrimSpace(string(data)), "_", "")
	value, err := strconv.ParseFloat(text, 64)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return number{value: value}
	}
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil { // 0x, 0o and 0b
		return number{value: float64(whole)}
	}
	return unknown(whyNoNumber)
}

// decodeNumber reads a value in binary format. oid is 0 if the client left the type to the server.
func decodeNumber(data []byte, oid uint32) number {
	if oid == 0 {
		if oid = guessType(data); oid == 0 {
			return unknown(whyUntyped)
		}
	}
	switch size := len(data); {
	case oid == pgtype.Int2OID && size == 2:
		return number{value: float64(int16(binary.BigEndian.Uint16(data)))}
	case oid == pgtype.Int4OID && size == 4:
		return number{value: float64(int32(binary.BigEndian.Uint32(data)))}
	case oid == pgtype.Int8OID && size == 8:
		return number{value: float64(int64(binary.BigEndian.Uint64(data)))}
	case oid == pgtype.Float4OID && size == 4:
		return number{value: float64(math.Float32frombits(binary.BigEndian.Uint32(data)))}
	case oid == pgtype.Float8OID && size == 8:
		return number{value: math.Float64frombits(binary.BigEndian.Uint64(data))}
	case oid == pgtype.NumericOID && size >= 8 && size == 8+2*int(binary.BigEndian.Uint16(data)):
		return decodeNumeric(data)
	}
	return unknown(whyNoNumber)
}

// guessType goes by size. It returns 0 for what may be a positive float, whose
// exponent would make a huge integer. A negative one is negative either way.
func guessType(data []byte) uint32 {
	const numericZero, smallestExponent = 0x0000_ffff_0000, 0x30
	switch size := len(data); {
	case size == 2:
		return pgtype.Int2OID
	case size != 4 && size != 8 || size == 8 && binary.BigEndian.Uint64(data)>>16 == numericZero:
		return pgtype.NumericOID
	case int8(data[0]) >= smallestExponent:
		return 0
	case size == 4:
		return pgtype.Int4OID
	}
	return pgtype.Int8OID
}

// decodeNumeric reads a count, a weight, a sign, a scale, and digits in base 10,000.
func decodeNumeric(data []byte) number {
	const negative = 0x4000
	weight, sign := int(int16(binary.BigEndian.Uint16(data[2:]))), binary.BigEndian.Uint16(data[4:])
	if sign != 0 && sign != negative {
		return number{value: math.NaN()}
	}
	var value float64
	for digits := data[8:]; len(digits) > 0; digits, weight = digits[2:], weight-1 {
		if digit := binary.BigEndian.Uint16(digits); digit != 0 {
			value += float64(digit) * math.Pow10(4*weight)
		}
	}
	if sign == negative {
		value = -value
	}
	return number{value: value}
}
