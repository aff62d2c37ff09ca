package wiretest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

const maxima = "rules: [{name: injection, enabled: false}, {name: cap, when: {user: ['*']}, max_rows: 5, max_bytes: 2kB, max_rows_changed: 3}]"

func newCappedStack(t *testing.T, policy string) *stack {
	t.Helper()
	s := newStack(t, policy)
	s.direct(`INSERT INTO notes SELECT generate_series(1, 10); CREATE TABLE once (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
		CREATE FUNCTION write_and_list() RETURNS SETOF int LANGUAGE sql AS 'UPDATE notes SET n = 0 RETURNING n'`)
	return s
}

func TestNothingOverALimitIsReturnedWholeOrCommitted(t *testing.T) {
	t.Parallel()
	const (
		all     = "UPDATE notes SET n = 0"
		one     = "UPDATE notes SET n = 0 WHERE n = 1"
		stopped = "ERROR:54000 ready:I"
		failed  = "ERROR:54000 ready:E"
	)
	s := newCappedStack(t, maxima)
	rows := []any{&pgproto3.CopyData{Data: []byte("1\n2\n3\n4\n")}, &pgproto3.CopyDone{}}
	for name, c := range map[string]struct {
		sent    []any
		replies string
	}{
		"rows":                   {[]any{query("TABLE notes")}, stopped},
		"rows without end":       {[]any{query("SELECT generate_series(1, 1e12)")}, stopped},
		"one wide row":           {[]any{query("SELECT repeat('x', 5000000)")}, stopped},
		"COPY":                   {[]any{query("COPY notes TO STDOUT")}, "CopyOutResponse " + stopped},
		"a function that writes": {[]any{query("SELECT write_and_list()")}, stopped},
		"rows in a batch":        {[]any{run(one), run("TABLE notes"), run(one), syncUp}, "UPDATE_1 " + stopped},
		"rows in a transaction":  {[]any{query("BEGIN; " + one + "; TABLE notes; COMMIT")}, "BEGIN UPDATE_1 " + failed},
		"a portal":               {[]any{parse("", "TABLE notes"), bind(""), &pgproto3.Execute{MaxRows: 3}, &pgproto3.Execute{MaxRows: 3}, syncUp}, "PortalSuspended " + stopped},
		"a cursor":               {[]any{run("BEGIN"), run("DECLARE c CURSOR FOR TABLE notes"), run("FETCH 3 c"), run("FETCH 3 c"), syncUp}, "BEGIN DECLARE_CURSOR FETCH_3 " + failed},
		"a cursor in one Query":  {[]any{query("DECLARE c CURSOR FOR TABLE notes; FETCH 3 c; FETCH 3 c")}, "DECLARE_CURSOR FETCH_3 " + stopped},
		"a write":                {[]any{query(all)}, stopped},
		"a write in a batch":     {[]any{run(all), syncUp}, stopped},
		"then COMMIT":            {[]any{query(all + "; COMMIT; " + one)}, stopped},
		"BEGIN to COMMIT":        {[]any{query("BEGIN; " + all + "; COMMIT")}, "BEGIN " + failed},
		"COMMIT in the batch":    {[]any{run("BEGIN"), run(all), run("COMMIT"), syncUp}, "BEGIN " + failed},
		"EXECUTE":                {[]any{query("PREPARE p AS " + all + "; EXECUTE p")}, "PREPARE " + stopped},
		"COPY FROM":              {append([]any{query("COPY notes FROM STDIN")}, rows...), "CopyInResponse " + stopped},
		"COPY FROM in a batch":   {append(append([]any{run("COPY notes FROM STDIN"), syncUp}, rows...), syncUp), "CopyInResponse " + stopped},
		"a writing CTE":          {[]any{query("WITH w AS (" + all + ") " + one)}, stopped},
		"a CTE under SELECT":     {[]any{query("WITH w AS (" + all + ") SELECT 1")}, stopped},
		"EXPLAIN ANALYZE":        {[]any{query("EXPLAIN ANALYZE " + all)}, stopped},
		"DO":                     {[]any{query("DO 'BEGIN " + all + "; END'")}, stopped},
		"TRUNCATE":               {[]any{query("TRUNCATE notes")}, stopped},
		"EXECUTE under EXPLAIN":  {[]any{query("PREPARE p AS " + all + "; EXPLAIN ANALYZE EXECUTE p")}, stopped},
		"a Bind of a PREPARE":    {[]any{run("PREPARE p AS " + all), bind("p"), execute, syncUp}, "PREPARE " + stopped},
		"EXECUTE of an EXECUTE":  {[]any{parse("a", "WITH w AS ("+all+") SELECT 1"), parse("b", "EXECUTE a"), run("EXECUTE b"), syncUp}, stopped},
		"MOVE in a write":        {[]any{parse("", all+" RETURNING n"), &pgproto3.Bind{DestinationPortal: "p"}, run("MOVE ALL IN p"), syncUp}, stopped},
		"FETCH from a portal":    {[]any{parse("", "TABLE notes"), &pgproto3.Bind{DestinationPortal: "p"}, run("FETCH 3 p"), run("FETCH 3 p"), syncUp}, "FETCH_3 " + stopped},
		"a suspended write":      {[]any{parse("", all+" RETURNING n"), bind(""), &pgproto3.Execute{MaxRows: 1}, syncUp}, stopped},
	} {
		client := s.raw()
		want(t, name, client.send(c.sent...).finish(), c.replies)
		client.send(query("COMMIT")).finish()
		client.do("SELECT 1", "SELECT_1 ready:I")
		want(t, name+": the data", s.direct("SELECT sum(n) FROM notes"), "55")
		client.conn.Close()
	}
	wantText(t, s.AwaitEvent("event.action", "query-blocked", "error.code", "54000", "db.query.text", "TABLE notes").Get("message"), "more than 5 rows")
}

func TestNothingRunsBehindAStoppedStatement(t *testing.T) {
	t.Parallel()
	s := newCappedStack(t, maxima)
	c := s.raw()
	c.do("BEGIN; SAVEPOINT a", "BEGIN SAVEPOINT ready:T")
	c.do("UPDATE notes SET n = 0; RELEASE a; SAVEPOINT a; SELECT pg_advisory_lock(1)", "ERROR:54000 ready:E")
	c.do("ROLLBACK TO a; COMMIT", "ROLLBACK COMMIT ready:I")
	want(t, "a batch", c.send(run("TABLE notes"), run("SELECT pg_advisory_lock(1)"), syncUp).finish(), "ERROR:54000 ready:I")
	want(t, "the data, and the lock", s.direct("SELECT sum(n) || ' ' || pg_try_advisory_lock(1) FROM notes"), "55 true")
	c.do(`SET standard_conforming_strings = off; SELECT 'a\'; SELECT 1 --'`, "SET ERROR:0A000 ready:I")
}

func TestACursorStaysUnderTheLimitsOfItsTable(t *testing.T) {
	t.Parallel()
	c := newCappedStack(t, "rules: [{name: injection, enabled: false}, {name: cap, when: {table: [notes]}, max_rows: 5}]").raw()
	c.send(query(strings.Repeat("SELECT 1;", 300) + "DECLARE c CURSOR WITH HOLD FOR TABLE notes")).finish()
	c.do("FETCH 3 c", "FETCH_3 ready:I")
	c.do("SELECT 1/0; CLOSE c", "ERROR:22012 ready:I")
	c.do("DECLARE c CURSOR WITH HOLD FOR SELECT 1", "ERROR:42P03 ready:I")
	c.do("FETCH 3 c", "ERROR:54000 ready:I")
	c.do("CLOSE c; DECLARE c CURSOR WITH HOLD FOR SELECT generate_series(1, 9)", "CLOSE_CURSOR DECLARE_CURSOR ready:I")
	c.do("FETCH ALL c", "FETCH_9 ready:I")
}

// PgBouncer gives the server connection away at a ReadyForQuery, even if it has passed on the start of the next batch.
func TestAPoolerNeverSeesABatchWhoseSyncIsKeptBack(t *testing.T) {
	t.Parallel()
	server := pgtesting.Shared(t)
	pool := pgtesting.PgBouncer(t, server, pgtest.BouncerOptions{Settings: map[string]string{"pool_mode": "transaction"}})
	c := newStackOn(t, server, pool.Addr, strings.Replace(maxima, "max_rows: 5, max_bytes: 2kB", "timeout: 1m", 1)).raw()
	c.send(run("SELECT 1"), syncUp, run("INSERT INTO notes SELECT generate_series(1, 9) FROM pg_sleep(0.3)"), syncUp)
	want(t, "under a limit", c.finish()+" "+c.finish(), "SELECT_1 ready:I ERROR:54000 ready:I")
	c.send(parse("", "SHOW port"), syncUp, run("SELECT pg_sleep(0.3)"), run("ANALYZE notes"), syncUp)
	want(t, "under a timeout", c.finish()+" "+c.finish(), "ready:I SELECT_1 ANALYZE ready:I")
}

func TestAStoppedBatchIsReportedBeforeItsSync(t *testing.T) {
	t.Parallel()
	s := newCappedStack(t, maxima)
	c := s.raw()
	c.send(run("UPDATE notes SET n = 0"), flush).expect("ParseComplete BindComplete ERROR:54000")
	s.direct("BEGIN; LOCK notes; COMMIT") // which waits until the server has failed the write too
	c.send(parse("named", "SELECT 1"), syncUp, parse("named", "SELECT 1"), syncUp).expect("ready:I ParseComplete ready:I")
}

func TestWithinItsLimitsAQueryGetsWhatItWouldDirectly(t *testing.T) {
	t.Parallel()
	guarded, plain := newCappedStack(t, maxima).raw(), dialRaw(t, newCappedStack(t, "").directURL())
	const one = "UPDATE notes SET n = n + 10 WHERE n < 3"
	for _, sql := range []string{
		"TABLE notes LIMIT 5", "TABLE notes LIMIT 4; TABLE notes LIMIT 4", "COPY (TABLE notes LIMIT 5) TO STDOUT (FORMAT csv, HEADER)",
		"COPY (TABLE notes LIMIT 5) TO STDOUT (FORMAT binary)", one, one + "; SELECT 1/0", "COPY notes TO '/dev/null'", "INSERT INTO once VALUES (1), (1)", "EXPLAIN DELETE FROM notes",
		"BEGIN; " + one + "; COMMIT; SELECT 1", one + "; BEGIN; SELECT 2", "SAVEPOINT s; SELECT 1/0; ROLLBACK TO s", "SELECT 1", "ROLLBACK TO s; SELECT 3; ROLLBACK",
		"BEGIN; INSERT INTO once VALUES (1), (1); COMMIT; SELECT 4", "BEGIN; " + one + "; COMMIT; SELEC 5", "SELECT sum(n) FROM notes; -- the end",
		"BEGIN; " + one + "; SELEC 6", "SELECT 1; SELEC 7", "UPDATE notes SET n = 0 WHERE n = 5; SAVEPOINT a", "SELECT 1; COMMIT AND CHAIN",
		"UPDATE notes SET n = 0 WHERE n = 6; COMMIT", "UPDATE notes SET n = 0 WHERE n = 7; ROLLBACK; SELECT 8", "SELECT FROM notes WHERE n = 0",
		"DECLARE c CURSOR FOR TABLE notes; DECLARE d CURSOR FOR TABLE notes; FETCH 4 c; FETCH 4 d; TABLE notes LIMIT 4",
		"DECLARE c CURSOR FOR TABLE notes; FETCH 4 c; CLOSE c; DECLARE c CURSOR FOR TABLE notes; FETCH 4 c",
	} {
		want(t, sql, guarded.send(query(sql)).finish(), plain.send(query(sql)).finish())
	}
}

func TestMonitoringSaysWhatALimitWouldHaveStopped(t *testing.T) {
	t.Parallel()
	s := newCappedStack(t, "mode: monitor\n"+maxima)
	c := s.raw()
	for sql, said := range map[string]string{
		"TABLE notes": "5 rows", "SELECT repeat('?', $1)": "2048 bytes", "UPDATE notes SET n = n": "changes more than 3", "TRUNCATE once": "gives no count",
	} {
		var values []string
		if strings.Contains(sql, "$1") {
			values = []string{"3000"}
		}
		if replies := c.send(run(sql, values...), syncUp).finish(); strings.Contains(replies, "ERROR") {
			t.Errorf("%s: %s", sql, replies)
		}
		wantText(t, s.AwaitEvent("event.action", "query-logged", "db.query.text", sql).Get("message"), said)
	}
}

func TestPreparedStatementsOfAnySizeAreCharged(t *testing.T) {
	t.Parallel()
	s := newStack(t, "limits: {statement_size: 1MB, buffered_bytes: 8MB}")
	hog, reply, count := s.raw(), "", 0
	for ; count < 200 && !strings.Contains(reply, "ERROR"); count++ {
		reply = hog.send(parse(fmt.Sprint(count), padded(60_000)), syncUp).finish()
	}
	want(t, "after a few megabytes", reply, "ERROR:53200 ready:I")
	want(t, "another client's", s.raw().send(run(padded(900_000)), syncUp).finish(), "SELECT_1 ready:I")
	hog.do("DEALLOCATE ALL", "DEALLOCATE_ALL ready:I")
	want(t, "with room again", hog.send(parse("again", padded(60_000)), syncUp).finish(), "ready:I")
}
