package profile

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// clause is the part of a statement in which a word stands.
type clause uint8

const (
	inOther clause = iota
	inSelect
	inFrom
	inFilter
	inSort
	inLimit
	inWrite // SET, or the columns of an INSERT
	inValues
	anyClause
)

var clauses = map[string]clause{
	"select": inSelect, "returning": inSelect, "from": inFrom, "join": inFrom, "into": inFrom, "update": inFrom, "table": inFrom,
	"using": inFrom, "where": inFilter, "on": inFilter, "having": inFilter, "order": inSort, "group": inSort, "partition": inSort,
	"limit": inLimit, "offset": inLimit, "fetch": inLimit, "set": inWrite, "values": inValues, "for": inOther, ";": inOther,
	"union": inOther, "intersect": inOther, "except": inOther,
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var keywords = setOf(`all and any array as asc at between by case cast collate conflict cross current_date current_timestamp delete desc distinct do
	else end escape exists false filter first full ilike in inner insert interval is isnull last lateral left like locked natural not nothing notnull
	nowait null nulls of only or outer over right rows share similar skip some then to true when with zone`)

var nesting = map[string]int{"(": 1, ")": -1}

// shapeRest stands in a shape for all that follows quotes which do not balance.
const shapeRest = "..."

// word is one word of a shape, with where it stands.
type word struct {
	text string
	// token is its index in the lexed text, or -1.
	token int32
	// level is the index of the word that opened its bracket or clause.
	level  int32
	place  int32 // for a value, its number among the shape's values
	clause clause
	// constant is set at the end of a condition that no row can change, and cut before a comment that holds code.
	constant, cut bool
}

type words []word

// span is the words [from, to).
type span struct{ from, to int }

// wordsOf splits a shape. With rows, it writes the folded row twice. marks may be nil.
func wordsOf(shape string, rows bool, marks []sqltext.ShapeMark) words {
	w := make(words, 0, strings.Count(shape, " ")+1)
	var here word
	var outer []word
	offset := 0
	for text := range strings.FieldsSeq(shape) {
		if here.text, here.token = text, -1; len(marks) > 0 && int(marks[0].Offset) == offset {
			here.token, marks = marks[0].Token, marks[1:]
		}
		offset += len(text) + 1
		last := len(w) - 1
		if isNote := text == sqltext.ShapeCut || len(text) > 2 && text[0] == '{'; isNote && last >= 0 {
			w[last].cut, w[last].constant = w[last].cut || text[0] == '-', w[last].constant || text[0] == '{'
			continue
		}
		opened := int(here.level)
		if c, starts := clauses[text]; starts && w.at(last) != "." && w.at(last) != "as" && (text != "from" || w.at(last) != "distinct") {
			here.clause, here.level = c, int32(len(w))
		} else if (text == ")" || text == "]") && len(outer) > 0 {
			here.clause, here.level, outer = outer[len(outer)-1].clause, outer[len(outer)-1].level, outer[:len(outer)-1]
		}
		w = append(w, here)
		switch {
		case text == sqltext.ShapeValue:
			here.place++
		case text == "(" || text == "[":
			if outer = append(outer, here); w.at(int(here.level)) == "into" {
				here.clause = inWrite
			}
			here.level = int32(len(w) - 1)
		case text == ")" && rows && w.at(opened-1) == "values":
			w, rows = append(append(w, word{text: ",", token: -1, level: here.level, clause: inValues}), w[opened:]...), false
		}
	}
	return w
}

func (w words) at(i int) string {
	if uint(i) < uint(len(w)) {
		return w[i].text
	}
	return ""
}

func (w words) String() string {
	var out strings.Builder
	for i := range w {
		if i > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(w[i].text)
	}
	return out.String()
}

func sameText(a, b word) bool { return a.text == b.text }

// has reports whether part stands at word i.
func (w words) has(i int, part words) bool {
	return i >= 0 && i+len(part) <= len(w) && slices.EqualFunc(w[i:i+len(part)], part, sameText)
}

func (w words) isName(i int) bool {
	text := w.at(i)
	if text == "" || text[0] != '"' && text[0] != '_' && text[0] < 'a' || strings.IndexByte("{|}~", text[0]) >= 0 {
		return false
	}
	_, starts := clauses[text]
	return w.at(i-1) == "." || !starts && !keywords[text]
}

// isColumn reports whether word i names a column or table: not a function, type, qualifier or alias.
func (w words) isColumn(i int) bool {
	before, after := w.at(i-1), w.at(i+1)
	called := after == "(" && w.at(int(w[i].level)) != "into"
	return w.isName(i) && !called && after != "." && after != sqltext.ShapeValue && before != "::" && before != "as" && before != ")" && !w.isName(i-1)
}

// nameAt returns the qualified name that starts at word i, with its sort direction.
// The columns of an INSERT are left out: they change together with its values.
func (w words) nameAt(i int) (_ span, ok bool) {
	if !w.isName(i) || w.at(i-1) == "." || w.at(i-1) == "::" || w[i].clause == inWrite && w.at(int(w[i].level)) == "(" {
		return span{}, false
	}
	end := i + 1
	for w.at(end) == "." && end+1 < len(w) {
		end += 2
	}
	if w.at(end) == "asc" || w.at(end) == "desc" {
		end++
	}
	return span{i, end}, true
}

// A usage is a name in a clause, or a phrase, that a role has been seen to send.
type usage uint64

// seed is random, so that nobody can aim for a collision.
var seed = maphash.MakeSeed()

func nameUsage(name string, in clause) usage { return usage(maphash.String(seed, name)) + usage(in) }

// phraseAt returns the words around an OR, or the first words of a query.
func (w words) phraseAt(i int) (phrase usage, ok bool) {
	const aroundOr, ofQuery = 4, 12
	from, to := i, i+ofQuery
	if w[i].text == "or" {
		from, to = max(i-aroundOr+1, 0), i+aroundOr
	} else if i > 0 && w[i].text != "select" && w[i-1].text != ";" {
		return 0, false
	}
	for j := from; j < min(to, len(w)) && (w[i].text == "or" || w[j].text != ";" && w.at(j-1) != sqltext.ShapeValue || j < i+3); j++ {
		phrase = phrase*31 + usage(maphash.String(seed, w[j].text))
	}
	return phrase, true
}

// usages yields the statement's names and, if asked, its phrases.
func (w words) usages(phrases bool) iter.Seq[usage] {
	return func(yield func(usage) bool) {
		for i := range w {
			if w.isColumn(i) && (!yield(nameUsage(w[i].text, w[i].clause)) || !yield(nameUsage(w[i].text, anyClause))) {
				return
			}
			if phrase, ok := w.phraseAt(i); ok && phrases && !yield(phrase) {
				return
			}
		}
	}
}
