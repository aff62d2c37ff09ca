package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/throttle"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// maxWaitInTransaction bounds a wait whatever the rule says, because an open
// transaction keeps its locks, and keeps VACUUM from old rows.
const maxWaitInTransaction = time.Minute

var errWaitedTooLong = errors.New("the wait ran out")

// holdBackUnknown puts a statement that has never been timed under each budget that is
// used up. Otherwise a client could go on for ever by changing its aliases.
func (s *session) holdBackUnknown() {
	if len(s.decision.Overruns) == 0 || s.estimate.Source == timing.FromHistory || !s.estimate.Measure.Works() {
		return
	}
	for _, rule := range slices.Clone(s.decision.Overruns) {
		if rule.Budget.Time > 0 && s.guard.throttles.InDebt(s.throttleKey(rule)) {
			s.decision.Throttle(rule, "the budget is used up, and the statement has no history")
		}
	}
}

// throttle holds one execution back until its rules let it go, and returns the run for that execution.
func (s *session) throttle(bound *run) (*run, *proxy.Refusal) {
	r := *bound
	r.particular = new(*bound.particular)
	rule, waited, queued := r.throttles[0], time.Duration(0), false
	err := s.wire.Hold(bound, func(ctx context.Context) error {
		start := time.Now()
		defer func() { waited = time.Since(start) }()
		for _, rule = range r.throttles {
			slot, err := s.acquire(ctx, rule, r.terms.Expected, &queued)
			if err != nil {
				return err
			}
			r.slots = append(r.slots, slot)
		}
		return nil
	})
	e := r.eventBy(rule)
	if r.events = append(slices.Clip(r.events), e); queued || err != nil {
		e.Duration = waited
	} else {
		e.Message = "rule " + rule.Name + " let a statement run without waiting"
	}
	defer s.guard.Emit(e)
	if err == nil {
		return &r, nil
	}
	s.release(&r, 0)
	if errors.Is(err, errWaitedTooLong) {
		e.Message, e.Remedy = "rule "+rule.Name+" refused a statement that had waited too long", "Raise the rule's limits or max_wait."
		refusal := deny(e, proxy.CodeThrottled, "statement waited too long for its turn under policy rule %q", rule.Name)
		refusal.Hint = "Try again later."
		return &r, refusal
	}
	switch e.Message = "a statement queued by rule " + rule.Name; {
	case errors.Is(err, proxy.ErrCancelled):
		e.Message += " was cancelled"
	case errors.Is(err, proxy.ErrClientLeft):
		e.Message += " was dropped, because its client left"
	default:
		e.Message += " was dropped, because the server or pgmoat ended its connection"
	}
	return &r, deny(e, proxy.CodeCancelled, "canceling statement queued by policy rule %q due to user request", rule.Name)
}

// eventBy returns a new event about the run, in the name of one throttle.
func (p *particular) eventBy(rule *policy.Rule) *eventlog.Event {
	e, fresh := *p.about, eventlog.New(eventlog.QueryThrottled, "rule "+rule.Name+" throttled a statement")
	e.ID, e.Time, e.Message = fresh.ID, fresh.Time, fresh.Message
	if rule.Name != e.Rule {
		e.Rule, e.Reason = rule.Name, rule.Conditions()
		if e.Statement != nil {
			e.Statement = new(*e.Statement)
			e.Statement.Allow = ""
		}
	}
	return &e
}

func (s *session) acquire(ctx context.Context, rule *policy.Rule, expected time.Duration, queued *bool) (*throttle.Slot, error) {
	patience := rule.MaxWait
	if s.wire.InTransaction() {
		patience = min(patience, maxWaitInTransaction)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errWaitedTooLong)
	defer cancel()
	if rule.Fleet {
		s.wire.StepAside() // even a free slot is a round trip away
	}
	return s.guard.throttles.Acquire(ctx, throttle.Request{
		Key: s.throttleKey(rule), Limits: rule.Limits, Expected: expected,
		Owner: s.client.User + "\x00" + s.client.Address.Addr().String(),
		Queued: func() {
			s.wire.StepAside()
			if *queued = true; patience > 0 {
				s.wire.Queued(fmt.Sprintf("statement queued by policy rule %q, for at most %s", rule.Name, patience))
			}
		},
		Blocking: func() bool { return s.wire.Tend() },
	})
}

func (s *session) throttleKey(rule *policy.Rule) throttle.Key {
	key := throttle.Key{Rule: rule.Name}
	switch rule.Per {
	case policy.PerUser:
		key.For = s.client.User
	case policy.PerDatabase:
		key.For = s.client.Database
	case policy.PerAddress:
		key.For = s.client.Address.Addr().String()
	case policy.PerRule:
	}
	return key
}

// nextOverrun returns the lowest threshold of the rules above the time given, or 0.
func nextOverrun(rules []*policy.Rule, after time.Duration) (next time.Duration) {
	for _, rule := range rules {
		if rule.MinPredictedTime > after {
			next = lowest(next, rule.MinPredictedTime)
		}
	}
	return next
}

// Overran gives a statement that has proved slow a slot, so that others queue behind it.
func (s *session) Overran(running proxy.Run, at time.Duration) (release func(), next time.Duration) {
	r := runOf(running)
	var slots []*throttle.Slot
	for _, rule := range r.overruns {
		if rule.MinPredictedTime == at {
			slots = append(slots, s.guard.throttles.Occupy(s.throttleKey(rule), rule.Limits))
		}
	}
	return func() {
		for _, slot := range slots {
			slot.Release(0) // its time is charged at its end
		}
	}, nextOverrun(r.overruns, at)
}

// release gives back a run's slots, and charges its time.
func (s *session) release(r *run, took time.Duration) {
	if r.particular != nil {
		for _, slot := range r.slots {
			slot.Release(took)
		}
	}
	for _, rule := range r.overruns {
		if took > rule.MinPredictedTime && rule.Budget.Time > 0 {
			s.guard.throttles.Charge(s.throttleKey(rule), rule.Limits, took)
		}
	}
}
