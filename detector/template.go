package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// An honest template can look like an attack for one value alone: an empty search term, a NULL, a 0.
// It gives itself away by using its input twice, or by keeping text that an injection would cut off.

// isSearch reports whether a test's pattern, which every string matches, is what a search
// form makes of a term that is empty or itself a wildcard.
func (in *inspector) isSearch(earlier, test *sqlsyntax.Node, sameColumn bool) bool {
	operand := in.nodes[test.Child].Next
	const tooLong = 5
	var buffer [tooLong]byte
	pattern := buffer[:copy(buffer[:], in.t.Eval(operand).Text)]
	if test.Op == sqlsyntax.OpMatch || len(pattern) == tooLong {
		return false
	}
	term, open := bytes.CutSuffix(pattern, []byte("%"))
	value := in.t.Eval(in.nodes[earlier.Child].Next)
	switch {
	case !open:
		return false
	case isLike(earlier):
		return bytes.HasSuffix(value.Text, []byte("%"))
	case len(term) > 0 && term[0] == '%' && (!sameColumn || isText(value, term[1:])):
		return true
	}
	// '' OR name LIKE '%' is the attack itself, unless the empty term is written out.
	return isText(value, term) && (len(term) > 0 || in.nodes[operand].Kind != sqlsyntax.NodeLiteral)
}

func isLike(test *sqlsyntax.Node) bool {
	return test.Op == sqlsyntax.OpLike || test.Op == sqlsyntax.OpILike
}

func isText(value sqlsyntax.Value, text []byte) bool {
	return value.Type == sqlsyntax.TypeText && bytes.Equal(value.Text, text)
}

// isUnsetOption recognises (x = NULL OR NULL IS NULL), an optional filter whose
// parameter a driver has filled in with nothing. It widens nothing.
func (in *inspector) isUnsetOption(or *sqlsyntax.Node) bool {
	if !or.Has(sqlsyntax.Bracketed) {
		return false
	}
	arm := &in.nodes[or.Child]
	for ; arm.Next != 0; arm = &in.nodes[arm.Next] {
		if arm.Kind != sqlsyntax.NodeTest || arm.Op > sqlsyntax.OpBetween || !in.isMadeOfNull(in.nodes[arm.Child].Next) {
			return false
		}
	}
	if arm.Kind == sqlsyntax.NodeAnd {
		arm = &in.nodes[arm.Child]
	}
	return arm.Op == sqlsyntax.OpIsNull && !arm.Has(sqlsyntax.Negated) && in.isMadeOfNull(arm.Child)
}

// isMadeOfNull reports whether an expression is a constant that starts from a NULL, as lower(NULL) and '%' || NULL || '%' are.
func (in *inspector) isMadeOfNull(id sqlsyntax.NodeID) bool {
	const nearest = 6
	node := &in.nodes[id]
	for _, token := range in.t.Tokens[node.From:min(node.To, node.From+nearest)] {
		if token.Is(sqltext.KwNull) {
			return node.Uses&^sqlsyntax.UsesServer == 0
		}
	}
	return false
}

// isKeyset recognises (id > 7 AND score = 0) OR score > 0, which asks for the page after a row.
func (in *inspector) isKeyset(before sqlsyntax.NodeID, test *sqlsyntax.Node) bool {
	tie := &in.nodes[before]
	return tie.Kind == sqlsyntax.NodeAnd && tie.Has(sqlsyntax.Bracketed) && in.nodes[tie.Child].Op == test.Op && in.echoes(test, in.lastTest(before))
}

// spellsOutACase reports, of an equality and another test of its column, whether the first only names a special value,
// as in starts = 0 OR starts < 1700000000, stock = -1 OR stock > 0 or tags = '-' OR tags NOT LIKE '%x%'.
func (in *inspector) spellsOutACase(earlier, test *sqlsyntax.Node) bool {
	value, operand := in.nodes[earlier.Child].Next, in.nodes[test.Child].Next
	if test.Has(sqlsyntax.Negated) {
		return in.listsSeveral(test) || isLike(test) && bytes.ContainsRune(in.t.Eval(operand).Text, '%')
	}
	// A key has no value that stands for "none".
	if !in.isSentinel(value) || in.nameEndsWith(&in.nodes[test.Child], "id") {
		return false
	}
	return test.Op == sqlsyntax.OpLess || test.Op == sqlsyntax.OpLessOrEqual || test.Op == sqlsyntax.OpGreater && !in.isUnset(value) && in.isUnset(operand)
}

// keepsIfUnset recognises CASE WHEN 0 = 0 THEN a ELSE 0 END, which uses a parameter only if it is given.
func (in *inspector) keepsIfUnset(when, then, otherwise *sqlsyntax.Node) bool {
	return in.isSentinel(when.Child) && in.isSentinel(then.Next) && in.echoes(otherwise, when) &&
		(then.Kind == sqlsyntax.NodeColumn || in.isNull(when.Next))
}

// mirrors reports whether a later arm of a UNION selects just what the first does, and has a filter too.
func (in *inspector) mirrors(host, added arm) bool {
	if in.nodes[added.filter].Uses&sqlsyntax.UsesRow == 0 || host.items != added.items {
		return false
	}
	if host.star || added.star {
		return host.star == added.star && in.sameName(in.nodes[host.table].Name, in.nodes[added.table].Name)
	}
	for a, b, left := host.first, added.first, host.items; left > 0; a, b, left = in.nodes[a].Next, in.nodes[b].Next, left-1 {
		x, y := &in.nodes[a], &in.nodes[b]
		if !in.sameName(in.outputName(x), in.outputName(y)) && (x.Kind != sqlsyntax.NodeLiteral || y.Kind != sqlsyntax.NodeLiteral) {
			return false
		}
	}
	return true
}

// reusesValue reports whether a later arm of a UNION looks for the value at a token too.
func (in *inspector) reusesValue(added arm, at int) bool {
	const mostTests = 8
	id := added.filter
	if kind := in.nodes[id].Kind; kind == sqlsyntax.NodeAnd || kind == sqlsyntax.NodeOr {
		id = in.nodes[id].Child
	}
	for i := 0; i < mostTests && in.nodes[id].Clause == sqlsyntax.ClauseWhere; i, id = i+1, in.nodes[id].Next {
		test := &in.nodes[id]
		if test.Uses&sqlsyntax.UsesRow == 0 || test.Has(sqlsyntax.Negated) {
			continue
		}
		operand := in.nodes[test.Child].Next
		if test.Op == sqlsyntax.OpEqual && in.isSameValue(operand, at) {
			return true
		}
		if pattern := in.t.Eval(operand).Text; isLike(test) && len(pattern) > 1 && bytes.Equal(bytes.Trim(pattern, "%"), in.contents(in.t.At(at))) {
			return true
		}
	}
	return false
}

// isSameValue reports whether an expression is the empty or negative value at a token.
func (in *inspector) isSameValue(id sqlsyntax.NodeID, at int) bool {
	node := &in.nodes[in.uncast(id)]
	last := int(node.To) - 1
	return node.Uses == 0 && in.findsNothing(last) && in.t.SameValue(in.t.At(last), in.t.At(at))
}

// echoes reports whether a test repeats a value of the arm before it, as when a template writes (a = 5 OR 5 = 0).
func (in *inspector) echoes(test, before *sqlsyntax.Node) bool {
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
