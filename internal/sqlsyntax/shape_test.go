package sqlsyntax

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func lexed(tb testing.TB, sql string) *Text {
	tb.Helper()
	var text Text
	if err := text.Lex([]byte(sql), sqltext.Dialect{}); err != nil {
		tb.Fatal(err)
	}
	return &text
}

func shapeOf(tb testing.TB, sql string) string {
	tb.Helper()
	return string(lexed(tb, sql).AppendShape(nil))
}

// Baselines store these texts, so they must not change between releases.
func TestShapeText(t *testing.T) {
	for sql, want := range map[string]string{
		``: ``,
		`SELECT "T".a, "b" FROM T /* tag */ WHERE id != -5;`:                                  `select "T" . a , b from t where id <> ?`,
		`select 1 from t where a in (1, 2, $3, NULL) and b-1>2`:                               `select ? from t where a in ( ? ) and b - ? > ?`,
		`insert into t values (1,'a'), (default, null), (2, '')`:                              `insert into t values ( ? , ? )`,
		`select array[1,2,3]::int[]`:                                                          `select array [ ? ] :: int [ ]`,
		`select 1 from t where a is not null or 1=0`:                                          `select ? from t where a is not null or ? = ? {false}`,
		`select 1 from t where a = 1 or '1'`:                                                  `select ? from t where a = ? or ? {true}`,
		`savepoint s140_x1; release savepoint "sa_2"`:                                         `savepoint ? ; release savepoint ?`,
		`fetch forward 100 from "_django_curs_1"`:                                             `fetch forward ? from ?`,
		`drop table tmp_9f86d081, events_2024_01, decade, t1`:                                 `drop table tmp_# , events_# , decade , t1`,
		`do $$ begin delete from t where k = 's'; end $$`:                                     `do ? { begin delete from t where k = ? ; end }`,
		`select dblink('password=s', 'select ''s''')`:                                         `select dblink ( ? , ? { select ? } )`,
		`select 1 from t where a = 'x'--' and b = 'y'`:                                        `select ? from t where a = ? --cut`,
		`select 1 from t where a = 'x'' and b = 'secret'`:                                     `select ? from t where a = ? ...`,
		`select "a b", "select"`:                                                              `select "a\x20b" , "select"`,
		`update t set a = case when id=1 then 2 when id=3 then 4 when id=5 then 6 else 0 end`: `update t set a = case when id = ? then ? else ? end`,
	} {
		if got := shapeOf(t, sql); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestShapesThatMustDiffer(t *testing.T) {
	const host = "select * from t where id = 1 "
	for _, pair := range [][2]string{
		{host + "or 1=0", host + "or 1=1"},
		{host + "or false", host + "or true"},
		{host + "or 'a'='b'", host + "or N'a'=N'a '"},
		{host + "or 1 in (2, 3)", host + "or 1 in (" + strings.Repeat("2, ", 100) + "1, 3)"},
		{host + "or 0.1 + 0.2 = 0.4", host + "or 0.1 + 0.2 = 0.3"},
		{host + "or $1 = 0", host + "or 0 = 0"},
		{host, host + "or id = 2"},
		{host, host + "-- and owner = 7"},
		{host, host + ";" + host},
		{host + "and a is null", host + "and a is true"},
		{"do $$ begin perform 1; end $$", "do $$ begin drop table t; end $$"},
		{"do language plperl $$ a() $$", "do language plperl $$ b() $$"},
		{"select query_to_xml('select 1', true, true, '')", "select query_to_xml('sel' || 'ect * from t', true, true, '')"},
		{`select a from "T"`, `select a from t`},
	} {
		if shape := shapeOf(t, pair[0]); shape == shapeOf(t, pair[1]) {
			t.Errorf("%q and %q are both %s", pair[0], pair[1], shape)
		}
	}
}

func TestOrdinaryValuesAreNotRead(t *testing.T) {
	text := lexed(t, `/* app */ SELECT lower(a), now() FROM t WHERE a = 'x' AND b IN (1, 2) OR c LIKE 'y%' LIMIT 5 /* trace='1' */`)
	if text.AppendShape(nil); text.ValuesRead {
		t.Error("the shape of an ordinary statement depends on its values")
	}
	text = lexed(t, `SELECT 1 FROM t WHERE a = 1 OR 2 = 3`)
	if text.AppendShape(nil); !text.ValuesRead {
		t.Error("a comparison of constants was judged without setting ValuesRead")
	}
}

func TestShapeID(t *testing.T) {
	id := sqltext.ShapeIDOf([]byte("abc"))
	if parsed, err := sqltext.ParseShapeID(id.String()); id.String() != "ba7816bf8f01cfea414140de5dae2223" || parsed != id || err != nil {
		t.Errorf("id %s parsed as %s, %v", id, parsed, err)
	}
	if _, err := sqltext.ParseShapeID("ba78"); err == nil {
		t.Error("a short id was accepted")
	}
}

func TestMasked(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a,\n  b FROM t WHERE pw = E'se\\'cret' AND n=42 /* secret */": `SELECT a, b FROM t WHERE pw = '?' AND n=? /* ? */`,
		`select 1 from t where u = 'x'' and pw = 'secret'`:                    `select ? from t where u = '?'...`,
		`select 1 from t where u = 'x'' and pw = 'secret'' '`:                 `select ? from t where u = '?'...`,
		`select 1 from t where u = '' or secret=1 --' and pw = 'secret'`:      `select ? from t where u = '?' or ?=? -- ?`,
		`select $$secret$$, "secret`:                                          `select '?'...`,
		"select \"a\x1b[0m\", $$secret$$":                                     `select "a\x1b[0m", '?'`,
	} {
		if got := string(lexed(t, sql).AppendMasked(nil, 0, len(sql))); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
	if got := string(lexed(t, `select 'secret' or 1=1 limit 2`).AppendMasked(nil, 10, 22)); got != `'?' or ?=?` {
		t.Errorf("a span that starts within a string gave %s", got)
	}
}

func TestCommandsInCode(t *testing.T) {
	for _, c := range []struct {
		sql      string
		want     sqltext.CommandSet
		complete bool
	}{
		{`do $$ declare n int; begin if n > 0 then delete from t; end if; end $$`, sqltext.CmdDelete.Set(), true},
		{`do $$ begin execute 'drop ' || 'table t'; end $$`, sqltext.CmdDrop.Set(), true},
		{`do $$ begin execute format('truncate %I', x); end $$`, sqltext.CmdTruncate.Set(), true},
		{`do $$ begin execute format('%s', x); end $$`, 0, false},
		{`do $$ begin execute x; end $$`, 0, false},
		{`do $$ begin execute 'drop table ' || x; end $$`, 0, false},
		{`do $$ declare c refcursor; begin open c for update t set n = n + 1 returning id; move c; end $$`, sqltext.CmdUpdate.Set() | sqltext.CmdFetch.Set(), true},
		{`do $$ declare c cursor for update only t x set n = 1 returning id; begin open c; end $$`, sqltext.CmdUpdate.Set(), true},
		{`do $$ declare c cursor is delete from t returning id; begin open c for delete from u returning id; end $$`, sqltext.CmdDelete.Set(), true},
		{`do $$ begin perform a from t for update of t; end $$`, sqltext.CmdSelect.Set(), true},
		{`do language plperl $$ 1 $$`, 0, false},
		{`select dblink_exec('db', 'update t set a = 1', true)`, sqltext.CmdUpdate.Set(), true},
		{`create function f() returns void language sql as 'delete from t'`, 0, true},
		{`select 'delete from t'`, 0, true},
	} {
		if got, complete := lexed(t, c.sql).CommandsInCode(); got != c.want || complete != c.complete {
			t.Errorf("%s: got %v, complete %v", c.sql, got.Names(), complete)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	for _, open := range []string{"(", "not ", "- ", "f(", "(select ", "case when ", "array[", "(select 1 from ("} {
		if text := lexed(t, "select "+strings.Repeat(open, 3*MaxDepth)+"1"); !text.Tree().TooDeep {
			t.Errorf("%q nested %d times is not too deep", open, 3*MaxDepth)
		}
	}
	for _, link := range []string{"+1", "||'a'", "::int", " or 1=1", " is true"} {
		if text := lexed(t, "select 1 = 1"+strings.Repeat(link, 200_000)); text.Tree().TooDeep {
			t.Errorf("a flat run of %q is too deep", link)
		}
	}
}

func FuzzShape(f *testing.F) {
	for _, seed := range []string{
		`select a from t where b in (1,2) or 'a'||chr(98) like 'a%' escape '!' --' x`,
		`with a as (delete from t returning *) insert into u values (1),(2) on conflict do update set a = 1`,
		`do $$ begin execute 'select ' || substr('abc', 2); end $$`,
		`select case 1 when 1 then cast((select 2 where true) as int) end operator(a.=) any(array[1]) from (a join b on c)`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		text := lexed(t, sql)
		text.CommandsInCode()
		for _, out := range []string{string(text.AppendShape(nil)), string(text.AppendMasked(nil, 0, len(sql)))} {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, unicode.IsControl) {
				t.Errorf("%q is not one printable line", out)
			}
		}
	})
}
