// Command benchmarks times pgmoat's parts against their peers, and prints a row
// for each: work, target, measured, and met or missed, separated by tabs. It is a
// module of its own, so that the peers stay out of the product's go.mod.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// run holds the settings and statements of one run.
type run struct {
	logSize int64
	// duration is the least that each comparison takes.
	duration time.Duration
	python   string
	// scratch is a folder that is removed at the end.
	scratch       string
	out, progress io.Writer
	traffic       traffic
}

// The logs come first: on Linux a child's peak memory starts from its parent's.
var parts = []struct {
	name    string
	measure func(*run) error
}{
	{"logs", (*run).logs}, {"inspection", (*run).inspection}, {"sizes", (*run).sizes},
	{"scoring", (*run).scoring}, {"training", (*run).training},
}

func main() {
	if err := measure(os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(2)
	}
}

func measure(args []string, out, progress io.Writer) (err error) {
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	r, flags := &run{out: out, progress: progress}, flag.NewFlagSet("benchmarks", flag.ContinueOnError)
	flags.SetOutput(progress)
	folder := flags.String("traffic", "", "a `folder` of .jsonl files of honest statements (default: generated statements)")
	flags.Int64Var(&r.logSize, "log-size", 1e9, "the size of each log, in `bytes`")
	seconds := flags.Float64("seconds", 2, "the least time for each comparison")
	only := flags.String("only", strings.Join(names, ","), "the `parts` to measure")
	flags.StringVar(&r.python, "python", "/usr/bin/python3", "the `Python` that has scikit-learn")
	timings := flags.String("timings", "", "only compare run-time predictions, on this `file` of statements with plan and ms")
	byShape := flags.Bool("by-shape", false, "with -timings, keep the statements of one shape in one fold")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *timings != "" {
		return r.predictions(*timings, *byShape)
	}
	chosen := strings.Split(*only, ",")
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return fmt.Errorf("-only: there is no part %q: choose from %s", chosen[i], strings.Join(names, ", "))
	}
	if flags.NArg() > 0 || *byShape || r.logSize <= 0 || *seconds < 0 {
		return errors.New("give only flags, with a positive -log-size and -seconds, and -by-shape only with -timings")
	}
	r.duration = time.Duration(*seconds * float64(time.Second))
	if r.traffic, err = loadTraffic(*folder); err != nil {
		return err
	}
	r.note("statements: %s", r.traffic)
	if r.scratch, err = os.MkdirTemp("", "pgmoat-benchmarks"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	for _, part := range parts {
		if slices.Contains(chosen, part.name) {
			if err := part.measure(r); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	return nil
}

func (r *run) note(format string, args ...any) { fmt.Fprintf(r.progress, format+"\n", args...) }

func (r *run) row(work, target, measured string, met bool) {
	result := "missed"
	if met {
		result = "met"
	}
	fmt.Fprintf(r.out, "%s\t%s\t%s\t%s\n", work, target, measured, result)
}
