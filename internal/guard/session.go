package guard

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/pgmoat/pgmoat/internal/behaviour"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// session carries out the decisions about one connection's statements.
type session struct {
	tracked *behaviour.Client
	sender  unique.Handle[sender]
	judge
	client *proxy.Client
	wire   proxy.Wire
	// probing is the time that the last message's plans took.
	probing time.Duration
	// usualRuns holds runs that may be used again: see [session.usual].
	usualRuns map[*analysis]*controlledRun
	parses    loggedParses
}

func (s *session) Ambiguous(text []byte) bool { return sqltext.DependsOnDialect(text) }

func (s *session) Close() { s.tracked.Close() }

func (s *session) readStatement(statement *proxy.Statement) {
	known, _ := statement.Note.(*analysis)
	s.read(sourceOf(statement), known)
	statement.Note = s.analysis
}

// returnText keeps an idle connection from holding on to its last statement.
func (s *session) returnText() { s.source, s.analysis = source{}, nil }

// Parse leaves run time to Bind, where the values are known.
func (s *session) Parse(statement *proxy.Statement) *proxy.Refusal {
	if _, c := s.lookUp(statement); c != nil {
		return nil
	}
	return s.judgeParse(statement)
}

func (s *session) judgeParse(statement *proxy.Statement) *proxy.Refusal {
	defer s.returnText()
	s.readStatement(statement)
	s.facts.Behaviour = nil
	s.decide()
	if s.decision.Action == policy.Block {
		return s.block()
	}
	// It is logged now because a probe often fails here, and is never bound.
	if slices.ContainsFunc(s.decision.Matches, isNoThrottle) {
		s.parses.add(s.analysis, s.log(s.matchToLog()))
		statement.Mark = s.matchMark()
	}
	return nil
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

// matchMark stands for the decision, so that a first Bind does not repeat its Parse's event.
func (s *session) matchMark() uint64 {
	return s.rules.generation<<32 | uint64(len(s.decision.Matches))
}

func (s *session) Bind(statement *proxy.Statement, values proxy.Values) (proxy.Run, *proxy.Refusal) {
	if a, c := s.lookUp(statement); c != nil {
		if note, watch, holds := c.check(); holds {
			s.tracked.Sent()
			if a.commands&sqltext.Writes != 0 {
				s.countRepeats(statement, a, values)
			}
			statement.Mark = 0
			s.guard.verdicts[policy.Allow].Add(1)
			return proxy.Run{Note: note, Watch: watch}, nil
		}
	}
	return s.judgeBind(statement, values)
}

func (s *session) judgeBind(statement *proxy.Statement, values proxy.Values) (proxy.Run, *proxy.Refusal) {
	defer s.returnText()
	s.readStatement(statement)
	s.observe(statement, values)
	if len(s.analysis.executes) > 0 {
		if refusal := s.judgeExecuted(statement); refusal != nil {
			return proxy.Run{}, refusal
		}
	}
	if s.probing = 0; s.decideWithTime(s, values) != nil {
		return proxy.Run{}, s.cancelledInProbe()
	}
	if s.decision.Action == policy.Allow {
		s.keepClearance()
	} else {
		s.decision.Drop(s.continuesEpisode)
	}
	logged := statement.Mark == s.matchMark()
	statement.Mark = 0
	note := s.estimate.measure
	switch match := s.matchToLog(); {
	case s.decision.Action == policy.Block:
		return proxy.Run{}, s.block()
	case match != nil && logged:
		note = &followedRun{note, s.parses.find(s.analysis)}
	case match != nil:
		note = &followedRun{note, s.log(match)}
	}
	s.guard.verdicts[s.decision.Action].Add(1)

	run := proxy.Run{Note: note, ReadsCopyData: s.analysis.readsCopyData, Watch: s.estimate.watched(), Names: s.analysis.names}
	if s.analysis.commands.Has(sqltext.CmdPrepare) {
		run.Names = s.analysis.namesWithText(s.source)
	}
	if s.decision.Action == policy.Throttle || s.decision.Timeout > 0 || len(s.decision.Overruns) > 0 {
		s.control(&run)
	}
	return run, nil
}

// judgeExecuted applies today's rules to the statements that EXECUTE names.
func (s *session) judgeExecuted(statement *proxy.Statement) *proxy.Refusal {
	for _, name := range s.analysis.executes {
		if prepared := s.wire.Prepared(name); prepared != nil {
			s.readStatement(prepared)
			if s.decide(); s.decision.Action == policy.Block {
				refusal := s.block()
				refusal.Begin = leadingBegin(statement.Text)
				return refusal
			}
		}
	}
	s.readStatement(statement)
	return nil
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
	refusal.Begin = s.begin()
	return refusal
}

func (s *session) begin() string {
	if s.analysis.operation != sqltext.CmdBegin && s.analysis.unreadable == nil {
		return ""
	}
	return leadingBegin(s.source.sql)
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
	if action != eventlog.QueryTimedOut && slices.ContainsFunc(s.decision.Matches, func(m policy.Match) bool { return m.Rule.RestsOnScore() }) {
		s.tracked.Suspicious()
	}
	return e
}

func (s *session) Finish(note any, outcome proxy.Outcome) {
	if outcome.Result == proxy.Completed && outcome.Exact {
		if record, usual := note.(*timing.Record); usual {
			s.guard.predictor.Observe(record, outcome.Elapsed, false)
			return
		}
	}
	if run, ok := note.(*controlledRun); ok {
		note = run.measure
		s.release(run, outcome)
	}
	note = s.hear(note, outcome)
	s.guard.measure(note, outcome)
	if outcome.Result != proxy.Rejected {
		countFetch(note, -1)
	}
}
