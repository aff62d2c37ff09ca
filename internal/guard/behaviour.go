package guard

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/internal/behaviour"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// Tracker returns what is known of the clients' behaviour.
func (g *Guard) Tracker() *behaviour.Tracker { return g.tracker }

// Tick is called once a second. It keeps the clients' rates and hours, and logs odd behaviour.
func (g *Guard) Tick(now time.Time) {
	for _, alert := range g.tracker.Tick(now) {
		g.Emit(behaviourEvent(alert))
	}
}

func behaviourEvent(alert behaviour.Alert) *eventlog.Event {
	e := eventlog.New(eventlog.BehaviourNoticed, "noticed "+alert.What)
	e.Client, e.Behaviour, e.Reason = snapshot(alert.Client), alert.Oddity.String(), alert.Figures
	e.Remedy = "If this is expected, take " + e.Behaviour + " out of behaviour.alerts."
	return e
}

// observe counts the statement that is about to run, and gathers its facts of behaviour.
func (s *session) observe(statement *proxy.Statement, values proxy.Values) {
	a, b := s.analysis, &s.behaviour
	b.Conduct, b.Repeats, s.facts.Behaviour = s.tracked.Sent(), 0, b
	commands := a.commands
	for _, name := range a.executes {
		if prepared := s.prepared(name); prepared != nil {
			commands |= prepared.commands
		}
	}
	if commands&^sqltext.TransactionControl == 0 && a.unreadable == nil {
		b.Conduct = nil // stopping these would only keep their locks for longer
	}
	if commands&sqltext.Writes != 0 {
		b.Repeats = s.countRepeats(statement, a, values)
	}
	if b.Amounts = b.Amounts[:0]; s.rules.watchesValues {
		s.readAmounts(values, s.wire)
	}
}

// countRepeats returns how often the client has just sent this very write, and logs that if it is odd.
func (s *session) countRepeats(statement *proxy.Statement, a *analysis, values proxy.Values) int {
	in := sourceOf(statement)
	repeats := s.tracked.Wrote(in.sql, in.dialect, values)
	if alert, odd := s.tracked.RepeatAlert(a.shape, repeats); odd {
		e := behaviourEvent(alert)
		e.Client = snapshot(s.client)
		e.Statement = &eventlog.Statement{Text: a.describe(in, s.guard.Rules().Model).text, Operation: strings.ToUpper(a.operation.String()), ShapeID: a.shape.String(), Score: a.score}
		s.guard.Emit(e)
	}
	return repeats
}

// readAmounts reads this run's own values, since the cache's key leaves them out.
// wire is nil offline.
func (j *judge) readAmounts(bound proxy.Values, wire proxy.Wire) {
	a := j.analysis
	if a.commands&behaviour.MayWriteAmounts == 0 || a.writesNoAmount.Load() {
		return
	}
	s := takeScratch(j.source.sql)
	defer releaseScratch(s, j.source.sql)
	if s.text.Lex(j.source.sql, j.source.dialect) != nil {
		return
	}
	message := behaviour.Message{Text: &s.text, Bound: bound, Prepared: func(name string) *sqlsyntax.Text {
		if wire == nil {
			return nil
		}
		if statement := wire.Prepared(name); statement != nil && s.inner.Lex(statement.Text, sourceOf(statement).dialect) == nil {
			return &s.inner
		}
		return nil
	}}
	j.behaviour.Amounts = behaviour.Amounts(j.behaviour.Amounts, message, j.rules.Policy.WatchesColumn)
	if len(j.behaviour.Amounts) == 0 && !a.commands.Has(sqltext.CmdDo) && !a.commands.Has(sqltext.CmdExecute) {
		a.writesNoAmount.Store(true)
	}
}

// observeOffline gathers the one fact of behaviour that a text has by itself.
func (j *judge) observeOffline() {
	j.behaviour.Amounts, j.facts.Behaviour = j.behaviour.Amounts[:0], &j.behaviour
	if j.rules.watchesValues {
		j.readAmounts(proxy.Values{}, nil)
	}
}

// continuesEpisode reports whether a rule has already said what it would say now.
func (s *session) continuesEpisode(rule *policy.Rule) bool {
	episodic, perShape := rule.Episodic()
	episode := behaviour.Episode{Rule: rule.Name}
	if perShape {
		episode.Shape = s.analysis.shape
	}
	return episodic && s.tracked.Continues(episode)
}

// followedRun is a run with an event, whose incident waits for the server's answer.
type followedRun struct {
	measure any
	event   *eventlog.Event
}

// loggedParses holds the events of the last statements that were logged when
// they were prepared, until the server rejects them or they are bound.
type loggedParses struct {
	mu     sync.Mutex
	parses []loggedParse
}

type loggedParse struct {
	analysis *analysis
	event    *eventlog.Event
}

func (l *loggedParses) add(a *analysis, e *eventlog.Event) {
	const kept = 8
	l.mu.Lock()
	defer l.mu.Unlock()
	l.parses = append(l.parses[max(0, len(l.parses)+1-kept):], loggedParse{a, e})
}

func (l *loggedParses) find(a *analysis) *eventlog.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, parse := range slices.Backward(l.parses) {
		if parse.analysis == a {
			return parse.event
		}
	}
	return nil
}

// hear takes the server's answer, and returns the note for the run's time.
func (s *session) hear(note any, outcome proxy.Outcome) any {
	const syntaxError = "42601"
	if outcome.Code == syntaxError {
		s.tracked.SyntaxError()
	}
	if a, parsed := note.(*analysis); parsed {
		s.answer(s.parses.find(a), outcome)
	}
	// A run that was both logged and throttled has two events.
	for run, followed := note.(*followedRun); followed; run, followed = note.(*followedRun) {
		s.answer(run.event, outcome)
		note = run.measure
	}
	return note
}

func (s *session) answer(e *eventlog.Event, outcome proxy.Outcome) {
	if e != nil && s.guard.options.Answer != nil {
		s.guard.options.Answer(e, outcome)
	}
}
