//go:build clients

package wiretest

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// temporaryName is the random part of a folder, which some subtests have in their names.
var temporaryName = regexp.MustCompile(`\d{5,}/`)

// pgxPassed runs pgx's own tests against a new database at addr, and returns
// those that passed.
func pgxPassed(t *testing.T, source string, server *pgtest.Server, addr string) map[string]bool {
	t.Helper()
	database := pgtesting.Database(t, server, "CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE DOMAIN uint64 AS numeric(20,0)")
	cmd := exec.CommandContext(t.Context(), "go", "test", "-json", "-count=1", "-p=1", "-parallel=4", ".", "./pgconn", "./pgxpool", "./stdlib", "./pgtype")
	url := server.URL(addr, database)
	cmd.Dir, cmd.Env = source, append(pgtest.CleanEnviron(), "PGX_TEST_DATABASE="+url, "PGX_TEST_TCP_CONN_STRING="+url, "PGX_TEST_SCRAM_PASSWORD_CONN_STRING="+url)
	out, _ := cmd.Output()
	passed := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		var result struct{ Action, Package, Test string }
		if json.Unmarshal([]byte(line), &result) == nil && result.Action == "pass" && result.Test != "" {
			passed[filepath.Base(result.Package)+"."+temporaryName.ReplaceAllString(result.Test, "/")] = true
		}
	}
	return passed
}

func TestPgxsOwnSuitePassesWhereverItPassesDirectly(t *testing.T) {
	source := t.TempDir()
	module := must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/jackc/pgx/v5").Output())
	if err := os.CopyFS(source, os.DirFS(strings.TrimSpace(string(module)))); err != nil {
		t.Fatal(err)
	}
	server := pgtesting.Start(t, pgtest.Options{Settings: map[string]string{"max_connections": "300"}})
	firewall := daemontest.Start(t, server.Addr, "mode: monitor\nevents: {output: /dev/null}")
	direct, through := pgxPassed(t, source, server, server.Addr), pgxPassed(t, source, server, firewall.Addr())
	if t.Logf("%d pass directly and %d through pgmoat", len(direct), len(through)); len(direct) < 500 {
		t.Error("the suite did not run")
	}
	for _, name := range slices.Sorted(maps.Keys(direct)) {
		if !through[name] {
			t.Errorf("%s passes only directly", name)
		}
	}
}
