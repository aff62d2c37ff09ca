package fill

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
)

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// mix is a random number that depends on nothing but its arguments (SplitMix64).
func mix(numbers ...uint64) (x uint64) {
	for _, n := range numbers {
		x += n + 0x9e3779b97f4a7c15
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		x ^= x >> 31
	}
	return x
}

// share is a random number from 0 up to 1.
func share(numbers ...uint64) float64 { return float64(mix(numbers...)>>11) / (1 << 53) }

// keepUnique decides how each unique key is kept so: by a column that counts
// up, or else by a combination of choices that never repeats.
func (t *table) keepUnique() {
	var kept [][]string
	for _, names := range slices.SortedStableFunc(slices.Values(t.Uniques), func(a, b []string) int { return cmp.Compare(len(a), len(b)) }) {
		implied := slices.ContainsFunc(kept, func(smaller []string) bool {
			return !slices.ContainsFunc(smaller, func(name string) bool { return !slices.Contains(names, name) })
		})
		if implied || len(names) == 0 {
			continue
		}
		kept = append(kept, names)
		var counter *column
		var group []*choice
		for _, name := range names {
			switch c := t.column(name); {
			case c.Generated:
			case c.chooser() == nil:
				if counter == nil || c.room() > counter.room() {
					counter = c
				}
			case c.chooser().group == nil && !slices.Contains(group, c.chooser()):
				group = append(group, c.chooser())
			}
		}
		if counter != nil && (counter.room() >= t.rows || len(group) == 0) {
			counter.counts = true
			continue
		}
		for _, c := range group {
			c.group = group
		}
		if len(group) > 0 {
			t.distinct = append(t.distinct, group)
		}
	}
	for _, c := range t.columns {
		if !c.writable() && c.NotNull && !c.HasDefault {
			t.unfillable = fmt.Errorf("no values of type %s can be made for %s.%s: list some with --values %[2]s.%[3]s=A,B", c.Declared, t.Bare, c.Bare)
		}
	}
}

// room is the most rows that the unique keys allow.
func (t *table) room() int {
	room := math.MaxInt
	for _, group := range t.distinct {
		product := 1.0
		for _, c := range group {
			product *= float64(c.size())
		}
		if product > 0 { // else an optional parent is empty, and NULLs never collide
			room = min(room, int(min(product, 1<<53)))
		}
	}
	for _, c := range t.columns {
		if c.counts {
			room = min(room, c.room())
		}
	}
	return room
}

// pick favours the first few, as real data does, unless it is part of a unique key.
func (c *choice) pick(row int) int {
	if c.group == nil {
		draw := share(c.salt, uint64(row))
		return int(draw * math.Sqrt(draw) * float64(c.size()))
	}
	// The row number's digits in a mixed radix, each shifted by those before it.
	var shift uint64
	for _, member := range c.group {
		size := max(member.size(), 1)
		digit := (row%size + int(shift%uint64(size))) % size
		if member == c {
			return digit
		}
		row, shift = row/size, mix(shift, uint64(digit))
	}
	return 0
}

// deepest bounds a chain of keys. Only one that goes round in a circle is longer.
const deepest = 32

// referred returns the value that a key gives one of its columns.
func (t *table) referred(key *foreignKey, c *column, row, depth int) (value string, null bool) {
	mayBeNull := key.optional && !c.required && (key.group == nil || key.size() == 0)
	if key.size() == 0 || mayBeNull && share(key.salt, uint64(row), 1) < nullShare {
		return "", true
	}
	parentRow := key.pick(row)
	if key.parent == t && key.group == nil {
		parentRow %= max(row, 1) // an earlier row, so that the table is a tree
	}
	// Keys that share a column, such as a tenant's id, must agree on it.
	var decided []int
	var values []string
	for i, name := range key.Columns {
		if other := t.column(name); other.key != key {
			value, _ := t.value(other, row, depth+1)
			decided, values = append(decided, i), append(values, value)
		}
	}
	if len(decided) > 0 {
		matches := key.matching(decided, values, depth)
		if len(matches) == 0 {
			return "", true
		}
		parentRow = matches[parentRow%len(matches)]
	}
	return key.parentValue(slices.Index(key.Columns, c.Name), parentRow, depth)
}

func (key *foreignKey) parentValue(place, row, depth int) (string, bool) {
	if key.parent == nil {
		return key.existing[row][place], false
	}
	return key.parent.value(key.parent.column(key.References[place]), row, depth+1)
}

func (key *foreignKey) matching(places []int, values []string, depth int) []int {
	if key.shared == nil {
		key.shared = map[string][]int{}
		theirs := make([]string, len(places))
		for row := range key.size() {
			for i, place := range places {
				theirs[i], _ = key.parentValue(place, row, depth)
			}
			joined := strings.Join(theirs, "\x00")
			key.shared[joined] = append(key.shared[joined], row)
		}
	}
	return key.shared[strings.Join(values, "\x00")]
}
