package guard

import (
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// database is where a judge finds what a message's text does not tell.
type database interface {
	// plan returns nil if none can be had. Its only error is [proxy.ErrCancelled].
	plan(*instance) (*timing.Plan, error)
	// prepared returns the analysis of the statement with that name, or nil.
	prepared(name string) *analysis
}

// estimate is what is expected of the last message's run.
type estimate struct {
	timing.Prediction
	// record is the history that the prediction rests on, or nil.
	record *timing.Record
	// measure is what hears of the run's time: a *timing.Record, a *timing.Attempt, a *fetch or nil.
	measure any
	// usual is set if nothing but the shape's record was looked at.
	usual bool
}

// loadTiming reads the timing model, and finds the lowest time, cost and rows at which the user's rules act.
func (r *Rules) loadTiming() (err error) {
	t := &r.thresholds
	for _, rule := range r.Policy.Rules {
		// A built-in rule fetches no plan, but one that stops statements is worth a look at the values.
		if rule.ReadsEstimate() && (!rule.BuiltIn || rule.Action > policy.Log) {
			r.estimates = true
			t.Time, t.Cost, t.Rows = lowest(t.Time, rule.MinPredictedTime), lowest(t.Cost, rule.MinPlanCost), lowest(t.Rows, rule.MinPlanRows)
		}
	}
	if path := r.Policy.Timing.Model; path != "" {
		r.timingModel, err = timing.LoadModel(path)
	}
	return err
}

// lowest passes over 0, which stands for none.
func lowest[T ~int64 | ~float64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// decideWithTime decides about a message that is about to run. Its only error
// is [proxy.ErrCancelled], after which the decision is the one without an estimate.
func (j *judge) decideWithTime(db database, bound proxy.Values) error {
	if j.glance(db) {
		j.estimate.usual = true
		j.decide()
		return nil
	}
	// Planning runs the user's functions, so the other rules come first.
	if j.weigh(); j.decision.Action != policy.Block {
		e := estimator{judge: j, db: db, wanted: j.decision.NeedsEstimate || j.planAtHand, needsPlan: j.decision.NeedsPlan || j.planAtHand}
		if err := e.run(bound); err != nil {
			return err
		}
	}
	j.decide()
	return nil
}

// glance settles the estimate, without allocating, unless the message needs a closer look.
func (j *judge) glance(db database) bool {
	a := j.analysis
	var record *timing.Record
	switch {
	case len(a.parts) == 0 || a.readsCopyData: // the time of COPY FROM STDIN is the client's
		return true
	case len(a.parts) == 2 && a.parts[0].kind == runs && a.parts[1].kind == closes && len(j.cursors) == 0:
		record = j.recordOf(a.parts[0]) // as a pool resets a connection
	case len(a.parts) > 1:
		if slices.ContainsFunc(a.parts, func(p *part) bool { return p.kind != runs }) {
			return false
		}
		record = j.guard.predictor.Record(j.historyKey(a.shape), a.shapeText, &a.record)
	case a.parts[0].kind == runs:
		record = j.recordOf(a.parts[0])
	case a.parts[0].kind == executes:
		query := preparedQuery(db, a.parts[0].name)
		if query == nil {
			return true
		}
		record = j.recordOf(query)
		j.facts.Commands |= query.commands
	default:
		return false
	}
	if j.planAtHand || j.rules.estimates && !record.KnownFast(j.rules.thresholds) {
		return false
	}
	j.expectUsual(record)
	return true
}

// expectUsual expects of a shape what it has done so far.
func (j *judge) expectUsual(record *timing.Record) {
	j.estimate.record, j.estimate.measure = record, record
	if typical := record.Typical(); typical > 0 {
		j.estimate.Time, j.estimate.Source = typical, timing.FromHistory
		j.facts.Predicted, j.facts.HasPrediction = typical, true
	}
	j.facts.PlanCost, j.facts.PlanRows, j.facts.HasPlan = record.LargestPlan()
}

func (j *judge) historyKey(shape sqltext.ShapeID) timing.Key {
	return timing.Key{Shape: shape, User: j.facts.User, Database: j.facts.Database}
}

func (j *judge) recordOf(p *part) *timing.Record {
	return j.guard.predictor.Record(j.historyKey(p.shape), p.text, &p.record)
}

func preparedQuery(db database, name string) *part {
	if a := db.prepared(name); a != nil && len(a.parts) == 1 && (a.parts[0].kind == runs || a.parts[0].kind == prepares) {
		return a.parts[0]
	}
	return nil
}

// watched reports whether the run should be timed by itself, even in a pipeline.
func (e *estimate) watched() bool {
	record, usual := e.measure.(*timing.Record)
	return usual && record.NeedsWatch() || !usual && e.measure != nil
}

// withRange returns the prediction with its range, which the usual one is made without.
func (e *estimate) withRange() timing.Prediction {
	if e.Source == timing.FromHistory && e.High == 0 && e.record != nil {
		return e.record.Usual()
	}
	return e.Prediction
}

// measure tells the history of a run. It is called under the connection's lock.
func (g *Guard) measure(note any, outcome proxy.Outcome) {
	if outcome.Result == proxy.Skipped || outcome.Result == proxy.Rejected {
		return
	}
	cutShort := outcome.Result != proxy.Completed
	switch note := note.(type) {
	case *timing.Record:
		if outcome.Exact {
			g.predictor.Observe(note, outcome.Elapsed, cutShort)
		} else {
			note.Suspect(outcome.Elapsed) // it is only an upper bound
		}
	case *timing.Attempt:
		g.predictor.Finish(note, outcome.Elapsed, cutShort)
	case *fetch:
		note.finish(g.predictor, outcome)
	}
}

// Predictor returns the run-time history and models.
func (g *Guard) Predictor() *timing.Predictor { return g.predictor }
