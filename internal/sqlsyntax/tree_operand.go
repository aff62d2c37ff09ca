package sqlsyntax

import "github.com/pgmoat/pgmoat/internal/sqltext"

// operand reads the start of an expression. It returns 0, having read nothing,
// if none starts here.
func (p *parser) operand() NodeID {
	switch token := p.peek(0); token.Kind {
	case sqltext.String, sqltext.Number:
		return p.leaf(NodeLiteral, 0)
	case sqltext.Param:
		return p.leaf(NodeParam, UsesParam)
	case sqltext.Open, sqltext.OpenBracket:
		return p.brackets(token.Kind == sqltext.OpenBracket)
	case sqltext.Operator:
		return p.prefix(token)
	case sqltext.QuotedName:
		return p.named()
	case sqltext.Bare:
		return p.worded(token.Word)
	}
	return 0
}

func (p *parser) leaf(kind NodeKind, uses Uses) NodeID {
	p.pos++
	return p.finish(kind, p.pos-1, p.pos-1, family{uses: uses})
}

// wrap adds a node whose only child was just read.
func (p *parser) wrap(kind NodeKind, from int, child NodeID) NodeID {
	var f family
	p.adopt(&f, child, OpNone)
	return p.finish(kind, from, from, f)
}

func (p *parser) prefix(token sqltext.Token) NodeID {
	from, operator := p.pos, symbolInfix(p.t.SQL[token.Start:token.End])
	if operator.op == OpMultiply {
		return p.leaf(NodeColumn, UsesRow)
	}
	binds := uint8(bindsOther)
	if operator.binds == bindsSum {
		binds = bindsSign
	}
	p.pos++
	id := p.wrap(NodePrefix, from, p.expression(binds))
	p.Nodes[id].Op = operator.op
	return id
}

func (p *parser) worded(word sqltext.Word) NodeID {
	from, called := p.pos, p.peek(1).Kind == sqltext.Open
	switch role := word.Role(); {
	case role == sqltext.RoleValue:
		return p.leaf(NodeLiteral, 0)
	case role == sqltext.RoleSession && !called && p.peek(1).Kind != sqltext.Dot:
		return p.leaf(NodeSession, UsesServer)
	case word == sqltext.KwExists && called:
		p.pos++
		return p.wrap(NodeExists, from, p.brackets(false))
	case role == sqltext.RoleName, role == sqltext.RoleSession, called && (word == sqltext.KwLeft || word == sqltext.KwRight):
		return p.named()
	case word == sqltext.KwNot:
		p.pos++
		id := p.wrap(NodeNot, from, p.condition(p.expression(bindsNot)))
		p.Nodes[id].Truth = p.Nodes[p.Nodes[id].Child].Truth.not()
		return id
	case word == sqltext.KwCase:
		return p.caseExpression()
	case word == sqltext.KwCast && called:
		return p.cast()
	case word == sqltext.KwArray && (called || p.peek(1).Kind == sqltext.OpenBracket):
		p.pos++
		return p.wrap(NodeList, from, p.brackets(true))
	case role == sqltext.RoleStart && called:
		p.pos++
		return p.wrap(NodeQuantifier, from, p.brackets(false))
	}
	return 0
}

// named reads a column, a call, or a literal that its type precedes.
func (p *parser) named() NodeID {
	from := p.pos
	name := p.dottedName()
	switch next := p.peek(0); {
	case next.Kind == sqltext.Open:
		return p.call(from, name)
	case next.Word != 0 && p.atTimeZoneSuffix():
		p.pos += 3
	case next.Is(sqltext.KwPrecision), next.Is(sqltext.KwVarying):
		p.pos++
	}
	if p.peek(0).Kind == sqltext.String {
		return p.typedLiteral(from, name)
	}
	return p.column(from, name)
}

func (p *parser) column(from, name int) NodeID {
	if name > from && p.subqueries > 0 {
		p.qualifiers = append(p.qualifiers, p.t.NameHash(p.tokens[name-2]))
	}
	return p.finish(NodeColumn, from, name, family{uses: UsesRow})
}

func (p *parser) typedLiteral(from, name int) NodeID {
	if p.tokens[name].Is(sqltext.KwExecute) && p.t.Nesting > 0 {
		return p.finish(NodeOther, from, name, family{}) // what follows is code, not a value of this type
	}
	id := p.wrap(NodeCast, from, p.leaf(NodeLiteral, 0))
	p.Nodes[id].Name = int32(name)
	return id
}

func (p *parser) call(from, name int) NodeID {
	p.pos++
	var arguments family
	word := p.tokens[name].Word
	if word == sqltext.KwExtract && p.peek(1).Is(sqltext.KwFrom) {
		p.pos += 2
	}
	p.items(&arguments)
	for p.callSuffix() {
		arguments.uses |= UsesRow
		if p.peek(0).Kind == sqltext.Open {
			p.adopt(&arguments, p.brackets(true), OpOther)
		} else {
			p.skip(1) // a window's name
		}
	}
	switch {
	case word == sqltext.KwCount, word == sqltext.KwSum:
		arguments.uses |= UsesRow // even of a constant
	case arguments.uses == 0 && p.t.pureFunction(p.tokens[name]) == nil:
		arguments.uses = UsesServer
	}
	id := p.finish(NodeCall, from, name, arguments)
	p.markQueryArguments(id)
	return id
}

// callSuffix steps over the words that lead a window or an aggregate's options.
func (p *parser) callSuffix() bool {
	switch token, next := p.peek(0), p.peek(1); {
	case token.Is(sqltext.KwFilter) && next.Kind == sqltext.Open, token.Is(sqltext.KwOver) && (next.Kind == sqltext.Open || next.IsIdentifier()):
		p.pos++
	case token.Is(sqltext.KwWithin) && next.Is(sqltext.KwGroup):
		p.pos += 2
	default:
		return false
	}
	return true
}

func (p *parser) cast() NodeID {
	from := p.pos
	p.pos += 2
	var parts family
	p.adopt(&parts, p.expression(0), OpNone)
	name := from
	if p.accept(sqltext.KwAs) {
		name = p.typeName()
	}
	p.items(&parts)
	return p.finish(NodeCast, from, name, parts)
}

func (p *parser) caseExpression() NodeID {
	from := p.pos
	p.pos++
	var parts family
	p.adopt(&parts, p.expression(0), OpNone)
	searched := parts.count == 0
	for {
		switch {
		case p.accept(sqltext.KwWhen):
			when := p.expression(0)
			if searched {
				p.condition(when)
			}
			p.adopt(&parts, when, OpWhen)
		case p.accept(sqltext.KwThen):
			p.adopt(&parts, p.expression(0), OpThen)
		case p.accept(sqltext.KwElse):
			p.adopt(&parts, p.expression(0), OpElse)
		case p.peek(0).IsIdentifier() && p.t.Nesting == 0:
			p.pos++ // such as the unit of an interval
		default:
			p.accept(sqltext.KwEnd)
			return p.finish(NodeCase, from, from, parts)
		}
	}
}

// brackets reads from an opening bracket to its close. One item stands for
// itself unless asList is set; a query always does.
func (p *parser) brackets(asList bool) NodeID {
	from := p.pos
	if !p.acceptKind(sqltext.Open) && !p.acceptKind(sqltext.OpenBracket) {
		return 0
	}
	var list family
	p.items(&list)
	if only := &p.Nodes[list.first]; list.count == 1 && (!asList || only.Kind == NodeQuery) {
		only.Marks |= Bracketed
		return list.first
	}
	return p.finish(NodeList, from, from, list)
}

// items reads expressions up to and with a closing bracket.
func (p *parser) items(list *family) {
	if !p.enter() {
		return
	}
	from, afterItem := p.pos, false
	if p.startsQuery() {
		p.adopt(list, p.subquery(from, family{}, ClauseOther), OpNone)
	}
	for p.pos < len(p.tokens) && !p.acceptKind(sqltext.Close) && !p.acceptKind(sqltext.CloseBracket) {
		switch token := p.tokens[p.pos]; {
		case token.Kind == sqltext.Comma:
			p.comma(list)
			afterItem = false
		case token.Word != 0 && setOperator(token) != OpNone:
			// Its first arm was in brackets of its own.
			arm := *list
			*list = family{}
			p.adopt(list, p.subquery(from, arm, ClauseOther), OpNone)
		case afterItem && token.IsIdentifier():
			p.pos++
		case token.Is(sqltext.KwAs), token.Is(sqltext.KwOrder), token.IsName() && p.namesArgument():
			p.skip(1)
			if p.peek(0).Kind != sqltext.Close {
				p.skip(1)
			}
			afterItem = token.Is(sqltext.KwAs)
		default:
			item := p.expression(0)
			p.adopt(list, item, OpNone)
			if afterItem = item != 0; !afterItem {
				p.skip(1)
			}
		}
	}
	p.depth--
}

// namesArgument reports whether the token here is the name in name => value.
func (p *parser) namesArgument() bool {
	next := p.peek(1)
	if next.Kind != sqltext.Operator {
		return false
	}
	symbol := string(p.t.SQL[next.Start:min(next.End, next.Start+3)])
	return symbol == "=>" || symbol == ":="
}
