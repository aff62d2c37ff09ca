// Package clientsuite runs the programs under clients/, and records what they
// send. The same runs prove compatibility and supply the detector's corpus.
package clientsuite

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"gopkg.in/yaml.v3"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

const (
	clientTimeout = 10 * time.Minute
	outputTail    = 4000 // bytes of a failed client's output that go in its error
)

// A Client is one entry of suite.yaml, which describes the fields.
type Client struct {
	Name string   `yaml:"name"`
	Run  []string `yaml:"run"`
	Shop bool     `yaml:"shop"`
	// TLS makes the client ask for TLS.
	TLS bool `yaml:"-"`

	dir string
}

// Load reads dir/suite.yaml and returns the named clients, or all if names is empty.
func Load(dir string, names []string) ([]Client, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, "suite.yaml"))
	if err != nil {
		return nil, fmt.Errorf("%w: name the clients folder of a pgmoat checkout", err)
	}
	defer file.Close()
	var clients []Client
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(&clients); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}

	var known []string
	for i, client := range clients {
		if client.Name == "" || len(client.Run) == 0 {
			return nil, fmt.Errorf("%s: entry %d needs both name and run", file.Name(), i+1)
		}
		clients[i].dir = dir
		known = append(known, client.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no client %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(clients, func(c Client) bool { return len(names) > 0 && !slices.Contains(names, c.Name) }), nil
}

// Exercise gives the client a role and a database of its own name on server,
// and runs it against addr, which leads to that server.
func (c Client) Exercise(ctx context.Context, server *pgtest.Server, addr string) error {
	if err := c.prepare(ctx, server); err != nil {
		return fmt.Errorf("preparing a database for %s: %w", c.Name, err)
	}
	scratch, err := os.MkdirTemp("", "pgmoat-client-")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()

	cmd := exec.CommandContext(ctx, "env", c.Run...) // which looks on the PATH given below
	cmd.Dir = c.dir
	cmd.Env = slices.Concat(pgtest.CleanEnviron(), server.Env(addr, c.Name), []string{
		"PGUSER=" + c.Name,
		"PGSSLMODE=" + c.sslMode(),
		"DATABASE_URL=" + c.url(server, addr),
		"DIRECT_URL=" + c.url(server, server.Addr),
		"SCRATCH=" + scratch,
		"PATH=" + filepath.Dir(server.Program("psql")) + string(os.PathListSeparator) + os.Getenv("PATH"),
	})
	// Scripts have children, so a timeout or Ctrl-C ends the whole group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("client %s failed (scripts/install-clients.sh installs what it needs): %w\n%s",
			c.Name, errors.Join(err, ctx.Err()), output[max(0, len(output)-outputTail):])
	}
	return errors.Join(err, os.RemoveAll(scratch))
}

func (c Client) prepare(ctx context.Context, server *pgtest.Server) error {
	role := pgx.Identifier{c.Name}.Sanitize()
	if err := server.Exec(ctx, "postgres", fmt.Sprintf("CREATE ROLE %s SUPERUSER LOGIN PASSWORD '%s'", role, server.Password)); err != nil {
		return err
	}
	if err := server.CreateDatabase(ctx, c.Name); err != nil || !c.Shop {
		return err
	}
	shop, err := os.ReadFile(filepath.Join(c.dir, "shop.sql"))
	if err != nil {
		return err
	}
	return server.Exec(ctx, c.Name, string(shop))
}

func (c Client) sslMode() string {
	if c.TLS {
		return "require"
	}
	return "disable"
}

func (c Client) url(server *pgtest.Server, addr string) string {
	u := url.URL{Scheme: "postgresql", User: url.UserPassword(c.Name, server.Password), Host: addr, Path: "/" + c.Name, RawQuery: "sslmode=" + c.sslMode()}
	return u.String()
}
