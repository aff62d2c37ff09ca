package profile

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const (
	// GuardTime is how long a place is guarded after its last proof.
	GuardTime = 7 * 24 * time.Hour
	maxGuards = 1000
	// Bounds on the characters that are tried as the stray one, and on the bytes that are lexed for that.
	maxRepairs, maxRepairBytes = 128, 256 << 10
)

// Place is where a statement has been proved to take input unquoted.
type Place struct {
	User     string `json:"user"`
	Database string `json:"database"`
	ShapeID  string `json:"shape_id"`
	// Statement is the usual statement's shape, with « and » around the place.
	Statement string `json:"statement"`
	// Where is the place with the words that lead up to it.
	Where  string    `json:"place"`
	First  time.Time `json:"first_proof"`
	Last   time.Time `json:"last_proof"`
	Proofs int       `json:"proofs"`

	// keys name its holes: see [breakout.guardKeys].
	keys []string
}

func (g *Place) holds(now time.Time) bool { return now.Sub(g.Last) < GuardTime }

// guardKeys name each value by the text around it, and so a name by what its family has in common.
func (b *breakout) guardKeys() []string {
	name := func(holes []span) string {
		return sqltext.ShapeID(keyOf(strings.Join(b.host.around(holes), "\n"))).String()
	}
	if b.atName {
		return []string{name(b.holes)}
	}
	const most = 16
	var keys []string
	for i := range min(len(b.holes), most) {
		keys = append(keys, name(b.holes[i:i+1]))
	}
	return keys
}

func (r *role) guardAt(b *breakout) *Place {
	if r != nil && len(r.guards) > 0 {
		for _, k := range b.guardKeys() {
			if guard := r.guards[k]; guard != nil {
				return guard
			}
		}
	}
	return nil
}

func (b *breakout) place(c *Client) *Place {
	const lead = 5
	marked, first, now := slices.Clone(b.host), b.holes[0], c.now()
	for _, hole := range b.holes {
		marked[hole.from].text = "«" + marked[hole.from].text
		marked[hole.to-1].text += "»"
	}
	return &Place{
		User: c.name.user, Database: c.name.database, ShapeID: sqltext.ShapeID(keyOf(b.usual.shape)).String(), Statement: marked.String(),
		Where: marked[max(first.from-lead, 0):first.to].String(), First: now, Last: now, Proofs: 1, keys: b.guardKeys(),
	}
}

func (p *Profile) prove(name roleName, proof *Place) *Place {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.guard(name, proof)
}

// guard records a proof, and returns the place unless it was guarded already. It needs the write lock.
func (p *Profile) guard(name roleName, proof *Place) *Place {
	r := p.role(name)
	if old := r.guards[proof.keys[0]]; old != nil && old.holds(proof.Last) {
		old.Last, old.Proofs = proof.Last, old.Proofs+1
		return nil
	}
	guards := 0
	for _, r := range p.roles {
		maps.DeleteFunc(r.guards, func(_ string, g *Place) bool { return !g.holds(proof.Last) })
		guards += len(r.guards)
	}
	if guards >= maxGuards {
		return nil
	}
	kept := *proof
	for _, k := range proof.keys {
		r.guards[k] = &kept
	}
	return proof
}

// Places returns the places that are guarded, the latest proof first.
func (p *Profile) Places(now time.Time) []Place {
	p.mu.RLock()
	defer p.mu.RUnlock()
	places := []Place{}
	for _, r := range p.roles {
		for k, g := range r.guards {
			if k == g.keys[0] && g.holds(now) {
				places = append(places, *g)
			}
		}
	}
	slices.SortFunc(places, func(a, b Place) int { return cmp.Or(b.Last.Compare(a.Last), strings.Compare(a.Statement, b.Statement)) })
	return places
}

// passesGuard reports whether a change only uses names as the role already does.
// A builder must be able to combine its filters, or anyone could turn it off with a quote.
func (c *comparison) passesGuard(b *breakout) bool {
	f := &b.features
	switch {
	case c.onlyRenames(b):
		return !f.has(newInClause, newTable, secret)
	case b.score >= logFrom || f.has(cuts, stacks, unites, assigns, constant, retests, secret, newTable, addsRow, measures, casts, branches):
		return false
	case b.atName && b.host[b.holes[0].from].clause == inFrom:
		return b.holes[0].to == len(b.host) || !f.has(addsItem, addsTable, replaces)
	case !b.atName && slices.Contains([]string{"limit", "offset", "order", "for"}, c.at(b.fills[0].from+1)):
		return !f.has(widens, subquery, computes, newInClause)
	default:
		return !f.has(widens, computes, replaces, newInClause) && (!f.has(subquery) || !f.has(newPhrase)) && (b.atName || c.relatives(b.usual.text, harmless) > 0)
	}
}

func (w words) balanced() bool {
	depth := 0
	for i := range w {
		depth += nesting[w[i].text]
	}
	return depth == 0
}

// repair looks for the quote or bracket without which a broken text is a usual
// statement. One input may be used twice, so it also tries all that stand alike.
func (c *comparison) repair(in *Case, client *Client, v *Verdict) bool {
	if c.role == nil || len(in.SQL) == 0 {
		return false
	}
	var decoded []byte
	sql := in.Dialect.Encoding.Decode(&decoded, in.SQL)
	var best *breakout
	for _, strays := range strayCandidates(sql) {
		mended, from := make([]byte, 0, len(sql)), 0
		for _, at := range strays {
			mended, from = append(mended, sql[from:at]...), at+1
		}
		mended = append(mended, sql[from:]...)
		if b := c.usualAround(in, mended, strays, sql[strays[0]] == '\''); b != nil && (best == nil || len(b.host) > len(best.host)) {
			best, v.Mended, v.Start, v.End = b, mended, strays[0], strays[0]+1
		}
	}
	if best == nil || in.Text.Lex(in.SQL, in.Dialect) != nil {
		return false
	}
	v.Proof, v.Usual = best.place(client), best.usual.text
	v.Reason = "a usual statement is broken by a stray quote or bracket in its input"
	return true
}

// strayCandidates returns the offsets of quotes, then of brackets, alone and with their likes.
func strayCandidates(sql []byte) (candidates [][]int) {
	const separators = " \t\r\n.,()="
	most := min(maxRepairs, maxRepairBytes/len(sql))
	for _, stray := range []byte(`'")(`) {
		alike := map[string][]int{}
		for at := 1; at < len(sql) && len(candidates) < most; at++ {
			// A name's own quotes are many, and each has a separator on one side.
			if context := sql[at-1 : min(at+2, len(sql))]; sql[at] == stray && (stray != '"' || !bytes.ContainsAny(context, separators) || bytes.Count(context, []byte{'"'}) > 1) {
				for _, like := range [...]string{"around " + string(context), "after " + string(sql[max(at-2, 0):at])} {
					alike[like] = append(alike[like], at)
				}
				candidates = append(candidates, []int{at})
			}
		}
		for _, context := range slices.Sorted(maps.Keys(alike)) {
			if len(alike[context]) > 1 {
				candidates = append(candidates, alike[context])
			}
		}
	}
	return candidates
}

// usualAround returns the usual statement that a mended text is, with the places that touch the dropped offsets.
func (c *comparison) usualAround(in *Case, mended []byte, dropped []int, quote bool) *breakout {
	if in.Text.Lex(mended, sqltext.Dialect{BackslashEscapes: in.Dialect.BackslashEscapes}) != nil {
		return nil
	}
	form, marks := formOf(in.Text)
	s := c.role.find(form.key)
	if s == nil || s.standing == suspect || s.text == "" {
		return nil
	}
	trial := &comparison{t: c.t, words: wordsOf(form.shape, form.rows, marks), text: s.text, role: c.role, tables: c.tables}
	b := &breakout{usual: neighbour{statement: s, ran: s.runs.Load()}, host: trial.words}
	for n, at := range dropped {
		hole, atName, found := trial.placeAt(uint32(at - n))
		if b.atName = atName; !found || b.held(hole)&(heldString|heldNumber) == 0 {
			return nil
		}
		if !slices.Contains(b.holes, hole) {
			b.holes = append(b.holes, hole)
		}
	}
	trial.findHosts(false)
	// At a constant, or a bracket after a closed string, it is somebody's typing error.
	if trial.weighPlace(b); b.runs < UsualRuns || (b.atName || !quote) && (b.values == 1 || b.held(b.holes[0])&heldNumber == 0) {
		return nil
	}
	return b
}

// placeAt returns the literal or name that holds or touches an offset. A folded list is one place.
func (c *comparison) placeAt(offset uint32) (_ span, atName, found bool) {
	for i := range c.words {
		first := c.token(i)
		if name, ok := c.nameAt(i); ok && first.Start <= offset && offset <= c.token(name.to-1).End {
			return name, true, true
		}
		if first.Kind == sqltext.String || first.Kind == sqltext.Number {
			if end := c.t.At(int(c.words[min(i+1, len(c.words)-1)].token) - 1).End; first.Start <= offset && offset <= max(first.End, end) {
				return span{i, i + 1}, false, true
			}
		}
	}
	return span{}, false, false
}
