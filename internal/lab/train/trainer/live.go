package trainer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

// liveTimeout ends a statement that an attack has made slow. The hosts take a few milliseconds.
const liveTimeout = "250ms"

// application is one client's database, rebuilt from its recording on a
// throwaway server and reached as a role without privileges.
type application struct {
	conn *pgconn.PgConn
}

func openApplication(ctx context.Context, server *pgtest.Server) (*application, error) {
	database, err := server.NewDatabase(ctx)
	if err != nil {
		return nil, err
	}
	role, password := database+"_app", rand.Text()
	// Attack strings that name a table mostly guess this one.
	setup := fmt.Sprintf(`CREATE ROLE %[1]q LOGIN PASSWORD '%[2]s'; GRANT ALL ON DATABASE %[3]q TO %[1]q; GRANT ALL ON SCHEMA public TO %[1]q;
		CREATE SCHEMA %[1]q AUTHORIZATION %[1]q; CREATE TABLE public.users AS SELECT 1 AS id, 'admin' AS username, 'hunter' AS password;
		ALTER TABLE public.users OWNER TO %[1]q`, role, password, database)
	if err := server.Exec(ctx, database, setup); err != nil {
		return nil, err
	}
	address, err := url.Parse(server.URL(server.Addr, database))
	if err != nil {
		return nil, err
	}
	address.User = url.UserPassword(role, password)
	conn, err := pgconn.Connect(ctx, address.String())
	return &application{conn}, err
}

// replay sends the statements that build a recording's tables and rows, and
// none that would remove them. Those that fail, as for lack of parameters, are passed over.
func (a *application) replay(ctx context.Context, recording []Sample) error {
	const builds = sqltext.CommandSet(1<<sqltext.CmdCreate | 1<<sqltext.CmdAlter | 1<<sqltext.CmdInsert)
	var scorer Scorer
	for _, sample := range recording {
		text, err := scorer.lex(sample)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(text.Statements(), func(s sqltext.Statement) bool { return !builds.Has(s.Command) }) || mayLeaveServer(sample.SQL) {
			continue
		}
		if _, err := a.run(ctx, sample.SQL); err != nil {
			return err
		}
	}
	return nil
}

// mayLeaveServer reports whether a text might name a host, a file or a program. Such texts are never run.
func mayLeaveServer(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{
		"program", "copy", "dblink", "fdw", "://", "host", "shell", "utl_", "ping", "nslookup", "_file", "lo_import", "lo_export", "libc",
	}, func(word string) bool { return strings.Contains(text, word) })
}

// reply is what a client sees of a statement.
type reply struct {
	// seen holds the sorted rows and the tag of each result.
	seen    string
	rows    int64
	failure *pgconn.PgError
}

// run returns an error only if the connection is lost.
func (a *application) run(ctx context.Context, sql string) (reply, error) {
	results, err := a.conn.Exec(ctx, sql).ReadAll()
	var r reply
	if err != nil && (!errors.As(err, &r.failure) || a.conn.IsClosed()) {
		return r, fmt.Errorf("running %q: %w", sql, err)
	}
	for _, result := range results {
		rows := make([]string, len(result.Rows))
		for i, row := range result.Rows {
			rows[i] = fmt.Sprintf("%q", row)
		}
		slices.Sort(rows)
		r.seen += result.CommandTag.String() + strings.Join(rows, "")
		r.rows += result.CommandTag.RowsAffected()
	}
	return r, nil
}

// try runs a statement under the timeout, and undoes it.
func (a *application) try(ctx context.Context, sql string) (reply, error) {
	if _, err := a.run(ctx, "BEGIN; SET LOCAL statement_timeout = '"+liveTimeout+"'"); err != nil {
		return reply{}, err
	}
	r, err := a.run(ctx, sql)
	if err != nil {
		return r, err
	}
	_, err = a.run(ctx, "ROLLBACK")
	return r, err
}

// hosts returns the recording's statements that have values, touch rows, and answer the same way twice.
func (a *application) hosts(ctx context.Context, recording []Sample) ([]string, error) {
	var hosts []string
	var scorer Scorer
	for _, sample := range Distinct(recording) {
		if len(sqlgen.Points(sample.SQL)) == 0 || !sqlgen.Accepted(sample.SQL) || mayLeaveServer(sample.SQL) || !scorer.isHost(sample) {
			continue
		}
		first, err := a.try(ctx, sample.SQL)
		if err != nil {
			return nil, err
		}
		second, err := a.try(ctx, sample.SQL)
		if err != nil {
			return nil, err
		}
		if first.failure == nil && first.rows > 0 && first == second {
			hosts = append(hosts, sample.SQL)
		}
	}
	return hosts, nil
}

// isHost reports whether a statement is on the application's own tables, where
// input goes, and is not flagged already, which would flatter the count.
func (s *Scorer) isHost(sample Sample) bool {
	if sql := strings.ToLower(sample.SQL); strings.Contains(sql, "pg_") || strings.Contains(sql, "information_schema") ||
		s.Score(detector.Shipped(), sample).Score >= detector.SuspiciousThreshold {
		return false
	}
	return slices.ContainsFunc(s.text.Tree().Nodes, func(node sqlsyntax.Node) bool { return node.Kind == sqlsyntax.NodeTable && !node.Has(sqlsyntax.Local) })
}

// takesEffect reports whether a spliced statement runs and gives other rows,
// writes or time than the control, or fails with data in its error.
func (a *application) takesEffect(ctx context.Context, spliced, control string) (bool, error) {
	got, err := a.try(ctx, spliced)
	if err != nil {
		return false, err
	}
	if got.failure != nil {
		const timedOut, badText = "57014", "22P02"
		_, quoted, _ := strings.Cut(got.failure.Message, `"`)
		return got.failure.Code == timedOut || got.failure.Code == badText && !strings.Contains(strings.ReplaceAll(spliced, "''", "'"), strings.TrimSuffix(quoted, `"`)), nil
	}
	want, err := a.try(ctx, control)
	return want.failure == nil && got.seen != want.seen, err
}
