package detector

import (
	"bytes"
	"unicode"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// test looks at a comparison for one that asks about something other than its row.
func (in *inspector) test(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	left := &in.nodes[test.Child]
	if left.Kind == sqlsyntax.NodeTest && !left.Has(sqlsyntax.Bracketed) && test.Clause.Filters() &&
		in.t.Tokens[left.To-1].IsValue() && (test.Op == sqlsyntax.OpIsFalse) != test.Has(sqlsyntax.Negated) {
		in.reportTokens(OrCovers, int(left.To), int(test.To)) // as in a = 5 IS NOT NULL
	}
	switch {
	case unrelated(test):
		in.question(id)
	case !in.app:
	case in.nodes[left.Next].Uses == 0:
		in.peekAtColumn(id)
	case test.Op == sqlsyntax.OpEqual && test.Clause == sqlsyntax.ClauseWhere:
		in.selfComparison(id)
	}
}

// question looks at a condition that gives the same for every row, and asks about a table or the server.
func (in *inspector) question(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	if !unrelated(test) || !in.has(id, readsApp|readsCatalog|readsServer) || !in.app && !in.tool {
		return
	}
	afterValue := test.Clause.Filters() && in.afterValue(test)
	steers := in.within(id, inOrder) || in.within(id, inCase) && (in.within(id, steering) || in.within(id, inSubquery) && test.Kind != sqlsyntax.NodeExists)
	switch {
	case in.has(id, codes) && in.within(id, steering|inCase), in.tool && test.Join == sqlsyntax.OpWhen && in.forks(id, test.Parent):
		in.report(PeekHidden, id)
	case in.app && (afterValue || steers):
		in.report(in.asked(id, steers), id)
	case afterValue:
		in.report(AsksAside, id) // tools ask about the version and their rights
	}
}

// asked returns the finding for a question in an application's statement.
func (in *inspector) asked(id sqlsyntax.NodeID, steers bool) Feature {
	test, query := &in.nodes[id], id
	if test.Kind != sqlsyntax.NodeQuery {
		query = in.firstQuery(test)
	}
	asked := in.arm(in.nodes[query].Child)
	item := &in.nodes[asked.first]
	scalar := test.Kind != sqlsyntax.NodeExists && test.Op != sqlsyntax.OpIn && in.nodes[in.nodes[query].Parent].Kind != sqlsyntax.NodeQuantifier
	// An application reads a table of one row without a filter, asks for a latest date, or that a table is empty.
	sizes := scalar && item.Kind != sqlsyntax.NodeColumn && !in.isNamed(item, "max", "min", "sum", "avg") ||
		test.Kind == sqlsyntax.NodeExists && in.nodes[test.Parent].Kind != sqlsyntax.NodeNot
	switch parent := &in.nodes[test.Parent]; {
	case in.has(id, dissects), query != 0 && (in.narrowsText(test) || scalar && in.narrowsText(item)):
		return PeekHidden
	case scalar && in.selectsSecret(asked), in.anyTest(asked.filter, func(test *sqlsyntax.Node) bool { return narrows(test) && in.mentionsSecret(test.From, test.To) }):
		return GuessSecret
	case !in.has(id, readsApp):
		// A role that may see every row is written as OR current_user = 'admin', and a script
		// keeps a write to one database, or to a schema that has a certain column.
		or := parent.Kind == sqlsyntax.NodeOr || parent.Join == sqlsyntax.OpOr
		if or && !in.has(id, readsVersion|readsCatalog) && in.asksSession(id) ||
			!or && in.writes && !steers && (test.Kind == sqlsyntax.NodeExists || in.isNamed(&in.nodes[test.Child], "current_database")) {
			return AsksAside
		}
		return AsksServer
	case scalar && asked.items == 1 && item.Uses == 0 && test.Op != sqlsyntax.OpIsNull, steers && in.within(id, inOrder),
		asked.filter == 0 && (steers || asked.limited || sizes && asked.sources == 1 && in.nodes[asked.table].Kind == sqlsyntax.NodeTable):
		return AsksTable
	}
	return AsksAside
}

// narrowsText reports whether a test sets text against a pattern or a few letters, as a search for it does.
func (in *inspector) narrowsText(test *sqlsyntax.Node) bool {
	if test.Kind != sqlsyntax.NodeTest || !narrows(test) {
		return false
	}
	bound := in.t.Eval(in.nodes[test.Child].Next).Text
	if len(bound) == 0 {
		bound = bytes.TrimFunc(in.text(test.Child), unicode.IsUpper) // grades and flags are capitals
	}
	return len(bound) > 0 && (matches(test) || isLetter(bound[:1]) && bound[0] > '9')
}

// guesses reports whether a test matches a secret column against a pattern or bound.
// The start of every hash of one scheme, which audits look for, is no guess.
func (in *inspector) guesses(test *sqlsyntax.Node) bool {
	const longest = len("pbkdf2_sha256$%")
	subject, operand := test.Child, in.nodes[test.Child].Next
	sliced := in.has(subject, dissects|codes) && !in.isUnset(operand)
	if sliced {
		subject = in.uncast(in.nodes[subject].Child)
	}
	if test.Kind != sqlsyntax.NodeTest || !sliced && !narrows(test) || !in.isPassword(&in.nodes[subject]) {
		return false
	}
	text := bytes.TrimLeft(in.text(operand), "^\\")
	return len(text) > longest || !startsWithAny(text, "$", "{", "!", "md5", "sha", "SCRAM", "pbkdf2", "bcrypt", "scrypt", "argon")
}

// peekAtColumn looks at a test of a column against a constant.
func (in *inspector) peekAtColumn(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	steers := test.Clause == sqlsyntax.ClauseOrder || in.within(id, inCase) && in.within(id, inFilter|inOrder|inSubquery)
	switch {
	case test.Has(sqlsyntax.Negated), !steers && (!in.within(id, steering|inCase) || !in.afterValue(test)):
	case in.has(test.Child, codes) && in.has(test.Child, dissects):
		in.report(PeekHidden, id)
	case in.guesses(test):
		in.report(GuessSecret, id)
	}
}

// sortingCase looks for CASE current_user WHEN 'a' in an ORDER BY, whose question is no test.
func (in *inspector) sortingCase(id sqlsyntax.NodeID) {
	subject := in.nodes[id].Child
	if node := &in.nodes[subject]; (in.app || in.tool) && node.Join == sqlsyntax.OpNone && unrelated(node) && in.has(subject, readsServer) {
		in.report(AsksServer, id)
	}
}

// firstQuery returns the subquery that an expression's operands lead to, within a few steps.
func (in *inspector) firstQuery(node *sqlsyntax.Node) sqlsyntax.NodeID {
	const deepest = 8
	for range deepest {
		id := node.Child
		for id != 0 && in.nodes[id].Uses&sqlsyntax.UsesTable == 0 {
			id = in.nodes[id].Next
		}
		if node = &in.nodes[id]; id == 0 || node.Kind == sqlsyntax.NodeQuery {
			return id
		}
	}
	return 0
}
