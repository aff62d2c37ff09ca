package proxy

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	// farewellTime is how long a peer has to take our last message.
	farewellTime = time.Second
	// lingerTime is how long the server may go on with the statements of a client
	// that has vanished, before they are cancelled and again after.
	lingerTime = time.Second
)

// conn is a client and its server connection. After login two pumps run it, at
// times in two goroutines at once.
// The frontend reads the client, judges its messages and alone writes to the
// server. The backend reads the server, pairs each reply with the message that
// it answers, and writes to the client.
type conn struct {
	owner   *Server
	config  *Config
	info    Client
	session Session
	client  *link
	server  *link
	// ctx ends, with the first failure as its cause, when the connection must close.
	ctx   context.Context //nolint:containedctx // it is the connection's lifetime
	abort context.CancelCauseFunc

	// Set during login.
	arrival      *list.Element
	admitted     bool
	local        bool // the client is on loopback
	cancelKey    []byte
	challengedAt atomic.Int64 // when the client was sent a challenge that it has not answered

	frontend
	backend

	// mu guards what both pumps use. It is never held during I/O.
	mu sync.Mutex
	ledger
	prepared preparedNames
	settings serverSettings
	alarm    alarm
	// interrupt, while a statement is held, cancels it.
	interrupt context.CancelCauseFunc
	// progress wakes the frontend, if it waits, when the ledger changes.
	progress chan struct{}

	// toClient is held to write to the client, and guards midMessage.
	toClient   sync.Mutex
	midMessage bool

	// exchange is set while the server is answering our own questions.
	exchange atomic.Pointer[exchange]
	// charged is this connection's part of Server.buffered.
	charged atomic.Int64
}

func newConn(owner *Server, client *link) *conn {
	c := &conn{owner: owner, config: owner.config.Load(), client: client, progress: make(chan struct{}, 1)}
	c.ctx, c.abort = context.WithCancelCause(context.Background())
	c.info = Client{ID: owner.nextID.Add(1), Address: addressOf(client.RemoteAddr())}
	c.local = c.info.Address.Addr().IsLoopback()
	c.status = statusIdle
	return c
}

func (c *conn) serve() {
	defer c.close()
	defer c.survivePanic()
	// A write that is stuck must not keep a failed connection open.
	context.AfterFunc(c.ctx, func() { c.client.stopWriting(farewellTime) })
	if err := c.login(); err != nil {
		c.abort(err)
		return
	}
	c.session = c.owner.inspector.Open(&c.info, c)
	defer c.session.Close()
	defer c.abandonAll()
	c.relay()
}

// survivePanic keeps a bug that one connection meets from reaching the others.
func (c *conn) survivePanic() {
	if problem := recover(); problem != nil {
		c.panicked(problem)
	}
}

func (c *conn) panicked(problem any) {
	c.owner.log.Error("a connection met a bug in pgmoat: please report it", zap.Any("panic", problem), zap.Stack("stack"))
	c.abort(refusef(codeInternal, "internal error").withCause(fmt.Errorf("panic: %v", problem)))
}

// relay returns when both pumps have ended.
func (c *conn) relay() {
	context.AfterFunc(c.ctx, func() {
		c.client.stopReading()
		c.server.stopReading()
		c.server.stopWriting(0)
	})
	c.backendEnd, c.frontendEnd = make(chan struct{}), make(chan error, 1)
	c.server.startPump(fromServer{c})
	defer func() { <-c.backendEnd }()
	defer c.survivePanic()

	c.client.startPump(fromClient{c})
	err := <-c.frontendEnd
	if c.ctx.Err() == nil {
		c.finishOwed(err)
	}
	c.abort(err)
	if !c.terminated && c.serverBusy() {
		c.cancelAbandoned()
	}
}

// finishOwed lets the server answer what the client sent before it stopped.
func (c *conn) finishOwed(reason error) {
	c.stopReason.Store(&reason)
	if c.send() != nil || !c.serverBusy() && !errors.Is(reason, errServerWrite) {
		return
	}
	if c.terminated {
		<-c.ctx.Done()
		return
	}
	// No Sync is added: the server rolls back a batch that the client left open.
	c.server.closeWrite()
	if !c.endsWithin(lingerTime) {
		c.cancelAbandoned()
		c.endsWithin(lingerTime)
	}
}

func (c *conn) endsWithin(limit time.Duration) bool {
	select {
	case <-c.ctx.Done():
		return true
	case <-time.After(limit):
		return false
	}
}

// explainServerEnd turns the end of the backend's pump into the connection's.
func (c *conn) explainServerEnd(err error) error {
	_, refused := errors.AsType[*Refusal](err)
	switch reason := c.stopReason.Load(); {
	case c.sawFatal || errors.Is(err, errStopped):
		return errServed
	case reason != nil && !errors.Is(*reason, errServerWrite):
		return *reason
	case refused || errors.Is(err, errClientWrite):
		return err
	}
	c.serverLost.Store(true)
	return lostServer(err)
}

// close tells the client why, if there is a reason and it can be told.
func (c *conn) close() {
	c.abort(errServed)
	if c.server != nil {
		c.server.close()
	}
	c.owner.buffered.Add(-c.charged.Load())
	c.owner.forget(c)
	_ = c.client.socket.uncork() // a backend that failed may have left its last replies
	if refusal, ok := errors.AsType[*Refusal](context.Cause(c.ctx)); ok {
		if refusal.Fatal = true; refusal.EventID == "" && refusal.Code != codeShutdown {
			c.owner.inspector.Report(&c.info, refusal, nil)
		}
		c.client.stopWriting(farewellTime)
		c.tell(refusal.response("FATAL"))
	}
	c.client.close()
}

// tell sends the client a message of our own, unless one of the server's is half sent.
func (c *conn) tell(message []byte) {
	c.toClient.Lock()
	defer c.toClient.Unlock()
	if !c.midMessage {
		c.midMessage = c.client.write(message) != nil
	}
}

// charge counts bytes against the limit for all clients, or gives them back if negative.
func (c *conn) charge(bytes int) bool {
	if c.owner.buffered.Add(int64(bytes)) > c.config.Limits.BufferedBytes && bytes > 0 {
		c.owner.buffered.Add(-int64(bytes))
		return false
	}
	c.charged.Add(int64(bytes))
	return true
}
