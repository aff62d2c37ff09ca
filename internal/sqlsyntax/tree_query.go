package sqlsyntax

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// query reads blocks up to the bracket that closes it. The first block already holds items.
func (p *parser) query(from int, items family, clause Clause) NodeID {
	outer, join := p.clause, OpNone
	var blocks family
	for start := from; ; start = p.pos {
		p.clause = clause
		p.adopt(&blocks, p.block(start, items), join)
		next := p.peek(0)
		if p.pos >= len(p.tokens) || next.Kind == sqltext.Close && p.subqueries > 0 {
			break
		}
		p.pos++
		items, clause, join = family{}, ClauseOther, setOperator(next)
		if join != OpNone && !p.accept(sqltext.KwAll) {
			p.accept(sqltext.KwDistinct)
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

func setOperator(token sqltext.Token) Op {
	switch {
	case token.Is(sqltext.KwUnion):
		return OpUnion
	case token.Is(sqltext.KwExcept), token.Is(sqltext.KwIntersect):
		return OpExcept
	}
	return OpNone
}

// block is the state of one arm of a query.
type block struct {
	items     family
	verb      sqltext.Word
	verbAt    int
	sources   int
	wantTable bool
	lateral   bool
	afterItem bool // a name here is an alias or a modifier such as NULLS FIRST
}

func (p *parser) block(from int, items family) NodeID {
	b := block{items: items, verbAt: from, wantTable: p.clause == ClauseFrom}
	aliases, qualifiers, looseJoins := len(p.aliases), len(p.qualifiers), p.looseJoins
	for p.pos < len(p.tokens) {
		token := p.tokens[p.pos]
		if token.Kind == sqltext.Close || token.Kind == sqltext.Semicolon || token.Word != 0 && setOperator(token) != OpNone {
			break
		}
		switch {
		case p.clause == ClauseSelect && !b.afterItem && p.plainColumn(&b):
		case token.Kind == sqltext.Comma:
			if p.clause == ClauseOn {
				p.clause = ClauseFrom
			}
			b.wantTable, b.afterItem = p.clause == ClauseFrom, false
			p.comma(&b.items)
		case token.Kind == sqltext.Bare && token.Word != 0 && p.keyword(&b, token.Word):
		case b.afterItem && token.IsName() && p.clause != ClauseOther:
			p.pos++
		default:
			p.item(&b)
		}
	}
	if b.sources > 0 {
		correlated := p.resolve(aliases, qualifiers) || b.lateral || b.sources == 1 && p.looseJoins > looseJoins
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
	if !tokens[name].IsPlainName() || name+3 >= len(tokens) {
		return false
	}
	if tokens[name+1].Kind == sqltext.Dot {
		name += 2
	}
	next := name + 1
	if tokens[next].Is(sqltext.KwAs) && next+2 < len(tokens) {
		next += 2
	}
	if tokens[next].Kind != sqltext.Comma || b.items.count >= listedValues && p.peek(next+1-p.pos).IsValue() {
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
		// The first function of a FROM list has only an outer query's columns to take.
		b.lateral = b.lateral || b.sources == 0 && p.Nodes[item].Kind == NodeCall && p.Nodes[item].Uses&UsesRow != 0
		b.sources++
	case p.clause == ClauseWith && p.peek(0).IsName():
		if len(p.withNames) < namesCompared {
			p.withNames = append(p.withNames, p.t.NameHash(p.peek(0)))
		}
	case p.clause == ClauseSet && p.peek(0).IsName() && p.peek(1).Kind == sqltext.Operator:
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
func (p *parser) keyword(b *block, word sqltext.Word) bool {
	clause, size := p.clauseLedBy(b, word)
	if size == 0 {
		return false
	}
	b.wantTable = clause == ClauseTarget && p.clause != ClauseTarget || clause == ClauseFrom && word != sqltext.KwWith
	p.clause, b.afterItem = clause, false
	p.pos = min(p.pos+size, len(p.tokens))
	return true
}

// plainClauses are led by reserved words that mean nothing else in a query.
var plainClauses = [sqltext.Words]Clause{
	sqltext.KwWhere: ClauseWhere, sqltext.KwHaving: ClauseWhere, sqltext.KwReturning: ClauseSelect, sqltext.KwJoin: ClauseFrom,
	sqltext.KwLimit: ClauseLimit, sqltext.KwOffset: ClauseLimit, sqltext.KwWindow: ClauseGroup,
}

// clauseLedBy returns the clause that follows the word and how many tokens lead
// it, or no tokens if the word is part of an item.
func (p *parser) clauseLedBy(b *block, word sqltext.Word) (clause Clause, size int) {
	next := p.peek(1)
	switch word {
	case sqltext.KwSelect, sqltext.KwInsert, sqltext.KwUpdate, sqltext.KwDelete, sqltext.KwMerge, sqltext.KwPerform, sqltext.KwTable, sqltext.KwValues, sqltext.KwWith:
		return p.clauseLedByVerb(b, word)
	case sqltext.KwFrom:
		if b.verb != 0 {
			return ClauseFrom, 1
		}
	case sqltext.KwUsing:
		if b.verb == sqltext.KwMerge || b.verb == sqltext.KwDelete && next.Kind != sqltext.Open {
			return ClauseFrom, 1
		}
	case sqltext.KwOn:
		if next.Is(sqltext.KwConflict) {
			return ClauseOther, 2
		} else if p.clause == ClauseFrom || p.clause == ClauseOn {
			return ClauseOn, 1
		}
	case sqltext.KwSet:
		if b.verb != 0 && (p.clause == ClauseTarget || p.clause == ClauseOther) {
			return ClauseSet, 1
		}
	case sqltext.KwGroup:
		return ClauseGroup, 2
	case sqltext.KwOrder:
		return ClauseOrder, 2
	case sqltext.KwFetch:
		return ClauseLimit, 2
	case sqltext.KwFor:
		if b.verb == sqltext.KwSelect {
			return ClauseLock, 1
		}
	case sqltext.KwDo, sqltext.KwThen, sqltext.KwElse, sqltext.KwLoop:
		if word != sqltext.KwLoop || b.afterItem {
			return ClauseOther, 1
		}
	case sqltext.KwAs:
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

func (p *parser) clauseLedByVerb(b *block, word sqltext.Word) (clause Clause, size int) {
	next := p.peek(1)
	switch leads := p.clause == ClauseOther || p.clause == ClauseWith && b.afterItem; {
	case word == sqltext.KwSelect, word == sqltext.KwPerform && leads:
		word, clause, size = sqltext.KwSelect, ClauseSelect, 1
	case word == sqltext.KwValues && next.Kind == sqltext.Open && (leads || p.clause == ClauseTarget):
		clause, size = ClauseValues, 1
	case !leads && p.clause != ClauseTarget:
	case word == sqltext.KwWith && next.Is(sqltext.KwRecursive):
		return ClauseWith, 2
	case word == sqltext.KwWith && next.IsName() && (p.peek(2).Is(sqltext.KwAs) || p.peek(2).Kind == sqltext.Open):
		return ClauseWith, 1
	case !leads:
	case word == sqltext.KwTable && p.pos == b.verbAt:
		word, clause, size = sqltext.KwSelect, ClauseFrom, 1
	case word == sqltext.KwDelete && next.Is(sqltext.KwFrom):
		clause, size = ClauseFrom, 2
	case (word == sqltext.KwInsert || word == sqltext.KwMerge) && next.Is(sqltext.KwInto):
		clause, size = ClauseTarget, 2
	case word == sqltext.KwUpdate && !next.Is(sqltext.KwSet) && p.t.ReachesSet(p.pos+1):
		clause, size = ClauseTarget, 1
	}
	if size > 0 && b.verb == 0 {
		b.verb, b.verbAt = word, p.pos
	}
	return clause, size
}

// source reads a table, function or subquery of a FROM list, and its alias.
func (p *parser) source() NodeID {
	if !p.accept(sqltext.KwOnly) {
		p.accept(sqltext.KwLateral)
	}
	from := p.pos
	var id NodeID
	switch {
	case p.peek(0).Kind == sqltext.Open:
		id = p.bracketedSource()
	case p.peek(0).IsName():
		name := p.dottedName()
		if p.peek(0).Kind == sqltext.Open && p.clause == ClauseFrom {
			id = p.call(from, name)
		} else {
			id = p.finish(NodeTable, from, name, family{})
			if name == from && len(p.withNames) > 0 && slices.Contains(p.withNames, p.t.NameHash(p.tokens[name])) {
				p.Nodes[id].Marks |= Local
			}
		}
		p.define(p.tokens[name])
	}
	if p.peek(0).Is(sqltext.KwWith) && p.clause == ClauseFrom && p.peek(1).IsIdentifier() {
		p.pos += 2 // WITH ORDINALITY
	}
	if alias := p.peek(0); p.accept(sqltext.KwAs) || p.clause == ClauseFrom && alias.IsIdentifier() && !alias.Is(sqltext.KwLoop) {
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
	p.acceptKind(sqltext.Close)
	p.depth--
	return id
}

func (p *parser) define(alias sqltext.Token) {
	if p.subqueries > 0 {
		p.aliases = append(p.aliases, p.t.NameHash(alias))
	}
}

// dottedName reads a.b.c or a.* and returns the index of its last part.
func (p *parser) dottedName() int {
	p.pos++
	for p.pos+1 < len(p.tokens) && p.tokens[p.pos].Kind == sqltext.Dot {
		p.pos += 2
	}
	return p.pos - 1
}

// startsQuery reports whether the bracket just opened holds a query.
func (p *parser) startsQuery() bool {
	first := p.peek(0)
	if first.Kind != sqltext.Bare {
		return false
	}
	switch first.Word {
	case sqltext.KwSelect, sqltext.KwWith, sqltext.KwTable, sqltext.KwWhere:
		return true
	case sqltext.KwValues:
		return p.peek(1).Kind == sqltext.Open
	case sqltext.KwInsert, sqltext.KwUpdate, sqltext.KwDelete, sqltext.KwMerge:
		return p.t.WriteAt(p.pos) != sqltext.CmdOther
	}
	return false
}
