package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

// test looks at a comparison for one that asks about something other than its row.
func (in *inspector) test(id sqltext.NodeID) {
	test := &in.nodes[id]
	left := &in.nodes[test.Child]
	if left.Kind == sqltext.NodeTest && !left.Has(sqltext.Bracketed) && test.Clause.Filters() &&
		in.t.Tokens[left.To-1].IsValue() && (test.Op == sqltext.OpIsFalse) != test.Has(sqltext.Negated) {
		in.reportTokens(TestRetested, int(left.To), int(test.To))
	}
	if !in.app || !in.within(id, steering|inCase) {
		return
	}
	if test.Uses == sqltext.UsesServer && !in.has(id, ^(holdsValue|ordinary)) && in.nodes[test.Parent].Kind == sqltext.NodeAnd {
		in.report(AndSwitch, id)
	}
	if unrelated(test) {
		in.probe(id)
	} else if in.nodes[left.Next].Uses == 0 && left.Next != 0 {
		in.peekAtColumn(id)
	}
}

// probe looks at a test or EXISTS that gives the same for every row.
func (in *inspector) probe(id sqltext.NodeID) {
	test := &in.nodes[id]
	if !in.app || !unrelated(test) || !in.has(id, readsApp|readsCatalog|readsServer) {
		return
	}
	afterValue := test.Clause.Filters() && in.valueBefore(test.From) >= 0
	steers := in.within(id, inCase) && in.within(id, steering|inSubquery)
	if !afterValue && !steers && !in.within(id, inOrder) {
		if in.within(id, steering) && in.has(id, codes) {
			in.report(PeekHidden, id)
		}
		return
	}
	var asked arm
	query := id
	if test.Kind != sqltext.NodeQuery {
		query = in.firstQuery(test)
	}
	if query != 0 {
		asked = in.arm(in.nodes[query].Child)
	}
	scalar := test.Kind != sqltext.NodeExists && test.Op != sqltext.OpIn && in.nodes[in.nodes[query].Parent].Kind != sqltext.NodeQuantifier
	switch {
	case in.has(id, codes), in.has(id, dissects) && (query == 0 || scalar), query != 0 && in.narrowsText(test):
		in.report(PeekHidden, id)
	case !in.has(id, readsApp|readsCatalog):
		// A role that may see every row is written as OR current_user = 'admin'.
		if !in.followsOr(test) || in.has(id, readsVersion) || !in.asksSession(id) {
			in.report(ProbeServer, id)
		}
	case afterValue && !in.has(id, readsApp):
		in.report(ProbeCatalog, id)
	case scalar && asked.items == 1 && in.nodes[asked.first].Uses == 0 && test.Op != sqltext.OpIsNull:
		in.report(ProbeEcho, id)
	case steers && (asked.filter == 0 || in.within(id, inOrder)):
		in.report(CaseProbe, id)
	case query != 0 && asked.filter == 0 && (scalar || test.Kind == sqltext.NodeExists) && in.nodes[asked.table].Kind == sqltext.NodeTable &&
		in.nodes[asked.table].Next == 0 || asked.filter == 0 && asked.limited:
		in.report(ProbeTable, id)
	default:
		in.report(ProbeFiltered, id)
	}
	if in.mentionsSecret(test.From, test.To) && (scalar && in.selectsSecret(asked) || in.guesses(asked.filter)) {
		in.report(GuessSecret, id)
	}
}

// narrowsText reports whether a test sets text against a pattern or a few letters, as a search for it does.
func (in *inspector) narrowsText(test *sqltext.Node) bool {
	if test.Kind != sqltext.NodeTest || test.Op < sqltext.OpLess || test.Op > sqltext.OpMatch {
		return false
	}
	bound := in.t.Eval(in.nodes[test.Child].Next).Text
	return len(bound) > 0 && (test.Op >= sqltext.OpLike || isLetter(bound[:1]) && bound[0] > '9')
}

func (in *inspector) followsOr(test *sqltext.Node) bool {
	parent := &in.nodes[test.Parent]
	return parent.Kind == sqltext.NodeOr || parent.Join == sqltext.OpOr && parent.From == test.From
}

// guesses reports whether a filter ends by matching a secret column against a pattern or bound.
func (in *inspector) guesses(filter sqltext.NodeID) bool {
	if in.nodes[filter].Kind == sqltext.NodeAnd {
		for filter = in.nodes[filter].Child; in.nodes[filter].Next != 0; {
			filter = in.nodes[filter].Next
		}
	}
	test := &in.nodes[filter]
	return test.Op >= sqltext.OpLess && test.Op <= sqltext.OpMatch && in.mentionsSecret(test.From, test.To)
}

// firstQuery returns the subquery that an expression's operands lead to, within a few steps.
func (in *inspector) firstQuery(node *sqltext.Node) sqltext.NodeID {
	const deepest = 8
	for range deepest {
		id := node.Child
		for id != 0 && in.nodes[id].Uses&sqltext.UsesTable == 0 {
			id = in.nodes[id].Next
		}
		if node = &in.nodes[id]; id == 0 || node.Kind == sqltext.NodeQuery {
			return id
		}
	}
	return 0
}

// peekAtColumn looks at a test of a column against a constant.
func (in *inspector) peekAtColumn(id sqltext.NodeID) {
	test := &in.nodes[id]
	left := &in.nodes[test.Child]
	sliced := in.has(test.Child, dissects|codes)
	if !sliced && (test.Op < sqltext.OpLess || test.Op > sqltext.OpMatch) || test.Has(sqltext.Negated) {
		return
	}
	if in.valueBefore(test.From) < 0 && (!in.within(id, inCase) || !in.within(id, inFilter|inOrder|inSubquery)) {
		return
	}
	var buffer nameBuffer
	switch {
	case sliced && in.has(test.Child, codes) && in.has(test.Child, dissects):
		in.report(PeekColumn, id)
	case left.Kind == sqltext.NodeColumn && namesPassword(buffer.of(in.t, left.Name)),
		sliced && namesPassword(buffer.of(in.t, in.nodes[in.uncast(left.Child)].Name)) && !in.isUnset(left.Next):
		in.report(GuessSecret, id)
	}
}

// cast looks for text that is cast to a number or boolean, whose error message quotes it.
func (in *inspector) cast(id sqltext.NodeID) {
	node := &in.nodes[id]
	operandID := node.Child
	if inner := &in.nodes[operandID]; inner.Kind == sqltext.NodeCast {
		// By way of any type but text, as in ('x' || md5(a))::bit(32)::int, the cast can succeed.
		if to, _ := in.t.CastType(inner); to != sqltext.TypeText {
			return
		}
		operandID = in.uncast(operandID)
	}
	operand := &in.nodes[operandID]
	if operand.Kind == sqltext.NodeLiteral || operand.Kind == sqltext.NodeParam || !in.app && in.has(id, readsCatalog) && !in.has(id, readsCredentials) {
		return
	}
	to, _ := in.t.CastType(node)
	if to != sqltext.TypeNumber && to != sqltext.TypeBool {
		return
	}
	switch {
	case operand.Kind == sqltext.NodeQuery && unrelated(operand):
		in.castQuery(id, operandID, to)
	case in.givesText(operandID) && (in.within(id, steering|inCase) || operand.Uses&sqltext.UsesRow == 0):
		in.report(CastToFail, id)
	}
}

// givesText reports whether an expression gives text that cannot be a number.
func (in *inspector) givesText(id sqltext.NodeID) bool {
	var buffer nameBuffer
	switch node := &in.nodes[id]; node.Kind {
	case sqltext.NodeColumn:
		return namesPassword(buffer.of(in.t, node.Name))
	case sqltext.NodeChain, sqltext.NodeCall:
		joins := in.nodes[in.nodes[node.Child].Next].Join == sqltext.OpConcat || string(buffer.of(in.t, node.Name)) == "concat"
		if !joins {
			return in.facts[id].own&(readsServer|gathers|touchesFiles|reaches|decodes) != 0 && !in.isNumeric(node)
		}
		for part := node.Child; part != 0; part = in.nodes[part].Next {
			if in.facts[in.uncast(part)].own&readsServer != 0 || in.nodes[part].Uses == 0 && isWording(in.t.Eval(part)) ||
				in.nodes[part].Kind == sqltext.NodeChain && in.has(part, decodes) {
				return true
			}
		}
	}
	return in.facts[id].own&readsServer != 0
}

// isNumeric reports whether a call that tells of the server gives a number or boolean.
func (in *inspector) isNumeric(call *sqltext.Node) bool {
	var buffer nameBuffer
	switch string(buffer.of(in.t, call.Name)) {
	case "inet_server_port", "lo_import", "lo_export", "pg_terminate_backend", "pg_cancel_backend", "convert_from":
		return true
	case "current_setting":
		name := string(in.t.Eval(call.Child).Text)
		return name == "port" || name == "is_superuser"
	}
	return false
}

// isWording reports whether a constant is text that no number contains.
func isWording(v sqltext.Value) bool {
	for _, b := range v.Text {
		if b-'0' >= 10 && b != '.' && b != '-' && b != '+' && b != ' ' && b|0x20 != 'e' {
			return true
		}
	}
	return false
}

func (in *inspector) castQuery(cast, query sqltext.NodeID, to sqltext.Type) {
	asked := in.arm(in.nodes[query].Child)
	itemID := in.uncast(asked.first)
	item, test := &in.nodes[itemID], &in.nodes[in.nodes[cast].Parent]
	switch {
	case in.givesText(itemID):
		in.report(CastToFail, cast)
	case !in.app, item.Uses&sqltext.UsesRow == 0, in.has(itemID, counts):
	case to == sqltext.TypeNumber && test.Kind == sqltext.NodeTest && unrelated(test) && in.valueBefore(test.From) >= 0:
		in.report(CastToFail, cast)
	default:
		in.report(CastSubquery, cast)
	}
}

func (in *inspector) chain(id sqltext.NodeID) {
	first := in.nodes[id].Child
	for part := first; part != 0; part = in.nodes[part].Next {
		if in.nodes[part].Join == sqltext.OpConcat {
			in.concatenation(id)
			return
		}
	}
	if in.app && in.cancelsOut(id) {
		in.report(AndConstant, id)
	}
	// In a plain select list, dividing by zero is how migrations assert.
	if in.nodes[first].Uses != 0 || !in.app || !in.within(id, steering|inSubquery) {
		return
	}
	for part := in.nodes[first].Next; part != 0; part = in.nodes[part].Next {
		divisor := &in.nodes[part]
		if divisor.Join != sqltext.OpDivide && divisor.Join != sqltext.OpModulo {
			continue
		}
		zero := in.isUnset(part)
		for result := divisor.Child; divisor.Kind == sqltext.NodeCase && result != 0; result = in.nodes[result].Next {
			zero = zero || in.nodes[result].Join >= sqltext.OpThen && in.isUnset(result) && !in.t.Tokens[in.nodes[result].From].Is(sqltext.KwNull)
		}
		if zero && !in.t.Tokens[divisor.From].Is(sqltext.KwNull) {
			in.report(ErrorTrap, id)
		}
	}
}

// cancelsOut recognises id = 5739-5738, by which a scanner learns that a number
// is evaluated. Honest sums, such as year = 2001-1, have one small term.
func (in *inspector) cancelsOut(id sqltext.NodeID) bool {
	chain := &in.nodes[id]
	first, test := &in.nodes[chain.Child], &in.nodes[chain.Parent]
	second := &in.nodes[first.Next]
	if second.Join != sqltext.OpSubtract || second.Next != 0 || first.Kind != sqltext.NodeLiteral || second.Kind != sqltext.NodeLiteral {
		return false
	}
	isKey := test.Kind == sqltext.NodeTest && test.Op == sqltext.OpEqual && test.Uses == sqltext.UsesRow
	return isKey && chain.Clause.Filters() && in.isArbitrary(chain)
}

// concatenation looks at operands joined by || or concat().
func (in *inspector) concatenation(id sqltext.NodeID) {
	letters := 0
	for before, part := sqltext.NodeID(0), in.nodes[id].Child; part != 0; before, part = part, in.nodes[part].Next {
		if in.facts[part].own == decodes && in.nodes[part].Uses == 0 && isLetter(in.t.Eval(part).Text) {
			letters++
		}
		operand, at := &in.nodes[in.uncast(part)], int(in.nodes[before].From)
		if in.t.At(int(in.nodes[before].To)-1).Kind != sqltext.String || !in.within(id, steering) {
			continue
		}
		at = max(at, int(in.nodes[before].To)-1)
		if asks := operand.Kind == sqltext.NodeQuery || in.has(part, readsServer|readsApp|readsCatalog); asks && unrelated(operand) && in.app {
			in.reportTokens(ConcatSubquery, at, int(in.nodes[id].To))
		} else if !asks && !in.isFlankedCase(operand, part) && !in.has(part, worksHard) && !in.mentionsOwnSecret(operand) || !unrelated(operand) && asks {
			continue
		}
		if after := &in.nodes[in.nodes[part].Next]; in.findsNothing(at) || after.Kind == sqltext.NodeLiteral && in.findsNothing(int(after.From)) {
			in.reportTokens(ConcatEmpty, at, int(in.nodes[id].To))
		}
	}
	if letters > 1 {
		in.report(CharCodes, id)
	}
}

func (in *inspector) isFlankedCase(operand *sqltext.Node, part sqltext.NodeID) bool {
	after := &in.nodes[in.nodes[part].Next]
	return operand.Kind == sqltext.NodeCase && after.Kind == sqltext.NodeLiteral && after.Next == 0 && in.findsNothing(int(after.From))
}

func (in *inspector) mentionsOwnSecret(node *sqltext.Node) bool {
	return node.Uses == sqltext.UsesRow && in.mentionsSecret(node.From, node.To)
}

// isLetter reports whether text is one letter or digit, which nobody needs a code for.
func isLetter(text []byte) bool {
	return len(text) == 1 && (text[0]|0x20-'a' < 26 || text[0]-'0' < 10)
}

// subquery looks at a subquery that is an expression.
func (in *inspector) subquery(id sqltext.NodeID) {
	query := &in.nodes[id]
	if !in.app || !unrelated(query) {
		return
	}
	parent := &in.nodes[query.Parent]
	asked := in.arm(query.Child)
	scalar := parent.Kind != sqltext.NodeExists && parent.Kind != sqltext.NodeQuantifier && (parent.Op != sqltext.OpIn || parent.Child == id)
	inCode := query.Clause == sqltext.ClauseOther && !in.within(id, inValue)
	if in.has(id, readsCatalog) && !in.has(id, readsApp) && !inCode {
		in.report(SubqueryCatalog, id)
	}
	if in.has(id, worksHard) && (scalar && in.within(id, steering|inCase) || asked.selected&counts != 0) {
		in.report(HeavyWork, id)
	}
	if !scalar || inCode {
		return
	}
	if in.selectsSecret(asked) && (parent.Kind != sqltext.NodeTest || unrelated(parent)) && (in.within(id, steering) || in.selectsBareText(asked)) {
		in.report(SubquerySecret, id)
	}
	if !in.within(id, steering) {
		return
	}
	switch second := &in.nodes[in.nodes[query.Child].Next]; {
	case asked.table == 0 && second.Join == sqltext.OpUnion && second.Uses == 0 && parent.Kind != sqltext.NodeList:
		in.report(ErrorTrap, id) // two rows where one is wanted
	case asked.table == 0 && asked.selected&readsServer != 0:
		in.report(SubqueryServer, id)
	case asked.table == 0 && query.Uses == 0:
		in.report(SubqueryConstant, id)
	case asked.table == 0:
	case query.Clause == sqltext.ClauseOrder && parent.Kind == sqltext.NodeBlock, query.Clause == sqltext.ClauseLimit && asked.selected&(codes|dissects) != 0:
		in.report(SubquerySorts, id)
	case asked.selected&gathers != 0 && asked.filter == 0, asked.limited && (asked.filter == 0 || in.has(id, readsCatalog)):
		if in.has(id, readsApp|readsCatalog) {
			in.report(SubquerySample, id)
		}
	}
	if in.has(id, codes) && in.has(id, dissects) {
		in.report(PeekHidden, id)
	}
}

// selectsBareText tells an arm that gives a column, or columns joined, from one that builds a document.
func (in *inspector) selectsBareText(a arm) bool {
	var buffer nameBuffer
	item := &in.nodes[in.uncast(a.first)]
	return item.Kind == sqltext.NodeColumn || item.Kind == sqltext.NodeChain || string(buffer.of(in.t, item.Name)) == "string_agg"
}

// ordinal looks for the ORDER BY 7 with which an attacker counts columns.
func (in *inspector) ordinal(id sqltext.NodeID) {
	node := &in.nodes[id]
	if node.Clause != sqltext.ClauseOrder && node.Clause != sqltext.ClauseGroup || !in.app || in.nodes[node.Parent].Has(sqltext.Abridged) {
		return
	}
	t, at := in.t, int(node.From)
	ends := at+1 == len(t.Tokens) || t.At(at+1).Kind == sqltext.Semicolon
	if t.Tokens[at].Kind != sqltext.Number || !ends || !t.At(at-1).Is(sqltext.KwBy) || in.valueBefore(node.From-2) < 0 {
		return
	}
	in.reportTokens(OrdinalAfterValue, at-2, at+1)
	const widestLikely = 50
	if a, n := in.arm(node.Parent), t.Eval(id).Number; a.star && n >= widestLikely || !a.star && a.items > 0 && n > float64(a.items) {
		in.reportTokens(OrdinalOutOfRange, at-2, at+1)
	}
}
