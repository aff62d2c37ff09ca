package guard

import (
	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// named sums up the statements that a message runs by EXECUTE or FETCH.
type named struct {
	commands sqltext.CommandSet
	// uncounted is as in [contents].
	uncounted bool
	facts     []policy.Facts
}

// longestChain bounds how often one prepared EXECUTE may name another.
const longestChain = 16

// readNamed reads the statements behind the message's names, and notes their facts.
// A prepared statement must pass today's rules.
func (s *session) readNamed(message *proxy.Statement) *proxy.Refusal {
	own := s.analysis
	if s.named = (named{}); len(own.executes) == 0 && (!s.rules.followsCursors || len(own.effects.Fetches) == 0) {
		return nil
	}
	s.named.facts, s.facts.Behaviour, s.definitions = s.definitions, nil, nil
	if refusal := s.follow(own, 0); refusal != nil {
		refusal.Begin = leadingBegin(message.Text)
		return refusal
	}
	s.read(sourceOf(message), own)
	s.definitions = s.named.facts
	return nil
}

func (s *session) follow(a *analysis, depth int) *proxy.Refusal {
	for _, name := range a.executes {
		if refusal := s.readDefinition(s.wire.Prepared(name), false, depth); refusal != nil {
			return refusal
		}
	}
	for i := 0; s.rules.followsCursors && i < len(a.effects.Fetches); i++ {
		if refusal := s.readDefinition(s.wire.Portal(a.effects.Fetches[i].Portal), true, depth); refusal != nil {
			return refusal
		}
	}
	return nil
}

// readDefinition takes a prepared statement or, if fetched is set, that of a portal, which has been let through already.
func (s *session) readDefinition(statement *proxy.Statement, fetched bool, depth int) (refusal *proxy.Refusal) {
	if statement == nil {
		return nil
	}
	s.readStatement(statement)
	a, n := s.analysis, &s.named
	if fetched {
		s.weigh()
	} else if s.decide(); s.decision.Action == policy.Block {
		return s.block()
	} else if statement.Parsed == nil {
		statement.Parsed = a.unlogged()
	}
	facts := s.asDefinition()
	facts.Unreadable = facts.Unreadable || depth == longestChain
	if n.facts, n.commands = append(n.facts, facts), n.commands|a.commands; !facts.Unreadable {
		refusal = s.follow(a, depth+1)
	}
	// A FETCH's tag counts only the rows that it returns.
	n.uncounted = n.uncounted || a.uncounted || facts.Unreadable || (fetched || a.wrapsExecute) && n.commands&sqltext.Writes != 0
	return refusal
}

// preparedMessage is for a statement that readNamed has just read.
func (s *session) preparedMessage(name string) estimate.Message {
	statement := s.wire.Prepared(name)
	if statement == nil || statement.Parsed == nil {
		return estimate.Message{}
	}
	return estimate.Message{Work: &runOf(statement.Parsed).analysis.work, SQL: statement.Text, Dialect: sourceOf(statement).dialect}
}
