// Package eventlog writes the security log, one line an event, without ever
// making traffic wait. The entry points are [Open] and [Start].
package eventlog

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/pgmoat/pgmoat/proxy"
)

// Action is what happened. Its values are part of the log's format.
type Action string

// The actions.
const (
	QueryBlocked      Action = "query-blocked"
	QueryThrottled    Action = "query-throttled"
	QueryLogged       Action = "query-logged"
	QueryTimedOut     Action = "query-timed-out"
	QueryRefused      Action = "query-refused"
	QueryCancelled    Action = "query-cancelled"
	ConnectionClosed  Action = "connection-closed"
	ConnectionRefused Action = "connection-refused"
	ConnectionLogged  Action = "connection-logged"
	ConnectionFailed  Action = "connection-failed"
	BehaviourNoticed  Action = "behaviour-noticed"
	IncidentClosed    Action = "incident-closed"
	Started           Action = "started"
	Stopped           Action = "stopped"
	Reloaded          Action = "reloaded"
	ReloadFailed      Action = "reload-failed"
	Draining          Action = "draining"
	Upgraded          Action = "upgraded"
	UpgradeFailed     Action = "upgrade-failed"
	FleetLost         Action = "fleet-lost"
	FleetRestored     Action = "fleet-restored"
	ModelDistrusted   Action = "model-distrusted"
	ModelTrusted      Action = "model-trusted"
	EventsDropped     Action = "events-dropped"

	StatementInjectable Action = "statement-injectable"
)

// Event is one entry. It holds no literal, comment or bound value unless the
// policy asks for raw text, and does not change once it has been emitted.
type Event struct {
	ID     string
	Time   time.Time
	Action Action
	// Message says what happened, Reason why, and Remedy what an operator can do.
	Message, Reason, Remedy string
	// Code is the SQLSTATE sent to the client. It is empty if nothing was denied.
	Code string
	// Failed marks a fault in pgmoat's own work, such as a bad reload.
	Failed bool

	// Client is nil for events about pgmoat itself.
	Client *proxy.Client
	// Rule decided, and Rules all matched.
	Rule  string
	Rules []string
	// Would is the action that was not taken, in monitor mode or for an exempt client.
	Would  string
	Exempt bool
	// Duration is the time spent waiting, or running until a timeout.
	Duration  time.Duration
	Statement *Statement
	// Behaviour is the kind of oddity that a BehaviourNoticed reports.
	Behaviour string
	// IncidentID joins a client's related events, and Incident sums them up in an IncidentClosed.
	IncidentID string
	Incident   *Incident
	// Dropped counts, by action, the events that an EventsDropped stands for.
	Dropped map[Action]int

	InForce InForce
}

// Incident counts an incident's events. Attempts are the statements that looked
// like injections: the Blocked ones, and those that Ran or Failed at the server.
type Incident struct {
	Events, Attempts, Blocked, Ran, Failed int
	// Rows is what the attempts that ran returned or changed.
	Rows int64
}

// InForce names the files and mode under which an event happened.
type InForce struct{ Mode, Policy, Baseline, Model string }

// Statement is what an event says about SQL.
type Statement struct {
	Text      string
	Operation string
	ShapeID   string
	// ShapeText is empty for a shape that is too long for the log.
	ShapeText string
	Score     float64
	// DecidedBy is the model that gave the score: forest, network or profile.
	DecidedBy string
	// Injection is set if the rule rests on the score. Span is then the masked suspect part.
	Injection bool
	Span      string
	// Reasons are then the strongest few findings, the strongest first.
	Reasons []string
	// SpanOrdinal says which occurrence in Text is meant, from 1. It is 0 if that is not known.
	SpanOrdinal int
	// Usual is the shape of the statement that this one breaks out of.
	Usual string
	// Place is where a StatementInjectable takes input. Its Text is that statement's shape.
	Place string
	// Allow is the policy line that would let this shape pass the rule, and AllowCommand adds it.
	Allow, AllowCommand string

	// PredictedLow and PredictedHigh are the likely range of Predicted.
	Predicted, PredictedLow, PredictedHigh time.Duration
	// PredictionSource is empty if there is no prediction.
	PredictionSource string

	// TraceID and Tags come from the client's comments.
	TraceID string
	Tags    map[string]string
}

// New returns an event with a fresh id.
func New(action Action, message string) *Event {
	id := binary.BigEndian.AppendUint64(make([]byte, 0, 8), rand.Uint64())
	return &Event{ID: hex.EncodeToString(id), Time: time.Now(), Action: action, Message: message}
}

// Denied reports whether a client was refused something.
func (e *Event) Denied() bool { return e.Code != "" }

// AboutConnection reports whether an event is about a client's connecting, and not its statements.
func (e *Event) AboutConnection() bool {
	return e.Action == ConnectionRefused || e.Action == ConnectionLogged || e.Action == ConnectionFailed
}

// Undelayed reports whether a statement passed through a throttle without waiting.
func (e *Event) Undelayed() bool { return e.Action == QueryThrottled && e.Duration == 0 && !e.Denied() }

func (e *Event) isAlert() bool {
	return e.Rule != "" || e.Behaviour != "" || e.Incident != nil || e.Action == StatementInjectable
}

// severity is on OCSF's scale, which ECS leaves to the producer.
type severity int

const (
	informational severity = iota + 1
	low
	medium
	high
)

func (e *Event) severity() severity {
	stops := e.Denied() || e.Would == "block"
	switch {
	case e.Failed || stops && e.Statement != nil && e.Statement.Injection:
		return high
	case stops || e.Action == StatementInjectable || e.Incident != nil && e.Incident.Ran > 0:
		return medium
	case e.Client != nil && !e.Undelayed():
		return low
	}
	return informational
}

// shortened returns a copy in which no text that a client can lengthen has more than limit bytes.
func (e *Event) shortened(limit int) *Event {
	short := *e
	short.Reason = Cut(e.Reason, limit)
	if e.Statement == nil {
		return &short
	}
	s := *e.Statement
	s.Text, s.Span, s.Tags = Cut(s.Text, limit), Cut(s.Span, limit), maps.Clone(s.Tags)
	s.Usual, s.Place = Cut(s.Usual, limit), Cut(s.Place, limit)
	for name, value := range s.Tags {
		s.Tags[name] = Cut(value, limit)
	}
	// Part of one of these would be of no use.
	if len(s.ShapeText) > limit {
		s.ShapeText = ""
	}
	if len(s.Allow) > limit {
		s.Allow = ""
	}
	short.Statement = &s
	return &short
}
