// Package querygen writes varied queries for a database from its schema and
// statistics. The entry point is [Generator.Template].
package querygen

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
)

// Generator is for one goroutine. The same tables and seed give the same queries.
type Generator struct {
	random *rand.Rand
	tables []*dbschema.Table
	links  map[*dbschema.Table][]link
}

// link is a foreign key, seen from either end.
type link struct {
	to           *dbschema.Table
	ours, theirs []string
}

// New returns a generator for the readable tables that have statistics.
func New(tables []*dbschema.Table, seed uint64) (*Generator, error) {
	g := &Generator{random: rand.New(rand.NewPCG(seed, 0)), links: map[*dbschema.Table][]link{}}
	byName := map[string]*dbschema.Table{}
	for _, table := range tables {
		if table.Readable && table.Rows > 0 && slices.ContainsFunc(table.Columns, usable) {
			g.tables, byName[table.Name] = append(g.tables, table), table
		}
	}
	if len(g.tables) == 0 {
		return nil, errors.New("no readable table has statistics: load some rows (timing fill), run ANALYZE, and grant SELECT to this role")
	}
	for _, table := range g.tables {
		for _, key := range table.ForeignKeys {
			if parent := byName[key.Parent]; parent != nil {
				g.links[table] = append(g.links[table], link{parent, key.Columns, key.References})
				g.links[parent] = append(g.links[parent], link{table, key.References, key.Columns})
			}
		}
	}
	return g, nil
}

// Template is a query with places for values.
type Template struct {
	// text has a NUL, which no name can hold, on either side of each value's number.
	text   string
	values []func() string
}

// SQL returns the query with fresh values.
func (t *Template) SQL() string {
	drawn := make([]string, len(t.values))
	for i, draw := range t.values {
		drawn[i] = draw()
	}
	parts := strings.Split(t.text, "\x00")
	for i := 1; i < len(parts); i += 2 {
		number, _ := strconv.Atoi(parts[i])
		parts[i] = drawn[number]
	}
	return strings.Join(parts, "")
}

// Template returns a new SELECT. The server may yet reject it.
func (g *Generator) Template() *Template { return g.write(pick(g.random, queries)) }

// WriteTemplate returns a new INSERT, UPDATE or DELETE.
func (g *Generator) WriteTemplate() *Template { return g.write(pick(g.random, writes)) }

func (g *Generator) write(form func(*writer) string) *Template {
	w := &writer{Generator: g}
	text := form(w)
	return &Template{text, w.values}
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// writer is the state of one template.
type writer struct {
	*Generator
	values  []func() string
	aliases int
}

// source is a table under an alias.
type source struct {
	*dbschema.Table
	alias string
}

// column is a column of a source.
type column struct {
	*dbschema.Column
	sql string
}

func (w *writer) chance(p float64) bool        { return w.random.Float64() < p }
func (w *writer) oneOf(texts ...string) string { return pick(w.random, texts) }

func (w *writer) value(draw func() string) string {
	w.values = append(w.values, draw)
	return fmt.Sprintf("\x00%d\x00", len(w.values)-1)
}

// amount is a value between two bounds, each order of magnitude as likely as another.
func (w *writer) amount(least, most float64) string {
	return w.value(func() string { return strconv.Itoa(int(least * math.Pow(most/least, w.random.Float64()))) })
}

func (w *writer) alias(table *dbschema.Table) source {
	w.aliases++
	return source{table, fmt.Sprintf("t%d", w.aliases)}
}

// table favours the large ones, where time is spent.
func (w *writer) table() source {
	a, b := pick(w.random, w.tables), pick(w.random, w.tables)
	if b.Rows > a.Rows {
		a = b
	}
	return w.alias(a)
}

func (s source) String() string { return s.Name + " " + s.alias }
func (c column) String() string { return c.sql }

// usable reports whether a column can be sorted, and has values to compare it with.
func usable(c *dbschema.Column) bool {
	return !c.Array && (strings.ContainsAny(c.Category, "NSDTEB") || c.Type == "uuid") && len(c.Histogram)+len(c.Common) > 0
}

func numeric(c *dbschema.Column) bool { return c.Category == "N" }
func textual(c *dbschema.Column) bool { return c.Category == "S" }
func indexed(c *dbschema.Column) bool { return c.Indexed }
func few(c *dbschema.Column) bool     { return c.Distinct > 0 && c.Distinct < 1000 }
func ordered(c *dbschema.Column) bool { return len(c.Histogram) > 0 && !textual(c) }
func anyColumn(*dbschema.Column) bool { return true }

// column picks a column of the wanted kind, or any other if there is none.
func (w *writer) column(wanted func(*dbschema.Column) bool, sources ...source) column {
	var all, fitting []column
	for _, s := range sources {
		for _, c := range s.Columns {
			if !usable(c) {
				continue
			}
			if all = append(all, column{c, s.alias + "." + c.Name}); wanted(c) {
				fitting = append(fitting, all[len(all)-1])
			}
		}
	}
	if len(fitting) > 0 {
		return pick(w.random, fitting)
	}
	return pick(w.random, all)
}

// neighbour returns a table that a foreign key joins to s, and the condition.
// Without one it joins the table to itself.
func (w *writer) neighbour(s source) (source, string) {
	name := w.column(indexed, s).Name
	l := link{s.Table, []string{name}, []string{name}}
	if links := w.links[s.Table]; len(links) > 0 {
		l = pick(w.random, links)
	}
	other := w.alias(l.to)
	var pairs []string
	for i := range l.ours {
		pairs = append(pairs, fmt.Sprintf("%s.%s = %s.%s", other.alias, l.theirs[i], s.alias, l.ours[i]))
	}
	return other, strings.Join(pairs, " AND ")
}

// from returns FROM and WHERE clauses with up to so many joins.
func (w *writer) from(joins int) (string, []source) {
	sources := []source{w.table()}
	clauses := []string{"FROM " + sources[0].String()}
	for range w.random.IntN(joins + 1) {
		other, on := w.neighbour(pick(w.random, sources))
		if !slices.ContainsFunc(sources, func(s source) bool { return s.Table == other.Table }) || w.chance(0.15) {
			sources = append(sources, other)
			clauses = append(clauses, fmt.Sprintf("%s %s ON %s", w.oneOf("JOIN", "JOIN", "JOIN", "LEFT JOIN"), other, on))
		}
	}
	var conditions []string
	for range pick(w.random, []int{0, 1, 1, 1, 1, 2, 2, 3}) {
		conditions = append(conditions, w.condition(sources...))
	}
	if len(conditions) > 0 {
		clauses = append(clauses, "WHERE "+strings.Join(conditions, " AND "))
	}
	return strings.Join(clauses, " "), sources
}
