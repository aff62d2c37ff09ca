package profile

import (
	"encoding/binary"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// maxLiterals is how many of a text's literals are watched for variation.
const maxLiterals = 512

// A literal with no place of its own is folded away, or goes on with the list before it.
const folded, inList = -1, -2

// key names a statement: its shape's id, changed by what a shape leaves out.
type key sqltext.ShapeID

// Form is what the profile needs to know of a text on every run. It holds for
// all texts with the same skeleton, and is read-only.
type Form struct {
	key   key
	shape string
	// places holds the number of the place that each string or number fills, or else folded or inList.
	places []int16
	// rows is set if VALUES has several rows that the shape folds into one.
	rows bool
	// commented is set if a comment stands where it could have cut the statement short.
	commented bool
	// open is set if a quote is left open, and touching if a string touches what follows it.
	open, touching bool
}

// NewForm returns the form of a lexed text, given its marked shape.
func NewForm(t *sqltext.Text, id sqltext.ShapeID, shape string, marks []sqltext.ShapeMark) Form {
	f := Form{key: key(id), shape: shape, open: t.At(len(t.Tokens)-1).Flags&sqltext.Unterminated != 0}
	// The same shape with other places bound is another statement, or one could vouch for the other.
	bound := uint64(0)
	for _, mark := range marks {
		if t.Tokens[mark.Token].Kind == sqltext.Param {
			bound = (bound + uint64(mark.Offset)) * 0x9E3779B97F4A7C15
		}
	}
	binary.LittleEndian.PutUint64(f.key[8:], binary.LittleEndian.Uint64(f.key[8:])^bound)
	values, place, counted := strings.Index(shape, " values ( "), int16(0), 0
	for i := 1; values >= 0 && i < len(marks); i++ {
		skipped := int(marks[i-1].Token) + 1
		f.rows = f.rows || int(marks[i].Offset) > values && skipped < int(marks[i].Token) && t.Tokens[skipped].Kind == sqltext.Close
	}
	for i, token := range t.Tokens {
		if token.Kind != sqltext.String && token.Kind != sqltext.Number {
			continue
		}
		if next := t.At(i + 1); token.Kind == sqltext.String && next.Start == token.End {
			f.touching = f.touching || next.Kind == sqltext.Bare || next.Kind == sqltext.Number || t.SQL[next.Start] == '%'
		}
		for len(marks) > 0 && int(marks[0].Token) < i {
			marks = marks[1:]
		}
		switch {
		case len(f.places) == maxLiterals:
		case len(marks) > 0 && int(marks[0].Token) == i && marks[0].Offset < maxShape:
			upTo := int(marks[0].Offset)
			place += int16(countPlaces(shape[counted:upTo]))
			f.places, counted = append(f.places, place), upTo
		case !f.rows && t.At(i-1).Kind == sqltext.Comma && t.At(i-2).Kind == token.Kind:
			f.places = append(f.places, inList)
		default:
			f.places = append(f.places, folded)
		}
	}
	for i := range t.Comments {
		f.commented = f.commented || mayCut(t, i)
	}
	for i, set := range [...]bool{f.rows, f.commented, f.open} {
		if set {
			f.key[i]++
		}
	}
	return f
}

// Commented reports whether a verdict may depend on what the text's comments hold.
func (f *Form) Commented() bool { return f.commented }

// Bytes is the memory that a form holds, apart from its shape.
func (f *Form) Bytes() int { return 2 * cap(f.places) }

func countPlaces(shape string) (n int) {
	for text := range strings.FieldsSeq(shape) {
		if text == sqltext.ShapeValue {
			n++
		}
	}
	return n
}

// mayCut passes over the comments that tag a statement around its first word, or at its end.
func mayCut(t *sqltext.Text, i int) bool {
	comment := t.Comments[i]
	next := t.TokenAfter(comment.Start)
	return next > 1 && (comment.Flags&sqltext.LineComment != 0 || next < len(t.Tokens) && t.Tokens[next].Kind != sqltext.Semicolon)
}
