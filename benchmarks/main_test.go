package main

import (
	"io"
	"regexp"
	"strings"
	"testing"
)

func TestRowsHaveFourFieldsAndNameGeneratedStatements(t *testing.T) {
	var out strings.Builder
	if err := measure([]string{"-only", "logs,inspection", "-log-size", "1000000", "-seconds", "0"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`^([^\t\n]+ \(generated statements\)\t[^\t\n]+\t[\d.]+x, [^\t\n]+\t(met|missed)\n){6}$`).MatchString(out.String()) {
		t.Errorf("printed:\n%s", &out)
	}
}

func TestMistakesNameTheirFlag(t *testing.T) {
	for flag, value := range map[string]string{"-only": "forests", "-traffic": t.TempDir(), "-log-size": "0"} {
		if err := measure([]string{flag, value}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s %s: %v", flag, value, err)
		}
	}
}
