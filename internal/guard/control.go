package guard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/throttle"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// maxWaitInTransaction bounds a wait whatever the rule says, because the client
// may hold a lock that the statement in the slot is waiting for.
const maxWaitInTransaction = time.Minute

var errWaitedTooLong = errors.New("the wait ran out")

// controlledRun is a run under a throttle, a timeout or a budget. Each execution
// of a portal gets a copy.
type controlledRun struct {
	measure any
	// throttles are in order of name, so that two clients never wait for each other's slot.
	throttles []*policy.Rule
	overruns  []*policy.Rule
	timedBy   *policy.Rule
	timeout   time.Duration
	expected  time.Duration
	begin     string
	// about is the event that those of its executions start from.
	about *eventlog.Event

	slots []*throttle.Slot
}

// control puts a run under the limits in the decision.
func (s *session) control(run *proxy.Run) {
	// Holding these back would only keep their locks for longer.
	if s.facts.Commands&^sqltext.TransactionControl == 0 && !s.facts.Unreadable {
		return
	}
	d := &s.decision
	if c := s.usualRuns[s.analysis]; c != nil && s.usual(run) && c.measure == run.Note && c.timedBy == d.TimeoutRule && c.timeout == d.Timeout && slices.Equal(c.overruns, d.Overruns) {
		run.Note, run.Timeout, run.Watch = c, c.timeout, true
		return
	}
	c := &controlledRun{overruns: slices.Clone(d.Overruns), timedBy: d.TimeoutRule, timeout: d.Timeout, expected: s.facts.Predicted, begin: s.begin()}
	c.measure = run.Note
	for _, match := range d.Matches {
		if match.Enforced && match.Rule.Action == policy.Throttle {
			c.throttles = append(c.throttles, match.Rule)
		}
	}
	slices.SortFunc(c.throttles, func(a, b *policy.Rule) int { return cmp.Compare(a.Name, b.Name) })
	if d.Action == policy.Throttle {
		c.about = s.event(eventlog.QueryThrottled, "throttled a statement", d.Strongest())
	} else if c.timedBy != nil {
		c.about = s.event(eventlog.QueryTimedOut, "", &policy.Match{Rule: c.timedBy, Enforced: true})
	}
	if s.usual(run) {
		if s.usualRuns == nil || len(s.usualRuns) >= maxUsualRuns {
			s.usualRuns = map[*analysis]*controlledRun{}
		}
		s.usualRuns[s.analysis] = c
	}
	run.Note, run.Timeout, run.Watch = c, c.timeout, true
}

// maxUsualRuns bounds the runs that a connection keeps for using again.
const maxUsualRuns = 16

// usual reports whether a run is of a fast statement that is only timed, and
// whose event would say the same each time. A rule's timeout covers nearly every
// statement, so these must cost next to nothing.
func (s *session) usual(run *proxy.Run) bool {
	_, fast := run.Note.(*timing.Record)
	return fast && s.decision.Action != policy.Throttle && !s.rules.Policy.Events.RawText &&
		len(s.source.sql) < largeText && !bytes.Contains(s.source.sql, []byte("/*"))
}

// eventBy returns a new event about the run, in the name of one rule.
func (c *controlledRun) eventBy(rule *policy.Rule, action eventlog.Action, what string) *eventlog.Event {
	e, fresh := *c.about, eventlog.New(action, "rule "+rule.Name+" "+what)
	e.ID, e.Time, e.Action, e.Message = fresh.ID, fresh.Time, fresh.Action, fresh.Message
	if rule.Name != e.Rule {
		statement := *e.Statement
		statement.Allow = ""
		e.Rule, e.Reason, e.Statement = rule.Name, rule.Conditions(), &statement
	}
	return &e
}

func (s *session) Start(run *proxy.Run) *proxy.Refusal {
	if _, usual := run.Note.(*timing.Record); usual {
		return nil
	}
	countFetch(run.Note, 1)
	if bound, controlled := run.Note.(*controlledRun); controlled && len(bound.throttles) > 0 {
		return s.throttle(run, *bound)
	}
	return nil
}

// throttle holds one execution back until its rules let it go.
func (s *session) throttle(run *proxy.Run, c controlledRun) *proxy.Refusal {
	run.Note = &c
	rule, waited, queued := c.throttles[0], time.Duration(0), false
	err := s.wire.Hold(func(ctx context.Context) error {
		start := time.Now()
		defer func() { waited = time.Since(start) }()
		for _, rule = range c.throttles {
			slot, err := s.acquire(ctx, rule, c.expected, &queued)
			if err != nil {
				return err
			}
			c.slots = append(c.slots, slot)
		}
		return nil
	})
	e := c.eventBy(rule, eventlog.QueryThrottled, "throttled a statement")
	if c.measure = (&followedRun{c.measure, e}); queued || err != nil {
		e.Duration = waited
	} else {
		e.Message = "rule " + rule.Name + " let a statement run without waiting"
	}
	defer s.guard.Emit(e)
	if err == nil {
		return nil
	}
	s.release(&c, proxy.Outcome{Result: proxy.Skipped})
	var refusal *proxy.Refusal
	if errors.Is(err, errWaitedTooLong) {
		e.Message, e.Remedy = "rule "+rule.Name+" refused a statement that had waited too long", "Raise the rule's limits or max_wait."
		refusal = deny(e, proxy.CodeThrottled, "statement waited too long for its turn under policy rule %q", rule.Name)
		refusal.Hint = "Try again later."
	} else {
		e.Message = "a statement queued by rule " + rule.Name + " was cancelled, or its client left"
		refusal = deny(e, proxy.CodeCancelled, "canceling statement queued by policy rule %q due to user request", rule.Name)
	}
	refusal.Begin = c.begin
	return refusal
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
				s.wire.Notice(fmt.Sprintf("statement queued by policy rule %q, for at most %s", rule.Name, patience))
			}
		},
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

// release gives back a run's slots, and charges its time.
func (s *session) release(c *controlledRun, outcome proxy.Outcome) {
	for _, slot := range c.slots {
		slot.Release(outcome.Elapsed)
	}
	for _, rule := range c.overruns {
		if outcome.Elapsed > rule.MinPredictedTime {
			s.guard.throttles.Charge(s.throttleKey(rule), rule.Limits, outcome.Elapsed)
		}
	}
}

func (s *session) TimedOut(note any, closing bool) *proxy.Refusal {
	c, _ := note.(*controlledRun)
	e := c.eventBy(c.timedBy, eventlog.QueryTimedOut, "cancelled a statement that ran past its timeout")
	e.Duration = c.timeout
	defer s.guard.Emit(e)
	if !closing {
		return deny(e, proxy.CodeCancelled, "canceling statement that ran past the timeout of policy rule %q", c.timedBy.Name)
	}
	e.Failed, e.Message = true, "rule "+c.timedBy.Name+" closed a connection whose statement ran past its timeout and could not be cancelled"
	e.Remedy = fmt.Sprintf("The server may still be running it. End it with SELECT pg_terminate_backend(%d).", s.client.BackendPID)
	return deny(e, proxy.CodeCancelled, "terminating connection whose statement ran past the timeout of policy rule %q and could not be cancelled", c.timedBy.Name)
}
