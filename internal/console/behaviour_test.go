package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

func TestAValueAboveALimitIsBlockedHoweverItIsSent(t *testing.T) {
	s := newSite(t, "rules: [{name: large, when: {value_above: {column: transfers.*, limit: 5000}}, action: block}]")
	conn := s.connect()
	s.send(conn, "PREPARE pay AS INSERT INTO transfers (amount) VALUES ($1)")
	passed := 0
	for _, amount := range []int{0, 5000, 5001, 40, -9000, 100_000} {
		sends := [][]any{
			{fmt.Sprintf("INSERT INTO transfers (amount) VALUES (%d)", amount)},
			{fmt.Sprintf("EXECUTE pay(%d)", amount)},
			{"INSERT INTO transfers (amount) VALUES ($1)", fmt.Sprint(amount)},
			{"INSERT INTO transfers (amount) VALUES ($1)", amount},
			{"INSERT INTO transfers (small) VALUES ($1)", amount},
			{"INSERT INTO transfers (big) VALUES ($1)", amount},
			{"INSERT INTO transfers (share) VALUES ($1)", float64(amount)},
		}
		for _, sent := range sends {
			if got := s.send(conn, fmt.Sprint(sent[0]), sent[1:]...); got == "" {
				passed++
			} else if amount <= 5000 || !strings.Contains(got, `"large"`) {
				t.Errorf("%v: %s", sent, got)
			}
		}
	}
	var rows int
	if err := conn.QueryRow(t.Context(), "SELECT count(*) FROM transfers").Scan(&rows); err != nil || rows != passed || rows != 4*7 {
		t.Errorf("%d passed, and the table has %d rows: %v", passed, rows, err)
	}
	// Read as a float, this integer is 2.
	if s.send(conn, "INSERT INTO transfers (big) VALUES ($1)", 1<<62) == "" {
		t.Error("a huge integer passed")
	}
	s.send(conn, "UPDATE transfers SET amount = small")
	s.AwaitEvent("event.reason", "when value_above: {column: transfers.*, limit: 5000}; the value is computed by the server")
	if strings.Contains(s.Log(), "100000") {
		t.Error("the log holds a value")
	}
}

func TestRepeatsAreBlockedOnlyWithTheSameValues(t *testing.T) {
	s := newSite(t, "rules: [{name: again, when: {min_repeats: 3}, action: block}]")
	first, second := s.connect(), s.connect()
	const pay = "INSERT INTO transfers (small) VALUES ($1)"
	for i := range 20 {
		if got := s.send(first, pay, i) + s.send(first, "SELECT 1"); got != "" {
			t.Fatal(got)
		}
	}
	if s.send(second, pay, 99)+s.send(first, pay, 99) != "" || s.send(second, pay, 99) == "" {
		t.Error("want the third of three identical writes blocked, on any connection")
	}
}

func TestABurstOfErrorsIsLoggedOnceAndCanBlock(t *testing.T) {
	s := newSite(t, `rules:
  - {name: watch, when: {min_syntax_errors: 3}, action: log}
  - {name: lock-out, when: {min_syntax_errors: 12}, action: block}`)
	conn := s.connect()
	for i := range 6 {
		if got := s.send(conn, "SELEC 1") + s.send(conn, "SELEC $1", i); strings.Count(got, "42601") != 2 {
			t.Fatal(got)
		}
	}
	if !strings.Contains(s.send(conn, "SELECT 1"), "lock-out") || s.send(conn, "ROLLBACK") != "" {
		t.Error("want all but transaction control blocked")
	}
	expect(t, s.AwaitEvent("pgmoat.behaviour", "syntax_errors"), "event.action", "behaviour-noticed", "event.reason", "syntax errors in a minute")
	s.Stop(t.Context())
	if logged, noticed := len(s.Events("rule.name", "watch")), len(s.Events("event.action", "behaviour-noticed")); logged != 1 || noticed != 1 {
		t.Errorf("%d events of the rule and %d of the default, want one each", logged, noticed)
	}
}

func TestOrdinaryTrafficIsQuiet(t *testing.T) {
	state := t.TempDir()
	s := newSite(t, "", func(o *daemon.Options) { o.State = state })
	for _, args := range [][]string{{"-i", "-q"}, {"-c", "4", "-T", "2"}} {
		if output, err := s.server.Command(t.Context(), s.Addr(), s.database, "pgbench", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	conn := s.connect()
	for range 50 {
		s.send(conn, "UPDATE users SET name = name WHERE false") // a job queue's poll
	}
	daemontest.Eventually(t, "the rate is known", func() bool { return s.list("clients")[0].Get("rate") != "0" })
	s.Stop(t.Context())
	if alerts := s.Events("event.kind", "alert"); len(alerts) > 0 {
		t.Errorf("%d alerts, such as %v", len(alerts), alerts[0])
	}

	again := newSite(t, "", func(o *daemon.Options) { o.State = state })
	expect(t, again.list("clients")[0], "user", s.server.User, "connections", "0")
}

func TestBadConditionsAreExplained(t *testing.T) {
	s := newSite(t, "")
	for rule, want := range map[string]string{
		"when: {min_repeats: 1}":                            "from 2",
		"when: {min_rate_ratio: 0.5}":                       "above 1",
		"when: {new_address: false}":                        "only true",
		"when: {value_above: {column: amount, limit: 1}}":   "transfers.amount",
		"when: {value_above: {column: t.amount}}":           "limit: 5000",
		"when: {user: [a]}, unless: {min_syntax_errors: 1}": "cannot excuse",
	} {
		s.WritePolicy("rules: [{name: r, action: log, " + rule + "}]")
		if err := s.Reload(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", rule, err, want)
		}
	}
}
