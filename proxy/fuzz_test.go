package proxy

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"
)

// forbidden is the text that the test's session refuses.
var forbidden = []byte("!")

type fakeSession struct {
	wire              Wire
	started, finished int
}

func (s *fakeSession) Admit(*Client) *Refusal                 { return nil }
func (s *fakeSession) Open(*Client, Wire) Session             { return s }
func (s *fakeSession) Report(_ *Client, r *Refusal, _ []byte) { r.EventID = "1" }
func (s *fakeSession) Ambiguous(text []byte) bool             { return bytes.ContainsRune(text, '\\') }
func (s *fakeSession) Stop(Run, *Statement, Breach) *Refusal  { return &Refusal{} }
func (s *fakeSession) Close()                                 {}
func (s *fakeSession) Resume(string) (Run, *Statement)        { return &fakeRun{Effects: &Effects{}}, nil }

func (s *fakeSession) Overran(Run, time.Duration) (func(), time.Duration) { return func() {}, 0 }

type fakeRun Terms

func (r *fakeRun) Terms() *Terms { return (*Terms)(r) }

func (s *fakeSession) Parse(statement *Statement) *Refusal {
	if bytes.Contains(statement.Text, forbidden) {
		return &Refusal{Code: CodeBlocked}
	}
	return nil
}

// Bind takes a run's terms from the signs in its text.
func (s *fakeSession) Bind(statement *Statement, values Values) (Run, *Refusal) {
	has := func(sign rune) bool { return bytes.ContainsRune(statement.Text, sign) }
	if values.Bytes(); has('?') {
		_, _, _ = s.wire.Probe(Probe{Timeout: time.Second})
	}
	run := &fakeRun{Watch: len(statement.Text)%2 == 0, Effects: &Effects{ReadsCopyData: has('<'), Plain: has('p'), Opens: string(statement.Text) == "("}}
	if has('t') {
		run.Timeout = time.Hour
	}
	if run.Counted = has('#'); run.Counted {
		run.Limits.Bytes = 1
	}
	return run, s.Parse(statement)
}

func (s *fakeSession) Start(run Run, _ *Statement) (Run, *Refusal) {
	s.started++
	return run, nil
}

func (s *fakeSession) Finish(_ Run, _ *Statement, outcome Outcome) {
	if outcome.Result != Rejected {
		s.finished++
	}
}

// recorder stands in for a peer, and tells then what it is sent.
type recorder struct {
	net.Conn
	got  []byte
	then func()
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.got = append(r.got, p...); r.then != nil {
		r.then()
	}
	return len(p), nil
}

// idleSocket is for the calls that need a descriptor. Nothing is sent on it.
func idleSocket(f *testing.F) *socket {
	f.Helper()
	ours, _ := socketPair(f)
	f.Cleanup(ours.close)
	return ours.socket
}

func fakeConn(idle *socket) (front *frontend, back *backend, client, server *recorder, session *fakeSession) {
	client, server, session = &recorder{Conn: idle}, &recorder{Conn: idle}, &fakeSession{}
	config := &Config{Limits: Limits{StatementBytes: 200, BufferedBytes: 1 << 20, PreparedStatements: 3}}
	c := newConn(NewServer(config, session, zap.NewNop()), &link{Conn: client, socket: idle})
	front, back = &frontend{conn: c}, &backend{conn: c}
	c.server, c.session, session.wire = &link{Conn: server, socket: idle}, session, front
	c.client.claim() // so that no wake starts a pump
	return front, back, client, server, session
}

// feed offers data in pieces as a pump does, and returns how much was consumed.
func feed(data []byte, piece uint8, to consumer) (used int, err error) {
	for arrived := 0; arrived < len(data) && err == nil; {
		arrived = min(arrived+1+int(piece), len(data))
		var n int
		if n, err = to.consume(data[used:arrived:arrived]); err == nil {
			err = to.flush()
		}
		used += n
	}
	return used, err
}

// cutMessages splits off the whole messages at the start of data.
func cutMessages(data []byte) (messages [][]byte, rest []byte) {
	for len(data) >= headerSize && messageSize(data) >= headerSize && messageSize(data) <= len(data) {
		messages, data = append(messages, data[:messageSize(data)]), data[messageSize(data):]
	}
	return messages, data
}

// answer is the least that a server could say. Our substitutes fail.
func answer(message []byte, skipping *bool) []byte {
	ready, failure := &pgproto3.ReadyForQuery{TxStatus: statusIdle}, &pgproto3.ErrorResponse{Severity: "ERROR", Code: "42601"}
	*skipping = *skipping && message[0] != msgSync
	switch fails := bytes.Contains(message, []byte("pgmoat_refused_")); {
	case *skipping:
	case fails && message[0] == msgParse:
		*skipping = true
		return encode(nil, failure)
	case fails && message[0] == msgQuery:
		return encode(nil, failure, ready)
	case message[0] == msgQuery || message[0] == msgSync || message[0] == msgFunctionCall:
		return encode(nil, ready)
	case message[0] == msgExecute:
		return encode(nil, &pgproto3.DataRow{Values: [][]byte{[]byte("on")}}, &pgproto3.CommandComplete{})
	case message[0] == msgDescribe:
		return encode(nil, &pgproto3.NoData{})
	case message[0] == msgParse || message[0] == msgBind || message[0] == msgClose:
		return appendMessage(nil, map[byte]byte{msgParse: msgParseComplete, msgBind: msgBindComplete, msgClose: msgCloseComplete}[message[0]])
	}
	return nil
}

var sampleRequests = encode(nil,
	&pgproto3.Query{String: "a"}, &pgproto3.Query{String: "!"}, &pgproto3.Parse{Name: "s", Query: "b?"},
	&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{nil, {1}}}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{},
	&pgproto3.Parse{Query: `\<`}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Execute{Portal: "p"}, &pgproto3.CopyData{Data: []byte("d")}, &pgproto3.CopyDone{},
	&pgproto3.Parse{Query: "!"}, &pgproto3.Sync{}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.FunctionCall{Function: 1}, &pgproto3.Sync{},
	&pgproto3.Query{String: "("}, &pgproto3.Query{String: "#"}, &pgproto3.Parse{Query: "pt#"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Execute{}, &pgproto3.Sync{},
)

// Whatever a client sends, in whatever pieces, the server gets well-framed
// messages with no refused text, and every run that starts is finished.
func FuzzClientFraming(f *testing.F) {
	idle := idleSocket(f)
	f.Add(sampleRequests, uint8(255))
	f.Add(sampleRequests, uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		c, back, _, server, session := fakeConn(idle)
		defer c.abort(errServed)
		skipping := false
		server.then = func() {
			var messages [][]byte
			messages, server.got = cutMessages(server.got)
			for _, message := range messages {
				text := message[headerSize:]
				if message[0] == msgParse {
					_, text, _ = cutString(text)
					text, _, _ = cutString(text)
				}
				if (message[0] == msgQuery || message[0] == msgParse) && bytes.Contains(text, forbidden) {
					t.Fatalf("the server got %q", message)
				}
				if _, err := feed(answer(message, &skipping), 255, back); err != nil {
					t.Fatalf("out of step at %q: %v", message, err)
				}
			}
		}
		if _, err := feed(data, piece, c); err == nil && c.remaining == 0 && (len(server.got) > 0 || c.ledger.busy()) {
			t.Fatalf("%q is not a message, or %d are unanswered", server.got, c.ledger.owing())
		}
		if back.abandon(c.unsent()); session.started != session.finished {
			t.Fatalf("%d runs started and %d finished", session.started, session.finished)
		}
	})
}

// Whatever a server sends, the client gets those very bytes.
func FuzzServerFraming(f *testing.F) {
	idle := idleSocket(f)
	requests := encode(nil, &pgproto3.Query{String: "a"}, &pgproto3.Parse{Query: "bb"}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'},
		&pgproto3.Execute{}, &pgproto3.Close{ObjectType: 'S'}, &pgproto3.Sync{}, &pgproto3.Query{String: "<"})
	messages, _ := cutMessages(requests)
	replies := encode(nil, &pgproto3.ParameterStatus{Name: settingEncoding, Value: "SJIS"}, &pgproto3.ErrorResponse{Severity: "ERROR", Code: "1"})
	for _, message := range messages {
		replies = append(replies, answer(message, new(bool))...)
	}
	f.Add(replies, uint8(255))
	f.Add(replies, uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		c, back, client, _, session := fakeConn(idle)
		defer c.abort(errServed)
		if _, err := feed(requests, 255, c); err != nil {
			t.Fatal(err)
		}
		if used, _ := feed(data, piece, back); !bytes.Equal(client.got, data[:used]) {
			t.Fatalf("the client got %q of %q", client.got, data[:used])
		}
		if back.abandon(c.unsent()); session.started != session.finished {
			t.Fatalf("%d runs started and %d finished", session.started, session.finished)
		}
	})
}

// The server must read the same user and database in a startup packet as the policy does.
func FuzzStartup(f *testing.F) {
	f.Add([]byte("\x00\x03\x27\x0fuser\x00app\x00_pq_.x\x00y\x00database\x00shop\x00\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		var client Client
		request, refusal := parseStartup(append(body, make([]byte, max(4-len(body), 0))...), &client)
		if refusal != nil {
			return
		}
		fields := bytes.Split(request.packet[8:], []byte{0})
		last := map[string]string{}
		for i := 0; len(fields[i]) > 0; i += 2 {
			last[string(fields[i])] = string(fields[i+1])
		}
		if last["user"] != client.User || last["database"] != client.Database && (last["database"] != "" || client.Database != client.User) {
			t.Fatalf("%q was read as %+v", request.packet, client)
		}
	})
}
