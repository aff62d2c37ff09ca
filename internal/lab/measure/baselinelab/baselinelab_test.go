package baselinelab

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestABaselineBlocksMoreThanTheModelAlone(t *testing.T) {
	var script strings.Builder
	for i := range 20 {
		fmt.Fprintf(&script, "SELECT id, total FROM orders WHERE customer_%c = 'ann' AND id > 7 ORDER BY total;\n", 'a'+i)
	}
	path := filepath.Join(t.TempDir(), "shop.sql")
	if err := os.WriteFile(path, []byte(script.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := Measure(t.Context(), &out, []string{path}, Options{Seed: 7, Attacks: 2000}); err != nil {
		t.Fatal(err)
	}
	row := regexp.MustCompile(`(?m)^all +(\d+) +(\d+) \S+ +(\d+) \S+ +(\d+) `).FindStringSubmatch(out.String())
	if row == nil {
		t.Fatal(out.String())
	}
	column := func(i int) int { n, _ := strconv.Atoi(row[i]); return n }
	shapes, byModel, byBoth, byAllowList := column(1), column(2), column(3), column(4)
	if byModel == 0 || byBoth <= byModel || byAllowList != shapes || !regexp.MustCompile(`as recorded +20 +0 `).MatchString(out.String()) {
		t.Error(out.String())
	}
}
