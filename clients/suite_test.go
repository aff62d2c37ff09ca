//go:build clients

// Package clients_test runs the compatibility suite through the firewall. It is
// behind a build tag because it needs the clients: use `make test-clients`.
package clients_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/clientsuite"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func TestMain(m *testing.M) { os.Exit(pgtesting.Main(m)) }

// TestThroughTheFirewall runs the clients named as arguments, or all. PGMOAT_*
// variables reach the firewall, whose events must stay ECS on standard output.
func TestThroughTheFirewall(t *testing.T) {
	clients, err := clientsuite.Load(".", flag.Args())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("..") // where make was run, which is what a relative PGMOAT_POLICY means
	program, err := filepath.Abs("bin/pgmoat")
	if err != nil {
		t.Fatal(err)
	}
	server := pgtesting.Shared(t)

	for _, client := range clients {
		t.Run(client.Name, func(t *testing.T) {
			var events bytes.Buffer
			firewall, err := pgtest.StartFirewall(t.Context(), server.Addr, pgtest.FirewallOptions{Program: program, Env: os.Environ(), Events: &events})
			if err != nil {
				t.Fatal(err)
			}
			if err := client.Exercise(t.Context(), server, firewall.Addr); err != nil {
				t.Errorf("%v\nThe firewall said:\n%s", err, firewall.LogText())
			}
			if err := firewall.Stop(); err != nil {
				t.Error(err)
			}
			checkEvents(t, events.Bytes())
		})
	}
}

// checkEvents fails on a refusal even if the client hid it, and on a firewall that did not stop cleanly.
func checkEvents(t *testing.T, log []byte) {
	t.Helper()
	stopped := false
	for line := range bytes.Lines(log) {
		var entry struct {
			Message string
			Event   struct{ Action, Outcome, Reason string }
			DB      struct{ Query struct{ Text string } }
		}
		if err := json.Unmarshal(line, &entry); err != nil {
			t.Fatalf("the event %q: %v", line, err)
		}
		report := t.Logf
		if entry.Event.Outcome == "failure" || entry.Event.Action == "events-dropped" {
			report = t.Errorf
		}
		if stopped = entry.Event.Action == "stopped"; !stopped && entry.Event.Action != "started" {
			report("%s: %s (%s): %s", entry.Event.Action, entry.Message, entry.Event.Reason, entry.DB.Query.Text)
		}
	}
	if !stopped {
		t.Error("the firewall's events do not end with its stop")
	}
}
