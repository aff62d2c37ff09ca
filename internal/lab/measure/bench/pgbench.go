package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

// pgbenchLoad is a pgbench that is stopped between its turns.
type pgbenchLoad struct {
	cmd     *exec.Cmd
	process *pgtest.Process
	// dir holds its output, and its logs of every transaction.
	dir string
}

func (r *rig) startPgbench(ctx context.Context, addr, database string, t trial) (load, error) {
	dir, err := os.MkdirTemp("", "pgmoat-bench-")
	if err != nil {
		return nil, err
	}
	l := &pgbenchLoad{dir: dir}
	l.cmd = r.server.Command(ctx, addr, database, "pgbench", append([]string{
		"--no-vacuum", "--protocol=" + t.mode, "--progress=1", "--time=86400", "--log", "--log-prefix=" + filepath.Join(dir, "log"),
		"--client=" + strconv.Itoa(t.clients), "--jobs=" + strconv.Itoa(min(t.clients, runtime.NumCPU())),
	}, t.workload.pgbenchArgs...)...)
	if !t.workload.locksRows {
		l.cmd.Args = append(l.cmd.Args, "--define=scale="+strconv.Itoa(r.readScale()))
	}
	l.cmd.Env = append(l.cmd.Env, "PGSSLMODE="+t.sslMode(), "LC_ALL=C")
	l.cmd.Stdin = strings.NewReader(t.workload.pgbenchScript)
	if err := l.start(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	l.pause()
	return l, nil
}

// start returns at the first report of progress, which comes once all have logged in.
func (l *pgbenchLoad) start(ctx context.Context) error {
	output, err := os.Create(filepath.Join(l.dir, "output"))
	if err != nil {
		return err
	}
	defer output.Close()
	l.cmd.Stdout, l.cmd.Stderr = output, output
	if l.process, err = pgtest.StartProcess(l.cmd, syscall.SIGKILL); err != nil {
		return err
	}
	err = l.process.Await(ctx, func(context.Context) error {
		if !bytes.Contains(l.output(), []byte("progress:")) {
			return errors.New("it has reported no progress")
		}
		return nil
	})
	if err != nil {
		l.process.Stop(syscall.SIGKILL)
		return fmt.Errorf("%w\n%s", err, l.output())
	}
	return nil
}

func (l *pgbenchLoad) output() []byte {
	output, _ := os.ReadFile(filepath.Join(l.dir, "output")) // only ever searched or shown
	return output
}

// A signal fails only if pgbench has ended, which finish reports.

func (l *pgbenchLoad) resume() { _ = l.cmd.Process.Signal(syscall.SIGCONT) }
func (l *pgbenchLoad) pause()  { _ = l.cmd.Process.Signal(syscall.SIGSTOP) }

func (l *pgbenchLoad) finish() (transactions []transaction, err error) {
	defer os.RemoveAll(l.dir)
	l.resume()
	l.process.Stop(syscall.SIGALRM) // which is how its time runs out
	if !l.cmd.ProcessState.Success() {
		return nil, fmt.Errorf("pgbench: %v\n%s", l.cmd.ProcessState, l.output())
	}
	logs, err := filepath.Glob(filepath.Join(l.dir, "log.*"))
	if err != nil {
		return nil, err
	}
	for _, path := range logs {
		log, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(log) {
			var client, number, latency, script, seconds, microseconds int64
			if _, err := fmt.Sscan(string(line), &client, &number, &latency, &script, &seconds, &microseconds); err != nil {
				return nil, fmt.Errorf("pgbench logged %q: %w", line, err)
			}
			transactions = append(transactions, transaction{time.Unix(seconds, microseconds*1e3), time.Duration(latency) * time.Microsecond})
		}
	}
	return transactions, nil
}
