package guard

import (
	"strings"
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
	commands := a.commands | s.named.commands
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
	for chunk := range j.source.chunks {
		_ = lexed(chunk, func(s *scratch) { // an unreadable text matches anyway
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
		})
	}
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
