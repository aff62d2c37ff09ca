package detector

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// place says what an expression stands within, through any subqueries.
type place uint8

const (
	inFilter place = 1 << iota
	inOrder        // ORDER BY, GROUP BY or LIMIT
	inValue        // VALUES, SET or a routine's argument
	inCase
	inSubquery // one that is an expression, not a table
	inTable    // a subquery in FROM or WITH
	inOperand  // of an operator that follows a literal, as in 'a' || x or 5 * x
	placed     // marks a place that has been worked out

	// steering is where an attacker's expression changes what a statement does.
	steering = inFilter | inOrder | inValue
)

var clausePlaces = [...]place{
	sqlsyntax.ClauseOn: inFilter, sqlsyntax.ClauseWhere: inFilter,
	sqlsyntax.ClauseOrder: inOrder, sqlsyntax.ClauseGroup: inOrder, sqlsyntax.ClauseLimit: inOrder,
	sqlsyntax.ClauseValues: inValue, sqlsyntax.ClauseSet: inValue, sqlsyntax.ClauseLock: 0,
}

func (in *inspector) within(id sqlsyntax.NodeID, wanted place) bool {
	return in.placeOf(id)&wanted != 0
}

// placeOf works out a node's place on first use, since most statements need none.
func (in *inspector) placeOf(id sqlsyntax.NodeID) place {
	if len(in.places) == 0 {
		in.places = zeroed(in.places, len(in.nodes))
		in.places[0] = placed
	}
	// A run of casts makes a tree of any depth, so this does not recurse.
	in.path = in.path[:0]
	for at := id; in.places[at] == 0; at = in.nodes[at].Parent {
		in.path = append(in.path, at)
	}
	for _, at := range slices.Backward(in.path) {
		in.places[at] = in.places[in.nodes[at].Parent] | in.placeInParent(&in.nodes[at])
	}
	return in.places[id] &^ placed
}

// placeInParent returns what a node adds to the place of its parent, which is known.
func (in *inspector) placeInParent(node *sqlsyntax.Node) place {
	switch parent := &in.nodes[node.Parent]; {
	case parent.Kind == sqlsyntax.NodeBlock:
		return clausePlaces[node.Clause]
	case parent.Kind == sqlsyntax.NodeCase:
		return inCase
	case parent.Kind == sqlsyntax.NodeChain && node.Join != sqlsyntax.OpNone && in.followsLiteral(node):
		return inOperand
	case in.facts[node.Parent].own&callsCustom != 0 && in.places[parent.Parent] == placed && in.nodes[parent.Parent].Kind == sqlsyntax.NodeBlock:
		return inValue // an application's own function takes input as a table does
	case parent.Kind == sqlsyntax.NodeQuery && parent.Parent != 0:
		return in.queryPlace(parent)
	}
	return 0
}

func (in *inspector) queryPlace(query *sqlsyntax.Node) place {
	switch query.Clause {
	case sqlsyntax.ClauseFrom, sqlsyntax.ClauseWith, sqlsyntax.ClauseOther, sqlsyntax.ClauseTarget:
		if parent := in.nodes[query.Parent].Kind; parent == sqlsyntax.NodeBlock || parent == sqlsyntax.NodeCall && in.facts[query.Parent].own == 0 {
			return inTable
		}
	}
	return inSubquery
}
