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
			if filters || afterValue && in.app {
				in.reportArm(OrTrue, before, armID)
			}
		case filters:
			in.orArm(before, armID, bare)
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

// orArm looks at an arm that is not always true. A bare OR has no brackets around it.
func (in *inspector) orArm(before, id sqltext.NodeID, bare bool) {
	arm := &in.nodes[id]
	afterValue := in.valueBefore(arm.From) >= 0
	if arm.Kind == sqltext.NodeAnd && !arm.Has(sqltext.Bracketed) {
		// The rest of the application's filter binds to the injected arm.
		if first := &in.nodes[arm.Child]; first.Truth == sqltext.TruthTrue && (afterValue || !in.isIdiom(arm.Child)) {
			in.reportArm(OrTrueLeads, before, arm.Child)
		}
		id, arm = arm.Child, &in.nodes[arm.Child]
	}
	// A subquery of VALUES or generate_series is no less a constant for having a FROM.
	closed := unrelated(arm) && !in.has(id, readsApp|readsLocal|readsCatalog)
	if in.complements(&in.nodes[before], arm) {
		in.reportArm(OrCovers, before, id)
	}
	if !in.app || !afterValue && (!bare || !closed) {
		return
	}
	if bare && afterValue {
		in.reportArm(OrBare, before, id)
	}
	switch {
	case arm.Uses == 0 && in.isIdiom(id):
	case closed && !bare && in.t.At(in.valueBefore(arm.From)).Kind == sqltext.String && in.echoes(arm, &in.nodes[before]):
	case arm.Uses == 0 && arm.Truth == sqltext.TruthUnknown:
		in.reportArm(OrComputed, before, id)
	case arm.Uses == 0:
		// In brackets, (owner = 5 OR 'guest' = 'admin') is a template's.
		numbers := in.t.Tokens[arm.From].Kind != sqltext.String && !in.echoes(arm, &in.nodes[before])
		if afterValue && !in.isSwitch(arm) && (numbers || bare) {
			in.reportArm(OrConstant, before, id)
		}
	case closed && in.asksSession(id):
		in.reportArm(OrSession, before, id)
	case closed:
		in.reportArm(OrComputed, before, id)
	case arm.Kind == sqltext.NodeTest:
		in.orColumn(before, id, bare, arm.Has(sqltext.Negated))
	case arm.Kind == sqltext.NodeNot && in.nodes[arm.Child].Op == sqltext.OpEqual:
		in.orColumn(before, arm.Child, bare, true)
	}
}

// complements recognises a IS NULL OR a IS NOT NULL.
func (in *inspector) complements(a, b *sqltext.Node) bool {
	return a.Op == b.Op && a.Op >= sqltext.OpIsNull && a.Op <= sqltext.OpIsFalse && a.Has(sqltext.Negated) != b.Has(sqltext.Negated) &&
		in.t.SameText(&in.nodes[a.Child], &in.nodes[b.Child])
}

// asksSession reports whether a test that no row can change may still go either way.
func (in *inspector) asksSession(id sqltext.NodeID) bool {
	node := &in.nodes[id]
	if in.has(id, callsCustom|readsSetting) || node.Kind != sqltext.NodeTest {
		return in.has(id, callsCustom|readsSetting|administers)
	}
	var buffer nameBuffer
	if left := &in.nodes[node.Child]; string(buffer.of(in.t, left.Name)) == "random" {
		share := in.t.Eval(left.Next).Number
		return share > 0 && share < 1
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
			if in.t.SameValue(own, other) {
				return true
			}
		}
	}
	return false
}

// orColumn looks for a test of a column that nearly every row passes.
func (in *inspector) orColumn(before, id sqltext.NodeID, loose, negated bool) {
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
	var covers bool
	switch test.Op {
	case sqltext.OpLike, sqltext.OpILike, sqltext.OpMatch:
		if !negated {
			if exact && (same || loose) && in.t.Eval(operand).IsWildcard(test.Op) {
				in.reportArm(OrCovers, before, id)
			}
			return
		}
		covers = same
	case sqltext.OpIsNull, sqltext.OpIn, sqltext.OpEqual:
		if !negated {
			return
		}
		covers = same
	case sqltext.OpNotEqual:
		covers = same
	case sqltext.OpLess, sqltext.OpLessOrEqual, sqltext.OpGreater, sqltext.OpGreaterOrEqual, sqltext.OpBetween:
		if !same && (!loose || !exact) {
			return
		}
		// Nearly every key is above 0, and every string above ''.
		upwards := test.Op >= sqltext.OpGreater && in.isUnset(operand)
		if covers = same && (upwards && loose || in.passes(in.nodes[earlier.Child].Next, test)); !covers && !upwards {
			return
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

// passes reports whether a number lies within the bounds of a test.
func (in *inspector) passes(id sqltext.NodeID, test *sqltext.Node) bool {
	value, bound := in.t.Eval(id), in.nodes[test.Child].Next
	holds := func(op sqltext.Op, bound sqltext.NodeID) bool {
		return value.Type == sqltext.TypeNumber && sqltext.Compare(op, value, in.t.Eval(bound)) == sqltext.TruthTrue
	}
	if test.Op == sqltext.OpBetween {
		return holds(sqltext.OpGreaterOrEqual, bound) && holds(sqltext.OpLessOrEqual, in.nodes[bound].Next)
	}
	return holds(test.Op, bound)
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
	case parent.Kind == sqltext.NodeAnd && node.Op == sqltext.OpEqual && in.valueBefore(node.From) >= 0 && in.isArbitrary(node):
		in.report(AndConstant, id)
	case !node.Clause.Filters() || parent.Kind != sqltext.NodeAnd && parent.Kind != sqltext.NodeBlock:
	case node.Op == sqltext.OpEqual && node.Uses == sqltext.UsesRow && node.Clause == sqltext.ClauseWhere && parent.Kind == sqltext.NodeBlock:
		// A query builder that is asked for this qualifies the column.
		if in.nodes[node.Child].Name == node.From && in.facts[top.Parent].place == 0 {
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
		var buffer nameBuffer
		name := string(buffer.of(in.t, left.Name))
		return name == "coalesce" || name == "nullif"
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

func (in *inspector) isUnset(id sqltext.NodeID) bool {
	value := in.t.Eval(id)
	return value.Type != sqltext.TypeUnknown && value.Number == 0 && len(value.Text) == 0
}

// opensGroup reports whether a test starts a bracket in which it guards tests
// of the row, as in ('a' = 'a' AND x = 1).
func (in *inspector) opensGroup(test *sqltext.Node) bool {
	group := &in.nodes[test.Parent]
	return group.Has(sqltext.Bracketed) && group.From == test.From && group.Uses&sqltext.UsesRow != 0
}

// isArbitrary reports whether a node joins two numbers that are too large to be a template's switches.
func (in *inspector) isArbitrary(test *sqltext.Node) bool {
	const largestSwitch = 100
	return min(in.t.Eval(test.Child).Number, in.t.Eval(in.nodes[test.Child].Next).Number) > largestSwitch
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
