package explain

import (
	"cmp"
	"slices"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// suspect is a part of a statement that should go.
type suspect struct {
	Span
	finding detector.Feature
}

// These stand for the finding of a part that has none.
const (
	splice    = detector.Features + iota // a baseline says that it was added
	cue                                  // the network points at it
	wholeText                            // nothing points anywhere
	leftover                             // a test of constants that has only to mend the quotes and brackets
)

// statements holds the findings that are about a whole statement, which may be the last of several that were stacked.
var statements = detector.SetOf(detector.Program, detector.StackRuns, detector.StackGrants, detector.StackDestroys)

// padding holds the findings that say little alone, but which attackers put
// beside a payload to make the statement whole again.
var padding = detector.SetOf(
	detector.OrConstant, detector.AndConstant, detector.AndSwitch, detector.OrdinalAfterValue, detector.OrdinalOutOfRange, detector.Rejoin,
)

// wrappers hold a payload as part of a larger expression.
var wrappers = detector.SetOf(
	detector.OrBroad, detector.OrCovers, detector.AsksTable, detector.AsksServer, detector.PeekHidden, detector.CaseConstant,
	detector.CaseSwitch, detector.CastToFail, detector.CastSubquery, detector.SubqueryConstant,
	detector.ConcatSubquery, detector.ConcatEmpty,
)

func findingsOf(r *reading) (all []suspect) {
	for f := range r.evidence.All() {
		// An empty value is the attacker's, but is no harm once the rest has gone.
		if f < detector.Findings && f != detector.FindsNothing {
			all = append(all, suspect{Span: Span(r.evidence.Span(f)), finding: f})
		}
	}
	return all
}

// strongFindings returns the findings that are suspicious alone, or else the strongest.
func strongFindings(model *detector.Model, all []suspect) []suspect {
	if !model.Sorts().Findings {
		model = detector.Shipped() // only to find the place
	}
	least := 0.0
	for _, part := range all {
		least = min(max(least, model.Strength(part.finding)), detector.SuspiciousThreshold)
	}
	return slices.DeleteFunc(slices.Clone(all), func(part suspect) bool { return model.Strength(part.finding) < least })
}

func outermostFirst(a, b suspect) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End))
}

// suspects lists what to take out of a draft, in the order in which to try. Once
// the draft passes, that is only what the edit at the seam left behind.
func suspects(model *detector.Model, r *reading, judged *Judgement, d *draft) []suspect {
	t, all := &r.text, findingsOf(r)
	var strong, parts []suspect
	if judged.Suspect {
		strong = strongFindings(model, all)
	}
	for _, part := range all {
		// A weak finding that holds the payload is more likely the application's own.
		holdsPayload := slices.ContainsFunc(all, func(other suspect) bool {
			return other.Start > part.Start && other.Start < part.End && (padding.Has(other.finding) || slices.Contains(strong, other))
		})
		goesWith := func(other suspect) bool {
			return other == part || accompanies(t, part, other.Span) || d.seam < 0 && !holdsPayload && leadsTo(t, part, other)
		}
		if slices.ContainsFunc(strong, goesWith) || d.seam >= 0 && !d.holdsInsertion(part.Span) && accompanies(t, part, Span{d.seam, d.seam}) {
			parts = append(parts, part)
		}
	}
	if test, found := constantTestAfter(t, d.seam); found && !d.uncommented {
		parts = append(parts, suspect{test, leftover})
	}
	if comment, found := lineCommentAfter(t, d.seam); found {
		parts = append(parts, suspect{Span: comment, finding: detector.CommentBlank})
	}
	slices.SortStableFunc(parts, outermostFirst)
	parts = slices.CompactFunc(parts, func(a, b suspect) bool { return a.Span == b.Span })
	if judged.Splice != (Span{}) {
		added := suspect{judged.Splice, splice}
		// A splice that ends in a comment holds the application's own text too.
		if _, cut := lineCommentIn(t, added.Span); !cut {
			return append([]suspect{added}, parts...)
		}
		parts = append(parts, added)
	}
	byNetwork := r.result.DecidedBy == detector.ByNetwork
	if judged.Suspect && (len(all) == 0 || byNetwork || !model.NeverExcuses()) {
		parts = append(parts, suspect{Span{0, len(t.SQL)}, wholeText})
	}
	if judged.Suspect && byNetwork && r.result.Span.End > r.result.Span.Start {
		parts = append(parts, suspect{Span(r.result.Span), cue})
	}
	return parts
}

// accompanies reports whether a weak finding belongs to the payload at a span.
func accompanies(t *sqlsyntax.Text, weak suspect, payload Span) bool {
	holds := weak.Start < payload.Start && payload.End <= weak.End
	switch {
	case wrappers.Has(weak.finding):
		return holds
	case padding.Has(weak.finding):
		return holds || onlyGlue(t, weak.End, payload.Start)
	}
	return false
}

// leadsTo reports whether a weak finding ends at the attacker's comment, which makes it
// theirs, unless the comment is the whole attack and stands straight after a value.
func leadsTo(t *sqlsyntax.Text, weak, payload suspect) bool {
	comment, found := lineCommentAfter(t, weak.End)
	last := t.TokenAfter(uint32(weak.End)) - 1
	cuts := payload.finding == detector.CommentCutsQuote || payload.finding == detector.CommentCutsClause
	tested := t.At(last-1).Kind == sqltext.Operator || t.At(last-1).Is(sqltext.KwLike) || t.At(last-1).Is(sqltext.KwIlike)
	return found && comment == payload.Span && (!cuts || !t.At(last).IsValue() || !tested)
}

// constantTestAfter finds a test that names no column, if AND or OR ties it to the text at an offset.
func constantTestAfter(t *sqlsyntax.Text, offset int) (Span, bool) {
	if offset < 0 {
		return Span{}, false
	}
	from, tied := t.TokenAfter(uint32(offset)), false
	for ; isGlue(t.At(from)); from++ {
		tied = tied || isLogic(t.At(from))
	}
	for _, node := range t.Tree().Nodes {
		if tied && int(node.From) == from && node.Kind == sqlsyntax.NodeTest && node.Has(sqlsyntax.Judged) {
			return Span{int(t.At(from).Start), int(t.At(int(node.To) - 1).End)}, true
		}
	}
	return Span{}, false
}

// onlyGlue reports whether bytes [from, to) hold nothing but brackets and logic.
func onlyGlue(t *sqlsyntax.Text, from, to int) bool {
	if from > to {
		return false
	}
	between := t.Tokens[t.TokenAfter(uint32(from)):t.TokenAfter(uint32(to))]
	return !slices.ContainsFunc(between, func(token sqltext.Token) bool { return !isGlue(token) })
}

func isGlue(token sqltext.Token) bool {
	return token.Kind == sqltext.Open || token.Kind == sqltext.Close || isLogic(token) || token.Is(sqltext.KwNot)
}

func isLogic(token sqltext.Token) bool { return token.Is(sqltext.KwAnd) || token.Is(sqltext.KwOr) }

// lineCommentAfter finds a `--` that follows an offset on its line, with only closing punctuation between.
func lineCommentAfter(t *sqlsyntax.Text, offset int) (Span, bool) {
	if offset < 0 {
		return Span{}, false
	}
	end := offset
	for end < len(t.SQL) && slices.Contains([]byte("%'); \t"), t.SQL[end]) {
		end++
	}
	return lineCommentIn(t, Span{end, end + 1})
}

// lineCommentIn returns the last `--` comment that starts within a span.
func lineCommentIn(t *sqlsyntax.Text, span Span) (Span, bool) {
	for _, comment := range slices.Backward(t.Comments) {
		if start := int(comment.Start); start >= span.Start && start < span.End && comment.Flags&sqltext.LineComment != 0 {
			return Span{start, int(comment.End)}, true
		}
	}
	return Span{}, false
}

// suspectSpans marks a statement that has no counterfactual.
func suspectSpans(model *detector.Model, r *reading, judged *Judgement) []Span {
	parts := strongFindings(model, findingsOf(r))
	if judged.Splice != (Span{}) {
		parts = append(parts, suspect{Span: judged.Splice})
	}
	if len(parts) == 0 {
		parts = append(parts, suspect{Span: Span(r.result.Span)})
	}
	slices.SortFunc(parts, outermostFirst)
	spans := []Span{}
	for _, part := range parts {
		if last := len(spans) - 1; last >= 0 && part.Start <= spans[last].End {
			spans[last].End = max(spans[last].End, part.End)
		} else if part.End > part.Start {
			spans = append(spans, part.Span)
		}
	}
	return spans
}
