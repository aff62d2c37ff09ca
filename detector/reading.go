package detector

import (
	"iter"
	"math"
	"slices"

	"github.com/pgmoat/pgmoat/internal/neural"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Windows overlap by half, so any run of half a window lies whole in one of them.
const (
	windowSize   = 64
	windowStride = windowSize / 2
)

// Reading is a text as the network sees it. Qualified names are one symbol,
// aliases are left out, repeats in a list are folded, and a test of constants
// is followed by what it gives. A comment shows only if it swallows a quote or bracket.
type Reading struct {
	Tokens []neural.Token
	// starts holds where each of Tokens starts in the text.
	starts []uint32
	marks  []mark
}

// mark is what the tree adds to a token.
type mark struct {
	// symbol, if set, stands for this token and the next skip ones.
	symbol symbol
	// truth, if set, follows this token.
	truth symbol
	skip  uint8
	// place is one more than the token's place, or zero if it is that of the token before.
	place uint8
}

// Read returns the text's findings and its reading, which are lent until the next use of s.
func (s *Scratch) Read(t *sqlsyntax.Text) (*Evidence, *Reading) {
	evidence := s.Extract(t, Sorts{Findings: true})
	s.reading.read(&s.inspector)
	return evidence, &s.reading
}

// read reads the text that in has just inspected.
func (r *Reading) read(in *inspector) {
	t := in.t
	r.mark(in)
	r.Tokens, r.starts = r.Tokens[:0], r.starts[:0]
	r.add(symStart, 0, 0)
	place, comment, quoted := uint16(0), 0, false
	for i := 0; i <= len(t.Tokens); i++ {
		for ; comment < len(t.Comments) && (i == len(t.Tokens) || t.Comments[comment].Start < t.Tokens[i].Start); comment++ {
			if cut := t.CutBy(comment); (cut == sqltext.CutQuote && quoted || cut == sqltext.CutBracket) && !isProse(in.contents(t.Comments[comment]), cut) {
				r.add(symCut, place, t.Comments[comment].Start)
			}
		}
		if i == len(t.Tokens) {
			break
		}
		token, m := t.Tokens[i], r.marks[i]
		if quoted = quoted || token.Kind == sqltext.String; m.place != 0 {
			place = uint16(m.place) - 1
		}
		if i += int(m.skip); m.symbol == symUnknown {
			m.symbol, i = plainSymbol(t, i)
		}
		if last := len(r.Tokens) - 1; m.symbol == symName && r.Tokens[last].Symbol == firstWord+symbol(sqltext.KwAs) {
			r.Tokens, r.starts = r.Tokens[:last], r.starts[:last]
		} else {
			r.add(m.symbol, place, token.Start)
		}
		if truth := r.marks[i].truth; truth != symUnknown {
			r.add(truth, place, t.Tokens[i].End)
		}
		if token.Kind == sqltext.Comma {
			r.fold()
		}
	}
	// Whether the last statement ends in a semicolon is a matter of style.
	if last := len(r.Tokens) - 1; r.Tokens[last].Symbol == firstKind+symbol(sqltext.Semicolon) {
		r.Tokens, r.starts = r.Tokens[:last], r.starts[:last]
	}
	r.add(symEnd, 0, t.At(len(t.Tokens)-1).End)
}

func (r *Reading) add(s symbol, place uint16, start uint32) {
	r.Tokens, r.starts = append(r.Tokens, neural.Token{Symbol: s, Place: place}), append(r.starts, start)
}

func (r *Reading) mark(in *inspector) {
	r.marks = zeroed(r.marks, len(in.t.Tokens))
	for id := 1; id < len(in.nodes); id++ {
		node := &in.nodes[id]
		if node.From >= node.To || node.Kind == sqlsyntax.NodeBlock || node.Kind == sqlsyntax.NodeQuery {
			continue
		}
		first, named := &r.marks[node.From], node.Name >= node.From && node.Name < node.To
		if first.place == 0 {
			// Stored networks have learned columns and parameters by their clause alone.
			plain := node.Kind == sqlsyntax.NodeColumn || node.Kind == sqlsyntax.NodeParam
			if first.place = uint8(node.Clause) + 1; !plain && in.within(sqlsyntax.NodeID(id), inSubquery) {
				first.place += uint8(clauses)
			}
		}
		switch s := in.symbolOfNode(id); {
		case s != symUnknown && named:
			first.symbol, first.skip = s, uint8(min(node.Name-node.From, math.MaxUint8))
		case node.Kind == sqlsyntax.NodeCast && named:
			r.marks[node.Name].symbol = symbolOfCast(in.t, node)
		case node.Kind == sqlsyntax.NodeLiteral && node.Code != sqlsyntax.NotCode:
			first.symbol = symCode
		}
		if node.Has(sqlsyntax.Judged) {
			r.marks[node.To-1].truth = firstTruth + symbol(node.Truth)
		}
	}
}

// plainSymbol returns the symbol that starts at token i, and its last token.
// OPERATOR(pg_catalog.=) is read as the operator that it names.
func plainSymbol(t *sqlsyntax.Text, i int) (s symbol, last int) {
	if t.Tokens[i].Is(sqltext.KwOperator) && t.At(i+1).Kind == sqltext.Open {
		for _, at := range [...]int{i + 2, i + 4} {
			if t.At(at).Kind == sqltext.Operator && t.At(at+1).Kind == sqltext.Close {
				return symbolOfToken(t, t.Tokens[at]), at + 1
			}
		}
	}
	return symbolOfToken(t, t.Tokens[i]), i
}

// fold drops the items before a comma if they repeat those before them.
func (r *Reading) fold() {
	const longestRepeat = 16
	n := len(r.Tokens)
	for size := 2; size <= min(longestRepeat, n/2); size++ {
		if r.Tokens[n-1-size] == r.Tokens[n-1] && slices.Equal(r.Tokens[n-size:], r.Tokens[n-2*size:n-size]) {
			r.Tokens, r.starts = r.Tokens[:n-size], r.starts[:n-size]
			return
		}
	}
}

// span returns where Tokens [from, to) stand in the text.
func (r *Reading) span(from, to int) Span {
	return Span{int(r.starts[from]), int(max(r.starts[from], r.starts[min(to, len(r.starts)-1)]))}
}

// Cut reports whether a comment swallows a quote or bracket.
func (r *Reading) Cut() bool {
	return slices.ContainsFunc(r.Tokens, func(token neural.Token) bool { return token.Symbol == symCut })
}

// Windows yields the bounds [from, to) in Tokens of each stretch that the network reads.
func (r *Reading) Windows() iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		from := 0
		for ; from+windowSize < len(r.Tokens); from += windowStride {
			if !yield(from, from+windowSize) {
				return
			}
		}
		yield(from, len(r.Tokens))
	}
}

// counted are the symbols that are counted in each window.
var counted = [...]symbol{
	symColumn, symTable, symCatalog, symSecret, symEqual, symConcat, firstTruth + symbol(sqlsyntax.TruthTrue),
	firstKind + symbol(sqltext.String), firstKind + symbol(sqltext.Number), firstKind + symbol(sqltext.Param),
	firstKind + symbol(sqltext.Open), firstKind + symbol(sqltext.Close), firstKind + symbol(sqltext.Semicolon),
	firstWord + symbol(sqltext.KwSelect), firstWord + symbol(sqltext.KwOr), firstWord + symbol(sqltext.KwAnd),
}

// A network's features are the findings, then the counts.
const networkFeatures = int(Findings) + len(counted)

func networkFeatureName(i uint16) string {
	if Feature(i) < Findings {
		return Feature(i).String()
	}
	return "count:" + symbolName(counted[i-uint16(Findings)])
}

// unreadFindings rest on a comment's words, which the network must not go by.
var unreadFindings = SetOf(CommentCutsClause, CommentCutsLine, CommentBlank, CommentTerse)

// WindowFeatures yields the network's features that are not zero: the text's
// findings, and how often some symbols occur in the window.
func WindowFeatures(found *Set, window []neural.Token) iter.Seq2[int, float32] {
	return func(yield func(int, float32) bool) {
		for f := range found.All() {
			if f < Findings && !unreadFindings.Has(f) && !yield(int(f), 1) {
				return
			}
		}
		var times [symbols]uint8
		for _, token := range window {
			times[token.Symbol]++
		}
		for i, s := range counted {
			const half = 4 // the count that gives one half
			if n := float32(times[s]); n > 0 && !yield(int(Findings)+i, n/(n+half)) {
				return
			}
		}
	}
}

// Cue is a run of three symbols, then the place of the last. A network's file
// lists the cues that attacks had in training and honest statements lacked.
type Cue [4]uint16

// CueAt returns the run of symbols that ends at Tokens[i], for i from 2.
func (r *Reading) CueAt(i int) Cue {
	return Cue{r.Tokens[i-2].Symbol, r.Tokens[i-1].Symbol, r.Tokens[i].Symbol, r.Tokens[i].Place}
}
