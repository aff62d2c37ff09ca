package guard

import (
	"context"
	"testing"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/proxy"
)

func queryOf(sql string) *proxy.Statement {
	return &proxy.Statement{Text: []byte(sql), Settings: proxy.Settings{Encoding: "UTF8"}}
}

func TestAReloadReachesAPreparedStatement(t *testing.T) {
	g := guardWith(t, "mode: enforce")
	session, statement := g.Open(&proxy.Client{User: "app"}, nil), queryOf("DELETE FROM t")
	if refusal := session.Parse(statement); refusal != nil {
		t.Fatal(refusal)
	}
	g.Replace(guardWith(t, "rules: [{name: r, when: {statement: [delete]}, action: block}]").Rules())
	if _, refusal := session.Bind(statement, proxy.Values{}); refusal == nil || session.Parse(statement) == nil {
		t.Error("the new rule was not applied")
	}
}

// idleWire is a connection with nothing in flight.
type idleWire struct{ proxy.Wire }

func (idleWire) Hold(_ proxy.Run, wait func(context.Context) error) error {
	return wait(context.Background())
}

func (idleWire) InTransaction() bool { return false }

// yieldingWire counts how often a session steps aside.
type yieldingWire struct {
	idleWire
	steps int
}

func (w *yieldingWire) StepAside() { w.steps++ }

func TestASessionStepsAsideForSlowWorkOnly(t *testing.T) {
	g := guardWith(t, "rules: [{name: r, when: {table: [secrets]}, action: block}]")
	wire := &yieldingWire{}
	session := g.Open(&proxy.Client{User: "app"}, wire)
	for _, c := range []struct {
		sql  string
		want bool
	}{
		{"SELECT a FROM t WHERE b = 1", true}, // for the parser
		{"SELECT a FROM t WHERE b = 2", false},
	} {
		wire.steps = 0
		if _, refusal := session.Bind(queryOf(c.sql), proxy.Values{}); refusal != nil || wire.steps > 0 != c.want {
			t.Errorf("%.40s: %d steps aside, and %v", c.sql, wire.steps, refusal)
		}
	}
}

func TestAThrottleStepsAsideOnlyToWait(t *testing.T) {
	g := guardWith(t, "rules: [{name: r, when: {statement: [select]}, action: throttle, concurrency: 1, max_wait: 0s}]")
	for taken := range 2 {
		wire := &yieldingWire{}
		session := g.Open(&proxy.Client{User: "app"}, wire)
		run, _ := session.Bind(queryOf("SELECT 1"), proxy.Values{})
		if _, refusal := session.Start(run, queryOf("")); wire.steps != taken || (refusal != nil) != (taken > 0) {
			t.Errorf("with %d slots taken: %d steps aside, and %v", taken, wire.steps, refusal)
		}
	}
}

func TestAThrottleDoesNotHideAnAttack(t *testing.T) {
	g := guardWith(t, `rules:
  - {name: injection, mode: monitor}
  - {name: queue, when: {statement: [select]}, action: throttle, concurrency: 1}`)
	var events []*eventlog.Event
	answers := 0
	g.options.Emit = func(e *eventlog.Event) { events = append(events, e) }
	g.options.Answer = func(*eventlog.Event, proxy.Outcome) { answers++ }
	session := g.Open(&proxy.Client{User: "app"}, idleWire{})
	run, _ := session.Bind(queryOf("select * from users where name='' or 2=2"), proxy.Values{})
	run, refusal := session.Start(run, nil)
	if refusal != nil {
		t.Fatal(refusal)
	}
	session.Finish(run, nil, proxy.Outcome{})
	if len(events) != 2 || answers != 2 {
		t.Fatalf("%d events and %d answers", len(events), answers)
	}
	if e := events[0]; e.Rule != "injection" || !e.Statement.Injection {
		t.Errorf("the first event is by %s", e.Rule)
	}
	if e := events[1]; e.Action != eventlog.QueryThrottled || e.Duration != 0 {
		t.Errorf("a statement that did not wait gave %q, for %v", e.Message, e.Duration)
	}
}
