package console

import (
	"cmp"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/incident"
	"github.com/pgmoat/pgmoat/timing"
)

// alert is an event as a list shows it.
type alert struct {
	ID      string          `json:"id"`
	Time    time.Time       `json:"time"`
	Level   incident.Level  `json:"level"`
	Action  eventlog.Action `json:"action"`
	Message string          `json:"message"`
	Reason  string          `json:"reason,omitempty"`
	// Rule is the rule that decided, or the kind of odd behaviour.
	Rule  string `json:"rule,omitempty"`
	Would string `json:"would,omitempty"`
	Code  string `json:"code,omitempty"`
	// Count and Last take in the events just like it that followed.
	Count    int              `json:"count"`
	Last     time.Time        `json:"last"`
	Answers  incident.Answers `json:"answers"`
	Incident string           `json:"incident,omitempty"`

	User        string     `json:"user,omitempty"`
	Database    string     `json:"database,omitempty"`
	Address     netip.Addr `json:"address,omitzero"`
	Application string     `json:"application,omitempty"`
	SQL         string     `json:"sql,omitempty"`
	Span        string     `json:"span,omitempty"`
	SpanOrdinal int        `json:"span_ordinal,omitempty"`
	Score       *float64   `json:"score,omitempty"`
}

const (
	maxName = 128
	// sqlInLists is how much of a statement a list holds.
	sqlInLists = 400
)

func alertOf(a incident.Alert) alert {
	e := a.Event
	out := alert{
		ID: e.ID, Time: e.Time.UTC(), Level: a.Level, Action: e.Action, Message: e.Message, Reason: e.Reason,
		Rule: cmp.Or(e.Rule, e.Behaviour), Would: e.Would, Code: e.Code,
		Count: a.Count, Last: a.Last.UTC(), Answers: a.Answers, Incident: e.IncidentID,
	}
	if c := e.Client; c != nil {
		out.User, out.Database, out.Address = eventlog.Cut(c.User, maxName), eventlog.Cut(c.Database, maxName), c.Address.Addr()
		out.Application = eventlog.Cut(c.Application, maxName)
	}
	if s := e.Statement; s != nil {
		out.SQL, out.Span, out.SpanOrdinal, out.Score = eventlog.Cut(s.Text, sqlInLists), s.Span, s.SpanOrdinal, &s.Score
	}
	return out
}

// filter is the query of a list. What is left out matches everything.
type filter struct {
	level incident.Level
	// words must all occur, in any letter case.
	words []string
	// ids are the events' ids in the query, which may be a whole line of a client's error.
	ids []string
	// user and address must be a client's own.
	user, address string
	limit         int
}

var (
	eventID      = regexp.MustCompile(`^[0-9a-f]{16}$`)
	eventInError = regexp.MustCompile(`\(event ([0-9a-f]{16})\)`)
)

func filterOf(r *http.Request) (filter, *problem) {
	const usualLimit, maxWords = 100, 16
	level := slices.Index([]string{"normal", "warning", "critical"}, strings.ToLower(cmp.Or(r.FormValue("level"), "normal")))
	limit, err := strconv.Atoi(cmp.Or(r.FormValue("limit"), strconv.Itoa(usualLimit)))
	query := strings.ToLower(strings.TrimSpace(r.FormValue("q")))
	words, ids := strings.Fields(query), eventID.FindAllString(query, 1)
	for _, match := range eventInError.FindAllStringSubmatch(query, maxWords) {
		ids = append(ids, match[1])
		words = ids
	}
	switch {
	case level < 0:
		return filter{}, badRequest("level must be normal, warning or critical")
	case err != nil || limit < 1:
		return filter{}, badRequest("limit must be a whole number of 1 or more")
	case len(words) > maxWords:
		return filter{}, badRequest("q may hold 16 words at most")
	}
	return filter{incident.Level(level), words, ids, r.FormValue("user"), strings.TrimSpace(r.FormValue("address")), limit}, nil
}

func (f filter) isFor(user string, address netip.Addr) bool {
	return (f.user == "" || f.user == user) && (f.address == "" || f.address == address.String())
}

func (f filter) finds(texts func() []string) bool {
	if len(f.words) == 0 {
		return true
	}
	all := strings.ToLower(strings.Join(texts(), "\n"))
	return !slices.ContainsFunc(f.words, func(word string) bool { return !strings.Contains(all, word) })
}

func (c *Console) alerts(r *http.Request) (any, *problem) {
	f, fault := filterOf(r)
	if fault != nil {
		return nil, fault
	}
	action, found := eventlog.Action(r.FormValue("action")), []alert{}
	for _, id := range f.ids {
		if a, ok := c.Incidents.Find(id); ok {
			found = append(found, alertOf(a))
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	for _, a := range c.Incidents.Alerts() {
		if len(found) == f.limit {
			break
		}
		if a.Level < f.level || action != "" && a.Event.Action != action {
			continue
		}
		out := alertOf(a)
		if f.isFor(out.User, out.Address) && f.finds(func() []string {
			texts := []string{out.ID, out.Message, out.Reason, out.Rule, out.Code, out.User, out.Database, out.Address.String(), out.Application}
			if s := a.Event.Statement; s != nil {
				texts = append(texts, s.Text, s.ShapeID, s.TraceID)
			}
			return texts
		}) {
			found = append(found, out)
		}
	}
	return found, nil
}

// eventDetail is all that is known of an event.
type eventDetail struct {
	alert
	Rules        []string `json:"rules,omitempty"`
	Exempt       bool     `json:"exempt,omitempty"`
	Remedy       string   `json:"remedy,omitempty"`
	Allow        string   `json:"allow,omitempty"`
	AllowCommand string   `json:"allow_command,omitempty"`
	// Masked is set unless the statement is whole, with its values.
	Masked     bool              `json:"masked"`
	Shape      string            `json:"shape,omitempty"`
	Injection  bool              `json:"injection"`
	DecidedBy  string            `json:"decided_by,omitempty"`
	Usual      string            `json:"usual,omitempty"`
	Reasons    []string          `json:"reasons,omitempty"`
	DurationMS float64           `json:"duration_ms,omitempty"`
	Prediction *prediction       `json:"prediction,omitempty"`
	Port       uint16            `json:"port,omitempty"`
	BackendPID uint32            `json:"backend_pid,omitempty"`
	TraceID    string            `json:"trace_id,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
}

type prediction struct {
	MS     float64 `json:"ms"`
	LowMS  float64 `json:"low_ms"`
	HighMS float64 `json:"high_ms"`
	Source string  `json:"source"`
}

func (c *Console) event(r *http.Request) (any, *problem) {
	a, found := c.Incidents.Find(r.PathValue("id"))
	if !found {
		return nil, &problem{http.StatusNotFound, "this instance does not hold that event, or no longer does: look for its id in the security log"}
	}
	e, ms := a.Event, timing.Milliseconds
	out := eventDetail{alert: alertOf(a), Rules: e.Rules, Exempt: e.Exempt, Remedy: e.Remedy, DurationMS: ms(e.Duration)}
	if client := e.Client; client != nil {
		out.Port, out.BackendPID = client.Address.Port(), client.BackendPID
	}
	if s := e.Statement; s != nil {
		out.SQL, out.Allow, out.Shape, out.Injection, out.TraceID, out.Tags = s.Text, s.Allow, s.ShapeID, s.Injection, s.TraceID, s.Tags
		out.Reasons, out.Usual, out.DecidedBy, out.AllowCommand = s.Reasons, s.Usual, s.DecidedBy, s.AllowCommand
		rules := c.Guard.Rules()
		out.Masked = !rules.Policy.Events.RawText || e.InForce.Policy != rules.InForce().Policy || eventlog.IsCut(s.Text)
		if s.PredictionSource != "" {
			out.Prediction = &prediction{ms(s.Predicted), ms(s.PredictedLow), ms(s.PredictedHigh), s.PredictionSource}
		}
	}
	return out, nil
}

func (c *Console) incidents(r *http.Request) (any, *problem) {
	f, fault := filterOf(r)
	if fault != nil {
		return nil, fault
	}
	state := r.FormValue("state")
	if !slices.Contains([]string{"", "open", "closed", "through"}, state) {
		return nil, badRequest("state must be open, closed or through")
	}
	found := slices.DeleteFunc(c.Incidents.Incidents(), func(s incident.Summary) bool {
		return s.Level < f.level || state == "open" && !s.Open || state == "closed" && s.Open || state == "through" && s.Answers.Ran == 0 ||
			!f.isFor(s.User, s.Address) || !f.finds(func() []string { return append([]string{s.ID, s.User, s.Address.String()}, s.Rules...) })
	})
	return found[:min(len(found), f.limit)], nil
}

func (c *Console) incident(r *http.Request) (any, *problem) {
	summary, alerts, found := c.Incidents.Incident(r.PathValue("id"))
	if !found {
		return nil, &problem{http.StatusNotFound, "this instance does not hold that incident, or no longer does: look for pgmoat.incident.id in the security log"}
	}
	out := struct {
		incident.Summary
		Alerts []alert `json:"alerts"`
	}{Summary: summary}
	for _, a := range alerts {
		out.Alerts = append(out.Alerts, alertOf(a))
	}
	return out, nil
}
