package wiretest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

const withAdmin = "admin: 127.0.0.1:0\n"

func (s *stack) get(path string) (status int, body string) {
	s.t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + s.AdminAddr() + path)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// metric returns the value of one series, named as the admin port prints it.
func (s *stack) metric(series string) float64 {
	s.t.Helper()
	_, text := s.get("/metrics")
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.*)$`).FindStringSubmatch(text)
	if found == nil {
		s.t.Fatalf("no %s in:\n%s", series, text)
	}
	return must(strconv.ParseFloat(found[1], 64))
}

func (s *stack) deletesAreBlocked() bool {
	s.t.Helper()
	c := s.raw().send(query("DELETE FROM notes"))
	defer c.conn.Close()
	return c.next() == "ERROR:42501"
}

func TestABadFileChangesNothing(t *testing.T) {
	s := newStack(t, withAdmin+noDeletes)
	for policy, cause := range map[string]string{
		"mode: monitor\nrulez: []":            "policy.yaml:3",
		"mode: monitor\nmodel: missing.model": "missing.model",
		"mode: monitor\nevents: {output: /}":  "events.output",
	} {
		s.WritePolicy(policy)
		wantText(t, fmt.Sprint(s.Reload()), cause)
		want(t, "still blocked", s.deletesAreBlocked(), true)
	}
	s.AwaitEvent("event.action", "reload-failed", "event.outcome", "failure", "event.category", "[configuration]")
	want(t, "gauge", s.metric("pgmoat_last_reload_successful"), 0)

	s.reload("admin: 127.0.0.1:1")
	want(t, "blocked after a good reload", s.deletesAreBlocked(), false)
	want(t, "gauge", s.metric("pgmoat_last_reload_successful"), 1)
	reloaded := s.AwaitEvent("event.action", "reloaded")
	wantText(t, reloaded.Get("pgmoat.remedy"), "Restart pgmoat to apply the new admin")
	_, metrics := s.get("/metrics")
	wantText(t, metrics, `policy="`+reloaded.Get("pgmoat.policy.hash")+`"`)
}

func TestAKubernetesLinkSwapReloads(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	publish := func(version, policy string) {
		if err := os.Mkdir(filepath.Join(dir, version), 0o700); err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(dir, version, "policy.yaml"), policy+"\n")
		link := filepath.Join(dir, "..data_tmp")
		if os.Symlink(version, link) != nil || os.Rename(link, filepath.Join(dir, "..data")) != nil {
			t.Fatal("cannot swap the link")
		}
	}
	publish("first", "version: 1")
	path := filepath.Join(dir, "policy.yaml")
	if err := os.Symlink("..data/policy.yaml", path); err != nil {
		t.Fatal(err)
	}
	s := newStack(t, "", func(o *daemon.Options) { o.Policy = path })
	publish("second", noDeletes)
	s.AwaitEvent("event.action", "reloaded")
	want(t, "blocked", s.deletesAreBlocked(), true)
}

func TestAHalfSavedPolicyIsNotLoaded(t *testing.T) {
	t.Parallel()
	const start = "version: 1\nmode: enforce\n"
	s := newStack(t, "mode: enforce\n"+noDeletes)
	for i, half := range []string{start, "version: 1\n# edited\nmode: enforce"} {
		writeFile(t, s.PolicyFile, half)
		daemontest.Eventually(t, "it is refused", func() bool { return len(s.Events("event.action", "reload-failed")) == i+1 })
		wantText(t, s.AwaitEvent("event.action", "reload-failed").Get("event.reason"), "half saved")
		want(t, "still blocked", s.deletesAreBlocked(), true)
	}

	file := must(os.Create(s.PolicyFile))
	must(file.WriteString("# edited\n" + start))
	wantText(t, fmt.Sprint(s.Reload()), "open for writing")
	must(file.WriteString(noDeletes + "\n"))
	file.Close()
	s.AwaitEvent("event.action", "reloaded")
	want(t, "blocked by the whole file", s.deletesAreBlocked(), true)

	writeFile(t, s.PolicyFile, "# edited\n"+start)
	want(t, "an operator's word loads it", s.Reload(), nil)
	want(t, "blocked", s.deletesAreBlocked(), false)
}

func TestTheLogFileIsPrivateAndReopenedEvenIfThePolicyIsBad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	s := newStack(t, "events: {output: "+path+"}")
	holds := func(path, text string) func() bool {
		return func() bool { data, _ := os.ReadFile(path); return strings.Contains(string(data), text) }
	}
	daemontest.Eventually(t, "the start is logged", holds(path, `"started"`))
	want(t, "rotate", os.Rename(path, path+".1"), nil)
	s.WritePolicy("nonsense")
	want(t, "the reload fails", s.Reload() != nil, true)
	s.raw().send(query(attack)).expect("ERROR:42501")
	daemontest.Eventually(t, "the block is in the new file", holds(path, `"query-blocked"`))
	want(t, "mode", must(os.Stat(path)).Mode(), 0o600)
}

func TestShutdownLetsTransactionsEnd(t *testing.T) {
	s := newStack(t, withAdmin+"shutdown_timeout: 1h")
	idle, finishing, stubborn := s.raw(), s.raw(), s.raw()
	finishing.send(query("BEGIN; INSERT INTO notes VALUES (1)")).expect("BEGIN INSERT_0_1 ready:T")
	stubborn.send(query("INSERT INTO notes SELECT 2 FROM pg_sleep(600)"))
	s.awaitRunning("pg_sleep", 1)
	status, _ := s.get("/readyz")
	want(t, "/readyz before", status, http.StatusOK)

	deadline, pass := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.Stop(deadline)
	}()
	idle.expect("FATAL:57P01 closed")
	status, _ = s.get("/readyz")
	want(t, "/readyz", status, http.StatusServiceUnavailable)
	status, _ = s.get("/healthz")
	want(t, "/healthz", status, http.StatusOK)
	_, err := pgconn.Connect(t.Context(), s.url())
	want(t, "a new client is turned away", err != nil, true)

	finishing.send(query("INSERT INTO notes VALUES (1)")).expect("INSERT_0_1 ready:T")
	finishing.send(query("COMMIT")).expect("COMMIT ready:I FATAL:57P01 closed")
	daemontest.Eventually(t, "one client is left", func() bool { return s.metric("pgmoat_connections") == 1 })
	pass()
	stubborn.expect("FATAL:57P01 closed")
	<-stopped
	s.awaitRunning("pg_sleep", 0)
	want(t, "rows", s.direct("SELECT sum(n) FROM notes"), "2")
	wantText(t, s.AwaitEvent("event.action", "stopped").Get("message"), "closed 1 ")
}
