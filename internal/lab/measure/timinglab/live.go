package timinglab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/timing"
)

// LiveOptions size the live experiment.
type LiveOptions struct {
	Runs, Statements int
	Threshold        time.Duration
	Seed             uint64
	// Firewall is the program to run, if not the pgmoat beside this one.
	Firewall string
	Progress func(done, total int)
}

// LiveRun counts the statements that a rule matched, among those that took over
// twice its threshold and those that took under half.
type LiveRun struct{ Heavy, Caught, Light, Flagged int }

// everyday are statements on the held-out schema. Their values are for about n of its visits.
var everyday = []struct {
	sql    string
	values func(n, from int) []any
}{
	{"SELECT v.*, p.name, r.dose FROM visits v JOIN patients p ON p.id = v.patient_id JOIN prescriptions r ON r.visit_id = v.id WHERE v.id BETWEEN $1 AND $2",
		func(n, from int) []any { return []any{from, from + n} }},
	{"SELECT r.*, d.title, v.notes FROM prescriptions r JOIN drugs d ON d.id = r.drug_id JOIN visits v ON v.id = r.visit_id ORDER BY r.id DESC LIMIT $1",
		func(n, _ int) []any { return []any{2 * n} }},
	{"SELECT v.kind, count(DISTINCT r.drug_id), sum(v.fee) FROM visits v JOIN prescriptions r ON r.visit_id = v.id WHERE v.id > $1 GROUP BY 1",
		func(n, _ int) []any { return []any{150_000 - n} }},
	{"SELECT p.name, v.began, v.notes FROM patients p JOIN visits v ON v.patient_id = p.id WHERE p.id >= $1 AND p.id < $2 ORDER BY p.name, v.notes",
		func(n, from int) []any { return []any{from / 4, (from+n)/4 + 1} }},
	{"SELECT v.id, v.notes, r.days FROM visits v JOIN prescriptions r ON r.visit_id = v.id ORDER BY v.id LIMIT 20 OFFSET $1",
		func(n, _ int) []any { return []any{2 * n} }},
	{"SELECT v.*, r.dose FROM visits v JOIN prescriptions r ON r.visit_id = v.id WHERE v.patient_id = ANY ($1::int[]) ORDER BY v.notes",
		func(n, from int) []any {
			list := []byte("'{1")
			for id := from / 4; id < (from+n)/4; id++ {
				list = fmt.Append(list, ",", id)
			}
			return []any{string(list) + "}'"}
		}},
	{"SELECT day, (SELECT count(*) FROM prescriptions WHERE visit_id = day) FROM generate_series(1, $1::int) day",
		func(n, _ int) []any { return []any{n} }},
}

// Live sends everyday statements, one in eight with an unusually heavy value, through
// firewalls that start knowing nothing, on a schema that the shipped model has not seen.
func Live(ctx context.Context, options LiveOptions) (runs []LiveRun, _ error) {
	if options.Runs < 1 || options.Statements < 1 || options.Threshold <= 0 {
		return nil, errors.New("--runs, --statements and --threshold must be positive")
	}
	r, err := startRig(ctx, heldOutSchema, options.Seed)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	for i := range options.Runs {
		run, err := r.live(ctx, options, i)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (r *rig) live(ctx context.Context, options LiveOptions, round int) (LiveRun, error) {
	var events bytes.Buffer
	policy := fmt.Sprintf("events: {tags: [n]}\nrules: [{name: slow, when: {min_predicted_time: %s}, action: log}]", options.Threshold)
	firewall, err := pgtest.StartFirewall(ctx, r.Addr, pgtest.FirewallOptions{Program: options.Firewall, Events: &events, Files: map[string]string{"policy.yaml": policy}})
	if err != nil {
		return LiveRun{}, err
	}
	defer discard(firewall)
	conn, err := pgconn.Connect(ctx, r.URL(firewall.Addr, rigDatabase))
	if err != nil {
		return LiveRun{}, err
	}
	defer conn.Close(ctx)

	random, took := rand.New(rand.NewPCG(options.Seed, uint64(round))), make([]time.Duration, options.Statements)
	for i := range took {
		const visits, ordinary, heavy = 150_000, 200, 60_000
		statement, n := everyday[random.IntN(len(everyday))], int(math.Pow(ordinary, random.Float64()))
		if random.IntN(8) == 0 {
			n = heavy + random.IntN(visits-heavy)
		}
		sql := fmt.Sprintf("%s /*n='%d'*/", statement.sql, i)
		if took[i], err = send(ctx, conn, i%3, sql, statement.values(n, 1+random.IntN(visits-n))); err != nil {
			return LiveRun{}, fmt.Errorf("%s: %w", sql, err)
		}
		options.Progress(round*len(took)+i+1, options.Runs*len(took))
	}
	if err := errors.Join(conn.Close(ctx), firewall.Stop()); err != nil {
		return LiveRun{}, err
	}
	return countMatches(&events, took, options.Threshold)
}

// send runs a statement as a Query, with bound values, or behind BEGIN in one batch as JDBC does.
func send(ctx context.Context, conn *pgconn.PgConn, way int, sql string, values []any) (time.Duration, error) {
	var bound [][]byte
	text, start := sql, time.Now()
	for i, value := range values {
		text, bound = strings.Replace(text, fmt.Sprint("$", i+1), fmt.Sprint(value), 1), append(bound, []byte(strings.Trim(fmt.Sprint(value), "'")))
	}
	var batch pgconn.Batch
	switch way {
	case 0:
		err := conn.Exec(ctx, text).Close()
		return time.Since(start), err
	case 1:
		batch.ExecParams("BEGIN", nil, nil, nil, nil)
		defer func() { _ = conn.Exec(ctx, "COMMIT").Close() }() // the next statement meets any failure too
	}
	batch.ExecParams(sql, bound, nil, nil, nil)
	err := conn.ExecBatch(ctx, &batch).Close()
	return time.Since(start), err
}

func countMatches(events io.Reader, took []time.Duration, threshold time.Duration) (run LiveRun, _ error) {
	matched := make([]int, len(took))
	for decoder := json.NewDecoder(events); decoder.More(); {
		var event struct {
			Pgmoat struct {
				Claimed struct{ Tags map[string]string } `json:"client_supplied"`
			}
		}
		if err := decoder.Decode(&event); err != nil {
			return run, fmt.Errorf("the firewall's events: %w", err)
		}
		if n, err := strconv.Atoi(event.Pgmoat.Claimed.Tags["n"]); err == nil && n < len(took) {
			matched[n] = 1
		}
	}
	for i, d := range took {
		if d > 2*threshold {
			run.Heavy, run.Caught = run.Heavy+1, run.Caught+matched[i]
		} else if d < threshold/2 {
			run.Light, run.Flagged = run.Light+1, run.Flagged+matched[i]
		}
	}
	return run, nil
}

// WriteLive prints each run, and their median.
func WriteLive(out io.Writer, runs []LiveRun, threshold time.Duration) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "run\tover %s\tcaught before they ran\tunder %s\tflagged\n", 2*threshold, threshold/2)
	var caught, flagged []float64
	for i, run := range runs {
		caught, flagged = append(caught, 100*float64(run.Caught)/float64(run.Heavy)), append(flagged, 100*float64(run.Flagged)/float64(run.Light))
		fmt.Fprintf(table, "%d\t%d\t%.1f%%\t%d\t%.2f%%\n", i+1, run.Heavy, caught[i], run.Light, flagged[i])
	}
	fmt.Fprintf(table, "median\t\t%.1f%%\t\t%.2f%%\n", timing.Quantile(caught, 0.5), timing.Quantile(flagged, 0.5))
	return table.Flush()
}
