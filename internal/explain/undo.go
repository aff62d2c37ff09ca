package explain

import (
	"time"

	"github.com/pgmoat/pgmoat/detector"
)

// Counterfactual is a statement like the suspect one that parses and passes.
type Counterfactual struct {
	SQL string `json:"sql"`
	// Score and Action come from judging it again.
	Score  float64 `json:"score"`
	Action string  `json:"action"`
	// Edits turn the suspect statement into SQL. They are in order and apart.
	Edits []Edit `json:"edits"`
}

// Edit replaces a span of the suspect statement.
type Edit struct {
	Span
	With string `json:"with"`
}

func (c *Counterfactual) spans([]byte) []Span { return nil }

func suspectSpans(_ *detector.Model, r *reading, _ *Judgement) []Span {
	return []Span{Span(r.result.Span)}
}

func undo(*detector.Model, Judge, []byte, *Judgement, time.Time) (*Counterfactual, string) {
	return nil, ""
}
