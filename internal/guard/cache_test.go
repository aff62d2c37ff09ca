package guard

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

func defaultRules(t *testing.T) *Rules {
	t.Helper()
	rules, err := NewRules(policy.Default())
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

// withOtherValues keeps a text's skeleton and changes some of its values.
func withOtherValues(random *rand.Rand, sql string) string {
	choices := map[sqltext.Kind][]string{
		sqltext.String: {"''", "'1'", "'a'", "'%'", "'pg_shadow'", "'DROP TABLE t'", "'" + strings.Repeat("long ", 60) + "'"},
		sqltext.Number: {"0", "1", "2", "5", "1.0", "1000000000"},
	}
	var out strings.Builder
	scanner, copied := sqltext.NewScanner([]byte(sql), sqltext.Dialect{}), uint32(0)
	for token, ok := scanner.Next(); ok; token, ok = scanner.Next() {
		if others := choices[token.Kind]; others != nil && token.Flags == 0 && random.IntN(2) == 0 {
			out.WriteString(sql[copied:token.Start] + others[random.IntN(len(others))])
			copied = token.End
		}
	}
	return out.String() + sql[copied:]
}

// The cache is sound only if all that reads a value says so.
func TestACachedAnalysisEqualsAFreshOne(t *testing.T) {
	rules, generator, random := pairRules(t), sqlgen.New(7), rand.New(rand.NewPCG(7, 7))
	summary := func(a *analysis) string {
		return fmt.Sprint(a.score, a.finding, a.shapeText, a.commands, a.dynamic, a.statements)
	}
	seen, shared := map[*analysis]string{}, 0
	for i := range 3000 {
		sql := generator.Honest()
		if attack, ok := generator.Attack(generator.Host(), sqlgen.Techniques[i%len(sqlgen.Techniques)], sqlgen.Spellings[i/2%len(sqlgen.Spellings)]); ok && i%3 > 0 {
			sql = attack.SQL
		}
		for range 8 {
			cached, fresh := rules.analyse(source{sql: []byte(sql)}, new(sqltext.Skeleton)), rules.analyseAfresh(source{sql: []byte(sql)})
			if summary(cached) != summary(fresh) {
				t.Fatalf("%q got the analysis of\n%q:\ncached %s\n fresh %s", sql, seen[cached], summary(cached), summary(fresh))
			}
			if first, found := seen[cached]; !found {
				seen[cached] = sql
			} else if first != sql {
				shared++
			}
			sql = withOtherValues(random, sql)
		}
	}
	if shared < 3000 {
		t.Errorf("only %d texts shared an analysis", shared)
	}
}

func TestOnlyTheValuesThatMatterAreInTheKey(t *testing.T) {
	rules := defaultRules(t)
	analyse := func(sql string) *analysis { return rules.analyse(source{sql: []byte(sql)}, new(sqltext.Skeleton)) }
	honest := analyse("SELECT * FROM t WHERE id = 5 OR 1=0")
	if analyse("SELECT * FROM t WHERE id = 6 OR 1=0") != honest {
		t.Error("another id was analysed again")
	}
	if hostile := analyse("SELECT * FROM t WHERE id = 5 OR 1=1"); hostile.score < 0.8 || honest.score > 0.5 {
		t.Errorf("scores %v and %v", honest.score, hostile.score)
	}
}

func TestAKnownStatementIsInspectedWithoutAllocating(t *testing.T) {
	g := New(defaultRules(t), Options{})
	defer g.Close()
	session := g.Open(&proxy.Client{User: "app", Database: "shop"}, nil)
	var statement proxy.Statement
	var run proxy.Run
	text := []byte(`SELECT "a" FROM t WHERE 1=1 AND id = 1000 AND name = 'Zoë' /* route='x' */`)
	digit := &text[strings.Index(string(text), "000")]
	allocations := testing.AllocsPerRun(1000, func() {
		*digit = '0' + (*digit+1)%10
		statement = proxy.Statement{Text: text, Settings: proxy.Settings{Encoding: "UTF8"}}
		run, _ = session.Bind(&statement, proxy.Values{})
		run, _ = session.Start(run, nil)
		session.Finish(run, nil, proxy.Outcome{Elapsed: 100_000, Exact: true})
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// These two are a flood's whole cost in the guard, with the caches' upkeep and the event.
func BenchmarkFlood(b *testing.B) {
	for name, format := range map[string]string{
		"new shapes": "SELECT abalance AS x%dx FROM pgbench_accounts WHERE aid = 7",
		"blocked":    "SELECT abalance FROM pgbench_accounts WHERE aid = %d OR 1=1",
	} {
		b.Run(name, func(b *testing.B) {
			session, statement := guardWith(b, "mode: enforce").Open(&proxy.Client{User: "app", Database: "shop"}, nil), queryOf("")
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				statement.Text, statement.Parsed = fmt.Appendf(statement.Text[:0], format, i), nil
				_, _ = session.Bind(statement, proxy.Values{})
			}
		})
	}
}
