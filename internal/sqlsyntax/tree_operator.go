package sqlsyntax

import "github.com/pgmoat/pgmoat/internal/sqltext"

// How tightly operators bind, as in the server's grammar.
const (
	bindsNothing = iota
	bindsOr
	bindsAnd
	bindsNot
	bindsIs
	bindsComparison
	bindsLike
	bindsOther
	bindsSum
	bindsProduct
	bindsPower
	bindsModifier
	bindsSign
)

// infix is an operator that follows an operand.
type infix struct {
	op      Op
	binds   uint8
	size    uint8 // in tokens
	negated bool
}

// expression reads operands joined by operators that bind tighter than floor.
func (p *parser) expression(floor uint8) NodeID {
	if !p.enter() {
		return 0
	}
	from := p.pos
	left := p.operand()
	for left != 0 && p.pos < len(p.tokens) {
		next := p.infix()
		if next.binds <= floor {
			break
		}
		switch {
		case next.op == OpNone:
			left = p.modifier(from, left, next)
		case next.op <= OpIsOther:
			left = p.test(from, left, next)
		default:
			left = p.chain(from, left, next)
		}
	}
	p.depth--
	return left
}

func (p *parser) infix() infix {
	switch token := p.peek(0); token.Kind {
	case sqltext.Operator:
		return symbolInfix(p.t.SQL[token.Start:token.End])
	case sqltext.Cast, sqltext.OpenBracket, sqltext.Dot:
		return infix{binds: bindsSign + 1}
	case sqltext.Bare:
		if found := p.wordInfix(token.Word); found.binds != bindsNothing {
			return found
		}
		if token.Word.Role() != sqltext.RoleName || token.Word == sqltext.KwLoop || token.Word == sqltext.KwEscape {
			return infix{}
		}
		fallthrough
	case sqltext.String:
		// Unknown syntax must not end a filter, or it would hide an OR behind it.
		if p.clause.Filters() {
			return infix{binds: bindsModifier, size: 1}
		}
	}
	return infix{}
}

func symbolInfix(symbol []byte) infix {
	found := infix{op: OpOther, binds: bindsOther, size: 1}
	switch string(symbol) {
	case "=":
		found.op, found.binds = OpEqual, bindsComparison
	case "<>", "!=":
		found.op, found.binds = OpNotEqual, bindsComparison
	case "<":
		found.op, found.binds = OpLess, bindsComparison
	case "<=":
		found.op, found.binds = OpLessOrEqual, bindsComparison
	case ">":
		found.op, found.binds = OpGreater, bindsComparison
	case ">=":
		found.op, found.binds = OpGreaterOrEqual, bindsComparison
	case "+":
		found.op, found.binds = OpAdd, bindsSum
	case "-":
		found.op, found.binds = OpSubtract, bindsSum
	case "*":
		found.op, found.binds = OpMultiply, bindsProduct
	case "/":
		found.op, found.binds = OpDivide, bindsProduct
	case "%":
		found.op, found.binds = OpModulo, bindsProduct
	case "^":
		found.op, found.binds = OpPower, bindsPower
	case "||":
		found.op = OpConcat
	case "~~", "!~~":
		found.op, found.negated = OpLike, symbol[0] == '!'
	case "~~*", "!~~*":
		found.op, found.negated = OpILike, symbol[0] == '!'
	case "~", "!~", "~*", "!~*":
		found.op, found.negated = OpMatch, symbol[0] == '!'
	}
	return found
}

var wordInfixes = [sqltext.Words]infix{
	sqltext.KwOr:      {op: OpOr, binds: bindsOr, size: 1},
	sqltext.KwAnd:     {op: OpAnd, binds: bindsAnd, size: 1},
	sqltext.KwIsnull:  {op: OpIsNull, binds: bindsIs, size: 1},
	sqltext.KwNotnull: {op: OpIsNull, binds: bindsIs, size: 1, negated: true},
	sqltext.KwLike:    {op: OpLike, binds: bindsLike, size: 1},
	sqltext.KwIlike:   {op: OpILike, binds: bindsLike, size: 1},
	sqltext.KwSimilar: {op: OpMatch, binds: bindsLike, size: 2},
	sqltext.KwBetween: {op: OpBetween, binds: bindsLike, size: 1},
	sqltext.KwIn:      {op: OpIn, binds: bindsLike, size: 1},
	sqltext.KwCollate: {binds: bindsModifier, size: 1},
}

func (p *parser) wordInfix(word sqltext.Word) infix {
	next := p.peek(1)
	switch word {
	case sqltext.KwIs:
		return p.isInfix()
	case sqltext.KwNot:
		found := wordInfixes[next.Word]
		if next.Kind != sqltext.Bare || found.binds != bindsLike {
			return infix{}
		}
		found.size, found.negated = found.size+1, true
		return found
	case sqltext.KwIn:
		if next.Kind != sqltext.Open {
			return infix{} // as in position(a IN b)
		}
	case sqltext.KwAt:
		if next.Is(sqltext.KwTime) {
			return infix{op: OpOther, binds: bindsModifier, size: 3}
		}
	case sqltext.KwOperator:
		// OPERATOR(=) or OPERATOR(schema.=)
		for size := uint8(4); size <= 6 && next.Kind == sqltext.Open; size += 2 {
			if symbol := p.peek(int(size) - 2); symbol.Kind == sqltext.Operator {
				found := symbolInfix(p.t.SQL[symbol.Start:symbol.End])
				found.binds, found.size = bindsOther, size
				return found
			}
		}
	}
	return wordInfixes[word]
}

func (p *parser) isInfix() infix {
	found := infix{op: OpIsOther, binds: bindsIs, size: 2, negated: p.peek(1).Is(sqltext.KwNot)}
	if found.negated {
		found.size++
	}
	switch p.peek(int(found.size) - 1).Word {
	case sqltext.KwNull, sqltext.KwUnknown:
		found.op = OpIsNull
	case sqltext.KwTrue:
		found.op = OpIsTrue
	case sqltext.KwFalse:
		found.op = OpIsFalse
	case sqltext.KwDistinct:
		found.op, found.size = OpDistinct, found.size+1
	}
	return found
}

func (p *parser) skip(tokens uint8) { p.pos = min(p.pos+int(tokens), len(p.tokens)) }

// chain reads a run of operators of one precedence as one node, so that no
// length of run makes the tree deep.
func (p *parser) chain(from int, left NodeID, first infix) NodeID {
	kind := NodeChain
	switch first.op {
	case OpAnd:
		kind = NodeAnd
	case OpOr:
		kind = NodeOr
	}
	var operands family
	p.adopt(&operands, left, OpNone)
	for next := first; next.binds == first.binds && next.op > OpIsOther; next = p.infix() {
		p.skip(next.size)
		p.adopt(&operands, p.expression(next.binds), next.op)
	}
	id := p.finish(kind, from, from, operands)
	if kind != NodeChain {
		p.combine(id)
	}
	return id
}

func (p *parser) test(from int, left NodeID, operator infix) NodeID {
	var operands family
	if operator.negated {
		operands.marks = Negated
	}
	p.adopt(&operands, left, OpNone)
	p.skip(operator.size)
	switch operator.op {
	case OpIsNull, OpIsTrue, OpIsFalse, OpIsOther:
	case OpIn:
		p.adopt(&operands, p.brackets(true), OpNone)
	case OpBetween:
		if p.accept(sqltext.KwSymmetric) {
			operands.marks |= Symmetric
		}
		p.adopt(&operands, p.expression(bindsLike), OpNone)
		p.accept(sqltext.KwAnd)
		p.adopt(&operands, p.expression(bindsLike), OpNone)
	default:
		p.adopt(&operands, p.expression(operator.binds), OpNone)
		if p.accept(sqltext.KwEscape) {
			p.adopt(&operands, p.expression(operator.binds), OpNone)
		}
	}
	id := p.finish(NodeTest, from, from, operands)
	p.Nodes[id].Op = operator.op
	p.judgeTest(id)
	return id
}

// modifier reads what follows an operand without being an operator: a cast, a
// subscript, a field, a collation, or syntax that is not known here.
func (p *parser) modifier(from int, left NodeID, operator infix) NodeID {
	var parts family
	p.adopt(&parts, left, OpNone)
	switch token := p.peek(0); {
	case token.Kind == sqltext.Cast:
		p.pos++
		name := p.typeName()
		return p.finish(NodeCast, from, name, parts)
	case token.Kind == sqltext.OpenBracket:
		p.adopt(&parts, p.brackets(true), OpNone)
	case token.Kind == sqltext.Dot:
		p.skip(2)
	case token.Is(sqltext.KwCollate) && p.peek(1).IsName():
		p.pos++
		p.dottedName()
	default:
		p.skip(operator.size)
		if p.peek(0).Kind == sqltext.Open {
			p.adopt(&parts, p.brackets(true), OpNone)
		}
	}
	return p.finish(NodeOther, from, from, parts)
}

// typeName reads a type and returns the index of its name.
func (p *parser) typeName() int {
	if !p.peek(0).IsName() {
		return p.pos - 1
	}
	name := p.dottedName()
	if !p.accept(sqltext.KwPrecision) {
		p.accept(sqltext.KwVarying)
	}
	if p.peek(0).Kind == sqltext.Open && p.peek(1).Kind == sqltext.Number {
		p.pos = min(p.t.Closing(p.pos, len(p.tokens))+1, len(p.tokens))
	}
	if p.atTimeZoneSuffix() {
		p.pos += 3
	}
	return name
}

func (p *parser) atTimeZoneSuffix() bool {
	return (p.peek(0).Is(sqltext.KwWith) || p.peek(0).Is(sqltext.KwWithout)) && p.peek(1).Is(sqltext.KwTime) && p.peek(2).Is(sqltext.KwZone)
}
