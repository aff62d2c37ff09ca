package guard

import (
	"time"

	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/sqltree"
	"github.com/pgmoat/pgmoat/policy"
)

// Explain judges a statement as serve would judge it for the input's client, and
// says why. The named features are flipped for [explain.Explanation.Flipped], and
// the only error is for a name that the model lacks. The SQL is read as UTF-8 in the
// default dialect. Run times and a client's past play no part, and nothing is
// learned, counted or logged, so it may be called on a serving guard, from many goroutines.
func (g *Guard) Explain(in Input, flip ...string) (*explain.Explanation, error) {
	rules := g.Rules()
	e, err := rules.explainer.Explain(&trial{g, rules, policy.Facts{User: in.User, Database: in.Database, Address: in.Address}}, in.SQL, flip...)
	if err == nil && len(in.SQL) <= sqltree.MaxCheckedBytes {
		parses, fault := g.parser.Parses(in.SQL, time.Now().Add(2*time.Second))
		e.Invalid = fault == nil && !parses
	}
	return e, err
}

// trial judges texts for one explanation, under one set of rules even across a reload.
type trial struct {
	guard  *Guard
	rules  *Rules
	client policy.Facts
}

func (t *trial) Parses(sql []byte, deadline time.Time) (bool, error) {
	return t.guard.parser.Parses(sql, deadline)
}

func (t *trial) Judge(sql []byte) *explain.Judgement {
	c := &Checker{judge: judge{guard: t.guard, rules: t.rules, facts: t.client}}
	judged := &explain.Judgement{Verdict: explain.Verdict{Action: policy.Block.String(), Rules: []string{}}}
	if c.verdict.TooLarge = int64(len(sql)) > int64(t.rules.Policy.Limits.StatementSize); c.verdict.TooLarge {
		judged.Unread, judged.Reason = true, c.Event().Reason
		return judged
	}
	c.sender = t.guard.profile.Suppose(t.client.User, t.client.Database)
	c.readUnder(t.rules, source{sql: sql}, nil)
	c.observeOffline()
	c.weigh()
	judged.Action, judged.Score, judged.Unread = c.decision.Action.String(), c.facts.Score, c.facts.Unreadable
	if c.decision.Would > c.decision.Action {
		judged.Would = c.decision.Would.String()
	}
	for _, match := range c.decision.Matches {
		judged.Rules = append(judged.Rules, match.Rule.Name)
		judged.Suspect = judged.Suspect || match.Rule.RestsOnScore()
	}
	if e := c.Event(); e != nil {
		if judged.Rule, judged.Reason = e.Rule, e.Reason; e.Statement != nil {
			judged.Allow, judged.AllowCommand = e.Statement.Allow, e.Statement.AllowCommand
		}
	}
	for _, rule := range t.rules.Policy.Undecided(&c.facts, &c.decision) {
		action := "limit"
		if rule.Action != policy.Allow {
			action = rule.Action.String()
		}
		judged.Undecided = append(judged.Undecided, explain.Undecided{Rule: rule.Name, Action: action, Conditions: rule.Conditions()})
	}
	c.addNews(judged)
	judged.ActionAt = func(score float64) policy.Action {
		c.facts.Score = score
		c.weigh()
		return c.decision.Would
	}
	return judged
}
