package guard

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// Caps on what an event holds.
const (
	maxText    = 2 << 10
	maxSpan    = 512
	maxShape   = 16 << 10
	maxReason  = 1000
	topReasons = 3
)

// description is a text as an event shows it, with its values masked.
type description struct {
	text, span  string
	spanOrdinal int
	// reasons are constant phrases, and are shared by events.
	reasons []string
}

func ruleEvent(action eventlog.Action, what string, rules *Rules, client *proxy.Client, d *policy.Decision, match *policy.Match) *eventlog.Event {
	e := eventlog.New(action, "rule "+match.Rule.Name+" "+what)
	e.Client, e.InForce, e.Rule, e.Exempt = snapshot(client), rules.inForce, match.Rule.Name, d.Exempt
	e.Reason = eventlog.Cut(match.Rule.Conditions(), maxReason)
	for _, m := range d.Matches {
		e.Rules = append(e.Rules, m.Rule.Name)
	}
	if d.Would > d.Action {
		e.Would = d.Would.String()
	}
	return e
}

// snapshot copies a client, which is still being filled in while it logs in.
func snapshot(client *proxy.Client) *proxy.Client {
	copied := *client
	return &copied
}

// deny makes an event a denial, and returns the client's side of it.
func deny(e *eventlog.Event, code, format string, args ...any) *proxy.Refusal {
	e.Code = code
	return &proxy.Refusal{Code: code, Message: fmt.Sprintf(format, args...), EventID: e.ID}
}

// explain adds to an event the statement, and why the rule matched it.
func (j *judge) explain(e *eventlog.Event, match *policy.Match) {
	a := j.analysis
	if a.unreadable != nil {
		e.Reason = "the statement could not be read: " + a.unreadable.Error()
		return
	}
	masked := a.describe(j.source, j.rules.Model)
	s := &eventlog.Statement{
		Text: masked.text, Operation: strings.ToUpper(a.operation.String()),
		ShapeID: a.shape.String(), Score: j.score(), DecidedBy: j.decidedBy(), Injection: match.Rule.RestsOnScore(),
	}
	e.Statement = s
	if len(a.shapeText) <= maxShape {
		s.ShapeText = a.shapeText
	}
	settings := j.rules.Policy.Events
	if settings.RawText {
		var buffer []byte
		s.Text = eventlog.Cut(string(j.source.dialect.Encoding.Decode(&buffer, j.source.sql[:min(len(j.source.sql), 2*maxText)])), maxText)
	}
	s.TraceID, s.Tags = commentTags(j.source, settings.Tags)
	if j.facts.HasPrediction {
		p := j.estimate.WithRange()
		s.Predicted, s.PredictedLow, s.PredictedHigh, s.PredictionSource = j.facts.Predicted, p.Low, p.High, p.Source.String()
	}
	if s.Injection {
		if s.Span, s.Reasons = masked.span, masked.reasons; a.finding != "" {
			e.Reason = a.finding
		}
		j.explainNews(e)
	}
	if why := match.Why(); why != "" {
		e.Reason += "; " + why
	}
	if match.Rule.Action > policy.Log {
		s.Allow = match.Rule.AllowLine(a.shape)
	}
	if s.Allow != "" || s.Injection {
		s.AllowCommand = j.rules.Policy.AllowCommand(match.Rule.Name, s.ShapeID)
	}
	if s.Span == masked.span && !settings.RawText {
		s.SpanOrdinal = masked.spanOrdinal
	}
}

// describe masks the text. That is kept with the analysis, so that a flood of
// one attack costs little.
func (a *analysis) describe(in source, model *detector.Model) *description {
	if kept := a.description.Load(); kept != nil {
		return kept
	}
	masked := &description{}
	_ = lexed(in, func(s *scratch) { // an unreadable text is not shown
		if masked = s.describe(model.Score(&s.text, &s.detector), model); a.covers(&s.text) {
			a.description.Store(masked)
		}
	})
	return masked
}

// describe follows the scoring of the lexed text.
func (s *scratch) describe(result detector.Result, model *detector.Model) *description {
	masked := &description{reasons: model.Reasons(&s.detector, topReasons)}
	if result.DecidedBy == detector.ByNetwork && result.Reason != "" {
		masked.reasons = append([]string{result.Reason}, masked.reasons[:min(len(masked.reasons), topReasons-1)]...)
	}
	s.out = s.text.AppendMasked(s.out[:0], 0, len(s.text.SQL))
	masked.text = eventlog.Cut(string(s.out[:min(len(s.out), maxText+1)]), maxText)
	masked.span = s.maskedSpan(result.Span.Start, result.Span.End)
	if masked.span != "" {
		s.out = s.text.AppendMasked(s.out[:0], 0, result.Span.Start)
		masked.spanOrdinal = 1 + bytes.Count(s.out, []byte(masked.span))
	}
	return masked
}

// maskedSpan returns bytes [from, to) of the lexed text as an event shows them.
func (s *scratch) maskedSpan(from, to int) string {
	s.out = s.text.AppendMasked(s.out[:0], from, to)
	return eventlog.Cut(string(s.out[:min(len(s.out), maxSpan+1)]), maxSpan)
}
