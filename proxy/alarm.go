package proxy

import "time"

const (
	// A statement may catch a cancel, or be somewhere that it cannot take one.
	cancelAttempts = 3
	cancelPatience = time.Second
	// drainTime is how long a run over its limits may go on unseen. Most end
	// sooner than a cancel request would arrive.
	drainTime = 50 * time.Millisecond
)

// alarm enforces timeouts and reports overruns. A run's time counts from the
// server's last progress, which is the start of the run or of a few quick ones
// before it. Most runs end long before their time, so one timer is left running,
// and is put forward when it rings early. It is guarded by the ledger.
type alarm struct {
	conn  *conn
	timer *time.Timer
	// at is 0 while the timer is not running.
	at time.Duration

	// progressAt is when the server last finished some work, and stalledBefore how
	// long the client had stalled us by then. progress counts those times.
	progressAt, stalledBefore time.Duration
	progress                  uint64
	// These three are about the work since then. overrun is 0 before the first, and -1 after the last.
	cancels  int
	overrun  time.Duration
	releases []func()

	// cancelling is set until the server has acted on a cancel request.
	cancelling bool
	// blamed is the run that a cancel was sent for.
	blamed binding
}

// setWithin makes the timer ring no later than delay after from.
func (a *alarm) setWithin(from, delay time.Duration) {
	switch at := from + delay; {
	case a.timer == nil:
		a.at, a.timer = at, time.AfterFunc(at-now(), a.ring)
	case a.at == 0 || at < a.at:
		a.at = at
		a.timer.Reset(at - now())
	}
}

// advance notes progress, and returns what the work before it has to release.
func (a *alarm) advance(at, stalled time.Duration) (releases []func()) {
	a.progress++
	releases, a.releases = a.releases, nil
	a.progressAt, a.stalledBefore, a.cancels, a.overrun = at, stalled, 0, 0
	return releases
}

func (a *alarm) ring() {
	c, l := a.conn, &a.conn.ledger
	defer c.survivePanic()
	l.Lock()
	a.at = 0
	act, progress := a.due(), a.progress
	l.Unlock()
	if act != nil {
		act(progress)
	}
}

// due returns what must be done now, with the ledger unlocked, or sets the timer again.
func (a *alarm) due() func(progress uint64) {
	l, at := &a.conn.ledger, now()
	// A later run cannot be due sooner than its own time from now.
	for i := range l.owing() {
		if later := l.next(i).timed.run; later != nil {
			a.setWithin(at, later.Terms().alarm())
		}
	}
	running := l.running()
	switch {
	case running == nil || a.cancelling:
		return nil
	case l.stopped != nil && !l.failed && !running.ours && running.kind != msgSync:
		return a.beginCancel(binding{}, l.stopped)
	case running.timed.run == nil:
		return nil
	}
	run, terms := running.timed.run, running.timed.run.Terms()
	elapsed := at - max(running.sentAt, a.progressAt) - (a.conn.client.socket.timeStalled() - a.stalledBefore)
	if overrun := max(a.overrun, terms.Overrun); a.overrun >= 0 && overrun > 0 {
		if elapsed >= overrun {
			a.overrun = -1
			return func(progress uint64) { a.reportOverrun(run, overrun, progress) }
		}
		a.setWithin(at, overrun-elapsed)
	}
	if terms.Timeout == 0 {
		return nil
	}
	if left := terms.Timeout + time.Duration(a.cancels)*cancelPatience - elapsed; left > 0 {
		a.setWithin(at, left)
		return nil
	}
	return a.beginCancel(running.timed, nil)
}

func (a *alarm) reportOverrun(run Run, at time.Duration, progress uint64) {
	l := &a.conn.ledger
	release, next := a.conn.session.Overran(run, at)
	l.Lock()
	ended := a.progress != progress
	if !ended {
		if a.releases = append(a.releases, release); next > 0 {
			a.overrun = next
		}
		a.setWithin(now(), 0)
	}
	l.Unlock()
	if ended {
		release()
	}
}

// beginCancel is for a run that has timed out, or for one that has been stopped already.
func (a *alarm) beginCancel(timedOut binding, stopped *Refusal) func(uint64) {
	a.cancels++
	c, giveUp := a.conn, a.cancels > cancelAttempts
	a.cancelling, a.blamed = true, timedOut
	return func(uint64) {
		// A request that failed may still arrive, and hit whatever runs then.
		if giveUp || c.cancelOnServer(c.ctx, c.cancelKey) != nil {
			if stopped == nil {
				stopped = c.session.Stop(timedOut.run, timedOut.statement, Unstoppable)
			}
			c.abort(stopped)
			return
		}
		c.ledger.Lock()
		defer c.ledger.Unlock()
		a.cancelling = false
		a.setWithin(now(), cancelPatience)
		c.ledger.signal()
	}
}
