package detector

import (
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// arm sums up one block of a query.
type arm struct {
	first, last    sqlsyntax.NodeID // of the select list
	table          sqlsyntax.NodeID // the first source
	lastSource     sqlsyntax.NodeID
	filter         sqlsyntax.NodeID
	selected       traits // of the select list
	items, sources int
	fillers        int // items that are NULL or a number
	star           bool
	limited        bool
	ordered        bool
	named          bool // its first item has an alias
}

func (in *inspector) arm(block sqlsyntax.NodeID) (a arm) {
	for in.isBracketed(block) && in.nodes[in.nodes[in.nodes[block].Child].Child].Next == 0 {
		block = in.nodes[in.nodes[block].Child].Child
	}
	for id := in.nodes[block].Child; id != 0; id = in.nodes[id].Next {
		switch node := &in.nodes[id]; node.Clause {
		case sqlsyntax.ClauseSelect, sqlsyntax.ClauseValues:
			if a.items++; a.first == 0 {
				a.first, a.named = id, in.outputName(node) != node.Name
			}
			a.last, a.selected = id, a.selected|in.facts[id].traits
			a.star = a.star || in.t.At(int(node.To)-1).Kind == sqltext.Operator
			if in.isFiller(node) {
				a.fillers++
			}
		case sqlsyntax.ClauseFrom, sqlsyntax.ClauseTarget:
			if a.sources, a.lastSource = a.sources+1, id; a.table == 0 {
				a.table = id
			}
		case sqlsyntax.ClauseWhere:
			a.filter = id
		case sqlsyntax.ClauseLimit:
			a.limited = true
		case sqlsyntax.ClauseOrder:
			a.ordered = true
		}
	}
	return a
}

// isBracketed reports whether an arm is in brackets of its own, which makes it a
// query within its block. What follows it, such as ORDER BY, is of all the arms.
func (in *inspector) isBracketed(block sqlsyntax.NodeID) bool {
	only := &in.nodes[in.nodes[block].Child]
	after := in.nodes[only.Next].Clause
	return only.Kind == sqlsyntax.NodeQuery && in.t.At(int(in.nodes[block].From)).Kind == sqltext.Open && only.Clause != sqlsyntax.ClauseFrom &&
		(after == sqlsyntax.ClauseOther || after == sqlsyntax.ClauseOrder || after == sqlsyntax.ClauseLimit)
}

// isFiller reports whether an item is a NULL or a number without an alias.
func (in *inspector) isFiller(item *sqlsyntax.Node) bool {
	if in.outputName(item) != item.Name {
		return false
	}
	if item.Kind == sqlsyntax.NodeCast {
		item = &in.nodes[item.Child]
	}
	return item.Kind == sqlsyntax.NodeLiteral && in.t.Tokens[item.From].Kind != sqltext.String
}

func (in *inspector) selectsSecret(a arm) bool {
	return a.first != 0 && in.mentionsSecret(in.nodes[a.first].From, in.nodes[a.last].To)
}

// outputName returns the token of an item's alias, or else of its name.
func (in *inspector) outputName(item *sqlsyntax.Node) int32 {
	if next := in.t.At(int(item.To)); next.Is(sqltext.KwAs) {
		return item.To + 1
	} else if next.IsName() && next.Word == 0 {
		return item.To
	}
	return item.Name
}

// hasItem reports whether any item of an arm's select list passes a test.
func (in *inspector) hasItem(a arm, passes func(*sqlsyntax.Node) bool) bool {
	for id, left := a.first, a.items; id != 0 && left > 0; id, left = in.nodes[id].Next, left-1 {
		if passes(&in.nodes[id]) {
			return true
		}
	}
	return false
}

// isAmongLast reports whether an item is one of its block's last few. A check that
// reads the whole block for an item is made only for those, which keeps time linear.
func (in *inspector) isAmongLast(item *sqlsyntax.Node) bool {
	const few = 8
	for range few {
		if item.Next == 0 {
			return true
		}
		item = &in.nodes[item.Next]
	}
	return false
}
