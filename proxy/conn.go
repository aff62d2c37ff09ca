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

// conn is a client and its server connection, and owns their lifetime. After
// login a [frontend] and a [backend] run it, at times in two goroutines at once.
// They share only the [ledger].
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
	arrival   *list.Element
	admitted  bool
	cancelKey []byte

	ledger ledger
	memory memory

	// toClient is held to write to the client, and guards midMessage.
	toClient   sync.Mutex
	midMessage bool

	// wanted is set when the frontend has work to do without input.
	wanted atomic.Bool
	// stopReason tells the backend why the server is about to close.
	stopReason atomic.Pointer[error]
	serverLost atomic.Bool
}

func newConn(owner *Server, client *link) *conn {
	c := &conn{owner: owner, config: owner.config.Load(), client: client}
	c.ctx, c.abort = context.WithCancelCause(context.Background())
	c.info = Client{ID: owner.nextID.Add(1), Address: addressOf(client.RemoteAddr())}
	c.memory.all, c.memory.limit = &owner.buffered, c.config.Limits.BufferedBytes
	l := &c.ledger
	l.status, l.atReady, l.progress, l.alarm.conn = statusIdle, true, make(chan struct{}, 1), c
	for _, n := range []*names{&l.statements, &l.portals} {
		n.memory, n.unnamed.in = &c.memory, n
	}
	return c
}

func (c *conn) serve() {
	defer c.close()
	defer c.survivePanic()
	// A write that is stuck must not keep a failed connection open.
	context.AfterFunc(c.ctx, func() { c.client.stopWriting(farewellTime) })
	if err := logIn(c); err != nil {
		c.abort(err)
		return
	}
	defer watchForSilence(c.server.socket.fd, c.config.Upstream.Timeout)()
	front, back := &frontend{conn: c, done: make(chan error, 1)}, &backend{conn: c, done: make(chan struct{})}
	c.session = c.owner.inspector.Open(&c.info, front)
	defer c.session.Close()
	defer func() { back.abandon(front.unsent()) }()
	c.relay(front, back)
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
func (c *conn) relay(front *frontend, back *backend) {
	context.AfterFunc(c.ctx, func() {
		c.client.stopReading()
		c.server.stopReading()
		c.server.stopWriting(0)
	})
	c.server.startPump(back)
	defer func() { <-back.done }()
	defer c.survivePanic()

	c.client.startPump(front)
	err := <-front.done
	if c.ctx.Err() == nil {
		front.finishOwed(err)
	}
	if c.abort(err); !front.terminated && c.ledger.busy() {
		front.cancelAbandoned()
	}
}

// wakeFrontend has it look at the ledger, although the client may have sent nothing.
func (c *conn) wakeFrontend() {
	c.wanted.Store(true)
	c.client.wake()
}

// close tells the client why, if there is a reason and it can be told.
func (c *conn) close() {
	c.abort(errServed)
	if c.server != nil {
		c.server.close()
	}
	c.memory.release()
	c.owner.forget(c)
	_ = c.client.socket.uncork() // a backend that failed may have left its last replies
	if refusal, ok := errors.AsType[*Refusal](context.Cause(c.ctx)); ok {
		if refusal.Fatal = true; refusal.EventID == "" && refusal.Code != codeShutdown && !errors.Is(refusal.Cause, errServed) {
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
