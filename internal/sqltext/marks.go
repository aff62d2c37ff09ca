package sqltext

import (
	"encoding/binary"
	"math/bits"
)

const (
	// markedBytes is how many bytes one call of [marksAt] covers.
	markedBytes = 64

	everyByte = 0x0101010101010101
	highBits  = 0x80 * everyByte
)

// marksAt returns a bit for each byte from src[at] on that may start something
// that a [Scanner] returns. It reads eight bytes at a time, without a branch on any.
func marksAt(src []byte, at int) (marks uint64) {
	block := src[at:min(at+markedBytes, len(src))]
	size := uint(len(block))
	for ; len(block) >= 8; block = block[8:] {
		marks = marks>>8 | marksOf(binary.LittleEndian.Uint64(block))
	}
	marks >>= (markedBytes - size&^7) % markedBytes
	if len(block) == 0 {
		return marks
	}
	return marks | marksOf(lastBytes(src))>>(markedBytes-size%8)<<(size&^7%markedBytes)
}

// marksOf returns in its top byte a bit for each byte of word that is a NUL, a
// digit or one of "#$%&'-/. Adding 0x80-n to a byte sets its high bit from n up,
// so each pair of sums differs within one range.
func marksOf(word uint64) uint64 {
	const gather = 0x0002040810204081
	low := word &^ highBits
	outside := (low + (0x80-1)*everyByte) ^
		(low + (0x80-'"')*everyByte) ^ (low + (0x7f-'\'')*everyByte) ^
		(low + (0x80-'-')*everyByte) ^ (low + (0x7f-'-')*everyByte) ^
		(low + (0x80-'/')*everyByte) ^ (low + (0x7f-'9')*everyByte)
	return highBits &^ (outside | word) * gather & (0xff << 56)
}

// eightBytesAt returns the bytes from src[at] on, with zeros past the end.
func eightBytesAt(src []byte, at int) uint64 {
	if at+8 <= len(src) {
		return binary.LittleEndian.Uint64(src[at:])
	}
	return lastBytes(src) >> (8 * uint(at+8-len(src)))
}

// nameBytes returns how many of the word's first bytes could continue a name.
func nameBytes(word uint64) int {
	low := word &^ highBits
	folded := low | 0x20*everyByte
	inside := (folded + (0x80-'a')*everyByte) ^ (folded + (0x7f-'z')*everyByte) ^
		(low + (0x80-'0')*everyByte) ^ (low + (0x7f-'9')*everyByte) ^
		(low + (0x80-'_')*everyByte) ^ (low + (0x7f-'_')*everyByte) ^
		(low + (0x80-'$')*everyByte) ^ (low + (0x7f-'$')*everyByte)
	return bits.TrailingZeros64(highBits&^(inside|word)) / 8
}

// nameEnd returns where a name that runs up to offset i ends, or else to.
func nameEnd(src []byte, i, to int) int {
	for size := 8; size == 8 && i < to; i += size {
		size = nameBytes(eightBytesAt(src, i))
	}
	return min(i, to)
}

// lastBytes returns the last eight bytes of src, with zeros before a shorter one.
func lastBytes(src []byte) (word uint64) {
	if len(src) >= 8 {
		return binary.LittleEndian.Uint64(src[len(src)-8:])
	}
	for _, b := range src {
		word = word>>8 | uint64(b)<<56
	}
	return word
}

func isASCII(text []byte) bool {
	seen := lastBytes(text)
	for ; len(text) >= 8; text = text[8:] {
		seen |= binary.LittleEndian.Uint64(text)
	}
	return seen&highBits == 0
}
