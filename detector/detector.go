// Package detector scores a statement for SQL injection. It looks for findings,
// the things that an injection leaves behind, and a random forest weighs them.
// A neural network that reads the tokens in order can give a second opinion.
// The entry points are [Shipped] and [Model.Score]. It does no I/O.
package detector

import (
	"math"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// The scores from which the default policy blocks and logs.
const (
	BlockThreshold      = 0.8
	SuspiciousThreshold = 0.5
)

// Span is the bytes [Start, End) of a lexed text's SQL.
type Span struct{ Start, End int }

// Result is a model's answer for one text.
type Result struct {
	// Score is the chance, from 0 to 1, that the text is an attack.
	Score float64
	// Span and Reason tell of the strongest finding. Both are empty if there is none.
	// Reason is a constant phrase.
	Span   Span
	Reason string
	// DecidedBy is the model that gave all the above. Asked is set if the network read the text.
	DecidedBy Decider
	Asked     bool
}

// Evidence is the features of a text, and where each finding first stands.
type Evidence struct {
	Set
	spans [Findings]Span
}

// Span returns where a finding that is in the set stands.
func (e *Evidence) Span(f Feature) Span { return e.spans[f] }

// Sorts selects the sorts of feature to work out.
type Sorts struct{ Findings, Form, Paper bool }

// Scratch is the working memory of one goroutine. The zero value is ready, and
// once warm it allocates nothing.
type Scratch struct {
	evidence  Evidence
	inspector inspector
	row       []float32 // all zero between uses
	reading   Reading
	network   networkScratch
}

// Extract returns the text's features, which are lent until the next use of s.
func (s *Scratch) Extract(t *sqlsyntax.Text, sorts Sorts) *Evidence {
	s.evidence.Set = Set{}
	if sorts.Findings {
		s.inspector.inspect(t, &s.evidence)
	}
	if sorts.Form {
		addForm(t, &s.evidence.Set)
	}
	if sorts.Paper {
		addPaper(t, &s.evidence.Set)
	}
	return &s.evidence
}

// Evidence lends the features of the text that was last scored.
func (s *Scratch) Evidence() *Evidence { return &s.evidence }

// Score rates a lexed text, in time linear in its length. A model may be used
// from many goroutines, each with its own Text and Scratch.
func (m *Model) Score(t *sqlsyntax.Text, s *Scratch) Result {
	switch {
	case m.forest == nil:
		evidence, _ := s.Read(t)
		return m.network.read(&evidence.Set, s, false)
	case m.network == nil:
		return m.scoreByForest(t, s)
	}
	return m.network.secondOpinion(m.scoreByForest(t, s), s)
}

func (m *Model) scoreByForest(t *sqlsyntax.Text, s *Scratch) Result {
	evidence := s.Extract(t, m.sorts)
	if evidence.Set == (Set{}) {
		return Result{Score: m.blank}
	}
	result := Result{Score: m.ScoreFeatures(&evidence.Set, s)}
	if result.Score >= SuspiciousThreshold {
		result.Span, result.Reason = Span{End: len(t.SQL)}, Findings.Meaning()
	}
	strongest := -1.0
	for f := range evidence.All() {
		if f < Findings && m.strength[f] > strongest {
			strongest, result.Span, result.Reason = m.strength[f], evidence.spans[f], f.Meaning()
		}
	}
	return result
}

// floors are the least scores of the findings that the server would reject,
// which no corpus of accepted statements can teach.
var floors = [...]struct {
	finding Feature
	score   float64
}{{TooDeep, 1}, {Unterminated, 0.6}}

// ScoreFeatures rates a set of features. No finding lowers a score.
// A pair answers with its forest. A network alone reads the features beside the text that s last scored.
func (m *Model) ScoreFeatures(set *Set, s *Scratch) float64 {
	if m.forest == nil {
		return m.network.read(set, s, false).Score
	}
	if len(s.row) < m.forest.Width() {
		s.row = make([]float32, m.forest.Width())
	}
	row := s.row[:m.forest.Width()]
	var columns [Findings]int
	found := columns[:0]
	for f := range set.All() {
		if m.leftOpen >= 0 && stackedHarm.Has(f) {
			row[m.leftOpen] = 1
		}
		if column := m.columns[f]; column >= 0 {
			if row[column] = 1; f < Findings {
				found = append(found, column)
			}
		}
	}
	raw := m.forest.Score(row)
	if !m.forest.Rises() {
		raw = max(raw, m.highestPair(row, found))
	}
	clear(row)

	score := m.calibration.Apply(raw)
	for _, floor := range floors {
		if set.Has(floor.finding) && m.columns[floor.finding] < 0 {
			score = max(score, floor.score)
		}
	}
	return score
}

// highestPair keeps one finding from excusing another in a forest of the first
// release, which was trained without constraints. It scores each finding alone and each pair.
func (m *Model) highestPair(row []float32, found []int) (highest float64) {
	for _, column := range found {
		row[column] = 0
	}
	for i, first := range found {
		for _, second := range found[i:] {
			row[first], row[second] = 1, 1
			highest = max(highest, m.forest.Score(row))
			row[first], row[second] = 0, 0
		}
	}
	return highest
}

// Strength returns the score of a finding that stands alone.
func (m *Model) Strength(f Feature) float64 { return m.strength[f] }

// Calibration turns a forest's vote into a probability, by a straight line between their log-odds.
type Calibration struct {
	Slope  float64 `json:"slope"`
	Offset float64 `json:"offset"`
}

// LogOdds returns the log-odds of a vote, which stay finite for a unanimous one.
func LogOdds(vote float64) float64 {
	const doubt = 0.001
	return math.Log((vote + doubt) / (1 - vote + doubt))
}

// Apply returns the probability for a vote.
func (c Calibration) Apply(vote float64) float64 {
	return 1 / (1 + math.Exp(-c.Slope*LogOdds(min(max(vote, 0), 1))-c.Offset))
}
