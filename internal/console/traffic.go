package console

import (
	"cmp"
	"net/http"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/policy"
)

// counts is indexed by [policy.Action].
type counts = [policy.Block + 1]uint64

// period is a span of time that the console can show, in so many steps.
type period struct {
	name string
	step int64 // seconds
}

const steps = 60

var periods = [...]period{{"2m", 2}, {"10m", 10}, {"1h", 60}, {"24h", 1440}}

// traffic holds, for each period, the statements of its last steps.
type traffic struct {
	mu    sync.Mutex
	total counts
	// ticks counts the seconds that have been added.
	ticks   int64
	now     time.Time
	buckets [len(periods)][steps]counts
	// lastSecond holds what the last tick added.
	lastSecond counts
}

// Tick is called once a second, and counts the traffic since the last.
func (c *Console) Tick(now time.Time) { c.traffic.tick(now, c.Guard.Stats().Verdicts) }

func (t *traffic) tick(now time.Time, total counts) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for action := range total {
		t.lastSecond[action] = total[action] - t.total[action]
	}
	for i, p := range periods {
		bucket := &t.buckets[i][t.ticks/p.step%steps]
		if t.ticks%p.step == 0 {
			*bucket = counts{}
		}
		for action, count := range t.lastSecond {
			bucket[action] += count
		}
	}
	t.total, t.now = total, now
	t.ticks++
}

// byVerdict is a figure for each thing that can be done with a statement.
type byVerdict struct {
	Allow    float64 `json:"allow"`
	Log      float64 `json:"log"`
	Throttle float64 `json:"throttle"`
	Block    float64 `json:"block"`
}

func per(c counts, seconds int64) byVerdict {
	of := func(action policy.Action) float64 { return float64(c[action]) / float64(seconds) }
	return byVerdict{of(policy.Allow), of(policy.Log), of(policy.Throttle), of(policy.Block)}
}

// point is the statements a second in the step that starts at Time.
type point struct {
	Time time.Time `json:"time"`
	byVerdict
	counts counts
}

// series is a period's steps, the oldest first. The last may be under way.
type series struct {
	StepSeconds int64     `json:"step_seconds"`
	Points      []point   `json:"points"`
	Total       byVerdict `json:"total"`
}

func (t *traffic) over(r *http.Request) (*series, *problem) {
	for i, p := range periods {
		if p.name == cmp.Or(r.FormValue("period"), periods[0].name) {
			return t.series(i), nil
		}
	}
	return nil, badRequest("period must be 2m, 10m, 1h or 24h")
}

func (t *traffic) series(period int) *series {
	t.mu.Lock()
	defer t.mu.Unlock()
	step, now := periods[period].step, cmp.Or(t.now, time.Now())
	s, last := &series{StepSeconds: step}, max(t.ticks-1, 0)/step
	var total counts
	for n := last - steps + 1; n <= last; n++ {
		age := t.ticks - n*step
		p := point{Time: now.Add(-time.Duration(age) * time.Second).UTC().Truncate(time.Second)}
		if n >= 0 && age > 0 {
			bucket := t.buckets[period][n%steps]
			p.byVerdict, p.counts = per(bucket, min(age, step)), bucket
			for action, count := range bucket {
				total[action] += count
			}
		}
		s.Points = append(s.Points, p)
	}
	s.Total = per(total, 1)
	return s
}

func (t *traffic) rate() byVerdict {
	t.mu.Lock()
	defer t.mu.Unlock()
	return per(t.lastSecond, 1)
}

func (c *Console) trafficOverTime(r *http.Request) (any, *problem) { return c.traffic.over(r) }
