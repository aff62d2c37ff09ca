package estimate

import (
	"errors"
	"hash/maphash"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// A role's probes may take probeShare of each second, and probeBurst at once.
const probeShare, probeBurst = 250 * time.Millisecond, 5 * time.Second

// Probes is what all connections' probes have cost, and may still cost.
type Probes struct {
	// budgets count microseconds. Roles share them by hash, which bounds their number.
	budgets [32]*rate.Limiter
	// fetched to overBudget count the results.
	fetched, failed, unsafe, overBudget atomic.Uint64
	spent                               atomic.Int64
	// quick is nil until a server has named its quick functions.
	quick atomic.Pointer[map[string]bool]
}

// NewProbes returns full budgets.
func NewProbes() *Probes {
	p := &Probes{}
	for i := range p.budgets {
		p.budgets[i] = rate.NewLimiter(rate.Limit(probeShare.Microseconds()), int(probeBurst.Microseconds()))
	}
	return p
}

// Stats counts the probes that were wanted, by result, and the time that they took.
func (p *Probes) Stats() (results map[string]uint64, spent time.Duration) {
	return map[string]uint64{
		"fetched": p.fetched.Load(), "failed": p.failed.Load(), "unsafe": p.unsafe.Load(), "over_budget": p.overBudget.Load(),
	}, time.Duration(p.spent.Load())
}

// The option list keeps a query that starts with ANALYZE from being run, and Parse refuses a second statement.
const explain = "EXPLAIN (ANALYZE false, VERBOSE, FORMAT JSON) "

// plan returns nil if none can be had.
func (c *closeLook) plan(a *timing.Attempt, j *job) (plan *timing.Plan, _ error) {
	if c.Wire == nil {
		plan, c.Estimator.Plan = c.Estimator.Plan, nil
		return plan, nil
	}
	sql := c.textOf(j.text)
	if !c.settings.Probe || sql == nil || !c.message.Work.parts[j.text].explainable {
		return nil, nil
	}
	output, err := c.probe(append([]byte(explain), sql...), c.message.Bound)
	if errors.Is(err, proxy.ErrUnsafe) && len(c.jobs) == 1 && j.query.byKey {
		a.PresumeLookup()
	}
	if a.MetLock = a.MetLock || errors.Is(err, proxy.ErrLocked); err == nil {
		plan, _ = timing.ParsePlan(c.message.Dialect.Encoding.Decode(new([]byte), output))
	}
	return plan, c.cancelled
}

var errOverBudget = errors.New("probes have taken too long")

// probe runs a query in the client's session. All those for one message share timing.probe_timeout.
func (c *closeLook) probe(sql []byte, values proxy.Values) ([]byte, error) {
	p := c.Probes
	budget, limit := p.budgets[maphash.String(valueSeed, c.User)%uint64(len(p.budgets))], c.settings.ProbeTimeout-c.probing
	if limit <= 0 || budget.Tokens() <= 0 {
		p.overBudget.Add(1)
		return nil, errOverBudget
	}
	output, took, err := c.Wire.Probe(proxy.Probe{SQL: sql, Values: values, Timeout: limit, SetsUp: c.message.SetsUp})
	c.probing += took
	p.spent.Add(int64(took))
	budget.ReserveN(time.Now(), int(min(took, probeBurst).Microseconds()))
	switch {
	case err == nil:
		p.fetched.Add(1)
	case errors.Is(err, proxy.ErrCancelled):
		c.cancelled = err
	case errors.Is(err, proxy.ErrUnsafe):
		p.unsafe.Add(1)
	default:
		p.failed.Add(1)
	}
	return output, err
}

// quickFunctions lists the server's own functions, but for those that sleep, run queries or read files.
const quickFunctions = `SELECT pg_catalog.string_agg(DISTINCT proname::pg_catalog.text, ' ') FROM pg_catalog.pg_proc
	WHERE oid < 16384 AND NOT proretset AND proname !~ '^(pg_(?!(try_)?advisory|notify|backend_pid|current_xact|typeof)|lo_|ts_rewrite|repeat$)|_to_xml'`

// isQuick asks the first server that it can.
func (c *closeLook) isQuick(function string) bool {
	if c.Wire == nil {
		return false
	}
	if c.Probes.quick.Load() == nil {
		names, err := c.probe([]byte(quickFunctions), proxy.Values{})
		if err != nil {
			return false
		}
		quick := map[string]bool{}
		for name := range strings.FieldsSeq(string(names)) {
			quick[name] = true
		}
		c.Probes.quick.Store(&quick)
	}
	return (*c.Probes.quick.Load())[function]
}
