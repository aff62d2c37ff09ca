package detector

import (
	"bytes"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// constantTest looks at a condition that no row can change.
func (in *inspector) constantTest(id sqltext.NodeID) {
	node := &in.nodes[id]
	top := node
	if in.nodes[top.Parent].Kind == sqltext.NodeNot {
		top = &in.nodes[top.Parent]
	}
	parent := &in.nodes[top.Parent]
	switch {
	case in.tool && top.Join == sqltext.OpWhen && in.forks(id, top.Parent) && !in.isSwitch(node) &&
		in.nodes[node.Next].Kind == in.nodes[in.nodes[node.Next].Next].Kind:
		in.report(ToolConstant, top.Parent)
	case !in.app && (!node.Clause.Filters() || in.t.Tokens[node.From].Kind != sqltext.Number):
	case top.Join == sqltext.OpWhen:
		in.constantCase(id, top.Parent)
	case parent.Kind == sqltext.NodeAnd && node.Op == sqltext.OpEqual && in.valueBefore(node.From) >= 0 && in.isArbitrary(node):
		in.report(AndConstant, id)
	case !node.Clause.Filters() || parent.Kind != sqltext.NodeAnd && parent.Kind != sqltext.NodeBlock:
	case node.Op == sqltext.OpEqual && node.Uses == sqltext.UsesRow && node.Clause == sqltext.ClauseWhere && parent.Kind == sqltext.NodeBlock:
		// A query builder that is asked for this qualifies the column.
		if in.nodes[node.Child].Name == node.From && in.placeOf(top.Parent) == 0 {
			in.report(SelfComparison, id)
		}
	case in.valueBefore(node.From) < 0:
		if in.isIdiom(id) || node.Uses != 0 {
			break
		}
		if in.app && parent.Kind == sqltext.NodeBlock && !in.isSwitch(node) && in.isAppended(top.Parent) {
			in.report(AndConstant, id)
		} else {
			in.report(AndSwitch, id)
		}
	case in.isIdiom(id):
		in.report(AndIdiom, id)
	case in.isSwitch(node) || in.opensGroup(top):
		in.report(AndSwitch, id)
	default:
		in.report(AndConstant, id)
	}
}

// isIdiom reports whether a condition is one that query builders write for
// "always" or "never": TRUE, FALSE, NULL, or an equality of 0, 1 and those.
func (in *inspector) isIdiom(id sqltext.NodeID) bool {
	node := &in.nodes[id]
	if node.Kind == sqltext.NodeNot {
		node = &in.nodes[node.Child]
	}
	switch node.Kind {
	case sqltext.NodeLiteral, sqltext.NodeCast:
		return in.t.Tokens[in.nodes[in.uncast(id)].From].Kind == sqltext.Bare
	case sqltext.NodeTest:
		left := node.Child
		return (node.Op == sqltext.OpEqual || node.Op == sqltext.OpNotEqual) && in.isBit(left) && in.isBit(in.nodes[left].Next)
	case sqltext.NodeOr:
		return in.isEmptyNotIn(node)
	}
	return false
}

func (in *inspector) isBit(id sqltext.NodeID) bool {
	if in.nodes[id].Kind != sqltext.NodeLiteral || in.t.Tokens[in.nodes[id].From].Kind == sqltext.String {
		return false
	}
	value := in.t.Eval(id)
	return value.Type != sqltext.TypeUnknown && (value.Number == 0 || value.Number == 1)
}

// isAppended reports whether a block is one that an injection would add: a
// later arm or statement, or a subquery without a table.
func (in *inspector) isAppended(block sqltext.NodeID) bool {
	node := &in.nodes[block]
	return node.Join == sqltext.OpUnion || in.t.At(int(node.From)-1).Kind == sqltext.Semicolon || node.Uses == 0 && in.within(block, inSubquery)
}

// isSwitch reports whether a constant test is of the kind that is left when a
// driver fills in a template's parameters: of nulls, booleans, dates or columns.
func (in *inspector) isSwitch(test *sqltext.Node) bool {
	if test.Kind != sqltext.NodeTest {
		return test.Kind != sqltext.NodeQuery && test.Kind != sqltext.NodeExists && test.Kind != sqltext.NodeNot && test.Kind != sqltext.NodeCase
	}
	if test.Uses != 0 || test.Truth == sqltext.TruthNull {
		return !unrelated(test) || test.Truth == sqltext.TruthNull
	}
	left := &in.nodes[test.Child]
	right := &in.nodes[left.Next]
	if left.Kind == sqltext.NodeCall {
		return in.isNamed(left, "coalesce", "nullif")
	}
	parameter := &in.nodes[in.uncast(test.Child)]
	if parameter.Kind == sqltext.NodePrefix {
		parameter = &in.nodes[parameter.Child]
	}
	if parameter.Kind != sqltext.NodeLiteral {
		return false
	}
	switch {
	case test.Op >= sqltext.OpDistinct, right.Kind == sqltext.NodeQuantifier, left.Kind == sqltext.NodeCast && test.Truth == sqltext.TruthUnknown:
		return true
	case test.Op > sqltext.OpNotEqual && isDate(in.text(test.Child)):
		return true
	case test.Op == sqltext.OpIn:
		return right.Kind == sqltext.NodeList && in.nodes[right.Child].Next != 0 && in.t.Tokens[left.From].Kind == sqltext.String
	}
	// A parameter is compared with the value that stands for "not given".
	if right.Kind == sqltext.NodePrefix && test.Op <= sqltext.OpNotEqual {
		return in.t.Eval(left.Next).Number == -1
	}
	return test.Op != sqltext.OpBetween && right.Kind == sqltext.NodeLiteral && in.isUnset(left.Next) &&
		(!in.isUnset(test.Child) || test.Op > sqltext.OpEqual && test.Op < sqltext.OpLike)
}

// opensGroup reports whether a test starts a bracket in which it guards tests
// of the row, as in ('a' = 'a' AND x = 1).
func (in *inspector) opensGroup(test *sqltext.Node) bool {
	group := &in.nodes[test.Parent]
	return group.Has(sqltext.Bracketed) && group.From == test.From && group.Uses&sqltext.UsesRow != 0
}

func (in *inspector) constantCase(id, caseID sqltext.NodeID) {
	test := &in.nodes[id]
	steers := in.within(id, inFilter|inOrder|inSubquery)
	numbers := test.Kind == sqltext.NodeTest && in.t.Tokens[test.From].Kind != sqltext.String && in.t.Tokens[test.From].Kind != sqltext.Bare ||
		test.Kind == sqltext.NodeTest && in.nodes[test.Child].Kind == sqltext.NodeCall
	forks := in.forks(id, caseID)
	switch idiom := in.isIdiom(id); {
	case unrelated(&in.nodes[caseID]) && in.nodes[in.nodes[caseID].Parent].Kind == sqltext.NodeBlock &&
		in.nodes[caseID].Clause == sqltext.ClauseSelect && in.within(id, inSubquery):
		in.report(CaseConstant, caseID) // (SELECT CASE WHEN ...) has no use but to probe
	case idiom && forks && numbers && in.nodes[test.Next].Kind == sqltext.NodeColumn, numbers && test.Op == sqltext.OpEqual && in.isArbitrary(test):
		in.report(CaseConstant, caseID)
	case idiom && (test.Truth != sqltext.TruthTrue || !numbers):
	case steers && (numbers || forks) && !in.isSwitch(test) && !in.isTemplate(test, &in.nodes[caseID]):
		in.report(CaseConstant, caseID)
	default:
		in.report(CaseSwitch, caseID)
	}
}

// forks reports whether a WHEN chooses between just two orders of rows. A
// template that sorts by a parameter has a WHEN for each column, and no ELSE.
func (in *inspector) forks(when, caseID sqltext.NodeID) bool {
	test := &in.nodes[when]
	return test.Clause != sqltext.ClauseGroup && in.within(when, inOrder) && in.nodes[in.nodes[test.Next].Next].Join == sqltext.OpElse &&
		in.nodes[caseID].Child == when
}

// isTemplate reports whether a CASE on constants switches a filter on, picks
// the direction of a sort, or is one of several that each sort by a column.
func (in *inspector) isTemplate(when, whole *sqltext.Node) bool {
	then := &in.nodes[when.Next]
	otherwise := &in.nodes[then.Next]
	if in.keepsIfUnset(when, then, otherwise) {
		return true
	}
	if whole.Clause != sqltext.ClauseOrder {
		if in.t.At(int(then.From)).Is(sqltext.KwTrue) {
			then = otherwise
		}
		return then.Uses&sqltext.UsesRow != 0 && (then.Kind >= sqltext.NodeTest && then.Kind <= sqltext.NodeOr || whole.Join == sqltext.OpAnd)
	}
	if then.Next != 0 {
		direction := in.text(in.nodes[when.Child].Next)
		return otherwise.Kind == sqltext.NodePrefix && len(direction) > 0 || bytes.EqualFold(direction, []byte("asc")) || bytes.EqualFold(direction, []byte("desc"))
	}
	return in.nodes[whole.Next].Kind == sqltext.NodeCase || in.t.At(int(whole.From)-1).Kind == sqltext.Comma
}

// rejoin looks for the AND 'a'='a with which input hands a quote or bracket back to the application.
func (in *inspector) rejoin(id sqltext.NodeID) {
	test := &in.nodes[id]
	if test.Op != sqltext.OpEqual && test.Op != sqltext.OpLike || test.Uses != 0 || in.isIdiom(id) || in.opensGroup(test) {
		return
	}
	left, right := &in.nodes[test.Child], &in.nodes[in.uncast(in.nodes[test.Child].Next)]
	at := in.beforeBrackets(test)
	joiner, before := in.t.At(at), in.t.At(at-1)
	if before.Kind == sqltext.Param || before.Is(sqltext.KwNull) && !in.t.At(at-2).Is(sqltext.KwNot) {
		return // no injection ends so
	}
	if left.Kind != sqltext.NodeLiteral || right.Kind != sqltext.NodeLiteral || !joiner.Is(sqltext.KwAnd) && !joiner.Is(sqltext.KwOr) {
		return
	}
	// A search puts its % after the input.
	in.value = in.t.AppendValue(in.value[:0], in.t.Tokens[left.From])
	own := len(in.value)
	in.value = in.t.AppendValue(in.value, in.t.Tokens[right.From])
	if test.Truth == sqltext.TruthTrue || bytes.Equal(in.value[:own], bytes.TrimSuffix(in.value[own:], []byte("%"))) {
		in.report(Rejoin, id)
	}
}

// isDate reports whether text starts as 2024-01-31 does.
func isDate(text []byte) bool {
	return len(text) >= len(time.DateOnly) && text[0]-'0' < 10 && text[4] == '-' && text[7] == '-'
}
