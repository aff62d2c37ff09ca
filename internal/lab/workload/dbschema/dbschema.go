// Package dbschema reads a database's tables, keys and statistics from its
// catalog. The entry point is [Read].
package dbschema

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Table is an ordinary or partitioned table. Its partitions are part of it.
type Table struct {
	// Name is qualified and quoted as SQL needs it, and Bare is the name alone.
	Name, Bare string
	// Rows is the planner's estimate.
	Rows     float64
	Readable bool
	Columns  []*Column
	// Uniques holds the columns of each unique index and exclusion constraint.
	Uniques     [][]string
	ForeignKeys []*ForeignKey
	// Checks holds the conditions of CHECK constraints, and Partitions that of each leaf partition.
	Checks, Partitions []string
}

// Column is a column that has not been dropped.
type Column struct {
	// Name is quoted as SQL needs it, here and in keys.
	Name, Bare string
	// Declared is the type as SQL spells it. Type is its name in pg_type, past any domain and array.
	Declared, Type string
	// Category is pg_type.typcategory of Type, and Modifier its typmod.
	Category                       string
	Modifier                       int
	Array, NotNull                 bool
	Generated, HasDefault, Indexed bool
	Sequence                       string
	Labels                         []string
	// Checks holds the conditions of its domains, about VALUE.
	Checks []string
	// Histogram and Common are values from pg_stats. Distinct is n_distinct.
	Histogram, Common []string
	Distinct          float64
}

// ForeignKey says that Columns hold the References of a row of Parent.
type ForeignKey struct {
	Columns, References []string
	Parent              string
}

// Column returns the column with that quoted name, or nil.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

//go:embed tables.sql
var tablesQuery string

// Read returns the tables of the named schemas, or of all but the system's, in order of name.
func Read(ctx context.Context, conn *pgx.Conn, schemas []string) ([]*Table, error) {
	rows, _ := conn.Query(ctx, tablesQuery, schemas)
	tables, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Table, error) {
		table := &Table{}
		return table, row.Scan(table)
	})
	if err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	if len(tables) == 0 {
		return nil, fmt.Errorf("database %q has no tables there: check the URL and --schema", conn.Config().Database)
	}
	return tables, nil
}

// Connect opens a session in which text is read and written as the generators expect.
func Connect(ctx context.Context, url string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// pgx's message quotes the URL.
		return nil, errors.New("--url must be a connection URL, such as postgres://user@127.0.0.1/shop")
	}
	config.RuntimeParams["application_name"] = "pgmoat-lab"
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, "SET standard_conforming_strings = on; SET client_encoding = UTF8; SET datestyle = ISO; SET timezone = UTC"); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}
