package behaviour

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

// number is the value of an expression.
type number struct {
	value   float64
	null    bool
	unknown string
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
	if r.At(r.to - 2).Is(sqltext.KwAs) {
		r.to -= 2
	}
	if r.from+1 == r.to && r.At(r.from).Is(sqltext.KwDefault) {
		return number{null: true}
	}
	// The statement's own tree has no nodes for most values of a long list.
	t := &r.expression
	if r.steps -= r.to - r.from; r.from >= r.to || r.steps < 0 || t.Lex(r.SQL[r.At(r.from).Start:r.At(r.to-1).End], r.Dialect) != nil {
		return unknown(whyComputed)
	}
	tree := t.Tree()
	e := evaluation{reader: r, nodes: tree.Nodes, column: column}
	block := &e.nodes[e.nodes[tree.Roots[0]].Child]
	if e.root = block.Child; !e.spansAll(&e.nodes[e.root]) {
		return unknown(whyComputed)
	}
	switch value := t.EvalWith(e.root, e.given); {
	case e.unknown != "" || value.Type != sqlsyntax.TypeNumber && value.Type != sqlsyntax.TypeNull:
		return unknown(cmp.Or(e.unknown, whyComputed))
	case e.relative:
		return number{value: math.Abs(value.Number), null: value.Type == sqlsyntax.TypeNull}
	default:
		return number{value: value.Number, null: value.Type == sqlsyntax.TypeNull}
	}
}

// evaluation gives the evaluator what it cannot read from an expression's text.
type evaluation struct {
	reader
	nodes  []sqlsyntax.Node
	root   sqlsyntax.NodeID
	column string
	// relative is set once the column has been met, which counts as 0.
	relative bool
	casts    int
	unknown  string
}

// spansAll reports whether a node is the whole expression, but for brackets.
func (e *evaluation) spansAll(node *sqlsyntax.Node) bool {
	tokens := e.expression.Tokens
	return node.To > 0 && node.Next == 0 && len(tokens) == int(node.From+node.To) &&
		!slices.ContainsFunc(tokens[:node.From], func(token sqltext.Token) bool { return token.Kind != sqltext.Open })
}

func (e *evaluation) given(id sqlsyntax.NodeID) (sqlsyntax.Value, bool) {
	t, node, n := &e.expression, &e.nodes[id], unknown(whyComputed)
	switch token := t.At(int(node.From)); node.Kind {
	case sqlsyntax.NodeChain, sqlsyntax.NodePrefix:
		return sqlsyntax.Value{}, false
	case sqlsyntax.NodeCast:
		if oid := e.castType(node); oid == 0 {
			break
		} else if oid != moneyOID && t.At(int(node.Name)+1).Kind != sqltext.Open {
			return sqlsyntax.Value{}, false
		}
		if e.casts++; e.casts <= maxCasts {
			return t.EvalWith(node.Child, e.given), true
		}
	case sqlsyntax.NodeLiteral:
		if _, whole, _ := sqltext.ExactNumber(t.Source(token)); whole && id != e.root || token.Is(sqltext.KwNull) {
			return sqlsyntax.Value{}, false // whole numbers divide as the server's do
		} else if token.IsLiteral() && token.Flags&sqltext.Bits == 0 {
			n = parseNumber(t.AppendValue(nil, token))
		}
	case sqlsyntax.NodeParam:
		n = e.parameter(t.Source(token), e.castType(&e.nodes[node.Parent]))
	case sqlsyntax.NodeColumn:
		n = e.ownColumn(node)
	}
	if e.unknown = max(e.unknown, n.unknown); n.null {
		return sqlsyntax.Value{Type: sqlsyntax.TypeNull}, true
	}
	return sqlsyntax.Value{Type: sqlsyntax.TypeNumber, Number: n.value}, true
}

// ownColumn reads the column that is being set, which may be one term of a sum.
func (e *evaluation) ownColumn(node *sqlsyntax.Node) number {
	t, owner := &e.expression, e.alias
	if node.Name > node.From {
		owner = t.NameAt(int(node.Name) - 2)
	}
	switch {
	case e.column == "" || t.NameAt(int(node.Name)) != e.column:
		return unknown(whyComputed)
	case owner != e.alias && owner == "excluded" && e.upsert:
		return number{null: true} // the row that ON CONFLICT turned away has been read already
	case owner != e.alias || e.relative:
		return unknown(whyComputed)
	}
	for e.relative = true; node != &e.nodes[e.root]; node = &e.nodes[node.Parent] {
		parent := &e.nodes[node.Parent]
		second := e.nodes[e.nodes[parent.Child].Next].Join
		if adds := (second == sqlsyntax.OpAdd || second == sqlsyntax.OpSubtract) && node.Join != sqlsyntax.OpSubtract; !adds && parent.Kind != sqlsyntax.NodeCast {
			return unknown(whyComputed)
		}
	}
	return number{}
}

// numericTypes are those to which a cast changes a number by rounding at most.
var numericTypes = map[string]uint32{
	"smallint": pgtype.Int2OID, "int2": pgtype.Int2OID, "int": pgtype.Int4OID, "integer": pgtype.Int4OID, "int4": pgtype.Int4OID,
	"bigint": pgtype.Int8OID, "int8": pgtype.Int8OID, "real": pgtype.Float4OID, "float4": pgtype.Float4OID,
	"float": pgtype.Float8OID, "float8": pgtype.Float8OID, "double": pgtype.Float8OID,
	"numeric": pgtype.NumericOID, "decimal": pgtype.NumericOID, "money": moneyOID,
}

const moneyOID = 790

// castType returns the numeric type that a node casts to, or 0.
func (e *evaluation) castType(node *sqlsyntax.Node) uint32 {
	if node.Kind != sqlsyntax.NodeCast {
		return 0
	}
	return numericTypes[e.expression.NameAt(int(node.Name))]
}

func (e *evaluation) parameter(name []byte, castTo uint32) number {
	place, err := strconv.Atoi(string(name[1:]))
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
	p.Type = cmp.Or(p.Type, castTo)
	value, err := p.BinaryNumber()
	if err != nil {
		return unknown(err.Error())
	}
	return number{value: value}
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
