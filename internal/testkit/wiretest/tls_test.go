package wiretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// certificate is self-signed, for 127.0.0.1.
type certificate struct {
	cert, key         []byte
	certFile, keyFile string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newCertificate(t *testing.T) *certificate {
	t.Helper()
	cert, key, err := pgtest.SelfSigned()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	c := &certificate{cert, key, filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
	writeFile(t, c.certFile, string(c.cert))
	writeFile(t, c.keyFile, string(c.key))
	return c
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (c *certificate) policy() string {
	return fmt.Sprintf("tls: {cert: %s, key: %s}\n", c.certFile, c.keyFile)
}

// psql returns what libpq says when it logs in with the given parameters.
func (s *stack) psql(parameters string) string {
	out, _ := s.server.Command(s.t.Context(), s.Addr(), s.database, "psql", "-d", parameters, "-Atc",
		"SELECT 'upstream TLS ' || ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").CombinedOutput()
	return string(out)
}

func wantText(t *testing.T, got, phrase string) {
	t.Helper()
	if !strings.Contains(got, phrase) {
		t.Errorf("%q does not say %q", got, phrase)
	}
}

func TestEachCellOfTheChannelBindingTable(t *testing.T) {
	t.Parallel()
	own, other := newCertificate(t), newCertificate(t)
	server := pgtesting.Start(t, pgtest.Options{
		TLSCert: own.cert, TLSKey: own.key,
		Settings: map[string]string{"listen_addresses": "127.0.0.1,127.0.0.2"}, // the certificate lists only the first
	})
	verified := "postgres://" + server.Addr + "?sslmode=verify-full&sslrootcert=" + own.certFile
	const plain, secure, unbound, remedy = "upstream TLS false", "upstream TLS true", "channel binding", "channel_binding=disable"
	for name, c := range map[string]struct{ policy, upstream, sslmode, disable, prefer, require string }{
		"plain, plain":             {"", server.Addr, "disable", plain, plain, unbound},
		"plain, TLS":               {"", verified, "disable", secure, secure, unbound},
		"TLS, plain":               {other.policy(), server.Addr, "require", plain, plain, unbound},
		"the server's certificate": {own.policy(), verified, "require", secure, secure, secure},
		"a managed database":       {other.policy(), verified, "verify-full sslrootcert=" + other.certFile, secure, secure, unbound},
		"default psql":             {other.policy(), verified, "prefer", secure, secure, unbound},
		"relayed all the same":     {other.policy() + "login: relay", verified, "require", secure, remedy, remedy},
		"no retry in plaintext":    {other.policy() + "login: relay", verified, "prefer", secure, "not encrypted", "not encrypted"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStackOn(t, server, c.upstream, c.policy)
			for binding, outcome := range map[string]string{"disable": c.disable, "prefer": c.prefer, "require": c.require} {
				wantText(t, s.psql("sslmode="+c.sslmode+" channel_binding="+binding), outcome)
			}
			if c.prefer == remedy {
				daemontest.Eventually(t, "it is explained at start", func() bool { return s.Diagnostics.FilterMessageSnippet(remedy).Len() > 0 })
			}
		})
	}

	t.Run("bulk data, a block and a cancel under TLS on both legs", func(t *testing.T) {
		s := newStackOn(t, server, verified, own.policy())
		c := dialRaw(t, s.secureURL("require"))
		c.send(run("SELECT length($1), repeat('x', 20000000)", strings.Repeat("y", 20_000_000)), syncUp, query(attack), query("SELECT pg_sleep(600)")).
			expect("ParseComplete BindComplete [20000000," + strings.Repeat("x", 40) + "] SELECT_1 ready:I ERROR:42501 ready:I")
		s.awaitRunning("pg_sleep", 1)
		c.requestCancel(s.Addr())
		c.expect("RowDescription ERROR:57014 ready:I")
		s.AwaitEvent("event.action", "query-blocked", "tls.established", "true", "tls.version", "1.3")
	})

	t.Run("the upstream's certificate is verified", func(t *testing.T) {
		_, port := pgtest.SplitAddr(server.Addr)
		for upstream, works := range map[string]bool{
			server.Addr + "?sslmode=require":                                         true,
			server.Addr + "?sslmode=verify-full":                                     false,
			server.Addr + "?sslmode=require&sslrootcert=" + other.certFile:           false,
			server.Addr + "?sslmode=verify-ca&sslrootcert=" + other.certFile:         false,
			"127.0.0.2:" + port + "?sslmode=verify-ca&sslrootcert=" + own.certFile:   true,
			"127.0.0.2:" + port + "?sslmode=verify-full&sslrootcert=" + own.certFile: false,
		} {
			s := newStackOn(t, server, "postgres://"+upstream, "")
			if want(t, upstream, strings.Contains(s.psql("sslmode=disable"), secure), works); !works {
				wantText(t, s.AwaitEvent("event.action", "connection-failed").Get("event.reason"), "sslrootcert")
			}
		}
	})
}

func TestACertificateWithOnlyACommonNameGetsItsRemedy(t *testing.T) {
	t.Parallel()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, NotAfter: time.Now().Add(time.Hour)}
	cert, root := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)), filepath.Join(t.TempDir(), "root.pem")
	writeFile(t, root, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}}}))
	defer listener.Close()
	_, port := pgtest.SplitAddr(listener.Addr().String())
	f := daemontest.Start(t, "postgres://localhost:"+port+"?sslnegotiation=direct&sslrootcert="+root, "")
	conn := must(listener.Accept())
	defer conn.Close()
	_, _ = conn.Read(make([]byte, 1)) // the handshake, which the check at start breaks off
	daemontest.Eventually(t, "it is explained", func() bool { return f.Diagnostics.FilterMessageSnippet("subjectAltName").Len() > 0 })
}

func (s *stack) secureURL(sslmode string) string {
	return strings.Replace(s.url(), "sslmode=disable", "sslmode="+sslmode, 1)
}

func TestAnUpstreamWithoutTLSIsNotUsedInPlaintext(t *testing.T) {
	server := pgtesting.Shared(t)
	s := newStackOn(t, server, "postgres://"+server.Addr+"?sslmode=require", "")
	_, err := pgconn.Connect(t.Context(), s.url())
	wantError(t, err, "57P03")
	wantText(t, s.AwaitEvent("event.action", "connection-failed").Get("event.reason"), "has no TLS")
}

func TestDirectTLSNeedsALPNAndNothingMayPrecedeTheHandshake(t *testing.T) {
	s := newStack(t, newCertificate(t).policy())
	dialRaw(t, s.secureURL("require&sslnegotiation=direct")).send(query(attack)).expect("ERROR:42501 ready:I")
	newRaw(t, must(tls.Dial("tcp", s.Addr(), &tls.Config{InsecureSkipVerify: true}))).expect("FATAL:08P01 closed")
	dialSocket(t, s.Addr()).send(&pgproto3.SSLRequest{}, query("SELECT 1")).expect("FATAL:08P01 closed")
}

func TestANewCertificateIsServedWithoutARestart(t *testing.T) {
	t.Parallel()
	old, renewed := newCertificate(t), newCertificate(t)
	s := newStack(t, old.policy())
	held := dialRaw(t, s.secureURL("verify-full&sslrootcert="+old.certFile))
	writeFile(t, old.certFile, string(renewed.cert))
	s.AwaitEvent("event.action", "reload-failed") // the key does not match yet
	writeFile(t, old.keyFile, string(renewed.key))
	s.AwaitEvent("event.action", "reloaded")
	for _, c := range []*rawClient{held, dialRaw(t, s.secureURL("verify-full&sslrootcert="+renewed.certFile))} {
		c.send(query("SELECT 1")).expect("RowDescription [1] SELECT_1 ready:I")
	}
}

// The remote address is only a claim in a header: no packet leaves loopback.
const fromAfar = "PROXY TCP4 203.0.113.7 127.0.0.1 5555 6543\r\n"

func TestARemoteClientNeedsTLSAndAPassword(t *testing.T) {
	server := pgtesting.Start(t, pgtest.Options{HBA: []string{"host all all 127.0.0.1/32 trust", "local all all trust"}})
	login := startupPacket("user\x00" + server.User + "\x00\x00")
	const listed = "proxy_protocol: {from: [127.0.0.1]}\n"
	for policy, c := range map[string]struct{ reply, setting string }{
		listed:                           {"FATAL:28000", "allow_plaintext"},
		listed + "allow_plaintext: true": {"FATAL:28000", "allow_passwordless"},
		listed + "allow_plaintext: true\nallow_passwordless: true": {"AuthenticationOk", ""},
		"": {"FATAL:08P01", "proxy_protocol.from"},
	} {
		s := newStackOn(t, server, server.Addr, policy)
		if dialSocket(t, s.Addr()).send([]byte(fromAfar), login).expect(c.reply); c.setting != "" {
			wantText(t, s.AwaitEvent("event.action", "connection-refused").Get("pgmoat.remedy"), c.setting)
		}
	}
	dev := newStackOn(t, server, server.Addr, listed, func(o *daemon.Options) { o.Dev = true })
	dialSocket(t, dev.Addr()).send([]byte(fromAfar), login).expect("AuthenticationOk")
	dialSocket(t, dev.Addr()).send(login).expect("FATAL:08P01 closed")

	dialSocket(t, newStackOn(t, server, server.Addr, "").Addr()).send(login).expect("AuthenticationOk")
	// Over a Unix socket, peer authentication would take any client for pgmoat's own user.
	dialSocket(t, newStackOn(t, server, unixUpstream(server), "").Addr()).send(login).expect("FATAL:28000 closed")
}

func unixUpstream(server *pgtest.Server) string {
	_, port := pgtest.SplitAddr(server.Addr)
	return "postgres://?host=" + server.SocketDir + "&port=" + port
}

func TestTheUpstreamMayBeAUnixSocket(t *testing.T) {
	server := pgtesting.Shared(t)
	newStackOn(t, server, unixUpstream(server), "").raw().send(query(attack), query("SELECT inet_client_addr() IS NULL")).
		expect("ERROR:42501 ready:I RowDescription [t] SELECT_1 ready:I")
}

func TestThePolicyRefusesConnections(t *testing.T) {
	const policy = `proxy_protocol: {from: [127.0.0.1]}
allow_plaintext: true
refuse_connections: [{name: dba-from-office, when: {user: [dba]}, unless: {address: [198.51.100.0/24]}}]`
	s := newStack(t, policy)
	login := func(proxyHeader, user string) *rawClient {
		return dialSocket(t, s.Addr()).send([]byte(proxyHeader), startupPacket("user\x00"+user+"\x00\x00"))
	}
	login(fromAfar, "dba").expect("FATAL:28000 closed")
	login(fromAfar, "app").expect("AuthenticationSASL")
	login(strings.Replace(fromAfar, "203.0.113", "198.51.100", 1), "dba").expect("AuthenticationSASL")
	s.AwaitEvent("event.action", "connection-refused", "rule.name", "dba-from-office", "source.ip", "203.0.113.7", "user.name", "dba")

	s.reload(policy + "\nmode: monitor")
	login(fromAfar, "dba").expect("AuthenticationSASL")
	s.AwaitEvent("event.action", "connection-logged", "pgmoat.would", "block")
}
