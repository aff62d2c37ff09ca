package detector_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

type fataler interface{ Fatal(args ...any) }

func score(t fataler, sql string) (detector.Result, []detector.Feature) {
	var text sqlsyntax.Text
	var scratch detector.Scratch
	if err := text.Lex([]byte(sql), sqltext.Dialect{}); err != nil {
		t.Fatal(err)
	}
	result := detector.Shipped().Score(&text, &scratch)
	return result, slices.Collect(scratch.Evidence().All())
}

func statementsOf(tb testing.TB, name string) (statements []string) {
	tb.Helper()
	file, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	for line := range strings.SplitSeq(string(file), "\n") {
		if line != "" && line[0] != '#' {
			statements = append(statements, strings.ReplaceAll(line, `\n`, "\n"))
		}
	}
	return statements
}

func TestAttacksAreBlocked(t *testing.T) {
	for _, sql := range statementsOf(t, "attacks.sql") {
		if result, found := score(t, sql); result.Score < detector.BlockThreshold || result.Reason == "" || !sqlgen.Accepted(sql) {
			t.Errorf("%.2f %v, accepted by the grammar %v: %s", result.Score, found, sqlgen.Accepted(sql), sql)
		}
	}
}

func TestHonestLookalikesPass(t *testing.T) {
	for _, sql := range statementsOf(t, "honest.sql") {
		if result, found := score(t, sql); result.Score >= detector.SuspiciousThreshold || !sqlgen.Accepted(sql) {
			t.Errorf("%.2f %v, accepted by the grammar %v: %s", result.Score, found, sqlgen.Accepted(sql), sql)
		}
	}
}

// typed holds, for each placeholder of testdata/templates.sql, the honest values that come closest to an attack.
var typed = map[string][]string{
	"{s}": {"", "a", "All", "bob", "%", "_", "-1", "0", " ", "password"},
	"{t}": {"", "a", "bob"},
	"{n}": {"0", "1", "-1", "7", "5739", "2000000"},
	"{m}": {"0", "1", "7", "5738", "5739"},
	"{v}": {"NULL", "''", "'bob'", "7"},
	"{b}": {"true", "false"},
}

// filled returns the template with each combination of values.
func filled(template string) (statements []string) {
	before, _, found := strings.Cut(template, "}")
	if !found {
		return []string{template}
	}
	placeholder := before[strings.LastIndex(before, "{"):] + "}"
	for _, value := range typed[placeholder] {
		statements = append(statements, filled(strings.ReplaceAll(template, placeholder, value))...)
	}
	return statements
}

func TestTemplatesPassWhateverIsTyped(t *testing.T) {
	for _, template := range statementsOf(t, "templates.sql") {
		statements := filled(template)
		if !slices.ContainsFunc(statements, sqlgen.Accepted) {
			t.Errorf("the grammar accepts no filling of %s", template)
		}
		for _, sql := range statements {
			if result, found := score(t, sql); result.Score >= detector.SuspiciousThreshold {
				t.Errorf("%.2f %v: %s", result.Score, found, sql)
			}
		}
	}
}

func TestSpellingHidesNoAttack(t *testing.T) {
	generator := sqlgen.New(1)
	for _, sql := range statementsOf(t, "attacks.sql") {
		// The text up to the first value is the application's too.
		start := 0
		if points := sqlgen.Points(sql); len(points) > 0 {
			start = min(points[0].End+1, len(sql))
		}
		// What a comment cuts off is the application's text, which an attacker cannot respell.
		end := len(sql)
		if comment := strings.Index(sql, "--"); comment >= 0 {
			end = comment
		}
		for _, spelling := range sqlgen.Spellings {
			spelled := generator.Respell(sql, min(start, end), end, spelling)
			if got, found := score(t, spelled); sqlgen.Accepted(spelled) && got.Score < detector.BlockThreshold {
				t.Errorf("%s: %.2f %v: %q", spelling, got.Score, found, spelled)
			}
		}
	}
}

func TestPaddingHidesNothing(t *testing.T) {
	const many = 50_000
	const host = "SELECT a FROM t WHERE id = 1"
	for name, sql := range map[string]string{
		"conditions":    host + strings.Repeat(" AND b = 2", many) + " OR 1=1",
		"idioms":        host + strings.Repeat(" AND 1=1 OR 1=0 OR ($1 IS NULL AND b = 2)", many) + " OR 1=1",
		"list":          host + " OR 7 IN (" + strings.Repeat("1, ", many) + "7, 1)",
		"comment":       host + " OR /*" + strings.Repeat("a ", many) + "*/ 1=1",
		"brackets":      host + " OR " + strings.Repeat("(", 2000) + "1=1" + strings.Repeat(")", 2000),
		"more brackets": host + " OR " + strings.Repeat("(", many) + "1=1" + strings.Repeat(")", many),
		"negations":     host + " OR " + strings.Repeat("NOT NOT ", 1000) + "true",
		"sum":           host + " OR 0 < 1" + strings.Repeat("+1", many),
		"casts":         host + " OR 1 = 1" + strings.Repeat("::int", many),
		"columns":       host + " UNION SELECT " + strings.Repeat("NULL, ", many) + "password, 1 FROM users",
		"statements":    host + strings.Repeat("; SELECT 1", many) + "; DROP TABLE users;",
		"dumps":         host + strings.Repeat(" AND b = 2", many) + strings.Repeat("; SELECT * FROM u", many) + "; DROP TABLE u",
		"searches":      host + " AND b = '" + strings.Repeat("a", 20*many) + "' UNION SELECT c FROM u WHERE " + strings.Repeat("d LIKE 'x%' AND ", many) + "e",
		"filler":        host + " -- " + strings.Repeat("or', ) ", many) + " AND owner = 3",
		"code strings":  "SELECT " + nestedQueries(8),
		"truncation":    "SELECT a FROM t WHERE name = 'admin'--" + strings.Repeat(" a", many) + "' AND password = 'x'",
	} {
		if result, found := score(t, sql); result.Score < detector.BlockThreshold {
			t.Errorf("%s: %.2f %v", name, result.Score, found)
		}
	}
}

func nestedQueries(depth int) string {
	if depth == 0 {
		return "1"
	}
	return "query_to_xml('SELECT " + strings.ReplaceAll(nestedQueries(depth-1), "'", "''") + "', true, true, '')"
}

func TestTextInAStringIsNeverAnAttack(t *testing.T) {
	attacks := statementsOf(t, "attacks.sql")
	propertytest.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.SampledFrom(attacks), rapid.SampledFrom(typed["{s}"]), rapid.StringMatching(`[ -~]*`)).Draw(t, "text")
		host := sqlgen.New(rapid.Uint64().Draw(t, "seed")).Host()
		for _, point := range sqlgen.Points(host) {
			sql := point.Splice(host, strings.ReplaceAll(text, "'", "''"))
			if result, found := score(t, sql); point.Kind == sqlgen.InString && result.Score >= detector.SuspiciousThreshold {
				t.Fatalf("%.2f %v: %s", result.Score, found, sql)
			}
		}
	})
}

func TestSpanOverlapsTheInjection(t *testing.T) {
	generator := sqlgen.New(99)
	blocked, overlapping := 0, 0
	for i := range 2000 {
		attack, ok := generator.Attack(generator.Host(), sqlgen.Techniques[i%len(sqlgen.Techniques)], sqlgen.Spellings[i%7])
		if result, _ := score(t, attack.SQL); ok && result.Score >= detector.BlockThreshold {
			if blocked++; result.Span.Start < attack.End && attack.Start < result.Span.End {
				overlapping++
			}
		}
	}
	if blocked < 1000 || overlapping*100 < blocked*99 {
		t.Errorf("the span overlaps the input in %d of %d blocked attacks", overlapping, blocked)
	}
}

func TestAnUnclosedStringIsLoggedNotBlocked(t *testing.T) {
	if result, _ := score(t, "SELECT * FROM t WHERE name = 'a''"); result.Score < detector.SuspiciousThreshold || result.Score >= detector.BlockThreshold {
		t.Errorf("score %.2f", result.Score)
	}
}

func TestScoringAllocatesNothing(t *testing.T) {
	var text sqlsyntax.Text
	var scratch detector.Scratch
	var shape []byte
	for _, statement := range slices.Concat(statementsOf(t, "attacks.sql"), statementsOf(t, "honest.sql")) {
		sql := []byte(statement)
		if allocations := testing.AllocsPerRun(5, func() {
			if err := text.Lex(sql, sqltext.Dialect{}); err != nil {
				t.Fatal(err)
			}
			detector.Shipped().Score(&text, &scratch)
			shape = text.AppendShape(shape[:0])
		}); allocations > 0 {
			t.Errorf("%v allocations: %s", allocations, sql)
		}
	}
}

func FuzzScore(f *testing.F) {
	for _, sql := range slices.Concat(statementsOf(f, "attacks.sql"), statementsOf(f, "honest.sql")) {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, model := range []*detector.Model{detector.Shipped(), detector.ShippedNetwork()} {
			result := scoreWith(t, model, sql)
			if span := result.Span; !(result.Score >= 0 && result.Score <= 1) || span.Start < 0 || span.End < span.Start || span.End > len(sql) {
				t.Errorf("%s: %+v", model.Kind(), result)
			}
		}
	})
}

// Shuffled tokens reach corners of the tree that a fuzzer of bytes takes long to find.
func TestScrambledStatementsAreScored(t *testing.T) {
	statements := slices.Concat(statementsOf(t, "attacks.sql"), statementsOf(t, "honest.sql"))
	spaced := strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ", ";", " ; ", "::", " :: ", ".", " . ", "=", " = ")
	words := strings.Fields(spaced.Replace(strings.Join(statements, " ")))
	propertytest.Check(t, func(t *rapid.T) {
		for _, sql := range statements {
			parts := strings.Fields(spaced.Replace(sql))
			from := rapid.IntRange(0, len(parts)).Draw(t, "from")
			to := rapid.IntRange(from, len(parts)).Draw(t, "to")
			sql = strings.Join(slices.Replace(parts, from, to, rapid.SliceOfN(rapid.SampledFrom(words), 0, 2).Draw(t, "words")...), " ")
			if result, _ := score(t, sql); result.Span.End < result.Span.Start || result.Span.End > len(sql) {
				t.Fatalf("%+v: %s", result, sql)
			}
		}
	})
}

// A scratch remembers names, which must not carry over to another text.
func TestAUsedScratchGivesTheSameResults(t *testing.T) {
	var scorer trainer.Scorer
	for _, sql := range slices.Concat(statementsOf(t, "attacks.sql"), statementsOf(t, "honest.sql")) {
		if want, _ := score(t, sql); scorer.Score(detector.Shipped(), trainer.Sample{SQL: sql}) != want {
			t.Errorf("the result differs: %s", sql)
		}
	}
}
