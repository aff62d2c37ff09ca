package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgmoat/pgmoat/timing"
)

const (
	// saveEvery is how soon a new run time reaches the disk, and retrainEvery the model.
	saveEvery, retrainEvery = time.Second, time.Second
	// Training rests so many times as long as it works, so that it takes at most a fifth of one processor.
	restAfterTraining = 4
)

// openState returns nil if there is no state folder.
func (d *Daemon) openState() (*timing.Store, error) {
	dir := d.config.settings().State
	if dir == "" {
		return nil, nil
	}
	store, err := timing.OpenStore(d.guard.Predictor(), dir, func(err error) { d.options.Diagnostics.Warn(err.Error()) })
	if err != nil {
		return nil, fmt.Errorf("state: %w: name a folder that pgmoat may read and write", err)
	}
	return store, nil
}

// keepState saves the run times until ctx ends, and once more then.
func (d *Daemon) keepState(ctx context.Context, store *timing.Store) {
	failing := false
	for wait, last := saveEvery, false; !last; {
		last = !rest(ctx, wait)
		start := time.Now()
		err := store.Save()
		wait = max(saveEvery, restAfterSave*time.Since(start))
		if err != nil && (!failing || last) {
			d.options.Diagnostics.Error("run times are not being saved: " + err.Error())
		}
		failing = err != nil
	}
}

func (d *Daemon) keepTraining(ctx context.Context) {
	for rest(ctx, retrainEvery) {
		resumed := time.Now()
		err := d.guard.Predictor().Retrain(ctx, func() {
			if worked := time.Since(resumed); worked > 2*time.Millisecond {
				rest(ctx, restAfterTraining*worked)
				resumed = time.Now()
			}
		})
		if err != nil && ctx.Err() == nil {
			d.options.Diagnostics.Error("the timing model was not retrained: " + err.Error())
		}
	}
}

// rest reports false if ctx ends first.
func rest(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

// collectTiming reports the probes, and the predictor's own error.
func (d *Daemon) collectTiming(send func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels)) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	results, spent := d.guard.ProbeStats()
	for result, count := range results {
		send(counter, "probes_total", "Plans that were wanted, by result.", float64(count), prometheus.Labels{"result": result})
	}
	send(counter, "probe_seconds_total", "Time spent fetching plans.", spent.Seconds(), nil)

	stats := d.guard.Predictor().Stats()
	send(gauge, "timing_model_samples", "Statements that the learned model was trained on.", float64(stats.Learned), nil)
	for source := timing.FromHistory; source <= timing.PlanAlone; source++ {
		accuracy, labels := stats.Accuracy[source], prometheus.Labels{"source": source.String()}
		trusted := 1.0
		if accuracy.Distrusted {
			trusted = 0
		}
		send(gauge, "prediction_trusted", "0 while a block that rests on this source is only logged.", trusted, labels)
		if accuracy.Count > 0 {
			send(gauge, "prediction_within_25_ratio", "The share of recent predictions within 25% of the true time.", accuracy.Within25, labels)
			send(gauge, "prediction_median_q_error", "The median q-error of recent predictions.", accuracy.MedianQ, labels)
			send(gauge, "prediction_p90_q_error", "The 90th percentile of the q-error of recent predictions.", accuracy.P90Q, labels)
		}
	}
}
