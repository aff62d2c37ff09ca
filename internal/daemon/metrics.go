package daemon

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// metrics are what the admin port tells Prometheus. No label holds what a client chose.
type metrics struct {
	registry     *prometheus.Registry
	events       *prometheus.CounterVec
	waits        *prometheus.HistogramVec
	lastReloadOK prometheus.Gauge
}

func newMetrics(d *Daemon) *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pgmoat_events_total", Help: "Events, by action, rule and the SQLSTATE sent.",
		}, []string{"action", "rule", "code"}),
		waits: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pgmoat_throttle_wait_seconds", Help: "Time that throttled statements waited.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"rule"}),
		lastReloadOK: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "pgmoat_last_reload_successful", Help: "0 if the files on disk were refused and older ones are in force.",
		}),
	}
	m.lastReloadOK.Set(1)
	// An alert cannot see the first increase of a series that did not exist.
	m.events.WithLabelValues(string(eventlog.QueryBlocked), policy.InjectionRule, "42501")
	m.events.WithLabelValues(string(eventlog.ConnectionFailed), "", proxy.CodeConnectionFailure)
	m.events.WithLabelValues(string(eventlog.ConnectionFailed), "", proxy.CodeCannotConnect)
	m.events.WithLabelValues(string(eventlog.FleetLost), "", "")
	m.registry.MustRegister(m.events, m.waits, m.lastReloadOK, gauges{d},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) count(e *eventlog.Event) {
	m.events.WithLabelValues(string(e.Action), e.Rule, e.Code).Inc()
	if e.Action == eventlog.QueryThrottled {
		m.waits.WithLabelValues(e.Rule).Observe(e.Duration.Seconds())
	}
}

// gauges reads, at each scrape, what the other parts count for themselves.
type gauges struct{ daemon *Daemon }

// Describe sends nothing, which tells the registry that the set may change.
func (gauges) Describe(chan<- *prometheus.Desc) {}

const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue

// scrape takes the values of one request.
type scrape chan<- prometheus.Metric

func (s scrape) send(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("pgmoat_"+name, help, nil, labels), kind, value)
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	g.collectTraffic(out)
	g.collectTiming(out)
}

func (g gauges) collectTraffic(s scrape) {
	d := g.daemon
	inForce, wire, guard := d.guard.Rules().InForce(), d.server.Stats(), d.guard.Stats()

	s.send(gauge, "info", "The version, the mode, and the hashes of the files in force.", 1, prometheus.Labels{
		"version": d.options.Version, "mode": inForce.Mode, "policy": inForce.Policy, "baseline": inForce.Baseline, "model": inForce.Model,
	})
	s.send(gauge, "connections", "Clients that have logged in.", float64(wire.Connections), nil)
	s.send(gauge, "connections_limit", "The setting limits.connections.", float64(d.guard.Rules().Policy.Limits.Connections), nil)
	s.send(gauge, "logins", "Sockets that have not logged in yet.", float64(wire.LoggingIn), nil)
	s.send(gauge, "buffered_bytes", "Memory held by clients' large statements.", float64(wire.BufferedBytes), nil)
	s.send(gauge, "statement_cache_bytes", "Memory held by analysed statements.", float64(guard.CacheBytes), nil)
	s.send(counter, "statement_cache_evictions_total", "Analyses dropped for room since the last reload.", float64(guard.CacheEvictions), nil)
	s.send(gauge, "history_bytes", "Memory held by run times.", float64(guard.HistoryBytes), nil)
	s.send(counter, "events_dropped_total", "Events that the log could not take.", float64(d.events.Dropped()), nil)
	for action, count := range guard.Verdicts {
		s.send(counter, "statements_total", "Statements, by what was done.", float64(count), prometheus.Labels{"action": policy.Action(action).String()})
	}
	for rule, load := range guard.Throttles {
		s.send(gauge, "throttle_running", "Statements that hold a slot.", float64(load.Running), prometheus.Labels{"rule": rule})
		s.send(gauge, "throttle_waiting", "Statements in the queue.", float64(load.Waiting), prometheus.Labels{"rule": rule})
	}
}

// collectTiming reports the probes, and the predictor's own error.
func (g gauges) collectTiming(s scrape) {
	results, spent := g.daemon.guard.ProbeStats()
	for result, count := range results {
		s.send(counter, "probes_total", "Plans that were wanted, by result.", float64(count), prometheus.Labels{"result": result})
	}
	s.send(counter, "probe_seconds_total", "Time spent fetching plans.", spent.Seconds(), nil)

	stats := g.daemon.guard.Predictor().Stats()
	s.send(gauge, "timing_model_samples", "Statements that the learned model was trained on.", float64(stats.Learned), nil)
	for source := timing.FromHistory; source <= timing.PlanAlone; source++ {
		accuracy, labels := stats.Accuracy[source], prometheus.Labels{"source": source.String()}
		trusted := 1.0
		if accuracy.Distrusted {
			trusted = 0
		}
		s.send(gauge, "prediction_trusted", "0 while a block that rests on this source is only logged.", trusted, labels)
		if accuracy.Count > 0 {
			s.send(gauge, "prediction_within_25_ratio", "The share of recent predictions within 25% of the true time.", accuracy.Within25, labels)
			s.send(gauge, "prediction_median_q_error", "The median q-error of recent predictions.", accuracy.MedianQ, labels)
			s.send(gauge, "prediction_p90_q_error", "The 90th percentile of the q-error of recent predictions.", accuracy.P90Q, labels)
		}
	}
}
