package detector

import "github.com/pgmoat/pgmoat/internal/sqltext"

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
		joins := in.nodes[in.nodes[node.Child].Next].Join == sqltext.OpConcat || in.isNamed(node, "concat")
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
