package policy

import (
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Decision is what a policy says about one message. Its slices are reused by
// the next call that is given it.
type Decision struct {
	// Action is what is done, and Would what full enforcement would do.
	Action, Would Action
	// Matches holds every rule that matched, in the policy's order.
	Matches []Match
	// Exempt is set if a rule covers the message but the client is exempt.
	Exempt bool

	// Timeout, if not 0, is how long the statement may run, by TimeoutRule.
	Timeout     time.Duration
	TimeoutRule *Rule
	// WouldTime is the rule with the shortest timeout among those that only monitor.
	WouldTime *Rule
	// Overruns holds the enforced throttles that would have matched but for the
	// prediction. A statement that runs for longer than a rule's MinPredictedTime
	// takes one of its slots, and is charged to its budget.
	Overruns []*Rule
	// Bounds holds the rules whose Maxima cover the message.
	Bounds []Match

	// NeedsStructure asks the caller to set Facts.Structure and decide again.
	// Until then, the conditions that need it are unknown.
	NeedsStructure bool
	// NeedsEstimate means that a prediction or plan, which the facts lack, would
	// settle a rule that the user wrote. NeedsPlan adds that it must be a plan.
	NeedsEstimate, NeedsPlan bool
}

// Match is a rule that matched.
type Match struct {
	Rule *Rule
	// Enforced is false if the match is only logged: in monitor mode, for an
	// exempt client, or because it is Unreliable.
	Enforced bool
	// Unknown, if not empty, says which missing fact made the rule match.
	Unknown string
	// Unreliable is set when a block rests on a model that is often wrong.
	Unreliable bool
}

// Why says what a reader of the event needs to know beyond the rule's name.
func (m Match) Why() string {
	if m.Unreliable {
		return "not blocked, because the prediction comes from a model that is often wrong"
	}
	return m.Unknown
}

// Strongest returns the match that an event or error should name: the first
// with the strongest action, enforced blocks and throttles before all others.
// It returns nil if nothing matched.
func (d *Decision) Strongest() *Match {
	for i := range d.Matches {
		if m := &d.Matches[i]; m.Unreliable && d.Would == Log {
			return m // a block that was held back says more than any log rule
		}
	}
	for i := range d.Matches {
		m := &d.Matches[i]
		if d.Action > Log && m.Enforced && m.Rule.Action == d.Action || d.Action <= Log && m.would() == d.Would {
			return m
		}
	}
	return nil
}

func (m Match) would() Action {
	if m.Unreliable {
		return Log
	}
	return m.Rule.Action
}

func (d *Decision) reset() {
	*d = Decision{Matches: d.Matches[:0], Overruns: d.Overruns[:0], Bounds: d.Bounds[:0]}
}

func (d *Decision) add(m Match) {
	d.Matches = append(d.Matches, m)
	d.Would = max(d.Would, m.would())
	d.Action = max(d.Action, Log)
	if m.Enforced {
		d.Action = max(d.Action, m.Rule.Action)
	}
}

// Decide tries every rule. It allocates nothing once d has been used, and may
// be called from many goroutines, each with its own d.
func (p *Policy) Decide(f *Facts, d *Decision) {
	d.reset()
	for _, r := range p.Rules {
		if !r.plainlyMisses(f) {
			p.apply(r, f, d, false)
		}
	}
	d.finish()
}

// Inherit adds to the decision about an EXECUTE or FETCH what the rules on cost say
// of the PREPARE or DECLARE behind it, whose facts are f.
func (p *Policy) Inherit(f *Facts, d *Decision) {
	for _, r := range p.Rules {
		if !r.plainlyMisses(f) && !slices.ContainsFunc(d.Matches, func(m Match) bool { return m.Rule == r }) {
			p.apply(r, f, d, true)
		}
	}
	d.finish()
}

// DecideLimits is Decide and Inherit for timeouts and maxima alone.
func (p *Policy) DecideLimits(f *Facts, definitions []Facts, d *Decision) {
	d.reset()
	for _, r := range p.Rules {
		p.apply(r, f, d, true)
		for i := range definitions {
			p.apply(r, &definitions[i], d, true)
		}
	}
	d.Action, d.Would, d.Matches = Allow, Allow, d.Matches[:0]
}

// Throttle makes one of the Overruns match after all.
func (d *Decision) Throttle(r *Rule, why string) {
	d.Overruns = slices.DeleteFunc(d.Overruns, func(other *Rule) bool { return other == r })
	d.add(Match{Rule: r, Enforced: true, Unknown: why})
}

func (d *Decision) finish() {
	if d.Action == Block {
		d.Timeout, d.TimeoutRule, d.Overruns, d.Bounds = 0, nil, d.Overruns[:0], d.Bounds[:0]
		d.NeedsEstimate, d.NeedsPlan = false, false
	}
}

// plainlyMisses is the short way out for the built-in rules on ordinary traffic.
func (r *Rule) plainlyMisses(f *Facts) bool {
	if r.when.tests&testScore != 0 {
		return !f.Unreadable && !r.when.scoreHolds(f)
	}
	return r.BuiltIn && r.Action != Throttle && r.Timeout == 0 && r.Maxima == Maxima{} && f.Predicted < r.MinPredictedTime
}

// covers combines `when` and `unless`, leaving out estimates. An unknown `when`
// matches, and an unknown `unless` excuses nothing.
func (r *Rule) covers(f *Facts) verdict {
	v := r.when.evaluate(f)
	if v.Truth == False {
		return v
	}
	excuse := r.unless.evaluate(f)
	v.require(excuse.is(false), excuse.why)
	v.needsStructure = v.needsStructure || excuse.needsStructure
	return v
}

func (p *Policy) apply(r *Rule, f *Facts, d *Decision, inherited bool) {
	v := r.covers(f)
	if v.Truth == False {
		return
	}
	estimate, limits := r.when.estimate(f), r.Timeout > 0 || r.Maxima != Maxima{}
	if estimate == Unknown && !r.BuiltIn && r.Action != Allow || limits && r.when.plan(f) == Unknown {
		d.NeedsEstimate = true
		d.NeedsPlan = d.NeedsPlan || r.when.plan(f) == Unknown
	}
	d.NeedsStructure = d.NeedsStructure || v.needsStructure && (estimate != False || limits || r.Action == Throttle)
	d.Exempt = p.exempt.evaluate(f).Truth == True
	enforced := p.Mode == Enforce && r.Mode == Enforce && !d.Exempt
	if enforced {
		r.limitRunTime(f, estimate, d)
	} else if r.Timeout > 0 && r.when.plan(f) != False && r.times(f, estimate) && (d.WouldTime == nil || r.Timeout < d.WouldTime.Timeout) {
		d.WouldTime = r
	}
	if bound := (Match{Rule: r, Enforced: enforced}); r.Maxima != (Maxima{}) && r.when.plan(f) != False && !slices.Contains(d.Bounds, bound) {
		d.Bounds = append(d.Bounds, bound)
	}
	if estimate == True && r.Action != Allow && (!inherited || r.Action == Throttle || r.ReadsEstimate()) {
		unreliable := r.Action == Block && f.Unreliable && r.when.tests&testPredicted != 0
		d.add(Match{Rule: r, Enforced: enforced && !unreliable, Unknown: v.why, Unreliable: unreliable})
	}
}

// limitRunTime holds a statement to the rule's timeout and throttle, whether its
// prediction is right, wrong or missing.
func (r *Rule) limitRunTime(f *Facts, estimate Truth, d *Decision) {
	if r.Timeout == 0 && r.Action != Throttle || r.when.plan(f) == False || !r.times(f, estimate) {
		return
	}
	if estimate != True && r.Action == Throttle && r.when.tests&testPredicted != 0 && !slices.Contains(d.Overruns, r) {
		d.Overruns = append(d.Overruns, r)
	}
	timeout := r.Timeout
	if estimate == False {
		// It was predicted to be fast, and only passing the threshold disproves that.
		timeout = max(timeout, r.MinPredictedTime)
	}
	if r.Timeout > 0 && (d.Timeout == 0 || timeout < d.Timeout) {
		d.Timeout, d.TimeoutRule = timeout, r
	}
}

const (
	// EXECUTE and FETCH run a query that an earlier message gave.
	timedByDefault = sqltext.QueriesAndWrites | 1<<sqltext.CmdExecute | 1<<sqltext.CmdFetch
	// Backups and migrations are made of these.
	timedIfNamed = ddl | maintenance | 1<<sqltext.CmdCopy | 1<<sqltext.CmdReplication
)

func (r *Rule) times(f *Facts, estimate Truth) bool {
	if f.Commands&r.when.commands&^timedByDefault != 0 || r.when.tests&testShape != 0 {
		return true
	}
	// A query that is known to be heavy is still that query inside COPY (...).
	heavy := estimate == True && r.when.tests&estimateTests != 0
	return f.Unreadable || f.HasQuery || f.Commands&timedByDefault != 0 && (heavy || f.Commands&timedIfNamed == 0)
}
