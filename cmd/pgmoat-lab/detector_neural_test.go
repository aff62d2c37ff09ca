package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

func TestANetworkTrainsToTheSameBytesAndIsMeasured(t *testing.T) {
	data, model := labelledCSV(t), filepath.Join(t.TempDir(), "mine.network")
	var files [2][]byte
	for i := range files {
		out, err := runDetector(t, "train", "--kind", "neural", "--only-data", "--data", data, "-o", model)
		if err != nil || !strings.Contains(out, "held-out loss") {
			t.Fatalf("%v\n%s", err, out)
		}
		if files[i], err = os.ReadFile(model); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("the same flags gave other bytes")
	}
	out, err := runDetector(t, "eval", "--json", "--model", model, data)
	var metrics trainer.Metrics
	if err != nil || json.Unmarshal([]byte(out), &metrics) != nil || *metrics.Accuracy != 1 {
		t.Errorf("%v\n%s", err, out)
	}
	for want, args := range map[string][]string{
		"choose forest or neural": {"train", "--kind", "lstm", "-o", model},
		"leave it out":            {"train", "--kind", "neural", "--features", "paper", "-o", model},
		"only a forest takes":     {"measure", "pair", "--model", model, data},
	} {
		if _, err := runDetector(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
}

func TestThePairIsComparedOnAFilesStatements(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.sql")
	if err := os.WriteFile(path, []byte("SELECT a FROM t WHERE b = 'x' AND c = 1;\nSELECT a FROM t WHERE b = 1 OR 1=1;\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := runDetector(t, "measure", "pair", path)
	if err != nil || !regexp.MustCompile(`honest shapes +2 +1 \(0\) +1 \(0\) +1 \(0\) +0\.00%`).MatchString(out) {
		t.Errorf("%v\n%s", err, out)
	}
}
