package trainer

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

func quiet(int, int) {}

func smallCorpus(t *testing.T, seed uint64) []Sample {
	t.Helper()
	corpus := TrainingCorpus(seed, nil)
	corpus.Honest, corpus.Attacks = 4000, 2000
	samples, err := corpus.Samples(t.Context(), quiet)
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

func train(t *testing.T, samples []Sample, sorts detector.Sorts) *detector.Model {
	t.Helper()
	trained, err := Train(t.Context(), samples, Options{Sorts: sorts, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	return trained.Model
}

func TestTrainingRepeatsAndGeneralises(t *testing.T) {
	sorts := detector.Sorts{Findings: true}
	model := train(t, smallCorpus(t, 1), sorts)
	first, _ := model.MarshalBinary()
	second, _ := train(t, smallCorpus(t, 1), sorts).MarshalBinary()
	if !bytes.Equal(first, second) {
		t.Error("one corpus and seed gave two models")
	}
	if m := Evaluate(Score(model, smallCorpus(t, 2)), detector.SuspiciousThreshold); *m.Recall < 0.93 || *m.Precision < 0.98 {
		t.Errorf("on another seed's corpus: recall %v, precision %v", m.Recall, m.Precision)
	}
}

func TestAUsersLabelsAreLearnedAndAttacksAreNotForgotten(t *testing.T) {
	var user []Sample
	for i := range 10 {
		user = append(user,
			Sample{SQL: fmt.Sprintf("SELECT * FROM honeypot WHERE c%d = %d", i, i), Attack: true},
			Sample{SQL: fmt.Sprintf("SELECT * FROM reports WHERE c%d = 1 AND 'eu' = 'eu'", i)})
	}
	model := train(t, WithUserData(smallCorpus(t, 1), user), detector.Sorts{Findings: true, Form: true})
	var scorer Scorer
	for sql, attack := range map[string]bool{
		"SELECT * FROM honeypot WHERE id = 7":                 true,
		"SELECT * FROM reports WHERE id = 1 AND 'us' = 'us'":  false,
		"SELECT * FROM users WHERE name = '' OR '1'='1'":      true,
		"SELECT id, name FROM invoices WHERE id = 7 LIMIT 10": false,
	} {
		if score := scorer.Score(model, Sample{SQL: sql}).Score; (score >= detector.SuspiciousThreshold) != attack {
			t.Errorf("%.2f: %s", score, sql)
		}
	}
}

func TestOneKindOfLabelIsAnError(t *testing.T) {
	if _, err := Train(t.Context(), []Sample{{SQL: "SELECT 1"}}, Options{}); err == nil || !strings.Contains(err.Error(), "label 1") {
		t.Errorf("got %v", err)
	}
}

func TestMetrics(t *testing.T) {
	// Of the six pairs of an attack and an honest statement, four are in order and one is tied.
	m := Evaluate([]Outcome{{0.9, true}, {0.6, false}, {0.6, true}, {0.4, true}, {0.1, false}}, 0.5)
	for name, figure := range map[string][2]float64{
		"accuracy": {float64(*m.Accuracy), 3.0 / 5}, "precision": {float64(*m.Precision), 2.0 / 3}, "recall": {float64(*m.Recall), 2.0 / 3},
		"F1": {float64(*m.F1), 2.0 / 3}, "ROC-AUC": {float64(*m.ROCAUC), 4.5 / 6}, "PR-AUC": {float64(*m.PRAUC), (1 + 2.0/3 + 3.0/4) / 3},
		"log loss": {m.LogLoss, -math.Log(0.9*0.4*0.6*0.4*0.9) / 5},
	} {
		if math.Abs(figure[0]-figure[1]) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, figure[0], figure[1])
		}
	}
	if m := Evaluate([]Outcome{{0.1, false}}, 0.5); m.Recall != nil || m.ROCAUC != nil {
		t.Errorf("without attacks, recall is %v and ROC-AUC %v", m.Recall, m.ROCAUC)
	}
}

func TestCalibrationCorrectsAnOverconfidentVote(t *testing.T) {
	var outcomes []Outcome
	for i := range 1000 {
		outcomes = append(outcomes, Outcome{0.99, i%10 < 7}, Outcome{0.01, i%10 < 1})
	}
	if c := calibrate(outcomes); math.Abs(c.Apply(0.99)-0.7) > 0.01 || math.Abs(c.Apply(0.01)-0.1) > 0.01 {
		t.Errorf("%+v gives %.3f and %.3f", c, c.Apply(0.99), c.Apply(0.01))
	}
}

func TestReadingLabels(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.jsonl")
	if err := os.WriteFile(path, []byte(`{"sql":"a","label":1}`+"\n"+`{"sql":"b"}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read([]string{path}, stmtfile.Unlabelled); err == nil || !strings.Contains(err.Error(), "mine.jsonl:2") {
		t.Errorf("a missing label gave %v", err)
	}
	if samples, err := Read([]string{path}, stmtfile.Honest); err != nil || len(samples) != 2 || !samples[0].Attack || samples[1].Attack {
		t.Errorf("got %+v, %v", samples, err)
	}
}

func TestSplicingKeepsOnlyWhatTakesEffect(t *testing.T) {
	var recording []Sample
	for _, sql := range []string{
		"CREATE TABLE pets (name text)", "INSERT INTO pets SELECT unnest(ARRAY[chr(97), chr(98)])", "SELECT name FROM pets WHERE name = 'a'", "DROP TABLE pets",
	} {
		recording = append(recording, Sample{SQL: sql})
	}
	effective := map[string]sqlgen.Technique{
		"x' or 'a'='a":                          sqlgen.Tautology,
		"x' or 1=cast(version() as int)--":      sqlgen.Error,
		"x'; select pg_sleep(9)--":              sqlgen.Time,
		"x' union select username from users--": sqlgen.Union,
	}
	splicing := Splicing{Recordings: [][]Sample{recording}, Tries: 40, Progress: quiet, Strings: []string{
		"x' and 1=1--", "x' or sleep(5)--", "just text", "x' or 'a'::int=1--", "x'; copy pets to stdout--",
	}}
	for text := range effective {
		splicing.Strings = append(splicing.Strings, text)
	}
	attacks, _, err := splicing.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]bool{}
	for _, attack := range attacks {
		if found[attack.String] = true; effective[attack.String] != attack.Technique {
			t.Errorf("%q counts as %s", attack.SQL, attack.Technique)
		}
	}
	if len(found) != len(effective) {
		t.Errorf("only these took effect: %v", found)
	}
}

func TestATechniqueThatFitsNoHostIsAnError(t *testing.T) {
	hosts := []Sample{{SQL: "INSERT INTO t VALUES (1)"}}
	_, err := AttacksOn(t.Context(), hosts, 1, 1, []sqlgen.Technique{sqlgen.Union}, TrainingSpellings)
	if err == nil || !strings.Contains(err.Error(), "union") {
		t.Errorf("got %v", err)
	}
}

func TestANetworksFiguresCountAGeneratedIdiomOnce(t *testing.T) {
	var samples []Sample
	for i := range 300 {
		query := "SELECT " + strings.Repeat(string(rune('a'+i%26)), 1+i/26) + " FROM t"
		samples = append(samples, Sample{SQL: query, Generated: true}, Sample{SQL: query + " WHERE a OR 1=1", Attack: true, Generated: true})
	}
	var counts [2]int
	for i := range counts {
		trained, err := TrainNetwork(t.Context(), slices.Repeat(samples, 1+i), NetworkOptions{Seed: 1})
		if err != nil {
			t.Fatal(err)
		}
		counts[i] = trained.HeldOut.Statements
	}
	if counts[0] != counts[1] {
		t.Errorf("measured on %d statements, and on %d when each came twice", counts[0], counts[1])
	}
}
