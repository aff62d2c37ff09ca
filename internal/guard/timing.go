package guard

import (
	"fmt"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/timing"
)

// loadTiming reads the timing model, and finds the lowest time, cost and rows at which the user's rules act.
func (r *Rules) loadTiming() (err error) {
	r.estimates.Timing = r.Policy.Timing
	t := &r.estimates.Thresholds
	for _, rule := range r.Policy.Rules {
		r.followsCursors = r.followsCursors || rule.Action == policy.Throttle || rule.Timeout > 0 || rule.Maxima != policy.Maxima{} || !rule.BuiltIn && rule.ReadsEstimate()
		// A built-in rule that only logs makes do with the history.
		if rule.ReadsEstimate() && (!rule.BuiltIn || rule.Action > policy.Log) {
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

// Predictor returns the run-time history and models.
func (g *Guard) Predictor() *timing.Predictor { return g.predictor }

// ProbeStats counts the probes that were wanted, by result, and the time that they took.
func (g *Guard) ProbeStats() (results map[string]uint64, spent time.Duration) {
	return g.probes.Stats()
}

func (g *Guard) trustChanged(source timing.Source, accuracy timing.Accuracy) {
	e := eventlog.New(eventlog.ModelTrusted, fmt.Sprintf("the %s model's run times are good again, and may block statements", source))
	if accuracy.Distrusted {
		e = eventlog.New(eventlog.ModelDistrusted, fmt.Sprintf("the %s model's run times are often wrong, so a block that rests on them is only logged", source))
		e.Remedy = "Throttles, timeouts and blocks on a shape's own history still hold. Run ANALYZE, or train a model with pgmoat-lab timing calibrate."
	}
	e.Reason = fmt.Sprintf("over its last %d predictions, the median q-error is %.1f and the 90th percentile %.1f", accuracy.Count, accuracy.MedianQ, accuracy.P90Q)
	g.Emit(e)
}
