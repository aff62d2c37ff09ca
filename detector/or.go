package detector

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// or looks at each arm of an OR for one that widens what the arms before it choose.
func (in *inspector) or(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	if in.isUnsetOption(node) {
		return
	}
	filters := node.Clause.Filters()
	bare := !node.Has(sqlsyntax.Bracketed) && in.nodes[node.Parent].Kind == sqlsyntax.NodeBlock
	narrowed := false // an earlier arm chooses among rows
	for before, armID := sqlsyntax.NodeID(0), node.Child; armID != 0; before, armID = armID, in.nodes[armID].Next {
		arm := &in.nodes[armID]
		switch {
		case in.stored && (!bare || !in.afterValue(arm)):
		case !narrowed:
			// Templates write WHERE '' = '' OR name = '', but an injection here has a value to rejoin.
			next := &in.nodes[arm.Next]
			rejoins := next.Uses&sqlsyntax.UsesRow != 0 && in.t.Tokens[next.From].IsValue()
			if arm.Truth == sqlsyntax.TruthTrue && bare && filters && arm.Op != sqlsyntax.OpIsNull && (rejoins || node.Uses == 0 && before != 0 && !in.isIdiom(armID)) {
				in.report(OrTrue, armID)
			}
		case in.nodes[before].Truth == sqlsyntax.TruthTrue:
			return // nothing is left to widen
		case arm.Truth != sqlsyntax.TruthTrue:
			in.orArm(before, armID, bare)
		case in.isIdiom(armID) && in.beyondInput(node, arm):
			// A query builder's NOT IN of an empty list.
		case filters || in.afterValue(arm) && (in.app || in.tool && arm.Kind != sqlsyntax.NodeLiteral):
			in.reportArm(OrTrue, before, armID)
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

// isUnsetOption recognises what is left of an optional filter that was given nothing:
// (x = NULL OR NULL IS NULL), an ORM's (x NOT IN (NULL) OR (1 = 1)), and a dashboard's like it.
func (in *inspector) isUnsetOption(or *sqlsyntax.Node) bool {
	if !or.Has(sqlsyntax.Bracketed) {
		return false
	}
	first := &in.nodes[or.Child]
	arm := first
	for ; arm.Next != 0; arm = &in.nodes[arm.Next] {
		if arm.Kind != sqlsyntax.NodeTest || arm.Op > sqlsyntax.OpBetween || !in.isMadeOfNull(in.nodes[arm.Child].Next) {
			return false
		}
	}
	if arm.Kind == sqlsyntax.NodeAnd {
		arm = &in.nodes[arm.Child]
	}
	return first.Op == sqlsyntax.OpIn || in.tool || arm.Op == sqlsyntax.OpIsNull && !arm.Has(sqlsyntax.Negated) && in.isMadeOfNull(arm.Child)
}

// isMadeOfNull reports whether an expression is a constant that starts from a NULL, as lower(NULL) and '%' || NULL || '%' are.
func (in *inspector) isMadeOfNull(id sqlsyntax.NodeID) bool {
	const nearest = 6
	node := &in.nodes[id]
	return node.Uses&^sqlsyntax.UsesServer == 0 &&
		slices.ContainsFunc(in.t.Tokens[node.From:min(node.To, node.From+nearest)], func(token sqltext.Token) bool { return token.Is(sqltext.KwNull) })
}

// orArm looks at an arm that is not always true. A bare OR has no brackets around it.
func (in *inspector) orArm(before, id sqlsyntax.NodeID, bare bool) {
	arm := &in.nodes[id]
	afterValue := in.afterValue(arm)
	if arm.Kind == sqlsyntax.NodeAnd && !arm.Has(sqlsyntax.Bracketed) {
		// The rest of the application's filter binds to the injected arm.
		or := &in.nodes[arm.Parent]
		id, arm = arm.Child, &in.nodes[arm.Child]
		if arm.Truth == sqlsyntax.TruthTrue && (afterValue || arm.Clause.Filters()) && (!in.isIdiom(id) || !in.beyondInput(or, arm)) {
			in.reportArm(OrTrue, before, id)
		}
	}
	if !arm.Clause.Filters() {
		return
	}
	if bare && afterValue && in.app {
		in.reportArm(OrBare, before, id)
	}
	afterString := in.t.At(int(in.findInputs().before[arm.From])).Kind == sqltext.String
	// A subquery of VALUES or generate_series is no less a constant for having a FROM.
	switch closed := unrelated(arm) && !in.has(id, readsApp|readsLocal|readsCatalog); {
	case !closed && afterValue:
		in.orColumn(before, id, bare)
	case !closed, !afterValue && !bare, !in.app && (!bare || !in.isConstant(id)), in.isIdiom(id):
	case (!bare || !in.app) && (arm.Truth != sqlsyntax.TruthUnknown || afterString || arm.Op == sqlsyntax.OpIsNull) && in.echoes(arm, &in.nodes[before]):
		// A template uses its value twice, as in (a = 5 OR 5 = 0).
	case in.asksSession(id):
		in.reportArm(AndSwitch, before, id)
	case arm.Truth == sqlsyntax.TruthUnknown, afterValue && !in.isSwitch(arm) && (bare || in.t.Tokens[arm.From].Kind != sqltext.String):
		in.reportArm(OrConstant, before, id)
	}
}

// asksSession reports whether a test that no row can change may still go either way.
func (in *inspector) asksSession(id sqlsyntax.NodeID) bool {
	switch node := &in.nodes[id]; {
	case in.has(id, callsCustom|readsSetting), node.Kind != sqlsyntax.NodeTest:
		return in.has(id, callsCustom|readsSetting|administers)
	case in.isNamed(&in.nodes[node.Child], "random"):
		share := in.t.Eval(in.nodes[node.Child].Next).Number
		return share > 0 && share < 1
	case node.Op == sqlsyntax.OpEqual, node.Op == sqlsyntax.OpIn:
		return in.has(id, readsLogin|readsClock) && !node.Has(sqlsyntax.Negated)
	default:
		return in.has(id, readsClock) && (bounds(node) || node.Op == sqlsyntax.OpBetween)
	}
}
