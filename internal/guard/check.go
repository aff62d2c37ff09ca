package guard

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/profile"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// Input is one wire message from a file. What is left out is unknown.
type Input struct {
	SQL            []byte
	Dialect        sqltext.Dialect
	User, Database string
	Address        netip.Addr
	// InOrder is set for traffic, from which the profile learns. Connection tells its connections apart.
	InOrder    bool
	Connection string
	// Took is how long it ran. It feeds the predictions for later inputs.
	Took time.Duration
	// Plan is its plan, or nil.
	Plan *timing.Plan
}

// Verdict is what serve would do with an Input.
type Verdict struct {
	// Action is what is done, and Would what full enforcement would do.
	Action, Would policy.Action
	// Matches is lent until the next Check.
	Matches []policy.Match
	// TooLarge is set if the text is refused for its size, whatever the rules say.
	TooLarge bool
	// Facts is what the rules were shown.
	Facts     *policy.Facts
	Shape     sqltext.ShapeID
	ShapeText string
	// DecidedBy is the model that gave the score.
	DecidedBy detector.Decider
}

// Checker gives verdicts offline, for one goroutine.
type Checker struct {
	judge
	verdict Verdict
	replay  replay
	places  []*profile.Place
}

// NewChecker returns a checker that shares the guard's rules and history.
func (g *Guard) NewChecker() *Checker {
	c := &Checker{judge: judge{guard: g, estimator: estimate.Estimator{Predictor: g.predictor}}}
	c.running, c.proved = true, func(place *profile.Place) { c.places = append(c.places, place) }
	return c
}

// readInput reports false for a text that is too large.
func (c *Checker) readInput(in *Input) bool {
	c.facts = policy.Facts{User: in.User, Database: in.Database, Address: in.Address}
	if int64(len(in.SQL)) > int64(c.guard.Rules().Policy.Limits.StatementSize) {
		return false
	}
	c.sender = c.replay.senderOf(in, c.guard.profile)
	c.read(source{sql: in.SQL, dialect: in.Dialect}, nil)
	c.observeOffline()
	return true
}

// Check judges an input. The verdict is lent until the next call.
func (c *Checker) Check(in Input) *Verdict {
	if !c.readInput(&in) {
		c.verdict = Verdict{Action: policy.Block, Would: policy.Block, TooLarge: true, Facts: &c.facts}
		return &c.verdict
	}
	c.estimator.User, c.estimator.Database, c.estimator.Plan = in.User, in.Database, in.Plan
	_ = c.decideWithTime(proxy.Values{}) // nothing here can be cancelled
	if len(c.decision.Matches) > 0 {
		c.estimate.Prediction = c.estimate.WithRange() // for the event, before this run changes it
	}
	if in.Took > 0 {
		c.Finish(c.Run(), in.Took)
	}
	c.verdict = Verdict{
		Action: c.decision.Action, Would: c.decision.Would, Matches: c.decision.Matches,
		Facts: &c.facts, Shape: c.analysis.shape, ShapeText: c.analysis.shapeText, DecidedBy: c.analysis.decidedBy,
	}
	return &c.verdict
}

// Run stands for the last input, whose run time a log may give later.
func (c *Checker) Run() estimate.Measure { return c.estimate.Measure }

// Finish feeds a run's time to the predictions.
func (c *Checker) Finish(run estimate.Measure, took time.Duration) {
	run.Start()
	c.estimator.Finish(run, &proxy.Outcome{Elapsed: took, Exact: true})
}

// Event returns what the log would say about the last input, whose SQL must
// still be valid: the rule, its reason, and the masked statement if it could be
// read. It is nil if nothing matched.
func (c *Checker) Event() *eventlog.Event {
	if c.verdict.TooLarge {
		return &eventlog.Event{Reason: fmt.Sprintf("the statement is larger than limits.statement_size, %d bytes", c.guard.Rules().Policy.Limits.StatementSize)}
	}
	match := c.decision.Strongest()
	if match == nil {
		return nil
	}
	e := &eventlog.Event{Rule: match.Rule.Name, Reason: match.Rule.Conditions()}
	c.explain(e, match)
	return e
}

// Masked returns the last input as an event would show it, even if nothing matched.
func (c *Checker) Masked() string {
	if c.verdict.TooLarge {
		return ""
	}
	return c.analysis.describe(c.source, c.rules.Model).text
}
