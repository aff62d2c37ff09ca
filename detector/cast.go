package detector

import "github.com/pgmoat/pgmoat/internal/sqlsyntax"

// cast looks for text that is cast to a number or boolean, whose error message quotes it.
func (in *inspector) cast(id sqlsyntax.NodeID) {
	node := &in.nodes[id]
	operandID := node.Child
	if inner := &in.nodes[operandID]; inner.Kind == sqlsyntax.NodeCast {
		// By way of any type but text, as in ('x' || md5(a))::bit(32)::int, the cast can succeed.
		if to, _ := in.t.CastType(inner); to != sqlsyntax.TypeText {
			return
		}
		operandID = in.uncast(operandID)
	}
	operand := &in.nodes[operandID]
	if operand.Kind == sqlsyntax.NodeLiteral || operand.Kind == sqlsyntax.NodeParam {
		return
	}
	to, _ := in.t.CastType(node)
	if to != sqlsyntax.TypeNumber && to != sqlsyntax.TypeBool {
		return
	}
	if to == sqlsyntax.TypeNumber && in.givesName(operandID) {
		in.report(CastToFail, id)
	}
	switch {
	case !in.app && in.has(id, readsCatalog) && !in.has(id, readsCredentials):
	case operand.Kind == sqlsyntax.NodeTest && to == sqlsyntax.TypeNumber:
		arbitrary := in.isConstant(operandID) && !in.isSwitch(operand) && !in.isIdiom(operandID)
		if in.app && unrelated(operand) && in.within(id, inFilter|inOrder) && (arbitrary || in.has(operandID, readsServer)) {
			in.report(AndConstant, id)
		}
	case operand.Kind == sqlsyntax.NodeQuery && unrelated(operand):
		in.castQuery(id, operandID, to)
	case in.givesText(operandID) && (in.within(id, steering|inCase) || operand.Uses&sqlsyntax.UsesRow == 0):
		in.report(CastToFail, id)
	}
}

// givesText reports whether an expression gives text that cannot be a number.
func (in *inspector) givesText(id sqlsyntax.NodeID) bool {
	switch node := &in.nodes[id]; node.Kind {
	case sqlsyntax.NodeColumn:
		return in.isPassword(node)
	case sqlsyntax.NodeChain, sqlsyntax.NodeCall:
		joins := in.nodes[in.nodes[node.Child].Next].Join == sqlsyntax.OpConcat || in.isNamed(node, "concat")
		if !joins {
			return in.facts[id].own&(readsServer|gathers|touchesFiles|reaches|decodes) != 0 && !in.isNumeric(node)
		}
		for part := node.Child; part != 0; part = in.nodes[part].Next {
			if in.facts[in.uncast(part)].own&readsServer != 0 || in.nodes[part].Uses == 0 && isWording(in.t.Eval(part).Text) ||
				in.nodes[part].Kind == sqlsyntax.NodeChain && in.has(part, decodes) {
				return true
			}
		}
	}
	return in.facts[id].own&readsServer != 0
}

// givesName reports whether an expression gives an address or, from an unrelated
// subquery, a name or a list. None of them is ever a number.
func (in *inspector) givesName(id sqlsyntax.NodeID) bool {
	switch node := &in.nodes[id]; node.Kind {
	case sqlsyntax.NodeColumn:
		return in.isNamed(node, "email")
	case sqlsyntax.NodeChain:
		for part := node.Child; part != 0; part = in.nodes[part].Next {
			if in.nodes[part].Kind == sqlsyntax.NodeQuery && in.givesName(part) {
				return true
			}
		}
	case sqlsyntax.NodeQuery:
		item := &in.nodes[in.uncast(in.arm(node.Child).first)]
		if item.Kind == sqlsyntax.NodeCall && in.isNamed(item, "string_agg") {
			return unrelated(node) && isWording(in.text(in.nodes[item.Child].Next))
		}
		// A migration's name may be its number.
		named := in.nameEndsWith(item, "name") && !in.isNamed(item, "name", "filename", "file_name")
		return unrelated(node) && item.Kind == sqlsyntax.NodeColumn && (named || in.isNamed(item, "email", "title"))
	}
	return false
}

// isNumeric reports whether a call that tells of the server gives a number or boolean.
func (in *inspector) isNumeric(call *sqlsyntax.Node) bool {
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

// isWording reports whether text holds what no number does.
func isWording(text []byte) bool {
	for _, b := range text {
		if b-'0' >= 10 && b != '.' && b != '-' && b != '+' && b != ' ' && b|0x20 != 'e' {
			return true
		}
	}
	return false
}

func (in *inspector) castQuery(cast, query sqlsyntax.NodeID, to sqlsyntax.Type) {
	asked := in.arm(in.nodes[query].Child)
	itemID := in.uncast(asked.first)
	item, test := &in.nodes[itemID], &in.nodes[in.nodes[cast].Parent]
	switch {
	case in.givesText(itemID):
		in.report(CastToFail, cast)
	case !in.app, item.Uses&sqlsyntax.UsesRow == 0, in.has(itemID, counts):
	case item.Kind == sqlsyntax.NodeColumn && in.nameEndsWith(item, "value", "val", "setting"):
		// Settings of every type are kept as text.
	case to == sqlsyntax.TypeNumber && test.Kind == sqlsyntax.NodeTest && unrelated(test) && in.afterValue(test):
		in.report(CastToFail, cast)
	default:
		in.report(CastSubquery, cast)
	}
}
