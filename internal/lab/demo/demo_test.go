package demo

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// TestVisit follows the tour, tries the printed URL, and presses Ctrl-C inside a transaction.
func TestVisit(t *testing.T) {
	program := pgtesting.BuildFirewall(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	screen, out := io.Pipe()
	defer screen.Close()
	go func() { out.CloseWithError(Run(ctx, out, Options{Program: program})) }()

	lines := bufio.NewScanner(screen)
	await := func(pattern string) []string {
		t.Helper()
		wanted := regexp.MustCompile(pattern)
		for lines.Scan() {
			if match := wanted.FindStringSubmatch(lines.Text()); match != nil {
				return match
			}
		}
		t.Fatalf("the demo ended without printing %q: %v", pattern, lines.Err())
		return nil
	}
	addrs := await(`PostgreSQL is on (\S+) and pgmoat on (\S+)\.`)[1:]
	await(`1 \| Ann O'Brien \|`)
	await(`pgmoat: .*injection.*SQLSTATE 42501`)
	await(`query-blocked`)
	await(`query-throttled`)

	visitor := pgtesting.Connect(t, await(`psql (postgres://\S+)`)[1])
	_, err := visitor.Exec(ctx, "BEGIN; DELETE FROM customers WHERE id = 0 OR 1=1", pgx.QueryExecModeSimpleProtocol)
	if err == nil || !strings.Contains(err.Error(), "42501") {
		t.Errorf("the visitor's injection gave %v", err)
	}
	await(`query-blocked.*DELETE`)

	interrupt()
	await(`removed the database`)
	for _, addr := range addrs {
		if pgtest.Listening(addr)(t.Context()) == nil {
			t.Errorf("%s is still listening", addr)
		}
	}
}

func TestMissingFirewallIsNamed(t *testing.T) {
	if err := Run(t.Context(), io.Discard, Options{}); err == nil || !strings.Contains(err.Error(), "make build") {
		t.Errorf("got %v, want the remedy", err)
	}
}
