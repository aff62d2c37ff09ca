// Package explainlab measures explanations, makes their case base, and writes the
// report on a model. Only the lab links it. The entry points are [Measure],
// [Cases], [AnalyseFlips] and [Report].
package explainlab

import (
	"context"
	"fmt"
	"strings"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/policy"
)

// Quality counts what the explanations of generated attacks get right.
type Quality struct {
	Attacks, Blocked int
	// The rest count among the blocked attacks. Passing counterfactuals are
	// parsed and judged again here, and Restored ones have the shape of the host.
	Passing, Restored int
	// Overlapping counts the explanations, and EventOverlapping the events, whose span meets the input.
	Overlapping, EventOverlapping int
	// Marked counts the bytes in spans, and MarkedInput those of them that are input.
	Marked, MarkedInput int
}

// Measure explains each attack that the guard blocks.
func Measure(ctx context.Context, g *guard.Guard, attacks []trainer.Sample) (q Quality, err error) {
	var scorer trainer.Scorer
	checker := g.NewChecker()
	shape := func(sql string) string { return strings.ReplaceAll(scorer.Shape(trainer.Sample{SQL: sql}), "- ?", "?") }
	for _, attack := range attacks {
		if err := ctx.Err(); err != nil {
			return q, err
		}
		e, err := g.Explain(guard.Input{SQL: []byte(attack.SQL)})
		if err != nil {
			return q, err
		}
		if q.Attacks++; e.Action != policy.Block.String() {
			continue
		}
		q.Blocked++
		q.addSpans(e.Spans, scorer.Score(g.Rules().Model, attack).Span, attack.Input)
		switch c := e.Counterfactual; {
		case c == nil || !sqlgen.Accepted(c.SQL) || checker.Check(guard.Input{SQL: []byte(c.SQL)}).Facts.Score >= detector.SuspiciousThreshold:
		case shape(c.SQL) != shape(attack.Host):
			q.Passing++
		default:
			q.Passing++
			q.Restored++
		}
	}
	return q, nil
}

func (q *Quality) addSpans(spans []explain.Span, inEvent, input detector.Span) {
	shared := func(span explain.Span) int { return max(min(span.End, input.End)-max(span.Start, input.Start), 0) }
	before := q.MarkedInput
	for _, span := range spans {
		q.Marked, q.MarkedInput = q.Marked+span.End-span.Start, q.MarkedInput+shared(span)
	}
	if q.MarkedInput > before {
		q.Overlapping++
	}
	if shared(explain.Span(inEvent)) > 0 {
		q.EventOverlapping++
	}
}

// Rows words the counts.
func (q *Quality) Rows() []explain.Figure {
	return []explain.Figure{
		share("attacks blocked", q.Blocked, q.Attacks),
		share("counterfactual parses and passes", q.Passing, q.Blocked),
		share("counterfactual has the shape that the application meant", q.Restored, q.Blocked),
		share("marked span overlaps the input", q.Overlapping, q.Blocked),
		share("event's span overlaps the input", q.EventOverlapping, q.Blocked),
		share("marked bytes that are input", q.MarkedInput, q.Marked),
	}
}

func share(name string, part, whole int) explain.Figure {
	if whole == 0 {
		return explain.Figure{Name: name, Text: "-"}
	}
	value := float64(part) / float64(whole)
	return explain.Figure{Name: name, Value: value, Text: fmt.Sprintf("%s (%d of %d)", percent(value), part, whole)}
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
