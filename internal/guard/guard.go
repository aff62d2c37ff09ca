// Package guard is the one pipeline from a statement to its facts, a decision
// and an event. A [Guard] serves the proxy as its inspector, and gives the same
// verdicts offline through a [Checker].
package guard

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/internal/behaviour"
	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/profile"
	"github.com/pgmoat/pgmoat/internal/sqltree"
	"github.com/pgmoat/pgmoat/internal/throttle"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// Options connect a Guard to the rest of the program. All may be left out.
type Options struct {
	// Emit takes each event, and must not wait.
	Emit func(*eventlog.Event)
	// Answer takes the server's answer to the statement of an emitted event, and must not wait.
	Answer func(*eventlog.Event, proxy.Outcome)
	Fleet  *throttle.Fleet
	// Learner is told of every statement.
	Learner *baseline.Learner
}

// Guard holds the rules in force and what outlives them. It may be used from
// many goroutines.
type Guard struct {
	options   Options
	rules     atomic.Pointer[Rules]
	predictor *timing.Predictor
	probes    *estimate.Probes
	throttles *throttle.Throttles
	parser    *sqltree.Parser
	tracker   *behaviour.Tracker
	profile   *profile.Profile
	// verdicts counts statements by what was done with them.
	verdicts [policy.Block + 1]atomic.Uint64
}

// New returns a guard that enforces rules. It must be closed.
func New(rules *Rules, options Options) *Guard {
	g := &Guard{options: options, probes: estimate.NewProbes(), throttles: throttle.New(options.Fleet), parser: sqltree.New()}
	g.predictor = timing.NewPredictor(timing.Options{HistoryBytes: int64(rules.Policy.Limits.History), Now: time.Now, TrustChanged: g.trustChanged})
	g.profile = profile.New(profile.Options{})
	g.tracker = behaviour.NewTracker(time.Now(), rules.Policy.Behaviour)
	g.Replace(rules)
	return g
}

// Rules returns the rules in force.
func (g *Guard) Rules() *Rules { return g.rules.Load() }

// Replace puts other rules in force, for prepared statements too.
func (g *Guard) Replace(rules *Rules) {
	g.predictor.Configure(int64(rules.Policy.Limits.History), rules.timingModel)
	g.tracker.Configure(rules.Policy.Behaviour)
	g.rules.Store(rules)
	g.throttles.Configure(rules.Policy)
}

// Emit logs an event, under the rules in force unless it names others.
func (g *Guard) Emit(e *eventlog.Event) {
	if e.InForce.Policy == "" {
		e.InForce = g.Rules().inForce
	}
	if g.options.Emit != nil {
		g.options.Emit(e)
	}
}

// Stats are a guard's counters and gauges.
type Stats struct {
	// Verdicts is indexed by [policy.Action].
	Verdicts                 [policy.Block + 1]uint64
	CacheBytes, HistoryBytes int64
	// CacheEvictions counts since the rules were loaded.
	CacheEvictions uint64
	Throttles      map[string]throttle.Load
}

// Stats reads the counters and gauges.
func (g *Guard) Stats() Stats {
	cache := g.Rules().cache
	stats := Stats{
		CacheBytes: cache.bytes(), CacheEvictions: cache.evictions.Load(),
		HistoryBytes: g.predictor.Stats().HistoryBytes, Throttles: g.throttles.Loads(),
	}
	for action := range g.verdicts {
		stats.Verdicts[action] = g.verdicts[action].Load()
	}
	return stats
}

// Admit implements [proxy.Inspector].
func (g *Guard) Admit(client *proxy.Client) *proxy.Refusal {
	rules, facts := g.Rules(), identify(client)
	var decision policy.Decision
	rules.Policy.DecideConnection(&facts, &decision)
	match := decision.Strongest()
	if match == nil {
		return nil
	}
	e := ruleEvent(eventlog.ConnectionLogged, "would refuse the connection", rules, client, &decision, match)
	defer g.Emit(e)
	if decision.Action != policy.Block {
		return nil
	}
	e.Action, e.Message = eventlog.ConnectionRefused, fmt.Sprintf("rule %s refused the connection", match.Rule.Name)
	const invalidAuthorization = "28000" // as for a reject line in pg_hba.conf
	return deny(e, invalidAuthorization, "connection refused by rule %q", match.Rule.Name)
}

// Open implements [proxy.Inspector].
func (g *Guard) Open(client *proxy.Client, wire proxy.Wire) proxy.Session {
	s := &session{client: client, wire: wire, tracked: g.tracker.Open(client)}
	s.guard, s.facts, s.stepAside = g, identify(client), func() { wire.StepAside() }
	s.estimator = estimate.Estimator{Predictor: g.predictor, Probes: g.probes, User: client.User, Database: client.Database, Wire: wire, Prepared: s.preparedMessage}
	s.openProfile()
	return s
}

// Report implements [proxy.Inspector].
func (g *Guard) Report(client *proxy.Client, refusal *proxy.Refusal, text []byte) {
	e := eventlog.New(eventlog.QueryRefused, refusal.Message)
	switch {
	case refusal.Fatal && (refusal.Code == proxy.CodeConnectionFailure || refusal.Code == proxy.CodeCannotConnect):
		e.Action = eventlog.ConnectionFailed
	case refusal.Fatal:
		e.Action = eventlog.ConnectionRefused
	}
	e.Client, e.Code, e.Remedy = snapshot(client), refusal.Code, refusal.Hint
	if refusal.Cause != nil {
		e.Reason = eventlog.Cut(refusal.Cause.Error(), maxReason)
	}
	refusal.EventID, refusal.Begin = e.ID, leadingBegin(text)
	g.Emit(e)
}
