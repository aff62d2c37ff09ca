package sqlgen

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Stream is what one made-up application sends around one of its statements,
// followed by new texts that differ from that statement where it takes input.
type Stream struct {
	// History holds each statement with the number of times that it runs.
	History []Repeated
	// Honest are other statements of the application, and Attacks are injections.
	Honest, Attacks []string
}

// Repeated is a statement that runs many times.
type Repeated struct {
	SQL  string
	Runs int
}

//go:embed streams.txt
var streamsFile string

var streamRules = sync.OnceValue(func() grammar { return parseGrammar(streamsFile) })

// siteKinds name the rules of streams.txt. Each has a site, an honest change and an attack.
var siteKinds = strings.Fields("filter filter filter filter filter filter filter filter argument limit set set row sort sort column alias table key")

// site is a statement with a place for input.
type site struct {
	*Generator
	kind, before, value, after string
	style                      style
}

// Stream returns a stream with that many new texts of each kind, less those that the grammar rejects.
func (g *Generator) Stream(trials int) Stream {
	g = &Generator{random: g.random, rules: streamRules(), tagged: map[string]string{}}
	s := site{Generator: g, kind: pick(g, siteKinds...), style: g.style()}
	before, rest, _ := strings.Cut(g.expand("{"+s.kind+" site}"), "«")
	s.before = before
	s.value, s.after, _ = strings.Cut(rest, "»")

	var stream Stream
	steady := !strings.HasPrefix(s.value, "$name") && g.chance(0.25)
	values := pick(g, 2, 3, 5)
	if steady {
		values = 1
	} else if !strings.HasPrefix(s.value, "$name") {
		values = 5
	}
	// Relatives that come before the statement is usual are taken as they are.
	for range pick(g, 0, 0, 0, 1, 2, 6) {
		stream.History = append(stream.History, Repeated{s.with("{honest "+s.kind+"}", s.style), pick(g, 1, 3, 30)})
	}
	for range pick(g, 0, 2, 6, 12) {
		stream.History = append(stream.History, Repeated{s.style.spell(g.expand("{elsewhere}"), g.expand("{table:1}")), 1})
	}
	runs := pick(g, 25, 25, 60, 200, 1000)
	for range values {
		stream.History = append(stream.History, Repeated{s.with("$V", s.style), runs / values})
	}
	for range trials {
		// Hand-written fragments stray from an application's spelling, and careful attackers copy it.
		honest, attack := "{honest "+s.kind+"}", "{attack on "+s.kind+"}"
		if steady && g.chance(0.6) {
			honest = "{other statement}"
		}
		honest, spelling := g.expand(honest), s.spelling(0.15)
		if strings.Contains(honest, "$B") || strings.Contains(honest, "$T") {
			spelling = s.style // a loop writes the same words again
		}
		if sql := s.with(honest, spelling); Accepted(sql) {
			stream.Honest = append(stream.Honest, sql)
		}
		// Attackers seldom find a place that honest users never vary.
		if sql := s.with(attack, s.spelling(0.5)); Accepted(sql) && (!steady || g.chance(0.3)) {
			stream.Attacks = append(stream.Attacks, sql)
		}
	}
	return stream
}

func (s *site) spelling(strays float64) style {
	if s.chance(strays) {
		return s.Generator.style()
	}
	return s.style
}

var lastTest = regexp.MustCompile(`(?:\w+\()?@[^@]*$`)

// with returns the statement with an expansion of the template at its place.
func (s *site) with(template string, spelling style) string {
	test, quote, table := lastTest.FindString(s.before), "", s.expand("{table:1}")
	if s.value == "$string" || s.value == "$pattern" {
		quote = "'"
	}
	depth := max(strings.Count(s.before, "(")-strings.Count(s.before, ")"), 0)
	inTest := max(strings.Count(test, "(")-strings.Count(test, ")"), 0)
	// Honest code puts no OR beside an AND without brackets.
	level := s.before[max(strings.LastIndex(s.before[:len(s.before)-len(test)], "("), 0):] + strings.Split(s.after, ")")[min(inTest, strings.Count(s.after, ")"))]
	operator := map[bool]string{true: " ILIKE ", false: " = "}[s.value == "$pattern"]
	or := map[bool]string{true: "AND", false: "OR"}
	input := strings.NewReplacer(
		"$E", or[strings.Contains(level, " AND ") || !strings.HasSuffix(test, operator)], "$P", operator, "$C", strings.TrimSuffix(test, operator),
		"$N", or[strings.Contains(level, " AND ") || depth == inTest || !strings.Contains(s.before+s.after, " AND ")],
		"$O", or[strings.Contains(level, " AND ")], "$W", or[strings.Contains(s.before+s.after, " AND ")],
		"$T", test, "$B", s.before, "$A", s.after, "$--", "--"+quote,
		"$)", strings.Repeat(")", depth), "$(", strings.Repeat("(", depth-min(inTest, depth)),
		"$]", strings.Repeat(")", inTest), "$S", s.draw(),
	).Replace(s.expand(template))
	for strings.Contains(input, "$V") {
		input = strings.Replace(input, "$V", s.draw(), 1)
	}
	return s.style.spell(s.before, table) + spelling.spell(input, table) + s.style.spell(s.after, table)
}

// draw returns an honest input.
func (s *site) draw() string {
	number := strconv.Itoa(s.random.IntN(5000))
	switch s.value {
	case "$string":
		return "'v" + number + "'"
	case "$pattern":
		return "'%v" + number + "%'"
	case "$number":
		return number
	}
	return s.expand("{" + s.kind + " name}")
}

// style is how someone spells SQL.
type style struct{ lower, quoted, qualified, tight bool }

func (g *Generator) style() style {
	orm := g.chance(0.4)
	return style{lower: g.chance(0.25), quoted: orm, qualified: orm || g.chance(0.2), tight: !orm && g.chance(0.3)}
}

var spelled = regexp.MustCompile(`'[^']*'|::\w+|@?\b[a-z]\w*\(?|[A-Z]+| = `)

// spell rewrites text whose keywords are in upper case, and in which @ marks a column of the main table.
func (s style) spell(text, table string) string {
	name := func(bare string) string {
		if s.quoted {
			return `"` + bare + `"`
		}
		return bare
	}
	return spelled.ReplaceAllStringFunc(text, func(part string) string {
		switch first := part[0]; {
		case first == ' ' && s.tight:
			return "="
		case first == '@' && s.qualified:
			return name(table) + "." + name(part[1:])
		case first == '@':
			return name(part[1:])
		case first >= 'a' && !strings.HasSuffix(part, "("):
			return name(part)
		case first >= 'A' && s.lower:
			return strings.ToLower(part)
		}
		return part
	})
}
