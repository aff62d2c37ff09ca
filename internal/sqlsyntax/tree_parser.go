package sqlsyntax

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const (
	// listedValues is how many items of a list have nodes before plain values are passed over.
	listedValues = 32
	// namesCompared bounds each list of names that is searched, which keeps time linear.
	namesCompared = 64
)

// parser builds a Tree by recursive descent.
type parser struct {
	Tree
	t      *Text
	tokens []sqltext.Token // up to the end of the statement
	pos    int
	depth  int
	clause Clause

	// subqueries counts the open subqueries. Inside one, the hashes of table
	// names and of the qualifiers of columns tell whether it is correlated.
	subqueries          int
	aliases, qualifiers []uint32
	looseJoins          int // comparisons of two columns, one of them unqualified
	withNames           []uint32
}

// family is the children gathered for a node that is not finished.
type family struct {
	first, last NodeID
	count       int32
	uses        Uses
	marks       Marks
}

func (p *parser) parse(t *Text) {
	p.t, p.TooDeep = t, false
	p.Statements = t.Statements()
	p.Nodes, p.Roots = append(p.Nodes[:0], Node{}), slices.Grow(p.Roots[:0], len(p.Statements))
	for _, statement := range p.Statements {
		p.tokens, p.pos = t.Tokens[:statement.To], statement.From
		p.aliases, p.qualifiers, p.withNames = p.aliases[:0], p.qualifiers[:0], p.withNames[:0]
		first := len(p.Nodes)
		p.Roots = append(p.Roots, p.query(statement.From, family{}, ClauseOther))
		p.markBody(statement, p.Nodes[first:])
	}
}

// peek returns the token n places ahead, or one of kind Other past the statement.
func (p *parser) peek(n int) sqltext.Token {
	if i := p.pos + n; uint(i) < uint(len(p.tokens)) {
		return p.tokens[i]
	}
	return sqltext.Token{}
}

func (p *parser) accept(word sqltext.Word) bool {
	found := p.peek(0).Is(word)
	if found {
		p.pos++
	}
	return found
}

func (p *parser) acceptKind(kind sqltext.Kind) bool {
	found := p.peek(0).Kind == kind
	if found {
		p.pos++
	}
	return found
}

func (p *parser) adopt(f *family, child NodeID, join Op) {
	if child == 0 {
		return
	}
	node := &p.Nodes[child]
	node.Join = join
	if f.first == 0 {
		f.first = child
	} else {
		p.Nodes[f.last].Next = child
	}
	f.last, f.count, f.uses = child, f.count+1, f.uses|node.Uses
}

// finish adds the node that starts at token from and ends here.
func (p *parser) finish(kind NodeKind, from, name int, f family) NodeID {
	id := NodeID(len(p.Nodes))
	if len(p.Nodes) == cap(p.Nodes) {
		p.Nodes = sqltext.Grown(p.Nodes, p.pos, len(p.t.Tokens))
	}
	p.Nodes = p.Nodes[:id+1]
	node := &p.Nodes[id]
	*node = Node{}
	node.From, node.To, node.Name = int32(from), int32(p.pos), int32(name)
	node.Child, node.Kind, node.Clause, node.Uses, node.Marks = f.first, kind, p.clause, f.uses, f.marks
	for child := f.first; child != 0; child = p.Nodes[child].Next {
		p.Nodes[child].Parent = id
	}
	return id
}

// enter counts one level of nesting. Past the limit it gives up the statement.
func (p *parser) enter() bool {
	if p.depth >= MaxDepth {
		p.TooDeep, p.pos = true, len(p.tokens)
		return false
	}
	p.depth++
	return true
}
