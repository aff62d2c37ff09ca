package estimate

import (
	"time"

	"github.com/pgmoat/pgmoat/timing"
)

// Want is what the rules would make use of.
type Want struct {
	// Estimate is set if any would do, and Plan if nothing but a plan will.
	Estimate, Plan bool
	// Trial sets the history aside: see [timing.Predictor.TrialDue].
	Trial bool
}

// Predict takes a close look at the message. Its only error is [proxy.ErrCancelled].
func (e *Estimator) Predict(want Want, out *Estimate) error {
	*out = Estimate{}
	look := closeLook{Estimator: e, Want: want}
	if e.Plan != nil {
		look.Estimate, look.Want.Plan = true, true
	}
	for i := range e.declared {
		j := e.declared[i : i+1]
		if j[0].toEnd {
			continue
		}
		if err := look.attempt(&j[0].cursor.attempt, e.recordOf(j[0].query.query), j); err != nil {
			return err
		}
	}
	if len(e.jobs) == 0 {
		return nil
	}
	switch only := &e.jobs[0]; {
	case len(e.jobs) == 1 && only.cursor != nil:
		if out.record = only.cursor.attempt.Record(); want.Trial && only.cursor.running.Load() == 0 {
			only.cursor.attempt = e.Predictor.BeginTrial(out.record, timing.Values{})
		}
		out.Estimate, out.Measure = only.cursor.remainder(), Measure{cursor: only.cursor, toEnd: only.toEnd}
		return nil
	case len(e.jobs) == 1 && only.kind == declares:
		// Inside a transaction a held cursor runs only at commit, so its own time says nothing.
		held := &e.declared[0].cursor.attempt
		err := look.attempt(held, e.record(), e.jobs)
		out.Estimate, out.record, *held = held.Estimate, held.Record(), timing.Attempt{}
		return err
	}
	attempt := new(timing.Attempt)
	err := look.attempt(attempt, e.record(), e.jobs)
	out.Estimate, out.record, out.Measure = attempt.Estimate, attempt.Record(), Measure{attempt: attempt}
	return err
}

// TrialDue is told of a message that is blocked on its history: see [timing.Predictor.TrialDue].
func (e *Estimator) TrialDue(of *Estimate) bool {
	return of.record != nil && e.Wire != nil && e.Predictor.TrialDue(of.record, of.Time)
}

// closeLook is one call of Predict.
type closeLook struct {
	*Estimator
	Want
	// probing is the time that its plans have taken.
	probing time.Duration
	// cancelled is set if the client cancelled its statement during a probe.
	cancelled error
}

func (c *closeLook) textOf(part int) []byte {
	if len(c.cuts) == 0 {
		c.cuts = c.message.cutParts(c.cuts)
	}
	return c.cuts[part]
}

// attempt asks a record's history and then, if that would help, the jobs' plans.
func (c *closeLook) attempt(a *timing.Attempt, record *timing.Record, jobs []job) error {
	// Until several queries have a history together, what is known of each is added up.
	var values timing.Values
	var apart timing.Estimate
	for i := range jobs {
		j := &jobs[i]
		own := c.message.valuesOf(c.textOf(j.index))
		if j.prepared.Work != nil {
			own.Add(j.prepared.valuesOf(j.prepared.SQL))
		}
		switch values.Add(own); {
		case len(jobs) == 1:
		case j.kind == fetches:
			apart.Add(j.cursor.remainder())
		default:
			if alone := c.Predictor.Find(c.key(j.query.query)); alone != nil {
				apart.Add(c.Predictor.Begin(alone, own).Estimate)
			}
		}
	}
	if *a = c.Predictor.Begin(record, values); c.Trial {
		*a = c.Predictor.BeginTrial(record, values)
	}
	if a.Thresholds = c.settings.Thresholds; a.Thresholds != (timing.Thresholds{}) {
		a.Gauges = *c.gauge(record)
		if fast, known := record.KnownFast(&a.Gauges, a.Thresholds); known && c.Estimator.Plan == nil {
			a.Estimate = fast
			return nil
		}
	}
	if c.Estimate && (!a.Repeated || !a.Planned() || c.Want.Plan) {
		if err := c.usePlans(a, jobs); err != nil {
			return err
		}
	}
	if !c.Trial && !a.Repeated && !a.IsLookup() {
		a.Raise(apart)
	}
	return nil
}

func (c *closeLook) usePlans(a *timing.Attempt, jobs []job) error {
	var plans []*timing.Plan
	for i := range jobs {
		plan, err := c.plan(a, &jobs[i])
		if err != nil {
			return err
		}
		if plan != nil {
			plans = append(plans, plan)
		}
	}
	if len(plans) == 0 {
		return nil
	}
	text, plan := c.message.Work.whole.text, timing.JoinPlans(plans)
	if len(jobs) == 1 {
		text = jobs[0].query.text
	}
	c.Predictor.UsePlan(a, text, plan, len(plans) == len(jobs) && plan.IsLookup(c.isQuick))
	return c.cancelled
}
