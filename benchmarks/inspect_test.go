package benchmarks

import (
	"bytes"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corazawaf/libinjection-go"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
)

var traffic = flag.String("traffic", "../corpus", "folder of .jsonl files of honest statements")

func loadTraffic(b *testing.B) (statements [][]byte) {
	b.Helper()
	paths, _ := filepath.Glob(filepath.Join(*traffic, "*.jsonl"))
	for _, path := range paths {
		eachStatement(b, path, func(sql []byte) { statements = append(statements, bytes.Clone(sql)) })
	}
	if len(statements) == 0 {
		b.Fatalf("no statements in %s: run `make corpus`, or give -traffic", *traffic)
	}
	return statements
}

// againstLibinjection runs both over the statements in turn, and reports the
// median ratio, which a busy machine disturbs less than either time.
func againstLibinjection(b *testing.B, statements [][]byte, inspect func(sql []byte)) {
	b.Helper()
	texts := make([]string, len(statements))
	for i, sql := range statements {
		texts[i] = string(sql)
	}
	pass := func() {
		for _, sql := range statements {
			inspect(sql)
		}
	}
	allocations := testing.AllocsPerRun(2, pass)
	var ours, ratios []float64
	for b.Loop() {
		start := time.Now()
		pass()
		middle := time.Now()
		for _, text := range texts {
			libinjection.IsSQLi(text)
		}
		ours = append(ours, float64(middle.Sub(start)))
		ratios = append(ratios, float64(middle.Sub(start))/float64(time.Since(middle)))
	}
	slices.Sort(ours)
	slices.Sort(ratios)
	b.ReportMetric(ours[len(ours)/2]/float64(len(statements)), "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], "x-libinjection")
	b.ReportMetric(allocations/float64(len(statements)), "allocs/statement")
}

func newGuard(b *testing.B) *guard.Guard {
	b.Helper()
	rules, err := guard.Load(guard.Files{})
	if err != nil {
		b.Fatal(err)
	}
	g := guard.New(rules, guard.Options{})
	b.Cleanup(g.Close)
	return g
}

// noWire is a connection with nothing prepared. The default policy asks no more of it.
type noWire struct{ proxy.Wire }

func (noWire) Prepared(string) *proxy.Statement { return nil }

// All that serve does for a Query that passes: the cache, the policy and the history.
func BenchmarkKnownShape(b *testing.B) {
	g := newGuard(b)
	checker := g.NewChecker()
	passing := slices.DeleteFunc(loadTraffic(b), func(sql []byte) bool { return len(checker.Check(guard.Input{SQL: sql}).Matches) > 0 })
	session := g.Open(&proxy.Client{User: "app", Database: "shop"}, noWire{})
	var statement proxy.Statement
	var run proxy.Run
	againstLibinjection(b, passing, func(sql []byte) {
		statement = proxy.Statement{Text: sql, Settings: proxy.Settings{Encoding: "UTF8"}}
		run, _ = session.Bind(&statement, proxy.Values{})
		_ = session.Start(&run)
		session.Finish(run.Note, proxy.Outcome{Elapsed: 100 * time.Microsecond, Exact: true})
	})
}

// Lexing, features and the forest.
func BenchmarkNewShape(b *testing.B) {
	var text sqltext.Text
	var scratch detector.Scratch
	model := detector.Shipped()
	againstLibinjection(b, loadTraffic(b), func(sql []byte) {
		if text.Lex(sql, sqltext.Dialect{}) == nil {
			model.Score(&text, &scratch)
		}
	})
}

// Each form should keep its speed in MB/s as it grows.
func BenchmarkSize(b *testing.B) {
	for _, form := range []struct{ name, start, unit, end string }{
		{"in-list", "SELECT * FROM t WHERE id IN (", "123456, ", "1)"},
		{"rows", "INSERT INTO t VALUES ", "(1, 'a name', now()), ", "(1, '', NULL)"},
		{"or-chain", "SELECT * FROM t WHERE ", "(a = 1 AND b = 'x') OR ", "c = 1"},
		{"statements", "", "UPDATE t SET a = a + 1 WHERE id = 7; ", ""},
		{"string", "SELECT '", "it''s a long text ", "'"},
		{"brackets", "SELECT ", "(", "1"},
		{"comments", "SELECT 1 ", "/* ' */ -- )\n", ""},
	} {
		for _, size := range []int{1e3, 1e4, 1e5, 1e6, 1e7} {
			b.Run(fmt.Sprintf("%s/%dkB", form.name, size/1000), func(b *testing.B) {
				const name = "AAAAAA"
				sql := []byte("SELECT " + name + "; " + form.start + strings.Repeat(form.unit, size/len(form.unit)) + form.end)
				checker := newGuard(b).NewChecker()
				b.SetBytes(int64(len(sql)))
				for n := 0; b.Loop(); n++ {
					for i := range len(name) { // a new name, so that the cache never answers
						sql[len("SELECT ")+i] = 'A' + byte(n>>(4*i)&15)
					}
					checker.Check(guard.Input{SQL: sql})
				}
			})
		}
	}
}
