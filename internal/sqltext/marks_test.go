package sqltext

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func TestMarksAreOnTheRightBytes(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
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
	propertytest.Check(t, func(t *rapid.T) {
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

func TestNamesEndAndAreKnownAsByteByByte(t *testing.T) {
	known := map[string]Word{}
	for word := Word(1); word < Words; word++ {
		known[word.String()] = word
	}
	propertytest.Check(t, func(t *rapid.T) {
		src := []byte(Word(rapid.IntRange(1, int(Words)-1).Draw(t, "word")).String())
		if rapid.Bool().Draw(t, "upper") {
			src = bytes.ToUpper(src)
		}
		src = append(src[:rapid.IntRange(1, len(src)).Draw(t, "kept")], rapid.SliceOfN(rapid.Byte(), 0, 12).Draw(t, "rest")...)
		end := skip(src, 0, classInName)
		if got := nameEnd(src, 0, len(src)); got != end {
			t.Fatalf("%q ends at %d, want %d", src, got, end)
		}
		lower := make([]byte, end)
		for i := range lower {
			lower[i] = lowerASCII(src[i])
		}
		if got := lookUpWord(src[:end]); got != known[string(lower)] {
			t.Fatalf("%q is taken for %q", src[:end], got)
		}
	})
}

func TestALargeTextAllocatesLittleMoreThanItKeeps(t *testing.T) {
	const items = 500_000
	sql := []byte("SELECT 1 WHERE a IN (" + strings.Repeat("123456, ", items) + "1)")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var text Text
	if err := text.Lex(sql, Dialect{}); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if allocated, kept := after.TotalAlloc-before.TotalAlloc, uint64(len(text.Tokens))*uint64(unsafe.Sizeof(Token{})); allocated > kept*3/2 {
		t.Errorf("%d bytes allocated for %d of tokens", allocated, kept)
	}
}
