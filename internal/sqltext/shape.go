package sqltext

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"
)

// ShapeID names a shape: the first half of the SHA-256 of its text.
type ShapeID [16]byte

// ShapeIDOf returns the id of a text made by [Text.WriteShape].
func ShapeIDOf(shape []byte) ShapeID {
	sum := sha256.Sum256(shape)
	return ShapeID(sum[:len(ShapeID{})])
}

// String returns the id as 32 hexadecimal digits.
func (id ShapeID) String() string { return hex.EncodeToString(id[:]) }

// ParseShapeID reads what [ShapeID.String] wrote.
func ParseShapeID(text string) (ShapeID, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(ShapeID{}) {
		return ShapeID{}, fmt.Errorf("%q is not a shape id: copy the 32 hexadecimal digits from an event or a baseline", text)
	}
	return ShapeID(raw), nil
}

// The words of a shape that are not tokens of its statement. Baselines store
// shapes, so a change to any part of their text makes known statements unknown.
const (
	ShapeValue = "?"     // a literal, parameter or generated name
	ShapeCut   = "--cut" // a comment that cuts off code
	shapeRest  = "..."   // all that may hold a value, where quoting is damaged
)

// shapeFrame is a bracket or CASE that is open while a shape is written.
type shapeFrame struct {
	// The item being written starts at item, and the one before it at previous.
	previous, item int32
	folds          bool // equal items in a row are written once
	rows           bool // a VALUES list, whose items end with their brackets
	isCase         bool
}

// shapeWriter appends one text's shape to out.
type shapeWriter struct {
	t   *Text
	out []byte
	// marks, if not nil, gathers where each token's word is.
	marks *[]ShapeMark
}

// ShapeNotes adds to a shape what only a syntax tree can tell.
type ShapeNotes interface {
	// AppendNotes appends the words, each with a space after it, that follow the
	// first done tokens. It returns how many must be done before there are more.
	AppendNotes(dst []byte, done int) (out []byte, next int)
}

// WriteShape appends the text's tokens in one spelling, each with a space after
// it, with every value as "?" and lists folded to one item. If marks is not
// nil, each token whose word is in the shape is added to it, in order.
func (t *Text) WriteShape(dst []byte, notes ShapeNotes, marks *[]ShapeMark) []byte {
	w := shapeWriter{t, dst, marks}
	w.text(notes)
	return w.out
}

// roomForWord is enough for most tokens, so that a large shape is seldom left to append.
const roomForWord = 2 * MaxName

const commaBytes = int32(len(", "))

func (w *shapeWriter) offset() int32 { return int32(len(w.out)) }

// word writes one word and the space after it.
func (w *shapeWriter) word(word string) { w.out = append(append(w.out, word...), ' ') }

func (w *shapeWriter) text(notes ShapeNotes) {
	t := w.t
	t.frames = append(t.frames[:0], shapeFrame{})
	noted, comment, end := 0, 0, t.trustedTokens()
	for n, statement := range t.Statements() {
		generated := t.generatedName(statement)
		for i := statement.From; i < statement.To; i++ {
			if i >= end {
				w.word(shapeRest)
				return
			}
			if cap(w.out)-len(w.out) < roomForWord {
				w.out = slices.Grow(Grown(w.out, i, len(t.Tokens)), roomForWord)
			}
			if i == statement.From && n > 0 {
				w.word(";")
			}
			if i == generated {
				w.word(ShapeValue)
			} else {
				w.token(i)
			}
			if w.marks != nil {
				w.mark(i)
			}
			if noted <= i+1 {
				w.out, noted = notes.AppendNotes(w.out, i+1)
			}
			for ; comment < len(t.Comments) && (i+1 == len(t.Tokens) || t.Comments[comment].Start < t.Tokens[i+1].Start); comment++ {
				w.comment(comment)
			}
		}
		t.frames = append(t.frames[:0], shapeFrame{})
	}
	for ; comment < len(t.Comments); comment++ {
		w.comment(comment)
	}
}

// comment keeps a truncated statement from passing as a shorter, known one.
func (w *shapeWriter) comment(i int) {
	if w.t.CutBy(i) != CutNothing {
		w.word(ShapeCut)
	}
}

func (w *shapeWriter) token(i int) {
	t := w.t
	token, before := t.Tokens[i], t.At(i-1)
	frame := &t.frames[len(t.frames)-1]
	switch {
	case token.Kind == Comma:
		w.fold(frame, commaBytes)
		w.word(",")
		frame.item = w.offset()
	case token.Kind == Open, token.Kind == OpenBracket:
		w.out = append(w.out, t.SQL[token.Start], ' ')
		t.frames = push(t.frames, shapeFrame{item: w.offset(), folds: token.Kind == OpenBracket || before.Is(KwIn)}, i, len(t.Tokens))
	case token.Kind == Close, token.Kind == CloseBracket:
		w.close(token)
	case token.Kind == Operator && t.IsSign(i):
	case t.standsForValue(i):
		w.word(ShapeValue)
	case token.IsName():
		w.name(token, before.Kind == Dot)
	case string(t.Source(token)) == "!=":
		w.word("<>")
	default:
		w.out = append(appendPrintable(w.out, t.Source(token), true), ' ')
	}
}

func (w *shapeWriter) close(token Token) {
	t := w.t
	if last := len(t.frames) - 1; last > 0 {
		w.fold(&t.frames[last], commaBytes)
		t.frames = t.frames[:last]
	}
	w.out = append(w.out, t.SQL[token.Start], ' ')
	if frame := &t.frames[len(t.frames)-1]; frame.rows {
		frame.folds = true
		w.fold(frame, commaBytes)
		frame.folds = false
	}
}

// fold ends an item, and drops it with its separator if it repeats the one before.
func (w *shapeWriter) fold(frame *shapeFrame, separator int32) {
	if !frame.folds || frame.item > w.offset() {
		return
	}
	end := frame.item - separator
	if frame.previous > 0 && frame.previous <= end && bytes.Equal(w.out[frame.previous:end], w.out[frame.item:]) {
		w.out = w.out[:end]
		return
	}
	frame.previous = frame.item
}

func (t *Text) standsForValue(i int) bool {
	switch token, before := t.Tokens[i], t.At(i-1); {
	case token.Kind != Bare:
		return token.IsLiteral() || token.Kind == Param || token.IsName() && before.Is(KwOf) && t.At(i-2).Is(KwCurrent)
	case token.Word == KwDefault:
		after := t.At(i + 1).Kind
		return (before.Kind == Open || before.Kind == Comma) && (after == Close || after == Comma)
	case token.IsValue():
		syntax := before.Is(KwIs) || before.Is(KwNot) && (token.Word == KwNull || t.At(i-2).Is(KwIs))
		return !syntax && before.Kind != Dot
	default:
		return before.Is(KwOf) && t.At(i-2).Is(KwCurrent)
	}
}

func (w *shapeWriter) name(token Token, qualified bool) {
	t := w.t
	frame := &t.frames[len(t.frames)-1]
	keyword := token.Word
	if token.Kind != Bare || qualified {
		keyword = 0
	}
	if frame.isCase && (keyword == KwWhen || keyword == KwElse || keyword == KwEnd) {
		w.fold(frame, 0)
		frame.item, frame.folds = w.offset(), keyword == KwWhen
	}

	var buffer [2 * MaxName]byte
	name := maskGenerated(t.AppendName(buffer[:0], token))
	if token.Kind == QuotedName && (!isPlainName(name) || roles[token.Word] != RoleName && !qualified) {
		w.out = append(appendPrintable(append(w.out, '"'), name, true), '"', ' ')
	} else {
		w.out = append(appendPrintable(w.out, name, true), ' ')
	}

	switch {
	case keyword == KwCase:
		t.frames = append(t.frames, shapeFrame{isCase: true})
	case keyword == KwEnd && frame.isCase:
		t.frames = t.frames[:len(t.frames)-1]
	case keyword == KwValues:
		*frame = shapeFrame{item: w.offset(), rows: true, isCase: frame.isCase}
	case !frame.isCase && roles[keyword] == RoleStop:
		frame.rows, frame.folds = false, frame.folds && keyword != KwSelect
	}
}

func isPlainName(name []byte) bool {
	for _, b := range name {
		if classes[b]&classInName == 0 && b != '#' || b != lowerASCII(b) {
			return false
		}
	}
	return len(name) > 0 && classes[name[0]]&classLetter != 0
}

// maskGenerated replaces, in place, each part of a name that looks like a
// serial number, date or random hexadecimal string with #.
func maskGenerated(name []byte) []byte {
	const fewestHex, fewestDigits = 6, 2
	if !slices.ContainsFunc(name, func(b byte) bool { return b-'0' < 10 }) {
		return name
	}
	out := name[:0]
	for i := 0; i < len(name); {
		// The run takes whole parts, between _ or -, as long as they are hexadecimal.
		end, hexes, digits := i, 0, 0
		for j, inPart := i, 0; j <= len(name); j++ {
			if b := byteAt(name, j); digitValue(b) < 16 {
				hexes++
				inPart += int(classes[b] & classDigit / classDigit)
			} else if b == '_' || b == '-' || b == 0 {
				if hexes >= fewestHex && digits+inPart >= fewestDigits {
					end = j
				}
				digits, inPart = digits+inPart, 0
			} else {
				break
			}
		}
		startsPart := i == 0 || name[i-1] == '_' || name[i-1] == '-' || classes[name[i]]&classDigit != 0
		if end > i && startsPart && digitValue(name[i]) < 16 {
			out, i = append(out, '#'), end
		} else {
			out, i = append(out, name[i]), i+1
		}
	}
	return out
}

// generatedName returns the index of the statement's savepoint, cursor or
// prepared statement name, which drivers make up, or -1.
func (t *Text) generatedName(s Statement) int {
	at := s.To - 1
	switch s.Command {
	case CmdDeclare, CmdPrepare, CmdExecute:
		at = s.From + 1
	case CmdExplain:
		if at = s.Inner + 1; !t.At(s.Inner).Is(KwExecute) {
			return -1
		}
	case CmdRollback:
		if before := t.At(at - 1); !before.Is(KwTo) && !before.Is(KwSavepoint) {
			return -1
		}
	case CmdSavepoint, CmdFetch, CmdClose, CmdDeallocate:
	default:
		return -1
	}
	if at == s.From || !t.At(at).IsIdentifier() || t.Nesting > 0 {
		return -1
	}
	return at
}

// appendPrintable appends text with control characters and invalid bytes
// escaped. As one word of a shape, it may hold no space, quote or backslash either.
func appendPrintable(dst, text []byte, oneWord bool) []byte {
	ascii := 0
	for ascii < len(text) && text[ascii]-'#' <= '~'-'#' && text[ascii] != '\\' {
		ascii++
	}
	for dst, text = append(dst, text[:ascii]...), text[ascii:]; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		plain := r > ' ' && r <= '~' || r == ' ' && !oneWord || r > ' ' && r != utf8.RuneError && unicode.IsPrint(r)
		if plain && (!oneWord || r != '"' && r != '\\') {
			dst = append(dst, text[:size]...)
		} else {
			for i := range size {
				dst = hex.AppendEncode(append(dst, `\x`...), text[i:i+1])
			}
		}
		text = text[size:]
	}
	return dst
}
