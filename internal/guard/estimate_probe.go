package guard

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// A role's probes may take probeShare of each second, and probeBurst at once.
const probeShare, probeBurst = 250 * time.Millisecond, 5 * time.Second

// probes is what fetching plans has cost, and may still cost.
type probes struct {
	// budgets count microseconds. Roles share them by hash, which bounds their number.
	budgets [32]*rate.Limiter
	// fetched to overBudget count the results.
	fetched, failed, unsafe, overBudget atomic.Uint64
	spent                               atomic.Int64
}

func newProbes() *probes {
	p := &probes{}
	for i := range p.budgets {
		p.budgets[i] = rate.NewLimiter(rate.Limit(probeShare.Microseconds()), int(probeBurst.Microseconds()))
	}
	return p
}

// ProbeStats counts the plans that were wanted, by result, and the time that they took.
func (g *Guard) ProbeStats() (results map[string]uint64, spent time.Duration) {
	p := g.probes
	return map[string]uint64{
		"fetched": p.fetched.Load(), "failed": p.failed.Load(), "unsafe": p.unsafe.Load(), "over_budget": p.overBudget.Load(),
	}, time.Duration(p.spent.Load())
}

func (s *session) prepared(name string) *analysis {
	statement := s.wire.Prepared(name)
	if statement == nil {
		return nil
	}
	known, _ := statement.Note.(*analysis) // judgeExecuted has just read it
	return known
}

// plan runs EXPLAIN in the client's session. All the plans of one message share timing.probe_timeout.
func (s *session) plan(in *instance) (*timing.Plan, error) {
	settings, probes := s.rules.Policy.Timing, s.guard.probes
	if !settings.Probe || in.sql == nil {
		return nil, nil
	}
	budget, limit := probes.budgets[maphash.String(valueSeed, s.client.User)%uint64(len(probes.budgets))], settings.ProbeTimeout-s.probing
	if limit <= 0 || budget.Tokens() <= 0 {
		probes.overBudget.Add(1)
		return nil, nil
	}
	var (
		output []byte
		err    error
	)
	if in.afterSetup {
		err = s.wire.Hold(func(context.Context) error {
			if s.wire.InTransaction() {
				return proxy.ErrNoPlan
			}
			return nil
		})
	}
	if err == nil {
		start := time.Now()
		output, err = s.wire.Plan(in.sql, limit)
		took := min(time.Since(start), limit, probeBurst) // any more was spent on the client's earlier statements
		s.probing += took
		probes.spent.Add(int64(took))
		budget.ReserveN(time.Now(), int(took.Microseconds()))
	}
	var plan *timing.Plan
	if err == nil {
		plan, err = timing.ParsePlan(s.source.dialect.Encoding.Decode(new([]byte), output))
	}
	switch {
	case err == nil:
		probes.fetched.Add(1)
	case errors.Is(err, proxy.ErrCancelled):
		return nil, err
	case errors.Is(err, proxy.ErrNoPlan):
		probes.unsafe.Add(1)
	default:
		probes.failed.Add(1)
	}
	return plan, nil
}

// cancelledInProbe answers a cancel that came while the server was not yet running the statement.
func (s *session) cancelledInProbe() *proxy.Refusal {
	e := eventlog.New(eventlog.QueryRefused, "a statement was cancelled while its plan was being fetched")
	e.Client = snapshot(s.client)
	defer s.guard.Emit(e)
	refusal := deny(e, proxy.CodeCancelled, "canceling statement due to user request")
	refusal.Begin = s.begin()
	return refusal
}

func (c *Checker) prepared(string) *analysis { return nil }

// plan gives the input's plan to the first query that asks.
func (c *Checker) plan(*instance) (plan *timing.Plan, _ error) {
	plan, c.inputPlan = c.inputPlan, nil
	return plan, nil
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
