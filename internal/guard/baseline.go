package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"sync/atomic"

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

// variant says whether an analysed text, whose id a role lacks, is a variant of one of its shapes.
type variant struct {
	role  *baseline.Role
	known bool
	// apart is set once it is known to break out of none of them.
	apart atomic.Bool
}

// consultBaseline notes whether the role is known to send the shape.
func (j *judge) consultBaseline() {
	if j.rules.Baseline == nil || j.facts.Unreadable {
		return
	}
	a, role := j.analysis, j.rules.Baseline.Role(j.facts.User)
	known := role.Knows(a.shape)
	if !known {
		v := a.variant.Load()
		if v == nil || v.role != role {
			v = &variant{role: role, known: role.KnowsVariant(a.shapeText)}
			a.variant.Store(v)
		}
		known = v.known
	}
	j.facts.Known = policy.TruthOf(known)
}

// lesson returns the last statement as a baseline would hold it. Learning must
// not bless an attack, so one that looks like an attack, or was blocked for
// anything but its run time, is flagged for review.
func (j *judge) lesson() baseline.Entry {
	e := baseline.Entry{Role: j.facts.User, ID: j.analysis.shape, Text: j.analysis.shapeText}
	switch f := &j.facts; {
	case f.Known == policy.True:
	case j.news != nil && j.news.Score >= detector.BlockThreshold:
		e.Flag = j.news.Reason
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
	if in.InOrder = false; !c.readInput(&in) || c.facts.Unreadable {
		return baseline.Entry{}, false
	}
	c.weigh()
	return c.lesson(), true
}
