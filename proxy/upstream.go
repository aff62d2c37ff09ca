package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	defaultPort = "5432"
	dialTimeout = 10 * time.Second
)

// Upstream is the server behind the proxy and how to reach it.
type Upstream struct {
	Network, Address string
	// SSLMode is one of libpq's.
	SSLMode string
	// Files are the certificates and key that were read.
	Files []string
	// Timeout is how long the server's machine may leave us unanswered.
	Timeout time.Duration

	tls    *tls.Config // nil for plaintext
	direct bool        // TLS without an SSLRequest
}

var upstreamParameters = []string{"host", "port", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslnegotiation"}

var (
	severalServers    = regexp.MustCompile(`://[^/?@]*,[^/?@]*($|[/?])`)
	errSeveralServers = errors.New("upstream names several servers: run one pgmoat in front of each, and list those in the clients, " +
		"as docs/connect.md shows under \"A primary and a replica\"")
)

// ParseUpstream reads host:port, the path of a Unix socket or of its directory,
// or a postgres:// URL. Relative paths of files start at dir.
func ParseUpstream(text, dir string, allowPlaintext bool) (*Upstream, error) {
	options, err := upstreamOptions(text)
	if err != nil {
		return nil, err
	}
	host, port := cmp.Or(options.Get("host"), "localhost"), cmp.Or(options.Get("port"), defaultPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("upstream port %q is not a number up to 65535", port)
	}
	u := &Upstream{Network: "tcp", Address: net.JoinHostPort(host, port), Timeout: dialTimeout, SSLMode: options.Get("sslmode")}
	if filepath.IsAbs(host) {
		u.Network, u.Address = "unix", host
		if info, err := os.Stat(host); !strings.Contains(host, ".s.PGSQL.") && (err != nil || info.IsDir()) {
			u.Address = filepath.Join(host, ".s.PGSQL."+port)
		}
	}
	if err := u.chooseMode(options, allowPlaintext); err != nil {
		return nil, err
	}
	if u.SSLMode == "disable" {
		return u, nil
	}
	return u, u.configureTLS(host, options, dir)
}

func upstreamOptions(text string) (url.Values, error) {
	if filepath.IsAbs(text) {
		return url.Values{"host": {text}}, nil
	}
	if _, err := strconv.Atoi(text); err == nil {
		return nil, fmt.Errorf("upstream %s is only a port: write 127.0.0.1:%[1]s", text)
	}
	if !strings.Contains(text, "://") {
		text = "postgres://" + text
	}
	parsed, err := url.Parse(text)
	// The text is never quoted: it may hold a password.
	switch {
	case severalServers.MatchString(text):
		return nil, errSeveralServers
	case err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql":
		return nil, errors.New("upstream must be one host:port, the path of a Unix socket, or a postgres:// URL")
	case parsed.User != nil || strings.Trim(parsed.Path, "/") != "":
		return nil, errors.New("upstream names a user, password or database: remove them, because each client sends its own")
	}
	options, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return nil, errors.New("upstream has malformed parameters: write them as ?name=value&name=value")
	}
	for name := range options {
		if !slices.Contains(upstreamParameters, name) {
			return nil, fmt.Errorf("upstream parameter %q is not supported: use %s", name, strings.Join(upstreamParameters, ", "))
		}
	}
	options.Add("host", parsed.Hostname())
	options.Add("port", parsed.Port())
	for name, values := range options {
		// As in libpq, an empty value is none.
		if options[name] = slices.DeleteFunc(values, func(value string) bool { return value == "" }); len(options[name]) == 0 {
			delete(options, name)
		}
	}
	if hosts := options["host"]; len(hosts) > 1 && !filepath.IsAbs(hosts[0]) && hosts[0] != hosts[1] || strings.Contains(options.Get("host")+options.Get("port"), ",") {
		return nil, errSeveralServers
	}
	return options, nil
}

func (u *Upstream) chooseMode(options url.Values, allowPlaintext bool) error {
	local := u.Network == "unix" || IsLoopback(u.Address)
	wantsTLS := options.Has("sslrootcert") || options.Has("sslcert") || options.Has("sslkey") || options.Has("sslnegotiation")
	switch {
	case u.SSLMode != "":
	case wantsTLS || !local && !allowPlaintext:
		u.SSLMode = "verify-full"
	case local:
		u.SSLMode = "disable"
	default:
		u.SSLMode = "prefer"
	}
	switch u.SSLMode {
	case "disable", "allow", "prefer":
		if !local && !allowPlaintext {
			return fmt.Errorf("upstream %s is off loopback and sslmode=%s permits plaintext: use sslmode=verify-full, or set allow_plaintext: true", u.Address, u.SSLMode)
		}
	case "require", "verify-full":
	case "verify-ca":
		if !options.Has("sslrootcert") {
			return errors.New("upstream has sslmode=verify-ca and no sslrootcert: name the file of the server's CA, or use sslmode=verify-full")
		}
	default:
		return fmt.Errorf("upstream sslmode %q is unknown: use disable, allow, prefer, require, verify-ca or verify-full", u.SSLMode)
	}
	switch negotiation := options.Get("sslnegotiation"); {
	case u.SSLMode == "disable" && wantsTLS:
		return errors.New("upstream has TLS parameters and sslmode=disable: remove one or the other")
	case u.SSLMode != "verify-full" && options.Get("sslrootcert") == "system":
		// Anyone can get a certificate that the system's roots sign.
		return fmt.Errorf("upstream has sslrootcert=system, which is safe only with sslmode=verify-full: remove sslmode=%s", u.SSLMode)
	case u.SSLMode != "disable" && u.Network == "unix":
		return errors.New("upstream is a Unix socket, on which PostgreSQL has no TLS: remove the ssl parameters")
	case negotiation == "direct" && !u.tlsOptional():
		u.direct = true
	case negotiation != "" && negotiation != "postgres":
		return errors.New("upstream sslnegotiation must be postgres, or direct with an sslmode of require or stronger")
	}
	return nil
}

func (u *Upstream) tlsOptional() bool { return u.SSLMode == "allow" || u.SSLMode == "prefer" }

func (u *Upstream) configureTLS(host string, options url.Values, dir string) error {
	file := func(name string) string {
		path := options.Get(name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		u.Files = append(u.Files, path)
		return path
	}
	u.tls = &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12, NextProtos: []string{alpn}, DynamicRecordSizingDisabled: true}
	if root := options.Get("sslrootcert"); root != "" && root != "system" {
		pem, err := os.ReadFile(file("sslrootcert"))
		if err != nil {
			return fmt.Errorf("upstream sslrootcert: %w", err)
		}
		if u.tls.RootCAs = x509.NewCertPool(); !u.tls.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("upstream sslrootcert %s holds no PEM certificate", root)
		}
	}
	if options.Has("sslcert") != options.Has("sslkey") {
		return errors.New("upstream needs both sslcert and sslkey, or neither")
	}
	if options.Has("sslcert") {
		pair, err := tls.LoadX509KeyPair(file("sslcert"), file("sslkey"))
		if err != nil {
			return fmt.Errorf("upstream sslcert and sslkey: %w", err)
		}
		u.tls.Certificates = []tls.Certificate{pair}
	}
	u.tls.InsecureSkipVerify = u.SSLMode != "verify-full"
	// As in libpq, a root certificate makes the weaker modes verify the chain.
	if u.tls.InsecureSkipVerify && options.Has("sslrootcert") {
		u.tls.VerifyConnection = u.verifyChain
	}
	return nil
}

func (u *Upstream) verifyChain(state tls.ConnectionState) error {
	options := x509.VerifyOptions{Roots: u.tls.RootCAs, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}

// verifies reports whether a TLS connection proves who the server is.
func (u *Upstream) verifies() bool {
	return u.tls != nil && (!u.tls.InsecureSkipVerify || u.tls.VerifyConnection != nil)
}

// at returns the upstream at the address that a link reached, wherever its name points now.
func (u *Upstream) at(server *link) *Upstream {
	pinned := *u
	if u.Network == "tcp" {
		pinned.Address = server.RemoteAddr().String()
	}
	return &pinned
}

// dial connects and settles TLS. The link has no deadline.
func (u *Upstream) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, min(dialTimeout, u.Timeout))
	defer cancel()
	// Keepalives find a server that goes silent while we have nothing to send.
	period := u.Timeout / 5
	dialer := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 2 * period, Interval: period, Count: 3}}
	conn, err := dialer.DialContext(ctx, u.Network, u.Address)
	if err != nil {
		return nil, fmt.Errorf("%w: check that PostgreSQL is running there, or change upstream", err)
	}
	server, err := newLink(conn)
	if err == nil && u.tls != nil {
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		if err = u.negotiateTLS(server); !stop() {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("upstream %s: %w", u.Address, err)
	}
	limitSilence(server.socket.raw, u.Timeout)
	return server, nil
}

func (u *Upstream) negotiateTLS(server *link) error {
	if !u.direct {
		if err := server.write(encode(nil, &pgproto3.SSLRequest{})); err != nil {
			return err
		}
		answer, err := server.take(1)
		switch {
		case err != nil:
			return err
		case len(server.pending) > 0 || answer[0] != 'S' && answer[0] != 'N':
			return errors.New("it did not answer the TLS request as PostgreSQL does")
		case answer[0] == 'N' && u.tlsOptional():
			return nil
		case answer[0] == 'N':
			return fmt.Errorf("it has no TLS, which sslmode=%s needs: turn on ssl there, or use sslmode=disable with allow_plaintext: true", u.SSLMode)
		}
	}
	err := server.startTLS(tls.Client, u.tls)
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok && len(wrong.Certificate.DNSNames)+len(wrong.Certificate.IPAddresses) == 0 {
		return fmt.Errorf("its certificate has only a Common Name, %q: issue one with a subjectAltName, "+
			"or use sslmode=verify-ca with an sslrootcert that signs for this server alone", wrong.Certificate.Subject.CommonName)
	}
	if err != nil {
		return fmt.Errorf("%w: give the server's CA as sslrootcert in the upstream URL, and use a host name that its certificate lists", err)
	}
	return nil
}
