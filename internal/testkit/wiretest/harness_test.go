package wiretest

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

const (
	schema = `CREATE TABLE users (id int PRIMARY KEY, name text, password text);
		INSERT INTO users VALUES (1, 'ann', 'a'), (2, 'bob', 'b');
		CREATE TABLE notes (n int)`
	attack = `SELECT id FROM users WHERE name = '' OR '1'='1'`
	// patience ends a test that would hang.
	patience = 30 * time.Second
)

// stack is a database with a firewall in front of it.
type stack struct {
	*daemontest.Firewall
	t        *testing.T
	server   *pgtest.Server
	database string
}

func newStack(t *testing.T, policy string, adjust ...func(*daemon.Options)) *stack {
	t.Helper()
	server := pgtesting.Shared(t)
	return newStackOn(t, server, server.Addr, policy, adjust...)
}

func newStackOn(t *testing.T, server *pgtest.Server, upstream, policy string, adjust ...func(*daemon.Options)) *stack {
	t.Helper()
	return &stack{daemontest.Start(t, upstream, policy, adjust...), t, server, pgtesting.Database(t, server, schema)}
}

func (s *stack) url() string       { return s.server.URL(s.Addr(), s.database) }
func (s *stack) directURL() string { return s.server.URL(s.server.Addr, s.database) }

func (s *stack) connect() *pgx.Conn {
	s.t.Helper()
	return pgtesting.Connect(s.t, s.url())
}

func (s *stack) raw() *rawClient {
	s.t.Helper()
	return dialRaw(s.t, s.url())
}

// direct returns the one value of a query that bypasses the firewall.
func (s *stack) direct(sql string) string {
	s.t.Helper()
	conn, err := pgconn.Connect(s.t.Context(), s.directURL())
	if err != nil {
		s.t.Fatal(err)
	}
	defer conn.Close(s.t.Context())
	results, err := conn.Exec(s.t.Context(), sql).ReadAll()
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

// awaitRunning waits until the server runs so many statements that hold text.
func (s *stack) awaitRunning(text string, count int) {
	s.t.Helper()
	daemontest.Eventually(s.t, fmt.Sprintf("%d run %s", count, text), func() bool {
		return s.direct(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'
			AND pid <> pg_backend_pid() AND strpos(query, '`+text+`') > 0`) == fmt.Sprint(count)
	})
}

func (s *stack) reload(policy string) {
	s.t.Helper()
	s.WritePolicy(policy)
	if err := s.Reload(); err != nil {
		s.t.Fatal(err)
	}
}

func mustExec(t *testing.T, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql, args...); err != nil {
		t.Fatalf("%.80s: %v", sql, err)
	}
}

// wantError checks that err is the server's or our error with code, and holds each phrase.
func wantError(t *testing.T, err error, code string, phrases ...string) pgconn.PgError {
	t.Helper()
	got, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || got.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.Message+" "+got.Hint, phrase) {
			t.Errorf("%q (hint %q) does not say %q", got.Message, got.Hint, phrase)
		}
	}
	return *got
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, wanted)
	}
}

// rawClient speaks the protocol message by message.
type rawClient struct {
	t        *testing.T
	conn     net.Conn
	frontend *pgproto3.Frontend
	cancel   *pgproto3.CancelRequest
}

func dialRaw(t *testing.T, url string) *rawClient {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	// After a slow write pgx reads in the background, and would take the first reply.
	if err := conn.SyncConn(t.Context()); err != nil {
		t.Fatal(err)
	}
	taken, err := conn.Hijack()
	if err != nil {
		t.Fatal(err)
	}
	c := newRaw(t, taken.Conn)
	c.cancel = &pgproto3.CancelRequest{ProcessID: taken.PID, SecretKey: taken.SecretKey}
	return c
}

// dialSocket connects without logging in.
func dialSocket(t *testing.T, addr string) *rawClient {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	return newRaw(t, conn)
}

func newRaw(t *testing.T, conn net.Conn) *rawClient {
	t.Helper()
	t.Cleanup(func() { conn.Close() })
	return &rawClient{t: t, conn: conn, frontend: pgproto3.NewFrontend(conn, conn)}
}

type message = pgproto3.FrontendMessage

func query(sql string) message       { return &pgproto3.Query{String: sql} }
func parse(name, sql string) message { return &pgproto3.Parse{Name: name, Query: sql} }

func bind(name string, values ...string) message {
	b := &pgproto3.Bind{PreparedStatement: name}
	for _, value := range values {
		b.Parameters = append(b.Parameters, []byte(value))
	}
	return b
}

var (
	execute message = &pgproto3.Execute{}
	syncUp  message = &pgproto3.Sync{}
	flush   message = &pgproto3.Flush{}
)

// run is a statement in the extended protocol, without a Sync.
func run(sql string, values ...string) []message {
	return []message{parse("", sql), bind("", values...), execute}
}

// encode takes messages, slices of them, and bytes.
func encode(parts ...any) (data []byte) {
	for _, part := range parts {
		switch part := part.(type) {
		case message:
			data, _ = part.Encode(data)
		case []message:
			for _, m := range part {
				data, _ = m.Encode(data)
			}
		case []byte:
			data = append(data, part...)
		default:
			panic(fmt.Sprintf("cannot send a %T", part))
		}
	}
	return data
}

func (c *rawClient) send(parts ...any) *rawClient {
	c.t.Helper()
	if _, err := c.conn.Write(encode(parts...)); err != nil {
		c.t.Fatal(err)
	}
	return c
}

// next returns a reply in short: its name, with what matters of its contents.
func (c *rawClient) next() string {
	_ = c.conn.SetReadDeadline(time.Now().Add(patience))
	reply, err := c.frontend.Receive()
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "HUNG"
	}
	if err != nil {
		return "closed"
	}
	switch reply := reply.(type) {
	case *pgproto3.ErrorResponse:
		return reply.Severity + ":" + reply.Code
	case *pgproto3.NoticeResponse:
		return reply.Severity
	case *pgproto3.ReadyForQuery:
		return "ready:" + string(reply.TxStatus)
	case *pgproto3.CommandComplete:
		return strings.ReplaceAll(string(reply.CommandTag), " ", "_")
	case *pgproto3.DataRow:
		return strings.ReplaceAll(fmt.Sprintf("%.40s", reply.Values), " ", ",")
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("negotiate:%d%s", reply.NewestMinorProtocol&0xffff, reply.UnrecognizedOptions)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", reply), "*pgproto3.")
}

// expect checks the next replies, given as words.
func (c *rawClient) expect(replies string) {
	c.t.Helper()
	var got []string
	for wanted := range strings.FieldsSeq(replies) {
		if got = append(got, c.next()); got[len(got)-1] != wanted {
			c.t.Fatalf("replies:\n got %s\nwant %s", strings.Join(got, " "), replies)
		}
	}
}

// requestCancel sends the client's cancel request to addr, and waits until it is served.
func (c *rawClient) requestCancel(addr string) {
	c.t.Helper()
	dialSocket(c.t, addr).send(c.cancel).expect("closed")
}
