package proxy

import (
	"context"
	"slices"
	"sync"
	"time"
)

// While others wait for a place, a login keeps its own only so long without progress.
const (
	// slowAnswer is for a client that leaves a challenge unanswered. It is refused.
	slowAnswer = 2 * time.Second
	// slowServer is for one that the server keeps waiting, as on a locked database.
	// It goes on, uncounted. The server does not tell us yet that its password was right.
	slowServer = 500 * time.Millisecond
)

// loginGate bounds the logins under way at the server. Each takes one of its
// max_connections before any password is checked, so clients that never answer
// could otherwise shut everyone out.
type loginGate struct {
	mu     sync.Mutex
	inside []*login
	// waiting is served newest first, so a client that arrives behind a crowd of
	// stalled ones waits for one place, not for the whole crowd.
	waiting []loginWaiter
}

type loginWaiter struct {
	login *login
	ready chan struct{}
}

// enter waits for a place. The caller must leave even if it fails.
func (g *loginGate) enter(l *login) error {
	g.mu.Lock()
	if len(g.inside) < l.config.Limits.Logins {
		g.inside = append(g.inside, l)
		g.mu.Unlock()
		return nil
	}
	ready := make(chan struct{})
	g.waiting = append(g.waiting, loginWaiter{l, ready})
	g.mu.Unlock()

	ticker := time.NewTicker(slowServer / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ready:
			return nil
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		case <-ticker.C:
			g.freePlace()
		}
	}
}

func (g *loginGate) freePlace() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for place, l := range g.inside {
		switch turn := l.turn.Load(); {
		case turn == nil:
		case turn.ofClient && now()-turn.since > slowAnswer && l.turn.CompareAndSwap(turn, nil):
			l.abort(refusef(codeTooManyConnections, "the client left a password challenge unanswered while others waited to log in").
				withHint("Answer within " + slowAnswer.String() + ", or raise limits.logins."))
			return
		case !turn.ofClient && now()-turn.since > slowServer:
			g.passOn(place)
			return
		}
	}
}

func (g *loginGate) leave(l *login) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if place := slices.Index(g.inside, l); place >= 0 {
		g.passOn(place)
	} else {
		g.waiting = slices.DeleteFunc(g.waiting, func(w loginWaiter) bool { return w.login == l })
	}
}

func (g *loginGate) passOn(place int) {
	last := len(g.waiting) - 1
	if last < 0 {
		g.inside = slices.Delete(g.inside, place, place+1)
		return
	}
	g.inside[place] = g.waiting[last].login
	close(g.waiting[last].ready)
	g.waiting = slices.Delete(g.waiting, last, last+1)
}
