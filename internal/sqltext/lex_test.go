package sqltext_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func lexed(tb testing.TB, sql string, dialect sqltext.Dialect) *sqltext.Text {
	tb.Helper()
	text := new(sqltext.Text)
	if err := text.Lex([]byte(sql), dialect); err != nil {
		tb.Fatal(err)
	}
	return text
}

func spelled(text *sqltext.Text) string {
	var words []string
	for _, token := range text.Tokens {
		words = append(words, string(text.Source(token)))
	}
	return strings.Join(words, "│")
}

func TestTokensEndWhereTheServersDo(t *testing.T) {
	for sql, want := range map[string]string{
		`'a\' b`:                    `'a\'│b`,
		`E'a\' b' c`:                `E'a\' b'│c`,
		`name'a\' b`:                `name│'a\'│b`,
		`N'a\' U&'a\' b`:            `N'a\'│U&'a\'│b`,
		"E'a' --c\n'\\' ', f() --'": "E'a' --c\n'\\' '│,│f│(│)",
		"'a' /**/\n'b'":             `'a'│'b'`,
		"a --b\rc --d\fe":           `a│c`,
		`a /* /* */ b */ c /*/ d`:   `a│c`,
		`1 +-- c` + "\n" + `*/**/2`: `1│+│*│2`,
		`a<-1 a@-1 a=+-1`:           `a│<│-│1│a│@-│1│a│=│+│-│1`,
		`$a$ $A$ $a$ a$$ $é$'$é$`:   `$a$ $A$ $a$│a$$│$é$'$é$`,
		`$1$$x$$ t1.c2 .5 1..2 1e5`: `$1│$$x$$│t1│.│c2│.5│1│.│.│2│1e5`,
		`0x1F 1_000 a::b[1:2]`:      `0x1F│1_000│a│::│b│[│1│:│2│]`,
		`"a""b" B'1''0'`:            `"a""b"│B'1'│'0'`,
	} {
		if got := spelled(lexed(t, sql, sqltext.Dialect{})); got != want {
			t.Errorf("%q:\n got %q\nwant %q", sql, got, want)
		}
	}
}

func TestNamesAreReadAsTheServerReadsThem(t *testing.T) {
	for sql, want := range map[string]string{
		`PG_Sleep`: "pg_sleep", `"PG_""Sleep"`: `PG_"Sleep`, `U&"pg\005fsleep"`: "pg_sleep",
		`u&"pg!+00005fsleep!!" /**/ UESCAPE '!'`: "pg_sleep!", `U&"\d83d\de42"`: "🙂",
		strings.Repeat("n", 62) + "é": strings.Repeat("n", 62),
	} {
		text := lexed(t, sql, sqltext.Dialect{})
		if got := string(text.AppendName(nil, text.Tokens[0])); got != want || len(text.Tokens) != 1 {
			t.Errorf("%s: %q in %d tokens, want %q", sql, got, len(text.Tokens), want)
		}
	}
}

func TestStatementsAreSplitAndClassified(t *testing.T) {
	for sql, want := range map[string]string{
		`;; (SELECT 1) ; VALUES (1); TABLE t`:                                                       "select select select",
		`SELECT delete, t.update FROM t FOR UPDATE`:                                                 "select",
		`WITH d AS (DELETE FROM t RETURNING *) INSERT INTO u TABLE d`:                               "insert+delete",
		`WITH update AS (SELECT 1) UPDATE ONLY s.t AS x SET a = 1`:                                  "update",
		`INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 2`:                              "insert+update",
		`MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE`:                                     "delete+merge",
		`EXPLAIN (ANALYZE) DELETE FROM t; EXPLAIN ANALYZE (SELECT 1)`:                               "delete+explain select+explain",
		`PREPARE p (int) AS UPDATE t SET a = $1; PREPARE TRANSACTION 'x'`:                           "update+prepare commit",
		`COPY (DELETE FROM t RETURNING a) TO STDOUT; COPY t FROM STDIN`:                             "delete+copy copy",
		`CREATE TABLE x AS WITH d AS (DELETE FROM t RETURNING a) TABLE d`:                           "delete+create",
		`CREATE RULE r AS ON DELETE TO t DO (NOTIFY a; NOTIFY b); END`:                              "create commit",
		`CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; END; DROP x`:               "create drop",
		`CREATE FUNCTION begin.atomic() RETURNS int RETURN 1; DROP TABLE t`:                         "create drop",
		`CREATE FUNCTION f() RETURNS int RETURN (SELECT begin atomic FROM t); DROP t;`:              "create drop",
		`SELECT * INTO a FROM t; (SELECT 1 INTO TABLE a); EXPLAIN ANALYZE (SELECT 1 INTO a)`:        "select+create select+create select+create+explain",
		`WITH i AS (INSERT INTO t VALUES (1)) SELECT 1 AS into, t.into x FROM t`:                    "select+insert",
		`WITH w AS (SELECT 1) (SELECT 1 AS as INTO a); INSERT INTO t SELECT 1`:                      "select+create insert",
		`ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO r; CREATE SCHEMA s GRANT ALL ON t TO r`:    "alter+grant create+grant",
		`ALTER DEFAULT PRIVILEGES REVOKE GRANT OPTION FOR ALL ON TABLES FROM r`:                     "alter+revoke",
		`CREATE USER u IN ROLE r; ALTER GROUP g ADD USER u; ALTER GROUP g DROP USER u`:              "create+grant alter+grant alter+revoke",
		`CREATE ROLE admin LOGIN; CREATE USER MAPPING FOR USER SERVER s; ALTER ROLE r SET role = x`: "create create alter",
		`START_REPLICATION SLOT s LOGICAL 0/0`:                                                      "replication",
	} {
		var got []string
		for _, statement := range lexed(t, sql, sqltext.Dialect{}).Statements() {
			got = append(got, strings.Join(statement.Commands.Names(), "+"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestSkeletonsDifferOnlyWhereTokensDo(t *testing.T) {
	skeleton := func(sql string) string { return string(new(sqltext.Skeleton).Cut([]byte(sql), sqltext.Dialect{})) }
	const base = `SELECT "a" FROM t1 WHERE b = 'x' AND c = 1 /* one */`
	if other := `SELECT "a" FROM t1 WHERE b = 'it''s -- long' AND c = 2.5e3 /* two */`; skeleton(other) != skeleton(base) {
		t.Errorf("values change the skeleton: %q", skeleton(other))
	}
	for _, change := range [][2]string{{`"a"`, `"b"`}, {"t1", "t2"}, {"'x'", "1"}, {"'x'", "'x' OR 'y'"}, {"one", "o'ne"}, {"= 1", "= $1"}, {"= 1", "= \x00\x04\x00"}} {
		if other := strings.Replace(base, change[0], change[1], 1); skeleton(other) == skeleton(base) {
			t.Errorf("%q has the same skeleton", other)
		}
	}
}

func TestLexingAllocatesNothing(t *testing.T) {
	sql := []byte(`SELECT "a", U&"b", E'\n', $$x$$ FROM t WHERE c >= 1.5 /* tag */; UPDATE t SET a = $1`)
	var text sqltext.Text
	if allocations := testing.AllocsPerRun(10, func() { _ = text.Lex(sql, sqltext.Dialect{}); text.Statements() }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestTooManyTokensAreRefused(t *testing.T) {
	for _, unit := range []string{"(", "+"} {
		if err := new(sqltext.Text).Lex([]byte(strings.Repeat(unit, sqltext.MaxTokens+2)), sqltext.Dialect{}); err == nil {
			t.Errorf("%s: no error", unit)
		}
	}
}

func TestAKeyHoldsJustTheValuesThatAreKept(t *testing.T) {
	key := func(changed int, keep sqltext.ValueMask) string {
		values := slices.Repeat([]string{"1"}, 70)
		values[changed] = "22"
		sql := []byte("SELECT " + strings.Join(values, ", "))
		var skeleton sqltext.Skeleton
		skeleton.Cut(sql, sqltext.Dialect{})
		skeleton.With(sql, sqltext.AllValues)
		return string(skeleton.With(sql, keep))
	}
	const keep = 1<<5 | 1<<63
	for changed := range 70 {
		if differs := key(changed, keep) != key(0, keep); differs != (changed == 5 || changed >= 63) {
			t.Errorf("value %d: the key differs: %v", changed, differs)
		}
	}
}
