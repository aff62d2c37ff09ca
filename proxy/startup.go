package proxy

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"github.com/pires/go-proxyproto"
)

// What the first four bytes of a startup packet's body may be, besides a version.
const (
	cancelRequestCode = 80877102
	sslRequestCode    = 80877103
	gssRequestCode    = 80877104
)

const (
	// newestVersion is 3.2, the newest protocol whose messages we know.
	newestVersion = 3<<16 | 2
	// maxStartupPacket is the server's MAX_STARTUP_PACKET_LENGTH with the length field.
	maxStartupPacket = 10004
	tlsHandshakeByte = 0x16
)

// readProxyHeader takes the client's address from a listed load balancer.
func (l *login) readProxyHeader() error {
	peer := l.info.Address.Addr()
	if !slices.ContainsFunc(l.config.ProxyFrom, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		return nil
	}
	reader := bufio.NewReader(l.client)
	if _, err := reader.Peek(1); err != nil {
		return err
	}
	header, err := proxyproto.Read(reader)
	if err != nil {
		return refusef(codeProtocolViolation, "%s is listed in proxy_protocol.from but sent no valid PROXY header", peer).
			withHint("Turn on the PROXY protocol in the load balancer, or remove its address from the list.").withCause(err)
	}
	l.client.pending, _ = reader.Peek(reader.Buffered())
	source := addressOf(header.SourceAddr)
	if source.IsValid() && header.Command.IsProxy() {
		l.info.Address = source
	}
	l.local = l.local && source.Addr().IsLoopback()
	return nil
}

// readStartup answers requests for encryption, and returns the body of the
// startup packet or cancel request that follows.
func (l *login) readStartup() ([]byte, error) {
	askedTLS, err := l.acceptDirectTLS()
	if err != nil {
		return nil, err
	}
	for askedGSS := askedTLS; ; {
		body, err := l.readPacket()
		if err != nil {
			return nil, err
		}
		code := binary.BigEndian.Uint32(body)
		switch {
		case code == sslRequestCode && !askedTLS && l.config.Certificate != nil:
			askedTLS, askedGSS = true, true
			err = l.acceptTLS()
		case code == sslRequestCode && !askedTLS:
			askedTLS = true
			err = l.client.write([]byte{'N'})
		case code == gssRequestCode && !askedGSS:
			// Relaying it would hide the whole session from inspection.
			askedGSS = true
			err = l.client.write([]byte{'N'})
		default:
			return body, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *login) readPacket() ([]byte, error) {
	field, err := l.client.take(4)
	if err != nil {
		return nil, err
	}
	if string(field) == "PROX" || string(field) == "\r\n\r\n" {
		return nil, refusef(codeProtocolViolation, "a PROXY header came from %s, which may not send one", l.info.Address.Addr()).
			withHint("List the load balancer's address in proxy_protocol.from.")
	}
	size := binary.BigEndian.Uint32(field)
	if size < 8 || size > maxStartupPacket {
		return nil, refusef(codeProtocolViolation, "invalid length of startup packet").withHint("This port speaks only PostgreSQL's protocol.")
	}
	return l.client.take(int(size) - 4)
}

func (l *login) acceptTLS() error {
	// Bytes that came before our answer could be a man in the middle's.
	if len(l.client.pending) > 0 {
		return refusef(codeProtocolViolation, "received unencrypted data after the TLS request")
	}
	if err := l.client.write([]byte{'S'}); err != nil {
		return err
	}
	return l.shakeHands()
}

func (l *login) acceptDirectTLS() (accepted bool, err error) {
	first, err := l.client.peek(1)
	if err != nil || first[0] != tlsHandshakeByte {
		return false, err
	}
	if l.config.Certificate == nil {
		return false, refusef(codeProtocolViolation, "the client began TLS, which is not set up").withHint("Set tls.cert and tls.key.")
	}
	if err := l.shakeHands(); err != nil {
		return false, err
	}
	if state, _ := l.client.tlsState(); state.NegotiatedProtocol != alpn {
		return false, refusef(codeProtocolViolation, "direct TLS needs the ALPN protocol %q", alpn)
	}
	return true, nil
}

func (l *login) shakeHands() error {
	if err := l.client.startTLS(tls.Server, l.config.serverTLS()); err != nil {
		l.midMessage = true // nothing more can be said to this client
		return refusef(codeProtocolViolation, "the TLS handshake with the client failed").withCause(err)
	}
	state, _ := l.client.tlsState()
	l.info.TLSVersion = state.Version
	return nil
}

// startup is a client's startup packet, cut down to what we can relay.
type startup struct {
	packet  []byte
	version uint32
	// The client must be told if we lowered its version or dropped an extension,
	// either of which could change the messages that we read.
	lowered           bool
	droppedExtensions []string
}

// parseStartup fills in what the packet says about the client.
func parseStartup(body []byte, client *Client) (*startup, *Refusal) {
	asked := binary.BigEndian.Uint32(body)
	if asked>>16 != newestVersion>>16 {
		return nil, refusef(CodeUnsupported, "unsupported frontend protocol %d.%d: use 3.0 to 3.2", asked>>16, asked&0xffff)
	}
	s := &startup{version: min(asked, newestVersion), lowered: asked > newestVersion}
	s.packet = binary.BigEndian.AppendUint32(make([]byte, 4, 4+len(body)), s.version)
	identity := map[string]string{}
	for rest := body[4:]; string(rest) != "\x00"; {
		key, afterKey, _ := cutString(rest)
		value, afterValue, ok := cutString(afterKey)
		if !ok || len(key) == 0 {
			return nil, refusef(codeProtocolViolation, "invalid startup packet layout")
		}
		pair := rest[:len(rest)-len(afterValue)]
		rest = afterValue
		switch name := string(key); {
		case strings.HasPrefix(name, "_pq_."):
			s.droppedExtensions = append(s.droppedExtensions, name)
			continue
		case name == "application_name":
			client.Application = string(value)
		case name == "replication":
			client.Replication = !isFalse(string(value))
		case name == "options":
			client.Options = string(value)
		case strings.EqualFold(name, "search_path"):
			client.SearchPath = string(value)
		case name == "user" || name == "database":
			// The server would take the last, or cut it short, and the policy another.
			if _, repeated := identity[name]; repeated || len(value) > maxName {
				return nil, refusef(codeProtocolViolation, "the startup packet must give %s once, in at most %d bytes", name, maxName)
			}
			identity[name] = string(value)
		}
		s.packet = append(s.packet, pair...)
	}
	if client.User = identity["user"]; client.User == "" {
		return nil, refusef(codeAuthorization, "no user name in the startup packet")
	}
	client.Database = cmp.Or(identity["database"], client.User)
	s.packet = append(s.packet, 0)
	binary.BigEndian.PutUint32(s.packet, uint32(len(s.packet)))
	return s, nil
}

// isFalse reads a boolean as the server does, which takes any unambiguous start of a word.
func isFalse(value string) bool {
	return slices.Contains([]string{"f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0"}, strings.ToLower(value))
}

// negotiation returns the NegotiateProtocolVersion that the client is owed,
// given the server's first message, or nil. It replaces the server's own.
func (s *startup) negotiation(first []byte) []byte {
	version := binary.BigEndian.AppendUint32(nil, s.version)
	switch {
	case first[0] == msgNegotiateVersion && len(first) >= headerSize+4:
		version = first[headerSize : headerSize+4]
	case first[0] == msgError || !s.lowered && len(s.droppedExtensions) == 0:
		return nil
	}
	options := binary.BigEndian.AppendUint32(nil, uint32(len(s.droppedExtensions)))
	for _, name := range s.droppedExtensions {
		options = append(append(options, name...), 0)
	}
	return appendMessage(nil, msgNegotiateVersion, version, options)
}
