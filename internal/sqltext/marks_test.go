package sqltext

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMarksAreOnTheRightBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := rapid.SliceOfN(rapid.Byte(), 1, 150).Draw(t, "text")
		at := rapid.IntRange(0, len(src)-1).Draw(t, "at")
		var want uint64
		for i, b := range src[at:min(at+markedBytes, len(src))] {
			if bytes.IndexByte([]byte("\x00\"#$%&'-/0123456789"), b) >= 0 {
				want |= 1 << i
			}
		}
		if got := marksAt(src, at); got != want {
			t.Fatalf("got %b, want %b", got, want)
		}
		if isASCII(src) != (slices.Max(src) < 0x80) {
			t.Fatal("isASCII is wrong")
		}
	})
}

func TestPassingOverNamesFindsTheSameValues(t *testing.T) {
	pieces := rapid.SampledFrom([]string{`"`, `"`, `'`, "U&", "e", "$", "1", ".", "--", "\n", "/*", "*/", `\`, " ", "a_rather_long_name_of_a_column"})
	rapid.Check(t, func(t *rapid.T) {
		var src []byte
		for _, piece := range rapid.SliceOfN(pieces, 0, 60).Draw(t, "pieces") {
			src = append(src, piece...)
		}
		all, values := NewScanner(src, Dialect{}), NewScanner(src, Dialect{})
		for more := true; more; {
			var want Token
			if want, more = all.Next(); want.Kind == QuotedName || want.Kind == Param {
				continue
			}
			if got, _ := values.nextValue(); got != want {
				t.Fatalf("%q: got %v, want %v", src, got, want)
			}
		}
	})
}
