package wiretest

import (
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

// finish reads up to the next ReadyForQuery, and returns the replies but for rows and acknowledgements.
func (c *rawClient) finish() string {
	var replies []string
	for {
		reply := c.next()
		if !strings.HasPrefix(reply, "[") && !strings.HasSuffix(reply, "Complete") && reply != "RowDescription" && reply != "CopyData" && reply != "ParameterStatus" {
			replies = append(replies, reply)
		}
		if strings.HasPrefix(reply, "ready:") || reply == "closed" || reply == "HUNG" {
			return strings.Join(replies, " ")
		}
	}
}

// do sends a Query, and checks what [rawClient.finish] gives.
func (c *rawClient) do(sql, replies string) {
	c.t.Helper()
	want(c.t, sql, c.send(query(sql)).finish(), replies)
}

func TestWriteSkewFailsAsItDoesDirectly(t *testing.T) {
	t.Parallel()
	s := newStack(t, strings.Replace(blockIn("README.md", "yaml"), "[reporting]", "['*']", 1))
	const count = "SELECT count(*) FROM users WHERE name <> 'off'"
	for name, begin := range map[string]func(*rawClient){
		"BEGIN, then the query": func(c *rawClient) {
			c.do("BEGIN ISOLATION LEVEL SERIALIZABLE", "BEGIN ready:T")
			c.do(count, "SELECT_1 ready:T")
		},
		"in one batch": func(c *rawClient) {
			want(t, "batch", c.send(run("BEGIN ISOLATION LEVEL SERIALIZABLE"), run(count+" AND id > 0"), syncUp).finish(), "BEGIN SELECT_1 ready:T")
		},
		"by default": func(c *rawClient) {
			c.do("SET default_transaction_isolation = serializable; BEGIN; COMMIT; BEGIN", "SET BEGIN COMMIT BEGIN ready:T")
			c.do(count+" AND id < 9", "SELECT_1 ready:T")
		},
	} {
		s.direct("UPDATE users SET name = 'on'")
		first, second := s.raw(), s.raw()
		begin(first)
		begin(second)
		first.do("UPDATE users SET name = 'off' WHERE id = 1", "UPDATE_1 ready:T")
		second.do("UPDATE users SET name = 'off' WHERE id = 2", "UPDATE_1 ready:T")
		first.do("COMMIT", "COMMIT ready:I")
		want(t, name, second.send(query("COMMIT")).finish(), "ERROR:40001 ready:I")
	}
}

func TestNoProbeTakesATransactionsSnapshotOrWaitsForALock(t *testing.T) {
	t.Parallel()
	s, probes := newLoggingStack(t, blockHeavy)
	c, locker := dialRaw(t, s.url()+"&replication=off"), dialRaw(t, s.directURL())
	c.do("BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE", "BEGIN ready:T")
	c.do("SELECT name FROM users", "SELECT_2 ready:T")
	c.do("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ", "COMMIT BEGIN ready:T")
	c.do("SELECT id FROM users", "SELECT_2 ready:T")
	want(t, "probes", probes(), 0)
	c.do(crossJoin, "ERROR:42501 ready:E") // with the snapshot taken, one is safe
	c.do("ROLLBACK; SET lock_timeout = 50", "ROLLBACK SET ready:I")

	locker.do("BEGIN; LOCK notes", "BEGIN LOCK_TABLE ready:T")
	c.do("SELECT n FROM notes", "ERROR:55P03 ready:I")
	want(t, "a probe outlasted the lock_timeout", strings.Contains(s.server.LogText(), "statement timeout"), false)
}

func TestAWaitForALockDoesNotMakeALookupSlow(t *testing.T) {
	t.Parallel()
	const hot = "UPDATE users SET password = lower(password) WHERE id = 1"
	for name, rule := range map[string]string{
		"throttle": "{name: slow, when: {min_predicted_time: 200ms}, action: throttle, concurrency: 1, budget: 100ms/1h}",
		"block":    "{name: slow, when: {min_predicted_time: 200ms}, action: block}",
		"built in": "{name: toxic, when: {min_predicted_time: 200ms}, action: block}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, patientProbes+"rules: ["+rule+"]")
			holder, waiter := s.raw(), s.raw()
			for range 4 {
				holder.do("BEGIN; SELECT FROM users WHERE id = 1 FOR UPDATE", "BEGIN SELECT_1 ready:T")
				waiter.send(query(hot))
				s.awaitRunningFor("lower(password)", "300ms")
				holder.do(hot, "UPDATE_1 ready:T")
				holder.do("COMMIT", "COMMIT ready:I")
				want(t, "the waiter", waiter.finish(), "UPDATE_1 ready:I")
			}
		})
	}
}

func TestAWriteByKeyIsTakenForALookupWhereThereIsNoProbe(t *testing.T) {
	t.Parallel()
	s := newStack(t, "rules: [{name: slow, when: {min_predicted_time: 200ms}, action: block}]")
	holder, waiter := dialRaw(t, s.directURL()), s.raw()
	for range 4 {
		holder.do("BEGIN; SELECT FROM users FOR UPDATE", "BEGIN SELECT_2 ready:T")
		waiter.send(run("SELECT 1"), run(stuckUpdate), syncUp)
		s.awaitRunningFor("stuck", "300ms")
		holder.do("COMMIT", "COMMIT ready:I")
		want(t, "the waiter", waiter.finish(), "SELECT_1 UPDATE_1 ready:I")
	}
}

// awaitRunningFor waits until a statement that holds text has run for an interval.
func (s *stack) awaitRunningFor(text, interval string) {
	s.t.Helper()
	daemontest.Eventually(s.t, text+" has run for "+interval, func() bool {
		return s.direct(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND pid <> pg_backend_pid()
			AND query NOT LIKE 'EXPLAIN%' AND strpos(query, '`+text+`') > 0 AND clock_timestamp() - query_start > '`+interval+`'`) != "0"
	})
}

func TestAQueueGivesWayToTheHolderOfALock(t *testing.T) {
	t.Parallel()
	const rowLock, waitsForRow = "SELECT FROM users WHERE id = 1 FOR UPDATE", "UPDATE users SET name = 'stuck' WHERE id = 1"
	for name, c := range map[string]struct {
		hold, release []message
		stuck         string
	}{
		"a row":        {[]message{query("BEGIN; " + rowLock)}, []message{query(update + "; COMMIT")}, waitsForRow},
		"serializable": {[]message{query("BEGIN ISOLATION LEVEL SERIALIZABLE; " + rowLock)}, []message{query(update + "; COMMIT")}, waitsForRow},
		"a deferrable reader": {[]message{query("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO notes VALUES (1)")}, []message{query(update + "; COMMIT")},
			"BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE; SELECT 1 stuck FROM notes; COMMIT; " + update},
		"a table":          {[]message{query("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK users")}, []message{query(update + "; COMMIT")}, waitsForRow},
		"an open batch":    {append(run(rowLock), flush), append(run(update), syncUp), waitsForRow},
		"an advisory lock": {[]message{query("SELECT pg_advisory_lock(1)")}, []message{query(update + "; SELECT pg_advisory_unlock(1)")}, "SELECT pg_advisory_xact_lock(1) stuck; " + update},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 10m"))
			holder, stuck := s.raw().send(c.hold), s.raw()
			if c.hold[len(c.hold)-1] == flush {
				holder.expect("ParseComplete BindComplete [] SELECT_1")
			} else {
				holder.finish()
			}
			stuck.send(query(c.stuck))
			s.awaitRunning("stuck", 1)
			wantText(t, holder.send(c.release).finish(), "NOTICE UPDATE_1")
			wantText(t, stuck.finish(), "UPDATE_1 ready:I")
		})
	}
}

func TestAQueuedClientIsNotIdle(t *testing.T) {
	t.Parallel()
	s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 10m"))
	finish := s.occupy()
	inside, outside, prepared := s.raw(), s.raw(), s.raw()
	prepared.do("SET statement_timeout = '2s'", "SET ready:I")
	prepared.send(parse("", update), flush).expect("ParseComplete")
	prepared.send(bind(""), execute, syncUp)
	inside.send(query("SET idle_in_transaction_session_timeout = '2s'; BEGIN; SELECT 1"), query(update+"; COMMIT")).finish()
	outside.send(query("SET idle_session_timeout = '2s'"), query(update)).finish()
	s.awaitRunningFor("stuck", "3s")
	finish()
	want(t, "in a transaction", inside.finish(), "NOTICE UPDATE_1 COMMIT ready:I")
	want(t, "after its Parse", prepared.finish(), "NOTICE UPDATE_1 ready:I")
	want(t, "outside one", outside.finish(), "NOTICE UPDATE_1 ready:I")
}

func TestAQueuedClientIsNotBlamedForTheServersEnd(t *testing.T) {
	t.Parallel()
	s := newStack(t, throttleUpdates("concurrency: 1, max_wait: 10m"))
	defer s.occupy()()
	c := dialRaw(t, s.url()+"&application_name=doomed")
	c.send(query(update)).expect("NOTICE")
	s.direct("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'doomed' AND datname = current_database()")
	c.expect("FATAL:57P01 closed")
	wantText(t, s.AwaitEvent("event.action", "query-throttled", "error.code", "57014").Get("message"), "the server or pgmoat ended")
}
