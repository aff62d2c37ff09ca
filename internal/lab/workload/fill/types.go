package fill

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
)

// scale lays a type's values along a line, so that they can be drawn, counted and bounded alike.
type scale struct {
	// low to high are the usual values, and most the largest that the type holds.
	low, high, most, step float64
	// format is nil for a type that is unknown here.
	format func(at float64, salt uint64) string
	// largest is SQL for the position of a column's largest value, if it has one.
	largest string
}

const (
	day = 24 * 60 * 60
	// From 2020 to 2026, in seconds since 1970.
	recentFrom, recentTo, farFuture = 1577836800, 1767225600, 2e11
	// header is what the server adds to a length in a typmod.
	header = 4
)

func decimals(digits int) func(float64, uint64) string {
	return func(at float64, _ uint64) string { return strconv.FormatFloat(at, 'f', digits, 64) }
}

func moments(layout string, step float64) scale {
	return scale{recentFrom, recentTo, farFuture, step, func(at float64, _ uint64) string {
		return time.Unix(int64(at), 0).UTC().Format(layout)
	}, "extract(epoch FROM max(%s))"}
}

// numbered is for types whose values have no useful order.
func numbered(most float64, format func(n, salt uint64) string) scale {
	return scale{1, min(1e6, most), most, 1, func(at float64, salt uint64) string { return format(uint64(at), salt) }, ""}
}

// ranges never overlap unless they are equal.
func ranges(of scale) scale {
	format := func(at float64, _ uint64) string {
		return fmt.Sprintf(`["%s","%s")`, of.format(at, 0), of.format(at+of.step, 0))
	}
	return scale{of.low, of.high, of.most - of.step, of.step, format, strings.Replace(of.largest, "%s", "upper(%s)", 1)}
}

func scaleOf(c *dbschema.Column) scale {
	integers := func(most float64) scale { return scale{1, 1000, most, 1, decimals(0), "max(%s)"} }
	switch c.Type {
	case "int2":
		return scale{1, 100, math.MaxInt16, 1, decimals(0), "max(%s)"}
	case "int4", "oid":
		return integers(math.MaxInt32)
	case "int8":
		return integers(1 << 53)
	case "float4", "float8", "money", "numeric":
		digits, most := 2, 1e12
		if c.Type == "float4" {
			most = 1e5
		} else if c.Type == "numeric" && c.Modifier >= header {
			precision, places := (c.Modifier-header)>>16, int(int16((c.Modifier-header)<<5))>>5
			digits = min(places, 4)
			most = min(most, math.Pow10(precision-places)-math.Pow10(-digits))
		}
		step := math.Pow10(-digits)
		return scale{step, min(max(1000, 100*step), most), most, step, decimals(max(digits, 0)), "max(%s)::numeric"}
	case "date":
		return moments(time.DateOnly, day)
	case "timestamp":
		return moments(time.DateTime, 1)
	case "timestamptz":
		return moments(time.DateTime+"-07", 1)
	case "time", "timetz":
		return scale{0, day - 1, day - 1, 1, moments(time.TimeOnly, 1).format, ""}
	case "int4range", "int8range", "numrange":
		return ranges(integers(math.MaxInt32))
	case "daterange":
		return ranges(moments(time.DateOnly, day))
	case "tsrange", "tstzrange":
		return ranges(moments(time.DateTime, 3600))
	}
	if c.Category == "S" {
		most := math.Inf(1)
		if c.Modifier > header {
			most = float64(c.Modifier - header)
		}
		return scale{0, 0, most, 1, decimals(0), ""}
	}
	if format := formats[c.Type]; format != nil {
		return numbered(1<<24-1, format)
	}
	if c.Type == "uuid" {
		return numbered(1<<48-1, func(n, salt uint64) string {
			random := mix(salt, n)
			return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", random>>32, random>>16&0xffff, random&0xfff, salt&0xfff, n)
		})
	}
	if c.Type == "bit" || c.Type == "varbit" {
		size := max(c.Modifier, 1)
		return numbered(math.Exp2(float64(min(size, 40)))-1, func(n, _ uint64) string { return fmt.Sprintf("%0*b", size, n) })
	}
	return scale{step: 1}
}

func document(n, salt uint64) string {
	return fmt.Sprintf(`{"n": %d, "tag": "%s"}`, n, word(mix(salt, n)))
}
func address(n, _ uint64) string { return fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255) }

var formats = map[string]func(n, salt uint64) string{
	"json": document, "jsonb": document, "inet": address, "cidr": address,
	"interval": func(n, _ uint64) string { return fmt.Sprintf("%d seconds", n) },
	"bytea":    func(n, salt uint64) string { return fmt.Sprintf(`\x%016x`, mix(salt, n)) },
	"macaddr":  func(n, _ uint64) string { return fmt.Sprintf("02:00:00:%02x:%02x:%02x", n>>16, n>>8&255, n&255) },
	"point":    func(n, _ uint64) string { return fmt.Sprintf("(%d,%d)", n/1000, n%1000) },
	"tsvector": func(n, salt uint64) string { return word(mix(salt, n)) + " " + word(mix(n, salt)) },
	"xml":      func(n, _ uint64) string { return fmt.Sprintf("<item>%d</item>", n) },
}

// word makes one of some thousands of words, a few of which are common.
func word(random uint64) string {
	const consonants, vowels, words = "bdfgklmnprstv", "aeiou", 5000
	var text []byte
	for n := int(math.Pow(words, share(random))) + len(consonants)*len(vowels); n > 0; n /= len(consonants) * len(vowels) {
		text = append(text, consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)])
	}
	return string(text)
}

// text suits the column's name and length. One that counts holds the row's number.
func (c *column) text(l limits, row int) string {
	name, random := strings.ToLower(c.Bare), mix(c.salt, uint64(row))
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	body, mark, end := word(random), "", ""
	switch {
	case has("email"):
		end = "@example.org"
	case has("url", "website"):
		body = "https://example.org/" + body
	case has("phone", "zip", "postal"):
		body = strconv.FormatUint(1e8+random%9e8, 10)
	case has("description", "body", "comment", "note", "text", "content"):
		for i := range 4 + random%20 {
			body += " " + word(mix(random, i))
		}
	case has("title", "address"):
		body += " " + word(mix(random))
	}
	if c.counts {
		mark = strconv.FormatInt(int64(c.table.held+row), 36)
	}
	most := int(min(l.high, c.scale.most, 1<<20))
	if len(mark)+len(end) >= most {
		end = ""
	}
	if mark != "" && len(mark)+len(end) < most {
		mark = "_" + mark
	}
	body += strings.Repeat("x", max(int(max(l.low, 0))-len(body+mark+end), 0))
	return body[:max(min(len(body), most-len(mark+end)), 0)] + mark + end
}
