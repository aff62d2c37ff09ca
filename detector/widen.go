package detector

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// orColumn looks for a test of a column that nearly every row passes.
func (in *inspector) orColumn(before, id sqlsyntax.NodeID, loose, negated bool) {
	test, earlier := &in.nodes[id], in.lastTest(before)
	column, operand := &in.nodes[test.Child], in.nodes[test.Child].Next
	if in.nodes[operand].Uses != 0 {
		return
	}
	exact := earlier.Kind == sqlsyntax.NodeTest && earlier.Op == sqlsyntax.OpEqual && in.nodes[in.nodes[earlier.Child].Next].Uses == 0
	same := exact && in.sameColumn(column, &in.nodes[earlier.Child])
	if same && in.spellsOutACase(earlier, test) {
		return
	}
	var covers bool
	switch test.Op {
	case sqlsyntax.OpLike, sqlsyntax.OpILike, sqlsyntax.OpMatch:
		if !negated {
			if exact && (same || loose) && in.t.Eval(operand).IsWildcard(test.Op) && !in.isSearch(earlier, test, same) {
				in.reportArm(OrCovers, before, id)
			}
			return
		}
		covers = same
	case sqlsyntax.OpIsNull, sqlsyntax.OpIn, sqlsyntax.OpEqual:
		if !negated {
			return
		}
		covers = same
	case sqlsyntax.OpNotEqual:
		covers = same
	case sqlsyntax.OpLess, sqlsyntax.OpLessOrEqual, sqlsyntax.OpGreater, sqlsyntax.OpGreaterOrEqual, sqlsyntax.OpBetween:
		if !same && (!loose || !exact) || in.isKeyset(before, test) {
			return
		}
		// Nearly every key is above 0, and every string above ''.
		upwards := test.Op >= sqlsyntax.OpGreater && in.isUnset(operand)
		if covers = same && (upwards && loose || in.farExceeds(in.nodes[earlier.Child].Next, test)); !covers && !upwards {
			return
		}
	default:
		return
	}
	if covers {
		in.reportArm(OrCovers, before, id)
	} else if loose && exact {
		in.reportArm(OrBroad, before, id)
		if at := in.valueBefore(test.From); in.findsNothing(at) && !in.echoes(column, &sqlsyntax.Node{From: int32(at), To: int32(at) + 1}) {
			in.reportTokens(EmptyValue, at, int(test.To))
		}
	}
}

// farExceeds reports whether a test admits a number and nearly all others of its
// kind. Filters that people put together overlap too, as age = 30 OR age > 18 does.
func (in *inspector) farExceeds(id sqlsyntax.NodeID, test *sqlsyntax.Node) bool {
	value, bound := in.t.Eval(id), in.nodes[test.Child].Next
	holds := func(op sqlsyntax.Op, bound sqlsyntax.NodeID) bool {
		const times = 10
		limit := in.t.Eval(bound)
		far := limit.Number <= 1
		if op < sqlsyntax.OpGreater {
			far = limit.Number > largestSwitch && limit.Number > times*value.Number
		}
		return far && value.Type == sqlsyntax.TypeNumber && sqlsyntax.Compare(op, value, limit) == sqlsyntax.TruthTrue
	}
	if test.Op == sqlsyntax.OpBetween {
		return holds(sqlsyntax.OpGreaterOrEqual, bound) && holds(sqlsyntax.OpLessOrEqual, in.nodes[bound].Next)
	}
	return holds(test.Op, bound)
}

// complements recognises a IS NULL OR a IS NOT NULL.
func (in *inspector) complements(a, b *sqlsyntax.Node) bool {
	return a.Op == b.Op && a.Op >= sqlsyntax.OpIsNull && a.Op <= sqlsyntax.OpIsFalse && a.Has(sqlsyntax.Negated) != b.Has(sqlsyntax.Negated) &&
		in.t.SameText(&in.nodes[a.Child], &in.nodes[b.Child])
}

// failsNoRow reports whether an arm's test of a column is true whatever the data
// is, alone or together with the arm before it.
func (in *inspector) failsNoRow(before, id sqlsyntax.NodeID, bare bool) bool {
	test, earlier := &in.nodes[id], in.lastTest(before)
	if test.Kind != sqlsyntax.NodeTest || test.Uses != sqlsyntax.UsesRow {
		return false
	}
	subject, operand := &in.nodes[test.Child], in.nodes[test.Child].Next
	same := earlier.Kind == sqlsyntax.NodeTest && in.sameColumn(subject, &in.nodes[earlier.Child])
	leads := in.nodes[test.Parent].Kind == sqlsyntax.NodeAnd
	switch {
	case in.copiesItself(test), same && !leads && earlier == &in.nodes[before] && in.isOpposite(earlier, test):
		return true
	case in.nodes[operand].Uses != 0, test.Op == sqlsyntax.OpEqual, test.Op == sqlsyntax.OpIn, leads && in.isRange(earlier, test):
		return false
	case subject.Kind == sqlsyntax.NodeCall && in.isNamed(subject, "length", "char_length", "abs"):
		return in.admitsZeroAndUp(test)
	case test.Op >= sqlsyntax.OpLike && test.Op <= sqlsyntax.OpMatch:
		return in.matchesAll(earlier, test, same, bare)
	}
	// After an outer join, b.id may be null.
	key := subject.Kind == sqlsyntax.NodeColumn && (subject.Name == subject.From || same) && in.isNamed(subject, "id", "oid", "ctid", "tableoid")
	if test.Op == sqlsyntax.OpIsNull {
		return test.Has(sqlsyntax.Negated) && (key || same && earlier.Op == sqlsyntax.OpEqual)
	}
	return key && (in.admitsZeroAndUp(test) || test.Op == sqlsyntax.OpGreater && in.isUnset(operand) && bare && in.app)
}

// isRange reports whether the test after this one bounds the same column, or
// the earlier one's, as in at > 5 OR id > 0 AND at = 5, the first page of a keyset.
func (in *inspector) isRange(earlier, test *sqlsyntax.Node) bool {
	next := &in.nodes[in.nodes[test.Next].Child]
	return in.sameColumn(next, &in.nodes[test.Child]) || in.sameColumn(next, &in.nodes[earlier.Child])
}

// matchesAll reports whether a test's pattern matches every string. A form that searches
// several columns writes those too, beside other patterns.
func (in *inspector) matchesAll(earlier, test *sqlsyntax.Node, same, bare bool) bool {
	pattern, searches := in.nodes[test.Child].Next, earlier.Op >= sqlsyntax.OpLike && earlier.Op <= sqlsyntax.OpMatch
	if earlier.Kind != sqlsyntax.NodeTest || test.Has(sqlsyntax.Negated) || !same && (!bare || searches) {
		return false
	}
	return in.t.Eval(pattern).IsWildcard(test.Op) && !in.t.Eval(in.nodes[earlier.Child].Next).IsWildcard(test.Op) && !in.isSearch(earlier, test, same)
}

// admitsZeroAndUp recognises x >= 0, x > -1 and x <> -1.
func (in *inspector) admitsZeroAndUp(test *sqlsyntax.Node) bool {
	if test.Op != sqlsyntax.OpGreater && test.Op != sqlsyntax.OpGreaterOrEqual && test.Op != sqlsyntax.OpNotEqual {
		return false
	}
	bound := in.t.Eval(in.nodes[test.Child].Next)
	return bound.Type == sqlsyntax.TypeNumber && (bound.Number < 0 || bound.Number == 0 && test.Op == sqlsyntax.OpGreaterOrEqual)
}

var opposites = map[sqlsyntax.Op]sqlsyntax.Op{
	sqlsyntax.OpEqual: sqlsyntax.OpNotEqual, sqlsyntax.OpLess: sqlsyntax.OpGreaterOrEqual, sqlsyntax.OpGreater: sqlsyntax.OpLessOrEqual,
}

// isOpposite recognises x > 5 OR x <= 5, and x IN (1) OR x NOT IN (1), given two tests of one column.
func (in *inspector) isOpposite(a, b *sqlsyntax.Node) bool {
	opposed := opposites[a.Op] == b.Op || opposites[b.Op] == a.Op
	if a.Op == b.Op && a.Op >= sqlsyntax.OpLike && a.Op <= sqlsyntax.OpIn {
		opposed = a.Has(sqlsyntax.Negated) != b.Has(sqlsyntax.Negated)
	}
	x, y := &in.nodes[in.nodes[a.Child].Next], &in.nodes[in.nodes[b.Child].Next]
	return opposed && slices.EqualFunc(in.t.Tokens[x.From:x.To], in.t.Tokens[y.From:y.To], func(p, q sqltext.Token) bool {
		punctuation := p.Kind == sqltext.Open || p.Kind == sqltext.Close || p.Kind == sqltext.Comma
		return p.Kind == q.Kind && (punctuation || in.t.SameValue(p, q))
	})
}

// copiesItself recognises a column that is compared with itself under a disguise: id = id + 0,
// id < id + 1, or an equality with itself between empty strings. A query builder would qualify the copy.
func (in *inspector) copiesItself(test *sqlsyntax.Node) bool {
	column, copied := &in.nodes[test.Child], &in.nodes[in.nodes[test.Child].Next]
	if column.Kind == sqlsyntax.NodeChain {
		column, copied = copied, column
	}
	if column.Kind != sqlsyntax.NodeColumn || copied.Kind != sqlsyntax.NodeChain || test.Op > sqlsyntax.OpGreaterOrEqual || test.Op == sqlsyntax.OpNotEqual {
		return false
	}
	copies := 0
	for id := copied.Child; id != 0; id = in.nodes[id].Next {
		switch part := &in.nodes[id]; {
		case part.Join != sqlsyntax.OpNone && part.Join != sqlsyntax.OpAdd && part.Join != sqlsyntax.OpSubtract && part.Join != sqlsyntax.OpConcat:
			return false
		case part.Name == part.From && in.sameColumn(column, part) && (column.Name == column.From || in.hasOneSource(test)):
			copies++
		case part.Kind != sqlsyntax.NodeLiteral:
			return false
		}
	}
	return copies == 1 && in.code == sqlsyntax.NotCode
}

// selfComputed looks for input that names the column which it is compared with.
func (in *inspector) selfComputed(id sqlsyntax.NodeID) {
	test := &in.nodes[id]
	column, operand := &in.nodes[test.Child], &in.nodes[in.nodes[test.Child].Next]
	unqualified := column.Name > column.From && operand.Name == operand.From && in.sameColumn(column, operand)
	if in.copiesItself(test) || unqualified && in.code == sqlsyntax.NotCode && in.hasOneSource(test) {
		in.report(SelfComputed, id)
	}
}

// hasOneSource reports whether a test starts the filter of a statement of one table, where a qualifier changes nothing.
func (in *inspector) hasOneSource(test *sqlsyntax.Node) bool {
	filter := test
	if in.nodes[test.Parent].Kind == sqlsyntax.NodeAnd {
		filter = &in.nodes[test.Parent]
	}
	block := &in.nodes[filter.Parent]
	if block.Kind != sqlsyntax.NodeBlock || in.nodes[block.Parent].Parent != 0 || !in.isAmongLast(filter) || !in.t.At(int(test.From)-1).Is(sqltext.KwWhere) {
		return false
	}
	sources := 0
	for id := block.Child; id != 0; id = in.nodes[id].Next {
		if clause := in.nodes[id].Clause; clause == sqlsyntax.ClauseFrom || clause == sqlsyntax.ClauseTarget {
			sources++
		}
	}
	return sources == 1
}
