package stmtfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestReadingAheadGivesTheSameRecordsAndError(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var text strings.Builder
	for i := range 10 * batchRecords {
		fmt.Fprintf(&text, `{"sql": "select\n%d%s", "plan": {"n": %[1]d}}`+"\n", i, strings.Repeat(" ", i%4000/3999*3*batchBytes))
	}
	text.WriteString("{\n")
	path := filepath.Join(t.TempDir(), "f.jsonl")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	want, _, fault := readAll(path, strings.NewReader(text.String()), Options{})
	want = append(want, fault.Error())
	for _, stopAt := range []int{1, 2 * batchRecords, len(want)} {
		r, err := Open(path, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for record, err := range r.RecordsAhead() {
			if err != nil {
				got = append(got, err.Error())
			} else if got = append(got, describe(record)); len(got) == stopAt {
				break
			}
		}
		if r.Close(); !slices.Equal(got, want[:stopAt]) {
			t.Errorf("the first %d records differ", stopAt)
		}
	}
}
