// Package throttle makes statements wait for a share of the database: a slot
// among those running, a turn at a rate, or a balance of database time.
// The entry point is [Throttles.Acquire].
package throttle

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/policy"
)

// Key names one set of limits: a rule, and the user, database or address that
// it counts for, if it counts for each.
type Key struct{ Rule, For string }

// Request is one statement's claim.
type Request struct {
	Key    Key
	Limits policy.Limits
	// Owner is who asks. Waiting owners take turns, so that one with many
	// connections cannot starve one with few.
	Owner string
	// Expected is set aside from the budget until the real time is known.
	Expected time.Duration
	// Queued, if not nil, is called once if the statement has to wait.
	Queued func()
	// Blocking, if not nil, is called every tendInterval while it waits. Once it
	// reports that others wait for this statement, concurrency holds it back no longer.
	Blocking func() bool
}

const tendInterval = 200 * time.Millisecond

// Throttles holds the state of every key. It outlives a reload: each request
// brings its limits, so running statements still count under the new ones.
type Throttles struct {
	fleet *Fleet

	mu      sync.Mutex
	gates   map[Key]*gate
	sweepAt int
}

// New returns throttles that share caps through fleet, which may be nil.
func New(fleet *Fleet) *Throttles {
	return &Throttles{fleet: fleet, gates: map[Key]*gate{}}
}

// gate is the state of one key.
type gate struct {
	limits       policy.Limits
	running      int
	rate, budget bucket
	// queue is in order of round. An owner's n-th waiter is in the n-th round to come.
	queue []*waiter
	round uint64
	timer *time.Timer
}

type waiter struct {
	owner    string
	round    uint64
	expected time.Duration
	urgent   bool
	admitted chan struct{}
}

// Slot is a statement's leave to run.
type Slot struct {
	throttles *Throttles
	gate      *gate
	expected  time.Duration
	shared    *fleetSlot
}

// Acquire waits until the statement may run, or returns the cause of ctx's end.
func (t *Throttles) Acquire(ctx context.Context, r Request) (*Slot, error) {
	w := &waiter{owner: r.Owner, expected: r.Expected, admitted: make(chan struct{})}
	t.mu.Lock()
	g := t.gateFor(r.Key, r.Limits)
	g.enqueue(w)
	t.admit(g)
	t.mu.Unlock()

	slot, waiting := &Slot{throttles: t, gate: g, expected: r.Expected}, &wait{Request: r}
	for admitted := false; !admitted; {
		var err error
		if admitted, err = waiting.until(ctx, w.admitted, tendInterval); err != nil {
			if !t.withdraw(g, w) {
				slot.Release(0)
			}
			return nil, err
		}
		if waiting.blocking {
			t.hurry(g, w)
		}
	}
	if r.Limits.Fleet && t.fleet != nil {
		var err error
		if slot.shared, err = t.fleet.acquire(ctx, waiting); err != nil {
			slot.Release(0)
			return nil, err
		}
	}
	return slot, nil
}

// wait is a request's time in the queues.
type wait struct {
	Request
	tendedAt time.Time
	blocking bool
}

// until waits for ready, but for no longer than limit.
func (w *wait) until(ctx context.Context, ready <-chan struct{}, limit time.Duration) (isReady bool, err error) {
	select {
	case <-ready:
		return true, nil
	default:
	}
	if w.tendedAt.IsZero() {
		if w.tendedAt = time.Now(); w.Queued != nil {
			w.Queued()
		}
	}
	select {
	case <-ready:
		return true, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	case <-time.After(limit):
	}
	if w.Blocking != nil && time.Since(w.tendedAt) >= tendInterval {
		w.blocking, w.tendedAt = w.Blocking() || w.blocking, time.Now()
	}
	return false, nil
}

// hurry puts a waiter first, and over the limit on concurrency.
func (t *Throttles) hurry(g *gate, w *waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if place := slices.Index(g.queue, w); place >= 0 && !w.urgent {
		w.urgent, w.round = true, g.round
		g.queue = slices.Insert(slices.Delete(g.queue, place, place+1), 0, w)
		t.admit(g)
	}
}

// Occupy takes a slot, free or not, for a statement that is running already.
func (t *Throttles) Occupy(key Key, limits policy.Limits) *Slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.gateFor(key, limits)
	g.running++
	return &Slot{throttles: t, gate: g}
}

// InDebt reports whether a budget is used up.
func (t *Throttles) InDebt(key Key) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.gates[key]
	return g != nil && g.budget.until(anyTime) > 0
}

// Release gives the slot back, and charges the time that the statement took.
// It does not wait for anything.
func (s *Slot) Release(took time.Duration) {
	if s.shared != nil {
		s.throttles.fleet.release(s.shared)
	}
	s.throttles.mu.Lock()
	defer s.throttles.mu.Unlock()
	s.gate.running--
	s.gate.budget.take((took - s.expected).Seconds())
	s.throttles.admit(s.gate)
}

// Charge takes time from a budget for a statement that ran without a slot.
func (t *Throttles) Charge(key Key, limits policy.Limits, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.gateFor(key, limits).budget.take(took.Seconds())
}

func (t *Throttles) gateFor(key Key, limits policy.Limits) *gate {
	g := t.gates[key]
	if g == nil {
		if len(t.gates) >= t.sweepAt {
			t.sweep()
		}
		g = &gate{}
		t.gates[key] = g
	}
	g.configure(limits)
	return g
}

func (g *gate) configure(limits policy.Limits) {
	g.limits = limits
	g.rate.configure(limits.Rate.Count, limits.Rate.Period, 1)
	g.budget.configure(limits.Budget.Time.Seconds(), limits.Budget.Period, 0)
}

// Configure puts the statements that are waiting under a new policy's limits, or none.
func (t *Throttles) Configure(p *policy.Policy) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, g := range t.gates {
		var limits policy.Limits
		if rule := p.Rule(key.Rule); rule != nil && rule.Mode == policy.Enforce && p.Mode == policy.Enforce {
			limits = rule.Limits
		}
		g.configure(limits)
		t.admit(g)
	}
}

// sweep forgets the keys that a new gate would stand for just as well.
func (t *Throttles) sweep() {
	for key, g := range t.gates {
		if g.running == 0 && len(g.queue) == 0 && g.rate.full() && g.budget.full() {
			delete(t.gates, key)
		}
	}
	t.sweepAt = 2*len(t.gates) + 64
}

func (g *gate) enqueue(w *waiter) {
	w.round = g.round + 1
	for _, earlier := range slices.Backward(g.queue) {
		if earlier.owner == w.owner {
			w.round = earlier.round + 1
			break
		}
	}
	place, _ := slices.BinarySearchFunc(g.queue, w.round+1, func(other *waiter, round uint64) int {
		return cmp.Compare(other.round, round)
	})
	g.queue = slices.Insert(g.queue, place, w)
}

// withdraw reports false if the waiter has been admitted meanwhile.
func (t *Throttles) withdraw(g *gate, w *waiter) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	place := slices.Index(g.queue, w)
	if place >= 0 {
		g.queue = slices.Delete(g.queue, place, place+1)
	}
	return place >= 0
}

// anyTime is the balance on which a statement may start, and run a budget into debt.
const anyTime = 1e-6

// admit lets waiters go while the limits allow. The caller holds t.mu.
func (t *Throttles) admit(g *gate) {
	if g.timer != nil {
		g.timer.Stop()
	}
	for len(g.queue) > 0 && (g.limits.Concurrency == 0 || g.running < g.limits.Concurrency || g.queue[0].urgent) {
		if delay := max(g.rate.until(1), g.budget.until(anyTime)); delay > 0 {
			g.timer = time.AfterFunc(delay, func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				t.admit(g)
			})
			return
		}
		w := g.queue[0]
		g.queue = slices.Delete(g.queue, 0, 1)
		g.running++
		g.round = w.round
		g.rate.take(1)
		g.budget.take(w.expected.Seconds())
		close(w.admitted)
	}
}

// Load is how busy one rule is, over all that it counts for.
type Load struct{ Running, Waiting int }

// Loads returns the load of each rule that has been used.
func (t *Throttles) Loads() map[string]Load {
	t.mu.Lock()
	defer t.mu.Unlock()
	loads := map[string]Load{}
	for key, g := range t.gates {
		load := loads[key.Rule]
		loads[key.Rule] = Load{load.Running + g.running, load.Waiting + len(g.queue)}
	}
	return loads
}
