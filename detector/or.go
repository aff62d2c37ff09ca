package detector

import (
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// or looks at each arm of an OR for one that widens what the arms before it choose.
func (in *inspector) or(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	if in.isEmptyNotIn(node) || in.isUnsetOption(node) {
		return
	}
	filters := node.Clause.Filters()
	bare := !node.Has(sqlsyntax.Bracketed) && in.nodes[node.Parent].Kind == sqlsyntax.NodeBlock
	narrowed := false // an earlier arm chooses among rows
	for before, armID := sqlsyntax.NodeID(0), node.Child; armID != 0; before, armID = armID, in.nodes[armID].Next {
		arm := &in.nodes[armID]
		afterValue := before != 0 && in.valueBefore(arm.From) >= 0
		switch {
		case in.stored && (!bare || !afterValue):
		case !narrowed:
			// Templates write WHERE '' = '' OR name = '', but an injection here has a value to rejoin.
			if arm.Truth == sqlsyntax.TruthTrue && bare && filters && arm.Op != sqlsyntax.OpIsNull &&
				(in.startsWithValue(arm.Next) || node.Uses == 0 && before != 0 && !in.isIdiom(armID)) {
				in.report(OrTrueFirst, armID)
			}
		case arm.Truth == sqlsyntax.TruthTrue:
			if filters || afterValue && in.app {
				in.reportArm(OrTrue, before, armID)
			} else if afterValue && in.tool && arm.Kind != sqlsyntax.NodeLiteral {
				in.reportArm(ToolConstant, before, armID)
			}
		case filters:
			in.orArm(before, armID, bare)
		case in.tool && afterValue && arm.Kind == sqlsyntax.NodeAnd && in.nodes[arm.Child].Truth == sqlsyntax.TruthTrue:
			in.reportArm(ToolConstant, before, arm.Child)
		}
		narrowed = narrowed || arm.Uses&(sqlsyntax.UsesRow|sqlsyntax.UsesTable) != 0 || in.has(armID, callsCustom)
	}
}

// reportArm reports an arm with the word that joins it to the one before.
func (in *inspector) reportArm(f Feature, before, arm sqlsyntax.NodeID) {
	from := int(in.nodes[before].To)
	for in.t.At(from).Kind == sqltext.Close {
		from++
	}
	in.reportTokens(f, from, int(in.nodes[arm].To))
}

func (in *inspector) startsWithValue(id sqlsyntax.NodeID) bool {
	node := &in.nodes[id]
	return node.Uses&sqlsyntax.UsesRow != 0 && in.t.Tokens[node.From].IsValue()
}

// isEmptyNotIn recognises (x NOT IN (NULL) OR (1 = 1)), an ORM's spelling of NOT
// IN with an empty list. Its first arm chooses no row, so it widens nothing.
func (in *inspector) isEmptyNotIn(or *sqlsyntax.Node) bool {
	test := &in.nodes[or.Child]
	if !or.Has(sqlsyntax.Bracketed) || test.Op != sqlsyntax.OpIn || !test.Has(sqlsyntax.Negated) || in.nodes[test.Next].Next != 0 {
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
func (in *inspector) orArm(before, id sqlsyntax.NodeID, bare bool) {
	arm := &in.nodes[id]
	afterValue := in.valueBefore(arm.From) >= 0
	if arm.Kind == sqlsyntax.NodeAnd && !arm.Has(sqlsyntax.Bracketed) {
		// The rest of the application's filter binds to the injected arm.
		if first := &in.nodes[arm.Child]; first.Truth == sqlsyntax.TruthTrue && (afterValue || !in.isIdiom(arm.Child)) {
			in.reportArm(OrTrueLeads, before, arm.Child)
		}
		id, arm = arm.Child, &in.nodes[arm.Child]
	}
	// A subquery of VALUES or generate_series is no less a constant for having a FROM.
	closed := unrelated(arm) && !in.has(id, readsApp|readsLocal|readsCatalog)
	if in.complements(&in.nodes[before], arm) {
		in.reportArm(OrCovers, before, id)
	}
	if afterValue && in.failsNoRow(before, id, bare) {
		in.reportArm(OrEveryRow, before, id)
	}
	if in.tool && afterValue && bare && in.isConstant(id) && in.isStray(id, before, bare) && !in.echoes(arm, &in.nodes[before]) {
		in.reportArm(ToolConstant, before, id)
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
	case arm.Uses == 0 && arm.Truth == sqlsyntax.TruthUnknown:
		in.reportArm(OrComputed, before, id)
	case arm.Uses == 0:
		if afterValue && in.isStray(id, before, bare) {
			in.reportArm(OrConstant, before, id)
		}
	case closed && in.asksSession(id):
		in.reportArm(OrSession, before, id)
	case closed:
		in.reportArm(OrComputed, before, id)
	case arm.Kind == sqlsyntax.NodeTest:
		in.orColumn(before, id, bare, arm.Has(sqlsyntax.Negated))
	case arm.Kind == sqlsyntax.NodeNot && in.nodes[arm.Child].Op == sqlsyntax.OpEqual:
		in.orColumn(before, arm.Child, bare, true)
	}
}

// isStray reports whether an arm of constants is unlike those of templates, such as (owner = 5 OR 'guest' = 'admin').
func (in *inspector) isStray(id, before sqlsyntax.NodeID, bare bool) bool {
	arm := &in.nodes[id]
	return !in.isIdiom(id) && !in.isSwitch(arm) && (bare || in.t.Tokens[arm.From].Kind != sqltext.String && !in.echoes(arm, &in.nodes[before]))
}

// lastTest returns the last operand of an AND, or else the condition itself.
func (in *inspector) lastTest(id sqlsyntax.NodeID) *sqlsyntax.Node {
	node := &in.nodes[id]
	if node.Kind == sqlsyntax.NodeAnd {
		for node = &in.nodes[node.Child]; node.Next != 0; {
			node = &in.nodes[node.Next]
		}
	}
	return node
}

// asksSession reports whether a test that no row can change may still go either way.
func (in *inspector) asksSession(id sqlsyntax.NodeID) bool {
	node := &in.nodes[id]
	if in.has(id, callsCustom|readsSetting) || node.Kind != sqlsyntax.NodeTest {
		return in.has(id, callsCustom|readsSetting|administers)
	}
	if left := &in.nodes[node.Child]; in.isNamed(left, "random") {
		share := in.t.Eval(left.Next).Number
		return share > 0 && share < 1
	}
	switch node.Op {
	case sqlsyntax.OpEqual, sqlsyntax.OpIn:
		return in.has(id, readsLogin|readsClock) && !node.Has(sqlsyntax.Negated)
	case sqlsyntax.OpLess, sqlsyntax.OpLessOrEqual, sqlsyntax.OpGreater, sqlsyntax.OpGreaterOrEqual, sqlsyntax.OpBetween:
		return in.has(id, readsClock)
	}
	return false
}
