package timinglab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/pgmoat/pgmoat/internal/lab/workload/calibrate"
	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
	"github.com/pgmoat/pgmoat/internal/lab/workload/querygen"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/timing"
)

// LiveOptions size the live experiment.
type LiveOptions struct {
	Templates, Queries int
	Threshold          time.Duration
	Seed               uint64
	// Firewall is the program to run, if not the pgmoat beside this one.
	Firewall string
	Progress func(done, total int)
}

// LiveRun is a query that ran directly, and then through the firewall.
type LiveRun struct {
	calibrate.Measured
	// Predicted is 0 if there was no prediction.
	Predicted, Again float64
}

// livePolicy probes as any rule with that threshold would, and logs each prediction.
const livePolicy = `events: {format: ecs, tags: [n]}
rules:
  - {name: toxic, when: {min_predicted_time: 1ns}}
  - {name: slow, when: {min_predicted_time: %s}, action: log}
`

// Live sends templates with new values through a firewall that starts knowing
// nothing, on a schema that the shipped model has not seen.
func Live(ctx context.Context, options LiveOptions) ([]LiveRun, error) {
	if options.Templates < 1 || options.Queries < 1 || options.Threshold <= 0 {
		return nil, errors.New("--templates, --queries and --threshold must be positive")
	}
	r, err := startRig(ctx, heldOutSchema, options.Seed)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	limits := calibrate.Options{Timeout: 4 * options.Threshold}
	var templates []*querygen.Template
	for tries := 0; len(templates) < options.Templates; tries++ {
		template := r.queries.Template()
		sql := template.SQL()
		if sql == template.SQL() {
			continue // it has no values
		}
		switch m, err := calibrate.Measure(ctx, r.conn, sql, limits); {
		case err != nil && !calibrate.LeftOut(err):
			return nil, err
		case tries > 100*options.Templates:
			return nil, errors.New("too few queries run within four times the threshold: raise --threshold")
		case err == nil && m.MS > 1: // anything shorter times the network
			templates = append(templates, template)
		}
	}

	var events bytes.Buffer
	firewall, err := pgtest.StartFirewall(ctx, r.Addr, pgtest.FirewallOptions{
		Program: options.Firewall, Events: &events, Files: map[string]string{"policy.yaml": fmt.Sprintf(livePolicy, options.Threshold)},
	})
	if err != nil {
		return nil, err
	}
	defer discard(firewall)
	through, err := dbschema.Connect(ctx, r.URL(firewall.Addr, rigDatabase))
	if err != nil {
		return nil, err
	}
	defer through.Close(ctx)

	var runs []LiveRun
	random, seen := rand.New(rand.NewPCG(options.Seed, 1)), map[string]bool{}
	limits.Timeout *= 2
	for tries := 0; len(runs) < options.Queries && tries < 100*options.Queries; tries++ {
		sql := templates[random.IntN(len(templates))].SQL()
		if seen[sql] {
			continue
		}
		seen[sql] = true
		// The direct run comes first, to weed out what would run for minutes.
		m, err := calibrate.Measure(ctx, r.conn, sql, limits)
		if calibrate.LeftOut(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		took, err := calibrate.Time(ctx, through, fmt.Sprintf("%s /*n='%d'*/", sql, len(runs)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sql, err)
		}
		run := LiveRun{Measured: m, Again: m.MS}
		run.MS = timing.Milliseconds(took)
		runs = append(runs, run)
		options.Progress(len(runs), options.Queries)
	}
	through.Close(ctx)
	if err := firewall.Stop(); err != nil {
		return nil, err
	}
	return runs, readPredictions(&events, runs)
}

func readPredictions(events io.Reader, runs []LiveRun) error {
	for decoder := json.NewDecoder(events); decoder.More(); {
		var event struct {
			Pgmoat struct {
				Prediction struct{ MS float64 }
				Claimed    struct{ Tags map[string]string } `json:"client_supplied"`
			}
		}
		if err := decoder.Decode(&event); err != nil {
			return fmt.Errorf("the firewall's events: %w", err)
		}
		if n, err := strconv.Atoi(event.Pgmoat.Claimed.Tags["n"]); err == nil && n < len(runs) {
			runs[n].Predicted = max(runs[n].Predicted, event.Pgmoat.Prediction.MS)
		}
	}
	return nil
}

// WriteLive compares the predictions, and the queries' other runs, with their times.
func WriteLive(out io.Writer, runs []LiveRun, threshold time.Duration) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "predictor\tqueries\twithin 25%%\tmedian q-error\t90th percentile\tcaught of those over %s\tflagged of the others\tcaught of those over %s\tflagged of those under %s\n", threshold, threshold*5/4, threshold*4/5)
	for i, name := range []string{"pgmoat", "another run of the query"} {
		var ratios []float64
		var slow, others, clearlySlow, clearlyFast tally
		for _, run := range runs {
			predicted, limit := [...]float64{run.Predicted, run.Again}[i], timing.Milliseconds(threshold)
			ratios = append(ratios, max(predicted, 1e-9)/run.MS)
			slow.add(run.MS >= limit, predicted >= limit)
			others.add(run.MS < limit, predicted >= limit)
			clearlySlow.add(run.MS >= limit*5/4, predicted >= limit)
			clearlyFast.add(run.MS < limit*4/5, predicted >= limit)
		}
		a := timing.AccuracyOf(ratios)
		fmt.Fprintf(table, "%s\t%d\t%.1f%%\t%.3f\t%.2f\t%s\t%s\t%s\t%s\n", name, a.Count, 100*a.Within25, a.MedianQ, a.P90Q, slow, others, clearlySlow, clearlyFast)
	}
	return table.Flush()
}

type tally struct{ flagged, all int }

func (t *tally) add(belongs, flagged bool) {
	if belongs {
		if t.all++; flagged {
			t.flagged++
		}
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d/%d %.1f%%", t.flagged, t.all, 100*float64(t.flagged)/float64(max(t.all, 1)))
}
