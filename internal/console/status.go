package console

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/internal/behaviour"
	"github.com/pgmoat/pgmoat/internal/incident"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/timing"
)

type status struct {
	Status incident.Level `json:"status"`
	// Cause raised the status, which falls at Until if nothing more happens.
	Cause *alert    `json:"cause,omitempty"`
	Until time.Time `json:"until,omitzero"`

	Mode          string    `json:"mode"`
	Version       string    `json:"version"`
	Started       time.Time `json:"started"`
	Connections   int       `json:"connections"`
	PerSecond     byVerdict `json:"per_second"`
	Total         byVerdict `json:"total"`
	Waiting       int       `json:"waiting"`
	DroppedEvents uint64    `json:"dropped_events"`
	Control       bool      `json:"control"`
}

func (c *Console) status(*http.Request) (any, *problem) {
	now, stats := c.Incidents.Status(time.Now()), c.Guard.Stats()
	out := status{
		Status: now.Level, Until: now.Until.UTC(), Mode: c.Guard.Rules().InForce().Mode, Version: c.Version, Started: c.started.UTC(),
		Connections: c.Server().Stats().Connections, Control: c.Guard.Rules().Policy.ControlTokenFile != "", PerSecond: c.traffic.rate(), Total: per(stats.Verdicts, 1), DroppedEvents: c.DroppedEvents(),
	}
	if e := now.Cause; e != nil {
		out.Cause = new(alertOf(incident.Alert{Event: e, Level: incident.LevelOf(e), Count: 1, Last: e.Time}))
	}
	for _, load := range stats.Throttles {
		out.Waiting += load.Waiting
	}
	return out, nil
}

// client has the level of its open incident. An attacker is seldom the busiest.
type client struct {
	behaviour.Profile
	Level incident.Level `json:"level"`
}

func (c *Console) clients(r *http.Request) (any, *problem) {
	f, fault := filterOf(r)
	if fault != nil {
		return nil, fault
	}
	levels := map[behaviour.Key]incident.Level{}
	for _, s := range c.Incidents.Incidents() {
		if key := (behaviour.Key{User: s.User, Address: s.Address}); s.Open {
			levels[key] = max(levels[key], s.Level)
		}
	}
	found := []client{}
	for _, p := range c.Guard.Tracker().Profiles(math.MaxInt) {
		if levels[p.Key] >= f.level && f.isFor(p.User, p.Address) && f.finds(func() []string { return []string{p.User, p.Address.String()} }) {
			found = append(found, client{p, levels[p.Key]})
		}
	}
	slices.SortStableFunc(found, func(a, b client) int { return cmp.Compare(b.Level, a.Level) })
	return found[:min(len(found), f.limit)], nil
}

type slowShape struct {
	Shape     string  `json:"shape"`
	Text      string  `json:"text"`
	User      string  `json:"user"`
	Database  string  `json:"database"`
	Runs      uint64  `json:"runs"`
	TypicalMS float64 `json:"typical_ms"`
	PeakMS    float64 `json:"peak_ms"`
	// The rest is about the last run. Source is empty if it had no prediction.
	PredictedMS float64 `json:"predicted_ms"`
	ActualMS    float64 `json:"actual_ms"`
	Source      string  `json:"source,omitempty"`
	CutShort    bool    `json:"cut_short"`
}

type sourceAccuracy struct {
	Source string `json:"source"`
	timing.Accuracy
	Trusted bool `json:"trusted"`
}

func (c *Console) timing(*http.Request) (any, *problem) {
	const listed = 25
	out := struct {
		Slowest  []slowShape      `json:"slowest"`
		Accuracy []sourceAccuracy `json:"accuracy"`
	}{[]slowShape{}, []sourceAccuracy{}}
	predictor, ms := c.Guard.Predictor(), timing.Milliseconds
	for _, s := range predictor.Slowest(listed) {
		shape := slowShape{
			Shape: sqltext.ShapeID(s.Shape).String(), Text: s.Text, User: s.User, Database: s.Database, Runs: s.Runs,
			TypicalMS: ms(s.Typical), PeakMS: ms(s.Peak), PredictedMS: ms(s.Predicted), ActualMS: ms(s.Actual), CutShort: s.CutShort,
		}
		if s.Source != timing.None {
			shape.Source = s.Source.String()
		}
		out.Slowest = append(out.Slowest, shape)
	}
	for source, accuracy := range predictor.Stats().Accuracy {
		if accuracy.Count > 0 {
			out.Accuracy = append(out.Accuracy, sourceAccuracy{timing.Source(source).String(), accuracy, !accuracy.Distrusted})
		}
	}
	return out, nil
}

type queue struct {
	Rule       string `json:"rule"`
	Conditions string `json:"conditions"`
	Running    int    `json:"running"`
	Waiting    int    `json:"waiting"`
	// Concurrency is 0 for no limit, and holds for each of Per.
	Concurrency int     `json:"concurrency"`
	Per         string  `json:"per"`
	MaxWaitMS   float64 `json:"max_wait_ms"`
}

func (c *Console) throttles(*http.Request) (any, *problem) {
	loads, queues := c.Guard.Stats().Throttles, []queue{}
	for _, rule := range c.Guard.Rules().Policy.Rules {
		if load := loads[rule.Name]; rule.Action == policy.Throttle {
			queues = append(queues, queue{rule.Name, rule.Conditions(), load.Running, load.Waiting, rule.Concurrency, rule.Per.String(), timing.Milliseconds(rule.MaxWait)})
		}
	}
	return queues, nil
}
