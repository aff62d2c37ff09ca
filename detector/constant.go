package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// constantTest looks at a condition that no row can change.
func (in *inspector) constantTest(id sqltext.NodeID) {
	node := &in.nodes[id]
	top := node
	if in.nodes[top.Parent].Kind == sqltext.NodeNot {
		top = &in.nodes[top.Parent]
	}
	parent := &in.nodes[top.Parent]
	switch {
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
	if in.nodes[in.uncast(test.Child)].Kind != sqltext.NodeLiteral {
		return false
	}
	switch {
	case test.Op >= sqltext.OpDistinct, right.Kind == sqltext.NodeQuantifier, left.Kind == sqltext.NodeCast && test.Truth == sqltext.TruthUnknown:
		return true
	case test.Op == sqltext.OpIn:
		return right.Kind == sqltext.NodeList && in.nodes[right.Child].Next != 0 && in.t.Tokens[left.From].Kind == sqltext.String
	}
	// A parameter is compared with the value that stands for "not given".
	return test.Op != sqltext.OpBetween && right.Kind == sqltext.NodeLiteral && in.isUnset(left.Next) && !in.isUnset(test.Child)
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
	// A template that sorts by a parameter has a WHEN for each column, and no ELSE.
	forks := test.Clause != sqltext.ClauseGroup && in.within(id, inOrder) && in.nodes[in.nodes[test.Next].Next].Join == sqltext.OpElse &&
		in.nodes[caseID].Child == id
	switch idiom := in.isIdiom(id); {
	case unrelated(&in.nodes[caseID]) && in.nodes[in.nodes[caseID].Parent].Kind == sqltext.NodeBlock &&
		in.nodes[caseID].Clause == sqltext.ClauseSelect && in.within(id, inSubquery):
		in.report(CaseConstant, caseID) // (SELECT CASE WHEN ...) has no use but to probe
	case idiom && forks && numbers && in.nodes[test.Next].Kind == sqltext.NodeColumn, numbers && test.Op == sqltext.OpEqual && in.isArbitrary(test):
		in.report(CaseConstant, caseID)
	case idiom && (test.Truth != sqltext.TruthTrue || !numbers):
	case steers && (numbers || forks) && !in.isSwitch(test):
		in.report(CaseConstant, caseID)
	default:
		in.report(CaseSwitch, caseID)
	}
}
