package profile

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"
)

const (
	// A connection is short if it lasts less than shortLife. A client's connections
	// are short if a statement has come on shortTurns of them, one after another.
	shortLife, shortTurns = 30 * time.Second, 8
	// recently is how long after its last run an address still runs a statement.
	recently = 10 * time.Minute
)

// senders remembers which statements come from addresses whose connections are
// too short to tell. Its tables have a fixed size: a collision only loses evidence.
type senders struct {
	mu        sync.Mutex
	addresses [1 << 10]address
	visits    [1 << 15]visit
}

type address struct {
	tag uint32
	// turn rises when a connection opens after a short one has closed. A pool's restart is one turn.
	turn   uint16
	closed bool
}

type visit struct {
	tag, at     uint32
	turn, turns uint16
}

func (c *Client) hash(k key) uint64 {
	return maphash.Comparable(seed, struct {
		roleName
		netip.Addr
		key
	}{c.name, c.address, k})
}

// address needs the lock.
func (s *senders) address(c *Client) *address {
	hash := c.hash(key{})
	a := &s.addresses[hash%uint64(len(s.addresses))]
	if tag := uint32(hash >> 32); a.tag != tag {
		*a = address{tag: tag}
	}
	return a
}

func (s *senders) open(c *Client) (turn uint16) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.address(c)
	if a.closed {
		a.turn, a.closed = max(a.turn+1, 1), false
	}
	return a.turn
}

func (s *senders) close(c *Client) {
	short := c.now().Sub(c.opened) < shortLife
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.address(c); short {
		a.closed = true
	} else {
		a.turn, a.closed = 0, false
	}
}

// visit notes a connection's first run of a statement.
func (s *senders) visit(c *Client, k key) {
	if c.turn == 0 {
		return
	}
	hash, now := c.hash(k), uint32(c.now().Unix())
	s.mu.Lock()
	defer s.mu.Unlock()
	v := &s.visits[hash%uint64(len(s.visits))]
	if tag := uint32(hash >> 32); v.tag != tag {
		*v = visit{tag: tag}
	}
	if v.at = now; v.turn != c.turn {
		v.turn, v.turns = c.turn, min(v.turns+1, shortTurns)
	}
}

// stillRuns reports whether a client's connections are short, and its address has lately run one of some statements.
func (s *senders) stillRuns(c *Client, family []*statement) bool {
	turns, lately := 0, uint32(c.now().Add(-recently).Unix())
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, member := range family {
		hash := c.hash(member.key)
		if v := s.visits[hash%uint64(len(s.visits))]; v.tag == uint32(hash>>32) && v.at >= lately {
			turns += int(v.turns)
		}
	}
	return c.turn >= shortTurns && turns >= shortTurns
}
