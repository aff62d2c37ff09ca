package sqltext

import "bytes"

// ShapeMark says that the word at Offset in a shape stands for a token.
type ShapeMark struct{ Offset, Token int32 }

// mark notes the word just written for token i, and forgets the words that were
// folded away to make room for it.
func (w *shapeWriter) mark(i int) {
	if w.t.Tokens[i].Kind == Operator && w.t.IsSign(i) {
		return
	}
	offset, marks := int32(bytes.LastIndexByte(w.out[:len(w.out)-1], ' ')+1), *w.marks
	for len(marks) > 0 && marks[len(marks)-1].Offset >= offset {
		marks = marks[:len(marks)-1]
	}
	*w.marks = push(marks, ShapeMark{offset, int32(i)}, i, len(w.t.Tokens))
}
