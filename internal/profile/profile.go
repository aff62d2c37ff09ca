// Package profile learns what each role usually sends, and judges a new text by
// how it breaks out of a usual statement. It only ever adds suspicion, and keeps
// no values. The entry point is [Profile.Open].
package profile

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// DefaultBytes is the size past which the statements that ran least are forgotten.
const DefaultBytes = 32 << 20

// Options adjust a profile. All may be left out.
type Options struct {
	MaxBytes int
	// Score replaces the built-in forest, for the lab that trains it.
	Score func(*Features) float64
}

// Profile holds every role's statements. It may be used from many goroutines.
type Profile struct {
	options Options
	senders senders

	mu    sync.RWMutex
	roles map[roleName]*role
	bytes int
}

type roleName struct{ user, database string }

// role is what one role sends to one database.
type role struct {
	roleName
	table
	statements map[key]*statement
	guards     map[string]*Place
}

// New returns an empty profile.
func New(options Options) *Profile {
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultBytes)
	if options.Score == nil {
		options.Score = new(scorer).score
	}
	return &Profile{options: options, roles: map[roleName]*role{}}
}

func keyOf(shape string) key { return key(sqltext.ShapeIDOf([]byte(shape))) }

// role needs the write lock.
func (p *Profile) role(name roleName) *role {
	r := p.roles[name]
	if r == nil {
		r = &role{roleName: name, table: table{used: map[usage]int32{}}, statements: map[key]*statement{}, guards: map[string]*Place{}}
		p.roles[name] = r
	}
	return r
}

// add stores a statement that the role lacks. It needs the write lock.
func (p *Profile) add(name roleName, s *statement, w words, now time.Time) {
	if p.bytes+s.bytes() > p.options.MaxBytes {
		p.evict(now)
	}
	r := p.role(name)
	r.statements[s.key], p.bytes = s, p.bytes+s.bytes()
	if s.standing != suspect && s.text != "" {
		r.list(s)
		r.teach(w, s.standing, 1)
	}
}

// evict forgets an eighth of the profile: what has long been idle, then what ran
// least, then what came last. So a flood of new shapes displaces only itself.
func (p *Profile) evict(now time.Time) {
	const idle = 30 * 24 * time.Hour
	type candidate struct {
		*statement
		role  *role
		worth uint64
	}
	var all []candidate
	for _, r := range p.roles {
		for _, s := range r.statements {
			c := candidate{s, r, 0}
			if s.last.Load() > now.Add(-idle).Unix() {
				c.worth = s.runs.Load()
			}
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.worth, b.worth), cmp.Compare(b.first, a.first)) })
	for _, c := range all {
		if p.bytes <= p.options.MaxBytes/8*7 {
			break
		}
		p.remove(c.role, c.statement)
	}
	for _, r := range p.roles {
		r.dropEvicted()
	}
	maps.DeleteFunc(p.roles, func(_ roleName, r *role) bool { return len(r.statements)+len(r.guards) == 0 })
}

// remove leaves the statement in its list until [table.dropEvicted].
func (p *Profile) remove(r *role, s *statement) {
	s.evicted.Store(true)
	delete(r.statements, s.key)
	p.bytes -= s.bytes()
	r.teach(s.words(), s.standing, -1)
}

func (t *table) dropEvicted() {
	gone := func(s *statement) bool { return s.evicted.Load() }
	t.usual, t.rare = slices.DeleteFunc(t.usual, gone), slices.DeleteFunc(t.rare, gone)
}

// Stats are a profile's gauges.
type Stats struct{ Statements, Usual, Bytes int }

// Stats reads the gauges.
func (p *Profile) Stats() Stats {
	p.mu.RLock()
	defer p.mu.RUnlock()
	stats := Stats{Bytes: p.bytes}
	for _, r := range p.roles {
		stats.Statements, stats.Usual = stats.Statements+len(r.statements), stats.Usual+len(r.usual)
	}
	return stats
}
