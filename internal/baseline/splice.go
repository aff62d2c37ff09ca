package baseline

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Splice is what was put into a known shape at one of its values.
type Splice struct {
	// Start and End are bytes of the statement.
	Start, End int
	// Reason is a constant phrase.
	Reason string
}

const (
	// doubtfulScore is the model's score from which any addition to a known
	// shape counts, even one that an application might make.
	doubtfulScore = 0.5
	// maxCandidates bounds the starts, and the ends, that are tried with each other.
	maxCandidates = 64
)

// statement is a lexed text with the words of its shape.
type statement struct {
	*sqltext.Text
	words []string
	// tokens holds the index of each word's token, or -1.
	tokens []int32
}

func newStatement(t *sqltext.Text) *statement {
	var marks []sqltext.ShapeMark
	s := &statement{Text: t, words: strings.Fields(string(t.AppendMarkedShape(nil, &marks)))}
	s.tokens = make([]int32, len(s.words))
	offset := 0
	for i, word := range s.words {
		if s.tokens[i] = -1; len(marks) > 0 && int(marks[0].Offset) == offset {
			s.tokens[i], marks = marks[0].Token, marks[1:]
		}
		offset += len(word) + 1
	}
	return s
}

func (s *statement) kind(word int) sqltext.Kind { return s.At(int(s.tokens[word])).Kind }

func (s *statement) isLiteral(word int) bool {
	return s.kind(word) == sqltext.String || s.kind(word) == sqltext.Number
}

// candidate is a place at which a known shape has a value before or after it.
type candidate struct {
	word int
	digest
}

// FindSplice reports whether a text, whose shape the role does not know, is a
// known shape with an attack at one of its values. score is the model's. The
// time taken does not depend on the number of shapes. It may set t.ValuesRead.
func (r *Role) FindSplice(t *sqltext.Text, score float64) (Splice, bool) {
	s := newStatement(t)
	starts, ends := r.candidates(s.words)
	// The smallest addition is the likeliest story, and an honest one wins by it.
	from, to, found := 0, 0, false
	for _, start := range starts {
		for _, end := range ends {
			if end.word > start.word && (!found || end.word-start.word < to-from) && r.holds(around(start.digest, end.digest)) {
				from, to, found = start.word, end.word, true
			}
		}
	}
	if found {
		if reason := r.judge(s, from, to, score); reason != "" {
			return s.splice(from, to, reason), true
		}
	}
	// A comment can stand in for the rest of the known shape.
	if cut := slices.IndexFunc(s.words, func(word string) bool { return word == sqltext.ShapeCut || word == "..." }); cut >= 0 {
		for _, start := range slices.Backward(starts) {
			if start.word < cut && (s.isLiteral(start.word) || s.words[start.word] != sqltext.ShapeValue) && !r.holds(habitAt(s.words, cut)) {
				return s.splice(start.word, len(s.words), "a known statement is cut short after a value"), true
			}
		}
	}
	return Splice{}, false
}

// candidates returns the words before which a known shape's value could start,
// and those at which the rest of one could resume. It keeps the innermost.
func (r *Role) candidates(words []string) (starts, ends []candidate) {
	reach := min(len(words), maxShapeBytes/2)
	for i, d := 0, beforeValue; i < reach; i++ {
		if r.holds(d) {
			starts = append(starts, candidate{i, d})
		}
		d = d.add(words[i])
	}
	for i, d := len(words), afterValue; len(starts) > 0 && i > max(starts[0].word, len(words)-reach); i-- {
		if r.holds(d) {
			ends = append(ends, candidate{i, d})
		}
		d = d.add(words[i-1])
	}
	return starts[max(len(starts)-maxCandidates, 0):], ends[max(len(ends)-maxCandidates, 0):]
}

// judge says why words [from, to), which stand where a known shape has one
// value, are an attack. It returns "" if an application might have added them.
func (r *Role) judge(s *statement, from, to int, score float64) string {
	// Input cannot break out of a bound value, and brings none of its own.
	for i := from; i < to && !s.isLiteral(from); i++ {
		if s.kind(i) == sqltext.Param || s.words[from] == sqltext.ShapeValue && i == from {
			return ""
		}
	}
	if sign := r.firstSign(s.words, from, to); sign != noSign {
		return signReasons[sign]
	}
	if to == len(s.words) && s.endsInBareComment() {
		return "a known statement has tokens added at a value, and a comment to swallow the rest"
	}
	if score >= doubtfulScore {
		return "a known statement has suspicious tokens added at a value"
	}
	return ""
}

// endsInBareComment tells an injected `--` from a tag or a remark.
func (s *statement) endsInBareComment() bool {
	if len(s.Comments) == 0 {
		return false
	}
	comment, last := s.Comments[len(s.Comments)-1], s.Tokens[len(s.Tokens)-1]
	if comment.Flags&sqltext.LineComment == 0 || comment.Start < last.End {
		return false
	}
	const longestFiller = 4
	return len(bytes.Trim(s.AppendValue(nil, comment), " \t-+#';")) <= longestFiller && !bytes.ContainsAny(s.SQL[last.End:comment.Start], "\r\n")
}

// splice turns words [from, to) into bytes, leaving out the value that they follow.
func (s *statement) splice(from, to int, reason string) Splice {
	found := Splice{End: len(s.SQL), Reason: reason}
	for i := from; i >= 0; i-- {
		if token := s.At(int(s.tokens[i])); s.tokens[i] >= 0 {
			if found.Start = int(token.Start); s.isLiteral(i) && int(token.End) < len(s.SQL) {
				found.Start = int(token.End)
			}
			break
		}
	}
	if rest := slices.IndexFunc(s.tokens[to:], func(token int32) bool { return token >= 0 }); rest >= 0 {
		found.End = int(s.Tokens[s.tokens[to+rest]].Start)
	}
	text := s.SQL[found.Start:max(found.End, found.Start)]
	found.Start += len(text) - len(bytes.TrimLeft(text, " \t\r\n"))
	found.End = found.Start + len(bytes.TrimSpace(text))
	return found
}
