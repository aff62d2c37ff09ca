package baseline

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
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
	*sqlsyntax.Text
	words []string
	// tokens holds the index of each word's token, or -1.
	tokens []int32
}

func newStatement(t *sqlsyntax.Text) *statement {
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
func (r *Role) FindSplice(t *sqlsyntax.Text, score float64) (Splice, bool) {
	s := newStatement(t)
	starts, ends := r.candidates(s.words)
	// The smallest addition is the likeliest story, and an honest one wins by it.
	from, to, found := 0, 0, false
	for _, start := range starts {
		for _, end := range ends {
			if end.word > start.word && (!found || end.word-start.word <= to-from) && r.holds(around(start.digest, end.digest)) {
				from, to, found = start.word, end.word, true
			}
		}
	}
	if found {
		if reason := r.judge(s, from, to, score); reason != "" {
			return s.splice(from, to, reason), true
		}
	}
	return r.findTruncation(s, starts, score, found)
}

// findTruncation looks for a comment, or an open quote, that stands in for the
// rest of a known shape. explained says that the text is also a whole one with
// an honest addition.
func (r *Role) findTruncation(s *statement, starts []candidate, score float64, explained bool) (Splice, bool) {
	cut := slices.IndexFunc(s.words, func(word string) bool { return word == sqltext.ShapeCut || word == "..." })
	end := cut + 1
	if cut < 0 {
		end = s.wordAfterLastLineComment()
	}
	// The attack may imitate the statement for a value or two.
	const imitated = 4
	tried := 0
	for _, start := range slices.Backward(starts) {
		if start.word >= end {
			continue
		}
		if tried++; tried > imitated {
			break
		}
		reason := r.judge(s, start.word, end, score)
		const fewAdded = 8
		if reason == "" && !explained && cut < 0 && s.isLiteral(start.word) && end-start.word <= fewAdded && end == len(s.words) {
			reason = signReasons[signCut]
		}
		if reason != "" {
			return s.splice(start.word, end, reason), true
		}
	}
	return Splice{}, false
}

// wordAfterLastLineComment returns 0 unless a line of code ends in a comment.
func (s *statement) wordAfterLastLineComment() int {
	for _, comment := range slices.Backward(s.Comments) {
		if !s.endsLineOfCode(comment) {
			continue
		}
		next := s.TokenAfter(comment.Start)
		if word := slices.IndexFunc(s.tokens, func(token int32) bool { return int(token) >= next }); word >= 0 {
			return word
		}
		return len(s.words)
	}
	return 0
}

// candidates returns the words before which a known shape's value could start,
// and those at which the rest of one could resume. It keeps the innermost.
func (r *Role) candidates(words []string) (starts, ends []candidate) {
	reach := min(len(words), maxShapeBytes/2)
	for i, before := 0, newUnordered(beforeValue); i < reach; i++ {
		if d := before.digest(); i > 0 && !isTruth(words[i]) && r.holds(d) {
			starts = append(starts, candidate{i, d})
		}
		before.addToken(words[i])
	}
	for i, d := len(words), afterValue; len(starts) > 0 && i > max(starts[0].word, len(words)-reach); i-- {
		if !isTruth(at(words, i)) && r.holds(d) {
			ends = append(ends, candidate{i, d})
		}
		d = d.addToken(words[i-1])
	}
	return starts[max(len(starts)-maxCandidates, 0):], ends[max(len(ends)-maxCandidates, 0):]
}

// judge says why words [from, to), which stand where a known shape has one
// value, are an attack. It returns "" if an application might have added them.
func (r *Role) judge(s *statement, from, to int, score float64) string {
	// Input cannot break out of a bound value, and brings none of its own.
	for i := from; i < to && !s.isLiteral(from); i++ {
		if s.kind(i) == sqltext.Param {
			return ""
		}
	}
	// Nor is it TRUE or NULL, though a folded row may end in one.
	if s.words[from] == sqltext.ShapeValue && !s.isLiteral(from) && (at(s.words, from+1) != ")" || at(s.words, from+2) != ",") {
		return ""
	}
	// Every query is `select ?` with its value replaced.
	if from == 1 && to == len(s.words) && !s.isLiteral(from) {
		return ""
	}
	if sign := r.firstSign(s.words, from, to); sign != noSign {
		return signReasons[sign]
	}
	if s.bareCommentBefore(to) {
		return "a known statement has tokens added at a value, and a comment to swallow the rest"
	}
	if score >= doubtfulScore {
		return "a known statement has suspicious tokens added at a value"
	}
	return ""
}

// bareCommentBefore reports whether the line of code before a word ends in a
// `--` that, unlike a tag or a remark, says next to nothing.
func (s *statement) bareCommentBefore(word int) bool {
	offset := uint32(s.offsetOf(word))
	i, _ := slices.BinarySearchFunc(s.Comments, offset, func(c sqltext.Token, offset uint32) int { return cmp.Compare(c.Start, offset) })
	if i == 0 {
		return false
	}
	comment := s.Comments[i-1]
	next := s.TokenAfter(comment.Start)
	if !s.endsLineOfCode(comment) || next < len(s.Tokens) && s.Tokens[next].Start != offset {
		return false
	}
	const longestFiller = 4
	return len(bytes.Trim(s.AppendValue(nil, comment), " \t-+#';")) <= longestFiller
}

func (s *statement) endsLineOfCode(comment sqltext.Token) bool {
	next := s.TokenAfter(comment.Start)
	return comment.Flags&sqltext.LineComment != 0 && next > 0 &&
		!bytes.HasSuffix(bytes.TrimRight(s.SQL[s.Tokens[next-1].End:comment.Start], " \t"), []byte("\n"))
}

// offsetOf returns where the first token from a word on starts, or the text's length.
func (s *statement) offsetOf(word int) int {
	if i := slices.IndexFunc(s.tokens[word:], func(token int32) bool { return token >= 0 }); i >= 0 {
		return int(s.Tokens[s.tokens[word+i]].Start)
	}
	return len(s.SQL)
}

// splice turns words [from, to) into bytes, leaving out the value that they follow.
func (s *statement) splice(from, to int, reason string) Splice {
	found := Splice{End: s.offsetOf(to), Reason: reason}
	for i := from; i >= 0; i-- {
		if token := s.At(int(s.tokens[i])); s.tokens[i] >= 0 {
			if found.Start = int(token.Start); s.isLiteral(i) && int(token.End) < len(s.SQL) {
				found.Start = int(token.End)
			}
			break
		}
	}
	text := s.SQL[found.Start:max(found.End, found.Start)]
	found.Start += len(text) - len(bytes.TrimLeft(text, " \t\r\n"))
	found.End = found.Start + len(bytes.TrimSpace(text))
	return found
}
