package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

func runDetector(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := newRootCommand()
	root.SetArgs(append([]string{"detector"}, args...))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

// labelledCSV writes statements whose label only a model trained on them can tell.
func labelledCSV(t *testing.T) string {
	t.Helper()
	rows := []byte("Query,Label\n")
	for i := range 300 {
		name := strings.Repeat(string(rune('a'+i%26)), 1+i/26)
		rows = fmt.Appendf(rows, "select %s from t,0\nselect %[1]s from t limit 1,1\n", name)
	}
	path := filepath.Join(t.TempDir(), "mine.csv")
	if err := os.WriteFile(path, rows, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDetectorTrainsOnAUsersDataAlone(t *testing.T) {
	data, model := labelledCSV(t), filepath.Join(t.TempDir(), "mine.model")
	for _, features := range []string{"pgmoat", "paper"} {
		out, err := runDetector(t, "train", "--only-data", "--data", data, "--features", features, "-o", model)
		if err != nil || !strings.Contains(out, "Confusion matrix") {
			t.Fatalf("%s: %v\n%s", features, err, out)
		}
		out, err = runDetector(t, "eval", "--json", "--model", model, data)
		var metrics trainer.Metrics
		if err != nil || json.Unmarshal([]byte(out), &metrics) != nil || *metrics.Accuracy != 1 {
			t.Errorf("%s: %v\n%s", features, err, out)
		}
	}
	if out, err := runDetector(t, "eval", data); err != nil || !strings.Contains(out, "accuracy   50.00%") {
		t.Errorf("the built-in model: %v\n%s", err, out)
	}
}

func TestDetectorErrorsNameTheirRemedy(t *testing.T) {
	data, model := labelledCSV(t), filepath.Join(t.TempDir(), "m")
	for want, args := range map[string][]string{
		"with -o":                             {"train"},
		"add --data":                          {"train", "--only-data", "-o", model},
		"choose pgmoat":                       {"train", "--features", "x", "-o", model},
		"cannot write":                        {"train", "-o", filepath.Join(model, "missing", "m")},
		"it is a folder":                      {"train", "-o", t.TempDir()},
		"write --data before each file":       {"train", "-o", model, data},
		"--unlabelled labels":                 {"train", "--unlabelled", "honest", "-o", model},
		"--format describes":                  {"train", "--format", "csv", "-o", model},
		"not a JSON object":                   {"eval", "--format", "json", data},
		"mine.csv: not a detector model":      {"eval", "--model", data, data},
		"give a score from 0 to 1":            {"eval", "--threshold", "80", data},
		"choose honest or attack":             {"eval", "--unlabelled", "x", data},
		"choose both, open or sealed":         {"measure", "honest", "--half", "x", data},
		"give the paper's own file of vector": {"measure", "paper", data, data},
	} {
		if _, err := runDetector(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
}
