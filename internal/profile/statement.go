package profile

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const (
	// UsualRuns is the run by which a statement is usual.
	UsualRuns = 20
	// maxShape is the longest shape whose text is kept. A longer one is known, but nothing is compared with it.
	maxShape = 16 << 10
)

// standing says how far a statement is believed. An attacker can write any
// breakout, so one excuses nothing but itself.
type standing uint8

const (
	suspect   standing = iota // compared again on every run
	tolerated                 // passes, and teaches nothing
	harmless                  // a breakout that teaches its names
	original                  // no input could have made it: it also teaches its phrases, and is a relative
)

// statement is a shape that a role sends. Its atomic fields change on any run,
// and the others under the profile's lock.
type statement struct {
	key  key
	runs atomic.Uint64
	// watched asks that the next run be counted, however many there have been.
	watched atomic.Bool
	evicted atomic.Bool
	// doubt is set for a suspect, and stays when that takes over from its usual statement.
	doubt  *doubt
	places []place
	// sampled is a digest of the last text whose literals were noted.
	sampled atomic.Uint64
	// first and last are the Unix times of runs, in seconds.
	first int64
	last  atomic.Int64
	// text is its words, joined by spaces.
	text     string
	shape    string
	rows     bool
	standing standing
	// listed is the list of its table that holds it, if any.
	listed *[]*statement
}

// The kinds of literal that a place has held. One that has held none is bound.
const (
	heldString = 1 << iota
	heldNumber
	varied // it has held three values
)

// place is one value of a statement.
type place struct {
	held atomic.Uint32
	// seen holds 16-bit digests of its first two values. They are never saved.
	seen atomic.Uint32
}

func newStatement(k key, shape string, rows bool, w words, now int64) *statement {
	s := &statement{key: k, rows: rows, first: now}
	if s.last.Store(now); len(shape) <= maxShape {
		if s.shape, s.text, s.places = shape, w.String(), make([]place, countPlaces(shape)); s.text == shape {
			s.text = shape
		}
	}
	return s
}

func (s *statement) words() words { return wordsOf(s.shape, s.rows, nil) }

// bytes is roughly what the statement and its usages take, with the garbage collector's share.
func (s *statement) bytes() int { return 2560 + 2*len(s.shape) + 8*len(s.places) }

// sample notes the literals of a run, and a list of them as one. It reads no
// further than the last place that has yet to vary.
func (s *statement) sample(in *Input) {
	places, steady := in.Form.places, 0
	for n, i := range places {
		if uint(i) < uint(len(s.places)) && s.places[i].held.Load()&varied == 0 || i == inList && steady == n && n > 0 {
			steady = n + 1
		}
	}
	if steady == 0 {
		return
	}
	digest := maphash.Bytes(seed, in.SQL)
	if s.sampled.Load() == digest {
		return
	}
	s.sampled.Store(digest)
	var start uint32
	scanner, at := sqltext.NewScanner(in.SQL, in.Dialect), folded
	for n := 0; n < steady; {
		token, ok := scanner.Next()
		if !ok {
			return
		}
		if token.Kind != sqltext.String && token.Kind != sqltext.Number {
			continue
		}
		if places[n] != inList {
			start, at = token.Start, int(places[n])
		}
		if n++; uint(at) < uint(len(s.places)) && (n == steady || places[n] != inList) {
			s.places[at].note(token.Kind, in.SQL[start:token.End])
		}
	}
}

func (p *place) note(kind sqltext.Kind, literal []byte) {
	held, seen := uint32(heldNumber), p.seen.Load()
	if kind == sqltext.String {
		held = heldString
	}
	switch digest := max(uint32(uint16(maphash.Bytes(seed, literal))), 1); {
	case digest == seen&0xffff || digest == seen>>16:
	case seen>>16 == 0:
		p.seen.CompareAndSwap(seen, seen<<16|digest)
	default:
		held |= varied
	}
	if p.held.Load()&held != held {
		p.held.Or(held)
	}
}

func (s *statement) varies() bool {
	for i := range s.places {
		if s.places[i].held.Load()&varied != 0 {
			return true
		}
	}
	return false
}
