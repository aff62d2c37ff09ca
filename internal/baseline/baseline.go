// Package baseline keeps the shapes that each role is known to send. A [Set] is
// the contents of a file, a [Learner] adds to one from live traffic, and an
// [Index] answers whether a statement is known. Nothing here holds a value from
// a statement.
package baseline

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// AnyRole holds the shapes that were learned without a role. They count for all.
const AnyRole = "*"

// maxShapeBytes is the longest text that is kept. A longer shape is known by its id alone.
const maxShapeBytes = 16 << 10

// Entry is one shape of one role.
type Entry struct {
	Role string
	ID   sqltext.ShapeID
	// Text is empty if the shape is too long to keep.
	Text string
	// Flag says why the shape awaits review. It is empty for a trusted one.
	Flag string
}

type key struct {
	role string
	id   sqltext.ShapeID
}

// Set is a baseline in memory. The zero value is empty and ready to use.
type Set struct{ entries map[key]Entry }

// Len counts the entries.
func (s *Set) Len() int { return len(s.entries) }

// Get returns the entry for a role's shape.
func (s *Set) Get(role string, id sqltext.ShapeID) (Entry, bool) {
	e, ok := s.entries[key{cmp.Or(role, AnyRole), id}]
	return e, ok
}

func (s *Set) put(e Entry) {
	if s.entries == nil {
		s.entries = map[key]Entry{}
	}
	if len(e.Text) > maxShapeBytes {
		e.Text = ""
	}
	e.Role = cmp.Or(e.Role, AnyRole)
	s.entries[key{e.Role, e.ID}] = e
}

// Observe adds a shape that was seen in traffic. One flagged sighting flags it.
func (s *Set) Observe(e Entry) {
	if old, ok := s.Get(e.Role, e.ID); !ok || old.Flag == "" && e.Flag != "" {
		s.put(e)
	}
}

// Merge adds another baseline. A shape that either one trusts is trusted, so
// that a review, once done, is never undone.
func (s *Set) Merge(other *Set) (changed bool) {
	for _, e := range other.entries {
		changed = s.merge(e) || changed
	}
	return changed
}

func (s *Set) merge(e Entry) (changed bool) {
	old, ok := s.Get(e.Role, e.ID)
	if changed = !ok || old.Flag != "" && e.Flag == ""; changed {
		s.put(e)
	}
	return changed
}

// AcceptFlagged trusts every flagged shape.
func (s *Set) AcceptFlagged() {
	for k, e := range s.entries {
		e.Flag = ""
		s.entries[k] = e
	}
}

// All yields the entries in the order of a file: by role, trusted ones first, by text.
func (s *Set) All() iter.Seq[Entry] {
	return slices.Values(slices.SortedFunc(maps.Values(s.entries), func(a, b Entry) int {
		order := cmp.Or(strings.Compare(a.Role, b.Role), cmp.Compare(min(len(a.Flag), 1), min(len(b.Flag), 1)), strings.Compare(a.Text, b.Text))
		if order == 0 {
			return slices.Compare(a.ID[:], b.ID[:])
		}
		return order
	}))
}
