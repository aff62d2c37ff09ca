package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoCommandWritesOverItsOwnFiles(t *testing.T) {
	data, dir := labelledCSV(t), t.TempDir()
	link, fresh := filepath.Join(dir, "link.csv"), filepath.Join(dir, "fresh")
	if err := os.Symlink(data, link); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"detector", "train", "--only-data", "--data", link, "-o", data},
		{"detector", "train", "--recording", data, "-o", data},
		{"detector", "eval", "--html", data, data},
		{"detector", "eval", "--model", fresh, "--html", fresh, data},
		{"timing", "train", "-o", data, data},
		{"timing", "eval", "--plot", data, data},
		{"timing", "calibrate", "--url", "host=" + dir, "-o", fresh, "--save", fresh},
	} {
		root := newRootCommand()
		root.SetArgs(args)
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "would replace") {
			t.Errorf("%v: got %v", args, err)
		}
	}
}
