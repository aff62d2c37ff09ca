package wiretest

import (
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func (s *stack) logIn(parameters, user, password string) error {
	config := must(pgconn.ParseConfig(s.secureURL(parameters)))
	config.User, config.Password = user, password
	conn, err := pgconn.ConnectConfig(s.t.Context(), config)
	if err == nil {
		conn.Close(s.t.Context())
	}
	return err
}

func TestPgmoatLogsInWithTheClientsPassword(t *testing.T) {
	t.Parallel()
	own, other := newCertificate(t), newCertificate(t)
	server := pgtesting.Start(t, pgtest.Options{
		TLSCert: own.cert, TLSKey: own.key, Settings: map[string]string{"log_connections": "on"},
		HBA: []string{"host all token 127.0.0.1/32 password", "host all legacy 127.0.0.1/32 md5"},
	})
	verified, unverified := "postgres://"+server.Addr+"?sslrootcert="+own.certFile, "postgres://"+server.Addr+"?sslmode=require"
	s := newStackOn(t, server, verified, other.policy()+"login: password\nallow_plaintext: true")
	passwords := map[string]string{
		"plain": "hunter2", "prepared": "hunter\u00adⅨ\u00a0é", "unpreparable": "hunter\aé", "emoji": "hunter😀",
		"zero_width": "hunter\u200b2", "newer_letter": "hunterᵃ", "soft_hyphen": "hunter\u18062", "vanishing": "\u00ad",
		"two_directions": "א™א", "old_accent": "hunter\u0340",
		"token": "hunter" + strings.Repeat("x", 900),
	}
	for user, password := range passwords {
		s.direct(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", user, password))
	}
	s.direct("SET password_encryption = md5; CREATE ROLE legacy LOGIN PASSWORD 'hunter2'")
	passwords["legacy"], passwords["nobody"] = "hunter2", ""
	for user, password := range passwords {
		if user != "nobody" {
			want(t, user, s.logIn("require&require_auth=password&max_protocol_version=3.2", user, password), nil)
		}
		refusal := wantError(t, s.logIn("require", user, "hunter3"), "28P01", `password authentication failed for user "`+user)
		want(t, "the routine that the server names", refusal.Routine, "auth_failed")
	}
	wantError(t, s.logIn("disable", "plain", "hunter2"), "28000", "not encrypted")

	// SCRAM protects a password from any server. The other methods need a verified one.
	for _, upstream := range []string{unverified, server.Addr} {
		blind := newStackOn(t, server, upstream, other.policy()+"login: password")
		want(t, "SCRAM", blind.logIn("require", "plain", "hunter2"), nil)
		wantError(t, blind.logIn("require", "token", passwords["token"]), "28000", "verify-full")
		wantError(t, blind.logIn("require", "legacy", "hunter2"), "28000", "verify-full")
	}

	// auto asks only where it must.
	auto := newStackOn(t, server, verified, other.policy()+"allow_plaintext: true")
	want(t, "certificates differ", auto.logIn("require&require_auth=password", "plain", "hunter2"), nil)
	want(t, "a plaintext client", auto.logIn("disable&require_auth=scram-sha-256", "plain", "hunter2"), nil)
	want(t, "no channel binding", auto.logIn("require&require_auth=md5", "legacy", "hunter2"), nil)
	want(t, "one certificate", newStackOn(t, server, verified, own.policy()).logIn("require&channel_binding=require", "plain", "hunter2"), nil)

	s.Stop(t.Context())
	want(t, "a password is logged", strings.Contains(s.Log()+fmt.Sprint(s.Diagnostics.All()), "hunter"), false)
	_, err := daemon.Validate(daemon.Options{Policy: func() string { s.WritePolicy("login: password"); return s.PolicyFile }()})
	wantText(t, fmt.Sprint(err), "needs tls")
}

// The impostor offers SCRAM, without knowing the password, and then tries each way round it.
func TestAnImpostorGetsNeitherThePasswordNorTheClient(t *testing.T) {
	t.Parallel()
	own, other := newCertificate(t), newCertificate(t)
	for name, next := range map[string][]pgproto3.BackendMessage{
		"asks for it in plain": {&pgproto3.AuthenticationCleartextPassword{}},
		"skips its proof":      {&pgproto3.AuthenticationOk{}, &pgproto3.ReadyForQuery{TxStatus: 'I'}},
		"forges its proof":     {&pgproto3.AuthenticationSASLFinal{Data: []byte("v=AAAA")}, &pgproto3.AuthenticationOk{}, &pgproto3.ReadyForQuery{TxStatus: 'I'}},
	} {
		listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(own.cert, own.key))}}))
		defer listener.Close()
		heard := make(chan string)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go pose(conn, next, heard)
			}
		}()
		f := daemontest.Start(t, "postgres://"+listener.Addr().String()+"?sslmode=require&sslnegotiation=direct", other.policy())
		_, err := pgconn.Connect(t.Context(), "postgres://ann:hunter2@"+f.Addr()+"?sslmode=require")
		wantError(t, err, "57P03")
		said := <-heard
		wantText(t, said, "p=tls-server-end-point")
		want(t, name+" and hears the password", strings.Contains(said, "hunter2"), false)
	}
}

func pose(conn net.Conn, afterProof []pgproto3.BackendMessage, heard chan<- string) {
	defer conn.Close()
	backend, buffer, said := pgproto3.NewBackend(conn, conn), make([]byte, 4096), ""
	if _, err := backend.ReceiveStartupMessage(); err != nil {
		return // the check at start
	}
	exchange := func(messages ...pgproto3.BackendMessage) {
		for _, message := range messages {
			backend.Send(message)
		}
		_ = backend.Flush()
		n, _ := conn.Read(buffer)
		said += string(buffer[:n])
	}
	exchange(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{"SCRAM-SHA-256-PLUS", "SCRAM-SHA-256"}})
	_, nonce, _ := strings.Cut(said, ",r=")
	exchange(&pgproto3.AuthenticationSASLContinue{Data: []byte("r=" + nonce + "more,s=c2FsdA==,i=4096")})
	exchange(afterProof...)
	heard <- said
}

func TestLoginsToALockedDatabaseShutOutNoOne(t *testing.T) {
	t.Parallel()
	server := pgtesting.Shared(t)
	s, locked := newStack(t, "limits: {logins: 4, login_timeout: 10m}"), pgtesting.Database(t, server)
	holder := pgtesting.Connect(t, s.directURL())
	mustExec(t, holder, "BEGIN; ALTER DATABASE "+locked+" RENAME TO "+locked+"_old")
	var logins sync.WaitGroup
	for range 10 {
		logins.Go(func() {
			if conn, err := pgconn.Connect(t.Context(), server.URL(s.Addr(), locked)); err != nil {
				t.Error(err)
			} else {
				conn.Close(t.Context())
			}
		})
	}
	daemontest.Eventually(t, "all ten wait at the server", func() bool {
		return s.direct("SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.objid WHERE NOT granted AND datname = '"+locked+"'") == "10"
	})
	mustExec(t, s.connect(), "SELECT 1")
	mustExec(t, holder, "ROLLBACK")
	logins.Wait()
}

func TestLibpqFindsThePromotedReplica(t *testing.T) {
	t.Parallel()
	primary := pgtesting.Start(t, pgtest.Options{})
	replica := pgtesting.Replica(t, primary)
	first, second := daemontest.Start(t, primary.Addr, "").Addr(), daemontest.Start(t, replica.Addr, "").Addr()
	wantPrimary := func(server *pgtest.Server, wantReadiness int) {
		t.Helper()
		_, port := pgtest.SplitAddr(server.Addr)
		url := "postgres://" + first + "," + second + "/postgres?target_session_attrs=read-write"
		out, _ := primary.Command(t.Context(), first, "postgres", "psql", "-d", url, "-Atc", "SHOW port").CombinedOutput()
		want(t, "the server that psql reaches", string(out), port+"\n")
		check := primary.Command(t.Context(), first, "postgres", "pg_isready", "--timeout=60")
		_ = check.Run()
		want(t, "pg_isready's status", check.ProcessState.ExitCode(), wantReadiness)
	}
	wantPrimary(primary, 0)
	want(t, "stop", primary.Stop(), nil)
	want(t, "promote", replica.Exec(t.Context(), "postgres", "SELECT pg_promote()"), nil)
	wantPrimary(replica, 1)
}

func TestACancelGoesToTheServerThatHasTheStatement(t *testing.T) {
	t.Parallel()
	server := pgtesting.Shared(t)
	s := newStackOn(t, server, "", "upstream: "+server.Addr)
	c := s.raw().send(query("SELECT pg_sleep(600)"))
	s.awaitRunning("pg_sleep", 1)
	s.reload("upstream: " + t.TempDir())
	c.requestCancel(s.Addr())
	c.expect("RowDescription ERROR:57014 ready:I")
}
