package sqltext

import (
	"encoding/binary"
	"slices"
)

// ValueMask is a set of a text's strings, numbers and comments, by their place
// among these. The last bit stands for the 64th and all after it.
type ValueMask uint64

const (
	// AllValues is the set of every value.
	AllValues = ^ValueMask(0)
	lastValue = ValueMask(1) << 63
	// maxReads is how many reads are told apart. More count as reading every value.
	maxReads = 256
)

func (t *Text) noteRead(token Token) {
	if t.ValuesRead = true; len(t.read) <= maxReads {
		t.read = append(t.read, token.Start)
	}
}

// ReadAllValues is for a caller that reads t.SQL as it stands.
func (t *Text) ReadAllValues() {
	for len(t.read) <= maxReads {
		t.noteRead(Token{})
	}
}

// nextValue returns the next token that a skeleton masks.
func (s *Scanner) nextValue() (Token, bool) { return s.next(false) }

// ValueMask returns the values whose contents have been read.
func (t *Text) ValueMask() (mask ValueMask) {
	if len(t.read) > maxReads {
		return AllValues
	}
	slices.Sort(t.read)
	t.read = slices.Compact(t.read)
	scanner, unfound := NewScanner(t.SQL, t.Dialect), t.read
	for bit := ValueMask(1); len(unfound) > 0; bit <<= 1 {
		token, ok := scanner.nextValue()
		switch {
		case !ok:
			return AllValues
		case bit == lastValue:
			return mask | bit
		case token.Start == unfound[0]:
			mask, unfound = mask|bit, unfound[1:]
		}
	}
	return mask
}

// AppendSkeleton appends src with each string, number and comment, but for
// those in keep, replaced by its kind and flags. Texts with equal skeletons lex
// to the same tokens, apart from offsets and the contents of the other values.
func AppendSkeleton(dst, src []byte, d Dialect, keep ValueMask) []byte {
	scanner, copied := NewScanner(src, d), uint32(0)
	for bit := ValueMask(1); ; bit = max(bit, bit<<1) {
		token, ok := scanner.nextValue()
		if !ok {
			return append(dst, src[copied:]...)
		}
		dst = append(append(dst, src[copied:token.Start]...), 0, byte(token.Kind), byte(token.Flags))
		if copied = token.End; keep&bit != 0 {
			dst = append(binary.AppendUvarint(dst, uint64(token.End-token.Start)), src[token.Start:token.End]...)
		}
	}
}
