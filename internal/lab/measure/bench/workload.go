package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	bulkRows  = 20000
	bulkTable = "CREATE TABLE bulk AS SELECT * FROM pgbench_accounts WHERE aid <= 20000"

	accountsPerScale = 100000
	slowTurns        = 4
	preparedName     = "work"
)

// A workload is run by pgbench, or by our own driver where pgbench cannot:
// it has no COPY, and stops at an error.
type workload struct {
	name, about string
	locksRows   bool
	// slow work gets turns of slowTurns times the length, to finish enough transactions.
	slow bool
	// hostile work is compared with known-shapes.
	hostile bool

	pgbenchArgs   []string
	pgbenchScript string

	// setup is run, and prepared is prepared, once on each connection.
	setup, prepared string
	// replays is set if the recordings give the statements.
	replays  bool
	transact transactor
}

type transactor func(ctx context.Context, conn *pgconn.PgConn, account int) error

var workloads = []workload{
	{name: "select", about: "pgbench's select-only", pgbenchArgs: []string{"--select-only"}},
	{name: "tpcb", about: "pgbench's TPC-B-like transaction", locksRows: true, pgbenchArgs: []string{"--builtin=tpcb-like"}},
	{name: "connect", about: "select-only, with a new connection for each transaction", slow: true, pgbenchArgs: []string{"--select-only", "--connect"}},
	{name: "rows", about: "a result of 20,000 rows", slow: true, pgbenchArgs: []string{"--file=-"}, pgbenchScript: "SELECT * FROM bulk;\n"},
	{name: "copy-out", about: "COPY of 20,000 rows to the client", slow: true, transact: copyOut},
	{name: "copy-in", about: "COPY of 20,000 rows to the server", slow: true, transact: copyIn, setup: "CREATE TEMP TABLE sink (LIKE bulk) ON COMMIT DELETE ROWS"},
	{name: "pipeline", about: "200 prepared INSERTs in one batch", transact: pipeline, setup: pipelineSetup, prepared: "INSERT INTO lines VALUES ($1, $2, $3)"},
	{name: "orm", about: "an ORM's SELECT of 3 kB", transact: orm},
	{name: "in-list", about: "an IN list of 2,000 numbers", transact: inList},
	{name: "range", about: "a prepared range of up to 20 rows", transact: shortRange, prepared: "SELECT aid, abalance FROM pgbench_accounts WHERE aid BETWEEN $1 AND $2"},
	{name: "transaction", about: "a read and two writes between BEGIN and COMMIT", transact: checkout, setup: pipelineSetup},
	{name: "recorded", about: "the recorded clients' queries that need none of their tables", replays: true},
	{name: "known-shapes", about: "select-only from our own driver, to compare the next two with", transact: knownShape},
	{name: "new-shapes", about: "the same, but no two statements have one shape", hostile: true, transact: newShape},
	{name: "half-blocked", about: "the same, but half of the statements are injections", hostile: true, transact: halfBlocked},
}

func (w *workload) driven() bool { return w.transact != nil || w.replays }

func workloadNamed(name string) *workload {
	if i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name }); i >= 0 {
		return &workloads[i]
	}
	return nil
}

// WorkloadHelp lists the workloads, one a line.
func WorkloadHelp() string {
	var help strings.Builder
	for _, w := range workloads {
		fmt.Fprintf(&help, "  %-14s%s\n", w.name, w.about)
	}
	return help.String()
}

func copyOut(ctx context.Context, conn *pgconn.PgConn, _ int) error {
	_, err := conn.CopyTo(ctx, io.Discard, "COPY bulk TO STDOUT")
	return err
}

var bulkText = strings.Repeat("12345\t1\t0\t"+strings.Repeat(" ", 84)+"\n", bulkRows)

func copyIn(ctx context.Context, conn *pgconn.PgConn, _ int) error {
	_, err := conn.CopyFrom(ctx, strings.NewReader(bulkText), "COPY sink FROM STDIN")
	return err
}

func selectBalance(ctx context.Context, conn *pgconn.PgConn, alias string, account int, more string) error {
	return conn.Exec(ctx, fmt.Sprintf("SELECT abalance AS %s FROM pgbench_accounts WHERE aid = %d%s LIMIT 1", alias, account, more)).Close()
}

func knownShape(ctx context.Context, conn *pgconn.PgConn, account int) error {
	return selectBalance(ctx, conn, "final_balance", account, "")
}

// newShape's alias has no digits, which could make it count as a generated name.
func newShape(ctx context.Context, conn *pgconn.PgConn, account int) error {
	var alias [13]byte
	for i := range alias {
		alias[i] = 'g' + byte(rand.IntN(20))
	}
	return selectBalance(ctx, conn, string(alias[:]), account, "")
}

func halfBlocked(ctx context.Context, conn *pgconn.PgConn, account int) error {
	if account%2 == 0 {
		return knownShape(ctx, conn, account)
	}
	err := selectBalance(ctx, conn, "final_balance", account, " OR '1'='1'")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "42501" {
		return nil
	}
	return err
}
