package timing

import (
	"regexp"
	"strings"
)

// dearestLookup is the cost of some twenty index lookups, or of reading a table of ten thousand short rows.
const dearestLookup = 200

// cheap reports whether the plan can only take long by waiting for a lock, or in a function.
func (p *Plan) cheap() bool {
	cheap := true
	p.root.each(func(n *node) {
		// Where a range has one end, old statistics may be out by any factor.
		oneEnded := strings.Contains(n.IndexCond, " <") != strings.Contains(n.IndexCond, " >")
		switch n.Type {
		case "Function Scan", "Table Function Scan", "ProjectSet", "Recursive Union", "Foreign Scan", "Custom Scan":
			cheap = false
		default:
			cheap = cheap && n.Total <= dearestLookup && !oneEnded
		}
	})
	return cheap
}

// ranged reports whether another value could make the same plan read any number of rows.
func (p *Plan) ranged() (found bool) {
	p.root.each(func(n *node) {
		found = found || n.Type == "Limit" && n.Rows > 1 || strings.ContainsAny(n.IndexCond, "<>~")
	})
	return found
}

// callPattern finds the name before each bracket, and passes over strings and types.
// The server writes SQL's own forms, such as COALESCE, in capitals, and quotes other names that have any.
var callPattern = regexp.MustCompile(`'[^']*'|::[a-z ]+\(|(\.?[a-z_][a-z0-9_$]*|\\")\(`)

func callsIn(output []byte) (names []string) {
	for _, found := range callPattern.FindAllSubmatch(output, -1) {
		if found[1] != nil {
			names = append(names, string(found[1]))
		}
	}
	return names
}

// IsLookup reports whether the plan is cheap and calls only functions that are quick.
// Only EXPLAIN (VERBOSE) shows those in a query's output.
func (p *Plan) IsLookup(quick func(function string) bool) bool {
	if !p.cheap() {
		return false
	}
	for _, name := range p.calls {
		if !quick(name) {
			return false
		}
	}
	return true
}
