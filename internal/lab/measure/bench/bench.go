// Package bench measures pgmoat beside a direct connection, a bare relay and
// PgBouncer. docs/measurements.md gives the method.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const (
	// maxClients keeps within the pools and connection limits that the rig sets.
	maxClients = 96
	// shortestTurn holds several transactions of the slowest workload.
	shortestTurn = 100 * time.Millisecond
)

// Modes are pgbench's query modes.
var Modes = []string{"simple", "extended", "prepared"}

// Options say how to measure.
type Options struct {
	Rounds int
	// Duration is the length of a turn.
	Duration time.Duration
	Scale    int
	// Policy is a file to measure in place of the realistic one. It cannot be combined with TLS, which needs a policy of its own.
	Policy string
	// Recordings is a folder of clients' statements.
	Recordings string
	// Program is the pgmoat to run, if not the one beside this program.
	Program string
	// Beside holds other builds of pgmoat, to be measured too.
	Beside []string
}

// A Choice is every combination of its workloads, clients and modes.
type Choice struct {
	Workloads []string
	Clients   []int
	Modes     []string
	// TLS is between the clients and whatever they connect to.
	TLS bool
}

// A trial is one line of work, which each contender is given in turn.
type trial struct {
	workload *workload
	clients  int
	mode     string
	tls      bool
}

func (t trial) String() string {
	text := fmt.Sprintf("workload %s, clients %d, mode %s", t.workload.name, t.clients, t.mode)
	if t.tls {
		text += ", TLS"
	}
	return text
}

// Run writes all the figures of each chosen trial to out, and its progress to progress.
func Run(ctx context.Context, out, progress io.Writer, choice Choice, options Options) error {
	trials, err := choice.trials()
	if err != nil {
		return err
	}
	return options.run(ctx, out, progress, trials, func(r result) error { return r.report(out) })
}

func (o Options) run(ctx context.Context, out, progress io.Writer, trials []trial, done func(result) error) (err error) {
	switch {
	case o.Rounds < 1 || o.Scale < 1:
		return errors.New("rounds and scale must be at least 1")
	case o.Duration < shortestTurn:
		return fmt.Errorf("duration is %v: give at least %v", o.Duration, shortestTurn)
	}
	fmt.Fprintln(progress, "Starting the servers and loading pgbench's tables...")
	rig, err := startRig(ctx, o, slices.ContainsFunc(trials, func(t trial) bool { return t.tls }))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rig.stop()) }()
	if err := rig.describe(ctx, out); err != nil {
		return err
	}
	for i, t := range trials {
		fmt.Fprintf(progress, "%d of %d: %v\n", i+1, len(trials), t)
		result, err := rig.measure(ctx, t)
		if err != nil {
			return fmt.Errorf("%v: %w", t, err)
		}
		if err := done(result); err != nil {
			return err
		}
	}
	return nil
}

func (c Choice) trials() ([]trial, error) {
	switch {
	case len(c.Workloads) == 0 || len(c.Clients) == 0 || len(c.Modes) == 0:
		return nil, errors.New("give at least one workload, number of clients and mode")
	case slices.Min(c.Clients) < 1 || slices.Max(c.Clients) > maxClients:
		return nil, fmt.Errorf("clients is %v: give numbers from 1 to %d", c.Clients, maxClients)
	}
	for _, mode := range c.Modes {
		if !slices.Contains(Modes, mode) {
			return nil, fmt.Errorf("there is no mode %q: choose from %s", mode, strings.Join(Modes, ", "))
		}
	}

	var trials []trial
	for _, name := range c.Workloads {
		w := workloadNamed(name)
		if w == nil {
			return nil, fmt.Errorf("there is no workload %q: choose from\n%s", name, WorkloadHelp())
		}
		modes := c.Modes
		if w.driven() {
			modes = Modes[:1] // our own driver has its own ways
		}
		for _, clients := range c.Clients {
			for _, mode := range modes {
				trials = append(trials, trial{w, clients, mode, c.TLS})
			}
		}
	}
	return trials, nil
}
