package console_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/browsertest"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

const adminToken, controlToken = "for-prometheus-0123456789", "for-the-operator-0123456789"

func tokenFile(t *testing.T, token string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// start sends a statement, and gives its error once it ends.
func (s *site) start(sql string) <-chan string {
	conn, ended := s.connect(), make(chan string, 1)
	go func() { ended <- s.send(conn, sql) }()
	return ended
}

func TestOnlyTheControlTokenEndsASession(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", func(o *daemon.Options) { o.AdminToken = adminToken })
	s.connect()
	refused := func(why string, headers ...string) {
		t.Helper()
		if got := s.request("/api/v1/sessions/1/close", "{}", headers...); got.status != http.StatusForbidden || !strings.Contains(got.body, why) {
			t.Errorf("%q: status %d: %s", headers, got.status, got.body)
		}
	}
	refused("nobody may")
	refused("nobody may", "Authorization", "Bearer "+adminToken)

	s.WritePolicy("control_token_file: " + tokenFile(t, adminToken))
	_ = s.Reload() // its event says how it went
	expect(t, s.AwaitEvent("event.action", "reload-failed"), "event.reason", "one of its own")
	s.WritePolicy("control_token_file: " + tokenFile(t, controlToken))
	if err := s.Reload(); err != nil {
		t.Fatal(err)
	}
	refused("not the admin token")
	refused("not the admin token", "Authorization", "Bearer "+adminToken)
	refused("other sites", "Authorization", "Bearer "+controlToken, "Origin", "http://other.example")
	if got := s.request("/api/v1/sessions/1/close", "{}", "Authorization", "Bearer "+controlToken); got.status != http.StatusOK {
		t.Errorf("status %d: %s", got.status, got.body)
	}
	if closed := s.AwaitEvent("event.action", "connection-closed"); len(s.Events("event.action", "connection-closed")) != 1 || closed.Get("user.name") != s.server.User {
		t.Errorf("logged %s", s.Log())
	}
}

func TestAnOperatorClearsAQueueFromTheConsole(t *testing.T) {
	t.Parallel()
	s := newSite(t, "control_token_file: "+tokenFile(t, controlToken)+"\nadmin_token_file: "+tokenFile(t, adminToken)+`
rules: [{name: naps, when: {function: [pg_sleep]}, action: throttle, concurrency: 1, max_wait: 10m}]`)
	b := browsertest.Start(t)
	b.Open(strings.Replace(s.url, "//", "//anyone:"+adminToken+"@", 1) + "/#/sessions")
	s.connect()
	open := s.connect()
	s.send(open, "BEGIN")
	s.send(open, `UPDATE users AS "`+markup+`" SET password = 'planted'`)
	running := s.start("SELECT pg_sleep(600)")
	b.AwaitText("tbody", "holds naps")
	queued := s.start("SELECT pg_sleep(601)")
	b.Await(`[...document.querySelectorAll('[data-label=State]')].map(cell => cell.textContent).join() === 'idle in transaction,activeholds naps,queuedwaits for naps,idle'`)
	b.Await("!document.querySelector('#planted') && !document.querySelector('tbody').textContent.includes(`'planted'`)")
	b.CheckLayout("sessions")

	browsertest.Eval[bool](b, "window.confirm = question => question.includes('session'), true")
	act := func(path string) {
		browsertest.Eval[bool](b, `document.querySelector('[data-path="sessions/`+path+`"]').click(), true`)
	}
	act("4/cancel")
	b.AwaitText("#outcome", "Give the control token")
	fill(b, "#control-token", adminToken)
	act("4/cancel")
	b.AwaitText("#outcome", "not the admin token")
	fill(b, "#control-token", controlToken)
	for _, step := range []struct {
		path, code string
		ended      <-chan string
	}{{"4/cancel", "57014", queued}, {"3/close", "57P01", running}} {
		if act(step.path); !strings.Contains(<-step.ended, step.code) {
			t.Errorf("%s did not give %s", step.path, step.code)
		}
	}
	act("2/close")
	awaitCount(b, "tbody tr", 2)
	daemontest.Eventually(t, "the server has stopped the statement and rolled the transaction back", func() bool {
		return s.server.Exec(t.Context(), s.database, "SELECT 1 / (count(*) = 0)::int FROM pg_stat_activity WHERE datname = current_database() AND state <> 'idle' AND pid <> pg_backend_pid()") == nil
	})
	b.Click("#outcome a")
	b.AwaitText("h1", "An operator closed a session")
}
