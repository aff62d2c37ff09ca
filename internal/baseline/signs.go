package baseline

import (
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// A sign is something that attacks add to a statement and new features seldom
// do. One more filter, sort key, column or LIMIT is no sign. Nor is a habit: a
// sign that the role's known shapes show too, with the same words around it.
type sign uint8

const (
	noSign sign = iota
	signCut
	signConstant
	signStacked
	signUnion
	signOr
	signSubquery
	signProbe
	signArithmetic
)

var signReasons = [...]string{
	signCut:        "a known statement is cut short after a value",
	signConstant:   "a known statement has a constant condition added at a value",
	signStacked:    "a known statement has another stacked on it at a value",
	signUnion:      "a known statement has a second query joined to it at a value",
	signOr:         "a known statement has its filter widened with OR at a value",
	signSubquery:   "a known statement has a subquery added at a value",
	signProbe:      "a known statement has a probe of the server or its data added at a value",
	signArithmetic: "a known statement has an expression in place of a value",
}

// probes take a secret apart, burn time, or ask about the server.
var probes = []string{
	"ascii", "chr", "substr", "substring", "get_byte", "get_bit", "repeat", "generate_series", "version",
	"inet_server_addr", "inet_server_port", "set_config", "current_setting",
}

func at(words []string, i int) string {
	if uint(i) < uint(len(words)) {
		return words[i]
	}
	return ""
}

func isTruth(word string) bool { return len(word) > 2 && word[0] == '{' }

// signAt returns the sign that word i would be, wherever it stood.
func signAt(words []string, i int) sign {
	word, called := words[i], at(words, i+1) == "("
	switch word {
	case sqltext.ShapeCut, "...":
		return signCut
	case ";":
		return signStacked
	case "union", "intersect", "except":
		return signUnion
	case "or":
		return signOr
	case "select", "table":
		if at(words, i-1) == "(" {
			return signSubquery
		}
	case "||", "+", "-", "*", "/", "%", "^", "&", "|", "#":
		if at(words, i-1) == sqltext.ShapeValue && at(words, i+1) != "interval" {
			return signArithmetic
		}
	case "=", "<>", "<", ">", "<=", ">=", "like", "between":
		// Inside CASE or before a cast, a comparison of constants carries no mark of what it gives.
		if at(words, i-1) == sqltext.ShapeValue && at(words, i+1) == sqltext.ShapeValue && slices.Contains([]string{"when", "(", "not", "and", "or"}, at(words, i-2)) {
			return signConstant
		}
	case "user", "current_role", "current_user", "session_user", "current_database", "current_schema", "current_catalog":
		return signProbe
	}
	switch {
	case isTruth(word):
		return signConstant
	case called && (slices.Contains(probes, word) || strings.HasPrefix(word, "dblink") || strings.HasPrefix(word, "lo_") || strings.Contains(word, "_to_xml")):
		return signProbe
	case strings.HasPrefix(word, "pg_") && word != "pg_catalog", word == "information_schema":
		return signProbe
	}
	return noSign
}

// habitAt digests the sign at word i with its context: the words that lead up to
// a constant condition or a cut, the start of a joined query, and otherwise those up to the next value.
func habitAt(words []string, i int) digest {
	const lead, reach = 4, 16
	from, to := i, i+1
	switch signAt(words, i) {
	case signConstant, signCut:
		from = max(i-lead, 0)
	case signUnion:
		to = min(i+reach, len(words))
	default:
		// A subquery's first value may come before its table, as in `select ? from t`.
		for to < min(i+reach, len(words)) && (words[to-1] != sqltext.ShapeValue || at(words, to-2) == "select") {
			to++
		}
	}
	d := habit
	for _, word := range words[from:to] {
		d = d.add(word)
	}
	return d
}

// firstSign returns the first sign in words [from, to) that is no habit.
func (r *Role) firstSign(words []string, from, to int) sign {
	depth, outermost, joined := 0, 0, false
	for i := from; i < to; i++ {
		switch words[i] {
		case "(", "[", "case":
			depth++
		case ")", "]", "end":
			depth--
			outermost = min(outermost, depth)
		case "from", "join":
			// Input at a value cannot give its own query a table: this is another statement.
			if depth <= outermost && !joined && words[i-1] != "distinct" {
				return noSign
			}
		}
		sign := signAt(words, i)
		joined = joined || sign == signUnion || sign == signStacked
		switch {
		case sign == noSign:
		case (sign == signOr || sign == signUnion) && depth > outermost:
		case sign == signArithmetic && words[from-1] == "select":
		case sign == signArithmetic && i != from+1 && (words[i-2] != "," || depth != 0):
		case sign == signSubquery && i > from+1 && filtersRows(words, from, i):
		case !r.holds(habitAt(words, i)):
			return sign
		}
	}
	return noSign
}

// filtersRows reports whether the subquery whose first word is at i is tied to
// the statement's rows, as in `a IN (SELECT` or a correlated EXISTS. A probe is not.
func filtersRows(words []string, from, i int) bool {
	operator, operand := at(words, i-2), at(words, i-3)
	if operator != "exists" {
		isComparison := slices.Contains([]string{"in", "=", "<>", "<", ">", "<=", ">=", "any", "all"}, operator)
		return isComparison && operand != sqltext.ShapeValue && operand != ")"
	}
	const reach = 200
	outer := words[max(from-reach, 0):from]
	for j, depth := i, 1; j < min(i+reach, len(words)) && depth > 0; j++ {
		switch words[j] {
		case "(":
			depth++
		case ")":
			depth--
		case ".":
			if slices.Contains(outer, words[j-1]) {
				return true
			}
		}
	}
	return false
}
