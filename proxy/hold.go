package proxy

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// hangUpCheck is how often a client that is not being read is checked for having left.
const hangUpCheck = 100 * time.Millisecond

var errClientLeft = errors.New("the client left")

// awaitServer asks for the answers to all that has been sent, and waits until
// done, which is called with c.mu held.
func (c *conn) awaitServer(done func() bool) error {
	c.mu.Lock()
	unflushed := !done() && c.owing() > 0 && !c.next(c.owing()-1).endsBatch()
	c.mu.Unlock()
	if unflushed {
		if err := c.writeToServer(flushMessage); err != nil {
			return err
		}
	}
	var check <-chan time.Time
	for {
		c.mu.Lock()
		c.waiting = !done()
		waiting := c.waiting
		c.mu.Unlock()
		if !waiting {
			return nil
		}
		if check == nil {
			c.StepAside()
			check = time.Tick(lingerTime)
		}
		select {
		case <-c.progress:
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		case <-check:
			if c.client.socket.hungUp() {
				return errClientLeft
			}
		}
	}
}

// settleEarlier waits for the answers to all that precedes the current statement.
func (c *conn) settleEarlier() error {
	if err := c.sendToMark(); err != nil {
		return err
	}
	return c.awaitServer(func() bool { return c.owing() == 0 })
}

// fail notes an error that must end the connection once the session returns.
func (c *conn) fail(err error) {
	if c.fault == nil {
		c.fault = err
	}
}

// Hold implements [Wire].
func (c *conn) Hold(wait func(context.Context) error) error {
	if c.fail(c.settleEarlier()); c.fault != nil {
		return c.fault
	}
	c.mu.Lock()
	skipping := c.skipping
	c.mu.Unlock()
	if skipping {
		return nil
	}
	return c.interruptibly(func(ctx context.Context, cancel context.CancelCauseFunc) error {
		var watch func()
		watch = func() {
			if ctx.Err() == nil && c.client.socket.hungUp() {
				cancel(errClientLeft)
			} else if ctx.Err() == nil {
				time.AfterFunc(hangUpCheck, watch)
			}
		}
		defer time.AfterFunc(hangUpCheck, watch).Stop()
		return wait(ctx)
	})
}

// interruptibly runs work while the server is not running the client's
// statement, so that a cancel request comes to us. It returns the cause of an
// interruption even if work succeeded.
func (c *conn) interruptibly(work func(context.Context, context.CancelCauseFunc) error) error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	c.mu.Lock()
	c.interrupt = cancel
	c.mu.Unlock()
	err := work(ctx, cancel)
	c.mu.Lock()
	c.interrupt = nil
	c.mu.Unlock()
	if cause := context.Cause(ctx); cause != nil {
		if err = cause; !errors.Is(cause, ErrCancelled) {
			c.fail(cause)
		}
	}
	return err
}

// StepAside implements [Wire].
func (c *conn) StepAside() { c.client.socket.stepAside() }

// willJudge steps aside once one read has brought more work than other
// connections should wait for: a long statement, or many short ones.
func (c *conn) willJudge(text []byte) {
	const perStatement, quick = 256, 8 << 10
	if c.effort += perStatement + len(text); c.effort > quick {
		c.StepAside()
	}
}

// Notice implements [Wire].
func (c *conn) Notice(message string) {
	c.tell(encode(nil, &pgproto3.NoticeResponse{Severity: "NOTICE", SeverityUnlocalized: "NOTICE", Code: "00000", Message: "pgmoat: " + message}))
}

// InTransaction implements [Wire].
func (c *conn) InTransaction() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status != statusIdle || c.unreported
}
