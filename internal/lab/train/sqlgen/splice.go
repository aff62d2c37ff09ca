package sqlgen

import (
	"regexp"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// PointKind is how an application writes input into its statement.
type PointKind uint8

// The kinds of point.
const (
	InString PointKind = iota // between quotes
	AsNumber                  // bare, where a number is expected
	AsName                    // bare, as the column of an ORDER BY
)

// Point is a place where a careless application would concatenate input: bytes
// [Start, End) of a statement, without a string's quotes or a pattern's %.
type Point struct {
	Start, End int
	Kind       PointKind
	Clause     sqlsyntax.Clause
	// Depth counts the brackets that are open.
	Depth int
	// Tested is set where the value is the right side of a test.
	Tested bool
}

// Splice returns the statement that the application would send for the input.
func (p Point) Splice(sql, input string) string { return sql[:p.Start] + input + sql[p.End:] }

// Points finds where input could enter the queries and writes of a text.
func Points(sql string) []Point {
	var t sqlsyntax.Text
	if t.Lex([]byte(sql), sqltext.Dialect{}) != nil {
		return nil
	}
	tree := t.Tree()
	for _, statement := range tree.Statements {
		if !(sqltext.QueriesAndWrites | sqltext.CmdCall.Set() | sqltext.TransactionControl).Has(statement.Command) {
			return nil
		}
	}
	var points []Point
	depth, counted := 0, int32(0)
	for i := range tree.Nodes {
		node, parent := &tree.Nodes[i], &tree.Nodes[tree.Nodes[i].Parent]
		first, last := t.At(int(node.From)), t.At(int(node.To)-1)
		point := Point{Start: int(first.Start), End: int(last.End), Clause: node.Clause, Tested: parent.Kind == sqlsyntax.NodeTest && node.Next == 0}
		switch {
		case node.Kind == sqlsyntax.NodeColumn && node.Clause == sqlsyntax.ClauseOrder && parent.Kind == sqlsyntax.NodeBlock:
			point.Kind = AsName
		case node.Kind != sqlsyntax.NodeLiteral || parent.Has(sqlsyntax.Judged):
			continue
		case first.Kind == sqltext.Number:
			point.Kind = AsNumber
		case first.Kind == sqltext.String && sql[first.Start] == '\'' && first.Flags == 0:
			contents := sql[point.Start+1 : point.End-1]
			point.End = point.Start + 1 + len(strings.TrimRight(contents, "%"))
			point.Start = min(point.End, point.Start+1+len(contents)-len(strings.TrimLeft(contents, "%")))
		default:
			continue
		}
		for ; counted < node.From; counted++ {
			switch t.Tokens[counted].Kind {
			case sqltext.Open:
				depth++
			case sqltext.Close:
				depth--
			}
		}
		point.Depth = max(depth, 0)
		points = append(points, point)
	}
	return points
}

// wantsCount matches the text before a parameter for which the server takes no word.
var wantsCount = regexp.MustCompile(`(?i)\b(limit|offset|first|next)\s*$`)

// Inline returns the statement as an application that binds nothing would send
// it, with a made-up literal for each $n.
func (g *Generator) Inline(sql string) string {
	var out strings.Builder
	scanner, kept := sqltext.NewScanner([]byte(sql), sqltext.Dialect{}), uint32(0)
	for token, more := scanner.Next(); more; token, more = scanner.Next() {
		if token.Kind == sqltext.Param {
			literal := pick(g, "{n}", "'{noun}'")
			if wantsCount.MatchString(sql[kept:token.Start]) {
				literal = "{n}"
			}
			out.WriteString(sql[kept:token.Start] + g.text(literal))
			kept = token.End
		}
	}
	return out.String() + sql[kept:]
}
