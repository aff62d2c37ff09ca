package detector

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"
	"testing"
)

// resealed returns the shipped model with a change to its header and a checksum to match.
func resealed(old, replacement string) []byte {
	file := bytes.Replace(shippedFile[:len(shippedFile)-sha256.Size], []byte(old), []byte(replacement), 1)
	sum := sha256.Sum256(file)
	return append(file, sum[:]...)
}

func TestBadModelFilesAreRefused(t *testing.T) {
	flipped := slices.Clone(shippedFile)
	flipped[len(flipped)/2] ^= 1
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":             {nil, "not a detector model"},
		"another file":      {[]byte("rules: []"), "not a detector model"},
		"only its first":    {[]byte(magic), "damaged"},
		"cut short":         {shippedFile[:len(shippedFile)-1], "damaged"},
		"one bit flipped":   {flipped, "damaged"},
		"a later format":    {resealed(`"version":1`, `"version":2`), "format 2"},
		"another kind":      {resealed(`"forest"`, `"oracle"`), `"oracle"`},
		"unknown feature":   {resealed(`"or_true"`, `"or_else"`), `"or_else"`},
		"a feature twice":   {resealed(`"or_bare"`, `"or_true"`), `"or_true"`},
		"a feature too few": {resealed(`"or_true",`, ``), "does not match"},
	} {
		if _, err := Unmarshal(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTheShippedModelWeighsEveryFinding(t *testing.T) {
	for f := range Findings {
		if fixed := f == Unterminated || f == TooDeep; (Shipped().columns[f] < 0) != fixed {
			t.Errorf("%s: run `make model`, after teaching the generator to produce it", f)
		}
	}
	if sorts, notice := Shipped().Sorts(), Shipped().Notice(); sorts != (Sorts{Findings: true}) || notice != "" {
		t.Errorf("it reads %+v. %s", sorts, notice)
	}
}

func TestFeatureNamesAreDistinct(t *testing.T) {
	seen := map[string]bool{"": true}
	for f := range Features {
		if seen[f.String()] || f.Meaning() == "" {
			t.Errorf("feature %d is named %q and means %q", f, f, f.Meaning())
		}
		seen[f.String()] = true
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(`"version":1`, `"version":1`)
	f.Add(`"slope":`, `"slope":-`)
	f.Fuzz(func(t *testing.T, old, replacement string) {
		if model, err := Unmarshal(resealed(old, replacement)); err == nil && !(model.blank >= 0 && model.blank <= 1) {
			t.Errorf("an accepted model scores %v", model.blank)
		}
	})
}
