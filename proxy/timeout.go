package proxy

import "time"

const (
	// A statement may catch a cancel, or be somewhere that it cannot take one.
	cancelAttempts = 3
	cancelPatience = time.Second
)

// alarm enforces timeouts. Most runs end long before theirs, so one timer is
// left running from run to run and put forward when it rings early. It is
// guarded by conn.mu.
type alarm struct {
	timer *time.Timer
	// at is 0 while the timer is not running.
	at    time.Duration
	timed *fence
}

// startTimeout is called, with c.mu held, as a run is sent.
func (c *conn) startTimeout(run *owed) {
	if f := run.fence; f != nil && f.timeout > 0 {
		f.deadline, f.note, c.alarm.timed = run.sentAt+f.timeout, run.note, f
		c.setAlarm(f.deadline)
	}
}

func (c *conn) setAlarm(at time.Duration) {
	switch a := &c.alarm; {
	case a.timer == nil:
		a.at, a.timer = at, time.AfterFunc(at-now(), c.ring)
	case a.at == 0 || at < a.at:
		a.at = at
		a.timer.Reset(at - now())
	}
}

func (c *conn) ring() {
	defer c.survivePanic()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alarm.at = 0
	f := c.alarm.timed
	switch {
	case f.finished || f.cancelling:
		return
	case now() < f.deadline:
		c.setAlarm(f.deadline)
		return
	}
	// A request that failed may still arrive, and hit whatever runs then.
	if f.cancels++; f.cancels > cancelAttempts || !c.cancelUnlocked(f) {
		c.abort(c.session.TimedOut(f.note, true))
		return
	}
	if f.cancelling = false; !f.finished {
		f.deadline = now() + cancelPatience
		c.setAlarm(f.deadline)
	}
	c.signal()
}

// cancelUnlocked releases c.mu while it cancels the fenced run.
func (c *conn) cancelUnlocked(f *fence) bool {
	f.cancelling = true
	c.mu.Unlock()
	defer c.mu.Lock()
	return c.cancelOnServer(c.ctx, c.cancelKey) == nil
}
