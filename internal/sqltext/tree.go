package sqltext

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

// Tree is an outline of a text's expressions and clauses. It is no grammar:
// whatever it does not know it steps over, so that new syntax is never an error.
type Tree struct {
	// Nodes holds children before their parents. Nodes[0] is empty.
	Nodes []Node
	// Statements and Roots hold each statement and its NodeQuery.
	Statements []Statement
	Roots      []NodeID
	// TooDeep is set if nesting passed [MaxDepth]. The rest of that statement is not outlined.
	TooDeep bool
}

// MaxDepth bounds nesting. It is the size of the server's own parser stack, so
// the server rejects anything deeper.
const MaxDepth = 10000

// outline is the part of a Text that is worked out from its tokens.
type outline struct {
	parser  parser
	parsed  bool
	values  []byte // the strings of one evaluation
	frames  []shapeFrame
	opened  *Text // the code string last opened
	code    []byte
	nesting int // how many code strings hold this text
}

// Tree outlines the text, once for each Lex, in linear time. The tree is lent
// until the next Lex. It reads only the values that are compared with other constants.
func (t *Text) Tree() *Tree {
	if !t.parsed {
		t.parsed = true
		t.parser.parse(t)
	}
	return &t.parser.Tree
}

// NameHash hashes a name without its quotes, ignoring letter case.
func (t *Text) NameHash(token Token) uint32 {
	name := t.SQL[token.Start:token.End]
	if token.Flags&UnicodeEscapes != 0 {
		var buffer [2 * MaxName]byte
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
		case x.Kind != y.Kind, !x.isLiteral() && string(t.Source(x)) != string(t.Source(y)):
			return false
		}
	}
	for i, x := range left {
		if x.isLiteral() && string(t.Source(x)) != string(t.Source(right[i])) {
			return false
		}
	}
	return true
}

func (t *Text) sameName(a, b Token) bool {
	if a.Kind == b.Kind && a.Flags|b.Flags == 0 && t.SQL[a.End-1]|0x20 != t.SQL[b.End-1]|0x20 && a.End-a.Start <= MaxName {
		return false // most pairs end here, undecoded
	}
	var x, y [2 * MaxName]byte
	return string(t.AppendName(x[:0], a)) == string(t.AppendName(y[:0], b))
}

func (t Token) isLiteral() bool { return t.Kind == String || t.Kind == Number }

// IsValue reports whether the token is a string, a number, TRUE, FALSE or NULL.
func (t Token) IsValue() bool {
	return t.isLiteral() || t.Kind == Bare && roles[t.Word] == roleValue
}

// role is what a keyword does in an expression.
type role uint8

const (
	roleName    role = iota
	roleStop         // neither starts an expression nor names anything
	roleStart        // starts an expression with syntax of its own
	roleValue        // TRUE, FALSE and NULL
	roleSession      // a function without brackets
)

var roles = func() (table [len(wordNames)]role) {
	for role, words := range map[role][]Word{
		roleStop: {
			KwAnd, KwAs, KwAsc, KwBoth, KwCollate, KwCreate, KwCross, KwDefault, KwDesc, KwDistinct, KwDo, KwElse,
			KwEnd, KwExcept, KwFetch, KwFor, KwFrom, KwFull, KwGroup, KwHaving, KwIlike, KwIn, KwInner, KwIntersect,
			KwInto, KwIs, KwIsnull, KwJoin, KwLateral, KwLeading, KwLeft, KwLike, KwLimit, KwNatural, KwNotnull,
			KwOffset, KwOn, KwOnly, KwOr, KwOrder, KwOuter, KwReturning, KwRight, KwSelect, KwSimilar, KwSymmetric,
			KwTable, KwThen, KwTo, KwTrailing, KwUnion, KwUsing, KwWhen, KwWhere, KwWindow, KwWith,
		},
		roleStart: {KwAll, KwAny, KwArray, KwCase, KwCast, KwNot, KwSome},
		roleValue: {KwFalse, KwNull, KwTrue},
		roleSession: {
			KwCurrentCatalog, KwCurrentDate, KwCurrentRole, KwCurrentSchema, KwCurrentTime, KwCurrentTimestamp,
			KwCurrentUser, KwLocaltime, KwLocaltimestamp, KwSessionUser, KwUser,
		},
	} {
		for _, word := range words {
			table[word] = role
		}
	}
	return table
}()

func (t Token) isPlainName() bool { return t.Kind == QuotedName || t.Kind == Bare && t.Word == 0 }

// isIdentifier reports whether the token is a name and no reserved word.
func (t Token) isIdentifier() bool {
	return t.Kind == QuotedName || t.Kind == Bare && roles[t.Word] == roleName
}
