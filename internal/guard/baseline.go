package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/policy"
)

func (r *Rules) loadBaseline() error {
	path := r.Policy.Baseline
	if path == "" {
		return r.Policy.RequireNoBaseline()
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("baseline: %w: write one with `pgmoat learn` or `pgmoat serve --learn`", err)
	}
	set, err := baseline.Parse(path, text)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(text)
	r.Baseline, r.inForce.Baseline = baseline.NewIndex(set), hex.EncodeToString(sum[:])
	return nil
}

// spliceCheck is how an analysed text, whose id a role lacks, relates to that role's shapes.
type spliceCheck struct {
	role *baseline.Role
	// reordered is set if it is one of them with its columns in another order.
	reordered bool
	// reason is empty unless it is one of them with a splice.
	reason string
	// span is what was spliced in, masked.
	span string
}

// consultBaseline adds the facts that the role's known shapes give.
func (j *judge) consultBaseline() {
	if j.splice = nil; j.rules.Baseline == nil || j.facts.Unreadable {
		return
	}
	role := j.rules.Baseline.Role(j.facts.User)
	if j.facts.Known = policy.TruthOf(role.Knows(j.analysis.shape)); j.facts.Known == policy.True {
		return
	}
	if j.splice = j.analysis.splice.Load(); j.splice == nil || j.splice.role != role {
		j.splice = j.checkSplice(role)
	}
	j.facts.Known, j.facts.Spliced = policy.TruthOf(j.splice.reordered), j.splice.reason != ""
}

func (j *judge) checkSplice(role *baseline.Role) *spliceCheck {
	if role.KnowsInAnotherOrder(j.analysis.shapeText) {
		check := &spliceCheck{role: role, reordered: true}
		j.analysis.splice.Store(check)
		return check
	}
	s := takeScratch(j.source.sql)
	defer releaseScratch(s, j.source.sql)
	t, check := &s.text, &spliceCheck{role: role}
	if t.Lex(j.source.sql, j.source.dialect) != nil {
		return check
	}
	if splice, found := role.FindSplice(t, j.analysis.score); found {
		check.reason, check.span = splice.Reason, s.maskedSpan(splice.Start, splice.End)
	}
	if j.analysis.covers(t) {
		j.analysis.splice.Store(check)
	}
	return check
}

// lesson returns the last statement as a baseline would hold it. Learning must
// not bless an attack, so one that looks like an attack, or was blocked for
// anything but its run time, is flagged for review.
func (j *judge) lesson() baseline.Entry {
	e := baseline.Entry{Role: j.facts.User, ID: j.analysis.shape, Text: j.analysis.shapeText}
	switch f := &j.facts; {
	case f.Known == policy.True:
	case f.Spliced:
		e.Flag = j.splice.reason
	case f.Score >= detector.BlockThreshold:
		e.Flag = ScoreFlag(f.Score, j.analysis.finding)
	case j.decision.Action == policy.Block && !f.HasPrediction && !f.HasPlan:
		e.Flag = "blocked by rule " + j.decision.Strongest().Rule.Name
	}
	return e
}

// ScoreFlag words why a shape with a high score awaits review.
func ScoreFlag(score float64, finding string) string {
	if finding == "" {
		return fmt.Sprintf("score %.2f", score)
	}
	return fmt.Sprintf("score %.2f: %s", score, finding)
}

// Lesson returns an input as a baseline would hold it, or false if it cannot be
// read. Its run time plays no part.
func (c *Checker) Lesson(in Input) (baseline.Entry, bool) {
	if !c.readInput(&in) || c.facts.Unreadable {
		return baseline.Entry{}, false
	}
	c.weigh()
	return c.lesson(), true
}
