package profile

import (
	"cmp"
	"slices"
	"strings"
)

// How many statements are looked at on each side of a new text, and how many of those are compared with it.
const (
	usualReach, rareReach = 256, 32
	usualTried, rareTried = 8, 4
)

// maxRare bounds the rare statements that a role lists. Others are known, but are nobody's neighbours.
const maxRare = 8192

// table holds statements in the order of their texts, so that those which start alike are neighbours.
type table struct {
	// usual is apart from rare, so that no flood of new shapes hides it.
	usual, rare []*statement
	used        map[usage]int32
	// seeded is set for a baseline's shapes, of which only the text is known.
	seeded bool
}

func byText(s *statement, text string) int { return strings.Compare(s.text, text) }

// list files a statement by its runs, or moves it there.
func (t *table) list(s *statement) {
	want := &t.rare
	if s.runs.Load() >= UsualRuns {
		want = &t.usual
	}
	if s.listed == want || s.text == "" || want == &t.rare && len(t.rare) >= maxRare {
		return
	}
	if s.listed != nil {
		i, _ := slices.BinarySearchFunc(t.rare, s.text, byText)
		i += slices.Index(t.rare[i:], s)
		t.rare = slices.Delete(t.rare, i, i+1)
	}
	i, _ := slices.BinarySearchFunc(*want, s.text, byText)
	*want, s.listed = slices.Insert(*want, i, s), want
}

// teach adds what a statement uses, or with -1 takes it away.
func (t *table) teach(w words, as standing, by int32) {
	if as < harmless {
		return
	}
	for u := range w.usages(as == original) {
		if t.used[u] += by; t.used[u] <= 0 {
			delete(t.used, u)
		}
	}
}

// neighbour is a statement with the bytes that it shares with a new text, at its start and at its end.
type neighbour struct {
	*statement
	start, end int
	// ran is its runs when it was found.
	ran    uint64
	seeded bool
}

func sharedEnds(a, b string) (start, end int) {
	const word = 8 // bytes that are compared in one step
	most := min(len(a), len(b))
	for start+word <= most && a[start:][:word] == b[start:][:word] {
		start += word
	}
	for start < most && a[start] == b[start] {
		start++
	}
	for end+word <= most && a[len(a)-end-word:][:word] == b[len(b)-end-word:][:word] {
		end += word
	}
	for end < most && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// neighbours returns the statements of a list that start most like a text, with the likeliest hosts first.
func (t *table) neighbours(list []*statement, text string, reach int, cut bool) []neighbour {
	const shortest = len("call f (")
	at, _ := slices.BinarySearchFunc(list, text, byText)
	found := make([]neighbour, 0, min(len(list), 2*rareReach))
	for _, step := range [...]int{1, -1} {
		for n, i := 0, at+min(step, 0); n < reach && uint(i) < uint(len(list)); n, i = n+1, i+step {
			start, end := sharedEnds(list[i].text, text)
			if start < shortest-1 {
				break
			}
			found = append(found, neighbour{list[i], start, end, list[i].runs.Load(), t.seeded})
		}
	}
	unexplained := func(n neighbour) int {
		left := max(len(n.text)-n.start-n.end, 0)
		if cut && left > 0 {
			return len(text) - n.start
		}
		return left
	}
	slices.SortFunc(found, func(a, b neighbour) int {
		return cmp.Or(cmp.Compare(unexplained(a), unexplained(b)), cmp.Compare(b.ran, a.ran), cmp.Compare(b.start, a.start))
	})
	return found
}

// Seeds are shapes that count as usual from the start. They are read-only.
type Seeds struct{ table }

// NewSeeds indexes a baseline's shapes.
func NewSeeds(shapes []string) *Seeds {
	seeds := &Seeds{table{used: map[usage]int32{}, seeded: true}}
	for _, shape := range shapes {
		w := wordsOf(shape, false, nil)
		s := newStatement(keyOf(shape), shape, false, w, 0)
		s.standing, s.places = original, nil
		seeds.usual = append(seeds.usual, s)
		seeds.teach(w, original, 1)
	}
	slices.SortFunc(seeds.usual, func(a, b *statement) int { return byText(a, b.text) })
	return seeds
}
