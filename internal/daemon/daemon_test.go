package daemon_test

// These need no server. internal/testkit/wiretest and internal/console test the daemon under traffic.

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

// start returns a firewall whose upstream is a socket that is not there.
func start(t *testing.T, policy string, adjust ...func(*daemon.Options)) *daemontest.Firewall {
	t.Helper()
	return daemontest.Start(t, t.TempDir(), policy, adjust...)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestARefusedPolicyIsLoadedOnceTheFileThatItNamesIsThere(t *testing.T) {
	t.Parallel()
	f := start(t, "")
	f.WritePolicy("baseline: baseline.yaml")
	f.AwaitEvent("event.action", "reload-failed")
	write(t, filepath.Join(filepath.Dir(f.PolicyFile), "baseline.yaml"), "version: 1\nroles: {}\n")
	if f.AwaitEvent("event.action", "reloaded").Get("pgmoat.baseline.hash") == "" {
		t.Error("the baseline is not in force")
	}
	if failures := f.Events("event.action", "reload-failed"); len(failures) != 1 {
		t.Errorf("%d failures were reported", len(failures))
	}
}

func TestItWillNotForwardToItself(t *testing.T) {
	for _, c := range []struct {
		listen, upstream string
		loops            bool
	}{
		{"127.0.0.1:5432", "127.0.0.1:5432", true},
		{"localhost:5432", "127.0.0.1", true},
		{"127.0.0.1:5432", "postgres://localhost", true},
		{"0.0.0.0:5432", "127.0.0.1:5432", true},
		{":5432", "[::1]:5432", true},
		{"127.0.0.2:5432", "127.0.0.1:5432", false},
		{"0.0.0.0:5432", "127.0.0.1:15432", false},
		{"0.0.0.0:5432", "db.example:5432", false},
	} {
		_, err := daemon.Validate(daemon.Options{Listen: c.listen, Upstream: c.upstream, Dev: true})
		if (err != nil) != c.loops || err != nil && !strings.Contains(err.Error(), "connect to itself") {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestABadFleetURLIsRefusedBeforeARestartNeedsIt(t *testing.T) {
	f := start(t, "")
	f.WritePolicy("fleet: {url: 'postgres://ann:hunter2@db.example:port/locks'}")
	if err := f.Reload(); err == nil || !strings.Contains(err.Error(), "fleet.url") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestATokenFileAsWindowsSavesIt(t *testing.T) {
	const token = "0123456789abcdef"
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(token + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "token")
	write(t, path, text)
	f := start(t, "admin: 127.0.0.1:0\nadmin_token_file: "+path)
	for password, want := range map[string]int{token: http.StatusOK, "another": http.StatusUnauthorized} {
		response, err := http.Get("http://any:" + password + "@" + f.AdminAddr() + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s gets %s", password, response.Status)
		}
	}
}

func TestStateIsSavedAtTheEndAndADamagedFileIsSetAside(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "behaviour.json"), "{damaged")
	f := start(t, "", func(o *daemon.Options) { o.State = dir })
	f.Stop(t.Context())
	for _, name := range []string{"behaviour.json.unread", "behaviour.json"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}
