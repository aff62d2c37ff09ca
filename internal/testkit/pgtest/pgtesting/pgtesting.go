// Package pgtesting ties pgtest's servers to the life of a test. A server that
// cannot start fails the test; nothing is skipped.
package pgtesting

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

var (
	shared      atomic.Pointer[pgtest.Server]
	startShared = sync.OnceValues(func() (*pgtest.Server, error) {
		server, err := start(context.Background(), pgtest.Options{})
		shared.Store(server)
		return server, err
	})
)

func start(ctx context.Context, options pgtest.Options) (*pgtest.Server, error) {
	if cache, err := os.UserCacheDir(); err == nil {
		options.ClusterCache = filepath.Join(cache, "pgmoat-test-clusters")
	}
	return pgtest.Start(ctx, options)
}

// Main is the TestMain of a package that uses [Shared]: it runs the tests, removes
// that server, and returns the exit status. Without it the removal begins only after
// the binary has ended, and whatever ran the tests may cut it short.
func Main(m *testing.M) int {
	status := m.Run()
	if server := shared.Load(); server != nil {
		if err := server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "removing the shared server:", err)
			return max(status, 1)
		}
	}
	return status
}

// Shared returns the one default server of this test binary, which starts on
// first use and goes away in [Main]. Tests keep apart with [Database],
// and use [Start] if they need to restart or configure a server.
func Shared(tb testing.TB) *pgtest.Server {
	tb.Helper()
	server, err := startShared()
	if err != nil {
		tb.Fatal(err)
	}
	return server
}

// Start starts a server for this test alone.
func Start(tb testing.TB, options pgtest.Options) *pgtest.Server {
	tb.Helper()
	server, err := start(tb.Context(), options)
	return stopLater(tb, server, err)
}

// Replica starts a replica for this test alone.
func Replica(tb testing.TB, primary *pgtest.Server) *pgtest.Server {
	tb.Helper()
	replica, err := primary.StartReplica(tb.Context())
	return stopLater(tb, replica, err)
}

// PgBouncer starts a PgBouncer for this test alone.
func PgBouncer(tb testing.TB, server *pgtest.Server, options pgtest.BouncerOptions) *pgtest.Front {
	tb.Helper()
	front, err := server.StartPgBouncer(tb.Context(), options)
	return stopLater(tb, front, err)
}

// HAProxy starts an HAProxy for this test alone.
func HAProxy(tb testing.TB, backends ...string) *pgtest.Front {
	tb.Helper()
	front, err := pgtest.StartHAProxy(tb.Context(), backends...)
	return stopLater(tb, front, err)
}

// Database creates a database, runs the scripts in it, and returns its name.
func Database(tb testing.TB, server *pgtest.Server, scripts ...string) string {
	tb.Helper()
	name, err := server.NewDatabase(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	for _, script := range scripts {
		if err := server.Exec(tb.Context(), name, script); err != nil {
			tb.Fatal(err)
		}
	}
	return name
}

// Connect opens a connection that is closed when the test ends.
func Connect(tb testing.TB, url string) *pgx.Conn {
	tb.Helper()
	conn, err := pgx.Connect(tb.Context(), url)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close(context.Background()) }) // the test may have broken it on purpose
	return conn
}

// BuildFirewall builds pgmoat from the present source, and returns its path.
func BuildFirewall(tb testing.TB) string {
	tb.Helper()
	program := filepath.Join(tb.TempDir(), "pgmoat")
	// go run keeps the linked program in its cache, and go build does not.
	build := exec.CommandContext(tb.Context(), "go", "run", "-exec", "cp", "github.com/pgmoat/pgmoat/cmd/pgmoat", program)
	if output, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("building pgmoat: %v\n%s", err, output)
	}
	return program
}

func stopLater[T interface{ Stop() error }](tb testing.TB, started T, err error) T {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := started.Stop(); err != nil {
			tb.Error(err)
		}
	})
	return started
}
