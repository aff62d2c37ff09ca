package profile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Bounds on the places of one usual statement that are scored, and on the statements that count as its family.
const maxPlacesTried, maxFamily = 6, 24

// comparison holds a new text, and what its role has sent before.
type comparison struct {
	t *sqltext.Text
	words
	text   string
	role   *role
	tables []*table
	near   []neighbour
	// families holds the patterns around the names that have been tried.
	families []string
	// cuts holds the words that a comment follows, each with that comment.
	cuts []cutPoint
}

type cutPoint struct {
	after   int
	comment sqltext.Token
}

// breakout tells how input could have turned a usual statement into the new text.
type breakout struct {
	usual neighbour
	host  words
	// holes are the places in host, and fills the words of the new text that stand in each.
	holes, fills []span
	// dropped is the part of host that a comment swallows, if cut is set.
	dropped words
	cut     bool
	atName  bool
	// binds is set if the text could not run as input, though input could have written it.
	binds bool
	// values is how many the place is known to have held, up to three.
	values int
	// family is the usual statement, and those that differ from it only in that name.
	family   []*statement
	runs     uint64
	features Features
	score    float64
}

// breakouts returns every way in which the text is a neighbour with input at a place.
func (c *comparison) breakouts(usual neighbour) (found []*breakout) {
	host := usual.words()
	start, end := 0, 0
	for start < min(len(host), len(c.words)) && sameText(host[start], c.words[start]) {
		start++
	}
	for end < min(len(host), len(c.words)) && sameText(host[len(host)-1-end], c.words[len(c.words)-1-end]) {
		end++
	}
	// Every query is `select ?` with its value replaced.
	const fewestWords = 4
	if len(host) < fewestWords || start == len(host) && start == len(c.words) && len(c.cuts) == 0 {
		return nil
	}
	var values []span
	for i := range host {
		if host[i].text == sqltext.ShapeValue && (usual.ran >= UsualRuns || usual.seeded) {
			values = append(values, span{i, i + 1})
		}
	}
	try := func(holes []span, atName bool) bool {
		b := &breakout{usual: usual, host: host, holes: holes, atName: atName}
		fits := len(holes) > 0 && (len(holes) == 1 && c.fillUpToComment(b) || c.fill(b)) && c.weighPlace(b)
		if fits {
			found = append(found, b)
		}
		return fits
	}
	for i := min(start, len(host)-1); i > 0 && len(found) < maxPlacesTried; i-- {
		whole := len(c.cuts) > 0 || i+1 >= len(host)-end
		if name, ok := host.nameAt(i); ok && name.to >= start && queries[host[0].text] {
			if same := host.occurrences(name); !try([]span{name}, true) && len(same) > 1 && same[0] == name {
				try(same, true)
			}
		} else if host[i].text == sqltext.ShapeValue && whole && len(values) > 0 {
			try([]span{{i, i + 1}}, false)
		}
	}
	if len(found) == 0 && len(values) > 1 {
		try(values, false)
	}
	return found
}

var queries = setOf("select insert update delete with merge (")

// onlyRenames reports whether the text has just another name at the place, and so is one of the family.
func (c *comparison) onlyRenames(b *breakout) bool {
	name, ok := c.nameAt(b.fills[0].from)
	return b.atName && ok && name == b.fills[0] && !b.cut
}

// occurrences returns every span that holds the same name.
func (w words) occurrences(name span) (same []span) {
	for i := range w {
		if other, ok := w.nameAt(i); ok && other.to-other.from == name.to-name.from && w.has(i, w[name.from:name.to]) {
			same = append(same, other)
		}
	}
	return same
}

// fill matches the text to the host, with a run of words in each hole. It keeps the holes that differ.
func (c *comparison) fill(b *breakout) bool {
	var holes, fills []span
	at := b.holes[0].from
	if !c.has(0, b.host[:at]) {
		return false
	}
	for i, hole := range b.holes {
		between, to := b.host[hole.to:], len(c.words)-len(b.host)+hole.to
		if i+1 < len(b.holes) {
			between = b.host[hole.to:b.holes[i+1].from]
			for to = at + 1; to < len(c.words) && (!c.has(to, between) || !c.closes(b, hole, span{at, to})); {
				to++
			}
		}
		fill := span{at, to}
		if to <= at || !c.has(to, between) {
			return false
		}
		if to-at != hole.to-hole.from || !c.has(at, b.host[hole.from:hole.to]) {
			if !c.opens(b, hole, fill) || !c.closes(b, hole, fill) {
				return false
			}
			b.binds = b.binds || c.bindsAnew(fill)
			holes, fills = append(holes, hole), append(fills, fill)
		}
		at = to + len(between)
	}
	differs := func(fill span) bool {
		return !slices.EqualFunc(c.words[fill.from:fill.to], c.words[fills[0].from:fills[0].to], sameText)
	}
	if len(holes) == 0 || b.atName && (len(holes) < len(b.holes) || slices.ContainsFunc(fills, differs)) {
		return false
	}
	b.holes, b.fills = holes, fills
	return true
}

// fillUpToComment matches the text to the host's start, then input and a comment, then perhaps the host's later lines.
func (c *comparison) fillUpToComment(b *breakout) bool {
	hole := b.holes[0]
	for _, cut := range c.cuts {
		fill, rest := span{hole.from, cut.after + 1}, c.words[cut.after+1:]
		resumes := len(b.host) - len(rest)
		if fill.to <= fill.from || resumes < hole.to || !b.host.has(resumes, rest) || !c.has(0, b.host[:hole.from]) || !c.opens(b, hole, fill) {
			continue
		}
		if dropped := b.host[hole.to:resumes]; c.words[cut.after].cut || c.swallows(cut.comment, dropped, c.kind(fill.from)) {
			b.fills, b.dropped, b.cut = []span{fill}, dropped, true
			return true
		}
	}
	return false
}

// swallows reports whether a comment holds the words that are missing, or else the quote that was to end the place.
func (c *comparison) swallows(comment sqltext.Token, dropped words, place sqltext.Kind) bool {
	body := bytes.ToLower(c.t.Source(comment))
	for _, w := range dropped {
		if w.text == sqltext.ShapeValue || w.text == "<>" || strings.ContainsAny(w.text, `#"\`) {
			continue
		}
		var found bool
		if _, body, found = bytes.Cut(body, []byte(w.text)); !found {
			return false
		}
	}
	return len(dropped) > 0 || place == sqltext.String && bytes.HasSuffix(bytes.TrimRight(body, "; \t\r"), []byte("'"))
}

func (c *comparison) token(i int) sqltext.Token { return c.t.At(int(c.words[i].token)) }

func (c *comparison) kind(i int) sqltext.Kind { return c.token(i).Kind }

// held returns the kinds of literal that a place has held. A baseline does not tell.
func (b *breakout) held(hole span) uint32 {
	if b.usual.places == nil || b.atName {
		return heldString | heldNumber | varied
	}
	held := b.usual.places[b.host[hole.from].place].held.Load()
	if b.usual.seeded {
		held |= varied
	}
	return held
}

// opens reports whether input could have begun so: not at a bound value, and at a string only with a string.
func (c *comparison) opens(b *breakout, hole, fill span) bool {
	first := c.token(fill.from)
	isValue := c.at(fill.from) == sqltext.ShapeValue
	switch held := b.held(hole); {
	case first.Kind == sqltext.Param, first.Kind == sqltext.Bare && isValue && b.usual.seeded:
		return false
	case held&varied == 0 && (len(b.holes) > 1 || !isValue) && c.role.guardAt(b) == nil:
		return false // another statement has something else where this one has a constant
	default:
		return held&heldNumber != 0 || held&heldString != 0 && first.Kind == sqltext.String
	}
}

// closes reports whether the fill uses up the quote that the application writes after a string.
func (c *comparison) closes(b *breakout, hole, fill span) bool {
	return fill.to-fill.from == 1 || b.held(hole)&(heldString|heldNumber) != heldString || c.kind(fill.to-1) == sqltext.String
}

// bindsAnew reports whether the fill holds a parameter of its own, for which input could
// bring no value. A second statement, such as PREPARE, needs none.
func (c *comparison) bindsAnew(fill span) bool {
	var inside, outside []byte
	for i := range c.words {
		highest := &outside
		if i >= fill.from && i < fill.to {
			highest = &inside
		}
		if token := c.token(i); c.at(i) == ";" {
			return false
		} else if token.Kind == sqltext.Param {
			if number := c.t.Source(token); len(number) > len(*highest) || len(number) == len(*highest) && bytes.Compare(number, *highest) > 0 {
				*highest = number
			}
		}
	}
	return len(inside) > len(outside) || len(inside) == len(outside) && bytes.Compare(inside, outside) > 0
}

// weighPlace finds how often the place has run and how it varies, and reports whether it is usual.
func (c *comparison) weighPlace(b *breakout) bool {
	b.family, b.runs, b.values = []*statement{b.usual.statement}, b.usual.ran, 1
	if b.atName {
		pattern := b.host.around(b.holes)
		joined := strings.Join(pattern, "\n")
		if slices.Contains(c.families, joined) {
			return false
		}
		c.families = append(c.families, joined)
		for _, n := range c.near {
			if len(b.family) < maxFamily && n.text != b.usual.text && differsInName(n.text, pattern) {
				b.family, b.runs = append(b.family, n.statement), b.runs+n.ran
			}
		}
		b.values = min(len(b.family), 3)
	} else if slices.ContainsFunc(b.holes, func(hole span) bool { return b.held(hole)&varied != 0 }) {
		b.values = 3
	}
	if b.usual.seeded {
		// A baseline cannot tell which sort keys come from a request, so all may.
		if b.runs = max(b.runs, seededRuns); b.host[b.holes[0].from].clause == inSort {
			b.values = 3
		}
	}
	return b.runs >= UsualRuns && (!b.atName || b.values > 1 || c.role.guardAt(b) != nil)
}

// seededRuns is how often a baseline's shape is taken to have run.
const seededRuns = 200

// around returns the texts before, between and after some holes.
func (w words) around(holes []span) []string {
	parts, at := make([]string, 0, len(holes)+1), 0
	for _, hole := range holes {
		parts, at = append(parts, w[at:hole.from].String()), hole.to
	}
	return append(parts, w[at:].String())
}

// differsInName reports whether a text is a pattern with one name between each two parts.
func differsInName(text string, pattern []string) bool {
	rest, ok := strings.CutPrefix(text, pattern[0]+" ")
	if !ok || !strings.HasSuffix(rest, pattern[len(pattern)-1]) {
		return false
	}
	const longestName = 4 * sqltext.MaxName
	if pattern[1] != "" {
		rest, _, _ = strings.Cut(rest, " "+pattern[1])
	}
	if len(rest) > longestName {
		return false
	}
	w := wordsOf(rest, false, nil)
	name, ok := w.nameAt(0)
	return ok && strings.TrimSuffix(strings.Join(pattern, " "+w[:name.to].String()+" "), " ") == text
}
