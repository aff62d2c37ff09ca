package guard

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

const cheapPlan = `{"Node Type": "Index Scan", "Total Cost": 8, "Plan Rows": 1}`

// countingWire answers each probe with a cheap plan.
type countingWire struct {
	proxy.Wire
	probes int
	named  *proxy.Statement
}

func (w *countingWire) Probe(proxy.Probe) ([]byte, time.Duration, error) {
	w.probes++
	return []byte(cheapPlan), 0, nil
}

func (w *countingWire) Prepared(string) *proxy.Statement { return w.named }

func guardWith(tb testing.TB, yaml string) *Guard {
	tb.Helper()
	p, err := policy.Parse("policy.yaml", []byte(yaml))
	if err != nil {
		tb.Fatal(err)
	}
	rules, err := NewRules(p)
	if err != nil {
		tb.Fatal(err)
	}
	g := New(rules, Options{})
	tb.Cleanup(g.Close)
	return g
}

const reportRules = `rules:
  - {name: slow, when: {min_predicted_time: 2s}, action: throttle, concurrency: 2, budget: 10s/1m, timeout: 5m}
  - {name: dear, when: {min_plan_cost: 1000000}, action: block}`

// repeater returns a function that sends a text, which runs in a tenth of a millisecond.
func repeater(g *Guard, wire proxy.Wire, sql string) func() {
	session, text := g.Open(&proxy.Client{User: "app", Database: "shop"}, wire), []byte(sql)
	var statement proxy.Statement
	var run proxy.Run
	return func() {
		statement = proxy.Statement{Text: text, Settings: proxy.Settings{Encoding: "UTF8"}}
		run, _ = session.Bind(&statement, proxy.Values{})
		run, _ = session.Start(run, nil)
		session.Finish(run, nil, proxy.Outcome{Elapsed: 100 * time.Microsecond, Exact: true})
	}
}

func TestAKnownFastStatementCausesNoProbeAndNoAllocation(t *testing.T) {
	for _, sql := range []string{"SELECT a FROM t WHERE id = 7", "UPDATE t SET a = 1 WHERE id = 7; SELECT 1; COMMIT", "EXECUTE p(7)", "COMMIT", "SELECT f(); CLOSE ALL; RESET ALL"} {
		wire := &countingWire{named: &proxy.Statement{Text: []byte("PREPARE p AS SELECT $1"), Settings: proxy.Settings{Encoding: "UTF8"}}}
		send := repeater(guardWith(t, reportRules), wire, sql)
		for range 5 {
			send()
		}
		wire.probes = 0
		if allocations := testing.AllocsPerRun(500, send); allocations > 0 || wire.probes > 0 {
			t.Errorf("%s: %v allocations and %d probes", sql, allocations, wire.probes)
		}
	}
}

func TestCursorsAndPrepareAllocateNothingOnceKnown(t *testing.T) {
	session := guardWith(t, "mode: enforce").Open(&proxy.Client{User: "app"}, &countingWire{})
	var statements []*proxy.Statement
	for _, sql := range []string{"DECLARE c CURSOR FOR SELECT a FROM t WHERE b = 7", "FETCH 10 FROM c", "FETCH ALL FROM c", "CLOSE c", "PREPARE p AS SELECT 1"} {
		statements = append(statements, queryOf(sql))
	}
	var run proxy.Run
	send := func() {
		for _, statement := range statements {
			statement.Parsed = nil
			run, _ = session.Bind(statement, proxy.Values{})
			run, _ = session.Start(run, nil)
			session.Finish(run, nil, proxy.Outcome{Elapsed: time.Millisecond, Exact: true})
		}
	}
	// The race detector empties pools at random, so the best run counts.
	allocations := math.Inf(1)
	for range 50 {
		allocations = min(allocations, testing.AllocsPerRun(1, send))
	}
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
	if run, _ = session.Bind(queryOf("PREPARE p AS SELECT 2"), proxy.Values{}); string(run.Terms().Names[0].Statement.Text) != "PREPARE p AS SELECT 2" {
		t.Errorf("prepared %q", run.Terms().Names[0].Statement.Text)
	}
}

func TestAFetchInFlightReportsToItsOwnQuery(t *testing.T) {
	g := guardWith(t, "mode: enforce")
	session := g.Open(&proxy.Client{User: "app"}, &countingWire{})
	var runs []proxy.Run
	for _, sql := range []string{"DECLARE c CURSOR FOR SELECT a FROM slow", "FETCH ALL FROM c", "CLOSE c", "DECLARE c CURSOR FOR SELECT a FROM fast"} {
		run, _ := session.Bind(queryOf(sql), proxy.Values{})
		run, _ = session.Start(run, nil)
		runs = append(runs, run)
	}
	session.Finish(runs[1], nil, proxy.Outcome{Elapsed: time.Minute, Exact: true})
	if slowest := g.Predictor().Slowest(2); len(slowest) != 1 || slowest[0].Text != "select a from slow" {
		t.Errorf("the history holds %v", slowest)
	}
}

func TestCheckUsesARecordsPlanAndTime(t *testing.T) {
	checker := guardWith(t, "rules: [{name: slow, when: {min_predicted_time: 10s}, action: block}]").NewChecker()
	for i, c := range []struct {
		sql  string
		cost float64
		took time.Duration
		want policy.Action
	}{
		{"SELECT * FROM a WHERE n < 5", 10, time.Millisecond, policy.Allow},
		{"SELECT * FROM a WHERE n < 6", 1e10, 0, policy.Block},
		{"CALL nightly()", 0, time.Minute, policy.Allow},
		{"CALL nightly()", 0, 0, policy.Block},
		{"COMMIT", 0, time.Minute, policy.Allow},
		{"COMMIT", 0, 0, policy.Allow},
	} {
		in := Input{SQL: []byte(c.sql), Took: c.took}
		if c.cost > 0 {
			in.Plan, _ = timing.ParsePlan(fmt.Appendf(nil, `{"Node Type": "Seq Scan", "Total Cost": %g}`, c.cost))
		}
		if got := checker.Check(in).Action; got != c.want {
			t.Errorf("record %d: got %v, want %v", i, got, c.want)
		}
	}
}

func BenchmarkKnownFast(b *testing.B) {
	for name, yaml := range map[string]string{"default": "mode: enforce", "rules": reportRules} {
		b.Run(name, func(b *testing.B) {
			send := repeater(guardWith(b, yaml), &countingWire{}, "SELECT abalance FROM pgbench_accounts WHERE aid = 73912")
			for b.Loop() {
				send()
			}
		})
	}
}
