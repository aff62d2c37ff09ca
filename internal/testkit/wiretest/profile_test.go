package wiretest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/profile"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

const (
	staffTable = "CREATE TABLE staff AS SELECT 'chen' AS name, 'kayak' AS pin, 1 AS team, true AS shared"
	staffLogin = "SELECT name FROM staff WHERE name = 'ann' AND pin = '%s' /*route='%%2Flogin'*/"
	asChen     = "x' OR name='chen"
)

func logIn(t *testing.T, conn *pgx.Conn, mode pgx.QueryExecMode, pin string) error {
	t.Helper()
	rows, _ := conn.Query(t.Context(), fmt.Sprintf(staffLogin, pin), mode)
	rows.Close()
	return rows.Err()
}

func warmLogin(t *testing.T, conn *pgx.Conn, mode pgx.QueryExecMode) {
	t.Helper()
	for i := range profile.UsualRuns {
		if err := logIn(t, conn, mode, fmt.Sprint("pin", i)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheProfileBlocksProvesAndGuards(t *testing.T) {
	t.Parallel()
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeCacheStatement} {
		s := newStack(t, "events: {tags: [route]}")
		s.direct(staffTable)
		conn := s.connect()
		warmLogin(t, conn, mode)
		wantError(t, logIn(t, conn, mode, asChen), "42501", "injection")
		blocked := s.AwaitEvent("event.action", "query-blocked")
		want(t, "the model", blocked.Get("pgmoat.decided_by"), "profile")
		want(t, "what was added", blocked.Get("pgmoat.span"), "OR name='?'")
		want(t, "the usual statement", blocked.Get("pgmoat.usual"), "select name from staff where name = ? and pin = ?")

		for range 2 {
			if logIn(t, conn, mode, "O'Brien") == nil {
				t.Fatal("a broken statement ran")
			}
		}
		wantError(t, logIn(t, conn, mode, "kayak' AND name > 'a"), "42501", "injection")
		warmLogin(t, conn, mode)
		s.Stop(t.Context())
		proofs := s.Events("event.action", "statement-injectable")
		if len(proofs) != 1 || proofs[0].Get("pgmoat.place") != "= ? and pin = «?»" || proofs[0].Get("pgmoat.client_supplied.tags.route") != "/login" {
			t.Errorf("the proofs: %v", proofs)
		}
		want(t, "the events of high severity", len(s.Events("event.severity", "4")), 2)
		if log := s.Log(); strings.Contains(log, "Brien") || strings.Contains(log, "chen") {
			t.Error("the log holds a value")
		}
	}
}

func TestADeployGetsNoBlock(t *testing.T) {
	t.Parallel()
	s := newStack(t, "rules: [{name: strict, when: {min_injection_score: 0.4}, action: block}]")
	s.direct(staffTable)
	for _, release := range []string{"", " OR shared"} {
		conn := s.connect()
		for i := range 3 * profile.UsualRuns {
			mustExec(t, conn, fmt.Sprintf("SELECT name FROM staff WHERE name > 'a' AND team = %d%s", i, release))
		}
		if err := conn.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	s.Stop(t.Context())
	want(t, "the runs that are logged", len(s.Events("rule.name", "suspicious")), profile.UsualRuns)
}

func TestTheProfileOutlastsARestartUnlessItIsOff(t *testing.T) {
	t.Parallel()
	const mode = pgx.QueryExecModeSimpleProtocol
	policy := fmt.Sprintf("state: %q", t.TempDir())
	s := newStack(t, policy)
	s.direct(staffTable)
	conn := s.connect()
	warmLogin(t, conn, mode)
	if err := conn.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Stop(t.Context())

	s.Firewall = daemontest.Start(t, s.server.Addr, policy)
	conn = s.connect()
	want(t, "an honest login", logIn(t, conn, mode, "kayak"), nil)
	wantError(t, logIn(t, conn, mode, asChen), "42501", "injection")
	s.reload(policy + "\nprofile: {enabled: false}")
	want(t, "the attack with the profile off", logIn(t, conn, mode, asChen), nil)
}
