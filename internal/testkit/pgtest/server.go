// Package pgtest runs throwaway PostgreSQL servers on loopback, and the
// programs that stand in front of them, for the tests, the demo and the
// benchmarks. Begin with [Start]; tests use package pgtesting.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Options adjust a server. The zero value is a good default.
type Options struct {
	// Settings override postgresql.conf. Values are given without quotes.
	Settings map[string]string
	// HBA lines go before the default ones, which ask everyone for SCRAM.
	HBA []string
	// TLSCert and TLSKey, in PEM, switch TLS on. TLSClientCA verifies clients' certificates.
	TLSCert, TLSKey, TLSClientCA []byte
	// ClusterCache is a folder that keeps an empty cluster, since a copy is quicker than initdb.
	ClusterCache string
}

// defaultSettings trade durability for speed, and leave room for every kind of client.
var defaultSettings = map[string]string{
	"listen_addresses":          "127.0.0.1",
	"fsync":                     "off",
	"full_page_writes":          "off",
	"synchronous_commit":        "off",
	"shared_buffers":            "64MB",
	"max_connections":           "200",
	"max_prepared_transactions": "10",
	"wal_level":                 "logical",
}

var defaultHBA = []string{
	"local all all scram-sha-256",
	"local replication all scram-sha-256",
	"host all all 127.0.0.0/8 scram-sha-256",
	"host replication all 127.0.0.0/8 scram-sha-256",
}

// A Server is a running PostgreSQL with the database "postgres". Halt, Resume,
// Restart and Stop must not overlap; the other methods may run concurrently.
type Server struct {
	Addr      string // 127.0.0.1:port
	User      string // a superuser
	Password  string // random for each server, and free of characters that need quoting
	SocketDir string

	binDir    string
	dir       *workDir
	process   *Process
	databases atomic.Int64
}

// Start creates a cluster and returns once it accepts logins. ctx bounds the
// start only: the server runs until [Server.Stop] or the caller's death.
func Start(ctx context.Context, options Options) (*Server, error) {
	return start(ctx, rand.Text(), func(s *Server) error { return s.create(ctx, options) })
}

// StartReplica starts a hot standby that streams from s. pg_promote() promotes it.
func (s *Server) StartReplica(ctx context.Context) (*Server, error) {
	return start(ctx, s.Password, func(replica *Server) error {
		backup := replica.dir.command(ctx, s.Program("pg_basebackup"), "--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
		backup.Env = append(backup.Env, s.Env(s.Addr, "postgres")...)
		if output, err := backup.CombinedOutput(); err != nil {
			return fmt.Errorf("pg_basebackup: %w\n%s", err, output)
		}
		return nil
	})
}

func start(ctx context.Context, password string, create func(*Server) error) (*Server, error) {
	binDir, err := BinDir()
	if err != nil {
		return nil, err
	}
	dir, err := newWorkDir()
	if err != nil {
		return nil, err
	}
	s := &Server{User: "postgres", Password: password, SocketDir: dir.path, binDir: binDir, dir: dir}
	if err = create(s); err == nil {
		s.Addr, err = onFreeAddr(ctx, func(addr string) error {
			s.Addr = addr
			return s.Resume(ctx)
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting PostgreSQL from %s: %w", binDir, err), dir.remove())
	}
	return s, nil
}

// onFreeAddr calls start with a free address, and again with another if some
// other program took that one in between.
func onFreeAddr(ctx context.Context, start func(addr string) error) (addr string, err error) {
	for range 5 {
		if addr, err = FreeAddr(ctx); err != nil {
			break
		}
		if err = start(addr); err == nil || !strings.Contains(strings.ToLower(err.Error()), "address already in use") {
			break
		}
	}
	return addr, err
}

func (s *Server) create(ctx context.Context, options Options) error {
	if err := s.makeCluster(ctx, options.ClusterCache); err != nil {
		return err
	}

	settings := maps.Clone(defaultSettings)
	files := map[string]string{"data/pg_hba.conf": strings.Join(slices.Concat(options.HBA, defaultHBA), "\n") + "\n"}
	if options.TLSCert != nil {
		settings["ssl"] = "on"
		files["data/server.crt"], files["data/server.key"] = string(options.TLSCert), string(options.TLSKey)
	}
	if options.TLSClientCA != nil {
		settings["ssl_ca_file"] = "clients.crt"
		files["data/clients.crt"] = string(options.TLSClientCA)
	}
	maps.Copy(settings, options.Settings)
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`)
	for name, value := range settings {
		files["data/postgresql.auto.conf"] += fmt.Sprintf("%s = '%s'\n", name, quote.Replace(value))
	}
	return s.dir.write(files)
}

// Halt shuts the server down as `pg_ctl stop -m fast` does, and keeps its data.
func (s *Server) Halt() { s.process.Stop(syscall.SIGINT) }

// Resume starts a halted server on its old address.
func (s *Server) Resume(ctx context.Context) error {
	_, port := SplitAddr(s.Addr)
	postgres := s.dir.command(context.WithoutCancel(ctx), s.Program("postgres"), "-D", "data", "-p", port, "-k", s.SocketDir)
	process, err := s.dir.serve(ctx, postgres, syscall.SIGQUIT, s.ready)
	if err != nil {
		return err
	}
	s.process = process
	return nil
}

// ready reads the status line of postmaster.pid, as pg_ctl does. Unlike a
// login, that depends on no HBA line and leaves nothing in the log.
func (s *Server) ready(context.Context) error {
	lockFile, err := os.ReadFile(s.dir.file("data/postmaster.pid"))
	if err == nil && !strings.Contains(string(lockFile), "\nready") {
		return errors.New("the server is still starting")
	}
	return err
}

// Restart ends every connection and brings the server back on the same address.
func (s *Server) Restart(ctx context.Context) error {
	s.Halt()
	return s.Resume(ctx)
}

// Stop ends the server and removes its files. Stopping twice is harmless.
func (s *Server) Stop() error {
	s.process.Stop(syscall.SIGQUIT)
	return s.dir.remove()
}

// LogText returns all that the server has logged.
func (s *Server) LogText() string { return s.dir.logText() }

// Program returns the path of one of this server's programs, such as psql.
func (s *Server) Program(name string) string { return filepath.Join(s.binDir, name) }

// URL returns the superuser's plaintext URL for a database reached at addr,
// which is [Server.Addr] or the address of a proxy in front of it.
func (s *Server) URL(addr, database string) string {
	u := url.URL{Scheme: "postgres", User: url.UserPassword(s.User, s.Password), Host: addr, Path: "/" + database, RawQuery: "sslmode=disable"}
	return u.String()
}

// Env returns libpq's variables, as NAME=value, that say the same as [Server.URL].
func (s *Server) Env(addr, database string) []string {
	host, port := SplitAddr(addr)
	return []string{"PGHOST=" + host, "PGPORT=" + port, "PGUSER=" + s.User, "PGPASSWORD=" + s.Password, "PGDATABASE=" + database, "PGSSLMODE=disable"}
}

// Command prepares one of the server's client programs, such as pgbench, to
// reach a database at addr. The caller's own PG* variables are left out, so
// they cannot point it at another server.
func (s *Server) Command(ctx context.Context, addr, database, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Program(program), args...)
	cmd.Env = append(CleanEnviron(), s.Env(addr, database)...)
	return cmd
}

// CleanEnviron returns the environment without libpq's and pgmoat's variables.
func CleanEnviron() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PG") })
}

// Exec runs a script in a database, directly and as the superuser.
func (s *Server) Exec(ctx context.Context, database, sql string) error {
	conn, err := pgconn.Connect(ctx, s.URL(s.Addr, database))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql).ReadAll()
	return errors.Join(err, conn.Close(ctx))
}

// CreateDatabase creates an empty database.
func (s *Server) CreateDatabase(ctx context.Context, name string) error {
	return s.Exec(ctx, "postgres", "CREATE DATABASE "+pgx.Identifier{name}.Sanitize()+" TEMPLATE template0")
}

// NewDatabase creates an empty database under a fresh name, which it returns.
func (s *Server) NewDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprintf("db%d", s.databases.Add(1))
	return name, s.CreateDatabase(ctx, name)
}

// SplitAddr splits an address that is known to be host:port.
func SplitAddr(addr string) (host, port string) {
	host, port, _ = net.SplitHostPort(addr)
	return host, port
}
