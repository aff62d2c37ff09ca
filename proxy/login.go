package proxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	scramPlus          = "SCRAM-SHA-256-PLUS"
	channelBindingHint = "Give pgmoat the server's own certificate and key as tls.cert and tls.key, " +
		"or connect with channel_binding=disable and sslmode=verify-full."
)

// errServed ends a connection about which there is nothing more to say.
var errServed = errors.New("the connection has been served")

// login takes a client from its first byte to the server's first ReadyForQuery.
func (c *conn) login() error {
	timeout := c.config.Limits.LoginTimeout
	defer time.AfterFunc(timeout, func() {
		c.abort(refusef(CodeConnectionFailure, "the login took more than %s", timeout).withHint("Raise limits.login_timeout if that is expected."))
	}).Stop()
	defer context.AfterFunc(c.ctx, c.client.stopReading)()

	if err := c.readProxyHeader(); err != nil {
		return err
	}
	body, err := c.readStartup()
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint32(body) == cancelRequestCode {
		return c.relayCancel(body[4:])
	}
	request, refusal := parseStartup(body, &c.info)
	if refusal != nil {
		return refusal
	}
	if refusal := c.admit(); refusal != nil {
		return refusal
	}

	defer c.owner.logins.leave(c)
	if err := c.owner.logins.enter(c.ctx, c); err != nil {
		return err
	}
	if c.server, err = c.config.Upstream.dial(c.ctx); err != nil {
		return refusef(CodeConnectionFailure, "cannot reach the database server").
			withHint("The event in pgmoat's log gives the cause.").withCause(err)
	}
	defer context.AfterFunc(c.ctx, c.server.stopReading)()
	c.info.Server = addressOf(c.server.RemoteAddr())
	if err := c.server.write(request.packet); err != nil {
		return lostServer(err)
	}
	return c.authenticate(request)
}

func (c *conn) admit() *Refusal {
	if c.info.TLSVersion == 0 && !c.config.AllowPlaintext && (c.config.Certificate != nil || !c.local) {
		return refusef(codeAuthorization, "this connection is not encrypted").
			withHint("Connect with sslmode=require or stronger, to a pgmoat with tls.cert and tls.key; or set allow_plaintext: true.")
	}
	if refusal := c.owner.inspector.Admit(&c.info); refusal != nil {
		return refusal
	}
	return c.owner.admit(c)
}

// authenticate relays the login. The client's answers flow in a goroutine of
// their own, because only the client knows whether GSSAPI needs another.
func (c *conn) authenticate(request *startup) error {
	answering := make(chan struct{})
	go func() {
		defer close(answering)
		defer c.survivePanic()
		if err := c.relayAnswers(); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.abort(err)
		}
	}()
	last, err := c.relayChallenges(request)
	c.client.socket.interruptLogin()
	<-answering
	if err != nil {
		return err
	}
	if err := c.owner.watcher.watch(c.client, c.server); err != nil {
		return refusef(codeTooManyConnections, "no resources are left for another connection").
			withHint("Raise pgmoat's limit on open files.").withCause(err)
	}
	// Registered before the client can know its cancel key.
	c.owner.promote(c)
	return c.client.write(last)
}

// relayAnswers stops at any other message: it waits for the login, and inspection.
func (c *conn) relayAnswers() error {
	for {
		kind, err := c.client.peek(1)
		if err != nil || kind[0] != msgPassword {
			return err
		}
		answer, err := c.client.takeMessage()
		if err != nil {
			return err
		}
		c.challengedAt.Store(0)
		if bytes.HasPrefix(answer[headerSize:], []byte(scramPlus+"\x00")) && c.config.breaksChannelBinding(c.server) {
			return refusef(codeAuthorization, "SCRAM channel binding cannot pass through a proxy with a certificate of its own").withHint(channelBindingHint)
		}
		if err := c.server.write(answer); err != nil {
			return lostServer(err)
		}
	}
}

// relayChallenges relays the server's side, and returns the last of it unsent.
func (c *conn) relayChallenges(request *startup) (unsent []byte, err error) {
	challenged := false
	for first := true; ; first = false {
		message, err := c.server.takeMessage()
		if err != nil {
			return nil, lostServer(err)
		}
		if first {
			unsent = request.negotiation(message)
		}
		switch body := message[headerSize:]; message[0] {
		case msgNegotiateVersion:
			continue
		case msgAuthentication:
			if message, err = c.vetChallenge(message, &challenged); err != nil {
				return nil, err
			}
		case msgParameterStatus:
			c.ledger.settings.report(body)
		case msgBackendKeyData:
			if len(body) >= 4 {
				c.cancelKey, c.info.BackendPID = bytes.Clone(body), binary.BigEndian.Uint32(body)
			}
		case msgReadyForQuery:
			return append(unsent, message...), nil
		case msgError:
			return nil, errors.Join(errServed, c.client.write(append(unsent, message...)))
		}
		unsent = append(unsent, message...)
		if c.challengedAt.Load() != 0 || message[0] == msgAuthentication && len(c.server.pending) == 0 {
			if err := c.client.write(unsent); err != nil {
				return nil, err
			}
			unsent = unsent[:0]
		}
	}
}

// vetChallenge returns the Authentication message that the client is to see.
func (c *conn) vetChallenge(message []byte, challenged *bool) ([]byte, error) {
	if len(message) < headerSize+4 {
		return nil, lostServer(errors.New("its Authentication message is too short"))
	}
	switch binary.BigEndian.Uint32(message[headerSize:]) {
	case pgproto3.AuthTypeOk:
		c.challengedAt.Store(0)
		// On loopback the client could have gone to the server itself. Over a Unix
		// socket it could not: peer authentication would take it for us.
		if !*challenged && !c.config.AllowPasswordless && (!c.local || !c.info.Server.Addr().IsLoopback()) {
			return nil, refusef(codeAuthorization, "the server asked for no password, because it trusts pgmoat's address and not the client's").
				withHint("Require scram-sha-256 for pgmoat's address in pg_hba.conf, or set allow_passwordless: true.")
		}
		return message, nil
	case pgproto3.AuthTypeSASLFinal:
		return message, nil
	case pgproto3.AuthTypeSASL:
		if c.info.TLSVersion == 0 {
			// libpq refuses an offer of channel binding on a plaintext connection.
			message = appendMessage(nil, msgAuthentication, bytes.Replace(message[headerSize:], []byte(scramPlus+"\x00"), nil, 1))
		}
	}
	*challenged = true
	c.challengedAt.Store(int64(now()))
	return message, nil
}

// breaksChannelBinding reports whether clients would bind to a certificate that is not the server's.
func (c *Config) breaksChannelBinding(server *link) bool {
	state, secure := server.tlsState()
	return secure && c.Certificate != nil && !bytes.Equal(state.PeerCertificates[0].Raw, c.Certificate.Certificate[0])
}

func lostServer(cause error) *Refusal {
	return refusef(CodeConnectionFailure, "lost the connection to the database server").withCause(cause)
}
