package explain_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/explain"
)

func TestTheManualGivesTheConsolesFigures(t *testing.T) {
	manual, err := os.ReadFile("../../docs/measurements.md")
	if err != nil {
		t.Fatal(err)
	}
	var figures explain.Figures
	if file, err := os.ReadFile("figures.json"); err != nil || json.Unmarshal(file, &figures) != nil {
		t.Fatalf("figures.json cannot be read: %v", err)
	}
	for _, row := range figures.Tables[0].Rows[:2] {
		if want := `"` + row.Name + `" | ` + row.Text; !strings.Contains(string(manual), want) {
			t.Errorf("docs/measurements.md should say: %s", want)
		}
	}
}
