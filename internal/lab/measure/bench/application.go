package bench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

// The work in this file is what applications send, and pgbench does not.

// realisticPolicy has a rule of each kind that costs something, and they cover every role.
const realisticPolicy = `rules:
  - {name: slow-reports, when: {min_predicted_time: 2s}, action: throttle, concurrency: 2, timeout: 5m}
  - {name: no-blind-writes, when: {statement: [update, delete], missing_where: true}, action: block}
  - {name: no-secrets, when: {table: [secrets]}, action: block}
`

const pipelineSetup = `CREATE TEMP TABLE lines (account int, line int, note text) ON COMMIT DELETE ROWS`

func number(n int) []byte { return strconv.AppendInt(nil, int64(n), 10) }

func pipeline(ctx context.Context, conn *pgconn.PgConn, account int) error {
	var batch pgconn.Batch
	for line := range 200 {
		batch.ExecPrepared(preparedName, [][]byte{number(account), number(line), []byte("a short note")}, nil, nil)
	}
	return conn.ExecBatch(ctx, &batch).Close()
}

// ormSelect is 3 kB of quoted and aliased columns.
var ormSelect = func() string {
	var columns []string
	for i := range 52 {
		column := []string{"aid", "bid", "abalance", "filler"}[i%4]
		columns = append(columns, fmt.Sprintf(`"pgbench_accounts"."%s" AS "Account_%s_%c%c"`, column, column, 'g'+i/10, 'g'+i%10))
	}
	return "SELECT " + strings.Join(columns, ", ") + ` FROM "public"."pgbench_accounts" WHERE "pgbench_accounts"."aid" = $1 LIMIT 21`
}()

func orm(ctx context.Context, conn *pgconn.PgConn, account int) error {
	_, err := conn.ExecParams(ctx, ormSelect, [][]byte{number(account)}, nil, nil, nil).Close()
	return err
}

func inList(ctx context.Context, conn *pgconn.PgConn, account int) error {
	sql := []byte("SELECT count(*) FROM pgbench_branches WHERE bid IN (0")
	for i := range 2000 {
		sql = strconv.AppendInt(append(sql, ", "...), int64(account+i), 10)
	}
	return conn.Exec(ctx, string(sql)+")").Close()
}

func shortRange(ctx context.Context, conn *pgconn.PgConn, account int) error {
	_, err := conn.ExecPrepared(ctx, preparedName, [][]byte{number(account), number(account + account%20)}, nil, nil).Close()
	return err
}

// checkout sends BEGIN in one batch with the first statement, as JDBC does.
func checkout(ctx context.Context, conn *pgconn.PgConn, account int) error {
	var first pgconn.Batch
	values := [][]byte{number(account)}
	first.ExecParams("BEGIN", nil, nil, nil, nil)
	first.ExecParams("SELECT abalance FROM pgbench_accounts WHERE aid = $1", values, nil, nil, nil)
	err := conn.ExecBatch(ctx, &first).Close()
	for _, sql := range []string{"INSERT INTO lines VALUES ($1, 1, 'one')", "UPDATE lines SET note = 'paid' WHERE account = $1"} {
		_, failure := conn.ExecParams(ctx, sql, values, nil, nil, nil).Close()
		err = errors.Join(err, failure)
	}
	return errors.Join(err, conn.Exec(ctx, "COMMIT").Close())
}

// A recordedQuery is sent with NULL for each parameter.
type recordedQuery struct {
	sql    string
	values [][]byte
}

var (
	parameter = regexp.MustCompile(`\$\d+`)
	// lasting finds the functions that wait, or change something.
	lasting = regexp.MustCompile(`(?i)advisory|set_config|pg_sleep|lo_|lowrite|_backend\(`)
)

// readRecorded keeps the recordings' queries that work without their programs' tables.
func (r *rig) readRecorded(ctx context.Context) (queries []recordedQuery, err error) {
	conn, err := pgconn.Connect(ctx, r.server.URL(r.targets[pgmoat].addr, sharedDatabase)+"&default_transaction_read_only=on&statement_timeout=1000")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	paths, _ := filepath.Glob(filepath.Join(r.Recordings, "*.jsonl*")) // which fails only for a bad pattern
	seen := map[string]bool{}
	for _, path := range paths {
		file, err := stmtfile.Open(path, stmtfile.Options{})
		if err != nil {
			return nil, err
		}
		for record, err := range file.Records() {
			if err != nil {
				return nil, errors.Join(err, file.Close())
			}
			sql := string(record.SQL)
			if seen[sql] || !strings.HasPrefix(strings.ToUpper(sql), "SELECT") || lasting.MatchString(sql) {
				continue
			}
			q := recordedQuery{sql, make([][]byte, len(slices.Compact(slices.Sorted(slices.Values(parameter.FindAllString(sql, -1))))))}
			if seen[sql] = true; q.send(ctx, conn) == nil {
				queries = append(queries, q)
			}
		}
		_ = file.Close() // it was only read
	}
	if len(queries) == 0 {
		return nil, fmt.Errorf("%s holds no recording with a query that works: give --recordings", r.Recordings)
	}
	return queries, nil
}

func (q recordedQuery) send(ctx context.Context, conn *pgconn.PgConn) error {
	_, err := conn.ExecParams(ctx, q.sql, q.values, nil, nil, nil).Close()
	return err
}
