package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/pgmoat/pgmoat/"

// dependencies returns all that a package imports, directly or not. Ours come without the module's path.
func dependencies(t *testing.T, name string) (ours, others []string) {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{join .Deps " "}}`, module+name).Output()
	if err != nil {
		t.Fatalf("go list %s: %v", name, err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if short, found := strings.CutPrefix(path, module); found {
			ours = append(ours, short)
		} else {
			others = append(others, path)
		}
	}
	return ours, others
}

// The compiler forbids cycles, which keeps the packages above these in order.
func TestImportsPointOneWay(t *testing.T) {
	for name, allowed := range map[string][]string{
		"proxy":              nil,
		"forest":             nil,
		"internal/neural":    nil,
		"internal/sqltext":   nil,
		"internal/sqlsyntax": {"internal/sqltext"},
		"policy":             {"internal/sqltext"},
		"timing":             {"internal/sqltext", "forest"},
		"detector":           {"internal/sqltext", "internal/sqlsyntax", "forest", "internal/neural"},
	} {
		ours, _ := dependencies(t, name)
		for _, imported := range ours {
			if !slices.Contains(allowed, imported) {
				t.Errorf("%s depends on %s", name, imported)
			}
		}
	}
}

func TestTheFirewallHoldsNothingOfTheLab(t *testing.T) {
	lab := []string{"testing", "gonum.org/v1/gonum/mat", "github.com/schollz/progressbar/v3"}
	for _, imported := range slices.Concat(dependencies(t, "cmd/pgmoat")) {
		if slices.Contains(lab, imported) || strings.HasPrefix(imported, "internal/lab/") || strings.HasPrefix(imported, "internal/testkit/") {
			t.Errorf("pgmoat depends on %s", imported)
		}
	}
}
