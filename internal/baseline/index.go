package baseline

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/profile"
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
type Role struct {
	tables []*table
	// Seeds are its shapes, for the profile to compare new texts with.
	Seeds []*profile.Seeds
}

// table holds the shapes filed under one role's name.
type table struct {
	ids map[sqltext.ShapeID]struct{}
	// variants holds each shape's digest, which is the same for all its variants.
	variants  map[digest]struct{}
	generated generatedNames
	seeds     *profile.Seeds
}

// digest stands for a run of words. Its seed is random, so that nobody can aim for a collision.
type digest uint64

var seed = maphash.MakeSeed()

func digestOf(word string) digest { return digest(maphash.String(seed, word)) }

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
	x, trusted := &Index{roles: map[string]*Role{}}, map[string][]Entry{}
	for _, e := range s.entries {
		if e.Flag == "" && !standsForAny(e.Text) {
			trusted[e.Role] = append(trusted[e.Role], e)
			x.count++
		}
	}
	tables, all := map[string]*table{}, []*table{alwaysKnown}
	for name, entries := range trusted {
		tables[name] = newTable(entries)
		all = append(all, tables[name])
	}
	x.others, x.unknown = newRole(tables[AnyRole], alwaysKnown), newRole(all...)
	for name, t := range tables {
		x.roles[name] = newRole(t, tables[AnyRole], alwaysKnown)
	}
	return x
}

// standsForAny reports whether a shape was cut short by damaged quoting, so that any rest would match it.
func standsForAny(shape string) bool {
	return strings.HasSuffix(shape, "...") || strings.Contains(shape, " ... ")
}

func newRole(tables ...*table) *Role {
	r := new(Role)
	for _, t := range tables {
		if t == nil || slices.Contains(r.tables, t) {
			continue
		}
		if r.tables = append(r.tables, t); t.seeds != nil {
			r.Seeds = append(r.Seeds, t.seeds)
		}
	}
	return r
}

func newTable(entries []Entry) *table {
	t := &table{ids: map[sqltext.ShapeID]struct{}{}, variants: map[digest]struct{}{}, generated: generatedNames{}}
	var shapes []string
	for _, e := range entries {
		if t.ids[e.ID] = struct{}{}; e.Text != "" {
			shapes = append(shapes, e.Text)
			t.generated.learn(e.Text)
		}
	}
	for _, shape := range shapes {
		// A chain that grows with the data may also shrink to one test.
		words := t.generated.mask(strings.Fields(shape))
		for _, keep := range [...]int{2, 1} {
			t.variants[unorderedDigest(foldChains(words, keep))] = struct{}{}
		}
	}
	t.seeds = profile.NewSeeds(shapes)
	return t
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

// KnowsVariant reports whether a shape differs from a trusted one only in the order
// of its columns, the length of its chains of tests, or the random parts of its names.
func (r *Role) KnowsVariant(shape string) bool {
	return shape != "" && slices.ContainsFunc(r.tables, func(t *table) bool {
		if len(t.variants) == 0 {
			return false
		}
		_, ok := t.variants[unorderedDigest(foldChains(t.generated.mask(strings.Fields(shape)), 2))]
		return ok
	})
}
