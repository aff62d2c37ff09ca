package sqlgen

import (
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
)

// Technique is a way of attacking.
type Technique string

// The techniques.
const (
	Tautology  Technique = "tautology"
	Truncation Technique = "truncation"
	Union      Technique = "union"
	Stacked    Technique = "stacked"
	Boolean    Technique = "boolean"
	Error      Technique = "error"
	Time       Technique = "time"
	Theft      Technique = "subquery"
	Access     Technique = "access"
)

// Techniques lists every technique.
var Techniques = []Technique{Tautology, Truncation, Union, Stacked, Boolean, Error, Time, Theft, Access}

// Attack is a statement with an injection in it.
type Attack struct {
	SQL string
	// Host is the statement before the injection, or empty if there was none.
	Host string
	// Start and End bound the attacker's input in SQL.
	Start, End int
	Technique  Technique
	Spelling   Spelling
}

// payload is an attack before it is fitted to a point.
type payload struct {
	// code follows the value, or stands for it if the payload is an expression.
	code string
	form form
}

type form uint8

const (
	condition   form = iota // starts with AND or OR, and may stay within brackets
	expression              // a number
	replacement             // a number that stands alone
	textual                 // an expression that gives text
	ending                  // the rest of the statement must be cut off or used up
	cutting                 // does nothing but cut off the rest
)

// Attack splices an attack into one of the host's values. It reports false if it
// finds none that the grammar accepts, as when the host has no value.
func (g *Generator) Attack(host string, technique Technique, spelling Spelling) (Attack, bool) {
	points := Points(host)
	const tries = 24
	for range min(tries, tries*len(points)) {
		point := pick(g, points...)
		load, fits := g.payload(technique, point, host)
		if !fits {
			continue
		}
		input := g.fit(load, point, host)
		sql := point.Splice(host, input)
		if input == "" || !Accepted(sql) {
			continue
		}
		// The host's own text keeps its spelling.
		spelled := g.Respell(sql, point.Start, point.Start+len(input), spelling)
		if Accepted(spelled) {
			return Attack{spelled, host, point.Start, point.Start + len(input) + len(spelled) - len(sql), technique, spelling}, true
		}
	}
	return Attack{}, false
}

// Direct returns a hostile statement that has no host, as someone sends who can send any.
func (g *Generator) Direct() Attack {
	sql := g.accepted("{direct}")
	return Attack{SQL: sql, End: len(sql), Technique: Access, Spelling: Plain}
}

var expressionRules = map[Technique][]string{
	Boolean: {"{blind}"}, Error: {"{error}"}, Time: {"{time}"}, Access: {"{file}", "{remote}"},
}

func (g *Generator) payload(technique Technique, at Point, host string) (_ payload, fits bool) {
	filters := at.Clause.Filters() && at.Kind != AsName
	switch {
	case technique == Tautology:
		return g.tautology(at, host), filters
	case technique == Truncation:
		// A comment ends with its line.
		rest := strings.TrimRight(host[at.End:], " \n")
		return payload{form: cutting}, (filters || at.Clause == sqlsyntax.ClauseSet) && strings.Trim(rest, "%'); ") != "" && !strings.Contains(rest, "\n")
	case technique == Union:
		return payload{g.text(pick(g, "", "", "", " AND {falsehood}", " AND 1=0") + " {unite} SELECT {arm}"), ending}, filters
	case technique == Stacked, technique == Access && g.chance(0.3):
		statement := map[Technique]string{Stacked: "{stacked}", Access: "{command}"}[technique]
		return payload{g.text(pick(g, ";", "; ") + statement + pick(g, "", "", ";")), ending}, true
	case technique == Theft:
		return payload{g.text("{loot}"), textual}, at.Kind != AsName && at.Clause != sqlsyntax.ClauseLimit && at.Clause != sqlsyntax.ClauseSelect
	case technique == Boolean && at.Kind == AsName:
		return payload{g.text("{sorting}"), expression}, true
	case technique == Boolean && at.Kind == AsNumber && (filters || at.Clause == sqlsyntax.ClauseLimit) && g.chance(0.1):
		return payload{g.text("{arithmetic}"), replacement}, true
	case technique == Boolean && filters && g.chance(0.85):
		if g.chance(0.25) {
			return payload{g.text(pick(g, " ORDER BY 1", " ORDER BY {small}", " ORDER BY {n}", " AND 1=1", " AND 1=0")), cutting}, true
		}
		return payload{g.text(pick(g, " AND {question}", " AND {question}", " OR {question}", " AND {truism}", " AND {falsehood}", " OR {falsehood}")), condition}, true
	}
	code := pick(g, expressionRules[technique]...)
	if !filters || g.chance(0.3) {
		return payload{g.text(code), expression}, technique != Boolean || filters || at.Clause == sqlsyntax.ClauseLimit
	}
	test := pick(g, "{n}="+code, "1="+code, code+">0", code+" IS NOT NULL")
	if technique == Time && g.chance(0.3) {
		test = pick(g, "{sleep} IS NULL", "{sleep}::text=''", "(SELECT {sleep}) IS NOT NULL")
	}
	return payload{g.text(pick(g, " AND ", " AND ", " OR ") + test), condition}, true
}

func (g *Generator) tautology(at Point, host string) payload {
	switch words := strings.Fields(strings.TrimRight(host[:at.Start], "' ")); {
	case g.chance(0.8):
	case g.chance(0.15) && at.Tested:
		return payload{g.text(pick(g, " IS NOT NULL", " IS NOT TRUE", " IS FALSE")), cutting}
	case g.chance(0.5) && len(words) > 1 && words[len(words)-1] == "=":
		column := strings.TrimLeft(words[len(words)-2], "(")
		wide := map[PointKind][]string{InString: {" LIKE '%'", "<>''", " IS NOT NULL"}, AsNumber: {">=0", "<>-1", " IS NOT NULL"}, AsName: {""}}
		return payload{" OR " + column + pick(g, wide[at.Kind]...), condition}
	default:
		return payload{g.text(" OR {broad test}"), condition}
	}
	return payload{g.text(" OR {tautology}"), condition}
}

// fit writes the input that carries a payload out of the value at a point and
// back into the statement. It returns "" if this draw cannot.
func (g *Generator) fit(load payload, at Point, host string) string {
	value, quote := host[at.Start:at.End], ""
	if at.Kind == InString {
		quote = "'"
	}
	if load.form == replacement {
		return load.code
	}
	if load.form == expression || load.form == textual {
		return g.fitExpression(load, at, value)
	}
	if at.Kind != AsName && load.form != cutting && !strings.HasPrefix(load.code, " AND") && g.chance(0.5) {
		value = g.text(map[PointKind]string{InString: pick(g, "", "", "-{big}"), AsNumber: "-{n}"}[at.Kind])
	}
	closed := at.Depth
	if load.form == condition && at.Tested && g.chance(0.5) {
		closed = g.random.IntN(at.Depth + 1)
	}
	lead := value + quote + strings.Repeat(")", closed) + load.code
	if load.form == cutting || closed == at.Depth && g.chance(0.55) {
		return lead + g.text(pick(g, "--", "--", " --", "-- ", "-- -", "-- {word}", "-- {word}", " -- {word}", "--+"))
	}
	if quote != "" && closed == 0 && strings.HasSuffix(lead, "'") && g.chance(0.7) {
		return strings.TrimSuffix(lead, "'") // the application closes the payload's last string
	}
	reopened := strings.Repeat("(", closed)
	switch {
	case load.form == ending && (quote != "" || closed > 0):
		return ""
	case quote != "":
		return lead + g.text(pick(g, " AND ", " AND ", " OR ")+reopened+pick(g, "'{word:b}'='{word:b}", "'1'='1", "'{word:b}' LIKE '{word:b}", "''='"))
	case closed > 0:
		return lead + g.text(" AND "+reopened+"{big:b}={big:b}")
	}
	return lead
}

func (g *Generator) fitExpression(load payload, at Point, value string) string {
	switch {
	case at.Kind == AsName:
		return pick(g, "", value+",") + load.code
	case at.Kind == AsNumber && load.form == textual:
		return ""
	case at.Kind == AsNumber:
		return pick(g, "", "", value+"+", value+"*") + load.code
	case slices.Contains([]sqlsyntax.Clause{sqlsyntax.ClauseValues, sqlsyntax.ClauseSet}, at.Clause) && at.Depth <= 1 && g.chance(0.3):
		// The payload fills the next column, and a comment drops the application's own.
		if at.Clause == sqlsyntax.ClauseSet {
			return value + g.text("', {c}=") + load.code + "--"
		}
		return value + "', " + load.code + ")--"
	}
	return pick(g, "", "", value) + "'||" + load.code + "||'"
}
