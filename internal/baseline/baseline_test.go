package baseline

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func setOf(entries ...Entry) *Set {
	s := new(Set)
	for _, e := range entries {
		s.Observe(e)
	}
	return s
}

// version1 must open in every later release.
const version1 = preamble + `version: 1
roles:
  "*":
    known:
      8fd2bd6f0f1a8d0b4d2c3d5a6e7f8091: ~
  "app":
    known:
      KNOWN: "select \"A\" from t where b = ?"
    flagged:
      FLAGGED: {why: "score 0.99", shape: "select a from t where b = ? or ? = ? {true}"}
`

func TestFileFormat(t *testing.T) {
	known, flagged := entry("app", `select "A" from t where b = 'secret'`, ""), entry("app", "select a from t where b = 1 or 1=1", "score 0.99")
	text := strings.NewReplacer("KNOWN", known.ID.String(), "FLAGGED", flagged.ID.String()).Replace(version1)
	s, err := Parse("b", []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")))
	if err != nil || string(s.Marshal()) != text {
		t.Fatalf("got %v, %v", s, err)
	}
	x := NewIndex(s)
	if !x.Role("app").Knows(known.ID) || !x.Role("").Knows(known.ID) || x.Role("other").Knows(known.ID) || x.Role("app").Knows(flagged.ID) {
		t.Error("a shape is trusted for the wrong role, or while flagged")
	}
	accepted, err := Parse("b", []byte(strings.Replace(text, "    flagged:\n", "", 1)))
	if err != nil || !NewIndex(accepted).Role("app").Knows(flagged.ID) {
		t.Errorf("a line moved under known is not trusted: %v", err)
	}
}

func TestPingsAndRollbacksAreAlwaysKnown(t *testing.T) {
	for _, sql := range []string{"-- ping", ";", "ROLLBACK", "ROLLBACK TO SAVEPOINT s1"} {
		if !NewIndex(new(Set)).Role("app").Knows(entry("", sql, "").ID) {
			t.Errorf("%s is unknown", sql)
		}
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	const role = "version: 1\nroles:\n  app:\n"
	for text, want := range map[string]string{
		"":                              "b: the baseline is empty",
		"roles: {}":                     "b:1: not a baseline",
		"version: 2\nnew: 1":            "format version 2",
		"version: 1\nrules: []":         "b:2: unknown key \"rules\"",
		"a: [":                          "b: not a baseline",
		role + "    knwon:\n":           "b:4: unknown key \"knwon\"",
		role + "    known: [a]":         "b:4: expected `key: value` pairs",
		role + "    known:\n      a: b": "b:5: \"a\" is not a shape id",
		role + "    known:\n      " + strings.Repeat("0", 32) + ": select ?": "b:5: the shape does not match its id",
	} {
		if _, err := Parse("b", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestMergingLosesNothingInAnyOrder(t *testing.T) {
	sets := rapid.Custom(func(t *rapid.T) *Set {
		return setOf(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Entry {
			sql := rapid.OneOf(rapid.SampledFrom([]string{"select 1", strings.Repeat("a ", maxShapeBytes)}), rapid.String()).Draw(t, "sql")
			return entry(rapid.SampledFrom([]string{"", "app", "null", "a: \"b\"\n\x1b"}).Draw(t, "role"), sql, rapid.SampledFrom([]string{"", "why"}).Draw(t, "flag"))
		}), 1, 5).Draw(t, "entries")...)
	})
	propertytest.Check(t, func(t *rapid.T) {
		a, b := sets.Draw(t, "a"), sets.Draw(t, "b")
		copied, err := Parse("b", a.Marshal())
		if err != nil || !reflect.DeepEqual(copied, a) {
			t.Fatalf("%v\n%s", err, a.Marshal())
		}
		copied.Merge(b)
		if b.Merge(a); !bytes.Equal(copied.Marshal(), b.Marshal()) || b.Merge(a) {
			t.Fatalf("got\n%s\nand\n%s", copied.Marshal(), b.Marshal())
		}
	})
}

func TestLearnersShareAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "b.yaml")
	var wg sync.WaitGroup
	for instance := range 4 {
		wg.Go(func() {
			l, err := NewLearner(path)
			for i := 0; i < 5 && err == nil; i++ {
				l.Observe(entry("app", fmt.Sprintf("table t%d_%d", instance, i), ""))
				err = l.Save()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if s, err := Load(path); err != nil || s.Len() != 20 {
		t.Fatalf("got %v, %v", s, err)
	}
}

func TestLearnerKeepsWhatItCouldNotSave(t *testing.T) {
	path := filepath.Join(t.TempDir(), "b.yaml")
	l, err := NewLearner(path)
	if err != nil {
		t.Fatal(err)
	}
	e := entry("app", "table a", "")
	l.Observe(e)
	if n := testing.AllocsPerRun(10, func() { l.Observe(e) }); n != 0 {
		t.Errorf("%v allocations for a shape seen before", n)
	}
	l.Observe(entry("app", "table a", "scored high once"))
	if err := os.WriteFile(path, []byte("<<<<<<< a merge conflict"), 0o600); err != nil || l.Save() == nil {
		t.Fatalf("a damaged file was overwritten: %v", err)
	}
	if err := os.Remove(path); err != nil || l.Save() != nil {
		t.Fatal("could not save again")
	}
	if s, err := Load(path); err != nil || s.entries[key{"app", e.ID}].Flag == "" {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestLearnerIsBounded(t *testing.T) {
	l, err := NewLearner(filepath.Join(t.TempDir(), "b.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for i := range MaxLearned + 3 {
		l.Observe(Entry{ID: [16]byte{byte(i), byte(i >> 8), byte(i >> 16)}})
	}
	if l.unsaved.Len() != MaxLearned || l.Dropped() != 3 {
		t.Errorf("kept %d, dropped %d", l.unsaved.Len(), l.Dropped())
	}
}

func FuzzParse(f *testing.F) {
	f.Add(setOf(entry("app", "select a = 1", ""), entry("", "select 2", "why")).Marshal())
	f.Fuzz(func(t *testing.T, text []byte) {
		if s, err := Parse("b", text); err == nil {
			if again, err := Parse("b", s.Marshal()); err != nil || again.Len() != NewIndex(again).Len()+flaggedIn(s) {
				t.Fatalf("%v\n%s", err, s.Marshal())
			}
		}
	})
}

func flaggedIn(s *Set) (n int) {
	for e := range s.All() {
		n += min(len(e.Flag), 1)
	}
	return n
}
