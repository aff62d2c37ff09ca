package clientsuite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

// A record is one line of a corpus file.
type record struct {
	Client   string `json:"client"`
	User     string `json:"user"`
	Database string `json:"database"`
	SQL      string `json:"sql"`
}

// A recorder relays connections and writes down every Query and Parse. It is
// apart from the firewall, so that the corpus does not depend on the model
// that it trains.
type recorder struct {
	client   string
	upstream string

	mu    sync.Mutex
	out   *json.Encoder
	count int
	err   error
}

// Record runs the client as [Client.Exercise] does, writes its statements to
// out as JSON Lines, and returns their number.
func (c Client) Record(ctx context.Context, server *pgtest.Server, out io.Writer) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	r := &recorder{client: c.Name, upstream: server.Addr, out: json.NewEncoder(out)}
	r.out.SetEscapeHTML(false)

	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { r.relay(ctx, conn) })
		}
	})
	err = errors.Join(c.Exercise(ctx, server, listener.Addr().String()), listener.Close())
	relays.Wait()
	if err == nil && r.count == 0 {
		err = fmt.Errorf("client %s sent no statement", c.Name)
	}
	return r.count, errors.Join(err, r.err)
}

func (r *recorder) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.upstream)
	if err != nil {
		r.fail(err)
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server) // the client reports a broken connection
		client.Close()
	}()

	// Bytes go to the server as they are read, so listening in changes nothing.
	err = r.listen(pgproto3.NewBackend(io.TeeReader(client, server), io.Discard))
	if _, hungUp := errors.AsType[*net.OpError](err); !hungUp && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		r.fail(fmt.Errorf("recording %s: %w", r.client, err))
	}
}

// listen reads a client's messages until the connection ends.
func (r *recorder) listen(messages *pgproto3.Backend) error {
	var startup *pgproto3.StartupMessage
	for startup == nil { // requests for encryption come first, and the server declines them
		message, err := messages.ReceiveStartupMessage()
		if err != nil {
			return err
		}
		startup, _ = message.(*pgproto3.StartupMessage)
	}
	line := record{Client: r.client, User: startup.Parameters["user"], Database: startup.Parameters["database"]}

	// In this state, a login message of any kind is read as plain bytes.
	if err := messages.SetAuthType(pgproto3.AuthTypeSASLContinue); err != nil {
		return err
	}
	for {
		message, err := messages.Receive()
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *pgproto3.Query:
			r.write(line, message.String)
		case *pgproto3.Parse:
			r.write(line, message.Query)
		}
	}
}

func (r *recorder) write(line record, sql string) {
	if line.SQL = sql; sql == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.count++
		r.err = r.out.Encode(line)
	}
}

func (r *recorder) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
	}
}
