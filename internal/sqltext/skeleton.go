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
	maskBits  = 64
	lastValue = ValueMask(1) << (maskBits - 1)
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

// Skeleton is a text without its values. The zero value is ready to use.
type Skeleton struct {
	key    []byte
	values []valueSpan
	// size is that of the key before any value is added.
	size int
}

type valueSpan struct{ start, end uint32 }

// A key starts with a byte for the dialect and four for the skeleton's size.
const keyHeader = 5

// Cut returns a key in which each string, number and comment of src is replaced
// by its kind and flags. Texts with equal keys lex to the same tokens, apart from
// offsets and the contents of those values. The key is lent until the next call.
func (s *Skeleton) Cut(src []byte, d Dialect) []byte {
	key, values := s.key[:0], s.values[:0]
	key = append(key, 0, 0, 0, 0, 0)
	scanner, copied := NewScanner(src, d), uint32(0)
	for token, ok := scanner.nextValue(); ok; token, ok = scanner.nextValue() {
		key = append(append(key, src[copied:token.Start]...), 0, byte(token.Kind), byte(token.Flags))
		// The last span stands for all the rest, as the last bit of a mask does.
		if copied = token.End; len(values) < maskBits {
			values = append(values, valueSpan{token.Start, token.End})
		} else {
			key, copied = scanner.cutIntegers(key)
			values[maskBits-1].end = copied
		}
	}
	if key = append(key, src[copied:]...); d.BackslashEscapes {
		key[0] = 1
	}
	binary.LittleEndian.PutUint32(key[1:keyHeader], uint32(len(key)))
	s.key, s.values, s.size = key, values, len(key)
	return key
}

// cutIntegers is the short way through a long list: it adds to a key the plain
// integers that come next between commas, and returns where it stopped.
func (s *Scanner) cutIntegers(key []byte) ([]byte, uint32) {
	src, at := s.src, s.pos
	for byteAt(src, at) == ',' {
		start := skip(src, at+1, classSpace)
		end := skip(src, start, classDigit)
		if end == start || byteAt(src, end) != ',' {
			break
		}
		key, at = append(append(key, src[at:start]...), 0, byte(Number), 0), end
	}
	return key, s.emit(Number, at, at, 0).End
}

// With returns the key of the text that was just cut, with some of its values added.
func (s *Skeleton) With(src []byte, keep ValueMask) []byte {
	if s.key = s.key[:s.size]; keep == 0 {
		return s.key
	}
	s.key = binary.AppendUvarint(s.key, uint64(keep))
	for i, value := range s.values {
		if keep>>i&1 != 0 {
			s.key = append(binary.AppendUvarint(s.key, uint64(value.end-value.start)), src[value.start:value.end]...)
		}
	}
	return s.key
}
