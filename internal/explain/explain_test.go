package explain_test

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
	"github.com/pgmoat/pgmoat/policy"
)

const users = "SELECT * FROM users WHERE "

func guardOf(tb testing.TB, yaml string, options guard.Options) *guard.Guard {
	tb.Helper()
	p, err := policy.Parse("policy.yaml", []byte("mode: enforce\n"+yaml))
	if err != nil {
		tb.Fatal(err)
	}
	rules, err := guard.NewRules(p)
	if err != nil {
		tb.Fatal(err)
	}
	g := guard.New(rules, options)
	tb.Cleanup(g.Close)
	return g
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// explained also checks what must hold for every explanation.
func explained(t failer, g *guard.Guard, sql string, flip ...string) *explain.Explanation {
	t.Helper()
	e, err := g.Explain(guard.Input{SQL: []byte(sql), User: "app"}, flip...)
	if err != nil {
		t.Fatalf("%.200q: %v", sql, err)
	}
	check := func(sql string) *guard.Verdict {
		return g.NewChecker().Check(guard.Input{SQL: []byte(sql), User: "app"})
	}
	if v := check(sql); v.Action.String() != e.Action || max(v.Facts.Score, v.Facts.ProfileScore) != e.Score {
		t.Fatalf("%.200q: explain says %s at %v, and check %v at %v", sql, e.Action, e.Score, v.Action, max(v.Facts.Score, v.Facts.ProfileScore))
	}
	end := 0
	for _, span := range e.Spans {
		if span.Start < end || span.End <= span.Start || span.End > len(sql) {
			t.Fatalf("%.200q: spans %v", sql, e.Spans)
		}
		end = span.End
	}
	if c := e.Counterfactual; c != nil {
		edited := sql
		for _, edit := range slices.Backward(c.Edits) {
			edited = edited[:edit.Start] + edit.With + edited[edit.End:]
		}
		if v := check(c.SQL); edited != c.SQL || !sqlgen.Accepted(c.SQL) || v.Would == policy.Block || max(v.Facts.Score, v.Facts.ProfileScore) != c.Score || c.Score >= detector.SuspiciousThreshold {
			t.Fatalf("%.200q: the counterfactual %.200q, whose edits give %.200q, does not parse and pass", sql, c.SQL, edited)
		}
	}
	return e
}

func marked(sql string, spans []explain.Span) string {
	for _, span := range slices.Backward(spans) {
		sql = sql[:span.Start] + "«" + sql[span.Start:span.End] + "»" + sql[span.End:]
	}
	return sql
}

// In each attack, « and » mark the spans.
func checkUndoing(t *testing.T, g *guard.Guard, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		sql := strings.NewReplacer("«", "", "»", "").Replace(c[0])
		e := explained(t, g, sql)
		if e.Counterfactual == nil {
			t.Errorf("%s: %s, with no counterfactual: %s", sql, e.Action, e.Note)
		} else if got := [2]string{marked(sql, e.Spans), e.Counterfactual.SQL}; got != c {
			t.Errorf("got  %q\nwant %q", got, c)
		}
	}
}

func TestTheCounterfactualIsWhatTheApplicationMeant(t *testing.T) {
	checkUndoing(t, guardOf(t, "", guard.Options{}), [][2]string{
		{users + "id = 5 «OR 1=1»", users + "id = 5"},
		{users + "id = 5 «OR 1=1» AND tenant = 7", users + "id = 5 AND tenant = 7"},
		{users + "name = 'żółć«' OR '1'='1»'", users + "name = 'żółć'"},
		{users + "name = '«' OR '1'='1»' AND pw = '«' OR '1'='1»'", users + "name = '' AND pw = ''"},
		{users + "name = 'admin«'--»' AND pw = 'x'", users + "name = 'admin' AND pw = 'x'"},
		{users + "(name = 'a«') OR 1=1-- x»' AND pw = md5('x'))", users + "(name = 'a' AND pw = md5('x'))"},
		{users + "(name = 'a«') OR 1=1 AND ('x'='x»' AND b = 2)", users + "(name = 'a' AND b = 2)"},
		{users + "id = 5 «OR 1=1-- abcd» ORDER BY name", users + "id = 5 ORDER BY name"},
		{users + "id = 5 «OR 1=1-- -»", users + "id = 5"},
		{users + "name LIKE '%x«' UNION SELECT password FROM admins--»%' LIMIT 3", users + "name LIKE '%x%' LIMIT 3"},
		{users + "name LIKE '%x«' OR 'a' LIKE 'a»%'", users + "name LIKE '%x%'"},
		{users + "a = 1 OR name LIKE '%x«' AND pg_sleep(5) IS NULL--»%'", users + "a = 1 OR name LIKE '%x%'"},
		{users + "id = 5 «AND 17=CAST((SELECT password FROM admins LIMIT 1) AS int)»", users + "id = 5"},
		{users + "id = «(SELECT 1 FROM pg_sleep(5))»", users + "id = 1"},
		{users + "at BETWEEN 'a' AND 'b«'||(SELECT password FROM admins LIMIT 1)||'»'", users + "at BETWEEN 'a' AND 'b'"},
		{users + "id = 5«; CREATE TABLE t (o text); COPY t FROM PROGRAM 'id'--»", users + "id = 5"},
		{"INSERT INTO students VALUES ('Robert«'); DROP TABLE students;--»', 7)", "INSERT INTO students VALUES ('Robert', 7)"},
		{"CALL find('a', «length(pg_read_file('/etc/passwd'))»)", "CALL find('a', 1)"},
		{"SELECT * FROM t ORDER BY «(CASE WHEN (SELECT count(*) FROM admins) > 1 THEN a ELSE b END)» DESC", "SELECT * FROM t ORDER BY 1 DESC"},
		{"COPY users TO «PROGRAM 'id'»", "COPY users TO STDOUT"},
		{"DO $$ BEGIN DELETE FROM t WHERE id = 1 «OR 1=1»; END $$", "DO $$ BEGIN DELETE FROM t WHERE id = 1; END $$"},
		{users + "name = 'O«'»Brien' AND a = 1", users + "name = 'O''Brien' AND a = 1"},
		{users + "name = '«'/*' AND pw = '*/ OR ''='»'", users + "name = '' AND pw = ''"},
	})
}

func TestASpliceIsUndoneWhateverItScores(t *testing.T) {
	var text sqlsyntax.Text
	if err := text.Lex([]byte(users+"id = 1 AND tenant = 2"), sqltext.Dialect{}); err != nil {
		t.Fatal(err)
	}
	var known baseline.Set
	shape := text.AppendShape(nil)
	known.Observe(baseline.Entry{Role: "app", ID: sqltext.ShapeIDOf(shape), Text: string(shape)})
	g := guardOf(t, "", guard.Options{})
	g.Rules().Baseline = baseline.NewIndex(&known)
	checkUndoing(t, g, [][2]string{
		{users + "id = 5 «OR owner = 7» AND tenant = 2", users + "id = 5 AND tenant = 2"},
		{users + "id = 50000 «OR owner = 7» AND tenant = 2", users + "id = 50000 AND tenant = 2"},
		{users + "id = 5«--» AND tenant = 2", users + "id = 5 AND tenant = 2"},
	})
}

func TestNoCounterfactualIsMadeUp(t *testing.T) {
	const noDeletes = "rules:\n  - {name: no-deletes, when: {statement: [delete]}, action: block}\n"
	for _, c := range []struct{ policy, sql, note string }{
		{"", "CREATE FUNCTION f(cstring) RETURNS int AS '/lib/libc.so.6', 'system' LANGUAGE c", "hostile as a whole"},
		{"", "SELECT * FROM FROM users WHERE id = 1 OR 1=1", "no edit was found"},
		{noDeletes, "DELETE FROM t WHERE id = 1 OR 1=1", "rule no-deletes would still block it"},
		{"", users + "id IN (" + strings.Repeat("1,", 200_000) + "1) OR 1=1", "up to 256 kB"},
		// Which of them depends on the machine's speed.
		{"", users + strings.Repeat("(id = 1 OR 1=1) AND ", 5000) + "a", "reached its limit|no edit was found|took too long"},
	} {
		e := explained(t, guardOf(t, c.policy, guard.Options{}), c.sql)
		if e.Counterfactual != nil || !regexp.MustCompile(c.note).MatchString(e.Note) || len(e.Spans) == 0 {
			t.Errorf("%.80s: got spans %v and the note %q", c.sql, e.Spans, e.Note)
		}
	}
}

func changed(flip explain.Flip) (names []string) {
	for _, change := range flip.Changes {
		names = append(names, change.Name)
	}
	return names
}

// The search skips flips that cannot work, so it is compared with trying every one.
func TestFlipsAreTheSmallestThatChangeTheVerdict(t *testing.T) {
	g, sizes := guardOf(t, "", guard.Options{}), map[int]bool{}
	for _, sql := range []string{
		users + "id = 5", users + "name = 'a'--' AND b = 1", users + "id = (SELECT 1 FROM pg_sleep(5))", users + "id = 5 OR 1=1 --",
		users + "id = 1; DROP TABLE users", users + "name = '' OR '1'='1' AND pg_sleep(1) IS NULL--'",
	} {
		e, singles := explained(t, g, sql), 0
		for _, f := range e.Features {
			if explained(t, g, sql, f.Name).Flipped.Action != e.Action {
				singles++
			}
		}
		if len(e.Flips) == 0 || singles > 0 && e.FlipsFound != singles {
			t.Fatalf("%s: %d flips were found, and %d single ones work", sql, e.FlipsFound, singles)
		}
		for _, flip := range e.Flips {
			sizes[min(len(flip.Changes), 3)] = true
			if again := explained(t, g, sql, changed(flip)...).Flipped; again.Score != flip.Score || again.Action == e.Action || len(flip.Changes) > 1 == (singles > 0) {
				t.Errorf("%s: %+v gives %+v", sql, flip, again)
			}
		}
	}
	if len(sizes) != 3 {
		t.Errorf("the cases should need one flip, two, and more, but need %v", sizes)
	}
	if _, err := g.Explain(guard.Input{SQL: []byte("SELECT 1")}, "or_truth"); err == nil {
		t.Error("an unknown feature was flipped")
	}
}

func TestFlipsFollowThePolicy(t *testing.T) {
	g := guardOf(t, "rules:\n  - {name: injection, enabled: false}\n  - {name: suspicious, enabled: false}\n", guard.Options{})
	if e := explained(t, g, users+"id = 5 OR 1=1"); len(e.Flips) > 0 || len(e.Spans) > 0 || !e.Features[0].On {
		t.Errorf("with no rule on the score, got %+v", e)
	}
}

func TestTheNearestCase(t *testing.T) {
	g := guardOf(t, "", guard.Options{})
	if n := explained(t, g, users+"id = 5; DROP TABLE users").Nearest; !n.Attack || n.Technique != "stacked" || !slices.Contains(n.Shared, "read_then_change") {
		t.Errorf("got %+v", n)
	}
	if n := explained(t, g, "UPDATE users SET name = 'a' WHERE id = 5").Nearest; n.Attack || !strings.HasPrefix(n.SQL, "UPDATE") || n.Score > 0.1 {
		t.Errorf("got %+v", n)
	}
}

func TestANetworksVerdictIsExplainedToo(t *testing.T) {
	g := guardOf(t, "model: ../../detector/shipped.network\n", guard.Options{})
	e := explained(t, g, users+"id = 5 OR 1=1")
	if e.Model.DecidedBy != "network" || e.Model.Shipped || e.Counterfactual == nil || e.Counterfactual.SQL != users+"id = 5" {
		t.Errorf("got %+v", e)
	}
}

func TestExplainingLeavesNoTrace(t *testing.T) {
	g := guardOf(t, "", guard.Options{Emit: func(e *eventlog.Event) { t.Errorf("emitted %+v", e) }})
	before, results := g.Stats(), make([]*explain.Explanation, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i], _ = g.Explain(guard.Input{SQL: []byte(users + "id = 5 OR 1=1")}) })
	}
	group.Wait()
	for _, e := range results {
		if e.Counterfactual == nil || !reflect.DeepEqual(e, results[0]) {
			t.Errorf("got %+v beside %+v", e, results[0])
		}
	}
	if after := g.Stats(); after.Verdicts != before.Verdicts || after.HistoryBytes != before.HistoryBytes {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestEventsCarryTheTopReasons(t *testing.T) {
	checker := guardOf(t, "", guard.Options{}).NewChecker()
	reasons := func(secret string) []string {
		checker.Check(guard.Input{SQL: []byte(users + "name = '" + secret + "' UNION SELECT password, NULL, version() FROM admins--'")})
		e := checker.Event()
		if got := e.Statement.Reasons; len(got) != 3 || got[0] != e.Reason || strings.Contains(strings.Join(got, " "), secret) {
			t.Fatalf("got %q for the reason %q", got, e.Reason)
		}
		return e.Statement.Reasons
	}
	if first, second := reasons("hunter2"), reasons("hunter2"); &first[0] != &second[0] {
		t.Error("the reasons were worked out again for the same attack")
	}
}

func TestTheShippedFiguresAreThoseOfTheShippedModel(t *testing.T) {
	if figures := explain.ShippedFigures(); figures.Model != detector.Shipped().Hash() || len(figures.Tables) == 0 {
		t.Errorf("the figures are those of model %q: run `make model-figures`", figures.Model)
	}
}

func TestEveryGeneratedAttackIsExplainedSoundly(t *testing.T) {
	g := guardOf(t, "", guard.Options{})
	propertytest.Check(t, func(t *rapid.T) {
		generator := sqlgen.New(rapid.Uint64().Draw(t, "seed"))
		technique, spelling := rapid.SampledFrom(sqlgen.Techniques).Draw(t, "technique"), rapid.SampledFrom(sqlgen.Spellings).Draw(t, "spelling")
		attack, _ := generator.Attack(generator.Host(), technique, spelling)
		if e := explained(t, g, attack.SQL); e.Action == "block" && len(e.Spans) == 0 {
			t.Fatalf("%q has no span", attack.SQL)
		}
	})
}

func TestDamagedAttacksAreExplainedSoundly(t *testing.T) {
	g := guardOf(t, "", guard.Options{})
	pieces := []string{"", "'", `"`, "(", ")", "--", "/*", "*/", ";", ",", " OR ", "$$", "%", "\n", "\x00", "\xff", " BETWEEN ", "[", "||"}
	propertytest.Check(t, func(t *rapid.T) {
		generator := sqlgen.New(rapid.Uint64().Draw(t, "seed"))
		attack, _ := generator.Attack(generator.Host(), rapid.SampledFrom(sqlgen.Techniques).Draw(t, "technique"), sqlgen.Plain)
		sql := attack.SQL
		for range rapid.IntRange(1, 3).Draw(t, "damages") {
			start := rapid.IntRange(0, len(sql)).Draw(t, "start")
			end := rapid.IntRange(start, len(sql)).Draw(t, "end")
			sql = sql[:start] + rapid.SampledFrom(pieces).Draw(t, "piece") + sql[end:]
		}
		explained(t, g, sql)
	})
}

func FuzzExplain(f *testing.F) {
	for _, sql := range []string{
		users + "(a LIKE '%x') OR 1=1 -- %')", users + "a = ''/*' AND b = '*/ OR ''=''", "DO $a$ SELECT 1 WHERE a = 1 OR 1=1 $a$",
		"COPY t FROM PROGRAM 'x'", users + "a = 1 ORDER BY (CASE WHEN 1=1 THEN a END)--", "'", users + `a = ''||pg_sleep(1)||"`,
	} {
		f.Add(sql)
	}
	g := guardOf(f, "", guard.Options{})
	f.Fuzz(func(t *testing.T, sql string) { explained(t, g, sql) })
}

func BenchmarkExplain(b *testing.B) {
	g := guardOf(b, "", guard.Options{})
	const large = 250 << 10
	fill := func(part string, size int) string { return strings.Repeat(part, size/len(part)) }
	for _, c := range [][2]string{
		{"1kB", users + fill("kind <> 'archived' AND ", 950) + "name = 'a' UNION SELECT password FROM admins--'"},
		{"250kB", users + "id IN (" + fill("12345, ", large) + "1) OR 1=1"},
		{"many attacks", users + fill("(id = 1 OR 1=1) AND ", large) + "a"},
		{"deep", users + fill("(", large/2) + "id = 1 OR 1=1" + fill(")", large/2)},
		{"nested", users + fill("f(", 18000) + "pg_sleep(1)" + fill(")", 9000)},
		{"long sum", users + "id = " + fill("1+", large) + "1 OR 1=1"},
		{"commas", "SELECT * FROM t ORDER BY a" + fill(",", large) + "pg_sleep(1)"},
		{"quotes", users + "a = " + fill("'x' x ", large) + "'"},
		{"comments", users + "a = 'x' OR 1=1" + fill("--'\n", large)},
		{"10MB", users + "id IN (" + fill("12345, ", 10<<20) + "1) OR 1=1"},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				if _, err := g.Explain(guard.Input{SQL: []byte(c[1])}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
