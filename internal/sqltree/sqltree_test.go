package sqltree

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
	"github.com/pgmoat/pgmoat/policy"
)

func newParser(tb testing.TB) *Parser {
	tb.Helper()
	p := New()
	p.timeLimit = time.Minute
	tb.Cleanup(p.Close)
	return p
}

func lex(sql string) *sqlsyntax.Text {
	var t sqlsyntax.Text
	if err := t.Lex([]byte(sql), sqltext.Dialect{}); err != nil {
		panic(err)
	}
	return &t
}

// summary spells tables, !written tables, functions(), schemas/ and gaps.
func summary(p *Parser, sql string) string {
	structure, _ := p.Structure(lex(sql), nil)
	var words []string
	spell := func(n policy.Name) string { return strings.TrimPrefix(n.Schema+"."+n.Name, ".") }
	for i, s := range structure.Statements {
		if i > 0 {
			words = append(words, ";")
		}
		for _, n := range s.Tables {
			if slices.Contains(s.Written, n) {
				words = append(words, "!"+spell(n))
			} else {
				words = append(words, spell(n))
			}
		}
		for _, n := range s.Functions {
			words = append(words, spell(n)+"()")
		}
		for _, schema := range s.Schemas {
			words = append(words, schema+"/")
		}
		for _, kind := range s.MissingWhere.Names() {
			words = append(words, "blind-"+kind)
		}
		switch gap := s.Gap; {
		case gap == nil:
		case gap.AnyName:
			words = append(words, "any-name")
		case gap.AnySchema:
			words = append(words, "any-schema")
		default:
			words = append(words, fmt.Sprint("gap", gap.Names, gap.MayLackWhere.Names()))
		}
	}
	return strings.Join(words, " ")
}

func TestStructure(t *testing.T) {
	p := newParser(t)
	for sql, want := range map[string]string{
		`select f(a), s.g(), extract(year from d) from T x join "s"."U" on 1=1 for update of x`: "s.U t extract() f() s.g()",
		`select (select 1 from a), 'from b' /* from c */ where exists (table d) union table e`:  "a d e",
		`select * from U&"s\0065crets", db.s.t`:                                                 "secrets s.t",
		`with a as (table b), b as (table a) select * from a, b, s.a`:                           "s.a b",
		`with a as (table a) table a`:                                                           "a",
		`with recursive a as (table b), b as (table a) table a`:                                 "",
		`select (with a as (select 1) table a) from a`:                                          "a",
		`(with a as (select 1) table a) union table a`:                                          "a",
		`with a as (select 1) delete from a using b`:                                            "!a b blind-delete",
		`with d as (update a set x = 1 returning *) insert into b select * from d, c`:           "!a !b c blind-update",
		`insert into a values (1) on conflict (x) do update set x = 2`:                          "!a",
		`merge into a using b on true when matched then delete`:                                 "!a b",
		`explain analyze delete from a where current of c`:                                      "!a",
		`prepare p as update a set x = (select 1 from b where true) from c`:                     "!a b c blind-update",
		`declare c cursor for table a; copy b to stdout; copy c from stdin`:                     "a ; b ; !c",
		`copy (delete from a returning *) to stdout; select 1 into b from c`:                    "!a blind-delete ; !b c",
		`truncate a, b; drop table s.c; lock d; drop trigger g on e`:                            "!a !b ; !s.c ; d ; !e",
		`create view v as table a; create table b (x int references c)`:                         "a !v ; !b c",
		`alter table a rename to b; alter table a set schema s; grant select on a to r`:         "!a !b ; !a s/ ; !a",
		`drop schema s cascade; grant all on all tables in schema u to r`:                       "s/ ; u/",
		`call p(1); alter function pg_sleep rename to nap`:                                      "p() ; pg_sleep()",
		`create operator @@ (rightarg = float8, function = pg_sleep)`:                           "float8() pg_sleep()",
		`select (1.0).pg_sleep, x.a, x.nap, t.b from unnest('{1}'::int[]) x(a), t`:              "t nap() pg_sleep() unnest()",
		"select E'a' --c\n'\\' ', pg_backend_pid() --'":                                         "pg_backend_pid()",

		`alter default privileges in schema a, b grant select on tables to r`:        "a/ b/",
		`create publication p for tables in schema a, table t`:                       "t a/",
		`reindex schema a; reindex database b; create extension e schema c`:          "a/ ; ; c/",
		`import foreign schema a from server s into b`:                               "b/",
		`drop type a.t, u; drop domain b.d; drop collation c.x; drop statistics d.x`: "a/ ; b/ ; c/ ; d/",
		`create type a.t as enum (); create domain b.d int; create type c.t`:         "a/ ; b/ ; c/",
		`alter type a.t add value 'x'; alter domain b.d drop not null`:               "a/ ; b/",
		`alter type a.t rename to u; alter type b.t set schema c`:                    "a/ ; b/ c/",
		`grant usage on type a.t to r; comment on constraint k on domain b.d is ''`:  "a/ ; b/",
		`drop operator class a.c using btree; drop operator class c using btree`:     "a/ ;",
		`select 1::a.t; create table t (x a.t collate b.c)`:                          "; !t",

		`set search_path = "$user", 'A', B; set local schema 'c'`:                                        "A/ b/ ; c/",
		`select set_config('Search_Path', 'A, "B,c"', false)`:                                            "set_config() B,c/ a/",
		`select set_config('app.x', $1, true)`:                                                           "set_config()",
		`select set_config($1, $2, true)`:                                                                "set_config() any-schema",
		`update pg_settings set setting = 'a' where name = 'search_path'`:                                "!pg_settings any-schema",
		`select table_to_xml('S."T"'::regclass, true, true, '')`:                                         "s.T table_to_xml()",
		`select table_to_xml('16384', true, true, '')`:                                                   "table_to_xml() any-name",
		`select nextval('a'), setval(pg_get_serial_sequence('t', 'id'), 1)`:                              "!a nextval() pg_get_serial_sequence() setval()",
		`select query_to_xml('table ' || 'a', true, true, '')`:                                           "a query_to_xml()",
		`select query_to_xml($1, true, true, '')`:                                                        "query_to_xml() any-name",
		`select * from dblink('', 'delete from a') as x(n int)`:                                          "!a dblink() blind-delete",
		`select ts_rewrite('a', 'table a'), crosstab('table b', 'table c')`:                              "a b c crosstab() ts_rewrite()",
		`select ('table a'::text).ts_stat`:                                                               "ts_stat() any-name",
		`select ('table a'::text).crosstab2`:                                                             "crosstab2() any-name",
		`select database_to_xml(true, true, '')`:                                                         "database_to_xml() any-name",
		`select pgrowlocks('a'), pg_relation_size('s.b'), f(1, 'c'::regclass), g(cast('d' as regclass))`: "a s.b c d f() g() pg_relation_size() pgrowlocks()",
		`select pgrowlocks(relname) from a`:                                                              "a pgrowlocks() any-name",
		`select pg_table_size(oid), f(oid::regclass) from a where oid = 'b'::regclass`:                   "a f() pg_table_size()",
		`select heap_force_kill('a', '{}')`:                                                              "!a heap_force_kill()",
		`select dblink_exec('', 'select * into a from b')`:                                               "!a b dblink_exec()",
		`create function f() returns int as '$libdir/x', 'g' language c`:                                 "f()",
		`create function f(float8) returns void language internal as 'pg_sleep'`:                         "f() pg_sleep()",
		`create function f() returns int language plperl as '1'`:                                         "f() any-name",

		`do $$ declare n int := f((select 1 from a)); c cursor for table b; begin
			if exists (select from c) and n is distinct from 1 then update d set x = 1 where y returning x into n;
			else perform g() from e; end if;
			for r in select * from h loop select x, y into strict r.a, n from i; end loop;
			raise notice '%', extract(year from now());
		exception when others then delete from j; end $$`: "a b c !d e h i !j extract() f() g() now() blind-delete",
		`do $$ begin n := x from a; end $$`:                                                     "gap[a begin from n x] []",
		`do $$ begin execute 'drop table a'; end $$`:                                            "!a",
		`do $$ begin execute 'table ' || x; end $$`:                                             "any-name",
		`do $$ begin execute x; end $$`:                                                         "any-name",
		`do $$ begin execute (select q from a); end $$`:                                         "a any-name",
		`do $$ begin for r in execute x loop end loop; end $$`:                                  "any-name",
		`do $$ begin execute format('table %I', 'a'); end $$`:                                   "format() any-name",
		`do language plperl $$ 1 $$`:                                                            "any-name",
		`create function f() returns setof int language sql as 'table a'`:                       "a f()",
		`create function f() returns int begin atomic select 1 from a; end`:                     "a f()",
		`create function f() returns int language plpgsql as 'begin execute $1; end'`:           "f() any-name",
		`create function f() returns int language plpgsql as 'begin execute q; end'`:            "f() any-name",
		`create function f() returns int as 'begin return query table a; end' language plpgsql`: "a f()",

		`update a set x = 1 where y returning with (old as o) o.x`: "gap[a as o old returning set update where with x y] []",
		`delete from a returning with (old as o) 1 as where`:       "gap[a as delete from o old returning where with] [delete]",
	} {
		if got := summary(p, sql); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestAliases(t *testing.T) {
	got := newParser(t).Aliases(lex(`with w as (table a) select from s.orders o join "Lines" as l on true, w x`))
	if want := "map[l:Lines o:orders]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestLongListsAreFoldedAndLoseNoName(t *testing.T) {
	p := newParser(t)
	for sql, want := range map[string]string{
		"select from a where x in (" + strings.Repeat("1, -2, 'a'::uuid, null, ", 100_000) + "(table b), 3)": "a b",
		"insert into a values " + strings.Repeat("(1, now(), default), ", 100_000) + "(f(), 1, 1)":           "!a f() now()",
		"select 1" + strings.Repeat("+1", 100_000) + " from a":                                               "a",
		"select " + strings.Repeat("b, ", 20) + "1 from a, b, c":                                             "a b c",
		strings.Repeat("insert into a values (1);", 5000) + "table b":                                        "!a ; b",
	} {
		if got := summary(p, sql); got != want {
			t.Errorf("%.60s: got %.100s, want %s", sql, got, want)
		}
	}
}

func TestEveryTableIsFoundWhereverItStands(t *testing.T) {
	p := newParser(t)
	wrappers := []string{
		"select (%s)", "select from (%s) x", "with w as (%s) select 1", "(%s) union select 1", "select 1 order by (%s)",
		"values (1),(2),(3),(4),(5),(6),(7),(8),(9),((%s)),(0)", "select array[1,2,3,4,5,6,7,8,9,(1,(%s),2),0]",
		"select 1+2+(%s)+3", "select query_to_xml($q$%s$q$, true, true, '')", "select ??? (%s)", "select from from (%s)",
	}
	propertytest.Check(t, func(t *rapid.T) {
		sql := "table secrets"
		for i, wrapper := range rapid.SliceOfN(rapid.SampledFrom(wrappers), 0, 5).Draw(t, "wrappers") {
			sql = fmt.Sprintf(strings.ReplaceAll(wrapper, "$q$", fmt.Sprintf("$q%d$", i)), sql)
		}
		if got := summary(p, sql); !strings.Contains(got, "secrets") && !strings.Contains(got, "any-name") {
			t.Fatalf("%s: got %s", sql, got)
		}
	})
}

func TestAFailedChildIsReplaced(t *testing.T) {
	p := newParser(t)
	p.small, p.large = newPool(1), newPool(1)
	if got := summary(p, "select x"+strings.Repeat("+x", 60_000)+" from a"); got != "gap[a from select x] []" {
		t.Errorf("too deep: got %s", got)
	}
	if got := summary(p, "select "+strings.Repeat("x, ", 3000)+"1 from b"); got != "b" {
		t.Errorf("after that: got %s", got)
	}

	summary(p, "table a")
	idle := <-p.small.idle
	if err := idle.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	p.small.idle <- idle
	if got := summary(p, "table c"); got != "c" {
		t.Errorf("after a kill: got %s", got)
	}
}

func TestLargeStatementsCannotHoldUpSmallOnes(t *testing.T) {
	p := newParser(t)
	p.large = newPool(1)
	busy := <-p.large.idle
	defer func() { p.large.idle <- busy }()
	if got := summary(p, "table a"); got != "a" {
		t.Errorf("got %s", got)
	}
	p.timeLimit = time.Millisecond
	structure, final := p.Structure(lex("select "+strings.Repeat("x, ", 3000)+"1"), nil)
	if gap := structure.Statements[0].Gap; final || gap == nil || gap.Reason != errTooSlow.Error() {
		t.Errorf("got %+v, final %v", gap, final)
	}
}

func TestAChildExitsWhenItsParentIsGone(t *testing.T) {
	c, err := startChild()
	if err != nil {
		t.Fatal(err)
	}
	defer c.stop()
	c.pipes[0].Close()
	if err := c.process.Wait(); err != nil {
		t.Error(err)
	}
}

func TestValuesStayOutOfChildrenAndCaches(t *testing.T) {
	text := lex("select 'secret', 4711 /* secret */ from a where b = $$secret$$")
	var b rebuilder
	b.reset("")
	if b.add(text, 0, len(text.Tokens)); string(b.out) != "select '' , 1 from a where b = '' " {
		t.Errorf("got %s", b.out)
	}
	if newParser(t).Structure(text, nil); text.ValuesRead {
		t.Error("the structure of an ordinary statement depends on its values")
	}
}

func FuzzStructure(f *testing.F) {
	f.Add("do $$ begin for r in select 1 into a, loop perform (f(x from y; end $$")
	f.Add("set search_path to a,; select set_config(), crosstab(), ts_rewrite(), table_to_xml(1)")
	p := newParser(f)
	f.Fuzz(func(t *testing.T, sql string) {
		if _, final := p.Structure(lex(sql), nil); !final {
			t.Error("the child failed")
		}
	})
}

func BenchmarkStructure(b *testing.B) {
	p := newParser(b)
	const sql = "select o.id, sum(l.price) from orders o join lines%d l on l.order_id = o.id where o.customer = 5 group by 1 limit 20"
	b.Run("new", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			p.Structure(lex(fmt.Sprintf(sql, i)), nil)
		}
	})
	b.Run("seen", func(b *testing.B) {
		for b.Loop() {
			p.Structure(lex(fmt.Sprintf(sql, 0)), nil)
		}
	})
}
