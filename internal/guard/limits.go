package guard

import (
	"fmt"
	"slices"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// setTerms puts the decision's limits in a draft run, or refuses a message that could not be held to them.
func (s *session) setTerms(draft *run, statement *proxy.Statement) *proxy.Refusal {
	a, d, t := s.analysis, &s.decision, &draft.terms
	draft.analysis, draft.measure, t.Effects = a, s.estimate.Measure, &a.effects
	if t.Watch, t.Expected = draft.measure.Pace(); d.Action == policy.Throttle {
		t.Watch, t.Expected = true, s.facts.Predicted
	}
	if a.changesNames(s.rules.followsCursors) {
		t.Effects = a.effectsWithText(s.source, s.rules.followsCursors)
	}
	if d.Timeout > 0 && s.hasWork() {
		t.Timeout, draft.timedBy = d.Timeout, d.TimeoutRule
	}
	draft.wouldTime, t.KeepsText = d.WouldTime, d.WouldTime != nil
	if len(d.Overruns) > 0 && draft.measure.Works() {
		t.Overrun, draft.overruns = nextOverrun(d.Overruns, 0), d.Overruns
	}
	if len(d.Bounds) == 0 {
		return nil
	}
	return s.setMaxima(draft, statement)
}

func (s *session) setMaxima(draft *run, statement *proxy.Statement) *proxy.Refusal {
	a, t := s.analysis, &draft.terms
	writes := a.effects.Writes || s.named.commands&sqltext.Writes != 0
	uncounted := a.uncounted || s.named.uncounted || a.wrapsExecute && writes
	for _, bound := range s.decision.Bounds {
		if rule := bound.Rule; a.unreadable != nil || uncounted && rule.MaxRowsChanged > 0 {
			if refusal := s.excess(draft, statement, bound, proxy.Uncounted); refusal != nil {
				return s.refuse(refusal)
			}
		} else if bound.Enforced {
			t.Limits = proxy.Amounts{Rows: lowest(t.Limits.Rows, rule.MaxRows), Bytes: lowest(t.Limits.Bytes, rule.MaxBytes), Changed: lowest(t.Limits.Changed, rule.MaxRowsChanged)}
		}
	}
	// A limit on changes alone leaves reads as they are.
	onlyChanges := !slices.ContainsFunc(s.decision.Bounds, func(m policy.Match) bool { return m.Rule.MaxRows+m.Rule.MaxBytes > 0 })
	if a.outer&countedCommands == 0 || onlyChanges && !writes && !a.outer.Has(sqltext.CmdExecute) {
		t.Limits = proxy.Amounts{}
		return nil
	}
	t.Counted, draft.bounds = true, s.decision.Bounds
	if writes != t.Writes {
		t.Effects = new(*t.Effects)
		t.Writes = writes
	}
	if t.Limits != (proxy.Amounts{}) && (a.statements > 1 || a.operation == sqltext.CmdCall) {
		return s.cutInPieces(draft, statement)
	}
	return nil
}

func (s *session) refuse(refusal *proxy.Refusal) *proxy.Refusal {
	s.guard.verdicts[policy.Block].Add(1)
	refusal.Begin = s.analysis.begin(s.source.sql)
	return refusal
}

// lateEvent returns an event about a run, from any goroutine. A run does not
// keep its rules, or a statement that stays prepared would keep their cache after a reload.
func (s *session) lateEvent(r *run, statement *proxy.Statement, action eventlog.Action, what string, rule *policy.Rule) *eventlog.Event {
	j := &judge{guard: s.guard, rules: s.guard.Rules(), analysis: r.analysis, source: sourceOf(statement)}
	j.estimate.Prediction = r.measure.Prediction()
	j.expect(&j.facts)
	match := policy.Match{Rule: rule}
	e := ruleEvent(action, what, j.rules, s.client, &policy.Decision{Matches: []policy.Match{match}}, &match)
	j.explain(e, &match)
	return e
}

func (s *session) Stop(running proxy.Run, statement *proxy.Statement, breach proxy.Breach) *proxy.Refusal {
	r := runOf(running)
	if breach != proxy.TimedOut && breach != proxy.Unstoppable {
		var strictest policy.Match
		for _, bound := range r.bounds {
			if _, limit := maximum(bound.Rule, breach); bound.Enforced && limit == amount(r.terms.Limits, breach) {
				strictest = bound
			}
		}
		return s.excess(r, statement, strictest, breach)
	}
	e := s.lateEvent(r, statement, eventlog.QueryTimedOut, "cancelled a statement that ran past its timeout", r.timedBy)
	e.Duration = r.terms.Timeout
	defer s.guard.Emit(e)
	if breach == proxy.TimedOut {
		return deny(e, proxy.CodeCancelled, "canceling statement that ran past the timeout of policy rule %q", e.Rule)
	}
	e.Failed, e.Message = true, "rule "+e.Rule+" closed a connection whose statement ran past its timeout and could not be cancelled"
	e.Remedy = fmt.Sprintf("The server may still be running it. End it with SELECT pg_terminate_backend(%d).", s.client.BackendPID)
	return deny(e, proxy.CodeCancelled, "terminating connection whose statement ran past the timeout of policy rule %q and could not be cancelled", e.Rule)
}

func amount(of proxy.Amounts, breach proxy.Breach) int64 {
	switch breach {
	case proxy.TooManyRows:
		return of.Rows
	case proxy.TooManyBytes:
		return of.Bytes
	default:
		return of.Changed
	}
}

// maximum returns the key of a rule that a breach is of, and its value.
func maximum(rule *policy.Rule, breach proxy.Breach) (key string, limit int64) {
	switch breach {
	case proxy.TooManyRows:
		return "max_rows", rule.MaxRows
	case proxy.TooManyBytes:
		return "max_bytes", rule.MaxBytes
	default:
		return "max_rows_changed", rule.MaxRowsChanged
	}
}

// excesses say what a statement did, and what its client can do.
var excesses = map[proxy.Breach]struct{ what, hint string }{
	proxy.TooManyRows:    {"returns more than %d rows", "Add a LIMIT, or a narrower WHERE."},
	proxy.TooManyBytes:   {"returns more than %d bytes", "Ask for fewer rows or columns."},
	proxy.TooManyChanged: {"changes more than %d rows", "Nothing was committed. Change the rows in smaller batches."},
	proxy.Uncounted:      {"may change more than %d rows, and gives no count", "Send each INSERT, UPDATE, DELETE or MERGE as a statement of its own, and fetch its rows at once."},
}

// excess logs a statement that goes beyond a rule's maxima. It returns the client's error if the rule is enforced.
func (s *session) excess(r *run, statement *proxy.Statement, bound policy.Match, breach proxy.Breach) *proxy.Refusal {
	key, limit := maximum(bound.Rule, breach)
	what := fmt.Sprintf(excesses[breach].what, limit)
	action, done := eventlog.QueryBlocked, "stopped"
	if !bound.Enforced {
		action, done = eventlog.QueryLogged, "would stop"
	}
	e := s.lateEvent(r, statement, action, done+" a statement that "+what, bound.Rule)
	e.Remedy = "If this is expected, raise the rule's " + key + " or add an exception."
	defer s.guard.Emit(e)
	if !bound.Enforced {
		e.Would = policy.Block.String()
		return nil
	}
	refusal := deny(e, proxy.CodeTooLarge, "statement %s: that is the %s of policy rule %q", what, key, e.Rule)
	refusal.Hint = excesses[breach].hint
	return refusal
}

// logExcess says what the rules that only monitor would have done.
func (s *session) logExcess(r *run, statement *proxy.Statement, outcome *proxy.Outcome) {
	if rule := r.wouldTime; rule != nil && outcome.Exact && outcome.Elapsed > max(rule.Timeout, rule.MinPredictedTime) {
		e := s.lateEvent(r, statement, eventlog.QueryLogged, "would cancel a statement that ran past its timeout", rule)
		e.Duration = outcome.Elapsed
		s.guard.Emit(e)
	}
	for _, bound := range r.bounds {
		for breach := proxy.TooManyRows; breach <= proxy.TooManyChanged && !bound.Enforced; breach++ {
			if _, limit := maximum(bound.Rule, breach); limit > 0 && amount(outcome.Most, breach) > limit {
				_ = s.excess(r, statement, bound, breach) // nil, since it is not enforced
				break
			}
		}
	}
}
