package pgtest_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func TestMain(m *testing.M) { os.Exit(pgtesting.Main(m)) }

func queryText(t *testing.T, url, sql string) string {
	t.Helper()
	var text string
	if err := pgtesting.Connect(t, url).QueryRow(t.Context(), sql, pgx.QueryExecModeSimpleProtocol).Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

func TestServerAsksForThePassword(t *testing.T) {
	server := pgtesting.Shared(t)
	wrong := strings.Replace(server.URL(server.Addr, "postgres"), server.Password, "guess", 1)
	if _, err := pgx.Connect(t.Context(), wrong); err == nil || !strings.Contains(err.Error(), "28P01") {
		t.Fatalf("a wrong password gave %v, want SQLSTATE 28P01", err)
	}
}

func TestRestartKeepsSettingsAndStopRemovesFiles(t *testing.T) {
	const name = `it's a \ name`
	server := pgtesting.Start(t, pgtest.Options{Settings: map[string]string{"cluster_name": name}})
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := queryText(t, server.URL(server.Addr, "postgres"), "SHOW cluster_name"); got != name {
		t.Errorf("cluster_name = %q, want %q", got, name)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(server.SocketDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Stop, the server's folder gave %v", err)
	}
}

func TestACopiedClusterHasNothingOfTheServerBeforeIt(t *testing.T) {
	options, earlier := pgtest.Options{ClusterCache: t.TempDir()}, "guess"
	for range 2 {
		server, err := pgtest.Start(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Stop() })
		if err := server.Exec(t.Context(), "postgres", "CREATE TABLE once ()"); err != nil {
			t.Error(err)
		}
		if _, err := pgx.Connect(t.Context(), strings.Replace(server.URL(server.Addr, "postgres"), server.Password, earlier, 1)); err == nil {
			t.Error("another's password was taken")
		}
		earlier = server.Password
		if kept, err := os.ReadDir(options.ClusterCache); len(kept) != 1 {
			t.Errorf("the cache holds %v, error %v", kept, err)
		}
	}
}

func TestFrontsReachTheServer(t *testing.T) {
	server := pgtesting.Shared(t)
	database := pgtesting.Database(t, server, "CREATE TABLE greeting AS SELECT 'hello' AS word")
	bouncer := pgtesting.PgBouncer(t, server, pgtest.BouncerOptions{})
	balancer := pgtesting.HAProxy(t, bouncer.Addr)
	if got := queryText(t, server.URL(balancer.Addr, database), "SELECT word FROM greeting"); got != "hello" {
		t.Errorf("got %q through HAProxy and PgBouncer", got)
	}
}

func TestServerOffersVerifiableTLS(t *testing.T) {
	cert, key, err := pgtest.SelfSigned()
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(t.TempDir(), "root.crt")
	if err := os.WriteFile(root, cert, 0o600); err != nil {
		t.Fatal(err)
	}
	server := pgtesting.Start(t, pgtest.Options{TLSCert: cert, TLSKey: key})
	url := strings.Replace(server.URL(server.Addr, "postgres"), "disable", "verify-full&sslrootcert="+root, 1)
	if got := queryText(t, url, "SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid()"); got != "true" {
		t.Errorf("ssl = %s", got)
	}
}

func TestWrongBinDirIsNamed(t *testing.T) {
	t.Setenv("PGMOAT_PG_BIN", t.TempDir())
	if _, err := pgtest.BinDir(); err == nil || !strings.Contains(err.Error(), "PGMOAT_PG_BIN") {
		t.Errorf("got %v, want an error that names the variable", err)
	}
}

func TestSharedServerIsGoneWhenTheTestsEnd(t *testing.T) {
	const childVariable = "PGTEST_END_AFTER_START"
	if os.Getenv(childVariable) != "" {
		fmt.Println(pgtesting.Shared(t).SocketDir)
		return
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1")
	output, err := child.Output()
	dir, _, _ := strings.Cut(string(output), "\n")
	if err != nil || !filepath.IsAbs(dir) {
		t.Fatalf("the child printed %q: %v", output, err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the server's folder gave %v", err)
	}
}

func TestServerDiesWithItsParent(t *testing.T) {
	t.Parallel()
	const childVariable = "PGTEST_DIE_AFTER_START"
	if os.Getenv(childVariable) != "" {
		server := pgtesting.Shared(t)
		fmt.Println(server.Addr, server.SocketDir)
		t.Fatal(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1")
	output, _ := child.Output() // it kills itself
	var addr, dir string
	if _, err := fmt.Sscan(string(output), &addr, &dir); err != nil || !strings.HasPrefix(addr, "127.0.0.1:") {
		t.Fatalf("the child printed %q", output)
	}
	for range 600 {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && pgtest.Listening(addr)(t.Context()) != nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Errorf("the server at %s or its folder %s is still there", addr, dir)
}
