package detector

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqltext"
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
	sqltext.ClauseOn: inFilter, sqltext.ClauseWhere: inFilter,
	sqltext.ClauseOrder: inOrder, sqltext.ClauseGroup: inOrder, sqltext.ClauseLimit: inOrder,
	sqltext.ClauseValues: inValue, sqltext.ClauseSet: inValue, sqltext.ClauseLock: 0,
}

func (in *inspector) within(id sqltext.NodeID, wanted place) bool {
	return in.placeOf(id)&wanted != 0
}

// placeOf works out a node's place on first use, since most statements need none.
func (in *inspector) placeOf(id sqltext.NodeID) place {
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
func (in *inspector) placeInParent(node *sqltext.Node) place {
	switch parent := &in.nodes[node.Parent]; {
	case parent.Kind == sqltext.NodeBlock:
		return clausePlaces[node.Clause]
	case parent.Kind == sqltext.NodeCase:
		return inCase
	case parent.Kind == sqltext.NodeChain && node.Join != sqltext.OpNone && in.followsLiteral(node):
		return inOperand
	case in.facts[node.Parent].own&callsCustom != 0 && in.places[parent.Parent] == placed && in.nodes[parent.Parent].Kind == sqltext.NodeBlock:
		return inValue // an application's own function takes input as a table does
	case parent.Kind == sqltext.NodeQuery && parent.Parent != 0:
		return in.queryPlace(parent)
	}
	return 0
}

func (in *inspector) queryPlace(query *sqltext.Node) place {
	switch query.Clause {
	case sqltext.ClauseFrom, sqltext.ClauseWith, sqltext.ClauseOther, sqltext.ClauseTarget:
		if parent := in.nodes[query.Parent].Kind; parent == sqltext.NodeBlock || parent == sqltext.NodeCall && in.facts[query.Parent].own == 0 {
			return inTable
		}
	}
	return inSubquery
}
