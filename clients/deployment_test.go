//go:build clients

package clients_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/clientsuite"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startFirewall(t *testing.T, upstream string, files map[string]string) string {
	t.Helper()
	firewall, err := pgtest.StartFirewall(t.Context(), upstream, pgtest.FirewallOptions{Program: pgtesting.BuildFirewall(t), Files: files})
	check(t, err)
	t.Cleanup(func() { check(t, firewall.Stop()) })
	return firewall.Addr
}

// The server requires TLS and SCRAM, and pgmoat has a certificate of its own.
func TestClientsLogInToAManagedDatabase(t *testing.T) {
	serverCert, serverKey, err := pgtest.SelfSigned()
	check(t, err)
	cert, key, err := pgtest.SelfSigned()
	check(t, err)
	serverRoot, ownRoot := filepath.Join(t.TempDir(), "server.pem"), filepath.Join(t.TempDir(), "own.pem")
	check(t, os.WriteFile(serverRoot, serverCert, 0o600))
	check(t, os.WriteFile(ownRoot, cert, 0o600))
	t.Setenv("NODE_EXTRA_CA_CERTS", ownRoot) // Node.js always verifies
	server := pgtesting.Start(t, pgtest.Options{
		TLSCert: serverCert, TLSKey: serverKey, HBA: []string{"host all postgres 127.0.0.0/8 scram-sha-256", "hostnossl all all all reject"},
	})
	addr := startFirewall(t, "postgres://"+server.Addr+"?sslrootcert="+serverRoot,
		map[string]string{"policy.yaml": "tls: {cert: own.crt, key: own.key}\n", "own.crt": string(cert), "own.key": string(key)})
	clients, err := clientsuite.Load(".", strings.Fields("psql pgdump psycopg2 psycopg3 asyncpg jdbc pgx lib_pq node_postgres"))
	check(t, err)
	for _, client := range clients {
		client.TLS = true
		t.Run(client.Name, func(t *testing.T) { check(t, client.Exercise(t.Context(), server, addr)) })
	}
}

func TestClientsFollowAFailover(t *testing.T) {
	for _, path := range []string{"directly", "through pgmoat"} {
		t.Run(path, func(t *testing.T) {
			primary := pgtesting.Start(t, pgtest.Options{})
			check(t, primary.Exec(t.Context(), "postgres", "CREATE TABLE beats (client text, port int DEFAULT inet_server_port()); CREATE TABLE going AS SELECT 1"))
			replica := pgtesting.Replica(t, primary)
			first, second := primary.Addr, replica.Addr
			if path != "directly" {
				first, second = startFirewall(t, first, nil), startFirewall(t, second, nil)
			}
			_, firstPort := pgtest.SplitAddr(first)
			_, secondPort := pgtest.SplitAddr(second)
			writers := []*exec.Cmd{
				exec.CommandContext(t.Context(), "/usr/bin/python3", "-B", "python/failover.py"),
				exec.CommandContext(t.Context(), "java/run.sh", "Failover", first+","+second),
			}
			for _, writer := range writers {
				writer.Env = append(append(pgtest.CleanEnviron(), primary.Env(first, "postgres")...), "PGHOST=127.0.0.1,127.0.0.1", "PGPORT="+firstPort+","+secondPort)
				writer.Stderr = t.Output()
				check(t, writer.Start())
			}
			watcher := pgtesting.Connect(t, replica.URL(replica.Addr, "postgres"))
			awaitWrites := func(server *pgtest.Server) {
				_, port := pgtest.SplitAddr(server.Addr)
				sql := fmt.Sprintf("SELECT count(*) FROM (SELECT FROM beats WHERE port = %s GROUP BY client HAVING count(*) > 50) busy", port)
				daemontest.Eventually(t, "both clients write to port "+port, func() bool {
					var busy int
					return watcher.QueryRow(t.Context(), sql).Scan(&busy) == nil && busy == len(writers)
				})
			}
			awaitWrites(primary)
			check(t, primary.Stop()) // an immediate shutdown, as in a crash
			check(t, replica.Exec(t.Context(), "postgres", "SELECT pg_promote()"))
			awaitWrites(replica)
			check(t, replica.Exec(t.Context(), "postgres", "DELETE FROM going"))
			for _, writer := range writers {
				check(t, writer.Wait())
			}
		})
	}
}
