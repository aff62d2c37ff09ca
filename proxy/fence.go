package proxy

import "time"

// fence marks a run that later messages wait for: a cancel must not reach them,
// COPY would swallow them, or it changes what their names mean. It is guarded by conn.mu.
type fence struct {
	names []NameChange

	timeout, deadline time.Duration
	note              any
	cancels           int
	// cancelling is set until the server has acted on a cancel request.
	cancelling bool

	mayCopy                    bool
	copiesStarted, copiesEnded int
	failed, finished           bool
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
