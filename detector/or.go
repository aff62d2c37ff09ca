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
	if left := &in.nodes[node.Child]; in.isNamed(left, "random") {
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
