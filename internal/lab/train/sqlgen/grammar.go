// Package sqlgen generates PostgreSQL statements for training and testing the
// detector: honest ones, and attacks spliced into any statement at its values.
// The entry points are [New], [Generator.Honest] and [Generator.Attack].
//
// The files under grammar/ hold its rules. A rule is a name and a colon, then
// indented lines of alternatives, parted by " | ", each with an optional weight
// such as "3* ". In an alternative, {name} expands a rule, {name:tag} gives the
// same text each time within one statement or payload, and \n is a line break.
package sqlgen

import (
	"embed"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"

	pgquery "github.com/pganalyze/pg_query_go/v6"
)

//go:embed grammar/*.txt
var grammarFiles embed.FS

var weightPrefix = regexp.MustCompile(`^(\d+)\* `)

// A grammar maps each name to its alternatives, each repeated as often as its weight.
type grammar map[string][]string

var rules = sync.OnceValue(func() grammar {
	var all []byte
	paths, _ := fs.Glob(grammarFiles, "grammar/*.txt") // the pattern is well formed
	for _, path := range paths {
		text, _ := grammarFiles.ReadFile(path) // Glob has just found it
		all = append(all, text...)
	}
	return parseGrammar(string(all))
})

func parseGrammar(text string) grammar {
	table, name := grammar{"nothing": {""}}, ""
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if alternatives, indented := strings.CutPrefix(line, "  "); indented {
			table[name] = appendAlternatives(table[name], alternatives)
		} else if !strings.HasPrefix(line, "#") {
			name = strings.TrimSuffix(line, ":")
		}
	}
	return table
}

func appendAlternatives(list []string, line string) []string {
	for alternative := range strings.SplitSeq(line, " | ") {
		weight := 1
		if match := weightPrefix.FindStringSubmatch(alternative); match != nil {
			weight, _ = strconv.Atoi(match[1]) // the pattern admits only digits
			alternative = alternative[len(match[0]):]
		}
		for range weight {
			list = append(list, strings.ReplaceAll(alternative, `\n`, "\n"))
		}
	}
	return list
}

// Generator makes statements. The same seed and calls give the same statements.
// It is for one goroutine.
type Generator struct {
	random *rand.Rand
	rules  grammar
	tagged map[string]string
}

// New returns a generator with the given seed.
func New(seed uint64) *Generator {
	return &Generator{random: rand.New(rand.NewPCG(seed, 0)), rules: rules(), tagged: map[string]string{}}
}

func pick[T any](g *Generator, from ...T) T { return from[g.random.IntN(len(from))] }

func (g *Generator) chance(share float64) bool { return g.random.Float64() < share }

// text expands a template, with fresh tags.
func (g *Generator) text(template string) string {
	clear(g.tagged)
	return g.expand(template)
}

func (g *Generator) expand(template string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(template, "{")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		var reference string
		reference, template, _ = strings.Cut(rest, "}")
		text, known := g.tagged[reference]
		if !known {
			name, _, tagged := strings.Cut(reference, ":")
			alternatives := g.rules[name]
			if alternatives == nil {
				panic(fmt.Sprintf("the grammar has no rule %q", name))
			}
			if text = g.expand(pick(g, alternatives...)); tagged {
				g.tagged[reference] = text
			}
		}
		out.WriteString(text)
	}
}

// MaxStatement is the longest statement that is given to the grammar, whose C
// code can overflow its stack on much longer ones.
const MaxStatement = 8 << 10

// Accepted reports whether PostgreSQL's grammar accepts a text of at most [MaxStatement] bytes.
func Accepted(sql string) bool {
	if len(sql) > MaxStatement || strings.ContainsRune(sql, 0) {
		return false
	}
	_, err := pgquery.SplitWithParser(sql, false)
	return err == nil
}

func (g *Generator) accepted(template string) string {
	for {
		if sql := g.text(template); Accepted(sql) {
			return sql
		}
	}
}

// Honest returns a statement or batch such as honest software sends. Many are
// chosen for looking like attacks.
func (g *Generator) Honest() string { return g.accepted("{honest}") }

// Host returns an application's ordinary statement, for an attack to be spliced into.
func (g *Generator) Host() string { return g.accepted("{plain}") }
