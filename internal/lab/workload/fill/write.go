package fill

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// step is a statement and, if it is a COPY, the table whose rows follow.
type step struct {
	sql  string
	rows *table
}

// groups orders the tables so that parents come first. Those that refer to each
// other share a group (Tarjan's algorithm).
func (p *Plan) groups() (groups [][]*table) {
	var stack []*table
	place, done := map[*table]int{}, map[*table]bool{}
	var visit func(*table) int
	visit = func(t *table) int {
		if at, seen := place[t]; seen {
			return at
		}
		place[t], stack = len(stack), append(stack, t)
		earliest := place[t]
		for _, key := range t.foreignKeys {
			if key.parent != nil && !done[key.parent] {
				earliest = min(earliest, visit(key.parent))
			}
		}
		if earliest == place[t] {
			groups, stack = append(groups, slices.Clone(stack[earliest:])), stack[:earliest]
			for _, member := range groups[len(groups)-1] {
				done[member] = true
			}
		}
		return earliest
	}
	for _, t := range p.tables {
		visit(t)
	}
	return groups
}

func (t *table) written() (columns []*column, names string) {
	var list []string
	for _, c := range t.columns {
		if c.writable() {
			columns, list = append(columns, c), append(list, c.Name)
		}
	}
	return columns, strings.Join(list, ", ")
}

func (p *Plan) steps() []step {
	steps := []step{{sql: "SET client_encoding = UTF8"}, {sql: "BEGIN"}, {sql: "SET LOCAL timezone = UTC"}}
	for _, group := range p.groups() {
		var inserts []string
		for _, t := range group {
			switch _, names := t.written(); {
			case names == "":
				steps = append(steps, step{sql: fmt.Sprintf("INSERT INTO %s SELECT FROM generate_series(1, %d)", t.Name, t.rows)})
			case len(group) == 1:
				steps = append(steps, step{fmt.Sprintf("COPY %s (%s) FROM STDIN", t.Name, names), t})
			default:
				// Foreign keys are checked when a statement ends, so one statement fills the whole circle.
				staged := fmt.Sprintf("pgmoat_fill_%d", len(steps))
				steps = append(steps,
					step{sql: fmt.Sprintf("CREATE TEMPORARY TABLE %s ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA", staged, names, t.Name)},
					step{"COPY " + staged + " FROM STDIN", t})
				inserts = append(inserts, fmt.Sprintf("from_%s AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE TABLE %[1]s)", staged, t.Name, names))
			}
		}
		if len(inserts) > 0 {
			steps = append(steps, step{sql: "WITH " + strings.Join(inserts, ", ") + " SELECT"})
		}
	}
	for _, t := range p.tables {
		for _, c := range t.columns {
			if c.Sequence != "" && c.Category == "N" {
				steps = append(steps, step{sql: fmt.Sprintf("SELECT setval('%s', max(%s)::bigint) FROM %s HAVING max(%[2]s) >= nextval('%[1]s')",
					strings.ReplaceAll(c.Sequence, "'", "''"), c.Name, t.Name)})
			}
		}
		steps = append(steps, step{sql: "ANALYZE " + t.Name})
	}
	return append(steps, step{sql: "COMMIT"})
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// progress counts rows over all the tables.
type progress struct {
	done, total int
	report      func(done, total int)
}

func (p *Plan) newProgress(report func(done, total int)) *progress {
	counter := &progress{report: report}
	for _, t := range p.tables {
		counter.total += t.rows
	}
	return counter
}

// writeRows writes COPY's text format.
func (t *table) writeRows(ctx context.Context, w io.Writer, counter *progress) error {
	columns, _ := t.written()
	out := bufio.NewWriterSize(w, 64<<10)
	for row := range t.rows {
		var line []byte
		for _, c := range columns {
			if value, null := t.value(c, row, 0); null {
				line = append(line, "\\N\t"...)
			} else {
				line = append(append(line, copyEscapes.Replace(value)...), '\t')
			}
		}
		line[len(line)-1] = '\n'
		if _, err := out.Write(line); err != nil {
			return err
		}
		if counter.done++; counter.done%1024 == 0 || counter.done == counter.total {
			if counter.report(counter.done, counter.total); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return out.Flush()
}

// Write writes a script for psql, which loads all the rows or none.
func (p *Plan) Write(ctx context.Context, w io.Writer, report func(done, total int)) error {
	counter := p.newProgress(report)
	for _, s := range p.steps() {
		_, err := fmt.Fprintf(w, "%s;\n", s.sql)
		if err == nil && s.rows != nil {
			if err = s.rows.writeRows(ctx, w, counter); err == nil {
				_, err = fmt.Fprintln(w, `\.`)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Load copies all the rows into the database, or none.
func (p *Plan) Load(ctx context.Context, conn *pgx.Conn, report func(done, total int)) error {
	counter := p.newProgress(report)
	for _, s := range p.steps() {
		var err error
		if s.rows == nil {
			_, err = conn.PgConn().Exec(ctx, s.sql).ReadAll()
		} else {
			reader, writer := io.Pipe()
			go func() { writer.CloseWithError(s.rows.writeRows(ctx, writer, counter)) }()
			_, err = conn.PgConn().CopyFrom(ctx, reader, s.sql)
			reader.Close()
		}
		if err != nil {
			_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, the connection is gone, which does the same
			if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer && strings.HasPrefix(failure.Code, "2") {
				return fmt.Errorf("nothing was loaded: %w: list values that meet it with --values TABLE.COLUMN=A,B", err)
			}
			return fmt.Errorf("nothing was loaded: %w", err)
		}
	}
	return nil
}
