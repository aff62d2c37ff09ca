// Package daemontest runs a firewall inside a test, and reads its events.
package daemontest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pgmoat/pgmoat/internal/daemon"
)

// Firewall is a running daemon with a policy file of its own.
type Firewall struct {
	*daemon.Daemon
	PolicyFile  string
	Diagnostics *observer.ObservedLogs

	tb  testing.TB
	mu  sync.Mutex
	log bytes.Buffer
}

// Start runs a firewall in front of upstream until the test ends. adjust may
// change its options.
func Start(tb testing.TB, upstream, policy string, adjust ...func(*daemon.Options)) *Firewall {
	tb.Helper()
	core, diagnostics := observer.New(zap.InfoLevel)
	f := &Firewall{tb: tb, PolicyFile: filepath.Join(tb.TempDir(), "policy.yaml"), Diagnostics: diagnostics}
	f.WritePolicy(policy)
	options := daemon.Options{
		Policy: f.PolicyFile, Listen: "127.0.0.1:0", Upstream: upstream,
		Version: "test", Diagnostics: zap.New(core), Stdout: f,
	}
	for _, change := range adjust {
		change(&options)
	}
	var err error
	if f.Daemon, err = daemon.Start(options); err != nil {
		tb.Fatalf("start the firewall: %v", err)
	}
	tb.Cleanup(func() {
		ended, end := context.WithCancel(context.Background())
		end()
		f.Stop(ended)
		for _, bug := range diagnostics.FilterMessageSnippet("met a bug").All() {
			tb.Errorf("the firewall panicked: %v", bug.ContextMap())
		}
	})
	return f
}

// WritePolicy replaces the policy file in one step.
func (f *Firewall) WritePolicy(policy string) {
	f.tb.Helper()
	draft := f.PolicyFile + ".new"
	if err := os.WriteFile(draft, []byte("version: 1\n"+policy+"\n"), 0o600); err != nil {
		f.tb.Fatal(err)
	}
	if err := os.Rename(draft, f.PolicyFile); err != nil {
		f.tb.Fatal(err)
	}
}

// Write takes the firewall's standard output.
func (f *Firewall) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(p)
}

// Log returns the event log so far.
func (f *Firewall) Log() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.String()
}

// Event is a decoded line of the log.
type Event map[string]any

// Get returns the field at a dotted path as text, or "" if there is none.
func (e Event) Get(path string) string {
	var value any = map[string]any(e)
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		if value = object[name]; value == nil {
			return ""
		}
	}
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64) // a process id may have seven digits
	}
	return fmt.Sprint(value)
}

// Events returns the events so far whose fields have the given values, which
// come in pairs of path and value.
func (f *Firewall) Events(fields ...string) []Event {
	f.tb.Helper()
	return EventsIn(f.tb, f.Log(), fields...)
}

// EventsIn is [Firewall.Events] for the text of any log.
func EventsIn(tb testing.TB, log string, fields ...string) []Event {
	tb.Helper()
	var events []Event
	for line := range strings.Lines(log) {
		var event Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			tb.Fatalf("the log holds %q: %v", line, err)
		}
		matches := true
		for i := 0; i < len(fields); i += 2 {
			matches = matches && event.Get(fields[i]) == fields[i+1]
		}
		if matches {
			events = append(events, event)
		}
	}
	return events
}

// AwaitEvent waits for such an event, and returns the latest.
func (f *Firewall) AwaitEvent(fields ...string) Event {
	f.tb.Helper()
	var events []Event
	if !poll(func() bool { events = f.Events(fields...); return len(events) > 0 }) {
		f.tb.Fatalf("no event with %q in:\n%s", fields, f.Log())
	}
	return events[len(events)-1]
}

// Eventually fails the test unless holds comes true.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	if !poll(holds) {
		tb.Fatalf("gave up waiting until %s", what)
	}
}

// poll's patience only ends a test that would hang: it measures nothing.
func poll(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
