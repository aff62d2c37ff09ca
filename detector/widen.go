package detector

import (
	"bytes"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// orColumn looks, after a value, for a test of a column that nearly every row passes.
func (in *inspector) orColumn(before, id sqlsyntax.NodeID, bare bool) {
	test, earlier := &in.nodes[id], in.lastTest(before)
	negated := test.Has(sqlsyntax.Negated) || test.Op == sqlsyntax.OpNotEqual
	if test.Kind == sqlsyntax.NodeNot {
		test, negated = &in.nodes[test.Child], true
	}
	if test.Kind != sqlsyntax.NodeTest || test.Uses != sqlsyntax.UsesRow {
		return
	}
	subject, operand := &in.nodes[test.Child], in.nodes[test.Child].Next
	same := earlier.Kind == sqlsyntax.NodeTest && in.sameColumn(subject, &in.nodes[earlier.Child])
	exact := earlier.Op == sqlsyntax.OpEqual && in.nodes[in.nodes[earlier.Child].Next].Uses == 0
	// After an outer join, b.id may be null.
	key := subject.Kind == sqlsyntax.NodeColumn && (subject.Name == subject.From || same) && in.isNamed(subject, "id", "oid", "ctid", "tableoid")
	upwards := test.Op == sqlsyntax.OpGreater || test.Op == sqlsyntax.OpGreaterOrEqual || test.Op == sqlsyntax.OpBetween
	var covers bool
	switch {
	case in.copiesItself(test), same && earlier == &in.nodes[before] && in.isOpposite(earlier, test):
		covers = true
	case in.nodes[operand].Uses != 0:
		return
	case negated:
		// A list or a pattern leaves out many values, so the one before the OR may be an exception.
		several := in.listsSeveral(test) || isLike(test) && bytes.ContainsRune(in.t.Eval(operand).Text, '%')
		if same && several {
			return
		}
		covers = same && exact && test.Op != sqlsyntax.OpDistinct || key && (test.Op == sqlsyntax.OpIsNull || in.admitsZeroAndUp(test))
	case matches(test):
		covers = (same || bare && !matches(earlier)) && in.matchesAll(earlier, test, same)
	case subject.Kind == sqlsyntax.NodeCall && in.isNamed(subject, "length", "char_length", "abs"):
		covers = in.admitsZeroAndUp(test)
	case same && exact && in.nameEndsWith(subject, "id"):
		// A key has no value that stands for "none", so a bound that admits the one asked for is too wide.
		op := test.Op
		if op == sqlsyntax.OpBetween {
			op = sqlsyntax.OpGreaterOrEqual
		}
		value := sqlsyntax.Value{Type: sqlsyntax.TypeNumber, Number: in.t.Eval(in.nodes[earlier.Child].Next).Number}
		covers = narrows(test) && (upwards && in.isUnset(operand) || sqlsyntax.Compare(op, value, in.t.Eval(operand)) == sqlsyntax.TruthTrue)
	case same && exact:
		covers = test.Op == sqlsyntax.OpGreaterOrEqual && in.admitsZeroAndUp(test) || bare && upwards && isText(in.t.Eval(operand), nil)
	case key && upwards && !bounds(earlier): // the first page of a keyset is at > 5 OR id > 0 AND at = 5
		covers = in.admitsZeroAndUp(test) || bare && in.app && in.isUnset(operand)
	}
	if covers {
		in.reportArm(OrCovers, before, id)
	} else if bare && exact && in.app && !same && (negated || upwards && in.isUnset(operand)) {
		in.reportArm(OrBroad, before, id)
		if at := int(earlier.To) - 1; in.findsNothing(at) && !in.echoes(subject, &sqlsyntax.Node{From: int32(at), To: int32(at) + 1}) {
			in.reportTokens(FindsNothing, at, int(test.To))
		}
	}
}

// matchesAll reports whether a test's pattern matches every string, and is not what a search
// form makes of a term that is empty or itself a wildcard.
func (in *inspector) matchesAll(earlier, test *sqlsyntax.Node, sameColumn bool) bool {
	operand := in.nodes[test.Child].Next
	pattern := in.t.Eval(operand)
	if !pattern.IsWildcard(test.Op) {
		return false
	}
	var buffer [8]byte
	term := bytes.TrimSuffix(buffer[:copy(buffer[:], pattern.Text)], []byte("%"))
	switch value := in.t.Eval(in.nodes[earlier.Child].Next); {
	case matches(earlier):
		return !value.IsWildcard(test.Op) && !bytes.HasSuffix(value.Text, []byte("%"))
	case len(term) > 0 && len(term) < len("%%%%") && term[0] == '%' && (!sameColumn || isText(value, term[1:])):
		return false
	default:
		// '' OR name LIKE '%' is the attack itself, unless the empty term is written out.
		return !isText(value, term) || len(term) == 0 && test.Op != sqlsyntax.OpMatch && in.nodes[operand].Kind == sqlsyntax.NodeLiteral
	}
}

// admitsZeroAndUp recognises x >= 0, x > -1 and x <> -1.
func (in *inspector) admitsZeroAndUp(test *sqlsyntax.Node) bool {
	bound := in.t.Eval(in.nodes[test.Child].Next)
	return bound.Type == sqlsyntax.TypeNumber &&
		(test.Op == sqlsyntax.OpGreaterOrEqual && bound.Number <= 0 || (test.Op == sqlsyntax.OpGreater || test.Op == sqlsyntax.OpNotEqual) && bound.Number < 0)
}

var opposites = map[sqlsyntax.Op]sqlsyntax.Op{sqlsyntax.OpEqual: sqlsyntax.OpNotEqual, sqlsyntax.OpLess: sqlsyntax.OpGreaterOrEqual, sqlsyntax.OpGreater: sqlsyntax.OpLessOrEqual}

// isOpposite recognises x > 5 OR x <= 5, and x IS NULL OR x IS NOT NULL, given two tests of one column.
func (in *inspector) isOpposite(a, b *sqlsyntax.Node) bool {
	opposed := opposites[a.Op] == b.Op || opposites[b.Op] == a.Op || a.Op == b.Op && a.Has(sqlsyntax.Negated) != b.Has(sqlsyntax.Negated)
	x, y, values := &in.nodes[in.nodes[a.Child].Next], &in.nodes[in.nodes[b.Child].Next], in.findInputs().before
	single := x.Uses|y.Uses == 0 && x.To-x.From == y.To-y.From && !in.listsSeveral(a)
	return opposed && (in.t.SameText(x, y) || single && in.t.SameValue(in.t.At(int(values[x.To])), in.t.At(int(values[y.To]))))
}

// selfComparison looks for input that names the column which it is compared with, at the start of
// a filter: id = id, or id = id + 0. A query builder that is asked for this qualifies the copy.
func (in *inspector) selfComparison(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	column, operand := &in.nodes[test.Child], &in.nodes[in.nodes[test.Child].Next]
	plain := operand.Name == operand.From && in.sameColumn(column, operand) && in.t.At(int(test.From)-1).Is(sqltext.KwWhere) && in.placeOf(id) == inFilter
	if in.code == sqlsyntax.NotCode && (plain && (column.Name == column.From || in.hasOneSource(test)) || in.copiesItself(test)) {
		in.report(SelfComparison, id)
	}
}

// copiesItself recognises a column that is compared with itself under a disguise:
// id = id + 0, id < id + 1, or an equality with itself between empty strings.
func (in *inspector) copiesItself(test *sqlsyntax.Node) bool {
	column, copied := &in.nodes[test.Child], &in.nodes[in.nodes[test.Child].Next]
	if column.Kind == sqlsyntax.NodeChain {
		column, copied = copied, column
	}
	if copied.Kind != sqlsyntax.NodeChain || column.Name != column.From || test.Op > sqlsyntax.OpGreaterOrEqual || test.Op == sqlsyntax.OpNotEqual {
		return false
	}
	copies := 0
	for id := copied.Child; id != 0; id = in.nodes[id].Next {
		switch part := &in.nodes[id]; {
		case part.Join > sqlsyntax.OpSubtract && part.Join != sqlsyntax.OpConcat:
			return false
		case part.Name == part.From && in.sameColumn(column, part):
			copies++
		case part.Kind != sqlsyntax.NodeLiteral:
			return false
		}
	}
	return copies == 1 && in.code == sqlsyntax.NotCode
}

// hasOneSource reports whether a test is in the filter of a statement of one table, where a qualifier changes nothing.
func (in *inspector) hasOneSource(test *sqlsyntax.Node) bool {
	for in.nodes[test.Parent].Kind == sqlsyntax.NodeAnd || in.nodes[test.Parent].Kind == sqlsyntax.NodeOr {
		test = &in.nodes[test.Parent]
	}
	return in.nodes[test.Parent].Kind == sqlsyntax.NodeBlock && in.isAmongLast(test) && in.arm(test.Parent).sources == 1
}
