package proxy

import (
	"context"
	"slices"
	"sync"
	"time"
)

// slowAnswer is how long a client may keep its place at the server, with a
// challenge unanswered, while others wait for one.
const slowAnswer = 2 * time.Second

// loginGate bounds the logins under way at the server. Each takes one of its
// max_connections before any password is checked, so clients that never answer
// could otherwise shut everyone out.
type loginGate struct {
	mu     sync.Mutex
	inside []*conn
	// waiting is served newest first, so a client that arrives behind a crowd of
	// stalled ones waits for one place, not for the whole crowd.
	waiting []loginWaiter
}

type loginWaiter struct {
	conn  *conn
	ready chan struct{}
}

// enter waits for a place. The caller must leave even if it fails.
func (g *loginGate) enter(ctx context.Context, c *conn) error {
	g.mu.Lock()
	if len(g.inside) < c.config.Limits.Logins {
		g.inside = append(g.inside, c)
		g.mu.Unlock()
		return nil
	}
	ready := make(chan struct{})
	g.waiting = append(g.waiting, loginWaiter{c, ready})
	g.mu.Unlock()

	ticker := time.NewTicker(slowAnswer / 8)
	defer ticker.Stop()
	for {
		select {
		case <-ready:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			g.evictSlowClient()
		}
	}
}

func (g *loginGate) evictSlowClient() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.inside {
		if since := c.challengedAt.Load(); since != 0 && now()-time.Duration(since) > slowAnswer && c.challengedAt.CompareAndSwap(since, 0) {
			c.abort(refusef(codeTooManyConnections, "the client left a password challenge unanswered while others waited to log in").
				withHint("Answer within " + slowAnswer.String() + ", or raise limits.logins."))
			return
		}
	}
}

func (g *loginGate) leave(c *conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	place := slices.Index(g.inside, c)
	switch last := len(g.waiting) - 1; {
	case place < 0:
		g.waiting = slices.DeleteFunc(g.waiting, func(w loginWaiter) bool { return w.conn == c })
	case last < 0:
		g.inside = slices.Delete(g.inside, place, place+1)
	default:
		g.inside[place] = g.waiting[last].conn
		close(g.waiting[last].ready)
		g.waiting = slices.Delete(g.waiting, last, last+1)
	}
}
