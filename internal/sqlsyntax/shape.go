package sqlsyntax

import (
	"encoding/hex"
	"math"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Baselines store shapes, so a change to any of these words makes known statements unknown.
var shapeTruths = [...]string{TruthUnknown: "{const} ", TruthTrue: "{true} ", TruthFalse: "{false} ", TruthNull: "{null} "}

// AppendShape appends the text's shape: its tokens in one spelling, joined by
// single spaces, with every value as "?" and lists folded to one item. A
// condition that no row can change is followed by what it gives, such as
// "{true}", and a code string by its own shape between "{" and "}". The shape is
// one line of valid UTF-8 without control characters.
func (t *Text) AppendShape(dst []byte) []byte {
	return t.AppendMarkedShape(dst, nil)
}

// AppendMarkedShape is [Text.AppendShape] that also adds to *marks, in order,
// each token whose word is in the shape.
func (t *Text) AppendMarkedShape(dst []byte, marks *[]sqltext.ShapeMark) []byte {
	out := t.writeShape(dst, marks)
	return out[:max(len(out)-1, len(dst))]
}

func (t *Text) writeShape(dst []byte, marks *[]sqltext.ShapeMark) []byte {
	t.Tree()
	t.notes = shapeNotes{t: t, next: 1}
	return t.WriteShape(dst, &t.notes, marks)
}

// shapeNotes walks the nodes in step with the tokens of a shape.
type shapeNotes struct {
	t    *Text
	next NodeID
}

func (n *shapeNotes) AppendNotes(dst []byte, done int) ([]byte, int) {
	for nodes := n.t.parser.Nodes; int(n.next) < len(nodes); n.next++ {
		node := &nodes[n.next]
		isCode := node.Code != NotCode && node.Uses == 0
		if !isCode && !node.Has(Judged) {
			continue
		}
		if int(node.To) > done {
			return dst, int(node.To)
		}
		if node.Has(Judged) {
			dst = append(dst, shapeTruths[node.Truth]...)
		}
		if isCode {
			dst = append(n.t.appendCodeShape(append(dst, "{ "...), n.next), "} "...)
		}
	}
	return dst, math.MaxInt
}

func (t *Text) appendCodeShape(dst []byte, id NodeID) []byte {
	if inner := t.Open(id); inner != nil {
		return inner.writeShape(dst, nil)
	}
	digest := sqltext.ShapeIDOf(t.Eval(id).Text)
	return append(hex.AppendEncode(dst, digest[:]), ' ')
}
