// Package sqlsyntax builds a tolerant syntax tree from the tokens of package
// sqltext, and evaluates its constants. The entry point is [Text.Lex].
package sqlsyntax

import "github.com/pgmoat/pgmoat/internal/sqltext"

// NodeKind is what a [Node] stands for.
type NodeKind uint8

// The kinds of node.
const (
	NodeOther      NodeKind = iota // subscripts, windows and syntax that nothing here needs
	NodeLiteral                    // a string, a number, TRUE, FALSE or NULL
	NodeParam                      // $1
	NodeColumn                     // a name, qualified or not, or *
	NodeSession                    // CURRENT_USER, CURRENT_DATE and the like
	NodeCall                       // a function and its arguments
	NodeCast                       // in any of its three spellings
	NodePrefix                     // a prefix operator and its operand
	NodeChain                      // operands joined by operators of one precedence
	NodeTest                       // a comparison, LIKE, IN, BETWEEN or IS
	NodeNot                        // NOT and its operand
	NodeAnd                        // two or more operands
	NodeOr                         // two or more operands
	NodeCase                       // its children's Join tells WHEN from THEN and ELSE
	NodeList                       // a row, an array or the list of an IN
	NodeQuantifier                 // ANY, SOME or ALL and its operand
	NodeExists                     // EXISTS and its query
	NodeQuery                      // a statement or subquery; its children are blocks
	NodeBlock                      // one arm of a query; its children are the items of all its clauses
	NodeTable                      // a table that is read or written
)

// Op is an operator, whichever way it was spelled.
type Op uint8

// The operators. OpEqual to OpIsOther make a [NodeTest].
const (
	OpNone Op = iota
	OpEqual
	OpNotEqual
	OpLess
	OpLessOrEqual
	OpGreater
	OpGreaterOrEqual
	OpLike
	OpILike
	OpMatch // a regular expression or SIMILAR TO
	OpIn
	OpBetween
	OpDistinct
	OpIsNull
	OpIsTrue
	OpIsFalse
	OpIsOther
	OpAdd
	OpSubtract
	OpMultiply
	OpDivide
	OpModulo
	OpPower
	OpConcat
	OpOther
	OpAnd
	OpOr
	OpUnion
	OpExcept // or INTERSECT
	OpWhen
	OpThen
	OpElse
)

// Clause is the part of its block in which a node stands.
type Clause uint8

// The clauses.
const (
	ClauseOther Clause = iota
	ClauseWith
	ClauseSelect // also RETURNING
	ClauseTarget // the table of an INSERT, UPDATE or MERGE
	ClauseFrom
	ClauseOn
	ClauseWhere // also HAVING
	ClauseGroup
	ClauseOrder
	ClauseLimit // also OFFSET and FETCH
	ClauseValues
	ClauseSet
	ClauseLock
)

// Filters reports whether the clause chooses rows.
func (c Clause) Filters() bool { return c == ClauseWhere || c == ClauseOn }

// Truth is what a condition gives for every row, if that can be told.
type Truth uint8

// The truths.
const (
	TruthUnknown Truth = iota
	TruthTrue
	TruthFalse
	TruthNull
)

// Uses says what an expression depends on. A constant depends on nothing.
type Uses uint8

// What an expression can depend on.
const (
	UsesRow    Uses = 1 << iota // a column of the query in which it stands
	UsesParam                   // a bound value
	UsesTable                   // a subquery with tables of its own
	UsesServer                  // the session, the clock, or a function that only the server can run
)

// Marks are the yes-or-no facts about a node.
type Marks uint8

// The marks.
const (
	Bracketed Marks = 1 << iota // written in brackets of its own
	Negated                     // NOT LIKE, NOT IN, IS NOT and the like
	Judged                      // a condition that no row can change; Truth says what it gives
	Abridged                    // a long list whose later plain values have no nodes
	Symmetric                   // BETWEEN SYMMETRIC
	Local                       // a table that a WITH list defines
)

// NodeID is an index into [Tree.Nodes]. Zero is no node.
type NodeID int32

// Node is the tokens [From, To) of a text, without any brackets around them.
type Node struct {
	From, To int32
	// Name is the token that names a column, function, table or type, or that
	// leads a block.
	Name                int32
	Parent, Child, Next NodeID
	Kind                NodeKind
	// Op is the operator of a test or prefix. Join ties a node to the sibling before it.
	Op, Join Op
	Clause   Clause
	Truth    Truth
	Uses     Uses
	Marks    Marks
	Code     Code
}

// Has reports whether the node bears the mark.
func (n *Node) Has(mark Marks) bool { return n.Marks&mark != 0 }

// Tree holds a text's expressions and clauses. It is no grammar:
// whatever it does not know it steps over, so that new syntax is never an error.
type Tree struct {
	// Nodes holds children before their parents. Nodes[0] is empty.
	Nodes []Node
	// Statements and Roots hold each statement and its NodeQuery.
	Statements []sqltext.Statement
	Roots      []NodeID
	// TooDeep is set if nesting passed [MaxDepth]. The rest of that statement has no nodes.
	TooDeep bool
}

// MaxDepth bounds nesting. It is the size of the server's own parser stack, so
// the server rejects anything deeper.
const MaxDepth = 10000

// Text is a lexed text and what is worked out from its tokens. It is scratch
// space for one goroutine, and allocates nothing once warm.
type Text struct {
	sqltext.Text
	parser parser
	parsed bool
	values []byte // the strings of one evaluation
	given  func(NodeID) (Value, bool)
	notes  shapeNotes
	opened *Text // the code string last opened
	code   []byte
}

// Lex is [sqltext.Text.Lex] that also forgets the tree.
func (t *Text) Lex(sql []byte, d sqltext.Dialect) error {
	t.parsed = false
	return t.Text.Lex(sql, d)
}

// Tree parses the text, once for each Lex, in linear time. The tree is lent
// until the next Lex. It reads only the values that are compared with other constants.
func (t *Text) Tree() *Tree {
	if !t.parsed {
		t.parsed = true
		t.parser.parse(t)
	}
	return &t.parser.Tree
}

// NameHash hashes a name without its quotes, ignoring letter case.
func (t *Text) NameHash(token sqltext.Token) uint32 {
	name := t.SQL[token.Start:token.End]
	if token.Flags&sqltext.UnicodeEscapes != 0 {
		var buffer [2 * sqltext.MaxName]byte
		name = t.AppendName(buffer[:0], token)
	}
	const fnvOffset, fnvPrime = 2166136261, 16777619
	hash := uint32(fnvOffset)
	for _, b := range name {
		if b != '"' {
			hash = (hash ^ uint32(b|0x20)) * fnvPrime
		}
	}
	return hash
}

// SameText reports whether two nodes are the same names, operators and values.
// It reads values only if all else is equal.
func (t *Text) SameText(a, b *Node) bool {
	if a.To-a.From != b.To-b.From {
		return false
	}
	left, right := t.Tokens[a.From:a.To], t.Tokens[b.From:b.To]
	for i, x := range left {
		switch y := right[i]; {
		case x.IsName() && y.IsName():
			if !t.sameName(x, y) {
				return false
			}
		case x.Kind != y.Kind, !x.IsLiteral() && string(t.Source(x)) != string(t.Source(y)):
			return false
		}
	}
	for i, x := range left {
		if x.IsLiteral() && string(t.Source(x)) != string(t.Source(right[i])) {
			return false
		}
	}
	return true
}

func (t *Text) sameName(a, b sqltext.Token) bool {
	if a.Kind == b.Kind && a.Flags|b.Flags == 0 && t.SQL[a.End-1]|0x20 != t.SQL[b.End-1]|0x20 && a.End-a.Start <= sqltext.MaxName {
		return false // most pairs end here, undecoded
	}
	var x, y [2 * sqltext.MaxName]byte
	return string(t.AppendName(x[:0], a)) == string(t.AppendName(y[:0], b))
}
