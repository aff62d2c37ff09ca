package baseline

import (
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

func TestVariants(t *testing.T) {
	const where = "select * from t where "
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
		{where + "a = 1 or a = 2", where + "a = 1" + strings.Repeat(" or a = 2", 5000), true},
		{where + "b and (a = 1 or a = 2 or a = 3) limit 1", where + "b and (a = 1 or a = 2) limit 1", true},
		{where + "(a = 1 and b = 1) or (a = 2 and b = 2)", where + "(a = 1 and b = 1)" + strings.Repeat(" or (a = 2 and b = 2)", 3), true},
		{where + "a = 1 and b = 1 or a = 2 and b = 2", where + "a = 1 and b = 1" + strings.Repeat(" or a = 2 and b = 2", 3), true},
		{where + "a <> 1 and a <> 2", where + "a <> 1 and a <> 2 and a <> 3", true},
		{where + "a = 1 or a = 2 or a = 3", where + "a = 1", true},
		{where + "a = 1", where + "a = 1 or a = 2", false},
		{where + "b = 1 or a = 1", where + "b = 1 or a = 1 or a = 2", false},
		{where + "not a = 1 or a = 1", where + "not a = 1 or a = 1 or a = 2", false},
		{where + "a = 1 or a = 2", where + "a = 1 or a = 2 or b = 3", false},
		{where + "a = 1 or a = 2", where + "a = 1 or a = 2 or a = 3 is not null", false},
		{"select * from tmp_x7k2pq", "select * from tmp_m9zz41", true},
		{"select * from tmp_x7k2pq", "select * from tmp_ahevuo", true},
		{"select * from tmp_kqzvbnxa", "select * from tmp_p0q8r7st", true},
		{`select * from "tmp_X7k2Pq_rows"`, "select * from tmp_m9zz41_rows", true},
		{"drop table import_48213", "drop table import_97", true},
		{"drop table import_0a1b2c3d", "drop table import_abcdef1a", true},
		{"select * from tmp_x7k2pq", "select * from tmp_passwords", false},
		{"select * from tmp_x7k2pq", "select * from pay_x7k2pq", false},
		{"select * from log_2024", "select * from log_keys", false},
		{"select * from user_notes", "select * from user_cards", false},
		{"select address_1 from t", "select address_2 from t", false},
		{"set search_path = a, b, c", "set search_path = a, c, b", false},
	} {
		if got := learned(c.known).KnowsVariant(entry("", c.sql, "").Text); got != c.same {
			t.Errorf("%s: got %v", c.sql, got)
		}
	}
}

func TestADamagedShapeIsNeverTrusted(t *testing.T) {
	damaged := entry("app", "select a from t where b = 'O'Brien'", "")
	if role := learned("select a from t where b = 'O'Brien'"); role.Knows(damaged.ID) || role.KnowsVariant(damaged.Text) {
		t.Error(damaged.Text, "is trusted")
	}
}
