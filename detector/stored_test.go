package detector_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

// The files of testdata/v1/detector were trained, with --only-data, and scored by the
// first release. They stand for users' models, so they are never made again.
func TestModelsOfTheFirstReleaseScoreAsTheyDid(t *testing.T) {
	read := func(name string) []byte {
		file, err := os.ReadFile("../testdata/v1/detector/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	var cases []struct {
		SQL    string
		Scores map[string]float64
	}
	if err := json.Unmarshal(read("scores.json"), &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	var scorer trainer.Scorer
	for _, name := range []string{"findings.model", "form.model", "own.network"} {
		model, err := detector.Unmarshal(read(name))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if notice := model.Notice(); !strings.Contains(notice, "train it again") || !strings.Contains(notice, "stack_left_open") {
			t.Errorf("%s gives the notice %q", name, notice)
		}
		for _, c := range cases {
			const tolerance = 0.002
			// An attack may score higher, now that findings have been merged.
			got := scorer.Score(model, trainer.Sample{SQL: c.SQL}).Score
			if got < c.Scores[name]-tolerance || got > c.Scores[name]+tolerance && len(scorer.Findings()) == 0 {
				t.Errorf("%s scores %.3f, and once scored %.3f: %s", name, got, c.Scores[name], c.SQL)
			}
		}
	}
}
