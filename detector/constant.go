package detector

import (
	"bytes"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// constantTest looks at a condition that no row can change.
func (in *inspector) constantTest(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	top := node
	if in.nodes[top.Parent].Kind == sqlsyntax.NodeNot {
		top = &in.nodes[top.Parent]
	}
	parent := &in.nodes[top.Parent]
	switch {
	case in.tool && top.Join == sqlsyntax.OpWhen && in.forks(id, top.Parent) && !in.isSwitch(node) && in.nodes[node.Next].Kind == in.nodes[in.nodes[node.Next].Next].Kind:
		in.report(CaseConstant, top.Parent)
	case !in.app && (!node.Clause.Filters() || in.t.Tokens[node.From].Kind != sqltext.Number):
	case top.Join == sqlsyntax.OpWhen:
		in.constantCase(id, top.Parent)
	case parent.Kind == sqlsyntax.NodeAnd && node.Op == sqlsyntax.OpEqual && in.touchesValue(node) && in.isArbitrary(node):
		in.report(AndConstant, id)
	case !node.Clause.Filters() || parent.Kind != sqlsyntax.NodeAnd && parent.Kind != sqlsyntax.NodeBlock:
	case in.isIdiom(id) || node.Uses != 0:
		if in.touchesValue(node) {
			in.report(AndSwitch, id)
		}
	case !in.isSwitch(node) && !in.opensGroup(top) && (in.touchesValue(node) || in.app && parent.Kind == sqlsyntax.NodeBlock && in.isAppended(top.Parent)):
		in.report(AndConstant, id)
	default:
		in.report(AndSwitch, id)
	}
}

// isIdiom reports whether a condition is one that query builders write for
// "always" or "never": TRUE, FALSE, NULL, or an equality of 0, 1 and those.
func (in *inspector) isIdiom(id sqlsyntax.NodeID) bool {
	node := &in.nodes[id]
	if node.Kind == sqlsyntax.NodeNot {
		node = &in.nodes[node.Child]
	}
	switch node.Kind {
	case sqlsyntax.NodeLiteral, sqlsyntax.NodeCast:
		return in.t.Tokens[in.nodes[in.uncast(id)].From].Kind == sqltext.Bare
	case sqlsyntax.NodeTest:
		left := node.Child
		return (node.Op == sqlsyntax.OpEqual || node.Op == sqlsyntax.OpNotEqual) && in.isBit(left) && in.isBit(in.nodes[left].Next)
	case sqlsyntax.NodeOr:
		return in.isUnsetOption(node)
	}
	return false
}

func (in *inspector) isBit(id sqlsyntax.NodeID) bool {
	if in.nodes[id].Kind != sqlsyntax.NodeLiteral || in.t.Tokens[in.nodes[id].From].Kind == sqltext.String {
		return false
	}
	value := in.t.Eval(id)
	return value.Type != sqlsyntax.TypeUnknown && (value.Number == 0 || value.Number == 1)
}

// isAppended reports whether a block is one that an injection would add: a
// later arm or statement, or a subquery without a table.
func (in *inspector) isAppended(block sqlsyntax.NodeID) bool {
	node := &in.nodes[block]
	return node.Join == sqlsyntax.OpUnion || in.t.At(int(node.From)-1).Kind == sqltext.Semicolon || node.Uses == 0 && in.within(block, inSubquery)
}

// isSwitch reports whether a constant test is of the kind that is left when a driver fills
// in a template's parameters: of nulls, booleans, dates, lists, sums, or a value that means "not given".
func (in *inspector) isSwitch(test *sqlsyntax.Node) bool {
	if test.Kind != sqlsyntax.NodeTest {
		return test.Kind != sqlsyntax.NodeQuery && test.Kind != sqlsyntax.NodeExists && test.Kind != sqlsyntax.NodeNot && test.Kind != sqlsyntax.NodeCase
	}
	left, second := &in.nodes[test.Child], in.nodes[test.Child].Next
	right := &in.nodes[second]
	switch {
	case test.Uses != 0 || test.Truth == sqlsyntax.TruthNull:
		return !unrelated(test) || test.Truth == sqlsyntax.TruthNull
	case left.Kind == sqlsyntax.NodeCall:
		return in.isNamed(left, "coalesce", "nullif")
	case test.Op >= sqlsyntax.OpDistinct, right.Kind == sqlsyntax.NodeQuantifier, left.Kind == sqlsyntax.NodeCast && (test.Truth == sqlsyntax.TruthUnknown || in.nodes[left.Child].Kind == sqlsyntax.NodeTest):
		return true
	case test.Op == sqlsyntax.OpIn:
		return in.listsSeveral(test) && in.text(test.Child) != nil
	case bounds(test):
		return left.Kind == sqlsyntax.NodeChain || right.Kind == sqlsyntax.NodeChain || isDate(in.text(test.Child)) || in.isSentinel(second)
	}
	return isDate(in.text(test.Child)) && test.Op == sqlsyntax.OpBetween ||
		test.Op <= sqlsyntax.OpNotEqual && in.isSentinel(second) && (test.Op == sqlsyntax.OpNotEqual || !in.isUnset(test.Child) || right.Kind == sqlsyntax.NodePrefix)
}

// opensGroup reports whether a test starts a bracket in which it guards tests
// of the row, as in ('a' = 'a' AND x = 1).
func (in *inspector) opensGroup(test *sqlsyntax.Node) bool {
	group := &in.nodes[test.Parent]
	return group.Has(sqlsyntax.Bracketed) && group.From == test.From && group.Uses&sqlsyntax.UsesRow != 0
}

// constantCase looks at a WHEN that no row can change.
func (in *inspector) constantCase(id, caseID sqlsyntax.NodeID) {
	test, whole := &in.nodes[id], &in.nodes[caseID]
	numbers := test.Kind == sqlsyntax.NodeTest && in.t.Tokens[test.From].Kind != sqltext.String && !in.isNull(test.Child)
	forks := in.forks(id, caseID)
	switch idiom := in.isIdiom(id); {
	case unrelated(whole) && in.nodes[whole.Parent].Kind == sqlsyntax.NodeBlock && whole.Clause == sqlsyntax.ClauseSelect && in.within(id, inSubquery),
		idiom && forks && numbers && in.nodes[test.Next].Kind == sqlsyntax.NodeColumn, numbers && test.Op == sqlsyntax.OpEqual && in.isArbitrary(test):
		in.report(CaseConstant, caseID)
	case idiom && (test.Truth != sqlsyntax.TruthTrue || !numbers):
	case in.within(id, inFilter|inOrder|inSubquery) && (numbers || forks) && !in.isSwitch(test) && !in.isTemplate(test, whole):
		in.report(CaseConstant, caseID)
	default:
		in.report(CaseSwitch, caseID)
	}
}

// forks reports whether a WHEN chooses between just two orders of rows. A
// template that sorts by a parameter has a WHEN for each column, and no ELSE.
func (in *inspector) forks(when, caseID sqlsyntax.NodeID) bool {
	test := &in.nodes[when]
	return test.Clause != sqlsyntax.ClauseGroup && in.within(when, inOrder) && in.nodes[in.nodes[test.Next].Next].Join == sqlsyntax.OpElse &&
		in.nodes[caseID].Child == when
}

// isTemplate reports whether a CASE on constants switches a filter on, keeps a column unless a
// value is given, picks the direction of a sort, or is one of several that each sort by a column.
func (in *inspector) isTemplate(when, whole *sqlsyntax.Node) bool {
	then := &in.nodes[when.Next]
	otherwise := &in.nodes[then.Next]
	switch direction := in.text(in.nodes[when.Child].Next); {
	case whole.Clause != sqlsyntax.ClauseOrder:
		return whole.Uses&sqlsyntax.UsesRow != 0 || in.isNull(when.Next) && in.isSentinel(when.Child)
	case then.Next != 0:
		return otherwise.Kind == sqlsyntax.NodePrefix && len(direction) > 0 || sqltext.EqualFold(direction, "asc") || sqltext.EqualFold(direction, "desc")
	}
	return in.nodes[whole.Next].Kind == sqlsyntax.NodeCase || in.t.At(int(whole.From)-1).Kind == sqltext.Comma
}

// rejoin looks for the AND 'a'='a with which input hands a quote or bracket back to the application.
func (in *inspector) rejoin(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	if test.Op != sqlsyntax.OpEqual && test.Op != sqlsyntax.OpLike || test.Uses != 0 || in.isIdiom(id) || in.opensGroup(test) {
		return
	}
	left, right := &in.nodes[test.Child], &in.nodes[in.uncast(in.nodes[test.Child].Next)]
	at := in.beforeBrackets(test)
	joiner, before := in.t.At(at), in.t.At(at-1)
	if before.Kind == sqltext.Param || before.Is(sqltext.KwNull) && !in.t.At(at-2).Is(sqltext.KwNot) {
		return // no injection ends so
	}
	if left.Kind != sqlsyntax.NodeLiteral || right.Kind != sqlsyntax.NodeLiteral || !joiner.Is(sqltext.KwAnd) && !joiner.Is(sqltext.KwOr) {
		return
	}
	// A search puts its % after the input.
	in.value = in.t.AppendValue(in.value[:0], in.t.Tokens[left.From])
	own := len(in.value)
	in.value = in.t.AppendValue(in.value, in.t.Tokens[right.From])
	if test.Truth == sqlsyntax.TruthTrue || bytes.Equal(in.value[:own], bytes.TrimSuffix(in.value[own:], []byte("%"))) {
		in.report(Rejoin, id)
	}
}

// isDate reports whether text starts as 2024-01-31 does.
func isDate(text []byte) bool {
	return len(text) >= len(time.DateOnly) && text[0]-'0' < 10 && text[4] == '-' && text[7] == '-'
}

// ordinal looks for the ORDER BY 7 with which an attacker counts columns.
func (in *inspector) ordinal(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	t, at, block := in.t, int(node.From), &in.nodes[node.Parent]
	first := t.At(at - 1).Is(sqltext.KwBy)
	if !in.app || node.Clause != sqlsyntax.ClauseOrder && node.Clause != sqlsyntax.ClauseGroup || block.Kind != sqlsyntax.NodeBlock || block.Has(sqlsyntax.Abridged) || node.Has(sqlsyntax.Bracketed) ||
		t.Tokens[at].Kind != sqltext.Number || !first && (t.At(at-1).Kind != sqltext.Comma || !in.isAmongLast(node)) {
		return
	}
	const widestLikely = 50
	a, n, from := in.arm(node.Parent), t.Eval(id).Number, at
	if first && in.findInputs().before[at-2] == node.From-3 {
		from -= 2
		in.reportTokens(OrdinalAfterValue, from, at+1)
	}
	counted := !a.star && a.items > 0 && in.nodes[a.first].Clause == sqlsyntax.ClauseSelect && !in.nodes[a.last].Has(sqlsyntax.Bracketed)
	if (a.star && n >= widestLikely || counted && n > float64(a.items)) && t.At(int(in.nodes[a.table].From)-1).Is(sqltext.KwFrom) {
		in.reportTokens(OrdinalOutOfRange, from, at+1)
	}
}
