package incident

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/proxy"
)

const (
	// QuietFor is the silence that ends an incident, and longest how long one may go on.
	QuietFor, longest = 5 * time.Minute, time.Hour
	// The status stays Critical for criticalFor, and Warning for warningFor after that or after a warning.
	criticalFor, warningFor = 2 * time.Minute, 5 * time.Minute

	maxIncidents = 200
	maxAlerts    = 1000
	// maxRecent is how many of the latest events can be found by their ids, alert or not.
	maxRecent = 2000
	// longShape is the length from which a shape's text, which only the log needs, is let go.
	longShape = 1 << 10
)

// Book holds the incidents. It may be used from many goroutines, and holds its
// lock only to count and to copy, so that no reader can stall traffic.
type Book struct {
	mu sync.Mutex
	// incidents and alerts are in the order in which they began.
	incidents []*incident
	open      map[key]*incident
	alerts    []*Alert
	recent    [maxRecent]filed
	events    int
	// cause is the last event of each level, and raised when that level was last reached.
	cause  [Critical + 1]*eventlog.Event
	raised [Critical + 1]time.Time
	// closings wait for the next Close.
	closings []*eventlog.Event
}

// filed is an event, and the alert that stands for it or nil.
type filed struct {
	event *eventlog.Event
	alert *Alert
}

// NewBook returns an empty book.
func NewBook() *Book { return &Book{open: map[key]*incident{}} }

// Add files an event, and sets its IncidentID if it is part of an incident. A
// statement that met no queue at a throttle is not news.
func (b *Book) Add(e *eventlog.Event) {
	if e.Action == eventlog.IncidentClosed || e.Undelayed() && !isAttempt(e) {
		return
	}
	level, k := LevelOf(e), keyOf(e)
	b.mu.Lock()
	defer b.mu.Unlock()
	in := b.open[k]
	if in == nil {
		in = b.begin(k, e)
	}
	if k.client && max(in.Level, level) > Normal {
		e.IncidentID = in.ID
	}
	if e.Statement != nil && len(e.Statement.ShapeText) > longShape {
		e = new(*e)
		e.Statement = new(*e.Statement)
		e.Statement.ShapeText = ""
	}
	alert, fresh := in.add(e, level)
	if fresh {
		b.list(alert)
	}
	b.recent[b.events%maxRecent] = filed{e, alert}
	b.events++
	if b.raised[level] = e.Time; alert != nil {
		b.cause[level] = alert.Event
	} else if b.cause[level] == nil {
		b.cause[level] = e
	}
}

func (b *Book) begin(k key, e *eventlog.Event) *incident {
	if len(b.incidents) == maxIncidents {
		// Of equals this is the first, which is the oldest.
		least := slices.MinFunc(b.incidents, func(x, y *incident) int { return cmp.Compare(x.worth(), y.worth()) })
		b.end(least)
		b.incidents = slices.DeleteFunc(b.incidents, func(in *incident) bool { return in == least })
	}
	in := &incident{key: k, Summary: Summary{ID: e.ID, Open: true, User: k.user, Address: k.address, First: e.Time}}
	b.incidents, b.open[k] = append(b.incidents, in), in
	return in
}

// worth ranks incidents for keeping: open above closed, and then by level.
func (in *incident) worth() int {
	if in.Open {
		return int(in.Level + Critical + 1)
	}
	return int(in.Level)
}

// list drops, when it must, the oldest alert of the level that has the most.
func (b *Book) list(alert *Alert) {
	if len(b.alerts) == maxAlerts {
		var counts [Critical + 1]int
		for _, a := range b.alerts {
			counts[a.Level]++
		}
		commonest := Level(slices.Index(counts[:], slices.Max(counts[:])))
		oldest := slices.IndexFunc(b.alerts, func(a *Alert) bool { return a.Level == commonest })
		b.alerts = slices.Delete(b.alerts, oldest, oldest+1)
	}
	b.alerts = append(b.alerts, alert)
}

// Answer files the server's answer to the statement of an event that was added.
func (b *Book) Answer(e *eventlog.Event, outcome proxy.Outcome) {
	if outcome.Result == proxy.Skipped {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	in := b.open[keyOf(e)]
	if in == nil {
		return
	}
	alert, isNews := in.alertLike(e), isAttempt(e) && gotThrough(outcome)
	// A burst of failures does not crowd out the attempt that works.
	if alert == nil && isNews {
		if alert = in.newAlert(e, throughLane); alert != nil {
			in.Omitted = max(in.Omitted-1, 0)
			b.list(alert)
		}
	}
	if alert != nil {
		alert.Answers.add(outcome)
	}
	if isAttempt(e) {
		in.Answers.add(outcome)
	} else if !e.Undelayed() {
		in.Others.add(outcome)
	}
	// What runs in the midst of an attack is the worst news, whatever its score.
	if isNews && in.Level == Critical && e.Time.After(b.raised[Critical]) {
		b.raised[Critical], b.cause[Critical] = e.Time, e
	}
}

func (b *Book) end(in *incident) {
	if !in.Open {
		return
	}
	in.Open = false
	delete(b.open, in.key)
	if e := in.closing(); e != nil && len(b.closings) < maxAlerts {
		b.closings = append(b.closings, e)
	}
}

// Close ends the incidents that are over at the given time, and returns the
// events that sum up those ended since the last call.
func (b *Book) Close(now time.Time) []*eventlog.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, in := range b.incidents {
		if now.Sub(in.Last) >= QuietFor || now.Sub(in.First) >= longest {
			b.end(in)
		}
	}
	closings := b.closings
	b.closings = nil
	return closings
}

// Status is the level of the whole firewall.
type Status struct {
	Level Level
	// Cause is the latest event that raised it, and Until when it will fall if nothing more happens.
	Cause *eventlog.Event
	Until time.Time
}

// Status returns the status at the given time.
func (b *Book) Status(now time.Time) Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	critical := Status{Critical, b.cause[Critical], b.raised[Critical].Add(criticalFor)}
	warning := Status{Warning, b.cause[Warning], b.raised[Warning].Add(warningFor)}
	if fading := critical.Until.Add(warningFor); fading.After(warning.Until) {
		warning.Cause, warning.Until = critical.Cause, fading
	}
	switch {
	case now.Before(critical.Until):
		return critical
	case now.Before(warning.Until):
		return warning
	}
	return Status{}
}

func copies(alerts []*Alert) []Alert {
	copied := make([]Alert, len(alerts))
	for i, alert := range alerts {
		copied[i] = *alert
	}
	return copied
}

// Alerts returns the alerts, the latest first.
func (b *Book) Alerts() []Alert {
	b.mu.Lock()
	alerts := copies(b.alerts)
	b.mu.Unlock()
	slices.Reverse(alerts)
	// Whole seconds keep a flood from shuffling the list.
	slices.SortStableFunc(alerts, func(x, y Alert) int { return cmp.Compare(y.Last.Unix(), x.Last.Unix()) })
	return alerts
}

// Find returns the alert of an event, with that event in place of its first.
func (b *Book) Find(id string) (Alert, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	hasID := func(a *Alert) bool { return a.Event.ID == id }
	if i := slices.IndexFunc(b.alerts, hasID); i >= 0 {
		return *b.alerts[i], true
	}
	for _, in := range b.incidents {
		if i := slices.IndexFunc(in.alerts, hasID); i >= 0 {
			return *in.alerts[i], true
		}
	}
	for _, f := range b.recent[:min(b.events, maxRecent)] {
		if f.event.ID == id {
			alert := *cmp.Or(f.alert, &Alert{Level: LevelOf(f.event), Count: 1, Last: f.event.Time})
			alert.Event = f.event
			return alert, true
		}
	}
	return Alert{}, false
}

// Incidents returns the incidents, the open ones first and then the latest.
func (b *Book) Incidents() []Summary {
	b.mu.Lock()
	summaries := make([]Summary, 0, len(b.incidents))
	for _, in := range slices.Backward(b.incidents) {
		if in.key.client && in.Level > Normal {
			summaries = append(summaries, in.summary())
		}
	}
	b.mu.Unlock()
	rank := func(s Summary) Level {
		if s.Open {
			return s.Level
		}
		return Normal
	}
	slices.SortStableFunc(summaries, func(x, y Summary) int { return cmp.Compare(rank(y), rank(x)) })
	return summaries
}

// Incident returns an incident, and the alerts that it has kept, the earliest first.
func (b *Book) Incident(id string) (Summary, []Alert, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.incidents, func(in *incident) bool { return in.ID == id && in.key.client })
	if i < 0 {
		return Summary{}, nil, false
	}
	alerts := copies(b.incidents[i].alerts)
	slices.SortStableFunc(alerts, func(x, y Alert) int { return x.Event.Time.Compare(y.Event.Time) })
	return b.incidents[i].summary(), alerts, true
}
