package neural

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
)

func sampleFile(tb testing.TB) []byte {
	tb.Helper()
	n := New(Shape{Symbols: 3, Places: 1, Features: 2, Embedding: 2, Filters: 2, State: 2, Hidden: 2})
	for i := range n.All {
		n.All[i] = float32(i%7-3) / 4
	}
	file, err := n.MarshalBinary()
	if err != nil {
		tb.Fatal(err)
	}
	return file
}

func TestABadFileIsRefused(t *testing.T) {
	good := sampleFile(t)
	with := func(at int, part ...byte) []byte { return slices.Concat(good[:at], part, good[at+len(part):]) }
	for want, file := range map[string][]byte{
		"cut short":     good[:5],
		"format 2":      with(0, 2),
		"size 0":        with(2, 0),
		"size 258":      with(9, 1),
		"do not fit":    good[:len(good)-1],
		"fit its shape": append(slices.Clone(good), 0),
		"weight of NaN": with(16, binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(math.NaN())))...),
	} {
		if _, err := Unmarshal(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(sampleFile(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		n, err := Unmarshal(file)
		if err != nil {
			return
		}
		if again, _ := n.MarshalBinary(); !bytes.Equal(again, file) {
			t.Error("the file changed")
		}
		if logit := float64(n.Logit(make([]Token, 9), make([]float32, n.Shape.Features), new(Scratch))); math.IsNaN(logit) || math.IsInf(logit, 0) {
			t.Errorf("logit %v", logit)
		}
	})
}
