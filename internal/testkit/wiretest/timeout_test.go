package wiretest

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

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

func TestATimeoutReachesWorkWhereverItRuns(t *testing.T) {
	t.Parallel()
	const (
		slow = "INSERT INTO notes SELECT 1 FROM pg_sleep(600)"
		held = "DECLARE c CURSOR WITH HOLD FOR SELECT pg_sleep(600)"
	)
	bindPortal := func(name string) message { return &pgproto3.Bind{DestinationPortal: "p", PreparedStatement: name} }
	portal := []message{query("BEGIN"), parse("slow", slow), parse("quick", "SHOW port"), bindPortal("slow"), syncUp, query("SAVEPOINT s")}
	resume := []message{syncUp, query("ROLLBACK TO s"), &pgproto3.Execute{Portal: "p"}, syncUp}
	s := newStack(t, "rules: [{name: injection, enabled: false}, {name: short, when: {user: ['*']}, unless: {statement: [show]}, timeout: 2s}]")
	s.direct("CREATE PROCEDURE pause() LANGUAGE sql AS 'SELECT pg_sleep(600)'; CREATE TABLE scratch (n int); CREATE TABLE locked (n int)")
	dialRaw(t, s.directURL()).do("BEGIN; LOCK locked", "BEGIN LOCK_TABLE ready:T")
	clients := map[string]*rawClient{}
	for name, parts := range map[string][]any{
		"after TRUNCATE":            {query("TRUNCATE scratch; " + slow)},
		"before ANALYZE":            {query(slow + "; ANALYZE users")},
		"CALL":                      {query("CALL pause()")},
		"DO":                        {query("DO 'BEGIN PERFORM pg_sleep(600); END'")},
		"a held cursor at COMMIT":   {query("BEGIN"), query(held), query("COMMIT")},
		"a held cursor at Sync":     {run(held), syncUp},
		"behind BEGIN in its batch": {run("BEGIN"), run(slow), syncUp},
		"behind an untimed one":     {run("SHOW port"), run(slow), syncUp},
		"after a failed Bind":       {portal, bindPortal("quick"), resume},
		"after a skipped Close":     {portal, parse("", "nonsense"), &pgproto3.Close{ObjectType: 'P', Name: "p"}, resume},
		"a Parse by itself":         {parse("", "TABLE locked"), syncUp},
		"a cursor as a portal":      {query("BEGIN; DECLARE p CURSOR FOR SELECT pg_sleep(600)"), &pgproto3.Execute{Portal: "p"}, syncUp},
	} {
		clients[name] = s.raw().send(parts...)
	}
	for name, c := range clients {
		reply := c.next()
		for reply != "ERROR:57014" && reply != "HUNG" && reply != "closed" {
			reply = c.next()
		}
		want(t, name, reply, "ERROR:57014")
	}
}

func TestAClientThatReadsLateIsNotTimedOut(t *testing.T) {
	t.Parallel()
	c := newStack(t, "rules: [{name: short, when: {statement: [update]}, timeout: 2s}]").raw()
	c.send(query("UPDATE users SET name = 'x' WHERE id > 0 RETURNING repeat('x', 10000000)"))
	time.Sleep(6 * time.Second) // past every cancel
	want(t, "replies", c.finish(), "UPDATE_2 ready:I")
}

func TestQuickStatementsShareATimer(t *testing.T) {
	t.Parallel()
	s := newStack(t, "rules: [{name: short, when: {statement: [insert]}, timeout: 2s}]")
	c := s.raw().send(parse("nap", "INSERT INTO notes SELECT 1 FROM pg_sleep($1)"))
	batch := func(count int, seconds string) (messages []message) {
		for range count {
			messages = append(messages, bind("nap", seconds), execute)
		}
		return messages
	}
	c.send(batch(30, "0"), syncUp).finish()
	// Together they take longer than the timeout, and so does the untimed statement after them.
	wantText(t, c.send(batch(2500, "0.001"), run("SELECT pg_sleep(2.5)"), syncUp).finish(), "INSERT_0_1 SELECT_1 ready:I")

	c.send(query("TRUNCATE notes"), batch(30, "0"), syncUp, batch(2, "0"), batch(1, "600"), batch(2, "0"), syncUp, batch(1, "0"), syncUp)
	c.finish()
	c.finish()
	want(t, "the batch with a slow one", c.finish(), "INSERT_0_1 INSERT_0_1 ERROR:57014 ready:I")
	want(t, "the next", c.finish(), "INSERT_0_1 ready:I")
	want(t, "rows", s.direct("SELECT count(*) FROM notes"), "31")
}

func TestMonitoringSaysWhatATimeoutWouldHaveCancelled(t *testing.T) {
	t.Parallel()
	s := newStack(t, "mode: monitor\n"+timeSelects)
	s.raw().do("SELECT pg_sleep(0.2)", "SELECT_1 ready:I")
	wantText(t, s.AwaitEvent("event.action", "query-logged", "db.query.text", "SELECT pg_sleep(?)").Get("message"), "would cancel")
}
