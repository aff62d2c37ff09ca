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
	instances := e.instances(bound)
	if err := e.estimateAll(instances); err != nil {
		return err
	}
	if e.offline || e.estimate.Source != timing.FromHistory {
		return nil
	}
	if e.weigh(); e.decision.Action != policy.Block || !e.guard.predictor.TrialDue(e.estimate.record, e.estimate.Time) {
		return nil
	}
	e.onTrial = true
	return e.estimateAll(instances)
}

func (e *estimator) estimateAll(instances []instance) error {
	jobs, err := e.resolve(instances)
	if err != nil || len(jobs) == 0 {
		return err
	}
	var attempt *timing.Attempt
	var measure any
	switch only := jobs[0]; {
	case len(jobs) > 1:
		attempt, err = e.attemptAll(jobs)
		measure = attempt
	case only.cursor != nil:
		if e.onTrial {
			only.cursor.attempt = e.guard.predictor.BeginTrial(only.cursor.attempt.Record(), timing.Values{})
		}
		attempt, measure = only.cursor.remainder(), &fetch{only.cursor, only.cursor.attempt, only.whole}
	case only.kind == declares: // inside a transaction it runs only at commit, so its own time says nothing
		attempt, err = e.attempt(only)
	default:
		attempt, err = e.attempt(only)
		measure = attempt
	}
	if err != nil {
		return err
	}
	e.estimate = estimate{attempt.Prediction, attempt.Record(), measure}
	f := &e.facts
	f.Predicted, f.HasPrediction, f.Unreliable = attempt.Time, attempt.Source != timing.None, attempt.Unreliable
	f.PlanCost, f.PlanRows, f.HasPlan = attempt.Cost, attempt.Rows, attempt.HasPlan
	return nil
}

// resolve follows names to their queries, and keeps track of cursors.
func (e *estimator) resolve(instances []instance) (jobs []job, err error) {
	var prepared []*instance
	for i := range instances {
		j := job{instance: &instances[i], query: instances[i].part}
		switch j.kind {
		case runs:
		case prepares:
			prepared, j.query = append(prepared, j.instance), nil
		case executes:
			if earlier := slices.IndexFunc(prepared, func(p *instance) bool { return p.name == j.name }); earlier >= 0 {
				// The server does not know the name yet.
				j.query, j.sql = prepared[earlier].part, prepared[earlier].sql
			} else {
				j.query = preparedQuery(e.db, j.name)
			}
		case declares:
			if e.cursors.drop(j.name); !j.whole {
				attempt, err := e.attempt(j)
				if err != nil {
					return nil, err
				}
				e.cursors.keep(j.name, &cursor{query: j.query, attempt: attempt})
				j.query = nil
			}
		case fetches:
			if j.cursor, j.query = e.cursors[j.name], nil; j.cursor != nil {
				j.query = j.cursor.query
			}
		case closes:
			if e.cursors.drop(j.name); j.whole {
				clear(e.cursors)
			}
			j.query = nil
		}
		if j.query != nil {
			jobs = append(jobs, j)
			e.facts.Commands |= j.query.commands
		}
	}
	// EXECUTE and FETCH may have become a kind of statement that a rule names.
	e.reconsider()
	return jobs, nil
}

func (e *estimator) reconsider() {
	if !e.wanted {
		e.weigh()
		e.wanted, e.needsPlan = e.decision.NeedsEstimate, e.decision.NeedsPlan
	}
}

func (e *estimator) attempt(j job) (*timing.Attempt, error) {
	return e.predict(e.recordOf(j.query), j.query.text, j.values, []job{j})
}

// attemptAll estimates several queries as one, which has a history of its own.
// Until it has, what is known of each is added up.
func (e *estimator) attemptAll(jobs []job) (*timing.Attempt, error) {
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
func (e *estimator) predict(record *timing.Record, shape string, values timing.Values, jobs []job) (*timing.Attempt, error) {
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
			return nil, err
		}
		if plan != nil {
			plans = append(plans, plan)
		}
	}
	if len(plans) > 0 {
		predictor.UsePlan(attempt, shape, timing.JoinPlans(plans))
	}
	return attempt, nil
}
