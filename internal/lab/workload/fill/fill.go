// Package fill generates rows for any schema. Each value is a function of its
// table, column and row number, so a foreign key finds its parent's values
// without holding any rows. The entry point is [NewPlan].
package fill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
)

// Options say what to generate. Tables and columns may be named with or without what holds them.
type Options struct {
	Schemas []string
	// Rows is the number for each table that TableRows does not name. A table with 0 is left alone.
	Rows      int
	TableRows map[string]int
	// Values lists, for a column, all that it may hold.
	Values map[string][]string
	// Append allows tables that hold data.
	Append bool
	Seed   uint64
}

// Plan knows every row to be generated.
type Plan struct {
	seed   uint64
	tables []*table
	byName map[string]*table
}

type table struct {
	*dbschema.Table
	rows, wanted int
	// held is how many rows it has already.
	held        int
	columns     []*column
	foreignKeys []*foreignKey
	// distinct holds groups of choices whose combination differs in each row.
	distinct [][]*choice
	// unfillable is why no row can be made.
	unfillable error
}

// choice picks, for each row, one of a column's listed values or one of a parent's rows.
type choice struct {
	salt uint64
	size func() int
	// group is set if the choice is part of a unique key.
	group []*choice
}

type foreignKey struct {
	*dbschema.ForeignKey
	choice
	// parent is nil if it is not being filled. existing then holds a sample of its keys.
	parent   *table
	existing [][]string
	optional bool
	// shared indexes the parent's rows by the columns that an earlier key has decided.
	shared map[string][]int
}

// NewPlan reads the schema, and refuses what cannot be filled.
func NewPlan(ctx context.Context, conn *pgx.Conn, options Options) (*Plan, error) {
	tables, err := dbschema.Read(ctx, conn, options.Schemas)
	if err != nil {
		return nil, err
	}
	p := &Plan{seed: options.Seed, byName: map[string]*table{}}
	unused := map[string]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(options.TableRows)), slices.Collect(maps.Keys(options.Values))) {
		unused[name] = true
	}
	for _, source := range tables {
		t := &table{Table: source, wanted: lookUp(options.TableRows, unused, options.Rows, source.Name, source.Bare)}
		for _, c := range source.Columns {
			listed := lookUp(options.Values, unused, nil, t.Name+"."+c.Name, t.Bare+"."+c.Bare, c.Bare)
			t.columns = append(t.columns, newColumn(t, c, listed, p.seed))
		}
		if t.rows = t.wanted; t.rows > 0 {
			p.tables, p.byName[t.Name] = append(p.tables, t), t
		}
	}
	if len(unused) > 0 {
		return nil, fmt.Errorf("no table or column is named %q: check the spelling and --schema", slices.Sorted(maps.Keys(unused)))
	}
	for _, t := range p.tables {
		if err := p.survey(ctx, conn, t, options.Append); err != nil {
			return nil, err
		}
	}
	for _, t := range p.tables {
		if t.keepUnique(); t.unfillable != nil {
			return nil, t.unfillable
		}
	}
	// A table that is cut short may cut short its children.
	for changed := true; changed; {
		changed = false
		for _, t := range p.tables {
			if room := t.room(); room < t.rows {
				t.rows, changed = room, true
			}
		}
	}
	return p, nil
}

// lookUp returns the entry under the first name that has one.
func lookUp[T any](entries map[string]T, unused map[string]bool, fallback T, names ...string) T {
	for _, name := range slices.Backward(names) {
		if entry, found := entries[name]; found {
			delete(unused, name)
			fallback = entry
		}
	}
	return fallback
}

// survey reads what a table and its parents hold already.
func (p *Plan) survey(ctx context.Context, conn *pgx.Conn, t *table, mayAppend bool) error {
	if !mayAppend {
		var holds bool
		if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+t.Name+")").Scan(&holds); err != nil {
			return err
		}
		if holds {
			return fmt.Errorf("table %s holds data: pass --append to add to it, or --table %s=0 to leave it alone", t.Name, t.Bare)
		}
	} else if err := t.startAfterExisting(ctx, conn); err != nil {
		return err
	}
	for i, source := range t.ForeignKeys {
		key := &foreignKey{ForeignKey: source, parent: p.byName[source.Parent], optional: true}
		key.salt = mix(p.seed, hash(t.Name), uint64(i))
		key.size = func() int { return len(key.existing) }
		if key.parent != nil {
			key.size = func() int { return key.parent.rows }
			for _, name := range key.References {
				key.parent.column(name).required = true
			}
		} else if err := key.sampleParent(ctx, conn); err != nil {
			return err
		}
		for _, name := range key.Columns {
			c := t.column(name)
			if key.optional = key.optional && !c.NotNull; c.key == nil && !c.given {
				c.key = key
			}
		}
		if key.size() == 0 && !key.optional {
			return fmt.Errorf("table %s refers to %s, which is empty: fill that too", t.Name, key.Parent)
		}
		t.foreignKeys = append(t.foreignKeys, key)
	}
	return nil
}

func (t *table) startAfterExisting(ctx context.Context, conn *pgx.Conn) error {
	if err := conn.QueryRow(ctx, "SELECT count(*) FROM "+t.Name).Scan(&t.held); err != nil {
		return err
	}
	for _, c := range t.columns {
		if !c.Array && c.scale.largest != "" && slices.ContainsFunc(t.Uniques, func(names []string) bool { return slices.Contains(names, c.Name) }) {
			query := fmt.Sprintf("SELECT coalesce("+c.scale.largest+", 0)::float8 FROM %s", c.Name, t.Name)
			if err := conn.QueryRow(ctx, query).Scan(&c.largestHeld); err != nil {
				return err
			}
		}
	}
	return nil
}

func (key *foreignKey) sampleParent(ctx context.Context, conn *pgx.Conn) (err error) {
	const enough = 1_000_000
	rows, _ := conn.Query(ctx, fmt.Sprintf("SELECT ARRAY[%s::text] FROM %s WHERE (%s) IS NOT NULL ORDER BY %[3]s LIMIT %[4]d",
		strings.Join(key.References, "::text, "), key.Parent, strings.Join(key.References, ", "), enough))
	key.existing, err = pgx.CollectRows(rows, pgx.RowTo[[]string])
	return err
}

func (t *table) column(name string) *column {
	return t.columns[slices.IndexFunc(t.columns, func(c *column) bool { return c.Name == name })]
}

// Count is how many rows a table gets.
type Count struct {
	Table string
	// Rows is less than Wanted where a unique key leaves no room for more.
	Rows, Wanted int
}

// Counts lists the tables to be filled.
func (p *Plan) Counts() (counts []Count) {
	for _, t := range p.tables {
		counts = append(counts, Count{t.Name, t.rows, t.wanted})
	}
	return counts
}
