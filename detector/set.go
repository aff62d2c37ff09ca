package detector

import (
	"iter"
	"math/bits"
)

const setWords = (int(Features) + 63) / 64

// Set is a set of features.
type Set [setWords]uint64

// SetOf returns the set of the given features.
func SetOf(features ...Feature) (s Set) {
	for _, f := range features {
		s.Add(f)
	}
	return s
}

// Add puts f in the set.
func (s *Set) Add(f Feature) { s[f/64] |= 1 << (f % 64) }

// Remove takes f out of the set.
func (s *Set) Remove(f Feature) { s[f/64] &^= 1 << (f % 64) }

// Flip adds f to the set if it is absent, and else removes it.
func (s *Set) Flip(f Feature) { s[f/64] ^= 1 << (f % 64) }

// Has reports whether f is in the set.
func (s *Set) Has(f Feature) bool { return s[f/64]&(1<<(f%64)) != 0 }

// All yields the members in order.
func (s *Set) All() iter.Seq[Feature] {
	return func(yield func(Feature) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Feature(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
