package profile

import (
	"net/netip"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const (
	// Past exactRuns, a statement's runs are sampled, so that its connections
	// share no write. A prime falls in step with no client's loop.
	exactRuns, sampleEvery = 1024, 61
	// maxRemembered bounds the statements that one connection is known to have run.
	maxRemembered = 2048
)

// Input is one text from a client.
type Input struct {
	Form    *Form
	SQL     []byte
	Dialect sqltext.Dialect
	// Idle is set for a text that is not about to run, as at a Parse. It counts as no run.
	Idle bool
}

// Client is one connection, for one goroutine at a time.
type Client struct {
	ran  map[key]*statement
	tick uint32

	profile *Profile
	name    roleName
	address netip.Addr
	now     func() time.Time
	opened  time.Time
	// turn counts the times that its address has replaced a short connection.
	turn     uint16
	supposed bool
}

// Open starts a connection, which must be closed.
func (p *Profile) Open(user, database string, address netip.Addr, now func() time.Time) *Client {
	c := &Client{profile: p, name: roleName{user, database}, address: address, now: now, opened: now()}
	c.turn = p.senders.open(c)
	return c
}

// Suppose returns a client that has run every usual statement of a role, for
// asking what would happen. It must not learn, and need not be closed.
func (p *Profile) Suppose(user, database string) *Client {
	return &Client{profile: p, name: roleName{user, database}, now: time.Now, supposed: true}
}

// Close ends a connection.
func (c *Client) Close() { c.profile.senders.close(c) }

// Resume takes back a Close that was only a guess.
func (c *Client) Resume() {
	if c.now().Sub(c.opened) >= shortLife {
		c.Close() // as a long connection, this time
	}
}

// Ran counts a run of a statement that the role is known to send. It reports
// false for any other, which is for [Client.Judge]. It allocates nothing once
// the connection has run the statement.
func (c *Client) Ran(in Input) bool {
	if c.supposed {
		return c.lookUp(in.Form.key) != nil
	}
	s := c.ran[in.Form.key]
	if s == nil || s.evicted.Load() {
		if s = c.lookUp(in.Form.key); s == nil {
			return false
		}
		c.remember(s)
	}
	if s.doubt != nil && s.doubt.returns(s, c) {
		c.profile.forget(c.name, s)
		return false
	}
	c.count(s, &in)
	return true
}

func (c *Client) lookUp(k key) *statement {
	c.profile.mu.RLock()
	defer c.profile.mu.RUnlock()
	if s := c.profile.roles[c.name].find(k); s != nil && s.standing != suspect {
		return s
	}
	return nil
}

func (r *role) find(k key) *statement {
	if r == nil {
		return nil
	}
	return r.statements[k]
}

func (c *Client) remember(s *statement) {
	if c.ran == nil {
		c.ran = map[key]*statement{}
	}
	if len(c.ran) >= maxRemembered {
		if s.runs.Load()+1 < UsualRuns {
			return
		}
		const drawn = 8
		least, n := s, 0
		for _, other := range c.ran {
			if least == s || other.evicted.Load() || !least.evicted.Load() && other.runs.Load() < least.runs.Load() {
				least = other
			}
			if n++; n == drawn {
				break
			}
		}
		delete(c.ran, least.key)
	}
	c.ran[s.key] = s
	c.profile.senders.visit(c, s.key)
}

func (c *Client) count(s *statement, in *Input) {
	if in.Idle {
		return
	}
	step := uint64(1)
	if s.watched.Load() {
		s.watched.Store(false)
	} else if s.runs.Load() >= exactRuns {
		if c.tick++; c.tick%sampleEvery != 0 {
			return
		}
		step = sampleEvery
	}
	s.last.Store(c.now().Unix())
	s.sample(in)
	if s.runs.Add(step) == UsualRuns {
		p := c.profile
		p.mu.Lock()
		defer p.mu.Unlock()
		if !s.evicted.Load() && s.standing != suspect {
			p.role(c.name).list(s)
		}
	}
}

func (p *Profile) forget(name roleName, s *statement) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.roles[name]; !s.evicted.Load() {
		p.remove(r, s)
		r.dropEvicted()
	}
}
