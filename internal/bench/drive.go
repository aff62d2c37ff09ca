package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// turnGrace is how long a turn may overrun before it counts as stuck.
const turnGrace = time.Minute

func (r *rig) pgbench(ctx context.Context, addr, script string, args ...string) (string, error) {
	cmd := r.server.Command(ctx, addr, database, "pgbench", args...)
	cmd.Env = append(cmd.Env, "PGSSLMODE="+r.sslMode, "LC_ALL=C")
	cmd.Stdin = strings.NewReader(script)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("pgbench: %w\n%s", errors.Join(err, ctx.Err()), output)
	}
	return string(output), nil
}

func (r *rig) drivePgbench(ctx context.Context, addr string, t trial) (turn, error) {
	ctx, cancel := context.WithTimeout(ctx, t.duration+turnGrace)
	defer cancel()
	logs, err := os.MkdirTemp("", "pgmoat-bench-")
	if err != nil {
		return turn{}, err
	}
	defer os.RemoveAll(logs)

	args := append([]string{
		"--no-vacuum", "--protocol=" + t.mode, "--progress=1", "--time=" + strconv.Itoa(1+int(t.duration.Seconds())),
		"--client=" + strconv.Itoa(t.clients), "--jobs=" + strconv.Itoa(min(t.clients, runtime.NumCPU())),
	}, t.workload.pgbenchArgs...)
	if t.clients == 1 {
		args = append(args, "--log", "--log-prefix="+filepath.Join(logs, "log"))
	}
	output, err := r.pgbench(ctx, addr, t.workload.pgbenchScript, args...)
	if err != nil {
		return turn{}, err
	}
	result, err := parseSummary(output)
	if err == nil {
		result.latencies, err = readLatencies(logs)
	}
	return result, err
}

var summary = regexp.MustCompile(`(?s)actually processed: ([1-9]\d*).*\ntps = ([\d.]+)`)

var firstSecond = regexp.MustCompile(`progress: [\d.]+ s, ([\d.]+) tps`)

// parseSummary leaves the first second out of the rate. In it the server's
// processes are new and slow, and PgBouncer is still logging in to them.
func parseSummary(output string) (result turn, err error) {
	match := summary.FindStringSubmatch(output)
	if match == nil {
		return result, fmt.Errorf("pgbench finished no transaction:\n%s", output)
	}
	_, err = fmt.Sscan(match[1]+" "+match[2], &result.transactions, &result.perSecond)
	const leastSteadyTime = 0.2
	steadyTime := float64(result.transactions)/result.perSecond - 1
	if warmUp := firstSecond.FindStringSubmatch(output); err == nil && warmUp != nil && steadyTime > leastSteadyTime {
		var early float64
		early, err = strconv.ParseFloat(warmUp[1], 64)
		result.perSecond = (float64(result.transactions) - early) / steadyTime
	}
	return result, err
}

// readLatencies reads the logs in dir, whose third column is microseconds.
func readLatencies(dir string) ([]time.Duration, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var latencies []time.Duration
	for _, file := range files {
		log, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(log)) {
			var client, number, microseconds int
			if _, err := fmt.Sscan(line, &client, &number, &microseconds); err != nil {
				return nil, fmt.Errorf("pgbench logged %q: %w", line, err)
			}
			latencies = append(latencies, time.Duration(microseconds)*time.Microsecond)
		}
	}
	return latencies, nil
}

// driveOwn does what pgbench does: it connects every client, then starts the clock.
func (r *rig) driveOwn(ctx context.Context, addr string, t trial) (turn, error) {
	ctx, cancel := context.WithTimeout(ctx, t.duration+turnGrace)
	defer cancel()
	url := strings.Replace(r.server.URL(addr, database), "sslmode=disable", "sslmode="+r.sslMode, 1)
	conns := make([]*pgconn.PgConn, t.clients)
	for i := range conns {
		conn, err := pgconn.Connect(ctx, url)
		if err != nil {
			return turn{}, err
		}
		defer conn.Close(ctx)
		if err := conn.Exec(ctx, t.workload.setup).Close(); err != nil {
			return turn{}, err
		}
		conns[i] = conn
	}

	var result turn
	var finished atomic.Int64
	var clients errgroup.Group
	began := time.Now()
	for _, conn := range conns {
		// Watching a context costs the driver time on each statement, so watch it once.
		defer context.AfterFunc(ctx, func() { conn.Conn().Close() })()
		clients.Go(func() error {
			for sent := time.Now(); sent.Sub(began) < t.duration; sent = time.Now() {
				if err := t.workload.transact(context.Background(), conn, 1+rand.IntN(r.scale*accountsPerScale)); err != nil {
					return errors.Join(err, ctx.Err())
				}
				if finished.Add(1); t.clients == 1 {
					result.latencies = append(result.latencies, time.Since(sent))
				}
			}
			return nil
		})
	}
	err := clients.Wait()
	result.transactions = int(finished.Load())
	result.perSecond = float64(result.transactions) / time.Since(began).Seconds()
	return result, err
}
