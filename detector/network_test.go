package detector_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func scoreWith(t *testing.T, model *detector.Model, sql string) detector.Result {
	t.Helper()
	var text sqlsyntax.Text
	if err := text.Lex([]byte(sql), sqltext.Dialect{}); err != nil {
		t.Fatal(err)
	}
	return model.Score(&text, new(detector.Scratch))
}

func TestASecondOpinionExcusesNothingAndPassesNearlyAllLookalikes(t *testing.T) {
	pair, err := detector.Shipped().WithSecondOpinion(detector.ShippedNetwork())
	if err != nil {
		t.Fatal(err)
	}
	for _, sql := range statementsOf(t, "attacks.sql") {
		if alone, _ := score(t, sql); scoreWith(t, pair, sql) != alone {
			t.Errorf("the forest's verdict changed: %s", sql)
		}
	}
	// The pair does raise false alarms, which is why it is not the default.
	honest := statementsOf(t, "honest.sql")
	mostAlarms := len(honest) / 75
	alarms := slices.DeleteFunc(honest, func(sql string) bool {
		return scoreWith(t, pair, sql).Score < detector.SuspiciousThreshold
	})
	if len(alarms) > mostAlarms {
		t.Errorf("false alarms:\n%s", strings.Join(alarms, "\n"))
	}
}

func TestCaseSpacingAndCommentsChangeNoScoreOfTheNetwork(t *testing.T) {
	generator := sqlgen.New(1)
	for _, sql := range slices.Concat(statementsOf(t, "attacks.sql"), statementsOf(t, "honest.sql")) {
		want := scoreWith(t, detector.ShippedNetwork(), sql).Score
		_, findings := score(t, sql)
		code, _, _ := strings.Cut(sql, "--")
		for _, spelling := range []sqlgen.Spelling{sqlgen.MixedCase, sqlgen.Spacing, sqlgen.Comments, sqlgen.Padding} {
			spelled := generator.Respell(sql, 0, len(code), spelling)
			// The network is also given the findings, a few of which do depend on comments.
			_, found := score(t, spelled)
			if got := scoreWith(t, detector.ShippedNetwork(), spelled).Score; got != want && sqlgen.Accepted(spelled) && slices.Equal(found, findings) {
				t.Errorf("%s: %v became %v: %q", spelling, want, got, spelled)
			}
		}
	}
}

func TestScrambledStatementsAreReadByTheNetwork(t *testing.T) {
	statements, random := slices.Concat(statementsOf(t, "attacks.sql"), statementsOf(t, "honest.sql")), rand.New(rand.NewPCG(1, 1))
	pieces := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ", ".", " . ", "::", " :: ").Replace(strings.Join(statements, " ; ")))
	var text sqlsyntax.Text
	var scratch detector.Scratch
	for range 10_000 {
		var sql []byte
		for range random.IntN(5) {
			from := random.IntN(len(pieces) - 8)
			sql = append(sql, strings.Join(pieces[from:from+1+random.IntN(8)], " ")+" "...)
		}
		if err := text.Lex(sql, sqltext.Dialect{}); err != nil {
			t.Fatal(err)
		}
		if r := detector.ShippedNetwork().Score(&text, &scratch); !(r.Score >= 0 && r.Score <= 1) || r.Span.Start > r.Span.End || r.Span.End > len(sql) {
			t.Fatalf("%+v: %s", r, sql)
		}
	}
}
