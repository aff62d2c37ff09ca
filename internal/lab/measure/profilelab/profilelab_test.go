package profilelab

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestBothMeasurements(t *testing.T) {
	const template = "SELECT id FROM staff WHERE team = 1 AND name = '{}'"
	var traffic, out strings.Builder
	for i := range 30 {
		fmt.Fprintf(&traffic, "{\"sql\": %q}\n", strings.Replace(template, "{}", fmt.Sprint(i), 1))
	}
	fmt.Fprintf(&traffic, "{\"sql\": %q}\n", strings.Replace(template, "{}", "x' OR city = 'y", 1))
	dir := t.TempDir()
	for name, text := range map[string]string{
		"traffic.jsonl": traffic.String(),
		"sites.jsonl":   `{"position": "value", "template": "` + template + `", "honest": ["a", "b", "c"], "probe": "a'", "attacks": [{"input": "x' OR city = 'y"}, {"input": "x' AND city = 'y"}]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Attacks(&out, filepath.Join(dir, "sites.jsonl"), false); err != nil {
		t.Fatal(err)
	}
	if err := Replay(&out, []string{filepath.Join(dir, "traffic.jsonl")}, false); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`(?s)alone +0 of 2.*statement +1 of 2.*quote +2 of 2.*0 of 6.*\nall +1 of 2 \S+ +1 of 2 \S+ +0 of 2`).MatchString(out.String()) {
		t.Error(out.String())
	}
}
