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

func TestAReloadLetsQueuedStatementsGo(t *testing.T) {
	t.Parallel()
	s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 10m"))
	defer s.occupy()()
	c := s.raw()
	c.send(query(update)).expect("NOTICE")
	s.reload(throttleUpdates("concurrency: 2"))
	c.expect("UPDATE_1 ready:I")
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

func TestAStatementThatProvesSlowTakesASlot(t *testing.T) {
	t.Parallel()
	s := newStack(t, withAdmin+"rules: [{name: slow, when: {min_predicted_time: 200ms}, action: throttle, concurrency: 1, max_wait: 10m}]")
	known, surprise := s.raw(), s.raw()
	known.do("SELECT pg_sleep(0.3) AS known", "SELECT_1 ready:I")
	surprise.send(query("SELECT pg_sleep(600)"))
	daemontest.Eventually(t, "it has a slot", func() bool { return s.metric(`pgmoat_throttle_running{rule="slow"}`) == 1 })
	known.send(query("SELECT pg_sleep(0.3) AS known")).expect("NOTICE")
	surprise.requestCancel(s.Addr())
	want(t, "the queued one", known.finish(), "SELECT_1 ready:I")
}

func TestABudgetInDebtHoldsBackNewShapesButNotLookups(t *testing.T) {
	t.Parallel()
	c := newStack(t, patientProbes+"rules: [{name: slow, when: {min_predicted_time: 100ms}, action: throttle, budget: 100ms/1h, max_wait: 0s}]").raw()
	c.do("SELECT pg_sleep(0.3) AS first", "SELECT_1 ready:I")
	c.do("SELECT pg_sleep(0.3) AS second", "ERROR:53000 ready:I")
	c.do("SELECT upper(name) FROM users WHERE id = 1", "SELECT_1 ready:I")
}

func TestANamedQueryStaysUnderTheRulesOnItsTables(t *testing.T) {
	t.Parallel()
	s := newStack(t, `rules:
  - {name: queue, when: {writes_table: [users]}, action: throttle, concurrency: 1, max_wait: 0s}
  - {name: short, when: {table: [notes]}, timeout: 2s}`)
	c := s.raw()
	c.do("PREPARE w AS "+update+"; PREPARE r AS SELECT pg_sleep(600), count(*) FROM notes", "PREPARE PREPARE ready:I")
	defer s.occupy()()
	c.do("EXECUTE w", "ERROR:53000 ready:I")
	other := s.raw()
	other.do("BEGIN; DECLARE c CURSOR FOR SELECT pg_sleep(600), count(*) FROM notes", "BEGIN DECLARE_CURSOR ready:T")
	other.send(query("FETCH c"))
	c.do("EXECUTE r", "ERROR:57014 ready:I")
	want(t, "FETCH", other.finish(), "ERROR:57014 ready:E")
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
