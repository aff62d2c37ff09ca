//go:build clients

package wiretest

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

var specs = flag.String("specs", "", "a folder of PostgreSQL's isolation specs")

func TestIsolationSpecsPrintTheSameThroughTheREADMEsPolicy(t *testing.T) {
	files := must(filepath.Glob(filepath.Join(*specs, "*.spec")))
	if len(files) == 0 {
		t.Fatal("no specs: run make test-isolation SPECS=FOLDER")
	}
	server := pgtesting.Start(t, pgtest.Options{Settings: map[string]string{"max_prepared_transactions": "10", "autovacuum": "off"}})
	if err := server.Exec(t.Context(), "postgres", "CREATE ROLE reporting SUPERUSER LOGIN PASSWORD '"+server.Password+"'"); err != nil {
		t.Fatal(err)
	}
	pgxs := must(exec.CommandContext(t.Context(), server.Program("pg_config"), "--pgxs").Output())
	tester := filepath.Join(filepath.Dir(strings.TrimSpace(string(pgxs))), "../test/isolation/isolationtester")
	monitor := blockIn("README.md", "yaml")
	firewalls := map[string]*daemontest.Firewall{
		"monitoring": daemontest.Start(t, server.Addr, monitor),
		"enforcing":  daemontest.Start(t, server.Addr, strings.Replace(monitor, "mode: monitor", "mode: enforce", 1)),
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			output := func(addr string) string {
				database := pgtesting.Database(t, server)
				cmd := exec.CommandContext(t.Context(), tester, server.URL(addr, database)+"&user=reporting")
				cmd.Stdin, cmd.Env = strings.NewReader(string(must(os.ReadFile(file)))), pgtest.CleanEnviron()
				out, err := cmd.CombinedOutput()
				if err != nil && addr == server.Addr {
					t.Fatalf("directly: %v\n%.500s", err, out)
				}
				return strings.ReplaceAll(string(out), database, "")
			}
			direct := strings.Split(output(server.Addr), "\n")
			for mode, firewall := range firewalls {
				through := append(strings.Split(output(firewall.Addr()), "\n"), make([]string, len(direct))...)
				for i, line := range direct {
					if through[i] != line {
						t.Errorf("%s, line %d:\n through %s\ndirectly %s", mode, i+1, through[i], line)
						break
					}
				}
			}
		})
	}
}
