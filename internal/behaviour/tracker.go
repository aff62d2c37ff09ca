// Package behaviour follows what each role does from each address, in bounded
// memory, and reads the numbers that a statement writes. The entry points are
// [NewTracker] and [Amounts]. It is handed the time, and keeps no value.
package behaviour

import (
	"cmp"
	"container/list"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// maxIdle is how many clients are remembered while they have no connection.
// limits.connections bounds the others.
const maxIdle = 10_000

// Key is what counts as one client.
type Key struct {
	User    string     `json:"user"`
	Address netip.Addr `json:"address"`
}

// Alert is the start of an episode of odd behaviour.
type Alert struct {
	Oddity policy.Oddity
	// Client is the latest connection of the role from that address.
	Client *proxy.Client
	// What is a phrase for the event, and Figures its grounds.
	What, Figures string
}

// Tracker holds the clients. It may be used from many goroutines.
type Tracker struct {
	// now is the Unix time of the last Tick, so that no statement reads a clock.
	now     atomic.Int64
	watch   atomic.Pointer[policy.Watch]
	repeats repeatTable

	mu      sync.Mutex
	clients map[Key]*Client
	roles   map[string]*role
	// idle lists the clients without a connection, the longest gone first.
	idle list.List
}

// role is what a role's addresses have in common. Tracker.mu guards it.
type role struct {
	since   int64
	clients int
	hours   hours
	// habits holds when each shape was last repeated.
	habits map[[16]byte]int64
}

// NewTracker returns a tracker that knows nobody. [Tracker.Tick] moves its clock.
func NewTracker(now time.Time, watch policy.Watch) *Tracker {
	t := &Tracker{clients: map[Key]*Client{}, roles: map[string]*role{}}
	t.now.Store(now.Unix())
	t.Configure(watch)
	return t
}

// Configure changes the settings.
func (t *Tracker) Configure(watch policy.Watch) { t.watch.Store(&watch) }

// learned reports whether what was first seen at since has been watched for long enough.
func (t *Tracker) learned(since int64) bool {
	return time.Duration(t.now.Load()-since)*time.Second >= t.watch.Load().Learning
}

func (t *Tracker) alerts(oddity policy.Oddity) bool {
	return slices.Contains(t.watch.Load().Alerts, oddity)
}

// Open returns the client of a connection that has logged in. It must be closed.
func (t *Tracker) Open(connection *proxy.Client) *Client {
	key, now := Key{connection.User, connection.Address.Addr()}, t.now.Load()
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.clients[key]
	if c == nil {
		known := t.roles[key.User]
		if c = t.add(key, now); known != nil && t.learned(known.since) {
			c.newUntil = now + newFor
		}
	}
	if c.place != nil {
		t.idle.Remove(c.place)
	}
	c.place, c.latest = nil, connection
	if c.connections++; c.connections == 1 {
		c.refresh(now, c.conduct.Load().RateRatio)
	}
	return c
}

func (t *Tracker) add(key Key, since int64) *Client {
	r := t.roles[key.User]
	if r == nil {
		r = &role{since: since, habits: map[[16]byte]int64{}}
		t.roles[key.User] = r
	}
	r.clients++
	c := newClient(t, key, r, since)
	t.clients[key] = c
	return c
}

// Close ends one connection of the client.
func (c *Client) Close() {
	t := c.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.connections--; c.connections == 0 {
		t.rest(c)
	}
}

func (t *Tracker) rest(c *Client) {
	c.place = t.idle.PushBack(c)
	if t.idle.Len() <= maxIdle {
		return
	}
	gone, _ := t.idle.Remove(t.idle.Front()).(*Client)
	delete(t.clients, gone.key)
	if gone.role.clients--; gone.role.clients == 0 {
		delete(t.roles, gone.key.User)
	}
}

// Tick is called once a second. It returns the episodes that have begun.
func (t *Tracker) Tick(at time.Time) (alerts []Alert) {
	now := at.Unix()
	t.now.Store(now)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.clients {
		sent := c.sent.Swap(0)
		if sent == 0 && c.connections == 0 && now-c.lastActive > 2*burstSeconds {
			continue
		}
		if c.tick(now, sent); now-c.lastActive <= 1 {
			alerts = c.appendAlerts(alerts, now)
		}
	}
	return alerts
}

// Profile is what is known of a client.
type Profile struct {
	Key
	Connections int `json:"connections"`
	// Rate and Norm are statements a second. Norm is 0 until it has been learned.
	Rate         float64   `json:"rate"`
	Norm         float64   `json:"norm"`
	SyntaxErrors int       `json:"syntax_errors"`
	Suspicious   int       `json:"suspicious"`
	NewAddress   bool      `json:"new_address"`
	UnusualHour  bool      `json:"unusual_hour"`
	FirstSeen    time.Time `json:"first_seen"`
	LastSeen     time.Time `json:"last_seen"`
}

// Profiles returns up to n clients, the busiest and then the latest first.
func (t *Tracker) Profiles(n int) []Profile {
	t.mu.Lock()
	profiles := make([]Profile, 0, len(t.clients))
	for _, c := range t.clients {
		is := c.conduct.Load()
		p := Profile{
			Key: c.key, Connections: c.connections, Rate: c.rate(), SyntaxErrors: is.SyntaxErrors, Suspicious: is.Suspicious,
			NewAddress: t.now.Load() < c.newUntil, UnusualHour: is.UnusualHour && c.connections > 0,
			FirstSeen: time.Unix(c.since, 0).UTC(), LastSeen: time.Unix(max(c.since, c.lastActive), 0).UTC(),
		}
		if c.hasNorm() {
			p.Norm = c.norm
		}
		profiles = append(profiles, p)
	}
	t.mu.Unlock()
	slices.SortFunc(profiles, func(a, b Profile) int {
		return cmp.Or(cmp.Compare(b.Rate, a.Rate), b.LastSeen.Compare(a.LastSeen), cmp.Compare(a.User, b.User), a.Address.Compare(b.Address))
	})
	return profiles[:min(n, len(profiles))]
}
