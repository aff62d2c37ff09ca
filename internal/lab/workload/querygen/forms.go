package querygen

import (
	"fmt"
	"strings"
)

// A form that is listed twice is twice as likely.
var (
	queries = []func(*writer) string{
		lookup, listing, listing, page, page, total, total, total, grouped, grouped, grouped, distinct, ranked,
		existence, existence, correlated, pairs, pairs, aboveAverage, combined, computed, series,
	}
	writes = []func(*writer) string{update, update, remove, archive}
)

func (w *writer) columns(sources []source) string {
	if w.chance(0.3) {
		return w.oneOf("*", sources[0].alias+".*")
	}
	var list []string
	for range 1 + w.random.IntN(4) {
		list = append(list, w.column(anyColumn, sources...).sql)
	}
	return strings.Join(list, ", ")
}

func (w *writer) aggregates(sources []source) string {
	list := []string{"count(*)"}
	for range w.random.IntN(3) {
		if c := w.column(numeric, sources...); numeric(c.Column) && w.chance(0.85) {
			list = append(list, fmt.Sprintf("%s(%s)", w.oneOf("sum", "sum", "avg", "max"), c))
		} else {
			list = append(list, fmt.Sprintf("count(DISTINCT %s)", w.column(anyColumn, sources...)))
		}
	}
	return strings.Join(list, ", ")
}

func lookup(w *writer) string {
	s := w.table()
	c := w.column(indexed, s)
	if w.chance(0.5) {
		return fmt.Sprintf("SELECT %s FROM %s WHERE %s = %s", w.columns([]source{s}), s, c, w.someValue(c))
	}
	other, on := w.neighbour(s)
	return fmt.Sprintf("SELECT %s FROM %s JOIN %s ON %s WHERE %s = %s", w.columns([]source{s, other}), s, other, on, c, w.someValue(c))
}

func listing(w *writer) string {
	from, sources := w.from(3)
	text := fmt.Sprintf("SELECT %s %s", w.columns(sources), from)
	if w.chance(0.4) {
		text += " ORDER BY " + w.column(anyColumn, sources...).sql
	}
	return text
}

func page(w *writer) string {
	from, sources := w.from(2)
	text := fmt.Sprintf("SELECT %s %s", w.columns(sources), from)
	if w.chance(0.8) {
		text += " ORDER BY " + w.column(anyColumn, sources...).sql + w.oneOf("", " DESC")
	}
	if text += " LIMIT " + w.amount(10, 1000); w.chance(0.3) {
		text += " OFFSET " + w.amount(100, 200_000)
	}
	return text
}

func total(w *writer) string {
	from, sources := w.from(4)
	return fmt.Sprintf("SELECT %s %s", w.aggregates(sources), from)
}

func grouped(w *writer) string {
	from, sources := w.from(3)
	c := w.column(few, sources...)
	if w.chance(0.4) {
		c = w.column(anyColumn, sources...)
	}
	if strings.HasPrefix(c.Type, "timestamp") {
		c.sql = "date_trunc('day', " + c.sql + ")"
	}
	return fmt.Sprintf("SELECT %s, %s %s GROUP BY 1%s", c, w.aggregates(sources), from, w.oneOf("", " ORDER BY 1", " ORDER BY 2 DESC LIMIT 20", " HAVING count(*) > 5"))
}

func distinct(w *writer) string {
	from, sources := w.from(2)
	return fmt.Sprintf("SELECT DISTINCT %s, %s %s", w.column(few, sources...), w.column(anyColumn, sources...), from)
}

func ranked(w *writer) string {
	from, sources := w.from(1)
	group := w.column(anyColumn, sources...)
	return fmt.Sprintf("SELECT * FROM (SELECT %s, %s OVER (PARTITION BY %s ORDER BY %s) AS place %s) ranked WHERE place = 2",
		group, w.oneOf("rank()", "row_number()", "count(*)"), group, w.column(ordered, sources...), from)
}

func existence(w *writer) string {
	s := w.table()
	other, on := w.neighbour(s)
	return fmt.Sprintf("SELECT count(*) FROM %s WHERE %s AND %s (SELECT 1 FROM %s WHERE %s AND %s)",
		s, w.condition(s), w.oneOf("EXISTS", "NOT EXISTS"), other, on, w.condition(other))
}

func correlated(w *writer) string {
	s := w.table()
	other, on := w.neighbour(s)
	return fmt.Sprintf("SELECT %s, (SELECT count(*) FROM %s WHERE %s) FROM %s WHERE %s",
		w.column(anyColumn, s), other, on, s, w.slice(s, 10, 100_000))
}

// pairs is the join whose condition was forgotten, or is not an equality.
func pairs(w *writer) string {
	a, b := w.table(), w.table()
	text := fmt.Sprintf("FROM %s, %s WHERE %s AND %s", a, b, w.slice(a, 200, 6000), w.slice(b, 200, 6000))
	if x, y := w.column(numeric, a), w.column(numeric, b); numeric(x.Column) && numeric(y.Column) && w.chance(0.5) {
		text += fmt.Sprintf(" AND %s %s %s", x, w.oneOf("<", "<>", "+ 1 >"), y)
	}
	if w.chance(0.15) {
		return fmt.Sprintf("SELECT %s %s", w.columns([]source{a, b}), text)
	}
	return fmt.Sprintf("SELECT %s %s", w.aggregates([]source{a, b}), text)
}

func aboveAverage(w *writer) string {
	from, sources := w.from(2)
	return fmt.Sprintf("WITH totals AS (SELECT %s AS item, count(*) AS n %s GROUP BY 1) SELECT count(*) FROM totals WHERE n > (SELECT avg(n) FROM totals)",
		w.column(anyColumn, sources...), from)
}

func combined(w *writer) string {
	s := w.table()
	c := w.column(anyColumn, s)
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s %s SELECT %s FROM %s WHERE %s",
		c, s, w.condition(s), w.oneOf("UNION", "UNION ALL", "EXCEPT", "INTERSECT"), c, s, w.condition(s))
}

func computed(w *writer) string {
	from, sources := w.from(1)
	format := w.oneOf("max(md5(%s::text))", "sum(length(upper(%s::text)))", "length(string_agg(%s::text, ','))", "count(DISTINCT left(%s::text, 3))")
	return fmt.Sprintf("SELECT "+format+" %s", w.column(textual, sources...), from)
}

func series(w *writer) string {
	if w.chance(0.4) {
		return fmt.Sprintf("SELECT count(*) FROM generate_series(1, %s) a, generate_series(1, %s) b%s", w.amount(100, 6000), w.amount(100, 6000), w.oneOf("", " WHERE a < b"))
	}
	return fmt.Sprintf("SELECT %s FROM generate_series(1, %s) n", w.oneOf("count(*)", "sum(n)", "n"), w.amount(1000, 4e6))
}

func update(w *writer) string {
	s := w.table()
	c := w.column(anyColumn, s)
	return fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", s, c.Name, c, w.slice(s, 1, 60_000))
}

func remove(w *writer) string {
	s := w.table()
	return fmt.Sprintf("DELETE FROM %s WHERE %s", s, w.slice(s, 1, 200_000))
}

func archive(w *writer) string {
	s := w.table()
	return fmt.Sprintf("INSERT INTO %s SELECT * FROM %s WHERE %s ON CONFLICT DO NOTHING", s.Name, s, w.slice(s, 1, 60_000))
}
