package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// warmUpRounds do not count, because a new server process is slow at first.
const warmUpRounds = 5

// A load is a contender's clients. They stay connected from turn to turn, so
// turns can be short enough for every contender to meet the same machine.
type load interface {
	resume()
	pause()
	// finish ends a paused load, and returns all that it did.
	finish() ([]transaction, error)
}

type transaction struct {
	end     time.Time
	latency time.Duration
}

// A contender is a target with the work that it is given.
type contender struct {
	*target
	name     string
	workload *workload
	turns    []turn
}

// A turn is what one contender did in one round.
type turn struct {
	start, end   time.Time
	cpu          time.Duration // the proxy's; 0 if there is none, or it cannot be read
	transactions int
	perSecond    float64
	latencies    []time.Duration
}

// A result has a contender for each target, in their order, and after them
// pgmoat on ordinary work if the trial's is hostile.
type result struct {
	trial
	contenders []contender
}

func (r *rig) measure(ctx context.Context, t trial) (result, error) {
	var contenders []contender
	for _, target := range r.targets {
		contenders = append(contenders, contender{target: target, name: target.name, workload: t.workload})
	}
	if t.workload.hostile {
		contenders = append(contenders, contender{target: r.targets[pgmoat], name: "pgmoat, known shapes", workload: workloadNamed("known-shapes")})
	}
	loads, err := r.startLoads(ctx, t, contenders)
	if err == nil {
		err = r.takeTurns(ctx, contenders, loads)
	}
	for i, l := range loads {
		transactions, failure := l.finish()
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", contenders[i].name, failure))
		}
		contenders[i].count(transactions)
	}
	return result{t, contenders}, err
}

// startLoads returns those that it started, paused, even with an error.
func (r *rig) startLoads(ctx context.Context, t trial, contenders []contender) (loads []load, _ error) {
	for i, c := range contenders {
		database, err := r.databaseFor(ctx, i, c.workload)
		if err != nil {
			return loads, err
		}
		start := r.startPgbench
		if t.workload = c.workload; c.workload.driven() {
			start = r.startDriver
		}
		l, err := start(ctx, c.addr, database, t)
		if err != nil {
			return loads, fmt.Errorf("%s: %w", c.name, err)
		}
		loads = append(loads, l)
	}
	return loads, nil
}

// takeTurns shuffles each round, so that no contender always follows the same one.
func (r *rig) takeTurns(ctx context.Context, contenders []contender, loads []load) error {
	length := r.Duration
	if contenders[0].workload.slow {
		length *= slowTurns
	}
	for round := -warmUpRounds; round < r.Rounds; round++ {
		for _, i := range rand.Perm(len(contenders)) {
			c := &contenders[i]
			cpu, start := c.cpuTime(), time.Now()
			loads[i].resume()
			select {
			case <-time.After(length):
			case <-ctx.Done():
			}
			end := time.Now()
			if loads[i].pause(); ctx.Err() != nil {
				return ctx.Err()
			}
			if round >= 0 {
				c.turns = append(c.turns, turn{start: start, end: end, cpu: c.cpuTime() - cpu})
			}
		}
	}
	return nil
}

// count shares transactions out among the turns. A turn's first tenth is left
// out of its rate: the last contender's work is still draining then.
func (c *contender) count(transactions []transaction) {
	slices.SortFunc(transactions, func(a, b transaction) int { return a.end.Compare(b.end) })
	from := func(at time.Time) int {
		i, _ := slices.BinarySearchFunc(transactions, at, func(t transaction, at time.Time) int { return t.end.Compare(at) })
		return i
	}
	for i := range c.turns {
		t := &c.turns[i]
		t.transactions = from(t.end) - from(t.start)
		steady := transactions[from(t.start.Add(t.end.Sub(t.start)/10)):from(t.end)]
		if len(steady) > 1 {
			t.perSecond = float64(len(steady)-1) / steady[len(steady)-1].end.Sub(steady[0].end).Seconds()
		}
		for _, done := range steady {
			if done.latency < done.end.Sub(t.start) {
				t.latencies = append(t.latencies, done.latency)
			}
		}
	}
}
