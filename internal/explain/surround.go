package explain

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// tokens is the range [from, to) of a text's tokens.
type tokens struct{ from, to int }

// nodeAt returns the outermost node that is exactly a range, or 0.
func (c *cutter) nodeAt(from, to int) (found sqlsyntax.NodeID) {
	nodes := c.Tree().Nodes
	for id := range nodes {
		if int(nodes[id].From) == from && int(nodes[id].To) == to {
			found = sqlsyntax.NodeID(id)
		}
	}
	return found
}

// surroundings widens a finding to the expression that was built around it,
// which is all that names no column or table of its own. That gives the values
// which may stand where the application's did, the widest first, and the condition, if one was added.
func (c *cutter) surroundings(from, to int) (values []tokens, condition tokens) {
	values = []tokens{{from, to}}
	nodes, id := c.Tree().Nodes, c.nodeAt(from, to)
	if id == 0 {
		return values, condition
	}
	// nearest is the closest names on either side.
	nearest := tokens{-1, len(c.Tokens)}
	for i := range nodes {
		if node := &nodes[i]; node.Kind == sqlsyntax.NodeColumn && c.At(int(node.From)).IsName() || node.Kind == sqlsyntax.NodeTable || node.Kind == sqlsyntax.NodeParam {
			if int(node.From) < from {
				nearest.from = max(nearest.from, int(node.From))
			} else if int(node.From) >= to {
				nearest.to = min(nearest.to, int(node.From))
			}
		}
	}
	sorter := sortingCase(nodes, id)
	for widening := true; nodes[id].Parent != 0; id = nodes[id].Parent {
		node, parent := &nodes[id], &nodes[nodes[id].Parent]
		whole := tokens{int(node.From), int(node.To)}
		if whole.from <= nearest.from || whole.to > nearest.to {
			break
		}
		switch {
		case slices.Contains([]sqlsyntax.NodeKind{sqlsyntax.NodeAnd, sqlsyntax.NodeOr, sqlsyntax.NodeBlock, sqlsyntax.NodeList}, node.Kind):
			continue
		case node.Kind == sqlsyntax.NodeTest:
			widening = false
		case node.Kind == sqlsyntax.NodeQuery, node.Kind == sqlsyntax.NodeCase:
			values, widening = append(values, whole), true
		case node.Kind == sqlsyntax.NodeChain && parent.Kind != sqlsyntax.NodeChain:
			// The application's own value is one of the operands.
			widening = widening && c.At(whole.from).Kind != sqltext.String
		case node.Kind == sqlsyntax.NodeCall && parent.Kind == sqlsyntax.NodeBlock && isRoutine(nodes, node):
		case widening:
			values = append(values, whole)
		}
		if parent.Kind == sqlsyntax.NodeAnd || parent.Kind == sqlsyntax.NodeOr {
			condition = whole
		}
	}
	if sorter != nil {
		values = append(values, tokens{int(sorter.From), int(sorter.To)})
	}
	slices.Reverse(values)
	return values[:min(len(values), maxStarts)], condition
}

// sortingCase returns the CASE in an ORDER BY that a node steers, or nil. The columns that it chooses from are the attacker's.
func sortingCase(nodes []sqlsyntax.Node, id sqlsyntax.NodeID) *sqlsyntax.Node {
	for ; id != 0; id = nodes[id].Parent {
		if parent := &nodes[nodes[id].Parent]; parent.Kind == sqlsyntax.NodeCase && parent.Clause == sqlsyntax.ClauseOrder {
			return parent
		}
	}
	return nil
}

// isRoutine reports whether a call that is an item of a clause is likely the application's.
func isRoutine(nodes []sqlsyntax.Node, call *sqlsyntax.Node) bool {
	return call.Clause == sqlsyntax.ClauseFrom || call.Clause == sqlsyntax.ClauseOther || call.Clause == sqlsyntax.ClauseSelect && nodes[call.Child].Next != 0
}

// sorts reports whether a token starts an item of an ORDER BY, brackets aside.
func (c *cutter) sorts(i int) bool {
	nodes := c.Tree().Nodes
	for id := range nodes {
		if node := &nodes[id]; int(node.From) == i && node.Clause == sqlsyntax.ClauseOrder && nodes[node.Parent].Kind == sqlsyntax.NodeBlock {
			return true
		}
	}
	return false
}

// isCondition reports whether a truth, not a value, is wanted at a token.
func (c *cutter) isCondition(i int) bool {
	for c.At(i-1).Kind == sqltext.Open {
		i--
	}
	before := c.At(i - 1)
	if before.Is(sqltext.KwAnd) {
		return !c.endsLowerBound(i - 1)
	}
	return slices.ContainsFunc([]sqltext.Word{sqltext.KwOr, sqltext.KwNot, sqltext.KwWhere, sqltext.KwHaving, sqltext.KwOn, sqltext.KwWhen}, before.Is)
}

// endsLowerBound reports whether an AND is that of a BETWEEN.
func (c *cutter) endsLowerBound(and int) bool {
	const longestBound = 16
	for i := and - 1; i >= and-longestBound && !isLogic(c.At(i)); i-- {
		if c.At(i).Is(sqltext.KwBetween) {
			return true
		}
	}
	return false
}

// firstStacked returns the first semicolon before a token that has a value before it, or else that token.
func (c *cutter) firstStacked(before int) int {
	valued := false
	for i := range before {
		if valued = valued || c.isLiteral(i); valued && c.At(i).Kind == sqltext.Semicolon {
			return i
		}
	}
	return before
}
