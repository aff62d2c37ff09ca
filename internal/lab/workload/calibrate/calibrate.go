// Package calibrate times candidate queries on a database, to train a timing
// model. The entry point is [Run].
package calibrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/timing"
)

// Measured is a timed statement, as a line of a statement file.
type Measured struct {
	SQL  string          `json:"sql"`
	Plan json.RawMessage `json:"plan"`
	MS   float64         `json:"ms"`
}

// Options bound a run.
type Options struct {
	// Queries is how many to time.
	Queries int
	// Timeout bounds one query, and Duration, if not 0, all of them.
	Timeout, Duration time.Duration
	// Writes lets statements write. Each is rolled back.
	Writes   bool
	Progress func(done, total int)
}

// Tally counts the candidates that were left out.
type Tally struct{ Duplicate, Unsafe, Invalid, TooSlow int }

func (t Tally) String() string {
	return fmt.Sprintf("%d duplicates, %d not harmless, %d invalid, %d too slow", t.Duplicate, t.Unsafe, t.Invalid, t.TooSlow)
}

// Source gives the next candidate. It returns [ErrUnsafe] in place of one that must not run.
type Source func(context.Context) (string, error)

// The reasons for which a candidate is left out.
var (
	ErrUnsafe  = errors.New("not a harmless query")
	errInvalid = errors.New("the server rejects the query")
	errTooSlow = errors.New("the query is too slow")
)

const (
	// perShape is how many values of one shape are timed.
	perShape = 4
	// patience is how many candidates in a row may be left out before the source counts as dry.
	patience = 200
)

// Run times candidates until it has enough, its time is up, or the source runs
// dry. With an error it still returns what it has measured.
func Run(ctx context.Context, conn *pgx.Conn, next Source, options Options) (measured []Measured, tally Tally, err error) {
	start, seen, shapes := time.Now(), map[string]bool{}, map[string]int{}
	var text sqlsyntax.Text
	for misses := 0; len(measured) < options.Queries && misses < patience && (options.Duration == 0 || time.Since(start) < options.Duration); misses++ {
		sql, err := next(ctx)
		var m Measured
		if err == nil {
			if err = text.Lex([]byte(sql), sqltext.Dialect{}); err != nil {
				return measured, tally, err
			}
			shape := string(text.AppendShape(nil))
			spelling := shape + valuesOf(&text)
			if seen[spelling] || shapes[shape] >= perShape {
				tally.Duplicate++
				continue
			}
			seen[spelling] = true
			shapes[shape]++
			m, err = Measure(ctx, conn, sql, options)
		}
		switch {
		case errors.Is(err, ErrUnsafe):
			tally.Unsafe++
		case errors.Is(err, errInvalid):
			tally.Invalid++
		case errors.Is(err, errTooSlow):
			tally.TooSlow++
		case err != nil:
			return measured, tally, err
		default:
			if measured, misses = append(measured, m), -1; options.Progress != nil {
				options.Progress(len(measured), options.Queries)
			}
		}
	}
	return measured, tally, nil
}

func valuesOf(t *sqlsyntax.Text) string {
	var values []byte
	for _, token := range t.Tokens {
		if token.IsValue() {
			values = append(append(values, 0), t.Source(token)...)
		}
	}
	return string(values)
}

// LeftOut reports whether an error of [Measure] is the statement's own fault.
func LeftOut(err error) bool { return errors.Is(err, errInvalid) || errors.Is(err, errTooSlow) }

// Measure plans and times one statement, in a transaction that is rolled back.
func Measure(ctx context.Context, conn *pgx.Conn, sql string, options Options) (m Measured, err error) {
	// No server gets through more of the planner's cost than this in a millisecond.
	const fastest = 700
	begin := "BEGIN READ ONLY"
	if options.Writes {
		begin = "BEGIN"
	}
	if _, err := conn.Exec(ctx, fmt.Sprintf("%s; SET LOCAL statement_timeout = %d", begin, max(options.Timeout.Milliseconds(), 1))); err != nil {
		return m, err
	}
	defer func() {
		if _, rollbackErr := conn.Exec(ctx, "ROLLBACK"); rollbackErr != nil {
			err = rollbackErr
		}
	}()

	// The extended protocol refuses a second statement.
	explained := conn.PgConn().ExecParams(ctx, "EXPLAIN (ANALYZE false, FORMAT JSON) "+sql, nil, nil, nil, nil).Read()
	if explained.Err != nil {
		return m, classify(explained.Err)
	}
	var outputs []struct{ Plan json.RawMessage }
	if err := json.Unmarshal(explained.Rows[0][0], &outputs); err != nil || len(outputs) != 1 {
		return m, errInvalid
	}
	plan, err := timing.ParsePlan(outputs[0].Plan)
	if err != nil {
		return m, errInvalid
	}
	if plan.Cost() > fastest*timing.Milliseconds(options.Timeout) {
		return m, errTooSlow
	}
	took, err := Time(ctx, conn, sql)
	return Measured{sql, outputs[0].Plan, timing.Milliseconds(took.Round(time.Microsecond))}, classify(err)
}

// Time runs a statement, and discards its rows as they come.
func Time(ctx context.Context, conn *pgx.Conn, sql string) (time.Duration, error) {
	start := time.Now()
	_, err := conn.PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return time.Since(start), err
}

func classify(err error) error {
	const queryCanceled = "57014"
	switch failure, fromServer := errors.AsType[*pgconn.PgError](err); {
	case !fromServer:
		return err
	case failure.Code == queryCanceled:
		return errTooSlow
	}
	return errInvalid
}
