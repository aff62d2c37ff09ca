package console_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func TestMain(m *testing.M) { os.Exit(worker.Or(func() int { return pgtesting.Main(m) })) }

const (
	schema = `CREATE TABLE users (name text, password text);
		INSERT INTO users VALUES ('ann', 'a'), ('bo', 'b'), ('chen', 'c');
		CREATE TABLE transfers (small int, big bigint, amount numeric, share float8);`
	attack = "SELECT name FROM users WHERE name = 'planted' OR '1'='1'"
)

// site is a firewall with an admin port, in front of a database of its own.
type site struct {
	*daemontest.Firewall
	t        *testing.T
	server   *pgtest.Server
	database string
	url      string
}

func newSite(t *testing.T, policy string, adjust ...func(*daemon.Options)) *site {
	t.Helper()
	server := pgtesting.Shared(t)
	s := &site{t: t, server: server, database: pgtesting.Database(t, server, schema)}
	s.Firewall = daemontest.Start(t, server.Addr, policy, append(adjust, func(o *daemon.Options) { o.Admin = "127.0.0.1:0" })...)
	s.url = "http://" + s.AdminAddr()
	return s
}

func (s *site) connect() *pgx.Conn {
	s.t.Helper()
	return pgtesting.Connect(s.t, s.server.URL(s.Addr(), s.database))
}

// send returns a statement's error as text, or "". Without arguments it is a Query.
func (s *site) send(conn *pgx.Conn, sql string, args ...any) string {
	if _, err := conn.Exec(s.t.Context(), sql, args...); err != nil {
		return err.Error()
	}
	return ""
}

type answer struct {
	status int
	header http.Header
	body   string
}

// request makes a GET or, given a body, a POST. Headers come in pairs.
func (s *site) request(path, body string, headers ...string) answer {
	s.t.Helper()
	method := http.MethodGet
	if body != "" {
		method, headers = http.MethodPost, append([]string{"Content-Type", "application/json"}, headers...)
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func get[T any](s *site, format string, args ...any) (decoded T) {
	s.t.Helper()
	got := s.request("/api/v1/"+fmt.Sprintf(format, args...), "")
	if err := json.Unmarshal([]byte(got.body), &decoded); err != nil || got.status != http.StatusOK {
		s.t.Fatalf("%s: status %d, %v: %s", format, got.status, err, got.body)
	}
	return decoded
}

func (s *site) object(format string, args ...any) daemontest.Event {
	s.t.Helper()
	return get[daemontest.Event](s, format, args...)
}

func (s *site) list(format string, args ...any) []daemontest.Event {
	s.t.Helper()
	return get[[]daemontest.Event](s, format, args...)
}

// expect checks fields, which come in pairs of a dotted path and a part of its value.
func expect(t *testing.T, object daemontest.Event, fields ...string) {
	t.Helper()
	for i := 0; i < len(fields); i += 2 {
		if got := object.Get(fields[i]); !strings.Contains(got, fields[i+1]) {
			t.Errorf("%s is %q, want %q", fields[i], got, fields[i+1])
		}
	}
}
