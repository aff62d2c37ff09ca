package profile

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// The scores from which a change teaches nothing, is logged and is blocked. The last two are the default policy's.
const (
	harmlessBelow = 0.25
	logFrom       = 0.5
	blockFrom     = 0.8
)

// Case is a text that [Client.Ran] did not know, with what others say of it.
type Case struct {
	Input
	// Text is scratch space. After a verdict with a score or a proof, it holds the lexed text.
	Text *sqlsyntax.Text
	// Seeds are the role's shapes in the baseline.
	Seeds []*Seeds
	// Blocked is set if the text alone is an attack.
	Blocked bool
	// OnlySeeds leaves out all that has been learned.
	OnlySeeds bool
	// Trusted is set if the baseline vouches for the text.
	Trusted bool
}

// CaseOf returns the case of a text in the default dialect, with memory of its own.
func CaseOf(sql string) Case {
	in := Case{Input: Input{SQL: []byte(sql), Form: new(Form)}, Text: new(sqlsyntax.Text)}
	if in.Text.Lex(in.SQL, in.Dialect) == nil {
		*in.Form, _ = formOf(in.Text)
	}
	return in
}

func formOf(t *sqlsyntax.Text) (Form, []sqltext.ShapeMark) {
	var marks []sqltext.ShapeMark
	shape := t.AppendMarkedShape(nil, &marks)
	return NewForm(&t.Text, sqltext.ShapeIDOf(shape), string(shape), marks), marks
}

// Verdict is what the profile adds to a text's own score.
type Verdict struct {
	// Score is 0 unless the text breaks out of a usual statement.
	Score float64
	// Reason holds nothing of the text. It is a phrase, and Usual the shape of that statement.
	Reason, Usual string
	// Start and End are the bytes of the lexed text that were added.
	Start, End int
	// Proof is set if the text proves a place injectable.
	Proof *Place
	// Stray is set if the text is a usual statement but for a stray quote or bracket.
	Stray bool
	// Mended is then the text without it, in UTF-8.
	Mended []byte

	words    words
	breakout *breakout
	// risk is the score that the change would have if it surely came from the usual statement's code.
	risk float64
}

// Judge compares a text with the role's usual statements. It learns nothing.
func (c *Client) Judge(in Case) Verdict {
	v := Verdict{words: wordsOf(in.Form.shape, in.Form.rows, nil)}
	if in.Trusted {
		return v
	}
	p := c.profile
	p.mu.RLock()
	defer p.mu.RUnlock()
	comp := &comparison{t: &in.Text.Text, words: v.words, text: v.words.String()}
	if r := p.roles[c.name]; r != nil && !in.OnlySeeds {
		comp.role, comp.tables = r, []*table{&r.table}
	}
	for _, seeds := range in.Seeds {
		comp.tables = append(comp.tables, &seeds.table)
	}
	hidden := v.words.at(len(v.words)-1) == shapeRest
	broken := in.Form.open || !hidden && !v.words.balanced()
	if v.Stray = (broken || hidden || in.Form.touching) && comp.repair(&in, c, &v); v.Stray && broken {
		return v
	}
	hosts := comp.findHosts(in.Form.commented || hidden)
	if len(hosts) == 0 || !comp.read(&in) {
		return v
	}
	var worst *breakout
	for _, host := range hosts {
		if worst != nil && host.ran < UsualRuns && !host.seeded && comp.onlyRenames(worst) && len(worst.family) == maxFamily {
			continue // in a flood of made-up names, the other rare ones say the same
		}
		found := comp.breakouts(host)
		if hidden {
			found = comp.hiddenBreakout(host)
		}
		for _, b := range found {
			comp.describe(b)
			b.score = p.options.Score(&b.features)
			score, risk := c.weigh(comp, b, in.Form)
			if worst == nil || score > v.Score || score == v.Score && (risk > v.risk || risk == v.risk && b.score > worst.score) {
				worst, v.Score, v.risk = b, score, risk
			}
		}
	}
	// Two stray quotes may balance each other, and so may an attack's.
	if v.Stray = v.Stray && (hidden || v.risk < logFrom); worst != nil && !v.Stray {
		v.breakout, v.Reason, v.Usual = worst, "a usual statement "+worst.features.reason(), worst.usual.text
		if worst.usual.seeded {
			v.Reason = "a known statement " + worst.features.reason()
		}
		if v.Start, v.End = comp.added(worst); v.risk > worst.score && worst.score < blockFrom {
			v.Reason = "a place that was proved injectable holds more than a value"
		}
		if v.Proof == nil && in.Blocked && !hidden && !in.OnlySeeds && worst.score >= logFrom {
			v.Proof = worst.place(c)
		}
	}
	return v
}

// findHosts gathers the neighbours, and returns those that are worth comparing.
func (c *comparison) findHosts(cut bool) (hosts []neighbour) {
	var total uint64
	for _, t := range c.tables {
		usual, rare := t.neighbours(t.usual, c.text, usualReach, cut), t.neighbours(t.rare, c.text, rareReach, cut)
		c.near = slices.Concat(c.near, usual, rare)
		hosts = slices.Concat(hosts, usual[:min(len(usual), usualTried)], rare[:min(len(rare), rareTried)])
		// Input at several places leaves much unexplained between them.
		for _, rest := range [...][]neighbour{usual[min(len(usual), usualTried):], rare[min(len(rare), rareTried):]} {
			if len(rest) > 0 {
				hosts = append(hosts, slices.MaxFunc(rest, func(a, b neighbour) int { return a.start - b.start }))
			}
		}
	}
	for i, host := range hosts {
		// What the role has been seen to bind is no place, whatever a baseline leaves open.
		if live := c.role.find(host.key); host.seeded && live != nil && live.standing != suspect {
			hosts[i].statement = live
		}
	}
	for _, n := range c.near {
		if total += n.ran; n.seeded || total >= UsualRuns {
			return hosts
		}
	}
	return nil
}

// read lexes the text, to tie its words to their tokens.
func (c *comparison) read(in *Case) bool {
	if in.Text.Lex(in.SQL, in.Dialect) != nil {
		return false
	}
	var marks []sqltext.ShapeMark
	shape := string(in.Text.AppendMarkedShape(nil, &marks))
	c.words = wordsOf(shape, in.Form.rows, marks)
	const maxCuts = 16
	after := 0
	for i, comment := range c.t.Comments {
		for next := int32(c.t.TokenAfter(comment.Start)); after+1 < len(c.words) && c.words[after+1].token < next; {
			after++
		}
		// The comment that cuts is the last of its line, so the latest are kept.
		if mayCut(c.t, i) {
			c.cuts = append(c.cuts[max(len(c.cuts)-maxCuts+1, 0):], cutPoint{after, comment})
		}
	}
	return len(c.words) > 0
}

// hiddenBreakout is for a text whose shape ends early because its quotes are in
// doubt. All that is hidden counts as input at a later place, which cuts the rest.
func (c *comparison) hiddenBreakout(usual neighbour) []*breakout {
	host, shown := usual.words(), len(c.words)-1
	for i := shown - 1; i > 0 && i < len(host) && host.has(0, c.words[:shown]); i++ {
		b := &breakout{usual: usual, host: host, holes: []span{{i, i + 1}}, fills: []span{{shown - 1, shown + 1}}, cut: true, dropped: host[i+1:]}
		if host[i].text == sqltext.ShapeValue && b.held(b.holes[0])&varied != 0 && c.weighPlace(b) {
			return []*breakout{b}
		}
	}
	return nil
}

// weigh applies the guard, and then the evidence that the change comes from the usual statement's own code.
func (c *Client) weigh(comp *comparison, b *breakout, form *Form) (score, risk float64) {
	if b.binds {
		return 0, harmlessBelow
	}
	// An ORM reads and writes one column or another in just this way, with every value bound.
	if risk = b.score; b.atName && b.host[b.holes[0].from].clause != inSort && b.onlyListsNames() {
		risk = min(risk, logFrom)
	}
	guard := comp.role.guardAt(b)
	guarded := guard != nil && guard.holds(c.now())
	if guarded && !comp.passesGuard(b) {
		risk = topScore
	}
	if c.supposed || b.usual.seeded || slices.ContainsFunc(b.family, func(s *statement) bool { return c.ran[s.key] != nil }) {
		return risk, risk
	}
	// A restart looks like one more short connection. So an edit that any developer might
	// make is given the benefit of the doubt until the usual statement has run after it.
	if c.profile.senders.stillRuns(c, b.family) {
		if s := comp.role.find(form.key); b.features.has(atString) || !comp.isPlainEdit(b) || s != nil && s.doubt != nil && s.doubt.ranBeside() {
			return risk, risk
		}
	} else if guarded && b.score >= logFrom && !comp.isPlainEdit(b) {
		return risk, risk
	}
	return min(risk, logFrom), risk
}

func (b *breakout) onlyListsNames() bool {
	return !b.features.has(cuts, stacks, unites, widens, subquery, constant, retests, computes, casts, measures, branches)
}

// isPlainEdit reports whether the change only adds conditions on other columns after a value, as the application would spell them.
func (c *comparison) isPlainEdit(b *breakout) bool {
	for i := b.fills[0].from; i < b.fills[0].to; i++ {
		if c.isColumn(i) && slices.ContainsFunc(b.host, func(w word) bool { return w.clause == inFilter && w.text == c.at(i) }) {
			return false
		}
	}
	return !b.features.has(filler, quotedScalar, grants, atName, cuts, stacks, unites, subquery, constant, retests, computes, replaces, secret, leavesBracket, testsAgain, unlike, innerComment, measures, casts)
}

// added returns the bytes of the first fill, without the value that it starts with.
func (c *comparison) added(b *breakout) (start, end int) {
	fill := b.fills[0]
	first, end := c.token(fill.from), len(c.t.SQL)
	if start = int(first.Start); c.at(fill.from) == sqltext.ShapeValue {
		start = int(first.End)
	}
	if last := c.token(fill.to - 1); !b.cut && int(last.End) > start {
		end = int(last.End)
	} else if fill.to < len(c.words) && c.words[fill.to].token >= 0 {
		end = max(int(c.token(fill.to).Start), start)
	}
	text := c.t.SQL[start:end]
	start += len(text) - len(bytes.TrimLeft(text, " \t\r\n"))
	return start, start + len(bytes.TrimSpace(text))
}
