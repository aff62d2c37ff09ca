// Package incident joins each client's events, and the server's answers to
// them, into incidents, and sums them up as a status that decays. Its memory is
// bounded, and a flood from one client hides no other. The entry point is [NewBook].
package incident

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/proxy"
)

// Level is how serious something is.
type Level uint8

// The levels.
const (
	Normal Level = iota
	Warning
	Critical
)

func (l Level) String() string { return [...]string{"NORMAL", "WARNING", "CRITICAL"}[l] }

// MarshalText writes the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// LevelOf is Critical for an injection that was or would be blocked, and Normal
// for what is only routine, such as a reload or a wait in a queue.
func LevelOf(e *eventlog.Event) Level {
	switch {
	case isAttempt(e) && (e.Action == eventlog.QueryBlocked || e.Would == "block"):
		return Critical
	case e.Failed || e.Denied() || isAttempt(e) || e.Client != nil && e.Action != eventlog.QueryThrottled:
		return Warning
	}
	return Normal
}

// isAttempt reports whether an event is about a statement that looked like an injection.
func isAttempt(e *eventlog.Event) bool { return e.Statement != nil && e.Statement.Injection }

// Answers sums up what the server made of statements that were let through.
type Answers struct {
	// Ran counts those that the server ran, and Rows what they returned or changed.
	Ran  int   `json:"ran"`
	Rows int64 `json:"rows"`
	// Failed counts those that raised an error, and Code is the SQLSTATE of the last.
	Failed int    `json:"failed"`
	Code   string `json:"code,omitempty"`
	// LongestMS gives away an attempt that asks by pausing.
	LongestMS int64 `json:"longest_ms"`
}

// gotThrough also holds for a message that failed after it had returned rows.
func gotThrough(outcome proxy.Outcome) bool {
	return outcome.Rows > 0 || outcome.Result != proxy.Failed && outcome.Result != proxy.Rejected
}

func (a *Answers) add(outcome proxy.Outcome) {
	a.LongestMS = max(a.LongestMS, outcome.Elapsed.Milliseconds())
	if gotThrough(outcome) {
		a.Ran, a.Rows = a.Ran+1, a.Rows+outcome.Rows
	} else {
		a.Failed, a.Code = a.Failed+1, outcome.Code
	}
}

// Alert is an event, and those just like it that followed.
type Alert struct {
	Event   *eventlog.Event
	Level   Level
	Count   int
	Last    time.Time
	Answers Answers
}

func (a *Alert) isLike(e *eventlog.Event) bool {
	b := a.Event
	if e.Action != b.Action || e.Message != b.Message || e.Code != b.Code || (e.Statement == nil) != (b.Statement == nil) {
		return false
	}
	if e.Client != nil && (e.Client.Database != b.Client.Database || e.Client.Application != b.Client.Application) {
		return false
	}
	if e.Statement == nil {
		return e.Reason == b.Reason
	}
	return e.Statement.ShapeID == b.Statement.ShapeID
}

// key is whose events belong together. The zero key is pgmoat's own.
type key struct {
	user    string
	address netip.Addr
	client  bool
}

func keyOf(e *eventlog.Event) key {
	switch {
	case e.Client == nil:
		return key{}
	case e.AboutConnection():
		return key{address: e.Client.Address.Addr(), client: true} // the role may be made up
	}
	return key{e.Client.User, e.Client.Address.Addr(), true}
}

// Summary is an incident without its alerts.
type Summary struct {
	ID    string `json:"id"`
	Level Level  `json:"level"`
	Open  bool   `json:"open"`
	// User is empty for connections that were refused before their login.
	User    string     `json:"user"`
	Address netip.Addr `json:"address"`
	First   time.Time  `json:"first"`
	Last    time.Time  `json:"last"`
	Events  int        `json:"events"`
	// Omitted counts the events that came too fast to become alerts.
	Omitted int      `json:"omitted"`
	Rules   []string `json:"rules"`
	// Attempts counts the statements that looked like injections, and Blocked
	// those of them that were stopped. Answers is about the others.
	Attempts int     `json:"probes"`
	Blocked  int     `json:"blocked"`
	Answers  Answers `json:"answers"`
	// Others is about the logged statements that did not look like injections.
	Others Answers `json:"other_answers"`
	// Verdict says in a sentence whether an attempt got through.
	Verdict string `json:"verdict"`
}

func (s *Summary) verdict() string {
	attempts, rows := english.Plural(s.Attempts, "attempt", ""), func(a Answers) string { return english.Plural(int(a.Rows), "row", "") }
	var verdict string
	switch a := s.Answers; {
	case s.Attempts == 0:
		return "No statement looked like an injection."
	case a.Ran > 0:
		verdict = fmt.Sprintf("%d of %s got through: the server returned or changed %s.", min(a.Ran, s.Attempts), attempts, rows(a))
	case a.Failed > 0:
		verdict = fmt.Sprintf("%d of %s reached the server and failed there, the last with %s. An error's text can leak data too.", min(a.Failed, s.Attempts), attempts, a.Code)
	case s.Blocked < s.Attempts:
		verdict = fmt.Sprintf("%d of %s passed, with no answer from the server so far.", s.Attempts-s.Blocked, attempts)
	case s.Others.Ran == 0:
		verdict = fmt.Sprintf("Nothing got through: %s blocked.", attempts)
	default:
		verdict = attempts + " blocked."
	}
	if s.Others.Ran > 0 {
		verdict += fmt.Sprintf(" %s ran, and returned or changed %s.", english.Plural(s.Others.Ran, "other logged statement", ""), rows(s.Others))
	}
	return verdict
}

const (
	// An incident keeps its first keptFirst alerts, and the latest up to keptAlerts in all.
	keptFirst, keptAlerts = 12, 32
	maxRules              = 8
	// newPerSecond is how many alerts of each level an incident may add in a second.
	newPerSecond = 8
	throughLane  = Critical + 1
	// foldFor is how long an alert takes in events like it.
	foldFor = time.Minute
)

type incident struct {
	Summary
	key    key
	alerts []*Alert
	// latest is its last event's client.
	latest *proxy.Client
	second int64
	// added counts this second's alerts, by level and then those that got through.
	added [throughLane + 1]int
}

func (in *incident) summary() Summary {
	s := in.Summary
	s.Rules, s.Verdict = append([]string{}, s.Rules...), s.verdict()
	return s
}

// add returns the event's alert, which is nil if it was omitted.
func (in *incident) add(e *eventlog.Event, level Level) (alert *Alert, fresh bool) {
	in.Events, in.Last, in.Level, in.latest = in.Events+1, e.Time, max(in.Level, level), e.Client
	if name := cmp.Or(e.Rule, e.Behaviour); name != "" && len(in.Rules) < maxRules && !slices.Contains(in.Rules, name) {
		in.Rules = append(in.Rules, name)
	}
	if isAttempt(e) && e.Action != eventlog.QueryTimedOut {
		if in.Attempts++; e.Denied() {
			in.Blocked++
		}
	}
	if alert = in.alertLike(e); alert != nil && e.Time.Sub(alert.Event.Time) < foldFor {
		alert.Count, alert.Last = alert.Count+1, e.Time
		return alert, false
	}
	if alert = in.newAlert(e, level); alert == nil {
		in.Omitted++
	}
	return alert, alert != nil
}

// newAlert returns nil if the lane has had its share of this second.
func (in *incident) newAlert(e *eventlog.Event, lane Level) *Alert {
	if second := e.Time.Unix(); second > in.second {
		in.second, in.added = second, [throughLane + 1]int{}
	}
	if in.added[lane]++; in.added[lane] > newPerSecond {
		return nil
	}
	if len(in.alerts) == keptAlerts {
		least := in.leastTelling()
		in.alerts = slices.Delete(in.alerts, least, least+1)
	}
	alert := &Alert{Event: e, Level: LevelOf(e), Count: 1, Last: e.Time}
	in.alerts = append(in.alerts, alert)
	return alert
}

func (in *incident) alertLike(e *eventlog.Event) *Alert {
	for _, alert := range slices.Backward(in.alerts) {
		if alert.isLike(e) {
			return alert
		}
	}
	return nil
}

// leastTelling picks the alert that makes way: the oldest of the later ones,
// sparing attempts that got through for as long as it can.
func (in *incident) leastTelling() int {
	return keptFirst + max(0, slices.IndexFunc(in.alerts[keptFirst:], func(a *Alert) bool { return !isAttempt(a.Event) || a.Answers.Ran == 0 }))
}

// closing returns the event that sums up the incident. It is nil if no attempt
// reached the server, since then the incident's own events say it all.
func (in *incident) closing() *eventlog.Event {
	if in.Answers.Ran+in.Answers.Failed == 0 {
		return nil
	}
	e := eventlog.New(eventlog.IncidentClosed, fmt.Sprintf("an incident of %s ended", english.Plural(in.Events, "event", "")))
	e.Client, e.Reason, e.Rules, e.Duration = in.latest, in.verdict(), slices.Clone(in.Rules), in.Last.Sub(in.First)
	e.IncidentID = in.ID
	e.Incident = &eventlog.Incident{Events: in.Events, Attempts: in.Attempts, Blocked: in.Blocked, Ran: in.Answers.Ran, Failed: in.Answers.Failed, Rows: in.Answers.Rows}
	return e
}
