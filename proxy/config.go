package proxy

import (
	"bytes"
	"crypto/tls"
	"net"
	"net/netip"
	"time"
)

// Config is what a Server needs to know. Each connection keeps the one that was
// in force when it arrived.
type Config struct {
	Upstream *Upstream
	// Certificate enables TLS for clients, and requires it unless AllowPlaintext is set.
	Certificate *tls.Certificate
	Login       Login
	// AllowPlaintext admits clients without TLS from off loopback.
	AllowPlaintext bool
	// AllowPasswordless admits logins that the server grants without a challenge
	// although a leg is off loopback.
	AllowPasswordless bool
	// ProxyFrom lists the peers that send a PROXY header. They must, and no other may.
	ProxyFrom []netip.Prefix
	Limits    Limits
}

// Login is how a login crosses the proxy.
type Login uint8

// The ways.
const (
	// LoginAuto is LoginPassword where channel binding would fail, and otherwise LoginRelay.
	LoginAuto Login = iota
	// LoginRelay lets the client and the server talk to each other.
	LoginRelay
	// LoginPassword asks the client for its password, and logs in with it.
	LoginPassword
)

const channelBindingHint = "Set login: auto, or give pgmoat the server's own certificate and key as tls.cert and tls.key, " +
	"or connect with channel_binding=disable and sslmode=verify-full."

// breaksChannelBinding reports whether clients would bind to a certificate that is not the server's.
func (c *Config) breaksChannelBinding(server *link) bool {
	state, secure := server.tlsState()
	return secure && c.Certificate != nil && !bytes.Equal(state.PeerCertificates[0].Raw, c.Certificate.Certificate[0])
}

// Limits must all be positive.
type Limits struct {
	Connections           int
	ConnectionsPerAddress int
	// Logins is how many logins may be under way at the server.
	Logins       int
	LoginTimeout time.Duration
	// StatementBytes bounds the text of a Query or Parse.
	StatementBytes int64
	// BufferedBytes bounds the memory that all clients' large statements hold.
	BufferedBytes      int64
	PreparedStatements int
}

// alpn is the protocol name that PostgreSQL registered.
const alpn = "postgresql"

func (c *Config) serverTLS() *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{*c.Certificate},
		MinVersion:   tls.VersionTLS12,
		NextProtos:   []string{alpn},
		// As the server does: its clients do not resume sessions.
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}

// IsLoopback reports whether a host:port can only be reached from this machine.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.Unmap().IsLoopback()
}

// addressOf returns the zero value for an address that is not TCP's.
func addressOf(address net.Addr) netip.AddrPort {
	tcp, ok := address.(*net.TCPAddr)
	if !ok {
		return netip.AddrPort{}
	}
	both := tcp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap().WithZone(""), both.Port())
}
