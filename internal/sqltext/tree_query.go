package sqltext

import "slices"

// query reads blocks up to the bracket that closes it. The first block already holds items.
func (p *parser) query(from int, items family, clause Clause) NodeID {
	outer, join := p.clause, OpNone
	var blocks family
	for start := from; ; start = p.pos {
		p.clause = clause
		p.adopt(&blocks, p.block(start, items), join)
		next := p.peek(0)
		if p.pos >= len(p.tokens) || next.Kind == Close && p.subqueries > 0 {
			break
		}
		p.pos++
		items, clause, join = family{}, ClauseOther, setOperator(next)
		if join != OpNone && !p.accept(KwAll) {
			p.accept(KwDistinct)
		}
	}
	p.clause = outer
	return p.finish(NodeQuery, from, from, blocks)
}

func (p *parser) subquery(from int, items family, clause Clause) NodeID {
	p.subqueries++
	id := p.query(from, items, clause)
	p.subqueries--
	return id
}

func setOperator(token Token) Op {
	switch {
	case token.Is(KwUnion):
		return OpUnion
	case token.Is(KwExcept), token.Is(KwIntersect):
		return OpExcept
	}
	return OpNone
}

// block is the state of one arm of a query.
type block struct {
	items     family
	verb      Word
	verbAt    int
	sources   int
	wantTable bool
	afterItem bool // a name here is an alias or a modifier such as NULLS FIRST
}

func (p *parser) block(from int, items family) NodeID {
	b := block{items: items, verbAt: from, wantTable: p.clause == ClauseFrom}
	aliases, qualifiers, looseJoins := len(p.aliases), len(p.qualifiers), p.looseJoins
	for p.pos < len(p.tokens) {
		token := p.tokens[p.pos]
		if token.Kind == Close || token.Kind == Semicolon || token.Word != 0 && setOperator(token) != OpNone {
			break
		}
		switch {
		case p.clause == ClauseSelect && !b.afterItem && p.plainColumn(&b):
		case token.Kind == Comma:
			if p.clause == ClauseOn {
				p.clause = ClauseFrom
			}
			b.wantTable, b.afterItem = p.clause == ClauseFrom, false
			p.comma(&b.items)
		case token.Kind == Bare && token.Word != 0 && p.keyword(&b, token.Word):
		case b.afterItem && token.IsName() && p.clause != ClauseOther:
			p.pos++
		default:
			p.item(&b)
		}
	}
	if b.sources > 0 {
		correlated := p.resolve(aliases, qualifiers) || b.sources == 1 && p.looseJoins > looseJoins
		b.items.uses = b.items.uses&^UsesRow | UsesTable
		if correlated {
			b.items.uses |= UsesRow
		}
	}
	p.looseJoins = looseJoins
	return p.finish(NodeBlock, from, b.verbAt, b.items)
}

// plainColumn reads an item of a select list that is only a column, with its
// alias and comma. Most tokens that ORMs send are these.
func (p *parser) plainColumn(b *block) bool {
	tokens, name := p.tokens, p.pos
	if !tokens[name].isPlainName() || name+3 >= len(tokens) {
		return false
	}
	if tokens[name+1].Kind == Dot {
		name += 2
	}
	next := name + 1
	if tokens[next].Is(KwAs) && next+2 < len(tokens) {
		next += 2
	}
	if tokens[next].Kind != Comma || b.items.count >= listedValues && p.peek(next+1-p.pos).IsValue() {
		return false
	}
	from := p.pos
	p.pos = name + 1
	p.adopt(&b.items, p.column(from, name), OpNone)
	p.pos = next + 1
	return true
}

// resolve drops the qualifiers that the block's own tables explain, and reports
// whether any are left to refer to an outer query.
func (p *parser) resolve(aliases, qualifiers int) bool {
	own, kept := p.aliases[aliases:min(len(p.aliases), aliases+namesCompared)], p.qualifiers[:qualifiers]
	for _, name := range p.qualifiers[qualifiers:] {
		if len(kept) < qualifiers+namesCompared && !slices.Contains(own, name) {
			kept = append(kept, name)
		}
	}
	p.aliases, p.qualifiers = p.aliases[:aliases], kept
	return len(kept) > qualifiers
}

func (p *parser) item(b *block) {
	start := p.pos
	var item NodeID
	switch {
	case b.wantTable:
		item, b.wantTable = p.source(), false
		b.sources++
	case p.clause == ClauseWith && p.peek(0).IsName():
		if len(p.withNames) < namesCompared {
			p.withNames = append(p.withNames, p.t.NameHash(p.peek(0)))
		}
	case p.clause == ClauseSet && p.peek(0).IsName() && p.peek(1).Kind == Operator:
		p.pos += 2
		item = p.expression(0)
	case p.clause.Filters():
		item = p.condition(p.expression(0))
	default:
		item = p.expression(0)
	}
	p.adopt(&b.items, item, OpNone)
	b.afterItem = item != 0 || p.clause == ClauseWith
	if p.pos == start {
		p.pos++
	}
}

// keyword reads a word that stands between a block's items, if this is one.
func (p *parser) keyword(b *block, word Word) bool {
	clause, size := p.clauseLedBy(b, word)
	if size == 0 {
		return false
	}
	b.wantTable = clause == ClauseTarget && p.clause != ClauseTarget || clause == ClauseFrom && word != KwWith
	p.clause, b.afterItem = clause, false
	p.pos = min(p.pos+size, len(p.tokens))
	return true
}

// plainClauses are led by reserved words that mean nothing else in a query.
var plainClauses = [len(wordNames)]Clause{
	KwWhere: ClauseWhere, KwHaving: ClauseWhere, KwReturning: ClauseSelect, KwJoin: ClauseFrom,
	KwLimit: ClauseLimit, KwOffset: ClauseLimit, KwWindow: ClauseGroup,
}

// clauseLedBy returns the clause that follows the word and how many tokens lead
// it, or no tokens if the word is part of an item.
func (p *parser) clauseLedBy(b *block, word Word) (clause Clause, size int) {
	next := p.peek(1)
	switch word {
	case KwSelect, KwInsert, KwUpdate, KwDelete, KwMerge, KwPerform, KwTable, KwValues, KwWith:
		return p.clauseLedByVerb(b, word)
	case KwFrom:
		if b.verb != 0 {
			return ClauseFrom, 1
		}
	case KwUsing:
		if b.verb == KwMerge || b.verb == KwDelete && next.Kind != Open {
			return ClauseFrom, 1
		}
	case KwOn:
		if next.Is(KwConflict) {
			return ClauseOther, 2
		} else if p.clause == ClauseFrom || p.clause == ClauseOn {
			return ClauseOn, 1
		}
	case KwSet:
		if b.verb != 0 && (p.clause == ClauseTarget || p.clause == ClauseOther) {
			return ClauseSet, 1
		}
	case KwGroup:
		return ClauseGroup, 2
	case KwOrder:
		return ClauseOrder, 2
	case KwFetch:
		return ClauseLimit, 2
	case KwFor:
		if b.verb == KwSelect {
			return ClauseLock, 1
		}
	case KwDo, KwThen, KwElse, KwLoop:
		if word != KwLoop || b.afterItem {
			return ClauseOther, 1
		}
	case KwAs:
		if p.clause == ClauseSelect && next.IsName() {
			p.pos++ // any word may be a column's alias
			return ClauseSelect, 1
		}
	}
	if clause = plainClauses[word]; clause != ClauseOther {
		return clause, 1
	}
	return p.clause, 0
}

func (p *parser) clauseLedByVerb(b *block, word Word) (clause Clause, size int) {
	next := p.peek(1)
	switch leads := p.clause == ClauseOther || p.clause == ClauseWith && b.afterItem; {
	case word == KwSelect, word == KwPerform && leads:
		word, clause, size = KwSelect, ClauseSelect, 1
	case word == KwValues && next.Kind == Open && (leads || p.clause == ClauseTarget):
		clause, size = ClauseValues, 1
	case !leads && p.clause != ClauseTarget:
	case word == KwWith && next.Is(KwRecursive):
		return ClauseWith, 2
	case word == KwWith && next.IsName() && (p.peek(2).Is(KwAs) || p.peek(2).Kind == Open):
		return ClauseWith, 1
	case !leads:
	case word == KwTable && p.pos == b.verbAt:
		word, clause, size = KwSelect, ClauseFrom, 1
	case word == KwDelete && next.Is(KwFrom):
		clause, size = ClauseFrom, 2
	case (word == KwInsert || word == KwMerge) && next.Is(KwInto):
		clause, size = ClauseTarget, 2
	case word == KwUpdate && !next.Is(KwSet) && p.t.reachesSet(p.pos+1):
		clause, size = ClauseTarget, 1
	}
	if size > 0 && b.verb == 0 {
		b.verb, b.verbAt = word, p.pos
	}
	return clause, size
}

// source reads a table, function or subquery of a FROM list, and its alias.
func (p *parser) source() NodeID {
	if !p.accept(KwOnly) {
		p.accept(KwLateral)
	}
	from := p.pos
	var id NodeID
	switch {
	case p.peek(0).Kind == Open:
		id = p.bracketedSource()
	case p.peek(0).IsName():
		name := p.dottedName()
		if p.peek(0).Kind == Open && p.clause == ClauseFrom {
			id = p.call(from, name)
		} else {
			id = p.finish(NodeTable, from, name, family{})
			if name == from && len(p.withNames) > 0 && slices.Contains(p.withNames, p.t.NameHash(p.tokens[name])) {
				p.Nodes[id].Marks |= Local
			}
		}
		p.define(p.tokens[name])
	}
	if p.peek(0).Is(KwWith) && p.clause == ClauseFrom && p.peek(1).isIdentifier() {
		p.pos += 2 // WITH ORDINALITY
	}
	if alias := p.peek(0); p.accept(KwAs) || p.clause == ClauseFrom && alias.isIdentifier() && !alias.Is(KwLoop) {
		if alias = p.peek(0); alias.IsName() {
			p.define(alias)
			p.pos++
		}
	}
	return id
}

func (p *parser) bracketedSource() NodeID {
	if !p.enter() {
		return 0
	}
	p.pos++
	clause := ClauseFrom
	if p.startsQuery() {
		clause = ClauseOther
	}
	id := p.subquery(p.pos, family{}, clause)
	if clause == ClauseFrom {
		p.Nodes[id].Uses &^= UsesRow
	}
	p.acceptKind(Close)
	p.depth--
	return id
}

func (p *parser) define(alias Token) {
	if p.subqueries > 0 {
		p.aliases = append(p.aliases, p.t.NameHash(alias))
	}
}

// dottedName reads a.b.c or a.* and returns the index of its last part.
func (p *parser) dottedName() int {
	p.pos++
	for p.pos+1 < len(p.tokens) && p.tokens[p.pos].Kind == Dot {
		p.pos += 2
	}
	return p.pos - 1
}

// startsQuery reports whether the bracket just opened holds a query.
func (p *parser) startsQuery() bool {
	first := p.peek(0)
	if first.Kind != Bare {
		return false
	}
	switch first.Word {
	case KwSelect, KwWith, KwTable, KwWhere:
		return true
	case KwValues:
		return p.peek(1).Kind == Open
	case KwInsert, KwUpdate, KwDelete, KwMerge:
		return p.t.writeAt(p.pos) != CmdOther
	}
	return false
}
