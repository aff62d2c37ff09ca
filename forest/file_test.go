package forest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"strings"
	"testing"
)

func seal(body string) []byte {
	file := []byte(magic + body)
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file))
}

// Version 1 spelled out, so that no change to the writer can take the reader with it.
const (
	one, two    = "\x00\x00\x80\x3f", "\x00\x00\x00\x40"
	oneTree     = "\x01" + "\x02\x01\x01" // version; width 2, one member of one tree
	leafOfOne   = "\x00" + one + "\x05"
	leafOfTwo   = "\x00" + two + "\x05"
	versionOne  = oneTree + "\x04" + one + leafOfOne + leafOfTwo // 2 if x[1] < -1, else 1
	notANumber  = "\x00\x00\xc0\x7f"
	negativeOne = "\x00\x00\x80\xbf"
)

func TestVersionOneStillOpens(t *testing.T) {
	f, err := Unmarshal(seal(versionOne))
	if err != nil {
		t.Fatal(err)
	}
	if near, far := f.Score([]float32{9, -1}), f.Score([]float32{0, -1.5}); near != 1 || far != 2 {
		t.Errorf("got %v and %v, want 1 and 2", near, far)
	}
}

func TestFileKeepsScoresAndBytes(t *testing.T) {
	data := generate(1, 300, 5, friedman)
	f := mustBoost(t, data, BoostOptions{Members: 2, Options: Options{Trees: 5, MaxDepth: 9, RowShare: 0.9}})
	read, err := Unmarshal(fileOf(t, f))
	if err != nil {
		t.Fatal(err)
	}
	if meanError(read, data) != meanError(f, data) || !bytes.Equal(fileOf(t, read), fileOf(t, f)) {
		t.Error("the forest changed on its way through a file")
	}
}

func TestAnyFlippedBitOrCutIsRefused(t *testing.T) {
	file := fileOf(t, mustTrain(t, generate(1, 20, 5, friedman), Options{Trees: 2}))
	for i := range file {
		altered := bytes.Clone(file)
		altered[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{altered, file[:i]} {
			if _, err := Unmarshal(damaged); err == nil || i >= len(magic) && !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d gave %v", i, err)
			}
		}
	}
}

func TestInconsistentFilesAreNamed(t *testing.T) {
	for want, body := range map[string]string{
		"format version 3":    "\x03",
		"a width is missing":  "\x01\x00",
		"outside 0 to 4":      oneTree + "\x05" + one + leafOfOne + leafOfTwo,
		"limit is negative":   oneTree + "\x01" + negativeOne + leafOfOne + leafOfTwo,
		"not finite":          oneTree + "\x00" + notANumber + "\x05",
		"ends inside a tree":  oneTree + "\x00\x00",
		"1 bytes follow":      versionOne + "\x00",
		"256 levels":          oneTree + strings.Repeat("\x01"+one, 1000),
		"not make members of": "\x01\x02\x02\x01" + leafOfOne,
	} {
		if _, err := Unmarshal(seal(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzUnmarshal seals its input, so that it gets past the checksum.
func FuzzUnmarshal(f *testing.F) {
	f.Add(versionOne, float32(-2))
	file := fileOf(f, mustTrain(f, generate(1, 120, 5, friedman), Options{Trees: 1}))
	f.Add(string(file[len(magic):len(file)-crc32.Size]), float32(0.1))
	f.Fuzz(func(t *testing.T, body string, value float32) {
		forest, err := Unmarshal(seal(body))
		if err != nil || math.IsNaN(float64(value)) {
			return
		}
		x := make([]float32, forest.Width())
		for i := range x {
			x[i] = value
		}
		if got, want := forest.Score(x), forest.Plain().Score(x); got != want {
			t.Errorf("Score = %v, a plain walk gives %v", got, want)
		}
	})
}
