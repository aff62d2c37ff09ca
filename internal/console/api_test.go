package console_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

func TestABlockIsShownWithoutItsValues(t *testing.T) {
	s := newSite(t, "")
	expect(t, s.object("status"), "status", "NORMAL")
	conn := s.connect()
	for range 3 {
		s.send(conn, attack)
	}
	logged := s.AwaitEvent("event.action", "query-blocked", "event.sequence", "4")
	expect(t, s.object("status"), "status", "CRITICAL", "cause.rule", "injection", "total.block", "3", "connections", "1")
	expect(t, s.object("events/%s", logged.Get("event.id")), "span", "'?'='?'", "allow", logged.Get("pgmoat.allow"), "count", "3", "user", s.server.User)
	incident := "incidents/" + logged.Get("pgmoat.incident.id")
	expect(t, s.object("%s", incident), "verdict", "Nothing got through: 3 attempts blocked")

	for query, want := range map[string]int{
		"alerts": 2, "alerts?level=critical": 1, "alerts?action=started": 1, "alerts?q=USERS+127.0.0.1": 1, "alerts?q=users+nobody": 0, "alerts?limit=1": 1,
		"incidents": 1, "incidents?state=through": 0, "incidents?state=closed": 0, "incidents?q=injection": 1, "clients": 1,
	} {
		if got := len(s.list("%s", query)); got != want {
			t.Errorf("%s lists %d, want %d", query, got, want)
		}
	}
	daemontest.Eventually(t, "the traffic is counted", func() bool { return s.object("traffic?period=1h").Get("total.block") == "3" })
	s.send(conn, "INSERT INTO users VALUES ('planted', $1)", "planted")
	for _, path := range []string{"status", "alerts", incident, "events/" + logged.Get("event.id"), "timing", "clients"} {
		if body := s.request("/api/v1/"+path, "").body; strings.Contains(body, "planted") {
			t.Errorf("%s holds a value: %s", path, body)
		}
	}
}

func TestAnIncidentHoldsTheServersAnswers(t *testing.T) {
	s := newSite(t, "mode: monitor")
	conn := s.connect()
	s.send(conn, attack)
	s.send(conn, "SELECT name FROM users WHERE name = $1 OR 2=2", "x")
	s.send(conn, "SELECT missing FROM users WHERE name = $1 OR 2=2", "x") // fails at Parse
	expect(t, s.list("incidents?state=through")[0], "level", "CRITICAL", "verdict", "2 of 3 attempts got through", "answers.rows", "6", "answers.code", "42703")
	s.Stop(t.Context())
	expect(t, s.AwaitEvent("event.action", "incident-closed"), "pgmoat.incident.ran", "2", "pgmoat.incident.failed", "1", "event.reason", "6 rows", "user.name", s.server.User)
}

func TestAnIncidentIsAnOCSFFinding(t *testing.T) {
	s := newSite(t, "mode: monitor\nevents: {format: ocsf}")
	s.send(s.connect(), attack)
	s.Stop(t.Context())
	id := s.AwaitEvent("class_uid", "6005").Get("unmapped.pgmoat.incident.id")
	expect(t, s.AwaitEvent("class_uid", "2004", "finding_info.uid", id), "category_uid", "2", "type_uid", "200403", "finding_info.title", "got through")
}

func TestTryingAStatementLeavesNoTrace(t *testing.T) {
	s := newSite(t, "")
	got := s.request("/api/v1/explain", `{"sql": "`+attack+`"}`)
	if !strings.Contains(got.body, `"action":"block"`) || !strings.Contains(got.body, `"counterfactual"`) {
		t.Errorf("got %+v", got)
	}
	expect(t, s.object("status"), "status", "NORMAL", "total.block", "0")
}

func TestBadRequestsAreExplained(t *testing.T) {
	s := newSite(t, "")
	for _, c := range []struct {
		path, body string
		status     int
		says       string
	}{
		{"/api/v1/alerts?level=high", "", 400, "warning or critical"},
		{"/api/v1/alerts?limit=-1", "", 400, "whole number"},
		{"/api/v1/incidents?state=x", "", 400, "open, closed"},
		{"/api/v1/traffic?period=1y", "", 400, "24h"},
		{"/api/v1/events/none", "", 404, "security log"},
		{"/api/v1/incidents/none", "", 404, "security log"},
		{"/charts/traffic.svg?width=99999", "", 400, "2000"},
		{"/api/v1/explain", `{"query": "SELECT 1"}`, 400, "query"},
		{"/api/v1/explain", `{"sql": " "}`, 400, "statement"},
		{"/api/v1/explain", `{"sql": "SELECT 1", "flip": ["nonsense"]}`, 400, "nonsense"},
		{"/api/v1/explain", `{"sql": "` + strings.Repeat("1", 300_000) + `"}`, 413, "256 kB"},
		{"/api/v1/status", "{}", 405, ""},
		{"/api/v1/nothing", "", 404, `{"error":"the API has no such path`},
	} {
		if got := s.request(c.path, c.body); got.status != c.status || !strings.Contains(got.body, c.says) {
			t.Errorf("%s: got %d %s", c.path, got.status, got.body)
		}
	}
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	s := newSite(t, "admin_hosts: [moat.example, 'with.port:9543']")
	for _, c := range []struct {
		path    string
		status  int
		headers []string
	}{
		{"/api/v1/status", 200, []string{"Host", "localhost:1"}},
		{"/api/v1/status", 200, []string{"Host", "[::1]:1"}},
		{"/api/v1/status", 200, []string{"Host", "Moat.Example", "Origin", "https://moat.example"}},
		{"/api/v1/status", 200, []string{"Host", "with.port:9543"}},
		{"/api/v1/status", 403, []string{"Host", "localhost.other.example"}},
		{"/metrics", 403, []string{"Host", "other.example"}},
		{"/healthz", 200, []string{"Host", "other.example"}},
		{"/api/v1/status", 403, []string{"Origin", "http://127.0.0.1:1"}},
		{"/api/v1/status", 403, []string{"Origin", "null"}},
		{"/api/v1/status", 403, []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}},
		{"/", 403, []string{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe"}},
		{"/", 200, []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}},
	} {
		if got := s.request(c.path, "", c.headers...); got.status != c.status {
			t.Errorf("%s with %q: status %d, want %d", c.path, c.headers, got.status, c.status)
		}
	}
	if got := s.request("/api/v1/explain", `{"sql": "SELECT 1"}`, "Content-Type", "text/plain"); got.status != http.StatusUnsupportedMediaType {
		t.Errorf("a form's post gives %d", got.status)
	}
	if policy := s.request("/", "").header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}
}

func TestTheToken(t *testing.T) {
	const first, second = "0123456789abcdef", "fedcba9876543210"
	file := filepath.Join(t.TempDir(), "token")
	write := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("\uFEFF" + first + "\r\n")
	s := newSite(t, "admin_token_file: "+file)
	status := func(path, authorization string, want int, headers ...string) {
		t.Helper()
		if got := s.request(path, "", append(headers, "Authorization", authorization)...).status; got != want {
			t.Errorf("%s with %q: status %d, want %d", path, authorization, got, want)
		}
	}
	for _, path := range []string{"/", "/api/v1/status", "/charts/slowest.svg?width=300", "/metrics"} {
		status(path, "", 401)
		status(path, "Bearer "+second, 401)
		status(path, "Bearer "+first, 200)
		status(path, "Basic "+base64.StdEncoding.EncodeToString([]byte("anyone:"+first)), 200)
	}
	status("/healthz", "", 200)
	status("/readyz", "", 200)
	status("/metrics", "Bearer "+first, 200, "Host", "pod.example")

	if write("short\n"); s.Reload() == nil {
		t.Error("a short token was accepted")
	}
	status("/", "Bearer "+first, 200)
	if write(second); s.Reload() != nil {
		t.Error("a new token was refused")
	}
	status("/", "Bearer "+first, 401)
	status("/", "Bearer "+second, 200)

	for token, allowed := range map[string]bool{"": false, " ": false, first: true} {
		if _, err := daemon.Validate(daemon.Options{Admin: ":9543", AdminToken: token}); (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), daemon.TokenVariable) {
			t.Errorf("off loopback with the token %q: %v", token, err)
		}
	}
}

func TestAStalledLogDoesNotStallTheConsole(t *testing.T) {
	unread, stalled := io.Pipe()
	s := newSite(t, "", func(o *daemon.Options) { o.Stdout = stalled })
	defer unread.Close()
	s.send(s.connect(), attack)
	expect(t, s.list("alerts?level=critical")[0], "rule", "injection")
}
