package wiretest

import (
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func throttleUpdates(limits string) string {
	return "rules: [{name: slow, when: {statement: [update]}, action: throttle, " + limits + "}]"
}

const (
	update = "UPDATE users SET name = 'x' WHERE id = 2"
	// stuckUpdate runs until the test releases its lock.
	stuckUpdate = "UPDATE users SET name = 'stuck' WHERE id = 1"
)

// occupy starts an update that keeps its slot until the returned function is called.
func (s *stack) occupy() (finish func()) {
	s.t.Helper()
	locker, runner := dialRaw(s.t, s.directURL()), s.raw()
	locker.send(query("BEGIN; UPDATE users SET name = 'locked' WHERE id = 1")).expect("BEGIN UPDATE_1 ready:T")
	runner.send(query(stuckUpdate))
	s.awaitRunning("stuck", 1)
	return func() {
		s.t.Helper()
		locker.send(query("COMMIT")).expect("COMMIT ready:I")
		runner.expect("UPDATE_1 ready:I")
	}
}

func TestAThrottledStatementWaitsForItsSlot(t *testing.T) {
	s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 10m"))
	finish := s.occupy()
	simple, extended := s.raw(), s.raw()
	simple.send(query(update)).expect("NOTICE")
	extended.send(run("SELECT 1"), run(update), run(update), syncUp).expect("ParseComplete BindComplete [1] SELECT_1 NOTICE")
	s.raw().send(query("SELECT name FROM users WHERE id = 2")).expect("RowDescription [bob] SELECT_1 ready:I")
	finish()
	simple.expect("UPDATE_1 ready:I")
	var tags []string
	for reply := extended.next(); reply != "ready:I" && len(tags) < 10; reply = extended.next() {
		if reply != "NOTICE" {
			tags = append(tags, reply)
		}
	}
	want(t, "the pipeline", strings.Join(tags, " "), "ParseComplete BindComplete UPDATE_1 ParseComplete BindComplete UPDATE_1")
	s.AwaitEvent("event.action", "query-throttled", "rule.name", "slow", "event.type", "[allowed access]")
}

func TestAWaitIsBoundedInsideATransactionToo(t *testing.T) {
	s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 50ms"))
	defer s.occupy()()
	c := s.raw()
	c.send(query("BEGIN; " + update)).expect("NOTICE BEGIN ERROR:53000 ready:E")
	c.send(query("ROLLBACK"), run("INSERT INTO notes VALUES (1)"), run(update), syncUp).
		expect("ROLLBACK ready:I ParseComplete BindComplete INSERT_0_1 NOTICE ParseComplete BindComplete ERROR:53000 ready:I")
	want(t, "rows", s.direct("SELECT count(*) FROM notes"), "0")
	s.AwaitEvent("event.action", "query-throttled", "error.code", "53000")
}

func TestCommitAndRollbackAreNeverHeld(t *testing.T) {
	s := newStack(t, "rules: [{name: all, when: {address: [127.0.0.1]}, action: throttle, concurrency: 1, max_wait: 10m}]")
	c := s.raw()
	c.send(query("BEGIN; INSERT INTO notes VALUES (1)")).expect("BEGIN INSERT_0_1 ready:T")
	defer s.occupy()()
	c.send(query("COMMIT"), query("BEGIN"), query("ROLLBACK")).expect("COMMIT ready:I BEGIN ready:T ROLLBACK ready:I")
}

func TestAQueuedClientCanCancelOrLeave(t *testing.T) {
	s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 10m"))
	finish := s.occupy()
	cancels, leaves := s.raw(), s.raw()
	cancels.send(query(update)).expect("NOTICE")
	cancels.requestCancel(s.Addr())
	cancels.expect("ERROR:57014 ready:I")
	leaves.send(query(update)).expect("NOTICE")
	leaves.conn.Close()
	daemontest.Eventually(t, "both have left the queue", func() bool { return len(s.Events("error.code", "57014")) == 2 })
	finish()
	cancels.send(query("UPDATE notes SET n = 1")).expect("UPDATE_0 ready:I")
	want(t, "name", s.direct("SELECT name FROM users WHERE id = 2"), "bob")
}

func TestAVanishedClientsStatementIsCancelledAndItsSlotFreed(t *testing.T) {
	t.Parallel()
	s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 10m"))
	s.direct("CREATE FUNCTION slow_work() RETURNS void LANGUAGE sql AS 'SELECT pg_sleep(600)'")
	gone := s.raw().send(query("UPDATE notes SET n = 1; SELECT slow_work()"))
	gone.conn.Close() // so soon that the close may arrive with the statement
	s.awaitRunning("slow_work", 1)
	s.awaitRunning("slow_work", 0)
	mustExec(t, s.connect(), update)
}

func TestAStatementSeenToBeSlowIsThrottledNextTime(t *testing.T) {
	t.Parallel()
	s := newStack(t, "rules: [{name: slow, when: {min_predicted_time: 1s}, action: throttle, concurrency: 1}]")
	c := s.raw()
	// In one batch the server answers all three at once, after the slow one.
	batch := []any{run("SELECT 1 AS before"), run("SELECT pg_sleep($1)", "1.1"), run("SELECT 1 AS after"), syncUp}
	for range 2 {
		c.send(batch...).expect("ParseComplete BindComplete [1] SELECT_1 ParseComplete BindComplete [] SELECT_1 ParseComplete BindComplete [1] SELECT_1 ready:I")
	}
	s.Stop(t.Context())
	events := s.Events("event.action", "query-throttled")
	want(t, "throttled statements", len(events), 1)
	want(t, "the slow one", events[0].Get("db.query.text"), "SELECT pg_sleep($1)")
	want(t, "source", events[0].Get("pgmoat.prediction.source"), "history")
}

const timeSelects = "rules: [{name: short, when: {statement: [select, do]}, timeout: 100ms}]"

func TestATimeoutCancelsOnTheServer(t *testing.T) {
	s := newStack(t, timeSelects)
	conn := s.connect()
	_, err := conn.Exec(t.Context(), "SELECT pg_sleep($1)", 600)
	wantError(t, err, "57014", "pgmoat: ", `"short"`)
	s.AwaitEvent("event.action", "query-timed-out", "rule.name", "short", "db.query.text", "SELECT pg_sleep($1)")
	mustExec(t, conn, update)
}

func TestATimeoutNeverHitsTheNextStatement(t *testing.T) {
	t.Parallel()
	s := newStack(t, "rules: [{name: short, when: {statement: [select]}, unless: {statement: [insert]}, timeout: 10ms}]")
	s.direct("CREATE PROCEDURE pause() LANGUAGE sql AS 'SELECT pg_sleep(0.01)'")
	c := s.raw()
	for i := range 100 {
		// Around the timeout, so that some end just as the cancel is sent.
		c.send(run("SELECT pg_sleep($1 / 10000.0)", string(rune('0'+i%3))+"0"+string(rune('0'+i%10))), syncUp, query("CALL pause()"))
		for reply := ""; reply != "ready:I"; {
			reply = c.next()
			want(t, "connection alive", reply != "closed" && reply != "HUNG", true)
		}
		c.expect("CALL ready:I")
	}
	s.AwaitEvent("event.action", "query-timed-out")
}

func TestAStatementThatIgnoresCancelsLosesItsConnection(t *testing.T) {
	t.Parallel()
	// Long enough for the function to have started, on a busy machine too.
	s := newStack(t, strings.Replace(timeSelects, "100ms", "2s", 1))
	s.direct(`CREATE FUNCTION stubborn() RETURNS void LANGUAGE plpgsql AS
		$$BEGIN FOR i IN 1..8 LOOP BEGIN PERFORM pg_sleep(20); EXCEPTION WHEN query_canceled THEN RAISE NOTICE 'no'; END; END LOOP; END$$`)
	c := s.raw().send(query("SELECT stubborn()"))
	c.expect("RowDescription NOTICE NOTICE NOTICE")
	// The server signals a process and then its group, so one cancel may be caught twice.
	reply := c.next()
	for reply == "NOTICE" {
		reply = c.next()
	}
	want(t, "the end", reply+" "+c.next(), "FATAL:57014 closed")
	if remedy := s.AwaitEvent("event.action", "query-timed-out").Get("pgmoat.remedy"); !strings.Contains(remedy, "pg_terminate_backend") {
		t.Errorf("remedy: %q", remedy)
	}
}

func TestACapHoldsAcrossInstancesAndFallsBackToLocal(t *testing.T) {
	t.Parallel()
	locks := pgtesting.Start(t, pgtest.Options{})
	policy := throttleUpdates("concurrency: 1, max_wait: 10m, fleet: true") + "\nfleet: {url: '" + locks.URL(locks.Addr, "postgres") + "'}"
	s := newStack(t, policy)
	other := daemontest.Start(t, s.server.Addr, policy)
	c := dialRaw(t, s.server.URL(other.Addr(), s.database))

	finish := s.occupy()
	c.send(query(update)).expect("NOTICE")
	finish()
	c.expect("UPDATE_1 ready:I")

	finish = s.occupy()
	c.send(query(update)).expect("NOTICE")
	locks.Halt()
	c.expect("UPDATE_1 ready:I")
	other.AwaitEvent("event.action", "fleet-lost")
	s.AwaitEvent("event.action", "fleet-lost")

	if err := locks.Resume(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.AwaitEvent("event.action", "fleet-restored")
	other.AwaitEvent("event.action", "fleet-restored")
	c.send(query(update)).expect("NOTICE") // the slot still in use was taken again
	finish()
	c.expect("UPDATE_1 ready:I")
	want(t, "the URL's password is in the log", strings.Contains(s.Log()+other.Log(), locks.Password), false)
}
