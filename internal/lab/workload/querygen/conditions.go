package querygen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func (c column) literal(value string) string {
	if number, err := strconv.ParseFloat(value, 64); numeric(c.Column) && err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}

func (w *writer) someValue(c column) string {
	values := slices.Concat(c.Common, c.Histogram)
	return w.value(func() string { return c.literal(pick(w.random, values)) })
}

// at returns the value below which lies about that share of a column.
func (c column) at(share float64) string {
	if len(c.Histogram) < 2 {
		values := slices.Concat(c.Common, c.Histogram)
		return c.literal(values[int(share*float64(len(values)-1))])
	}
	place := share * float64(len(c.Histogram)-1)
	i := min(int(place), len(c.Histogram)-2)
	low, lowErr := strconv.ParseInt(c.Histogram[i], 10, 64)
	high, highErr := strconv.ParseInt(c.Histogram[i+1], 10, 64)
	if numeric(c.Column) && lowErr == nil && highErr == nil {
		return strconv.FormatInt(low+int64((place-float64(i))*(float64(high)-float64(low))), 10)
	}
	return c.literal(c.Histogram[int(math.Round(place))])
}

// share draws a part of a table, from the least to the most.
func (w *writer) share(least, most float64) float64 {
	return least * math.Pow(most/least, w.random.Float64())
}

// slice is a condition that keeps about so many rows of a table.
func (w *writer) slice(s source, least, most float64) string {
	c := w.column(ordered, s)
	return c.sql + " <= " + w.value(func() string { return c.at(min(w.share(least, most)/s.Rows, 1)) })
}

// fragment returns a few letters out of a column's values, between two wildcards.
func (w *writer) fragment(c column, before, after string) string {
	values := slices.Concat(c.Common, c.Histogram)
	return w.value(func() string {
		words := strings.FieldsFunc(pick(w.random, values), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		letters := []rune(append(words, "a")[0])
		return "'" + before + string(letters[:min(len(letters), 2+w.random.IntN(3))]) + after + "'"
	})
}

func (w *writer) condition(sources ...source) string {
	switch draw := w.random.IntN(20); {
	case draw < 4:
		c := w.column(ordered, sources...)
		return c.sql + " < " + w.value(func() string { return c.at(w.share(0.003, 1)) })
	case draw < 7:
		c := w.column(ordered, sources...)
		return c.sql + " >= " + w.value(func() string { return c.at(1 - w.share(0.01, 1)) })
	case draw < 9:
		c := w.column(ordered, sources...)
		return c.sql + " BETWEEN " + w.value(func() string {
			size := w.share(0.003, 0.8)
			start := w.random.Float64() * (1 - size)
			return c.at(start) + " AND " + c.at(start+size)
		})
	case draw < 11:
		c := w.column(indexed, sources...)
		return c.sql + " = " + w.someValue(c)
	case draw < 14:
		c := w.column(few, sources...)
		return c.sql + w.oneOf(" = ", " = ", " <> ") + w.someValue(c)
	case draw < 15:
		c := w.column(anyColumn, sources...)
		return fmt.Sprintf("%s IN (%s, %s, %s)", c, w.someValue(c), w.someValue(c), w.someValue(c))
	case draw < 16:
		return fmt.Sprintf("(%s OR %s)", w.condition(sources...), w.condition(sources...))
	}
	c := w.column(textual, sources...)
	if !textual(c.Column) {
		c.sql += "::text"
	}
	switch w.random.IntN(5) {
	case 0:
		return c.sql + " LIKE " + w.fragment(c, "", "%")
	case 1:
		return c.sql + " LIKE " + w.fragment(c, "%", "%")
	case 2:
		return c.sql + " ILIKE " + w.fragment(c, "%", "%")
	case 3:
		return "lower(" + c.sql + ") LIKE " + w.fragment(c, "", "%")
	}
	return c.sql + " ~ " + w.fragment(c, "", ".*[a-f]")
}
