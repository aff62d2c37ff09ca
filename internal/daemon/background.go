package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/pgmoat/pgmoat/internal/incident"
)

// crew is goroutines that stop together. It may run more afterwards. It is for one goroutine.
type crew struct {
	running sync.WaitGroup
	stops   []context.CancelFunc
}

func (c *crew) run(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	c.stops = append(c.stops, stop)
	c.running.Go(func() { work(ctx) })
}

func (c *crew) stop() {
	for _, stop := range c.stops {
		stop()
	}
	c.stops = nil
	c.running.Wait()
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

// restAfter returns a wait that keeps work on a large file, begun at start, to a small share of the time.
// It is bounded, because a disk that stalled once must not put the next save off for minutes.
func restAfter(start time.Time, least time.Duration) time.Duration {
	const timesAsLong, longest = 20, 20 * time.Second
	return max(least, min(timesAsLong*time.Since(start), longest))
}

// keepTime moves all that counts seconds. When ctx ends, so do the open incidents.
func (d *Daemon) keepTime(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			d.closeIncidents(time.Now().Add(incident.QuietFor))
			return
		case now := <-ticker.C:
			d.guard.Tick(now)
			d.closeIncidents(now)
			if d.admin != nil {
				d.admin.console.Tick(now)
			}
		}
	}
}

func (d *Daemon) closeIncidents(now time.Time) {
	for _, e := range d.incidents.Close(now) {
		d.guard.Emit(e)
	}
}

func (d *Daemon) keepTraining(ctx context.Context) {
	// It rests so many times as long as it works, so that it takes at most a fifth of one processor.
	const timesAsLong = 4
	for rest(ctx, time.Second) {
		resumed := time.Now()
		err := d.guard.Predictor().Retrain(ctx, func() {
			if worked := time.Since(resumed); worked > 2*time.Millisecond {
				rest(ctx, timesAsLong*worked)
				resumed = time.Now()
			}
		})
		if err != nil && ctx.Err() == nil {
			d.options.Diagnostics.Error("the timing model was not retrained: " + err.Error())
		}
	}
}
