package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// or looks at each arm of an OR for one that widens what the arms before it choose.
func (in *inspector) or(id sqltext.NodeID) {
	node := &in.nodes[id]
	if in.isEmptyNotIn(node) {
		return
	}
	filters := node.Clause.Filters()
	bare := !node.Has(sqltext.Bracketed) && in.nodes[node.Parent].Kind == sqltext.NodeBlock
	narrowed := false // an earlier arm chooses among rows
	for before, armID := sqltext.NodeID(0), node.Child; armID != 0; before, armID = armID, in.nodes[armID].Next {
		arm := &in.nodes[armID]
		afterValue := before != 0 && in.valueBefore(arm.From) >= 0
		switch {
		case in.stored && (!bare || !afterValue):
		case !narrowed:
			// Templates write WHERE '' = '' OR name = '', but an injection here has a value to rejoin.
			if arm.Truth == sqltext.TruthTrue && bare && filters && arm.Op != sqltext.OpIsNull &&
				(in.startsWithValue(arm.Next) || node.Uses == 0 && before != 0 && !in.isIdiom(armID)) {
				in.report(OrTrueFirst, armID)
			}
		case arm.Truth == sqltext.TruthTrue:
			if filters || afterValue && !in.isIdiom(armID) {
				in.reportArm(OrTrue, before, armID)
			}
		case filters:
			in.orArm(before, armID, bare && afterValue)
		}
		narrowed = narrowed || arm.Uses&(sqltext.UsesRow|sqltext.UsesTable) != 0 || in.has(armID, callsCustom)
	}
}

// reportArm reports an arm with the word that joins it to the one before.
func (in *inspector) reportArm(f Feature, before, arm sqltext.NodeID) {
	from := int(in.nodes[before].To)
	for in.t.At(from).Kind == sqltext.Close {
		from++
	}
	in.reportTokens(f, from, int(in.nodes[arm].To))
}

func (in *inspector) startsWithValue(id sqltext.NodeID) bool {
	node := &in.nodes[id]
	return node.Uses&sqltext.UsesRow != 0 && in.t.Tokens[node.From].IsValue()
}

// isEmptyNotIn recognises (x NOT IN (NULL) OR (1 = 1)), an ORM's spelling of NOT
// IN with an empty list. Its first arm chooses no row, so it widens nothing.
func (in *inspector) isEmptyNotIn(or *sqltext.Node) bool {
	test := &in.nodes[or.Child]
	if !or.Has(sqltext.Bracketed) || test.Op != sqltext.OpIn || !test.Has(sqltext.Negated) || in.nodes[test.Next].Next != 0 {
		return false
	}
	list := &in.nodes[in.nodes[test.Child].Next]
	for _, token := range in.t.Tokens[list.From:list.To] {
		if token.Kind == sqltext.String || token.Kind == sqltext.Number {
			return false
		}
	}
	return list.Uses == 0
}

// orArm looks at an arm that is not always true. A loose arm follows a value without brackets.
func (in *inspector) orArm(before, id sqltext.NodeID, loose bool) {
	arm := &in.nodes[id]
	afterValue := in.valueBefore(arm.From) >= 0
	if arm.Kind == sqltext.NodeAnd && !arm.Has(sqltext.Bracketed) {
		// The rest of the application's filter binds to the injected arm.
		if first := &in.nodes[arm.Child]; first.Truth == sqltext.TruthTrue && (afterValue || !in.isIdiom(arm.Child)) {
			in.reportArm(OrTrueLeads, before, arm.Child)
		}
		id, arm = arm.Child, &in.nodes[arm.Child]
	}
	if !in.app {
		return
	}
	if loose {
		in.reportArm(OrBare, before, id)
	}
	switch {
	case arm.Uses == 0 && arm.Truth == sqltext.TruthUnknown:
		in.reportArm(OrComputed, before, id)
	case arm.Uses == 0:
		if afterValue && !in.isIdiom(id) && !in.echoes(arm, &in.nodes[before]) {
			in.reportArm(OrConstant, before, id)
		}
	case arm.Uses == sqltext.UsesServer && in.asksSession(id):
		in.reportArm(OrSession, before, id)
	case arm.Uses == sqltext.UsesServer:
		in.reportArm(OrComputed, before, id)
	case arm.Kind == sqltext.NodeTest && afterValue:
		in.orColumn(before, id, loose)
	}
}

// asksSession reports whether a test that no row can change may still go either way.
func (in *inspector) asksSession(id sqltext.NodeID) bool {
	node := &in.nodes[id]
	if in.has(id, callsCustom|readsSetting) || node.Kind != sqltext.NodeTest {
		return true
	}
	switch node.Op {
	case sqltext.OpEqual, sqltext.OpIn:
		return in.has(id, readsLogin|readsClock) && !node.Has(sqltext.Negated)
	case sqltext.OpLess, sqltext.OpLessOrEqual, sqltext.OpGreater, sqltext.OpGreaterOrEqual, sqltext.OpBetween:
		return in.has(id, readsClock)
	}
	return false
}

// echoes reports whether a test of constants repeats a value of the arm before
// it, as when a template writes (a = 5 OR 5 = 0).
func (in *inspector) echoes(test, before *sqltext.Node) bool {
	const nearest = 12
	for _, own := range in.t.Tokens[test.From:min(test.To, test.From+nearest)] {
		for _, other := range in.t.Tokens[max(before.From, before.To-nearest):before.To] {
			if own.IsValue() && own.Kind == other.Kind && string(in.t.Source(own)) == string(in.t.Source(other)) {
				return true
			}
		}
	}
	return false
}

// orColumn looks for a test of a column that nearly every row passes.
func (in *inspector) orColumn(before, id sqltext.NodeID, loose bool) {
	test, earlier := &in.nodes[id], &in.nodes[before]
	if earlier.Kind == sqltext.NodeAnd {
		for before = earlier.Child; in.nodes[before].Next != 0; {
			before = in.nodes[before].Next
		}
		earlier = &in.nodes[before]
	}
	column, operand := &in.nodes[test.Child], in.nodes[test.Child].Next
	if in.nodes[operand].Uses != 0 {
		return
	}
	exact := earlier.Kind == sqltext.NodeTest && earlier.Op == sqltext.OpEqual && in.nodes[in.nodes[earlier.Child].Next].Uses == 0
	same := exact && in.sameColumn(column, &in.nodes[earlier.Child])
	covers := false
	switch negated := test.Has(sqltext.Negated); test.Op {
	case sqltext.OpLike, sqltext.OpILike, sqltext.OpMatch:
		if !negated {
			if exact && (same || loose) && in.t.Eval(operand).IsWildcard(test.Op) {
				in.reportArm(OrCovers, before, id)
			}
			return
		}
		covers = same
	case sqltext.OpIsNull, sqltext.OpIn:
		if !negated {
			return
		}
		covers = same
	case sqltext.OpNotEqual:
		covers = same
	case sqltext.OpLess, sqltext.OpLessOrEqual, sqltext.OpGreater, sqltext.OpGreaterOrEqual:
		if same {
			value := sqltext.Value{}
			if known := in.t.Eval(in.nodes[earlier.Child].Next); known.Type == sqltext.TypeNumber {
				value = known
			}
			covers = sqltext.Compare(test.Op, value, in.t.Eval(operand)) == sqltext.TruthTrue
		}
	default:
		return
	}
	if covers {
		in.reportArm(OrCovers, before, id)
	} else if loose && exact {
		in.reportArm(OrBroad, before, id)
		if at := in.valueBefore(test.From); in.findsNothing(at) {
			in.reportTokens(EmptyValue, at, int(test.To))
		}
	}
}

func (in *inspector) sameColumn(a, b *sqltext.Node) bool {
	if a.Kind != sqltext.NodeColumn || b.Kind != sqltext.NodeColumn {
		return false
	}
	if a.Name != a.From && b.Name != b.From {
		return in.t.SameText(a, b)
	}
	return in.t.NameHash(in.t.Tokens[a.Name]) == in.t.NameHash(in.t.Tokens[b.Name])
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
	case !node.Clause.Filters() || parent.Kind != sqltext.NodeAnd && parent.Kind != sqltext.NodeBlock:
	case in.valueBefore(node.From) < 0:
		if !in.isIdiom(id) && node.Uses == 0 {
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

// isSwitch reports whether a constant test is of the kind that is left when a
// driver fills in a template's parameters: of nulls, booleans, dates or columns.
func (in *inspector) isSwitch(test *sqltext.Node) bool {
	if test.Kind != sqltext.NodeTest {
		return false
	}
	left := &in.nodes[test.Child]
	if test.Uses != 0 || test.Truth == sqltext.TruthNull {
		return left.Kind == sqltext.NodeColumn || left.Kind == sqltext.NodeParam || test.Truth == sqltext.TruthNull
	}
	plain := in.nodes[in.uncast(test.Child)].Kind == sqltext.NodeLiteral
	return plain && (test.Op >= sqltext.OpIsNull || left.Kind == sqltext.NodeCast && test.Truth == sqltext.TruthUnknown)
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
	numbers := test.Kind == sqltext.NodeTest && in.t.Tokens[in.nodes[test.Child].From].Kind == sqltext.Number && !in.isSwitch(test)
	switch idiom := in.isIdiom(id); {
	case unrelated(&in.nodes[caseID]) && in.nodes[in.nodes[caseID].Parent].Kind == sqltext.NodeBlock &&
		in.nodes[caseID].Clause == sqltext.ClauseSelect && in.within(id, inSubquery):
		in.report(CaseConstant, caseID) // (SELECT CASE WHEN ...) has no use but to probe
	case idiom && (test.Truth != sqltext.TruthTrue || !numbers):
	case steers && numbers:
		in.report(CaseConstant, caseID)
	default:
		in.report(CaseSwitch, caseID)
	}
}
