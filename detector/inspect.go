package detector

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// inspector looks for findings in one text. Code strings get one of their own.
type inspector struct {
	t     *sqlsyntax.Text
	nodes []sqlsyntax.Node
	found *Evidence

	facts   []nodeFacts        // of each node
	places  []place            // of each node, or empty until one is needed
	notable []sqlsyntax.NodeID // in order
	path    []sqlsyntax.NodeID

	code sqlsyntax.Code // how this text is run, if it is a code string
	span Span           // of the outermost code string that holds this text
	// stored is set in a definition, which runs nothing now and which a restore must be able to send.
	stored bool
	// bulk is set where [bulkFindings] do not count.
	bulk bool
	// app is set in a statement that is the application's own, not a tool's reading of the catalog.
	app bool
	// tool is set in a statement that reads the catalog and no other table. People and tools
	// write much there that would give an attack away elsewhere.
	tool bool
	// writes is set in an INSERT, UPDATE, DELETE or MERGE.
	writes bool

	names        knownNames
	secrets      []int32 // the tokens that name secret columns, found on first use
	secretsFound bool
	value        []byte
	inputs       inputs
	inner        *inspector
}

var (
	// storedFindings are those that count in a definition.
	storedFindings = SetOf(OrTrue, Program, CodeEncoded, CommentCutsQuote, CastToFail, TooDeep)
	// bulkFindings do not count in CREATE TABLE ... AS or in a DO, where people join whatever they have.
	bulkFindings = SetOf(UnionNoTable, UnionPadded, UnionUnrelated, SubquerySample, ConcatSubquery, FindsNothing)
)

func (in *inspector) inspect(t *sqlsyntax.Text, found *Evidence) {
	tree := t.Tree()
	in.t, in.nodes, in.found, in.secretsFound = t, tree.Nodes, found, false
	in.places, in.inputs.before = in.places[:0], in.inputs.before[:0]
	in.gather()
	notable, h := in.notable, in.findHost(tree, len(tree.Roots)-1)
	for i, root := range tree.Roots {
		statement := &tree.Statements[i]
		// Input can add a definition too, so one is excused only in a script.
		defines := (statement.Command == sqltext.CmdCreate || statement.Command == sqltext.CmdAlter) && h.script
		in.bulk = in.code == sqlsyntax.CodeBlock || defines && in.fillsTable(statement)
		in.stored = in.code == sqlsyntax.CodeRoutine || defines && !in.bulk
		in.command(statement)
		own := 0
		for own < len(notable) && notable[own] <= root {
			own++
		}
		if own > 0 {
			in.statement(statement, root, notable[:own])
		}
		notable, in.stored, in.bulk = notable[own:], in.code == sqlsyntax.CodeRoutine, false
		if h.root != 0 && i > h.index {
			in.stacked(&h, statement, root)
		}
	}
	in.comments(tree)
	if tree.TooDeep {
		in.reportTokens(TooDeep, 0, len(t.Tokens))
	}
}

func (in *inspector) statement(s *sqltext.Statement, root sqlsyntax.NodeID, notable []sqlsyntax.NodeID) {
	in.app, in.writes = in.isApplication(root), sqltext.Writes.Has(s.Command)
	in.tool = !in.app && in.has(root, readsCatalog)
	// Parents come after their children, so this visits them first.
	for _, id := range slices.Backward(notable) {
		in.visit(id)
	}
}

// fillsTable recognises CREATE [GLOBAL TEMPORARY] TABLE, which runs its query now.
func (in *inspector) fillsTable(s *sqltext.Statement) bool {
	const longestLead = 4
	return s.Command == sqltext.CmdCreate &&
		slices.ContainsFunc(in.t.Tokens[s.From:min(s.From+longestLead, s.To)], func(token sqltext.Token) bool { return token.Is(sqltext.KwTable) })
}

func (in *inspector) isApplication(root sqlsyntax.NodeID) bool {
	if all := in.facts[root].traits; all&(readsApp|callsCustom) != callsCustom {
		return all&readsApp != 0
	}
	// SELECT login('a', 'b') names no table.
	first := in.nodes[in.nodes[root].Child].Child
	return !in.has(root, readsCatalog) || in.facts[first].own&callsCustom != 0 && in.nodes[first].Uses&sqlsyntax.UsesRow == 0
}

func (in *inspector) visit(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	parent := &in.nodes[node.Parent]
	if node.Code != sqlsyntax.NotCode {
		in.codeString(id)
	}
	if node.Has(sqlsyntax.Judged) {
		in.constantTest(id)
		in.rejoin(id)
	}
	switch node.Kind {
	case sqlsyntax.NodeOr:
		in.or(id)
	case sqlsyntax.NodeTest:
		in.test(id)
	case sqlsyntax.NodeExists:
		in.question(id)
	case sqlsyntax.NodeCast:
		in.cast(id)
	case sqlsyntax.NodeChain:
		in.chain(id)
	case sqlsyntax.NodeCall:
		in.call(id)
		if parent.Kind == sqlsyntax.NodeAnd && in.facts[id].own == dissects {
			in.question(id)
		}
	case sqlsyntax.NodeCase:
		in.sortingCase(id)
	case sqlsyntax.NodeLiteral:
		in.ordinal(id)
	case sqlsyntax.NodeTable:
		if in.app && in.facts[id].own&readsCredentials != 0 && in.within(id, inSubquery) {
			in.report(SubquerySecret, id)
		}
	case sqlsyntax.NodeQuery:
		in.unions(id)
		if isCondition := parent.Kind == sqlsyntax.NodeAnd || parent.Kind == sqlsyntax.NodeOr; isCondition {
			in.question(id)
		}
		if node.Parent != 0 && in.queryPlace(node) == inSubquery {
			in.subquery(id)
		}
	}
}

func (in *inspector) codeString(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	if in.has(id, decodes) && node.Uses&(sqlsyntax.UsesRow|sqlsyntax.UsesParam|sqlsyntax.UsesTable) == 0 && !in.onlyPunctuates(id) {
		in.report(CodeEncoded, id)
	}
	text := in.t.Open(id)
	if text == nil {
		if node.Code != sqlsyntax.CodeForeign && in.t.Eval(id).Type == sqlsyntax.TypeText {
			in.report(TooDeep, id)
		}
		return
	}
	if in.inner == nil {
		in.inner = &inspector{}
	}
	in.inner.code, in.inner.span = node.Code, in.spanOf(int(node.From), int(node.To))
	if in.code == sqlsyntax.CodeRoutine {
		in.inner.code = in.code
	} else if node.Code == sqlsyntax.CodeRoutine && !in.stored {
		in.inner.code = sqlsyntax.CodeBlock
	}
	in.inner.inspect(text, in.found)
}

func (in *inspector) report(f Feature, id sqlsyntax.NodeID) {
	in.reportTokens(f, int(in.nodes[id].From), int(in.nodes[id].To))
}

func (in *inspector) reportTokens(f Feature, from, to int) { in.reportSpan(f, in.spanOf(from, to)) }

func (in *inspector) reportSpan(f Feature, span Span) {
	if in.found.Has(f) || in.stored && !storedFindings.Has(f) || in.bulk && bulkFindings.Has(f) {
		return
	}
	if in.code != sqlsyntax.NotCode {
		span = in.span
	}
	in.found.Add(f)
	in.found.spans[f] = span
}

func (in *inspector) spanOf(from, to int) Span {
	if in.code != sqlsyntax.NotCode {
		return in.span
	}
	return Span{Start: int(in.t.At(from).Start), End: int(in.t.At(max(to-1, from)).End)}
}

// zeroed returns n zero values, in the slice's own memory if that is large enough.
func zeroed[T any](values []T, n int) []T {
	if n > cap(values) {
		return make([]T, n, n+n/4)
	}
	clear(values[:n])
	return values[:n]
}
