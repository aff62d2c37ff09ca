package wiretest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

const (
	// A probe on a busy machine must not run out of time.
	patientProbes = "timing: {probe_timeout: 20s}\n"
	blockHeavy    = patientProbes + "rules: [{name: heavy, when: {min_predicted_time: 1m}, action: block}]"
	blockSleeps   = "rules: [{name: heavy, when: {min_predicted_time: 1s}, action: block}]"
	crossJoin     = "SELECT count(*) FROM generate_series(1, 1000000) a, generate_series(1, 1000000) b"
	sizedJoin     = "SELECT count(*) FROM generate_series(1, $1::int) a, generate_series(1, $1::int) b"
)

// execScript runs a script as one Query.
func execScript(t *testing.T, conn *pgx.Conn, sql string) error {
	t.Helper()
	_, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	return err
}

// newLoggingStack has a server of its own, whose log shows each probe.
func newLoggingStack(t *testing.T, policy string) (s *stack, probes func() int) {
	t.Helper()
	server := pgtesting.Start(t, pgtest.Options{Settings: map[string]string{"log_statement": "all"}})
	return newStackOn(t, server, server.Addr, policy), func() int { return strings.Count(server.LogText(), "EXPLAIN (ANALYZE false") }
}

func TestAHeavyQueryIsCaughtTheFirstTimeHoweverItIsWrapped(t *testing.T) {
	s := newStack(t, strings.Replace(blockHeavy, "[", "[{name: injection, enabled: false}, ", 1))
	for name, c := range map[string]struct{ allowed, blocked string }{
		"alone":               {"", crossJoin},
		"in a transaction":    {"BEGIN", crossJoin},
		"among others":        {"", "SELECT 1; SET work_mem = '8MB'; " + crossJoin + "; SELECT 2"},
		"after BEGIN":         {"", "BEGIN; " + crossJoin},
		"EXPLAIN ANALYZE":     {"EXPLAIN " + crossJoin + "; EXPLAIN (ANALYZE off) " + crossJoin, "EXPLAIN (BUFFERS, ANALYZE) " + crossJoin},
		"COPY":                {"", "COPY (" + crossJoin + ") TO STDOUT"},
		"INSERT":              {"", "INSERT INTO notes " + crossJoin},
		"EXECUTE":             {"PREPARE p AS " + sizedJoin + "; EXECUTE p(2)", "EXECUTE p(1000000)"},
		"PREPARE and EXECUTE": {"", "PREPARE p AS " + crossJoin + "; EXECUTE p"},
		"FETCH":               {"BEGIN; DECLARE c CURSOR FOR " + crossJoin + "; DECLARE d CURSOR FOR SELECT 1; FETCH d", "FETCH 1 FROM c"},
		"DECLARE and FETCH":   {"BEGIN", "DECLARE c CURSOR FOR " + crossJoin + "; FETCH ALL FROM c"},
		"WITH HOLD":           {"", "DECLARE c CURSOR WITH HOLD FOR " + crossJoin},
		"a temporary table":   {"CREATE TEMP TABLE mine AS SELECT generate_series(1, 5000) n; ANALYZE mine", "SELECT count(*) FROM mine a, mine b, mine c"},
		"LATIN1":              {"SET client_encoding = LATIN1", "SELECT '\xe9\xe9\xe9'; COPY (" + crossJoin + " WHERE '\xe9' <> a::text) TO STDOUT"},
		"SJIS":                {"SET client_encoding = SJIS", "SELECT '\x95\x5c\xb1'; COPY (" + crossJoin + " WHERE '\x95\x5c' <> a::text) TO STDOUT"},
	} {
		t.Run(name, func(t *testing.T) {
			conn := pgtesting.Connect(t, s.url())
			if err := execScript(t, conn, "SET statement_timeout = '20s'; "+c.allowed); err != nil {
				t.Fatal(err)
			}
			wantError(t, execScript(t, conn, c.blocked), "42501", `"heavy"`)
		})
	}
	event := s.AwaitEvent("event.action", "query-blocked", "pgmoat.prediction.source", "plan")
	if event.Get("pgmoat.prediction.low_ms") == event.Get("pgmoat.prediction.high_ms") {
		t.Errorf("the prediction has no range: %v", event)
	}
}

func TestFastRunsDoNotHideAShapeWhoseTimeDependsOnItsValues(t *testing.T) {
	s := newStack(t, blockHeavy)
	conn := s.connect()
	mustExec(t, conn, "SET statement_timeout = '20s'")
	for range 2 {
		for size := range 10 {
			mustExec(t, conn, sizedJoin, size)
		}
		_, err := conn.Exec(t.Context(), sizedJoin, 1_000_000)
		wantError(t, err, "42501")
	}
	for size := range 100 {
		mustExec(t, conn, sizedJoin, size%5)
	}
	_, err := conn.Exec(t.Context(), sizedJoin, 2_000_000)
	wantError(t, err, "42501")
}

func TestHistoryFollowsAQueryIntoItsWrappersAndTellsValuesApart(t *testing.T) {
	t.Parallel()
	s := newStack(t, blockSleeps)
	conn := s.connect()
	for _, sql := range []string{"SELECT pg_sleep(0.001)", "SELECT pg_sleep(1.3)", "SELECT pg_sleep(0.002)", "PREPARE other AS SELECT 1", "EXECUTE other"} {
		if err := execScript(t, conn, sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	for _, sql := range []string{
		"SELECT pg_sleep(1.3)", "SELECT pg_sleep(1.5)", "SELECT 1; SELECT pg_sleep(1.3)", "COPY (SELECT pg_sleep(1.3)) TO STDOUT",
		"EXPLAIN ANALYZE SELECT pg_sleep(1.3)", "PREPARE p AS SELECT pg_sleep($1); EXECUTE p(1.3)",
	} {
		wantError(t, execScript(t, conn, sql), "42501")
	}
	mustExec(t, conn, "EXECUTE other")
	s.AwaitEvent("event.action", "query-blocked", "pgmoat.prediction.source", "history")
}

func TestACursorsTimeBelongsToItsQuery(t *testing.T) {
	t.Parallel()
	conn := newStack(t, blockSleeps).connect()
	for _, sql := range []string{"BEGIN", "DECLARE c CURSOR FOR SELECT pg_sleep(1.1)", "FETCH ALL FROM c", "DECLARE d CURSOR FOR SELECT 1", "FETCH ALL FROM d", "COMMIT"} {
		mustExec(t, conn, sql)
	}
	wantError(t, execScript(t, conn, "SELECT pg_sleep(1.1)"), "42501")
}

func TestOnlyAUsersRuleCausesProbesAndOnlyUntilAShapeIsKnownToBeFast(t *testing.T) {
	s, probes := newLoggingStack(t, "")
	conn := s.connect()
	lookUp := func(column string, times int) {
		for id := range times {
			mustExec(t, conn, "SELECT "+column+" FROM users WHERE id = $1", id)
		}
	}
	lookUp("1", 5)
	s.reload("timing: {probe: false}\nrules: [{name: heavy, when: {min_predicted_time: 1m}, action: block}]")
	lookUp("id", 5)
	s.reload("rules: [{name: heavy, when: {min_predicted_time: 1m}, unless: {statement: [select]}, action: block}]")
	lookUp("password", 5)
	s.reload(blockHeavy)
	wantError(t, execScript(t, conn, attack), "42501", "injection")
	want(t, "probes that no rule needed", probes(), 0)

	lookUp("name", 50)
	settled := probes()
	lookUp("name", 200)
	if settled == 0 || probes() != settled {
		t.Errorf("%d probes in the first 50 runs, and %d in all", settled, probes())
	}
}

func TestAPlanRuleKeepsMatchingAFastStatement(t *testing.T) {
	s := newStack(t, patientProbes+"rules: [{name: wide, when: {min_plan_rows: 500}, action: log}, {name: dear, when: {min_plan_cost: 1000000}, action: block}]")
	conn := s.connect()
	for range 40 {
		mustExec(t, conn, "UPDATE notes SET n = 1") // never analysed, so it is taken to have 2,550 rows
		mustExec(t, conn, "SELECT 1")
	}
	wantError(t, execScript(t, conn, crossJoin), "42501", `"dear"`)
	mustExec(t, conn, "SET enable_seqscan = off")
	mustExec(t, conn, "SELECT n FROM notes LIMIT 1")
	s.Stop(t.Context())
	want(t, "logged", len(s.Events("rule.name", "wide")), 40)
}

func TestAProbeLeavesTheSessionAsItWas(t *testing.T) {
	s := newStack(t, blockHeavy)
	s.direct(`CREATE FUNCTION write() RETURNS int LANGUAGE sql AS 'INSERT INTO notes VALUES (7) RETURNING n';
		CREATE FUNCTION mislabelled() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN write(); END'; CREATE SEQUENCE ids`)
	c := s.raw()
	c.send(query("SET statement_timeout = '7min'; BEGIN")).expect("SET BEGIN ready:T")
	c.send(query("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM users")).expect("SET RowDescription [2] SELECT_1 ready:T")
	c.send(query("SELECT mislabelled()")).expect("RowDescription [7] SELECT_1 ready:T")
	c.send(query("PREPARE p AS SELECT $1::bigint"), query("EXECUTE p(nextval('ids'))")).expect("PREPARE ready:T RowDescription [1] SELECT_1 ready:T")
	c.send(query("SELECT current_setting('statement_timeout'), current_setting('transaction_read_only')")).expect("RowDescription [7min,off] SELECT_1 ready:T")
	c.send(query("COMMIT"), query("SELECT * FROM missing")).expect("COMMIT ready:I ERROR:42P01 ready:I")
	want(t, "rows written", s.direct("SELECT count(*) FROM notes"), "1")
}

func TestACancelDuringAProbeCancelsTheStatement(t *testing.T) {
	s := newStack(t, blockHeavy)
	s.direct(`CREATE FUNCTION gated() RETURNS int IMMUTABLE LANGUAGE plpgsql AS
		'BEGIN WHILE NOT pg_try_advisory_xact_lock(1) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN 1; END'`)
	locker, c := dialRaw(t, s.directURL()), s.raw()
	locker.send(query("BEGIN; SELECT pg_advisory_xact_lock(1)")).expect("BEGIN RowDescription [] SELECT_1 ready:T")
	c.send(query("INSERT INTO notes VALUES (gated())"))
	s.awaitRunning("EXPLAIN (ANALYZE false", 1)
	c.requestCancel(s.Addr())
	locker.send(query("COMMIT")).expect("COMMIT ready:I")
	c.expect("ERROR:57014 ready:I")
	want(t, "rows", s.direct("SELECT count(*) FROM notes"), "0")
}

func TestAModelThatIsOftenWrongStopsBlocking(t *testing.T) {
	s := newStack(t, blockHeavy)
	// The planner believes ROWS, and the function returns nothing.
	s.direct("CREATE FUNCTION some_rows() RETURNS SETOF int ROWS 3e7 LANGUAGE plpgsql AS 'BEGIN END'")
	conn := s.connect()
	mustExec(t, conn, "SET jit = off")
	const overrated = "SELECT count(*) FROM some_rows() a, some_rows() b"
	wantError(t, execScript(t, conn, overrated), "42501")
	for i := range 12 {
		mustExec(t, conn, fmt.Sprintf("SELECT count(*) AS n%c FROM some_rows()", 'a'+i))
	}
	s.AwaitEvent("event.action", "model-distrusted")
	mustExec(t, conn, overrated)
	if reason := s.AwaitEvent("event.action", "query-logged", "rule.name", "heavy").Get("event.reason"); !strings.Contains(reason, "often wrong") {
		t.Errorf("reason: %q", reason)
	}
}

func TestStateSurvivesAKillAndHoldsNoValues(t *testing.T) {
	t.Parallel()
	server, state := pgtesting.Shared(t), filepath.Join(t.TempDir(), "state")
	database := pgtesting.Database(t, server, schema)
	options := pgtest.FirewallOptions{Program: pgtesting.BuildFirewall(t), Args: []string{"--state", state}, Files: map[string]string{"policy.yaml": patientProbes + blockSleeps}}
	start := func() (*pgtest.Front, *pgx.Conn) {
		firewall, err := pgtest.StartFirewall(t.Context(), server.Addr, options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = firewall.Stop() })
		return firewall, pgtesting.Connect(t, server.URL(firewall.Addr, database))
	}
	stored := func() string {
		history, _ := os.ReadFile(filepath.Join(state, "history.json"))
		learned, _ := os.ReadFile(filepath.Join(state, "learned.json"))
		return string(history) + string(learned)
	}

	firewall, conn := start()
	for i := range 60 {
		mustExec(t, conn, fmt.Sprintf("SELECT id AS c%c%c FROM users, generate_series(1, 2) WHERE name = 'hunter2' AND password = $1 AND id <> 987654321 /* swordfish */", 'a'+i/26, 'a'+i%26), "opensesame")
	}
	mustExec(t, conn, "SELECT pg_sleep(1.1)")
	daemontest.Eventually(t, "the history and a model are saved", func() bool {
		return strings.Contains(stored(), "pg_sleep") && strings.Contains(stored(), `"trees"`)
	})
	if err := syscall.Kill(firewall.PID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-firewall.Exited()
	for _, secret := range []string{"hunter2", "opensesame", "987654321", "swordfish"} {
		want(t, secret+" is stored", strings.Contains(stored(), secret), false)
	}

	_, conn = start()
	wantError(t, execScript(t, conn, "SELECT pg_sleep(1.1)"), "42501")
}
