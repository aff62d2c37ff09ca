package wiretest

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// tool runs one of PostgreSQL's programs against addr, and returns its output.
func (s *stack) tool(addr, database, program string, args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.server.Command(s.t.Context(), addr, database, program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%.2000s\n%.2000v", program, args, err, stderr.String(), fmt.Sprint(s.Events("event.outcome", "failure")))
	}
	return string(out)
}

func TestPostgreSQLsOwnToolsWork(t *testing.T) {
	t.Parallel()
	s := newStack(t, "")
	s.tool(s.Addr(), s.database, "pgbench", "-i", "--foreign-keys")
	for _, mode := range []string{"simple", "extended", "prepared"} {
		s.tool(s.Addr(), s.database, "pgbench", "-M", mode, "-c", "4", "-t", "25")
	}
	s.tool(s.Addr(), s.database, "psql", "-v", "ON_ERROR_STOP=1", "-c", `\d+ users`, "-c", `\l+`, "-c", "SELECT lo_from_bytea(0, 'large')")

	restrictKey := regexp.MustCompile(`(?m)^\\(un)?restrict .*$`)
	dump := func(addr, database string) string {
		return restrictKey.ReplaceAllString(s.tool(addr, database, "pg_dump"), "")
	}
	direct := dump(s.server.Addr, s.database)
	want(t, "the dump through the firewall equals a direct one", dump(s.Addr(), s.database) == direct, true)

	archive, restored := filepath.Join(t.TempDir(), "dump"), pgtesting.Database(t, s.server)
	s.tool(s.Addr(), s.database, "pg_dump", "-Fc", "-f", archive)
	s.tool(s.Addr(), restored, "pg_restore", "--exit-on-error", "-j", "2", "-d", restored, archive)
	want(t, "the restored database dumps the same", dump(s.server.Addr, restored) == direct, true)
}

func TestEachKindOfPasswordLoginWorks(t *testing.T) {
	server := pgtesting.Start(t, pgtest.Options{HBA: []string{"host all by_md5 127.0.0.1/32 md5", "host all in_clear 127.0.0.1/32 password"}})
	s := newStackOn(t, server, server.Addr, "")
	s.direct(`CREATE ROLE by_scram LOGIN PASSWORD 'planted'; CREATE ROLE in_clear LOGIN PASSWORD 'planted';
		SET password_encryption = md5; CREATE ROLE by_md5 LOGIN PASSWORD 'planted'`)
	for _, user := range []string{"by_scram", "by_md5", "in_clear"} {
		mustExec(t, pgtesting.Connect(t, s.url()+"&password=planted&user="+user), "SELECT 1")
		_, err := pgconn.Connect(t.Context(), s.url()+"&password=wrong&user="+user)
		wantError(t, err, "28P01")
	}
}

func TestFlushIsAnsweredWithoutSync(t *testing.T) {
	c := newStack(t, "").raw()
	c.send(parse("s", "SELECT generate_series(1, 3)"), &pgproto3.Describe{ObjectType: 'S', Name: "s"}, flush).
		expect("ParseComplete ParameterDescription RowDescription")
	c.send(bind("s"), &pgproto3.Execute{MaxRows: 2}, flush).expect("BindComplete [1] [2] PortalSuspended")
	c.send(&pgproto3.Execute{MaxRows: 2}, syncUp).expect("[3] SELECT_1 ready:I")
}

func TestMessagesMayArriveOneByteAtATime(t *testing.T) {
	c := newStack(t, "").raw()
	for _, b := range encode(run("SELECT $1::text", "x"), syncUp, query(attack)) {
		c.send([]byte{b})
	}
	c.expect("ParseComplete BindComplete [x] SELECT_1 ready:I ERROR:42501 ready:I")
}

func TestSyncDuringCopyGetsNoAnswer(t *testing.T) {
	s := newStack(t, "")
	c, row := s.raw(), &pgproto3.CopyData{Data: []byte("1\n")}
	c.send(run("COPY notes FROM STDIN"), syncUp).expect("ParseComplete BindComplete CopyInResponse")
	c.send(row, syncUp, row, &pgproto3.CopyDone{}, syncUp, query(attack)).expect("COPY_2 ready:I ERROR:42501 ready:I")

	c.send(query("COPY notes FROM STDIN; COPY notes FROM STDIN"), row, &pgproto3.CopyDone{}, syncUp, &pgproto3.CopyFail{}, query(attack)).
		expect("CopyInResponse COPY_1 CopyInResponse ERROR:57014 ready:I ERROR:42501 ready:I")

	c.send(query("COPY notes FROM STDIN"), query("SELECT 1")).expect("CopyInResponse FATAL:08P01 closed")
	want(t, "rows", s.direct("SELECT count(*) FROM notes"), "2")
}

func TestALongPipelineAndLargeValuesPass(t *testing.T) {
	s := newStack(t, "")
	conn, batch := s.connect(), &pgx.Batch{}
	for n := range 20_000 {
		batch.Queue("INSERT INTO notes VALUES ($1)", n)
	}
	if err := conn.SendBatch(t.Context(), batch).Close(); err != nil {
		t.Fatal(err)
	}
	want(t, "rows", s.direct("SELECT count(*) FROM notes"), "20000")

	sent, got := make([]byte, 70<<20), []byte(nil) // above the limit on statements, which is not for values
	rand.Read(sent)
	if err := conn.QueryRow(t.Context(), "SELECT $1::bytea", sent).Scan(&got); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d bytes came back: %v", len(got), err)
	}
	_, err := conn.Exec(t.Context(), "DO $$BEGIN RAISE '%', repeat('e', 3000000); END$$")
	want(t, "a long error", len(wantError(t, err, "P0001").Message), 3_000_000)
}

func TestLargeObjectsRoundTripByFunctionCall(t *testing.T) {
	s := newStack(t, "")
	in, out, data := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out"), make([]byte, 1<<20)
	rand.Read(data)
	if err := os.WriteFile(in, data, 0o600); err != nil {
		t.Fatal(err)
	}
	s.tool(s.Addr(), s.database, "psql", "-v", "ON_ERROR_STOP=1", "-c", `\lo_import `+in, "-c", `\lo_export :LASTOID `+out)
	if got, err := os.ReadFile(out); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("%d bytes came back: %v", len(got), err)
	}
}

func TestAnIdleListenerIsNotified(t *testing.T) {
	s := newStack(t, "")
	c := s.raw()
	c.send(query("LISTEN news")).expect("LISTEN ready:I")
	s.direct("NOTIFY news")
	c.expect("NotificationResponse")
}

func TestCancelWorksAtAnyInstance(t *testing.T) {
	s := newStack(t, "limits: {connections: 1}")
	c, other := s.raw(), daemontest.Start(t, s.server.Addr, "")
	for _, addr := range []string{s.Addr(), other.Addr()} {
		c.send(query("SELECT pg_sleep(600)"))
		s.awaitRunning("pg_sleep", 1)
		c.requestCancel(addr)
		c.expect("RowDescription ERROR:57014 ready:I")
	}
}

func TestProtocolVersionsAreNegotiated(t *testing.T) {
	s := newStack(t, "")
	version, _ := strconv.Atoi(s.direct("SHOW server_version_num"))
	newest, keySize := 0, 4
	if version >= 180000 {
		newest, keySize = 2, 32
	}
	start := func(minor uint32, extra ...string) message {
		parameters := map[string]string{"user": s.server.User}
		for _, name := range extra {
			parameters[name] = "on"
		}
		return &pgproto3.StartupMessage{ProtocolVersion: 3<<16 | minor, Parameters: parameters}
	}
	dialSocket(t, s.Addr()).send(start(0)).expect("AuthenticationSASL")
	dialSocket(t, s.Addr()).send(start(0, "_pq_.new")).expect("negotiate:0[_pq_.new] AuthenticationSASL")
	dialSocket(t, s.Addr()).send(start(9999, "_pq_.new")).expect(fmt.Sprintf("negotiate:%d[_pq_.new] AuthenticationSASL", newest))
	dialSocket(t, s.Addr()).send(&pgproto3.StartupMessage{ProtocolVersion: 4 << 16}).expect("FATAL:0A000 closed")

	c := dialRaw(t, s.url()+"&max_protocol_version=3.2")
	want(t, "size of the cancel key", len(c.cancel.SecretKey), keySize)
	c.send(query("SELECT pg_sleep(600)"))
	s.awaitRunning("pg_sleep", 1)
	c.requestCancel(s.Addr())
	c.expect("RowDescription ERROR:57014 ready:I")
}

func TestRequestsForEncryptionAreDeclinedWithoutACertificate(t *testing.T) {
	s := newStack(t, "")
	c := dialSocket(t, s.Addr())
	for _, request := range []message{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}} {
		answer := make([]byte, 1)
		if _, err := io.ReadFull(c.send(request).conn, answer); err != nil || answer[0] != 'N' {
			t.Fatalf("%T: %q, %v", request, answer, err)
		}
	}
	c.send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": s.server.User}}).expect("AuthenticationSASL")
}

func TestAStatementSentDuringLoginIsInspected(t *testing.T) {
	server := pgtesting.Start(t, pgtest.Options{HBA: []string{"host all all 127.0.0.1/32 trust"}})
	s := newStackOn(t, server, server.Addr, "")
	c := dialSocket(t, s.Addr()).send(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": server.User, "database": s.database},
	}, query(attack))
	for reply := c.next(); reply != "BackendKeyData"; reply = c.next() {
		want(t, "during login", reply == "AuthenticationOk" || reply == "ParameterStatus", true)
	}
	c.expect("ready:I ERROR:42501 ready:I")
}

func TestReplicationWorksAndItsSQLIsInspected(t *testing.T) {
	t.Parallel()
	server := pgtesting.Start(t, pgtest.Options{
		Settings: map[string]string{"wal_level": "logical", "max_wal_senders": "5", "max_replication_slots": "5"},
		HBA:      []string{"host replication all 127.0.0.1/32 scram-sha-256"},
	})
	s := newStackOn(t, server, server.Addr, "rules: [{name: short, when: {min_predicted_time: 1ms}, action: log, timeout: 10s}]")
	backup := filepath.Join(t.TempDir(), "backup")
	s.tool(s.Addr(), s.database, "pg_basebackup", "--checkpoint=fast", "--no-sync", "-D", backup)
	if _, err := os.Stat(filepath.Join(backup, "global", "pg_control")); err != nil {
		t.Fatal(err)
	}

	dialRaw(t, s.url()+"&replication=database").send(query(attack)).expect("ERROR:42501 ready:I")

	subscriber := pgtesting.Database(t, server, "CREATE TABLE users (id int PRIMARY KEY, name text, password text)")
	s.direct("CREATE PUBLICATION everyone FOR TABLE users")
	s.tool(s.Addr(), s.database, "pg_recvlogical", "-d", s.database, "--create-slot", "--slot", "copy", "--plugin", "pgoutput")
	reader := pgtesting.Connect(t, server.URL(server.Addr, subscriber))
	mustExec(t, reader, "CREATE SUBSCRIPTION copy CONNECTION '"+s.url()+"' PUBLICATION everyone WITH (create_slot = false)")
	t.Cleanup(func() { _, _ = reader.Exec(context.WithoutCancel(t.Context()), "ALTER SUBSCRIPTION copy DISABLE") })
	for _, rows := range []int{2, 3} {
		daemontest.Eventually(t, "the rows are replicated", func() bool {
			var count int
			return reader.QueryRow(t.Context(), "SELECT count(*) FROM users").Scan(&count) == nil && count == rows
		})
		s.direct(fmt.Sprintf("INSERT INTO users VALUES (%d)", rows+1))
	}
}

func TestBeforeAndBehindPgBouncer(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"session", "transaction"} {
		server := pgtesting.Shared(t)
		settings := map[string]string{"pool_mode": mode}
		before := newStackOn(t, server, pgtesting.PgBouncer(t, server, pgtest.BouncerOptions{Settings: settings}).Addr, busyPolicy)
		behind := newStack(t, busyPolicy)
		front := pgtesting.PgBouncer(t, server, pgtest.BouncerOptions{Settings: settings, Upstream: behind.Addr()})
		for s, addr := range map[*stack]string{before: before.Addr(), behind: front.Addr} {
			c := dialRaw(t, server.URL(addr, s.database))
			c.send(run("INSERT INTO notes VALUES ($1)", "1"), syncUp).expect("ParseComplete BindComplete INSERT_0_1 ready:I")
			c.send(run("UPDATE notes SET n = 2"), run(`SELECT '\'`), run("TRUNCATE notes"), syncUp).
				expect(`ParseComplete BindComplete UPDATE_1 ParseComplete BindComplete [\] SELECT_1 ERROR:42501 ready:I`)
			c.send(query("BEGIN; TRUNCATE notes")).expect("BEGIN ERROR:42501 ready:E")
			c.send(query("ROLLBACK")).expect("ROLLBACK ready:I")
			c.send(query("SELECT pg_sleep(600)"))
			s.awaitRunning("pg_sleep", 1)
			c.requestCancel(addr)
			c.expect("RowDescription ERROR:57014 ready:I")
			want(t, "rows", s.direct("SELECT sum(n) FROM notes"), "1")
			s.tool(server.Addr, s.database, "pgbench", "-i")
			s.tool(addr, s.database, "pgbench", "-n", "-N", "-M", "extended", "-c", "4", "-t", "10")
		}
	}
}

func TestTwoInstancesBehindHAProxy(t *testing.T) {
	const policy = "proxy_protocol: {from: [127.0.0.1]}"
	first := newStack(t, policy)
	second := daemontest.Start(t, first.server.Addr, policy)
	balancer := pgtesting.HAProxy(t, first.Addr()+" send-proxy-v2", second.Addr()+" send-proxy")
	for range 2 {
		// The balancer alternates, so each cancel reaches the other instance.
		c := dialRaw(t, first.server.URL(balancer.Addr, first.database))
		c.send(query(attack), query("SELECT pg_sleep(600)")).expect("ERROR:42501 ready:I")
		first.awaitRunning("pg_sleep", 1)
		c.requestCancel(balancer.Addr)
		c.expect("RowDescription ERROR:57014 ready:I")
		dialRaw(t, first.server.URL(balancer.Addr, first.database)).send(query(attack)).expect("ERROR:42501 ready:I")
		port := c.conn.LocalAddr().String()[len("127.0.0.1:"):]
		daemontest.Eventually(t, "an event has the client's own port", func() bool {
			return len(first.Events("source.port", port))+len(second.Events("source.port", port)) == 1
		})
	}
	first.AwaitEvent("event.action", "query-blocked")
	second.AwaitEvent("event.action", "query-blocked")
}
