package sqltext

import (
	"bytes"
	"strconv"
)

// ExactNumber reads a number as the server spells one, with its sign. It fails
// for a fraction with more digits than a float64 holds.
func ExactNumber(text []byte) (value float64, whole, ok bool) {
	sign := 1.0
	if b := byteAt(text, 0); b == '-' || b == '+' {
		if text = text[1:]; b == '-' {
			sign = -1
		}
	}
	if len(text) == 0 {
		return 0, false, false
	}
	base, digits := radix(text), text
	if base != 10 {
		digits = text[2:]
	}
	end := digitsEnd(digits, 0, base)
	if end == len(digits) {
		n := 0.0
		for _, b := range digits {
			if b != '_' {
				n = n*float64(base) + float64(digitValue(b))
			}
		}
		return sign * n, true, true
	}
	if byteAt(text, end) == '.' {
		end = digitsEnd(text, end+1, 10)
	}
	// Beyond these sizes a number may round to zero, or ParseFloat may allocate.
	const longest, longestExponent = 32, len("e-99")
	if base != 10 || len(text) > longest || exponentEnd(text, end) != len(text) || len(text)-end > longestExponent {
		return 0, false, false
	}
	n, err := strconv.ParseFloat(string(text), 64)
	if err != nil || len(bytes.Trim(text[:end], "0.")) > len("123456789.12345") {
		return 0, false, false
	}
	return sign * n, false, true
}
