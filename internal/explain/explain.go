// Package explain says why a statement gets its verdict: which part is suspect,
// which features made the score, which flips of them would change the verdict,
// which known case is nearest, and which edit of the SQL passes. The entry point
// is [Explainer.Explain]. Verdicts come from a [Judge], which the guard supplies.
package explain

import (
	"strings"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
)

// timeLimit is a last resort: counts of tries end every search long before it.
const timeLimit = 2 * time.Second

// Span is the bytes [Start, End) of the statement as it was given.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Verdict is what the firewall does with a statement.
type Verdict struct {
	Action string `json:"action"`
	// Would is the action that is not taken, in monitor mode or for an exempt client.
	Would string  `json:"would,omitempty"`
	Score float64 `json:"score"`
	// Rule decided, for Reason, and Rules all matched.
	Rule   string   `json:"rule,omitempty"`
	Rules  []string `json:"rules"`
	Reason string   `json:"reason,omitempty"`
	// Usual is the statement that this one breaks out of, if the profile knows of any.
	Usual string `json:"usual,omitempty"`
	// Allow is the policy line that would let the shape pass Rule.
	Allow string `json:"allow,omitempty"`
	// AllowCommand adds that exception to the policy.
	AllowCommand string `json:"allow_command,omitempty"`
	// Undecided are the rules that may yet match when it runs.
	Undecided []Undecided `json:"undecided,omitempty"`
}

// Undecided is a rule that rests on a run, a plan or a client's behaviour.
type Undecided struct {
	Rule string `json:"rule"`
	// Action is block, throttle, log or limit.
	Action     string `json:"action"`
	Conditions string `json:"conditions"`
}

// Judgement is a verdict with what an explanation needs to know of its making.
type Judgement struct {
	Verdict
	// Unread is set if the text was too large to be read.
	Unread bool
	// Suspect is set if a rule matched for the score.
	Suspect bool
	// Splice is what was put into the usual statement. It is empty if nothing was.
	Splice Span
	// ActionAt returns what full enforcement would do if only the score were another.
	ActionAt func(score float64) policy.Action
}

// Judge gives the verdicts for one client, and remembers none.
type Judge interface {
	Judge(sql []byte) *Judgement
	// Parses reports whether PostgreSQL's grammar accepts the text.
	Parses(sql []byte, deadline time.Time) (bool, error)
}

// Explanation holds the statement's values, so it is only for whoever gave the statement.
// Its lists are empty rather than nil.
type Explanation struct {
	Verdict
	Model ModelName `json:"model"`
	// Invalid is set if PostgreSQL's grammar does not accept the text.
	Invalid bool `json:"invalid,omitempty"`
	// Spans are the suspect parts, in order and apart. Only a suspect statement has any.
	Spans []Span `json:"spans"`
	// Features are those that are on, the strongest first, then the findings that are off.
	Features []Feature `json:"features"`
	// Flips change the verdict: single features, or else pairs, or else one larger set.
	Flips []Flip `json:"flips"`
	// FlipsFound counts them, since Flips holds only the first few.
	FlipsFound int `json:"flips_found"`
	// Flipped is the outcome of the flips that the caller asked for.
	Flipped        *Flip           `json:"flipped,omitempty"`
	Nearest        *Nearest        `json:"nearest_case"`
	Counterfactual *Counterfactual `json:"counterfactual"`
	// Note says why a suspect statement has no counterfactual.
	Note string `json:"note,omitempty"`
}

// ModelName says which model gave the score.
type ModelName struct {
	Kind    string `json:"kind"`
	Hash    string `json:"hash"`
	Shipped bool   `json:"shipped"`
	// DecidedBy is "forest", "network" or "profile".
	DecidedBy string `json:"decided_by,omitempty"`
}

// Explainer explains one model's scores. It may be used from many goroutines.
type Explainer struct {
	model *detector.Model
	cases func() []scoredCase
}

// New returns an explainer, at no cost until its first use.
func New(model *detector.Model) *Explainer {
	return &Explainer{model, sync.OnceValue(func() []scoredCase { return scoreCases(model) })}
}

// reading is a text with the model's view of it.
type reading struct {
	text    sqlsyntax.Text
	scratch detector.Scratch
	result  detector.Result
	// features are the model's own, and evidence the findings, whether it reads them or not.
	features detector.Set
	evidence detector.Evidence
}

func (r *reading) read(model *detector.Model, sql []byte) bool {
	if r.text.Lex(sql, sqltext.Dialect{}) != nil {
		return false
	}
	r.result = model.Score(&r.text, &r.scratch)
	r.evidence = *r.scratch.Evidence()
	if r.features = r.evidence.Set; !model.Sorts().Findings {
		r.evidence = *r.scratch.Extract(&r.text, detector.Sorts{Findings: true})
	}
	return true
}

// Explain explains a UTF-8 statement, and scores it again with the named
// features flipped. Its only error is for a name that the model does not read.
func (x *Explainer) Explain(judge Judge, sql []byte, flip ...string) (*Explanation, error) {
	flipped, err := featuresNamed(x.model, flip)
	if err != nil {
		return nil, err
	}
	judged := judge.Judge(sql)
	e := &Explanation{
		Verdict: judged.Verdict, Spans: []Span{}, Features: []Feature{}, Flips: []Flip{},
		Model: ModelName{Kind: x.model.Kind(), Hash: x.model.Hash(), Shipped: strings.HasPrefix(x.model.Hash(), detector.Shipped().Hash())},
	}
	var r reading
	if judged.Unread || !r.read(x.model, sql) {
		e.Note = "the statement is too large to be read"
		return e, nil
	}
	if e.Model.DecidedBy = r.result.DecidedBy.String(); judged.Usual != "" && judged.Score > r.result.Score {
		e.Model.DecidedBy = "profile"
	}
	flipper := newFlipper(x.model, &r, judged.ActionAt)
	e.Features = flipper.features()
	if e.Flips, e.FlipsFound = flipper.flips(); len(flipped) > 0 {
		e.Flipped = new(flipper.describe(flipped))
	}
	e.Nearest = nearestCase(x.model, x.cases(), &r)
	if !judged.Suspect {
		return e, nil
	}
	e.Spans = suspectSpans(x.model, &r, judged)
	if e.Counterfactual, e.Note = undo(x.model, judge, sql, judged, time.Now().Add(timeLimit)); e.Counterfactual != nil {
		e.Spans = e.Counterfactual.spans(sql)
	}
	return e, nil
}
