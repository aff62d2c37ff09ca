package baseline

import (
	"hash/maphash"
	"iter"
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
	// digests is sorted. For each input in each shape it holds the text before
	// it, the text after it, and the two together. It also holds the habits,
	// and each whole shape.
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
	wholeShape
)

func (d digest) add(word string) digest {
	return digest(maphash.Comparable(seed, [2]uint64{uint64(d), maphash.String(seed, word)}))
}

// addToken passes over what a condition gives, which an attack changes even
// outside its own tokens.
func (d digest) addToken(word string) digest {
	if isTruth(word) {
		return d
	}
	return d.add(word)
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
	befores, afters := make([]digest, len(words)+1), make([]digest, len(words)+1)
	before := newUnordered(beforeValue)
	afters[len(words)] = afterValue
	for i, word := range words {
		j := len(words) - 1 - i
		before.addToken(word)
		befores[i+1], afters[j] = before.digest(), afters[j+1].addToken(words[j])
		if signAt(words, i) != noSign {
			t.digests = append(t.digests, habitAt(words, i))
		}
	}
	t.digests = append(t.digests, wholeDigest(words))
	for from, to := range inputs(words) {
		t.digests = append(t.digests, befores[from], afters[to], around(befores[from], afters[to]))
	}
}

// inputs yields the runs of words that an application may have taken from a
// request: its values, and the columns and directions that it sorts by.
func inputs(words []string) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		sorting := false
		for i, word := range words {
			switch before := at(words, i-1); {
			case word == "by":
				sorting = before == "order" || before == "group"
			case word == sqltext.ShapeValue:
				if !yield(i, i+1) {
					return
				}
			case sorting && (before == "by" || before == ","):
				end := i + 1
				for at(words, end) == "." {
					end = min(end+2, len(words))
				}
				directed := at(words, end) == "asc" || at(words, end) == "desc"
				if !yield(i, end) || directed && !yield(i, end+1) {
					return
				}
			case word == "select" || word == "limit" || word == "returning" || word == ";":
				sorting = false
			}
		}
	}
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

// KnowsInAnotherOrder reports whether a shape differs from a trusted one only in
// the order of its columns.
func (r *Role) KnowsInAnotherOrder(shape string) bool {
	return len(shape) <= maxShapeBytes && r.holds(wholeDigest(strings.Fields(shape)))
}

func (r *Role) holds(d digest) bool {
	return slices.ContainsFunc(r.tables, func(t *table) bool {
		_, found := slices.BinarySearch(t.digests, d)
		return found
	})
}
