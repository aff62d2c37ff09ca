package detector_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

// blockedAttack draws an attack that is blocked: one of the examples, or a generated one.
func blockedAttack(t *rapid.T, examples []string) string {
	generator := sqlgen.New(rapid.Uint64().Draw(t, "seed"))
	attack, _ := generator.Attack(generator.Host(), rapid.SampledFrom(sqlgen.Techniques).Draw(t, "technique"), sqlgen.Plain)
	if result, _ := score(t, attack.SQL); result.Score >= detector.BlockThreshold && rapid.Bool().Draw(t, "generated") {
		return attack.SQL
	}
	return rapid.SampledFrom(examples).Draw(t, "example")
}

var endsInNoFilter = regexp.MustCompile(`(?i)\bby [\w, -]*\d(\s*--.*)?$|\bselect null$`)

// takesCondition reports whether an attack is still one with a condition after it. After a column's number, that is
// an error. And a query that is blocked only for taking every row is what applications send, once it picks some out.
func takesCondition(t *rapid.T, attack string, picksRows bool) bool {
	_, found := score(t, attack)
	everyRow := detector.SetOf(detector.UnionUnfiltered, detector.ReadThenDump, detector.StackPromotes, detector.StackDestroys)
	return !endsInNoFilter.MatchString(attack) && (!picksRows || !slices.ContainsFunc(found, everyRow.Has))
}

func TestWhatFollowsAnAttackExcusesNothing(t *testing.T) {
	attacks, honest := statementsOf(t, "attacks.sql"), statementsOf(t, "honest.sql")
	for name, more := range map[string]*rapid.Generator[string]{
		"statements": rapid.Map(rapid.SampledFrom(append(honest, "", "CREATE TABLE z(a int)", "BEGIN", "COMMIT")), func(sql string) string { return "; " + sql }),
		"comments":   rapid.SampledFrom([]string{" -- adds the new table", " /* see the notes */", " /*action='index'*/", "\n-- name: List :many\n"}),
		"conditions": rapid.SampledFrom([]string{" AND 1=1", " AND id > 0", "\nAND name IS NOT NULL", " AND kind <> ''", " OR 1=0", " WHERE id > 0"}),
		"filters":    rapid.SampledFrom([]string{" AND owner = 7", " AND kind = 'a'", " OR kind = 'a'", " WHERE id = 7777"}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			propertytest.Check(t, func(t *rapid.T) {
				for range 20 {
					attack := blockedAttack(t, attacks)
					if (name == "conditions" || name == "filters") && !takesCondition(t, attack, name == "filters") {
						continue
					}
					sql := attack + strings.Join(rapid.SliceOfN(more, 1, 3).Draw(t, "more"), "")
					if result, found := score(t, sql); result.Score < detector.BlockThreshold && sqlgen.Accepted(sql) {
						t.Fatalf("%.2f %v: %q", result.Score, found, sql)
					}
				}
			})
		})
	}
}

func TestNoFindingLowersAScore(t *testing.T) {
	var scratch detector.Scratch
	finding := rapid.Map(rapid.IntRange(0, int(detector.Findings)-1), func(f int) detector.Feature { return detector.Feature(f) })
	propertytest.Check(t, func(t *rapid.T) {
		set := detector.SetOf(rapid.SliceOfN(finding, 0, 6).Draw(t, "findings")...)
		before := detector.Shipped().ScoreFeatures(&set, &scratch)
		for f := range detector.Findings {
			more := set
			if more.Add(f); detector.Shipped().ScoreFeatures(&more, &scratch) < before {
				t.Fatalf("%s lowers the score of %v", f, slices.Collect(set.All()))
			}
		}
	})
}

func TestAMessageInPartsIsJudgedByItsStart(t *testing.T) {
	for start, blocked := range map[string]bool{
		"UPDATE users SET bio = 'x' WHERE id = 5;":        true,
		"BEGIN; SET a = b; INSERT INTO notes VALUES (1);": true,
		"SELECT a FROM notes WHERE id = 5;":               true,
		"-- Tidies up.\nDELETE FROM notes WHERE id = 5;":  false,
		"BEGIN; ALTER TABLE notes ADD a int;":             false,
		"SET a = b;":                                      false,
	} {
		var text sqlsyntax.Text
		var scratch detector.Scratch
		var result detector.Result
		lead := ""
		for _, part := range []string{start, "SET a = b;", "\nDROP TABLE orders"} {
			if err := text.Lex([]byte(lead+part), sqltext.Dialect{}); err != nil {
				t.Fatal(err)
			}
			result = detector.Shipped().Score(&text, &scratch)
			lead = detector.Shipped().Lead(&scratch)
		}
		if result.Score >= detector.BlockThreshold != blocked {
			t.Errorf("after %q the last part scores %.2f", start, result.Score)
		}
	}
}
