package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/pgtest"
)

const database = "bench"

// A target is a way to reach the server.
type target int

const (
	direct target = iota
	relay         // HAProxy in TCP mode, which only copies bytes
	pgbouncer
	pgmoat
	targetCount
)

func (t target) String() string { return [...]string{"direct", "bare relay", "PgBouncer", "pgmoat"}[t] }

// A rig is the server, with every target in front of it.
type rig struct {
	server  *pgtest.Server
	fronts  [targetCount]*pgtest.Front
	sslMode string
	scale   int
}

func startRig(ctx context.Context, options Options) (_ *rig, err error) {
	r := &rig{sslMode: "disable", scale: options.Scale}
	firewall := pgtest.FirewallOptions{Program: options.Program}
	if options.Policy != "" {
		firewall.Args = []string{"--policy", options.Policy}
	}
	var cert, key []byte
	if options.TLS {
		if cert, key, err = pgtest.SelfSigned(); err != nil {
			return nil, err
		}
		r.sslMode = "require"
		firewall.Files = map[string]string{"policy.yaml": "tls: {cert: tls.crt, key: tls.key}\n", "tls.crt": string(cert), "tls.key": string(key)}
	}

	r.server, err = pgtest.Start(ctx, pgtest.Options{TLSCert: cert, TLSKey: key, Settings: map[string]string{
		"shared_buffers":          "512MB",
		"max_connections":         "400",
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
		// A new server process is slow for its first second. Every target must pay that in each turn, or none.
		"server_lifetime": "0",
	}}
	if err := r.startFronts(ctx, bouncer, firewall); err != nil {
		return nil, errors.Join(err, r.stop())
	}
	if err := r.load(ctx); err != nil {
		return nil, errors.Join(err, r.stop())
	}
	return r, nil
}

func (r *rig) startFronts(ctx context.Context, bouncer pgtest.BouncerOptions, firewall pgtest.FirewallOptions) (err error) {
	if r.fronts[pgmoat], err = pgtest.StartFirewall(ctx, r.server.Addr, firewall); err != nil {
		return err
	}
	// Given the password in place of its secret, PgBouncer would hash it at every login.
	secret, err := r.scramSecret(ctx)
	if err != nil {
		return err
	}
	bouncer.Users = map[string]string{r.server.User: secret}
	if r.fronts[pgbouncer], err = r.server.StartPgBouncer(ctx, bouncer); err != nil {
		return err
	}
	r.fronts[relay], err = pgtest.StartHAProxy(ctx, r.server.Addr)
	return err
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
	if err := r.server.CreateDatabase(ctx, database); err != nil {
		return err
	}
	if _, err := r.pgbench(ctx, r.server.Addr, "", "--initialize", "--quiet", "--scale="+strconv.Itoa(r.scale)); err != nil {
		return err
	}
	return r.server.Exec(ctx, database, bulkTable)
}

func (r *rig) addr(t target) string {
	if t == direct {
		return r.server.Addr
	}
	return r.fronts[t].Addr
}

// describe writes what a reader needs in order to compare this run with another.
func (r *rig) describe(ctx context.Context, out io.Writer, options Options) error {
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
	fmt.Fprintf(out, "%d processors; scale %d; sslmode %s\nMedians of %d turns of %v. A ratio is the median of the rounds' ratios.\n",
		runtime.NumCPU(), r.scale, r.sslMode, options.Rounds, options.Duration)
	return nil
}

func (r *rig) stop() error {
	err := r.server.Stop() // first, so that pgmoat has no transaction to wait for
	for _, front := range r.fronts {
		if front != nil {
			err = errors.Join(err, front.Stop())
		}
	}
	return err
}
