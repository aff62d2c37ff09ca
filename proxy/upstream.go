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

	tls    *tls.Config // nil for plaintext
	direct bool        // TLS without an SSLRequest
}

var upstreamParameters = []string{"host", "port", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslnegotiation"}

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
	u := &Upstream{Network: "tcp", Address: net.JoinHostPort(host, port), SSLMode: options.Get("sslmode")}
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
	case err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" || strings.ContainsAny(parsed.Host, ", "):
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
	case "require", "verify-ca", "verify-full":
	default:
		return fmt.Errorf("upstream sslmode %q is unknown: use disable, allow, prefer, require, verify-ca or verify-full", u.SSLMode)
	}
	switch negotiation := options.Get("sslnegotiation"); {
	case u.SSLMode == "disable" && wantsTLS:
		return errors.New("upstream has TLS parameters and sslmode=disable: remove one or the other")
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
	if u.tls.InsecureSkipVerify && (u.SSLMode == "verify-ca" || options.Has("sslrootcert")) {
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

// dial connects and settles TLS. The link has no deadline.
func (u *Upstream) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, u.Network, u.Address)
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
	if err := server.startTLS(tls.Client, u.tls); err != nil {
		return fmt.Errorf("%w: give the server's CA as sslrootcert in the upstream URL, and use a host name that its certificate lists", err)
	}
	return nil
}
