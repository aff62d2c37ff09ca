package proxy

import "time"

const (
	// A statement may catch a cancel, or be somewhere that it cannot take one.
	cancelAttempts = 3
	cancelPatience = time.Second
)

// fence marks a run that later messages wait for: a cancel must not reach them,
// COPY would swallow them, or it changes what their names mean. It is guarded by conn.mu.
type fence struct {
	names []NameChange

	timeout time.Duration
	timer   *time.Timer
	expired bool
	// cancelling is set until the server has acted on a cancel request.
	cancelling bool

	copiesStarted, copiesEnded int
	failed, finished           bool
}

func (f *fence) finish() {
	f.finished = true
	if f.timer != nil {
		f.timer.Stop()
	}
}

// copying reports whether the server is waiting for the client's COPY data.
func (f *fence) copying() bool {
	return f.copiesStarted > f.copiesEnded && !f.failed && !f.finished
}

func (c *conn) endCopy() {
	if c.lastFence != nil {
		c.mu.Lock()
		c.lastFence.copiesEnded++
		c.mu.Unlock()
	}
}

// passFence waits until the fenced run is over, or wants COPY data.
func (c *conn) passFence() (copying bool, err error) {
	if err := c.send(); err != nil {
		return false, err
	}
	f := c.lastFence
	err = c.awaitServer(func() bool {
		copying = f.copying()
		return copying || f.finished && !f.cancelling
	})
	if !copying {
		c.lastFence = nil
	}
	return copying, err
}

// startTimer is called, with c.mu held, as a run is sent.
func (c *conn) startTimer(f *fence, note any) {
	if f.timeout <= 0 {
		return
	}
	attempts := 0
	f.timer = time.AfterFunc(f.timeout, func() {
		defer c.survivePanic()
		c.mu.Lock()
		defer c.mu.Unlock()
		if f.finished {
			return
		}
		f.expired = true
		// A request that failed may still arrive, and hit whatever runs then.
		if attempts++; attempts > cancelAttempts || !c.cancelUnlocked(f) {
			c.abort(c.session.TimedOut(note, true))
			return
		}
		if !f.finished {
			f.timer.Reset(cancelPatience)
		}
		f.cancelling = false
		c.signal()
	})
}

// cancelUnlocked releases c.mu while it cancels the fenced run.
func (c *conn) cancelUnlocked(f *fence) bool {
	f.cancelling = true
	c.mu.Unlock()
	defer c.mu.Lock()
	return c.cancelOnServer(c.ctx, c.cancelKey) == nil
}
