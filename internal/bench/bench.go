// Package bench measures pgmoat beside a direct connection, a bare relay and
// PgBouncer. docs/performance.md gives the method.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// maxClients keeps within the pools and connection limits that the rig sets.
const maxClients = 96

// Modes are pgbench's query modes.
var Modes = []string{"simple", "extended", "prepared"}

// Options say what to measure: every combination of Workloads, Clients and Modes.
type Options struct {
	Workloads []string
	Clients   []int
	Modes     []string
	Rounds    int
	Duration  time.Duration
	Scale     int
	// TLS is between the clients and whatever they connect to.
	TLS bool
	// Policy is a file for pgmoat. It cannot be combined with TLS, which needs a policy of its own.
	Policy string
	// Program is the pgmoat to run, if not the one beside this program.
	Program string
}

// A trial is one line of work, which each target is given in turn.
type trial struct {
	workload workload
	clients  int
	mode     string
	duration time.Duration
}

// A turn is what one target did in one round.
type turn struct {
	transactions int
	perSecond    float64
	cpu          time.Duration   // the proxy's; 0 if there is none, or it cannot be read
	latencies    []time.Duration // kept for a single client only
}

// Run writes a table for each trial to out, and its progress to progress.
func Run(ctx context.Context, out, progress io.Writer, options Options) (err error) {
	trials, err := options.trials()
	if err != nil {
		return err
	}
	fmt.Fprintln(progress, "Starting the servers and loading pgbench's tables...")
	rig, err := startRig(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rig.stop()) }()
	if err := rig.describe(ctx, out, options); err != nil {
		return err
	}

	for _, t := range trials {
		turns, err := rig.measure(ctx, t, options.Rounds, progress)
		if err != nil {
			return fmt.Errorf("%v: %w", t, err)
		}
		if err := report(out, t, turns); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) trials() ([]trial, error) {
	switch {
	case len(o.Workloads) == 0 || len(o.Clients) == 0 || len(o.Modes) == 0:
		return nil, errors.New("give at least one workload, number of clients and mode")
	case slices.Min(o.Clients) < 1 || slices.Max(o.Clients) > maxClients:
		return nil, fmt.Errorf("clients is %v: give numbers from 1 to %d", o.Clients, maxClients)
	case o.Rounds < 1 || o.Scale < 1:
		return nil, errors.New("rounds and scale must be at least 1")
	case o.Duration < time.Second || o.Duration%time.Second != 0:
		return nil, fmt.Errorf("duration is %v: pgbench takes whole seconds", o.Duration)
	}
	for _, mode := range o.Modes {
		if !slices.Contains(Modes, mode) {
			return nil, fmt.Errorf("there is no mode %q: choose from %s", mode, strings.Join(Modes, ", "))
		}
	}

	var trials []trial
	for _, name := range o.Workloads {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q: choose from\n%s", name, WorkloadHelp())
		}
		modes := o.Modes
		if workloads[i].transact != nil {
			modes = Modes[:1] // our own driver sends simple queries
		}
		for _, clients := range o.Clients {
			for _, mode := range modes {
				trials = append(trials, trial{workloads[i], clients, mode, o.Duration})
			}
		}
	}
	return trials, nil
}

func (t trial) String() string {
	return fmt.Sprintf("workload %s, clients %d, mode %s", t.workload.name, t.clients, t.mode)
}

// measure returns each target's turns. Every round starts with another target,
// so that none always follows the same one.
func (r *rig) measure(ctx context.Context, t trial, rounds int, progress io.Writer) (turns [targetCount][]turn, err error) {
	if err := r.server.Exec(ctx, database, "VACUUM"); err != nil {
		return turns, err
	}
	bar := progressbar.NewOptions(rounds*int(targetCount), progressbar.OptionSetWriter(progress),
		progressbar.OptionSetDescription(t.String()), progressbar.OptionClearOnFinish(), progressbar.OptionSetVisibility(isTerminal(progress)))
	defer bar.Close()

	for round := range rounds {
		for place := range targetCount {
			target := (place + target(round)) % targetCount
			drive := r.drivePgbench
			if t.workload.transact != nil {
				drive = r.driveOwn
			}
			before := r.cpuTime(target)
			result, err := drive(ctx, r.addr(target), t)
			if err != nil {
				return turns, fmt.Errorf("%v: %w", target, err)
			}
			result.cpu = r.cpuTime(target) - before
			turns[target] = append(turns[target], result)
			_ = bar.Add(1) // a failure to draw is no reason to stop
		}
	}
	return turns, nil
}

// cpuTime returns the user and system time of a target's proxy so far. It needs Linux's /proc.
func (r *rig) cpuTime(t target) time.Duration {
	if r.fronts[t] == nil {
		return 0
	}
	process, err := procfs.NewProc(r.fronts[t].PID())
	if err != nil {
		return 0
	}
	stat, err := process.Stat()
	if err != nil {
		return 0
	}
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
