package detector

import (
	"sort"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// place says what an expression stands within, through any subqueries.
type place uint8

const (
	inFilter place = 1 << iota
	inOrder        // ORDER BY, GROUP BY or LIMIT
	inValue        // VALUES, SET or a routine's argument
	inCase
	inSubquery // one that is an expression, not a table
	inTable    // a subquery in FROM or WITH

	// steering is where an attacker's expression changes what a statement does.
	steering = inFilter | inOrder | inValue
)

var clausePlaces = [...]place{
	sqltext.ClauseOn: inFilter, sqltext.ClauseWhere: inFilter,
	sqltext.ClauseOrder: inOrder, sqltext.ClauseGroup: inOrder, sqltext.ClauseLimit: inOrder,
	sqltext.ClauseValues: inValue, sqltext.ClauseSet: inValue, sqltext.ClauseLock: 0,
}

// nodeFacts is what the inspector adds to a node of the tree.
type nodeFacts struct {
	own, traits traits // of the node itself, and with all below it
	place       place
}

// inspector looks for findings in one text. Code strings get one of their own.
type inspector struct {
	t     *sqltext.Text
	nodes []sqltext.Node
	facts []nodeFacts
	found *Evidence

	code sqltext.Code // how this text is run, if it is a code string
	span Span         // of the outermost code string that holds this text
	// stored is set in a definition, which runs nothing now and which a restore must be able to send.
	stored bool
	// app is set in a statement that is the application's own, not a tool's reading of the catalog.
	app bool

	secrets      []int32 // the tokens that name secret columns, found on first use
	secretsFound bool
	value        []byte
	inner        *inspector
}

// storedFindings are those that count in a definition.
var storedFindings = SetOf(OrTrue, OrTrueLeads, Program, NativeCode, CodeEncoded, CommentCutsQuote, CastToFail, TooDeep)

func (in *inspector) inspect(t *sqltext.Text, found *Evidence) {
	tree := t.Tree()
	in.t, in.nodes, in.found, in.secretsFound = t, tree.Nodes, found, false
	in.gatherTraits()
	first := sqltext.NodeID(1)
	for i, root := range tree.Roots {
		statement := &tree.Statements[i]
		in.stored = in.code == sqltext.CodeRoutine || in.defines(statement)
		in.app = in.isApplication(root)
		in.command(statement)
		// Parents come after their children, so this visits them first.
		for id := root; id >= first; id-- {
			if node := &in.nodes[id]; node.Kind != sqltext.NodeColumn && node.Kind != sqltext.NodeParam {
				in.visit(id)
			}
		}
		first = root + 1
	}
	in.stored = in.code == sqltext.CodeRoutine
	var stacked Span
	if len(tree.Roots) > 1 && (in.code == sqltext.NotCode || in.code == sqltext.CodeQuery) {
		stacked = in.stack(tree)
	}
	in.comments(tree, stacked)
	if tree.TooDeep {
		in.reportTokens(TooDeep, 0, len(t.Tokens))
	}
}

// gatherTraits works out each node's traits from its children's.
func (in *inspector) gatherTraits() {
	if cap(in.facts) < len(in.nodes) {
		in.facts = make([]nodeFacts, len(in.nodes), cap(in.nodes))
	}
	in.facts = in.facts[:len(in.nodes)]
	clear(in.facts)
	for id := range in.nodes {
		node, facts := &in.nodes[id], &in.facts[id]
		switch node.Kind {
		case sqltext.NodeLiteral:
			if word := in.t.Tokens[node.From].Word; word != sqltext.KwTrue && word != sqltext.KwFalse {
				facts.own = holdsValue
			}
		case sqltext.NodeCall:
			facts.own = in.callTraits(node)
		case sqltext.NodeTable:
			facts.own = in.tableTraits(node)
		case sqltext.NodeSession:
			facts.own = readsLogin
			switch in.t.Tokens[node.Name].Word {
			case sqltext.KwCurrentDate, sqltext.KwCurrentTime, sqltext.KwCurrentTimestamp, sqltext.KwLocaltime, sqltext.KwLocaltimestamp:
				facts.own = readsClock
			}
		}
		facts.traits |= facts.own
		in.facts[node.Parent].traits |= facts.traits
	}
	in.facts[0] = nodeFacts{}
}

func (in *inspector) tableTraits(table *sqltext.Node) traits {
	if table.Has(sqltext.Local) {
		return readsLocal
	}
	var schema, name nameBuffer
	if table.Name == table.From {
		return traitsOfTable(nil, name.of(in.t, table.Name))
	}
	return traitsOfTable(schema.of(in.t, table.Name-2), name.of(in.t, table.Name))
}

func (in *inspector) callTraits(call *sqltext.Node) traits {
	var buffer nameBuffer
	name := buffer.of(in.t, call.Name)
	own := traitsOfFunction(name)
	// Arguments are read only where they could matter: in an expression, subquery or later statement.
	block := &in.nodes[call.Parent]
	plain := block.Kind == sqltext.NodeBlock && block.From == 0 && !call.Clause.Filters()
	switch before := in.t.At(int(call.From) - 1); {
	case own == callsCustom && call.Clause == sqltext.ClauseOther && !before.Is(sqltext.KwCall) && !before.Is(sqltext.KwExecute):
		own = 0 // a word of syntax before a bracket, as in COPY (...)
	case own == callsCustom && call.Clause == sqltext.ClauseFrom && block.Kind == sqltext.NodeBlock:
		own |= readsApp
	case own == readsVersion && call.Child != 0:
		own = callsCustom
	case own == readsSetting && revealingSetting(in.t.Eval(call.Child).Text):
		own = readsVersion
	case plain:
	case string(name) == "generate_series", string(name) == "repeat":
		const heavy = 100_000
		if in.t.Eval(in.nodes[call.Child].Next).Number >= heavy {
			own |= worksHard
		}
	case string(name) == "set_config":
		if setting := string(in.t.Eval(call.Child).Text); setting == "role" || setting == "session_authorization" {
			own = reaches
		}
	}
	return own
}

// defines reports whether a statement stores its expressions for later.
func (in *inspector) defines(s *sqltext.Statement) bool {
	if s.Command != sqltext.CmdCreate {
		return s.Command == sqltext.CmdAlter
	}
	// CREATE [GLOBAL TEMPORARY] TABLE ... AS runs its query.
	const longestLead = 4
	for i := s.From; i < s.From+longestLead; i++ {
		if in.t.At(i).Is(sqltext.KwTable) {
			return false
		}
	}
	return true
}

func (in *inspector) isApplication(root sqltext.NodeID) bool {
	if all := in.facts[root].traits; all&(readsApp|callsCustom) != callsCustom {
		return all&readsApp != 0
	}
	// SELECT login('a', 'b') names no table.
	calls := false
	for id := in.nodes[in.nodes[root].Child].Child; id != 0; id = in.nodes[id].Next {
		if in.nodes[id].Clause == sqltext.ClauseFrom {
			return false
		}
		calls = calls || in.facts[id].own&callsCustom != 0
	}
	return calls
}

func (in *inspector) visit(id sqltext.NodeID) {
	node := &in.nodes[id]
	parent, within := &in.nodes[node.Parent], in.facts[node.Parent].place
	switch {
	case parent.Kind == sqltext.NodeBlock:
		within |= clausePlaces[node.Clause]
	case parent.Kind == sqltext.NodeCase:
		within |= inCase
	case in.facts[node.Parent].own&callsCustom != 0 && in.facts[parent.Parent].place == 0 && in.nodes[parent.Parent].Kind == sqltext.NodeBlock:
		within |= inValue // an application's own function takes input as a table does
	case parent.Kind == sqltext.NodeQuery && parent.Parent != 0:
		within |= in.queryPlace(parent)
	}
	in.facts[id].place = within

	if node.Code != sqltext.NotCode {
		in.codeString(id)
	}
	if node.Has(sqltext.Judged) {
		in.constantTest(id)
	}
	switch node.Kind {
	case sqltext.NodeOr:
		in.or(id)
	case sqltext.NodeTest:
		in.test(id)
	case sqltext.NodeExists:
		in.probe(id)
	case sqltext.NodeCast:
		in.cast(id)
	case sqltext.NodeChain:
		in.chain(id)
	case sqltext.NodeCall:
		in.call(id)
		if parent.Kind == sqltext.NodeAnd && in.facts[id].own == dissects {
			in.probe(id)
		}
	case sqltext.NodeLiteral:
		in.ordinal(id)
	case sqltext.NodeTable:
		if in.app && in.facts[id].own&readsCredentials != 0 && in.within(id, inSubquery) {
			in.report(Credentials, id)
		}
	case sqltext.NodeQuery:
		in.unions(id)
		if isCondition := parent.Kind == sqltext.NodeAnd || parent.Kind == sqltext.NodeOr; isCondition {
			in.probe(id)
		}
		if node.Parent != 0 && in.queryPlace(node) == inSubquery {
			in.subquery(id)
		}
	}
}

func (in *inspector) queryPlace(query *sqltext.Node) place {
	switch query.Clause {
	case sqltext.ClauseFrom, sqltext.ClauseWith, sqltext.ClauseOther, sqltext.ClauseTarget:
		if parent := in.nodes[query.Parent].Kind; parent == sqltext.NodeBlock || parent == sqltext.NodeCall && in.facts[query.Parent].own == 0 {
			return inTable
		}
	}
	return inSubquery
}

func (in *inspector) codeString(id sqltext.NodeID) {
	node := &in.nodes[id]
	if in.has(id, decodes) && node.Uses&(sqltext.UsesRow|sqltext.UsesParam|sqltext.UsesTable) == 0 {
		in.report(CodeEncoded, id)
	}
	text := in.t.Open(id)
	if text == nil {
		if node.Code != sqltext.CodeForeign && in.t.Eval(id).Type == sqltext.TypeText {
			in.report(TooDeep, id)
		}
		return
	}
	if in.inner == nil {
		in.inner = &inspector{}
	}
	in.inner.code, in.inner.span = node.Code, in.spanOf(int(node.From), int(node.To))
	if in.code == sqltext.CodeRoutine {
		in.inner.code = in.code
	}
	in.inner.inspect(text, in.found)
}

func (in *inspector) has(id sqltext.NodeID, wanted traits) bool {
	return in.facts[id].traits&wanted != 0
}

func (in *inspector) within(id sqltext.NodeID, wanted place) bool {
	return in.facts[id].place&wanted != 0
}

func (in *inspector) report(f Feature, id sqltext.NodeID) {
	in.reportTokens(f, int(in.nodes[id].From), int(in.nodes[id].To))
}

func (in *inspector) reportTokens(f Feature, from, to int) { in.reportSpan(f, in.spanOf(from, to)) }

func (in *inspector) reportSpan(f Feature, span Span) {
	if in.found.Has(f) || in.stored && !storedFindings.Has(f) {
		return
	}
	if in.code != sqltext.NotCode {
		span = in.span
	}
	in.found.Add(f)
	in.found.spans[f] = span
}

func (in *inspector) spanOf(from, to int) Span {
	if in.code != sqltext.NotCode {
		return in.span
	}
	return Span{Start: int(in.t.At(from).Start), End: int(in.t.At(max(to-1, from)).End)}
}

// valueBefore returns the token of the literal that an injection just before
// token i would have started from, or -1. Between them stand only brackets, one
// joining word and NOT.
func (in *inspector) valueBefore(i int32) int {
	const farthest = 16
	for at := int(i) - 1; at >= max(int(i)-farthest, 0); at-- {
		switch token := in.t.Tokens[at]; {
		case token.Kind == sqltext.String, token.Kind == sqltext.Number, token.IsValue() && in.t.At(at-1).Kind == sqltext.Operator:
			return at
		case token.Kind == sqltext.Open, token.Kind == sqltext.Close, token.Kind == sqltext.CloseBracket:
		case token.Is(sqltext.KwAnd), token.Is(sqltext.KwOr), token.Is(sqltext.KwNot), token.Is(sqltext.KwHaving):
		default:
			return -1
		}
	}
	return -1
}

// findsNothing reports whether the literal at a token is one that attackers
// choose so that the application's own test fails: empty or negative.
func (in *inspector) findsNothing(at int) bool {
	token := in.t.At(at)
	if token.Kind == sqltext.Number {
		sign := in.t.At(at - 1)
		return sign.Kind == sqltext.Operator && string(in.t.Source(sign)) == "-" && !in.t.At(at-2).IsName()
	}
	const longest = len(`E'-1234567890'`)
	if token.Kind != sqltext.String || len(in.t.Source(token)) > longest {
		return false
	}
	var buffer [2 * longest]byte
	value := in.t.AppendValue(buffer[:0], token)
	return len(value) == 0 || len(value) > 1 && value[0] == '-' && value[1]-'0' < 10
}

// mentionsSecret reports whether tokens [from, to) name a secret column.
func (in *inspector) mentionsSecret(from, to int32) bool {
	if !in.secretsFound {
		in.secrets, in.secretsFound = in.secrets[:0], true
		var buffer nameBuffer
		for i := range in.nodes {
			if node := &in.nodes[i]; node.Kind == sqltext.NodeColumn && namesSecret(buffer.of(in.t, node.Name)) {
				in.secrets = append(in.secrets, node.Name)
			}
		}
	}
	i := sort.Search(len(in.secrets), func(i int) bool { return in.secrets[i] >= from })
	return i < len(in.secrets) && in.secrets[i] < to
}

// arm sums up one block of a query.
type arm struct {
	first, last sqltext.NodeID // of the select list
	table       sqltext.NodeID // the first source
	filter      sqltext.NodeID
	selected    traits // of the select list
	items       int
	fillers     int // items that are NULL or a number
	star        bool
	limited     bool
	ordered     bool
	locks       bool
	named       bool // its first item has an alias
}

func (in *inspector) arm(block sqltext.NodeID) (a arm) {
	// An arm in brackets of its own is a query within the block.
	for only := &in.nodes[in.nodes[block].Child]; only.Kind == sqltext.NodeQuery && only.Next == 0 &&
		only.Clause != sqltext.ClauseSelect && only.Clause != sqltext.ClauseFrom && in.nodes[only.Child].Next == 0; {
		block = only.Child
		only = &in.nodes[in.nodes[block].Child]
	}
	for id := in.nodes[block].Child; id != 0; id = in.nodes[id].Next {
		switch node := &in.nodes[id]; node.Clause {
		case sqltext.ClauseSelect, sqltext.ClauseValues:
			if a.items++; a.first == 0 {
				a.first, a.named = id, in.outputName(node) != node.Name
			}
			a.last, a.selected = id, a.selected|in.facts[id].traits
			a.star = a.star || node.Kind == sqltext.NodeColumn && in.t.Tokens[node.Name].Kind == sqltext.Operator
			if in.isFiller(node) {
				a.fillers++
			}
		case sqltext.ClauseFrom, sqltext.ClauseTarget:
			if a.table == 0 {
				a.table = id
			}
		case sqltext.ClauseWhere:
			a.filter = id
		case sqltext.ClauseLimit:
			a.limited = true
		case sqltext.ClauseOrder:
			a.ordered = true
		case sqltext.ClauseLock:
			a.locks = true
		}
	}
	return a
}

// isFiller reports whether an item is a NULL or a number without an alias.
func (in *inspector) isFiller(item *sqltext.Node) bool {
	if in.outputName(item) != item.Name {
		return false
	}
	if item.Kind == sqltext.NodeCast {
		item = &in.nodes[item.Child]
	}
	return item.Kind == sqltext.NodeLiteral && in.t.Tokens[item.From].Kind != sqltext.String
}

func (in *inspector) selectsSecret(a arm) bool {
	return a.first != 0 && in.mentionsSecret(in.nodes[a.first].From, in.nodes[a.last].To)
}

// uncast returns what an expression is once casts are taken off it.
func (in *inspector) uncast(id sqltext.NodeID) sqltext.NodeID {
	const most = 8
	for range most {
		if in.nodes[id].Kind != sqltext.NodeCast {
			break
		}
		id = in.nodes[id].Child
	}
	return id
}

// unrelated reports whether an expression gives the same for every row, and no bound value is in it.
func unrelated(node *sqltext.Node) bool { return node.Uses&(sqltext.UsesRow|sqltext.UsesParam) == 0 }
