package guard

import (
	"slices"
	"sync/atomic"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// estimator takes a close look at one message that is not known to be fast.
type estimator struct {
	*judge
	db database
	// wanted is set if a rule would use an estimate, and needsPlan if nothing but a plan will do.
	wanted, needsPlan bool
	// onTrial sets the history aside: see [timing.Predictor.TrialDue].
	onTrial bool
}

// job is a query that a message runs.
type job struct {
	*instance
	// query is the instance's own part, or the one that it names.
	query *part
	// cursor is set for a FETCH.
	cursor *cursor
}

func (e *estimator) run(bound proxy.Values) error {
	e.readInstances(bound)
	defer e.returnInstances()
	if err := e.estimateAll(); err != nil {
		return err
	}
	if e.offline || e.estimate.Source != timing.FromHistory {
		return nil
	}
	if e.weigh(); e.decision.Action != policy.Block || !e.guard.predictor.TrialDue(e.estimate.record, e.estimate.Time) {
		return nil
	}
	e.onTrial = true
	return e.estimateAll()
}

// returnInstances lets go of the message's text, and of the memory for a long message.
func (e *estimator) returnInstances() {
	const kept = 8
	clear(e.instances)
	clear(e.jobs[:cap(e.jobs)])
	if len(e.instances) > kept {
		e.instances, e.jobs = nil, nil
	}
}

func (e *estimator) estimateAll() error {
	err := e.resolve()
	if err != nil || len(e.jobs) == 0 {
		return err
	}
	var attempt timing.Attempt
	var measure any
	switch only := e.jobs[0]; {
	case len(e.jobs) > 1:
		attempt, err = e.attemptAll(e.jobs)
		measure = new(attempt)
	case only.cursor != nil:
		if e.onTrial {
			attempt = e.guard.predictor.BeginTrial(only.cursor.attempt.Record(), timing.Values{})
			only.cursor.expect(&attempt)
		}
		attempt, measure = only.cursor.remainder(), only.cursor.note(only.whole)
	case only.kind == declares: // inside a transaction it runs only at commit, so its own time says nothing
		attempt, err = e.attempt(only)
	default:
		attempt, err = e.attempt(only)
		measure = new(attempt)
	}
	if err != nil {
		return err
	}
	e.estimate = estimate{Prediction: attempt.Prediction, record: attempt.Record(), measure: measure}
	f := &e.facts
	f.Predicted, f.HasPrediction, f.Unreliable = attempt.Time, attempt.Source != timing.None, attempt.Unreliable
	f.PlanCost, f.PlanRows, f.HasPlan = attempt.Cost, attempt.Rows, attempt.HasPlan
	return nil
}

// resolve follows names to their queries, which it puts in e.jobs, and keeps track of cursors.
func (e *estimator) resolve() error {
	instances := e.instances
	e.jobs = e.jobs[:0]
	for i := range instances {
		j := job{instance: &instances[i], query: instances[i].part}
		switch j.kind {
		case runs:
		case prepares:
			j.query = nil
		case executes:
			if earlier := slices.IndexFunc(instances[:i], func(p instance) bool { return p.kind == prepares && p.name == j.name }); earlier >= 0 {
				// The server does not know the name yet.
				j.query, j.sql = instances[earlier].part, instances[earlier].sql
			} else {
				j.query = preparedQuery(e.db, j.name)
			}
		case declares:
			if e.cursors.close(j.name); !j.whole {
				attempt, err := e.attempt(j)
				if err != nil {
					return err
				}
				e.cursors.declare(j.name, j.query, &attempt)
				j.query = nil
			}
		case fetches:
			if j.cursor, j.query = e.cursors.open(j.name), nil; j.cursor != nil {
				j.query = j.cursor.query
			}
		case closes:
			if e.cursors.close(j.name); j.whole {
				for name := range e.cursors {
					e.cursors.close(name)
				}
			}
			j.query = nil
		}
		if j.query != nil {
			e.jobs = append(e.jobs, j)
			e.facts.Commands |= j.query.commands
		}
	}
	// EXECUTE and FETCH may have become a kind of statement that a rule names.
	e.reconsider()
	return nil
}

func (e *estimator) reconsider() {
	if !e.wanted {
		e.weigh()
		e.wanted, e.needsPlan = e.decision.NeedsEstimate, e.decision.NeedsPlan
	}
}

func (e *estimator) attempt(j job) (timing.Attempt, error) {
	return e.predict(e.recordOf(j.query), j.query.text, j.values, []job{j})
}

// attemptAll estimates several queries as one, which has a history of its own.
// Until it has, what is known of each is added up.
func (e *estimator) attemptAll(jobs []job) (timing.Attempt, error) {
	var (
		values timing.Values
		known  timing.Estimate
		rest   []job
	)
	shape, hint := e.analysis.shape, &e.analysis.record
	for _, j := range jobs {
		values.Hash, values.Size = values.Hash*31+j.values.Hash|1, values.Size+j.values.Size
		if j.kind != runs { // names are masked in the message's shape
			shape, hint = sqltext.ShapeIDOf(slices.Concat(shape[:], j.query.shape[:])), new(atomic.Pointer[timing.Record])
		}
		if j.cursor != nil {
			known.Add(j.cursor.remainder().Estimate)
			continue
		}
		rest = append(rest, j)
		if record := e.guard.predictor.Find(e.historyKey(j.query.shape)); record != nil {
			known.Add(e.guard.predictor.Begin(record, j.values).Estimate)
		}
	}
	attempt, err := e.predict(e.guard.predictor.Record(e.historyKey(shape), e.analysis.shapeText, hint), e.analysis.shapeText, values, rest)
	if err == nil && !e.onTrial && !attempt.Repeated {
		attempt.Raise(known)
	}
	return attempt, err
}

// predict asks a record's history and then, if that would help, the jobs' plans.
func (e *estimator) predict(record *timing.Record, shape string, values timing.Values, jobs []job) (timing.Attempt, error) {
	predictor := e.guard.predictor
	attempt := predictor.Begin(record, values)
	if e.onTrial {
		attempt = predictor.BeginTrial(record, values)
	}
	if !e.planAtHand && record.KnownFast(e.rules.thresholds) {
		attempt.Cost, attempt.Rows, attempt.HasPlan = record.LargestPlan()
		return attempt, nil
	}
	if !e.wanted || attempt.Repeated && !e.needsPlan {
		return attempt, nil
	}
	var plans []*timing.Plan
	for _, j := range jobs {
		plan, err := e.db.plan(j.instance)
		if err != nil {
			return attempt, err
		}
		if plan != nil {
			plans = append(plans, plan)
		}
	}
	if len(plans) > 0 {
		predictor.UsePlan(&attempt, shape, timing.JoinPlans(plans))
	}
	return attempt, nil
}
