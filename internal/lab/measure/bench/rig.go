package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

const sharedDatabase = "bench"

// The places of the targets. Other builds of pgmoat follow.
const (
	direct = iota
	relay  // HAProxy in TCP mode, which only copies bytes
	pgbouncer
	pgmoat
	withRules // pgmoat under a realistic policy, or the one that was given
)

// A target is a way to reach the server.
type target struct {
	name, addr string
	front      *pgtest.Front // nil for direct
}

// cpuTime returns the user and system time of the proxy so far. It needs Linux's /proc.
func (t *target) cpuTime() time.Duration {
	if t.front == nil {
		return 0
	}
	process, err := procfs.NewProc(t.front.PID())
	if err != nil {
		return 0
	}
	stat, err := process.Stat()
	if err != nil {
		return 0
	}
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

// A rig is the server, with every target in front of it.
type rig struct {
	Options
	server  *pgtest.Server
	targets []*target
	// copies counts the databases that have been made for single contenders.
	copies   int
	recorded func() ([]recordedQuery, error)
}

func (t trial) sslMode() string {
	if t.tls {
		return "require"
	}
	return "disable"
}

func startRig(ctx context.Context, options Options, offerTLS bool) (_ *rig, err error) {
	r := &rig{Options: options}
	r.recorded = sync.OnceValues(func() ([]recordedQuery, error) { return r.readRecorded(ctx) })
	firewall := pgtest.FirewallOptions{Files: map[string]string{"policy.yaml": "version: 1\n"}}
	var cert, key []byte
	if offerTLS {
		if cert, key, err = pgtest.SelfSigned(); err != nil {
			return nil, err
		}
		firewall.Files = map[string]string{
			"policy.yaml": "tls: {cert: tls.crt, key: tls.key}\nallow_plaintext: true\n", "tls.crt": string(cert), "tls.key": string(key),
		}
	}

	r.server, err = pgtest.Start(ctx, pgtest.Options{TLSCert: cert, TLSKey: key, Settings: map[string]string{
		"shared_buffers":          "1GB",
		"max_connections":         strconv.Itoa(maxClients * (7 + 2*len(options.Beside))),
		"max_wal_size":            "4GB",
		"wal_level":               "replica",
		"autovacuum":              "off",   // it would fall on one target's turn
		"log_min_messages":        "fatal", // half-blocked makes the server raise thousands of errors
		"log_min_error_statement": "fatal",
	}})
	if err != nil {
		return nil, err
	}
	bouncer := pgtest.BouncerOptions{TLSCert: cert, TLSKey: key, Settings: map[string]string{
		// Like pgmoat on loopback, PgBouncer talks to the server in plaintext.
		"server_tls_sslmode": "disable",
		// A new server process is slow at first. Every target must pay that in each trial, or none.
		"server_lifetime": "0",
	}}
	if err := r.startTargets(ctx, bouncer, firewall); err != nil {
		return nil, errors.Join(err, r.stop())
	}
	if err := r.load(ctx); err != nil {
		return nil, errors.Join(err, r.stop())
	}
	return r, nil
}

func (r *rig) startTargets(ctx context.Context, bouncer pgtest.BouncerOptions, firewall pgtest.FirewallOptions) error {
	add := func(name string, front *pgtest.Front) {
		r.targets = append(r.targets, &target{name, front.Addr, front})
	}
	r.targets = []*target{{name: "direct", addr: r.server.Addr}}
	front, err := pgtest.StartHAProxy(ctx, r.server.Addr)
	if err != nil {
		return err
	}
	add("bare relay", front)

	// Given the password in place of its secret, PgBouncer would hash it at every login.
	secret, err := r.scramSecret(ctx)
	if err != nil {
		return err
	}
	bouncer.Users = map[string]string{r.server.User: secret}
	if front, err = r.server.StartPgBouncer(ctx, bouncer); err != nil {
		return err
	}
	add("PgBouncer", front)

	ruled := firewall
	ruled.Files = maps.Clone(firewall.Files)
	if ruled.Files["policy.yaml"] += realisticPolicy; r.Policy != "" {
		ruled = pgtest.FirewallOptions{Args: []string{"--policy", r.Policy}}
	}
	for _, program := range append([]string{r.Program}, r.Beside...) {
		name := "pgmoat"
		if len(r.targets) > pgmoat {
			name = filepath.Clean(program)
		}
		for i, options := range []pgtest.FirewallOptions{firewall, ruled} {
			options.Program = program
			if front, err = pgtest.StartFirewall(ctx, r.server.Addr, options); err != nil {
				return err
			}
			add(name+[]string{"", ", with rules"}[i], front)
		}
	}
	return nil
}

func (r *rig) scramSecret(ctx context.Context) (secret string, err error) {
	conn, err := pgx.Connect(ctx, r.server.URL(r.server.Addr, "postgres"))
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT rolpassword FROM pg_authid WHERE rolname = current_user").Scan(&secret)
	return secret, err
}

func (r *rig) load(ctx context.Context) error {
	if err := r.server.CreateDatabase(ctx, sharedDatabase); err != nil {
		return err
	}
	cmd := r.server.Command(ctx, r.server.Addr, sharedDatabase, "pgbench", "--initialize", "--quiet", "--scale="+strconv.Itoa(r.Scale))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("pgbench: %w\n%s", errors.Join(err, ctx.Err()), output)
	}
	if err := r.server.Exec(ctx, sharedDatabase, bulkTable); err != nil {
		return err
	}
	return r.server.Exec(ctx, sharedDatabase, "VACUUM")
}

// readScale is the part of the accounts that read-only work touches. A server
// process is slow until it has mapped their pages, which for all of them takes
// longer than a trial, and would favour whoever had the better start.
func (r *rig) readScale() int { return max(r.Scale/10, 1) }

// databaseFor gives a contender that locks rows a database of its own, because
// it keeps those locks between its turns.
func (r *rig) databaseFor(ctx context.Context, contender int, w *workload) (string, error) {
	if !w.locksRows {
		return sharedDatabase, nil
	}
	name := sharedDatabase + strconv.Itoa(contender)
	if contender == r.copies {
		r.copies++
		if err := r.server.Exec(ctx, "postgres", "CREATE DATABASE "+name+" TEMPLATE "+sharedDatabase); err != nil {
			return "", err
		}
	}
	return name, r.server.Exec(ctx, name, "VACUUM (TRUNCATE false)")
}

// describe writes what a reader needs in order to compare this run with another.
func (r *rig) describe(ctx context.Context, out io.Writer) error {
	bouncer, err := pgtest.FindProgram("pgbouncer")
	if err != nil {
		return err
	}
	for _, program := range []string{r.server.Program("postgres"), bouncer} {
		version, err := exec.CommandContext(ctx, program, "--version").Output()
		if err != nil {
			return fmt.Errorf("%s --version: %w", program, err)
		}
		firstLine, _, _ := strings.Cut(string(version), "\n")
		fmt.Fprintf(out, "%s; ", firstLine)
	}
	fmt.Fprintf(out, "%d processors; scale %d\nMedians of %d turns of %v. A ratio is the median of the rounds' ratios.\n",
		runtime.NumCPU(), r.Scale, r.Rounds, r.Duration)
	return nil
}

func (r *rig) stop() error {
	err := r.server.Stop() // first, so that pgmoat has no transaction to wait for
	for _, target := range r.targets {
		if target.front != nil {
			err = errors.Join(err, target.front.Stop())
		}
	}
	return err
}
