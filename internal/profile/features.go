package profile

import (
	"bytes"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// A feature is a fact about a breakout. After any change here, run `make model`.
type feature int

const (
	// The score never falls as one of these rises. Those with a reason come first, the gravest at the top.
	cuts feature = iota
	stacks
	unites
	widens
	subquery
	grants
	assigns
	constant
	retests
	computes
	sensitive
	replaces
	dropsCondition
	splitsAnd
	unconfined
	newTest
	showsSubquery
	leavesBracket
	freeSubquery
	asksForValue
	secret
	readsSecret
	newTable
	newInClause
	newToRole
	casts
	measures
	branches
	testsAgain
	guesses
	unlike
	filler
	quotedScalar
	innerComment
	newPhrase
	notRepeated
	runs
	values
	fewRelatives
	addsRow
	addsTable
	addsItem

	// These may count either way, since no input can change them.
	placeClause
	atString
	atName
	atAlias

	// Width is the number of features.
	Width = int(iota)
	// Rising is how many of them, from the first, can only raise the score.
	Rising = int(placeClause)
)

// Features are what the forest reads.
type Features [Width]float32

var reasons = [...]string{
	cuts:      "is cut short by a comment",
	stacks:    "has another stacked on it",
	unites:    "has a second query joined to it",
	widens:    "has its filter widened with OR",
	subquery:  "has a subquery added",
	grants:    "writes one more column, which gives rights or money",
	assigns:   "writes one more column",
	constant:  "has a constant condition added",
	retests:   "has the result of its test tested again",
	computes:  "has a calculation added to a value or name",
	sensitive: "names a sensitive column that is new there",
	replaces:  "has an expression in place of a value or name",
}

func (f *Features) has(one ...feature) bool {
	return slices.ContainsFunc(one, func(i feature) bool { return f[i] != 0 })
}

func (f *Features) mark(i feature, holds bool) {
	if holds {
		f[i] = 1
	}
}

func (f *Features) reason() string {
	if i := slices.IndexFunc(f[:len(reasons)], func(x float32) bool { return x != 0 }); i >= 0 {
		return reasons[i]
	}
	return "has words added where it takes input"
}

var (
	secretName = regexp.MustCompile(`(?i)(^|_)(pass|pw|pwd|pin|otp|ssn|cvv|salt|iban)(_|$)|pass(w|phrase|code|hash)|(secret|token|credential)s?(_|$)|` +
		`(api|priv\w*|access|session|auth)_?key|(reset|recovery)_?(code|key)|card_?n|pg_shadow|pg_authid`)
	// aboutSecret matches a column that only says something of one, such as token_expires_at.
	aboutSecret   = regexp.MustCompile(`(?i)(_at|_on|_id|date|time|expir\w*|type|count|used|changed|required|limit)"?$`)
	privilegeName = regexp.MustCompile(`(?i)^"?(is|has|can|user|account|access|e?mail)?_?` +
		`(admin|staff|super|role|priv|perm|tenant|org|balance|credit|verified|approved)[a-z]*(_?id|_level|_limit|_name|_user)?"?$`)
	scalar      = regexp.MustCompile(`^'(-?[0-9.]+|t|true|f|false)'$`)
	comparisons = setOf("= <> < > <= >= like ilike ~ ~* !~ ~~ similar between in is isnull notnull not")
	guessing    = setOf("< > <= >= like ilike ~ ~* ~~ similar between starts_with ^@")
	arithmetic  = setOf("|| + - * / % ^ & | # << >>")
	measuring   = setOf(`ascii chr substr substring left right length char_length octet_length strpos position get_byte get_bit split_part
		string_agg json_agg jsonb_agg to_json to_jsonb row_to_json version current_setting current_user current_database user repeat`)
)

func isSecret(name string) bool {
	return secretName.MatchString(name) && !aboutSecret.MatchString(name)
}

func (c *comparison) uses(u usage) bool {
	return slices.ContainsFunc(c.tables, func(t *table) bool { return t.used[u] > 0 })
}

// describe works out a breakout's features.
func (c *comparison) describe(b *breakout) {
	f, hole := &b.features, b.holes[0]
	f[runs], f[values], f[placeClause] = float32(min(bits.Len64(b.runs), 11)), float32(b.values), float32(b.host[hole.from].clause)
	f[fewRelatives] = float32(-min(c.relatives(b.usual.text, original), 3))
	f.mark(atName, b.atName)
	f.mark(atAlias, b.host.at(hole.from-1) == "as")
	f.mark(atString, !b.atName && b.held(hole)&heldNumber == 0)
	f.mark(cuts, b.cut)
	f.mark(dropsCondition, slices.ContainsFunc(b.dropped, func(w word) bool { return w.text == "and" || w.text == "where" }))
	lastAnd := int32(-1)
	for _, w := range b.host {
		if w.text == "and" && int(w.level) < b.fills[0].from {
			lastAnd = max(lastAnd, w.level)
		}
	}
	for _, fill := range b.fills {
		c.describeFill(b, fill, lastAnd)
	}
}

// relatives counts the neighbours that are a text with one run of words more, or less.
func (c *comparison) relatives(text string, least standing) (count int) {
	for _, n := range c.near {
		if start, end := sharedEnds(n.text, text); n.standing >= least && n.text != text && start+end >= min(len(n.text), len(text)) &&
			len(n.text) != len(text) && !differsOnlyInOneWord(n.text, text, start) {
			count++
		}
	}
	return count
}

func differsOnlyInOneWord(a, b string, start int) bool {
	return start < min(len(a), len(b)) && a[start] != ' ' && b[start] != ' ' && a[start-1] != ' ' ||
		start == min(len(a), len(b)) && max(a[start:], b[start:])[0] != ' '
}

// describeFill adds the features of the words in one hole. lastAnd is the latest level before it at which the host has an AND.
func (c *comparison) describeFill(b *breakout, fill span, lastAnd int32) {
	f, w, from := &b.features, c.words, fill.from
	if name, ok := w.nameAt(from); b.atName && ok && name.to <= fill.to && (name.to == fill.to || w.at(name.to) != "(") {
		f.mark(computes, arithmetic[w.at(name.to)] || w.at(name.to) == "::")
		f.mark(retests, comparisons[w.at(name.to)] && name.to < fill.to)
	} else if !b.atName && w.at(from) == sqltext.ShapeValue {
		from++
		f.mark(computes, from < fill.to && arithmetic[w.at(from)] && w.at(from+1) != "interval")
		f.mark(retests, from < fill.to && comparisons[w.at(from)])
	} else {
		f[replaces] = 1
		f.mark(asksForValue, !b.atName && w[from].clause != inWrite && w[from].clause != inValues && (w.at(from) == "select" || w.at(from+1) == "select"))
	}
	f.mark(notRepeated, !w.repeats(span{from, fill.to}))
	tested := w.testedColumn(fill.from)
	outer := map[string]bool{}
	for _, word := range b.host {
		outer[word.text] = true
	}
	joined := false // a second query has begun
	for i := from; i < fill.to; i++ {
		text, outside := w[i].text, int(w[i].level) < fill.from
		if phrase, ok := w.phraseAt(i); ok {
			f.mark(newPhrase, !c.uses(phrase))
		}
		switch text {
		case ";":
			f[stacks], joined = 1, true
		case "union", "intersect", "except":
			f.mark(unites, !c.inNewBracket(i, fill))
			joined = true
		case "or":
			f.mark(widens, outside)
			f.mark(splitsAnd, outside && lastAnd >= w[i].level && !w.repeatsWhole(i, f))
			f.mark(unconfined, outside && (f.has(splitsAnd) || lastAnd < 0 || w.at(int(w[i].level)) != "("))
			f.mark(newTest, outside && !c.echoes(i, fill))
		case "select", "table":
			if !joined || w.at(i-1) == "(" {
				f[subquery] = 1
				f[freeSubquery] = max(f[freeSubquery], w.freedom(i, outer))
				f.mark(showsSubquery, w[i-1].clause == inSelect && w.at(i+1) != "count" && w.freedom(i, outer) > 0)
			}
		case ")", "]":
			f.mark(leavesBracket, int(w[i-1].level) < fill.from)
		case ",":
			f.mark(assigns, outside && w[i].clause == inWrite)
			f.mark(addsRow, w[i].clause == inValues && w.at(i-1) == ")" && w.at(i+1) == "(")
			f.mark(addsItem, outside)
		case "::", "cast":
			f.mark(casts, text == "cast" && w.at(i+2) != sqltext.ShapeValue || text == "::" && w.at(i-1) != sqltext.ShapeValue)
		case "case":
			f[branches] = 1
		case "from", "join":
			f.mark(addsTable, !joined && !c.inNewBracket(i, fill))
		}
		f.mark(constant, w[i].constant || text == sqltext.ShapeValue && w.at(i+2) == text && comparisons[w.at(i+1)] && (keywords[w.at(i-1)] || w.at(i-1) == "("))
		f.mark(guesses, guessing[text] && (f.has(subquery) || isSecret(w.at(i-1))))
		f.mark(measures, measuring[text] && (w.at(i+1) == "(" || text == "current_user"))
		if w.isColumn(i) {
			c.describeName(f, w[i])
			f.mark(readsSecret, isSecret(text) && (joined || f.has(subquery) || guessing[w.at(i+1)] || w.at(i-1) == "(" || w.at(i-1) == "||"))
			f.mark(testsAgain, text == tested && outside && !joined && w[i].clause == inFilter)
		}
	}
	c.describeSpelling(f, span{from, fill.to})
}

func (c *comparison) describeName(f *Features, name word) {
	isNew, hidden := !c.uses(nameUsage(name.text, name.clause)), isSecret(name.text)
	f.mark(newInClause, isNew && name.clause != inFrom)
	f.mark(newTable, isNew && name.clause == inFrom)
	f.mark(newToRole, !c.uses(nameUsage(name.text, anyClause)))
	f.mark(secret, hidden)
	f.mark(sensitive, hidden && isNew && name.clause != inWrite)
	f.mark(grants, name.clause == inWrite && privilegeName.MatchString(name.text))
}

// echoes reports whether the OR at word i only puts the place's own test, with
// the same value, to one more column, or lets the place's own column be null.
func (c *comparison) echoes(i int, fill span) bool {
	name, ok := c.nameAt(i + 1)
	value := name.to + 1
	if ok && value+1 == fill.to && c.at(name.to) == "is" && c.at(value) == "null" {
		return c.at(name.to-1) == c.testedColumn(fill.from)
	}
	return ok && value < fill.to && (value+1 == fill.to || c.at(value+1) == "or") && c.at(name.to) == c.at(fill.from-1) &&
		!privilegeName.MatchString(c.at(name.to-1)) && !isSecret(c.at(name.to-1)) && bytes.Equal(c.t.Source(c.token(value)), c.t.Source(c.token(fill.from)))
}

// inNewBracket reports whether word i stands in a bracket that the fill opened.
func (c *comparison) inNewBracket(i int, fill span) bool {
	for j, depth, reach := i-1, 0, 1000; j >= max(fill.from, i-reach); j-- {
		if depth -= nesting[c.words[j].text]; depth < 0 {
			return true
		}
	}
	return false
}

// repeats reports whether added words are only a separator and the words before them again, as a loop writes them.
func (w words) repeats(added span) bool {
	for period := 2; period <= min(added.to-added.from, maxLiterals); period++ {
		if (added.to-added.from)%period != 0 || !w.has(added.from, w[added.from+period:added.to]) {
			continue
		}
		// The separator stands only between the copies, so it is what may differ.
		unit, same := w[added.from:added.from+period], 0
		for same < period && alike(w.at(added.from-1-same), unit[period-1-same]) {
			same++
		}
		for i := 0; i < period && unit[i].text == w.at(added.to+i); i++ {
			same++
		}
		if same >= period-1 || same == period-2 && slices.ContainsFunc(unit, func(u word) bool { return u.text == "all" }) {
			return true
		}
	}
	return false
}

// repeatsWhole reports whether the OR at word i stands between copies of a bracket that is all of its filter, as in a look-up of several keys.
func (w words) repeatsWhole(i int, f *Features) bool {
	if f.has(notRepeated) || w.at(i-1) != ")" || w.at(i+1) != "(" {
		return false
	}
	return !slices.ContainsFunc(w[w[i].level:], func(other word) bool { return other.text == "and" && other.level == w[i].level })
}

// alike takes a table such as orders_archive for orders.
func alike(text string, again word) bool {
	return text == again.text || again.clause == inFrom && len(text) > 3 && strings.Contains(again.text, text)
}

// testedColumn returns the last column that is named before word i.
func (w words) testedColumn(i int) string {
	const reach = 8
	for j := i - 1; j >= max(i-reach, 0); j-- {
		if w.isColumn(j) {
			return w[j].text
		}
	}
	return ""
}

// freedom is 0 if the subquery at word i is tied to the statement's rows, as in `a IN (SELECT`
// or by a qualified name of the outer query, 1 if a column is compared with it, and else 2.
func (w words) freedom(i int, outer map[string]bool) float32 {
	operator, ofColumn := w.at(i-2), w.isName(i-3) || w.at(i-3) == "not"
	if operator == "in" && ofColumn || (operator == "any" || operator == "all") && w.isName(i-4) {
		return 0
	}
	const reach = 200
	inner := map[string]bool{}
	for j, depth := i, 1; j < min(i+reach, len(w)) && depth > 0; j++ {
		text := w[j].text
		switch depth += nesting[text]; {
		case w[j].clause == inFrom && w.at(j-1) == "from" && w.at(j+1) == "(" && w.isName(j+2):
			return 0 // it unfolds a column
		case w[j].clause == inFrom:
			inner[text] = true
		case w.at(j+1) == "." && w[j].clause == inFilter && outer[text] && !inner[text]:
			return 0
		}
	}
	if comparisons[operator] && ofColumn {
		return 1
	}
	return 2
}

// spelling holds which of two ways a text uses, for each of the habits that SQL leaves open.
type spelling struct{ one, other uint8 }

func (s *spelling) note(habit uint8, one bool) {
	if one {
		s.one |= habit
	} else {
		s.other |= habit
	}
}

// describeSpelling compares added words with the application's own.
func (c *comparison) describeSpelling(f *Features, added span) {
	const upperCase, quoted, spaced, qualified = 1, 2, 4, 8
	var own, theirs spelling
	quotesAll := false
	for i := range c.words {
		s, token, text := &own, c.token(i), c.at(i)
		if i >= added.from && i < added.to {
			s = &theirs
		}
		switch _, starts := clauses[text]; {
		case token.Kind == sqltext.Bare && (starts || keywords[text]):
			s.note(upperCase, c.t.SQL[token.Start] < 'a')
		case token.Kind == sqltext.Operator && text == "=" && token.Start > 0:
			s.note(spaced, c.t.SQL[token.Start-1] <= ' ')
		case token.IsName() && c.isColumn(i):
			if s.note(quoted, token.Kind == sqltext.QuotedName); c.words[i].clause == inFilter {
				s.note(qualified, c.at(i-1) == ".")
			}
		case token.Kind == sqltext.String && s == &own && i != added.from-1:
			quotesAll = quotesAll || scalar.Match(c.t.Source(token))
		}
	}
	f.mark(unlike, theirs.one&own.other&^own.one != 0 || theirs.other&own.one&^own.other != 0)
	// Input at a string must end in one, to use up the closing quote.
	if last := c.token(added.to - 1); last.Kind == sqltext.String && added.to > added.from {
		f.mark(filler, len(bytes.Trim(c.t.Source(last), "'%")) == 0)
		f.mark(quotedScalar, f.has(atString) && !quotesAll && scalar.Match(c.t.Source(last)))
	}
	f.mark(innerComment, slices.ContainsFunc(c.cuts, func(cut cutPoint) bool { return cut.after >= added.from-1 && cut.after < added.to-1 }))
}
