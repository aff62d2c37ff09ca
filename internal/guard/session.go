package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/behaviour"
	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// session carries out the decisions about one connection's statements.
type session struct {
	judge
	client  *proxy.Client
	wire    proxy.Wire
	tracked *behaviour.Client
	// named is what the statement in hand runs under names.
	named named
}

func (s *session) Ambiguous(text []byte) bool { return sqltext.DependsOnDialect(text) }

func (s *session) Close() {
	s.tracked.Close()
	s.sender.Close()
}

func (s *session) readStatement(statement *proxy.Statement) {
	var known *analysis
	if parsed := runOf(statement.Parsed); parsed != nil {
		known = parsed.analysis
	}
	if s.read(sourceOf(statement), known); known != nil && known != s.analysis {
		statement.Parsed = s.analysis.unlogged()
	}
}

// returnText keeps an idle connection from holding on to its last statement.
func (s *session) returnText() { s.source.sql, s.analysis, s.news = nil, nil, nil }

// Parse leaves run time to Bind, where the values are known.
func (s *session) Parse(statement *proxy.Statement) *proxy.Refusal {
	defer s.returnText()
	s.readStatement(statement)
	s.facts.Behaviour = nil
	if s.decide(); s.decision.Action == policy.Block {
		return s.block()
	}
	draft := run{common: common{analysis: s.analysis}}
	if d := &s.decision; d.Timeout > 0 && s.hasWork() {
		draft.terms.Timeout, draft.timedBy = max(d.Timeout, d.TimeoutRule.MinPredictedTime), d.TimeoutRule
	}
	// It is logged now because an attack often fails here, and is never bound.
	if slices.ContainsFunc(s.decision.Matches, isNoThrottle) {
		draft.particular = &particular{events: []*eventlog.Event{s.log(s.matchToLog())}, matches: len(s.decision.Matches)}
	}
	statement.Parsed = s.analysis.keep(&draft)
	return nil
}

func (s *session) Bind(statement *proxy.Statement, values proxy.Values) (proxy.Run, *proxy.Refusal) {
	defer s.returnText()
	s.running = true
	s.readStatement(statement)
	s.running = false
	var draft run
	if refusal := s.readNamed(statement); refusal != nil {
		return nil, refusal
	}
	s.observe(statement, values)
	if s.decideWithTime(values) != nil {
		return nil, s.cancelledInProbe()
	}
	if s.holdBackUnknown(); s.decision.Action != policy.Allow {
		if s.decision.Drop(s.continuesEpisode); s.decision.Action == policy.Block {
			return nil, s.block()
		}
	}
	if refusal := s.setTerms(&draft, statement); refusal != nil {
		return nil, refusal
	}
	parsed := runOf(statement.Parsed)
	if parsed != nil && parsed.particular != nil {
		statement.Parsed = s.analysis.unlogged()
	}
	if s.decision.Action != policy.Allow {
		draft.particular = s.particulars(parsed)
	}
	s.guard.verdicts[s.decision.Action].Add(1)
	return s.analysis.keep(&draft), nil
}

// particulars logs a statement that will run, unless its Parse has said the same, and notes its throttles.
func (s *session) particulars(parsed *run) *particular {
	p := &particular{}
	switch match := s.matchToLog(); {
	case match == nil:
	case parsed != nil && parsed.particular != nil && parsed.matches == len(s.decision.Matches):
		p.events = parsed.events
	default:
		p.events = []*eventlog.Event{s.log(match)}
	}
	// Holding transaction control back would only keep its locks for longer.
	if s.decision.Action == policy.Throttle && s.hasWork() {
		for _, match := range s.decision.Matches {
			if match.Enforced && match.Rule.Action == policy.Throttle {
				p.throttles = append(p.throttles, match.Rule)
			}
		}
		slices.SortFunc(p.throttles, func(a, b *policy.Rule) int { return strings.Compare(a.Name, b.Name) })
		p.about = s.event(eventlog.QueryThrottled, "throttled a statement", s.decision.Strongest())
	}
	return p
}

func (s *session) hasWork() bool {
	return s.facts.Commands&^sqltext.TransactionControl != 0 || s.facts.Unreadable
}

// Resume applies only the limits. A portal that the server does not have must fail as it would directly.
func (s *session) Resume(portal string) (proxy.Run, *proxy.Statement) {
	defer s.returnText()
	statement := &proxy.Statement{Text: []byte(`FETCH ALL FROM "` + strings.ReplaceAll(portal, `"`, `""`) + `"`), Settings: proxy.Settings{Encoding: "UTF8"}}
	s.readStatement(statement)
	s.facts.Behaviour = nil
	_ = s.readNamed(statement) // the server refuses to declare an EXECUTE or a write
	s.rules.Policy.DecideLimits(&s.facts, s.definitions, &s.decision)
	s.estimate, s.named = estimate.Estimate{}, named{}
	var draft run
	_ = s.setTerms(&draft, statement) // only writes and scripts are refused
	return s.analysis.keep(&draft), statement
}

func isNoThrottle(m policy.Match) bool { return m.Rule.Action != policy.Throttle }

// matchToLog returns the match that a statement which will run is logged for, or
// nil. An enforced throttle has an event of its own, which must not hide another rule's.
func (s *session) matchToLog() *policy.Match {
	if s.decision.Action == policy.Log {
		return s.decision.Strongest()
	}
	var strongest *policy.Match
	for i, m := range s.decision.Matches {
		if isNoThrottle(m) && (strongest == nil || m.Rule.Action > strongest.Rule.Action) {
			strongest = &s.decision.Matches[i]
		}
	}
	return strongest
}

func (s *session) block() *proxy.Refusal {
	s.guard.verdicts[policy.Block].Add(1)
	match := s.decision.Strongest()
	e := s.event(eventlog.QueryBlocked, "blocked a statement", match)
	defer s.guard.Emit(e)
	refusal := deny(e, proxy.CodeBlocked, "statement blocked by policy rule %q", match.Rule.Name)
	if errors.Is(s.analysis.unreadable, sqltext.ErrTooManyTokens) {
		refusal = deny(e, proxy.CodeTooLarge, "statement too large to inspect for policy rule %q", match.Rule.Name)
	}
	refusal.Begin = s.analysis.begin(s.source.sql)
	return refusal
}

// begin returns what [proxy.Refusal] takes as Begin.
func (a *analysis) begin(sql []byte) string {
	if a.operation != sqltext.CmdBegin && a.unreadable == nil {
		return ""
	}
	return leadingBegin(sql)
}

// cancelledInProbe answers a cancel that came while the server was not yet running the statement.
func (s *session) cancelledInProbe() *proxy.Refusal {
	e := eventlog.New(eventlog.QueryRefused, "a statement was cancelled while its plan was being fetched")
	e.Client = snapshot(s.client)
	defer s.guard.Emit(e)
	refusal := deny(e, proxy.CodeCancelled, "canceling statement due to user request")
	refusal.Begin = s.analysis.begin(s.source.sql)
	return refusal
}

func (s *session) log(match *policy.Match) *eventlog.Event {
	what := "logged a statement"
	if match.Rule.Action > policy.Log {
		what = fmt.Sprintf("would %s a statement", match.Rule.Action)
	}
	e := s.event(eventlog.QueryLogged, what, match)
	s.guard.Emit(e)
	return e
}

func (s *session) event(action eventlog.Action, what string, match *policy.Match) *eventlog.Event {
	e := ruleEvent(action, what, s.rules, s.client, &s.decision, match)
	s.explain(e, match)
	if slices.ContainsFunc(s.decision.Matches, func(m policy.Match) bool { return m.Rule.RestsOnScore() }) {
		s.tracked.Suspicious()
	}
	return e
}

func (s *session) Start(bound proxy.Run, statement *proxy.Statement) (_ proxy.Run, refusal *proxy.Refusal) {
	r := runOf(bound)
	if r.particular != nil && len(r.throttles) > 0 {
		if r, refusal = s.throttle(r); refusal != nil {
			refusal.Begin = r.analysis.begin(statement.Text)
			return nil, refusal
		}
	}
	r.measure.Start()
	return r, nil
}

func (s *session) Finish(ended proxy.Run, statement *proxy.Statement, outcome proxy.Outcome) {
	const syntaxError = "42601"
	r := runOf(ended)
	if outcome.Code == syntaxError {
		s.tracked.SyntaxError()
	}
	if r.particular != nil && s.guard.options.Answer != nil {
		for _, e := range r.events {
			s.guard.options.Answer(e, outcome)
		}
	}
	if outcome.Result == proxy.Rejected {
		return
	}
	s.estimator.Finish(r.measure, &outcome)
	if r.particular != nil || r.terms.Overrun > 0 {
		s.release(r, outcome.Elapsed)
	}
	if r.terms.Counted || r.terms.KeepsText {
		s.logExcess(r, statement, &outcome)
	}
}
