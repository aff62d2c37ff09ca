package proxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// errServed ends a connection about which there is nothing more to say.
var errServed = errors.New("the connection has been served")

// login takes a client from its first byte to the server's first ReadyForQuery.
type login struct {
	*conn
	local   bool // the client is on loopback
	request *startup
	// unsent is what the client is owed. It goes in as few writes as the server used.
	unsent []byte
	turn   atomic.Pointer[turn]

	// challenged is closed once password is settled. That is nil if the client's
	// answers go to the server, and receives its answer if we asked ourselves.
	challenged chan struct{}
	password   chan string
}

// turn says since when a login has waited, and for whom.
type turn struct {
	since    time.Duration
	ofClient bool
}

func (l *login) awaitClient() { l.turn.Store(&turn{now(), true}) }
func (l *login) awaitServer() { l.turn.Store(&turn{now(), false}) }

func logIn(c *conn) error {
	l := &login{conn: c, local: c.info.Address.Addr().IsLoopback(), challenged: make(chan struct{})}
	defer time.AfterFunc(l.config.Limits.LoginTimeout, l.timeOut).Stop()
	defer context.AfterFunc(l.ctx, l.client.stopReading)()

	if err := l.readProxyHeader(); err != nil {
		return err
	}
	body, err := l.readStartup()
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint32(body) == cancelRequestCode {
		return l.relayCancel(body[4:])
	}
	var refusal *Refusal
	if l.request, refusal = parseStartup(body, &l.info); refusal == nil {
		refusal = l.admit()
	}
	if refusal != nil {
		return refusal
	}

	defer l.owner.logins.leave(l)
	if err := l.owner.logins.enter(l); err != nil {
		return err
	}
	l.awaitServer()
	if l.server, err = l.config.Upstream.dial(l.ctx); err != nil {
		return serverAway(err)
	}
	defer context.AfterFunc(l.ctx, l.server.stopReading)()
	l.info.Server = addressOf(l.server.RemoteAddr())
	if err := l.server.write(l.request.packet); err != nil {
		return serverAway(err)
	}
	return l.authenticate()
}

func (l *login) timeOut() {
	code := CodeConnectionFailure
	if turn := l.turn.Load(); turn != nil && !turn.ofClient {
		code = CodeCannotConnect
	}
	l.abort(refusef(code, "the login took more than %s", l.config.Limits.LoginTimeout).withHint("Raise limits.login_timeout if that is expected."))
}

func (l *login) admit() *Refusal {
	switch plaintext := l.info.TLSVersion == 0; {
	case plaintext && l.config.Login == LoginPassword:
		return refusef(codeAuthorization, "this connection is not encrypted, so it cannot be asked for a password").
			withHint("Connect with sslmode=require or stronger, or set login: auto.")
	case plaintext && !l.config.AllowPlaintext && (l.config.Certificate != nil || !l.local):
		return refusef(codeAuthorization, "this connection is not encrypted").
			withHint("Connect with sslmode=require or stronger, to a pgmoat with tls.cert and tls.key; or set allow_plaintext: true.")
	}
	if refusal := l.owner.inspector.Admit(&l.info); refusal != nil {
		return refusal
	}
	return l.owner.admit(l.conn)
}

// authenticate reads the client in a goroutine of its own, because only the
// client knows whether GSSAPI needs another answer, and because it may leave.
func (l *login) authenticate() error {
	answering, settle := make(chan struct{}), sync.OnceFunc(func() { close(l.challenged) })
	go func() {
		defer close(answering)
		defer l.survivePanic()
		if err := l.readAnswers(); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			l.abort(err)
		}
	}()
	err := l.readServer(settle)
	settle()
	l.client.socket.interruptLogin()
	<-answering
	if err != nil {
		return err
	}
	if err := l.owner.watcher.watch(l.client, l.server); err != nil {
		return refusef(codeTooManyConnections, "no resources are left for another connection").
			withHint("Raise pgmoat's limit on open files.").withCause(err)
	}
	// Registered before the client can know its cancel key.
	l.owner.promote(l.conn)
	return l.flush()
}

func (l *login) flush() error {
	defer func() { l.unsent = l.unsent[:0] }()
	return l.client.write(l.unsent)
}

// readAnswers stops at any other message: it waits for the login, and inspection.
func (l *login) readAnswers() error {
	for {
		kind, err := l.client.peek(1)
		if err != nil || kind[0] != msgPassword {
			return err
		}
		answer, err := l.client.takeMessage()
		if err != nil {
			return err
		}
		<-l.challenged // a client may answer before it is asked
		l.awaitServer()
		text, rest, ended := cutString(answer[headerSize:])
		switch {
		case l.password != nil && ended && len(rest) == 0 && len(l.password) == 0:
			l.password <- string(text)
		case l.password != nil:
			return refusef(codeProtocolViolation, "expected one password")
		case string(text) == scramPlus && l.config.breaksChannelBinding(l.server):
			return refusef(codeAuthorization, "SCRAM channel binding cannot be relayed by a proxy with a certificate of its own").withHint(channelBindingHint)
		default:
			if err := l.server.write(answer); err != nil {
				return serverAway(err)
			}
		}
	}
}

// readServer relays the server's side, and leaves the last of it unsent. It calls
// settle once it is known who answers the server's challenges.
func (l *login) readServer(settle func()) error {
	challenged := false
	for first := true; ; first = false {
		message, err := l.server.takeMessage()
		if err != nil {
			return serverAway(err)
		}
		if first {
			l.unsent = l.request.negotiation(message)
		}
		switch body := message[headerSize:]; message[0] {
		case msgNegotiateVersion:
			continue
		case msgAuthentication:
			if len(body) < 4 {
				return serverAway(errors.New("its Authentication message is too short"))
			}
			asked := challenge{binary.BigEndian.Uint32(body), body[4:]}
			if !challenged && l.asksItself(asked) {
				l.password = make(chan string, 1)
			}
			settle()
			if err := l.meet(asked, challenged); err != nil {
				return err
			}
			challenged = true
			continue
		case msgParameterStatus:
			l.ledger.settings.report(body)
		case msgBackendKeyData:
			if len(body) >= 4 {
				l.cancelKey, l.info.BackendPID = bytes.Clone(body), binary.BigEndian.Uint32(body)
			}
		}
		switch l.unsent = append(l.unsent, message...); message[0] {
		case msgReadyForQuery:
			return nil
		case msgError:
			return errors.Join(errServed, l.flush())
		}
	}
}

// asksItself reports whether we meet the server's first challenge with the client's password.
func (l *login) asksItself(first challenge) bool {
	if l.config.Login == LoginAuto {
		return l.info.TLSVersion != 0 && first.offers(scramPlus) && l.config.breaksChannelBinding(l.server)
	}
	return l.config.Login == LoginPassword && first.wantsPassword()
}

// meet passes an Authentication message on to the client, or answers it.
func (l *login) meet(asked challenge, challengedBefore bool) error {
	switch {
	case asked.method == pgproto3.AuthTypeOk:
		// On loopback the client could have gone to the server itself. Over a Unix
		// socket it could not: peer authentication would take it for us.
		if !challengedBefore && !l.config.AllowPasswordless && (!l.local || !l.info.Server.Addr().IsLoopback()) {
			return refusef(codeAuthorization, "the server asked for no password, because it trusts pgmoat's address and not the client's").
				withHint("Require scram-sha-256 for pgmoat's address in pg_hba.conf, or set allow_passwordless: true.")
		}
	case l.password != nil && challengedBefore:
		return serverAway(errors.New("it asked for the password twice"))
	case l.password != nil:
		return l.askAndAnswer(asked)
	case asked.method == pgproto3.AuthTypeSASL && l.info.TLSVersion == 0:
		// libpq refuses an offer of channel binding on a plaintext connection.
		asked.data = bytes.Replace(asked.data, []byte(scramPlus+"\x00"), nil, 1)
	}
	return l.tellClient(asked)
}

func (l *login) tellClient(asked challenge) error {
	l.unsent = appendMessage(l.unsent, msgAuthentication, binary.BigEndian.AppendUint32(nil, asked.method), asked.data)
	if asked.method != pgproto3.AuthTypeOk && asked.method != pgproto3.AuthTypeSASLFinal {
		l.awaitClient()
	} else if l.awaitServer(); len(l.server.pending) > 0 {
		return nil
	}
	return l.flush()
}

// askAndAnswer asks at once, before any SCRAM: some drivers cannot change method halfway.
func (l *login) askAndAnswer(asked challenge) error {
	if _, secure := l.server.tlsState(); asked.method != pgproto3.AuthTypeSASL && (!secure || !l.config.Upstream.verifies()) {
		return refusef(codeAuthorization, "the server wants the password without SCRAM, and its certificate has not been verified").
			withHint("Give upstream sslmode=verify-full, or require scram-sha-256 in pg_hba.conf, or set login: relay.")
	}
	if err := l.tellClient(challenge{method: pgproto3.AuthTypeCleartextPassword}); err != nil {
		return err
	}
	select {
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	case password := <-l.password:
		l.awaitServer()
		if err := asked.answerWith(l.server, l.info.User, password); err != nil && !errors.Is(err, errTurnedAway) {
			return serverAway(err)
		}
		return nil
	}
}

// serverAway has the one code after which libpq tries its next host, and pg_isready says no.
func serverAway(cause error) *Refusal {
	return refusef(CodeCannotConnect, "cannot reach the database server").withHint("The event in pgmoat's log gives the cause.").withCause(cause)
}

func lostServer(cause error) *Refusal {
	return refusef(CodeConnectionFailure, "lost the connection to the database server").withCause(cause)
}
