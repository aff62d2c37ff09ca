package baseline

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Index is the trusted shapes of a [Set], arranged for look-up. It is read-only.
type Index struct {
	roles map[string]*Role
	// others is for a role that the baseline does not name, and unknown for a
	// statement whose role was not recorded.
	others, unknown *Role
	count           int
}

// Role is what one role is known to send.
type Role struct{ tables []*table }

// table holds the shapes filed under one role's name.
type table struct {
	ids map[sqltext.ShapeID]struct{}
	// digests is sorted. For each value in each shape it holds the text before
	// it, the text after it, and the two together. It also holds the habits.
	digests []digest
}

// digest stands for a run of words. Its seed is random, so that nobody can aim for a collision.
type digest uint64

var seed = maphash.MakeSeed()

// The first word of each kind of digest.
const (
	beforeValue digest = iota
	afterValue
	habit
)

func (d digest) add(word string) digest {
	return digest(maphash.Comparable(seed, [2]uint64{uint64(d), maphash.String(seed, word)}))
}

func around(before, after digest) digest {
	return digest(maphash.Comparable(seed, [2]digest{before, after}))
}

// alwaysKnown are a pool's pings and the way out of a failed transaction, which
// a client may never send while it is being learned.
var alwaysKnown = func() *table {
	t := &table{ids: map[sqltext.ShapeID]struct{}{}}
	for _, shape := range []string{"", "rollback", "rollback transaction", "rollback work", "abort", "rollback to ?", "rollback to savepoint ?"} {
		t.ids[sqltext.ShapeIDOf([]byte(shape))] = struct{}{}
	}
	return t
}()

// NewIndex indexes the trusted shapes of a set.
func NewIndex(s *Set) *Index {
	tables := map[string]*table{}
	x := &Index{roles: map[string]*Role{}, others: &Role{}, unknown: &Role{}}
	for _, e := range s.entries {
		if e.Flag != "" {
			continue
		}
		if tables[e.Role] == nil {
			tables[e.Role] = &table{ids: map[sqltext.ShapeID]struct{}{}}
		}
		tables[e.Role].add(e)
		x.count++
	}
	if shared := tables[AnyRole]; shared != nil {
		x.others.tables = []*table{shared}
	}
	x.others.tables = append(x.others.tables, alwaysKnown)
	for name, t := range tables {
		slices.Sort(t.digests)
		t.digests = slices.Clone(slices.Compact(t.digests))
		x.roles[name] = &Role{append([]*table{t}, x.others.tables...)}
		x.unknown.tables = append(x.unknown.tables, t)
	}
	x.unknown.tables = append(x.unknown.tables, alwaysKnown)
	return x
}

func (t *table) add(e Entry) {
	t.ids[e.ID] = struct{}{}
	words := strings.Fields(e.Text)
	afters := make([]digest, len(words))
	for i, after := len(words)-1, afterValue; i >= 0; i-- {
		afters[i], after = after, after.add(words[i])
	}
	before := beforeValue
	for i, word := range words {
		if word == sqltext.ShapeValue && takesInput(words, i) {
			t.digests = append(t.digests, before, afters[i], around(before, afters[i]))
		}
		if signAt(words, i) != noSign {
			t.digests = append(t.digests, habitAt(words, i))
		}
		before = before.add(word)
	}
}

// takesInput leaves out the value in `select ?`, of which every query would be
// a variant, and those in comparisons of constants, which are the program's own.
func takesInput(words []string, i int) bool {
	return i > 0 && words[i-1] != "select" && !isTruth(at(words, i+1)) && !isTruth(at(words, i+3)) && at(words, i+1) != "{"
}

// Len counts the trusted shapes.
func (x *Index) Len() int { return x.count }

// Role returns what a role is known to send. An empty name gets every role's shapes.
func (x *Index) Role(name string) *Role {
	if name == "" {
		return x.unknown
	}
	if role := x.roles[name]; role != nil {
		return role
	}
	return x.others
}

// Knows reports whether the shape is trusted for the role.
func (r *Role) Knows(id sqltext.ShapeID) bool {
	for _, t := range r.tables {
		if _, ok := t.ids[id]; ok {
			return true
		}
	}
	return false
}

func (r *Role) holds(d digest) bool {
	return slices.ContainsFunc(r.tables, func(t *table) bool {
		_, found := slices.BinarySearch(t.digests, d)
		return found
	})
}
