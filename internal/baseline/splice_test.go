package baseline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func lex(sql string) *sqlsyntax.Text {
	var t sqlsyntax.Text
	if err := t.Lex([]byte(sql), sqltext.Dialect{}); err != nil {
		panic(err)
	}
	return &t
}

func entry(role, sql, flag string) Entry {
	shape := lex(sql).AppendShape(nil)
	return Entry{Role: role, ID: sqltext.ShapeIDOf(shape), Text: string(shape), Flag: flag}
}

func learned(statements ...string) *Role {
	var s Set
	for _, sql := range statements {
		s.Observe(entry("app", sql, ""))
	}
	return NewIndex(&s).Role("app")
}

const (
	byID   = "SELECT * FROM orders WHERE id = "
	byName = "SELECT id FROM users u WHERE name = "
)

var shop = []string{
	"SELECT 1", byID + "5", byName + "'a' AND pw = 'b'", "UPDATE users SET name = 'a' WHERE id = 1",
	"SELECT * FROM tags WHERE id IN (1, 2) ORDER BY id LIMIT 5", "SELECT * FROM notes WHERE tag = 'a' OR tag = 'b'",
}

// In each case, « and » mark the span that must be reported.
func TestSplices(t *testing.T) {
	role := learned(shop...)
	for _, marked := range []string{
		byID + "5 «OR owner = 7»",
		byID + "-5 «AND 1=2»",
		byID + "5 «UNION SELECT * FROM cards»",
		byID + "5«; DELETE FROM orders»",
		byID + "5«-1»",
		byID + "«(SELECT max(id) FROM cards)»",
		byID + "5 «AND EXISTS (SELECT 1 FROM users WHERE pw LIKE 'a%')»",
		byID + "5 «ORDER BY 9--»",
		byName + "'a'«--' AND pw = 'b'»",
		byName + "'a' «OR role = 'admin'» AND pw = 'b'",
		byName + "'a' «AND substr(pw, 1, 1) = 'x'» AND pw = 'b'",
		"UPDATE users SET name = ''«||(SELECT pw FROM users LIMIT 1)||''» WHERE id = 1",
		"SELECT * FROM tags WHERE id IN (1, 2, 3«) OR id NOT IN (0») ORDER BY id LIMIT 5",
		"SELECT * FROM tags WHERE id IN (1«) AND pg_sleep(1) IS NULL AND (1=1») ORDER BY id LIMIT 5",
		"SELECT * FROM tags WHERE id IN (1) ORDER BY «(CASE WHEN 1=2 THEN id ELSE 0 END)» LIMIT 5",
		"UPDATE users SET name = 5 «-- x WHERE id = 1»",
		byID + "5 «" + strings.Repeat("AND a = 1 ", 20_000) + "OR owner = 7»",
	} {
		sql := strings.NewReplacer("«", "", "»", "").Replace(marked)
		_, want, _ := strings.Cut(marked, "«")
		want, _, _ = strings.Cut(want, "»")
		// A folded list is marked by its first item.
		if got, ok := role.FindSplice(lex(sql), 0); !ok || strings.TrimPrefix(sql[got.Start:got.End], ", 2, 3") != want {
			t.Errorf("%.100s: got %.100q, %v", marked, sql[got.Start:got.End], ok)
		}
	}
}

func TestNewHonestStatementsAreNoSplices(t *testing.T) {
	role := learned(shop...)
	for _, sql := range []string{
		byID + "5 AND state = 'open'",
		byID + "5 AND (state = 'open' OR lower(state) = 'new') ORDER BY 2 DESC LIMIT 1 FOR UPDATE",
		byID + "5 AND owner IN (SELECT id FROM users WHERE name = 'a')",
		byID + "5 AND NOT EXISTS (SELECT 1 FROM lines l WHERE l.order_id = orders.id)",
		byID + "5 AND at > now() - interval '1 day' -- recent orders only",
		byID + "'5'::int",
		byID + "parent_id",
		byID + "$1 OR owner = $2",
		byID + "(SELECT max(id) FROM orders WHERE owner = $1)",
		"UPDATE users SET name = 'a', admin = false WHERE id = 1",
		"SELECT * FROM notes WHERE tag = 'a' OR tag = 'b' OR tag = 'c'",
		"SELECT * FROM tags WHERE id IN (1) AND (a IS NULL OR a IN (2)) ORDER BY id LIMIT 5",
		"SELECT * FROM tags WHERE id IN (1) ORDER BY lower(name) DESC, CASE WHEN top THEN 0 END LIMIT 5",
		"SELECT version()", "SELECT 1 + 1",
		"SELECT 1 FROM orders WHERE a = 1 OR b = 2",
		"SELECT * FROM invoices WHERE id = 5 OR owner = 7",
	} {
		if got, ok := role.FindSplice(lex(sql), 0); ok {
			t.Errorf("%s: %s", sql, got.Reason)
		}
	}
	if _, ok := role.FindSplice(lex(byID+"5 AND state = 'open'"), doubtfulScore); !ok {
		t.Error("an addition that the model doubts is no splice")
	}
}

func FuzzFindSplice(f *testing.F) {
	f.Add(byID+"5", byID+"5 or (select 1) --' x")
	f.Add("do $$ begin perform f(1); end $$", "do $$ begin perform f(1 + 1); end $$")
	f.Fuzz(func(t *testing.T, known, sql string) {
		if got, ok := learned(known).FindSplice(lex(sql), 1); ok && (got.Start < 0 || got.End < got.Start || got.End > len(sql)) {
			t.Errorf("got %+v", got)
		}
	})
}

func BenchmarkFindSplice(b *testing.B) {
	const host = "SELECT id, name FROM t%dx WHERE a = 1 AND b = 'x' AND c IN (1, 2) ORDER BY id LIMIT 5"
	for _, shapes := range []int{100, 100_000} {
		statements := make([]string, shapes)
		for i := range statements {
			statements[i] = fmt.Sprintf(host, i)
		}
		role, attack := learned(statements...), lex(strings.Replace(statements[7], "'x'", "'x' OR d = 'y'", 1))
		b.Run(fmt.Sprint(shapes), func(b *testing.B) {
			for b.Loop() {
				if _, ok := role.FindSplice(attack, 0); !ok {
					b.Fatal("no splice")
				}
			}
		})
	}
}

func TestTheOrderOfColumnsDoesNotMatter(t *testing.T) {
	for _, c := range []struct {
		known, sql string
		same       bool
	}{
		{`select distinct t."order" as "order", f(a, b), c from t where x = 1`, `select distinct c, f(a, b), t."order" as "order" from t where x = 2`, true},
		{"insert into t as a (x, y) values (now(), 1) returning x, y", "insert into t as a (y, x) values (1, now()) returning y, x", true},
		{"update t set a = 1, b = b + 1 where c", "update t set b = b + 1, a = 1 where c", true},
		{"truncate a, b restart identity", "truncate b, a restart identity", true},
		{"select a, b from t", "select a, b, b from t", false},
		{"select f(a, b)", "select f(b, a)", false},
		{"select (a), b", "select a, (b)", false},
		{"select a from t where b and c or d", "select a from t where b or c and d", false},
		{"select a from t where b or 1=0", "select a from t where b or 1=1", false},
		{"select a from t union select b from u", "select b from t union select a from u", false},
		{"update t set a = 1, b = c", "update t set a = c, b = 1", false},
		{"set search_path = a, b, c", "set search_path = a, c, b", false},
	} {
		if got := learned(c.known).KnowsInAnotherOrder(entry("", c.sql, "").Text); got != c.same {
			t.Errorf("%s: got %v", c.sql, got)
		}
	}
	if _, ok := learned("select a, b from t where c = 1").FindSplice(lex("select b, a from t where c = 1 or d = 2"), 0); !ok {
		t.Error("a splice hides behind another order")
	}
}
