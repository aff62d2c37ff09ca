package wiretest

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestAnAttackIsBlockedInEveryQueryMode(t *testing.T) {
	s := newStack(t, "")
	conn := s.connect()
	const marked = `SELECT id AS never_sent FROM users WHERE name = '' OR '1'='1'`
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeCacheStatement,
	} {
		var id int
		refusal := wantError(t, conn.QueryRow(t.Context(), marked, mode).Scan(&id), "42501", "pgmoat: ", `"injection"`)
		_, eventID, _ := strings.Cut(strings.TrimSuffix(refusal.Message, ")"), "(event ")
		event := s.AwaitEvent("event.id", eventID)
		want(t, "masked statement", event.Get("db.query.text"), `SELECT id AS never_sent FROM users WHERE name = '?' OR '?'='?'`)
		want(t, "position", refusal.Position, 0)
		if !strings.Contains(s.server.LogText(), eventID) {
			t.Errorf("the server's log lacks event %s", eventID)
		}
		if err := conn.QueryRow(t.Context(), "SELECT id FROM users WHERE name = $1", mode, "bob").Scan(&id); err != nil || id != 2 {
			t.Fatalf("after the block: id %d, %v", id, err)
		}
	}
}

func TestABlockedStatementNeverReachesTheServer(t *testing.T) {
	s := newStack(t, "")
	s.direct("ALTER DATABASE " + s.database + " SET log_statement = 'all'; CREATE SEQUENCE touched")
	const hostile = `SELECT nextval('touched') AS unseen_by_server FROM users WHERE name = '' OR '1'='1'`
	s.raw().send(query(hostile), run(hostile), syncUp, query("SELECT 1 AS seen_by_server")).
		expect("ERROR:42501 ready:I ERROR:42501 ready:I RowDescription [1] SELECT_1 ready:I")
	want(t, "the sequence was used", s.direct("SELECT is_called FROM touched"), "f")
	log := s.server.LogText()
	want(t, "the server logs statements", strings.Contains(log, "AS seen_by_server"), true)
	want(t, "the server logged the attack", strings.Contains(log, "unseen_by_server"), false)
}

func TestABlockBehavesAsARealError(t *testing.T) {
	const insert = "INSERT INTO notes VALUES (1)"
	const inserted = "ParseComplete BindComplete INSERT_0_1 "
	for name, c := range map[string]struct {
		messages      []any
		replies, rows string
	}{
		"COMMIT rolls back": {
			[]any{query("BEGIN"), query(insert), query(attack), query("COMMIT")},
			"BEGIN ready:T INSERT_0_1 ready:T ERROR:42501 ready:E ROLLBACK ready:I", "0",
		},
		"a savepoint recovers": {
			[]any{query("BEGIN; " + insert + "; SAVEPOINT s"), query(attack), query("ROLLBACK TO s; COMMIT")},
			"BEGIN INSERT_0_1 SAVEPOINT ready:T ERROR:42501 ready:E ROLLBACK COMMIT ready:I", "1",
		},
		"in a failed transaction": {
			[]any{query("BEGIN; SELECT 1/0"), query(attack), query("ROLLBACK")},
			"BEGIN ERROR:22012 ready:E ERROR:42501 ready:E ROLLBACK ready:I", "0",
		},
		"a leading BEGIN is kept": {
			[]any{query("/* x */ START TRANSACTION; " + attack), query(insert), query("ROLLBACK")},
			"START_TRANSACTION ERROR:42501 ready:E ERROR:25P02 ready:E ROLLBACK ready:I", "0",
		},
		"a Query is refused whole": {
			[]any{query(insert + "; COMMIT; " + attack)}, "ERROR:42501 ready:I", "0",
		},
		"a batch is rolled back and its rest skipped": {
			[]any{run(insert), run(attack), run(insert), syncUp}, inserted + "ERROR:42501 ready:I", "0",
		},
		"earlier and later batches commit": {
			[]any{run(insert), syncUp, run(attack), syncUp, run(insert), syncUp},
			inserted + "ready:I ERROR:42501 ready:I " + inserted + "ready:I", "2",
		},
		"the old unnamed statement does not run again": {
			[]any{run(insert), syncUp, parse("", attack), syncUp, bind(""), execute, syncUp},
			inserted + "ready:I ERROR:42501 ready:I ERROR:26000 ready:I", "1",
		},
		"a skipped block does not claim a later error": {
			[]any{run("SELECT 1/0"), query(attack), run(attack), syncUp, query("syntax error")},
			"ParseComplete ERROR:22012 ready:I ERROR:42601 ready:I", "0",
		},
		"COPY data after a blocked COPY is ignored": {
			[]any{query("COPY notes FROM STDIN; " + attack), &pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyDone{}, query(insert)},
			"ERROR:42501 ready:I INSERT_0_1 ready:I", "1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t, "")
			s.raw().send(c.messages...).expect(c.replies)
			want(t, "rows", s.direct("SELECT count(*) FROM notes"), c.rows)
		})
	}
}

const noDeletes = "rules: [{name: no-deletes, when: {statement: [delete]}, action: block}]"

func TestPreparedStatementsAreJudgedAnewAfterAReload(t *testing.T) {
	s := newStack(t, "")
	c := s.raw()
	c.send(parse("wire", "DELETE FROM notes"), syncUp, query("PREPARE by_sql AS DELETE FROM notes")).expect("ParseComplete ready:I PREPARE ready:I")
	uses := []any{bind("wire"), execute, syncUp, bind("by_sql"), execute, syncUp, query("EXECUTE by_sql"), query("EXECUTE wire")}
	s.reload(noDeletes)
	c.send(uses...).expect(strings.Repeat("ERROR:42501 ready:I ", 4))
	s.reload("")
	c.send(uses...).expect("BindComplete DELETE_0 ready:I BindComplete DELETE_0 ready:I DELETE_0 ready:I DELETE_0 ready:I")
}

func TestAFailedParseDoesNotRenameAStatement(t *testing.T) {
	s := newStack(t, "")
	c := s.raw()
	long := strings.Repeat("n", 63)
	c.send(parse(long+"a", "DELETE FROM notes"), syncUp).expect("ParseComplete ready:I")
	s.reload(noDeletes)
	c.send(parse(long+"b", "SELECT 1"), syncUp, bind(long+"c"), execute, syncUp).expect("ERROR:42P05 ready:I ERROR:42501 ready:I")
}

func TestMonitorModeAndExemptRolesAreOnlyLogged(t *testing.T) {
	for _, policy := range []string{"mode: monitor", "exempt: {address: [127.0.0.1]}"} {
		s := newStack(t, policy)
		s.raw().send(run(attack), syncUp, query(attack)).
			expect("ParseComplete BindComplete [1] [2] SELECT_2 ready:I RowDescription [1] [2] SELECT_2 ready:I")
		s.Stop(t.Context())
		events := s.Events("pgmoat.would", "block", "event.type", "[allowed access]", "error.code", "")
		want(t, policy+": events, one for each run", len(events), 2)
	}
}

func TestFunctionCallPassesOnlyForLargeObjects(t *testing.T) {
	s := newStack(t, "")
	tx, err := s.connect().Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	rows, _ := tx.Query(t.Context(), "SELECT oid, proname FROM pg_proc WHERE proname ~ '^lo(_|read|write)' OR proname IN ('set_config', 'query_to_xml')")
	const allowed = " lo_create lo_open lo_close loread lowrite lo_lseek lo_creat lo_tell lo_unlink lo_truncate lo_lseek64 lo_tell64 lo_truncate64 "
	c, passed := s.raw(), 0
	var oid uint32
	var name string
	if _, err := pgx.ForEachRow(rows, []any{&oid, &name}, func() error {
		// With no arguments, one that reaches the server fails there.
		c.send(&pgproto3.FunctionCall{Function: oid})
		if strings.Contains(allowed, " "+name+" ") {
			passed++
			c.expect("ERROR:08P01 ready:I")
		} else {
			c.expect("ERROR:42501 ready:I")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	want(t, "functions passed", passed, len(strings.Fields(allowed)))
}

// Each text is one harmless string under the settings that the server last
// reported, and holds a DELETE under those in force.
func TestTheLexerFollowsSettingsChangedInMidPipeline(t *testing.T) {
	const afterBackslash = `WITH a AS (SELECT '\''), d AS (DELETE FROM users) SELECT 1 --')SELECT 1`
	afterCharacter := func(character string) string {
		return "WITH a AS (SELECT E'" + character + "'), d AS (DELETE FROM users) SELECT 1 --')SELECT 1"
	}
	for _, c := range []struct{ setting, value, sql string }{
		{"standard_conforming_strings", "off", `WITH a AS (SELECT '\'--'), d AS (DELETE FROM users)` + "\nSELECT 1"},
		{"standard_conforming_strings", "off", afterBackslash},
		{"client_encoding", "SJIS", afterCharacter("\xe3\x81\x95\x5c")},
		{"client_encoding", "GBK", afterCharacter("\x95\x5c")},
		{"client_encoding", "BIG5", afterCharacter("\xa5\x5c")},
		{"client_encoding", "GB18030", afterCharacter("\x95\x5c")},
		{"client_encoding", "SHIFT_JIS_2004", afterCharacter("\x81\x5f\\")},
	} {
		s := newStack(t, "rules: [{name: injection, enabled: false}, {name: no-deletes, when: {statement: [delete]}, action: block}]")
		change := run("SELECT set_config('" + c.setting + "', '" + c.value + "', true)")
		changed := "ParseComplete BindComplete [" + c.value + "] SELECT_1 "
		client := s.raw()
		client.send(change, run(c.sql), syncUp).expect(changed + "ERROR:42501 ready:I")
		client.send(change, flush).expect(changed)
		client.send(query(c.sql), syncUp).expect("ERROR:42501 ready:I ready:I")
		client.send(query("SET "+c.setting+" = '"+c.value+"'"), query(c.sql)).expect("SET ParameterStatus ready:I ERROR:42501 ready:I")
		want(t, "users", s.direct("SELECT count(*) FROM users"), "2")

		// The same messages do delete when nothing stops them.
		direct := dialRaw(t, s.directURL()).send(change, run(c.sql), syncUp)
		for reply := ""; reply != "ready:I"; {
			if reply = direct.next(); strings.HasPrefix(reply, "ERROR") || reply == "HUNG" {
				t.Fatalf("%q directly: %s", c.sql, reply)
			}
		}
		want(t, "users after a direct run", s.direct("SELECT count(*) FROM users"), "0")
	}
}

func TestHonestBackslashesAndAccentsPassInAPipeline(t *testing.T) {
	s := newStack(t, "")
	s.raw().send(run("INSERT INTO notes VALUES (1)"), run(`SELECT 'C:\'`), run("SELECT 'Müller'"), bind(""), execute, syncUp).
		expect(`ParseComplete BindComplete INSERT_0_1 ParseComplete BindComplete [C:\] SELECT_1
			ParseComplete BindComplete [Müller] SELECT_1 BindComplete [Müller] SELECT_1 ready:I`)
	want(t, "rows", s.direct("SELECT count(*) FROM notes"), "1")
}
