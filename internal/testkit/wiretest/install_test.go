package wiretest

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

var installed = flag.String("program", "", "an installed pgmoat to test, in place of one built here")

func blocksAnAttack(t *testing.T, server *pgtest.Server, addr string) {
	t.Helper()
	dialRaw(t, server.URL(addr, pgtesting.Database(t, server, schema))).send(query(attack), query("SELECT id FROM users WHERE name = 'ann'")).
		expect("ERROR:42501 ready:I RowDescription [1] SELECT_1 ready:I")
}

func TestTheProgramBlocksAnAttack(t *testing.T) {
	t.Parallel()
	server, path := pgtesting.Shared(t), *installed
	if path == "" {
		path = pgtesting.BuildFirewall(t)
	}
	front := must(pgtest.StartFirewall(t.Context(), server.Addr, pgtest.FirewallOptions{Program: path}))
	defer func() { _ = front.Stop() }()
	blocksAnAttack(t, server, front.Addr)
}

// The container's variables and health check, without a container.
func TestTheComposeConfigurationRuns(t *testing.T) {
	var compose struct {
		Services map[string]struct {
			Environment map[string]string
			Ports       []string
		}
	}
	readYAML(t, "../../../docker-compose.yml", &compose)
	want(t, "published", strings.Join(append(compose.Services["db"].Ports, compose.Services["pgmoat"].Ports...), " "), "127.0.0.1:6543:6543")
	dockerfile := must(os.ReadFile("../../../Dockerfile"))
	variables := strings.Fields(string(regexp.MustCompile(`(?m)^ENV (.*)`).FindSubmatch(dockerfile)[1]))
	for name, value := range compose.Services["pgmoat"].Environment {
		variables = append(variables, name+"="+value)
	}
	var healthCheck []string
	want(t, "HEALTHCHECK", json.Unmarshal(regexp.MustCompile(`(?m)^HEALTHCHECK .*? CMD (.*)`).FindSubmatch(dockerfile)[1], &healthCheck), nil)

	server, addr := pgtesting.Shared(t), must(pgtest.FreeAddr(t.Context()))
	_, port := pgtest.SplitAddr(addr)
	here := strings.NewReplacer("db:5432", server.Addr, ":6543", ":"+port, "127.0.0.1:9543", must(pgtest.FreeAddr(t.Context())), "/var/lib/pgmoat", t.TempDir())
	environment := append(pgtest.CleanEnviron(), strings.Split(here.Replace(strings.Join(variables, "\n")), "\n")...)
	healthy := func(ctx context.Context) error {
		check := exec.CommandContext(ctx, healthCheck[0], healthCheck[1:]...)
		check.Env = environment
		return check.Run()
	}
	want(t, "healthy before it starts", healthy(t.Context()) == nil, false)
	serve := exec.Command(pgtesting.BuildFirewall(t), "serve")
	serve.Env = environment
	process := must(pgtest.StartProcess(serve, syscall.SIGKILL))
	defer process.Stop(syscall.SIGTERM)
	want(t, "healthy", process.Await(t.Context(), healthy), nil)
	blocksAnAttack(t, server, addr)
}
