package fill

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// limits are what the conditions on a column allow, as far as they can be read.
type limits struct {
	// low and high are numbers, seconds since 1970, or lengths of text.
	low, high float64
	listed    []string
	// after names a column whose value this one must exceed.
	after string
}

var noLimits = limits{low: math.Inf(-1), high: math.Inf(1)}

var (
	constant   = regexp.MustCompile(`'((?:[^']|'')*)'|(-?\d+(?:\.\d+)?)`)
	cast       = regexp.MustCompile(`^::[a-z_."][\w."]*(?: varying| precision)?(?:\(\d+(?:,\d+)?\))?(?: with(?:out)? time zone)?(?:\[\])?`)
	comparison = regexp.MustCompile(`^(?:(?:char_|character_)?length ?)?(\w+|"[^"]+") (<=|>=|<|>|= ANY|=) (.+)$`)
)

// conjuncts splits a condition, as the server prints it, at AND, without brackets and casts.
func conjuncts(condition string) (list []string) {
	var part strings.Builder
	for i := 0; i < len(condition); i++ {
		switch rest := condition[i:]; {
		case rest[0] == '\'' || rest[0] == '"':
			end := strings.IndexByte(rest[1:], rest[0]) + 1
			part.WriteString(rest[:end+1])
			i += end
		case strings.HasPrefix(rest, " OR "), strings.HasPrefix(rest, "NOT ("), strings.HasPrefix(rest, "CASE"):
			return nil // no part of it need hold
		case strings.HasPrefix(rest, " AND "):
			list = append(list, part.String())
			part.Reset()
			i += len(" AND ") - 1
		case strings.HasPrefix(rest, "::"):
			i += max(len(cast.FindString(rest))-1, 0)
		case strings.HasPrefix(rest, "length("):
			part.WriteString("length ")
			i += len("length")
		case rest[0] != '(' && rest[0] != ')':
			part.WriteByte(rest[0])
		}
	}
	return append(list, part.String())
}

// narrow applies what a condition says about the column with that name.
func (l limits) narrow(c *column, name, condition string) limits {
	for _, conjunct := range conjuncts(condition) {
		match := comparison.FindStringSubmatch(conjunct)
		if match == nil {
			continue
		}
		left, operator, right := match[1], match[2], match[3]
		switch isColumn := c.table.Column(right) != nil; {
		case isColumn && left == name && operator[0] == '>':
			l.after = right
		case isColumn && right == name && operator[0] == '<':
			l.after = left
		case isColumn || left != name:
		case strings.Contains(strings.Fields(conjunct)[0], "length") && conjunct[:len(name)+1] != name+" ", operator[0] != '=' && c.Category != "S":
			l.bound(operator, constants(right), c.scale.step)
		case operator[0] == '=':
			l.listed = constants(right)
		}
	}
	return l
}

func constants(text string) (values []string) {
	for _, match := range constant.FindAllStringSubmatch(text, -1) {
		values = append(values, strings.ReplaceAll(match[1], "''", "'")+match[2])
	}
	return values
}

func (l *limits) bound(operator string, values []string, step float64) {
	if len(values) != 1 {
		return
	}
	at, known := position(values[0])
	if !known {
		return
	}
	if len(operator) > 1 || operator == "=" {
		step = 0
	}
	if operator[0] != '<' {
		l.low = max(l.low, at+step)
	}
	if operator[0] != '>' {
		l.high = min(l.high, at-step)
	}
}

// position places a number, or a time as a session in UTC prints it, on a line.
func position(value string) (float64, bool) {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "-07"} {
		if at, err := time.Parse(layout, value); err == nil {
			return float64(at.Unix()), true
		}
	}
	number, err := strconv.ParseFloat(value, 64)
	return number, err == nil
}
