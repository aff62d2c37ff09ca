package timinglab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strconv"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

// ContendOptions size the experiment in which pgbench runs beside heavy reports.
type ContendOptions struct {
	Reporters, Scale int
	// Duration is the length of each turn, in whole seconds.
	Duration time.Duration
	// Firewall is the program to run, if not the pgmoat beside this one.
	Firewall string
	Progress func(done, total int)
}

// Turn is pgbench's throughput under one condition.
type Turn struct {
	Name                   string
	reports, begin, capped bool
	// everyday is set if the reports are a statement that has been fast so far.
	everyday bool
	TPS      float64
	// Finished and Refused count the reports. Any other end is an error.
	Finished, Refused int64
}

const oneSlot = `rules:
  - {name: slow-reports, when: {min_predicted_time: 250ms}, action: throttle, concurrency: 1, max_wait: 8s}
`

// Contend runs pgbench through a fresh firewall alone, and beside reports with and without a throttle.
func Contend(ctx context.Context, options ContendOptions) ([]Turn, error) {
	if options.Reporters < 1 || options.Scale < 1 || options.Duration < time.Second {
		return nil, errors.New("--reporters and --scale must be positive, and --duration at least 1s")
	}
	server, err := pgtest.Start(ctx, pgtest.Options{Settings: map[string]string{"shared_buffers": "256MB", "autovacuum": "off"}})
	if err != nil {
		return nil, err
	}
	defer discard(server)
	if output, err := server.Command(ctx, server.Addr, rigDatabase, "pgbench", "-iq", "-s", strconv.Itoa(options.Scale)).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("pgbench -i: %w: %s", err, output)
	}
	turns := []Turn{
		{Name: "no reports", capped: true},
		{Name: "reports, no rule", reports: true},
		{Name: "reports, one slot", reports: true, capped: true},
		{Name: "reports inside BEGIN, no rule", reports: true, begin: true},
		{Name: "reports inside BEGIN, one slot", reports: true, begin: true, capped: true},
		{Name: "an everyday statement turns heavy, no rule", reports: true, everyday: true},
		{Name: "an everyday statement turns heavy, one slot", reports: true, everyday: true, capped: true},
	}
	for i := range turns {
		options.Progress(i, len(turns))
		if err := turns[i].run(ctx, server, options); err != nil {
			return nil, fmt.Errorf("%s: %w", turns[i].Name, err)
		}
	}
	options.Progress(len(turns), len(turns))
	return turns, nil
}

var throughput = regexp.MustCompile(`tps = ([\d.]+)`)

func (t *Turn) run(ctx context.Context, server *pgtest.Server, options ContendOptions) error {
	settings := pgtest.FirewallOptions{Program: options.Firewall, Events: io.Discard}
	if t.capped {
		settings.Files = map[string]string{"policy.yaml": oneSlot}
	}
	firewall, err := pgtest.StartFirewall(ctx, server.Addr, settings)
	if err != nil {
		return err
	}
	defer discard(firewall)

	var over atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	for i := 0; t.reports && i < options.Reporters; i++ {
		group.Go(func() error { return t.report(ctx, server.URL(firewall.Addr, rigDatabase), options.Scale, &over) })
	}
	group.Go(func() error {
		defer over.Store(true)
		output, err := server.Command(ctx, firewall.Addr, rigDatabase, "pgbench", "-c", "4", "-T", strconv.Itoa(int(options.Duration.Seconds()))).CombinedOutput()
		match := throughput.FindSubmatch(output)
		if err != nil {
			return fmt.Errorf("pgbench: %w: %s", err, output)
		}
		if match == nil {
			return fmt.Errorf("pgbench finished no transaction in %s: raise --duration, or use a quieter machine", options.Duration)
		}
		t.TPS, err = strconv.ParseFloat(string(match[1]), 64)
		return err
	})
	return group.Wait()
}

// report sends reports, each with a new value, until the turn is over.
func (t *Turn) report(ctx context.Context, url string, scale int, over *atomic.Bool) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	const report = `SELECT a.bid, count(DISTINCT b.aid), sum(b.abalance) FROM pgbench_accounts a
		JOIN pgbench_accounts b ON b.aid = a.aid + 1 WHERE a.aid > %d GROUP BY 1`
	for i := 0; t.everyday && i < 30; i++ {
		if err := conn.Exec(ctx, fmt.Sprintf(report, scale*100_000-rand.IntN(50))).Close(); err != nil {
			return err
		}
	}
	for !over.Load() {
		steps := []string{fmt.Sprintf(report, rand.IntN(scale*10_000))}
		if t.begin {
			steps = []string{"BEGIN", steps[0], "COMMIT"}
		}
		ended := &t.Finished
		for _, sql := range steps {
			_, err := conn.Exec(ctx, sql).ReadAll()
			if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer && failure.Code == "53000" {
				ended = &t.Refused
			} else if err != nil {
				return err
			}
		}
		atomic.AddInt64(ended, 1)
	}
	return nil
}

// WriteTurns prints the turns for people.
func WriteTurns(out io.Writer, turns []Turn) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "beside pgbench\ttransactions a second\tagainst no rule\tagainst no reports\treports finished\trefused with 53000")
	for i, t := range turns {
		gain := ""
		if t.reports && t.capped {
			gain = fmt.Sprintf("%.1fx", t.TPS/turns[i-1].TPS)
		}
		fmt.Fprintf(table, "%s\t%.0f\t%s\t%.2fx\t%d\t%d\n", t.Name, t.TPS, gain, t.TPS/turns[0].TPS, t.Finished, t.Refused)
	}
	return table.Flush()
}
