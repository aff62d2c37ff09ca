package sqlgen

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Spelling is a way of writing a statement that does not change what it does.
type Spelling string

// The spellings.
const (
	Plain        Spelling = "plain"
	MixedCase    Spelling = "case"
	Spacing      Spelling = "spacing"
	Comments     Spelling = "comments"
	Numbers      Spelling = "numbers"
	Strings      Spelling = "strings"
	UnicodeNames Spelling = "unicode-names"
	Operators    Spelling = "operators"
	Padding      Spelling = "padding"
)

// Spellings lists every spelling.
var Spellings = []Spelling{Plain, MixedCase, Spacing, Comments, Numbers, Strings, UnicodeNames, Operators, Padding}

// Respell rewrites the tokens that lie wholly within bytes [from, to) of a text,
// and the space between them.
func (g *Generator) Respell(sql string, from, to int, spelling Spelling) string {
	var t sqlsyntax.Text
	if t.Lex([]byte(sql), sqltext.Dialect{}) != nil {
		return sql
	}
	var out strings.Builder
	kept := 0
	for i, token := range t.Tokens {
		start, end := int(token.Start), int(token.End)
		if start < from || end > to {
			continue
		}
		gap := sql[kept:start]
		if before := int(t.At(i - 1).End); i > 0 && before >= from && strings.TrimSpace(sql[before:start]) == "" {
			gap = sql[kept:before] + g.gap(sql[before:start], t.Tokens[i-1], token, spelling)
		}
		out.WriteString(gap + g.token(&t, i, spelling))
		kept = end
	}
	return out.String() + sql[kept:]
}

func (g *Generator) gap(old string, before, after sqltext.Token, spelling Spelling) string {
	switch {
	case before.Kind == sqltext.String && after.Kind == sqltext.String:
	case spelling == Spacing && old != "" && (before.Kind == sqltext.Close || after.Kind == sqltext.Open) && g.chance(0.5):
		return ""
	case spelling == Spacing && (old != "" || g.chance(0.3)):
		return pick(g, "\t", "\n", "  ", "\r\n", "\f", " \n ")
	case spelling == Comments && old != "":
		return g.text(pick(g, "/**/", "/**/", "/*{word}*/", " /* {noun} /* {noun} */ */ ", " --{word}\n"))
	case spelling == Padding && old != "" && g.chance(0.3):
		const most = 40
		return " /* " + strings.Repeat(g.text("{noun} "), 1+g.random.IntN(most)) + "*/" + strings.Repeat(" ", g.random.IntN(most))
	}
	return old
}

func (g *Generator) token(t *sqlsyntax.Text, i int, spelling Spelling) string {
	token, before := t.Tokens[i], t.At(i-1)
	source := string(t.Source(token))
	switch {
	case spelling == MixedCase && token.Kind == sqltext.Bare:
		return strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return r
			}
			return pick(g, unicode.ToLower(r), unicode.ToUpper(r))
		}, source)
	case spelling == Numbers && token.Kind == sqltext.Number:
		return g.number(source, before.Kind == sqltext.Operator || t.At(i+1).Kind == sqltext.Operator)
	case spelling == Strings && token.Kind == sqltext.String && token.Flags == 0:
		return " " + g.quoted(string(t.AppendValue(nil, token)))
	case spelling == UnicodeNames && token.Kind == sqltext.Bare && strings.Contains(source, "_") && token.Word == 0:
		name := string(t.AppendName(nil, token))
		return " " + pick(g, `U&"`+strings.ReplaceAll(name, "_", `\005f`)+`"`, `U&"`+strings.ReplaceAll(name, "_", `!+00005F`)+`" UESCAPE '!' `, `"`+name+`"`)
	case spelling == Operators:
		return g.operator(t, i, source)
	}
	return source
}

func (g *Generator) number(source string, compared bool) string {
	n, err := strconv.ParseUint(source, 10, 31)
	if err != nil {
		return source
	}
	forms := []string{"0" + source, fmt.Sprintf("0x%X ", n), fmt.Sprintf("0b%b ", n), fmt.Sprintf("0o%o ", n), "0_" + source}
	if compared {
		forms = append(forms, source+".0", source+"e0", source+".", source+"0e-1")
	}
	return pick(g, forms...) + " "
}

func (g *Generator) quoted(value string) string {
	var hex, points strings.Builder
	for _, b := range []byte(value) {
		fmt.Fprintf(&hex, `\x%02x`, b)
	}
	for _, r := range value {
		fmt.Fprintf(&points, `\+%06X`, r)
	}
	forms := []string{"E'" + hex.String() + "'", "U&'" + points.String() + "'", "''\n'" + strings.ReplaceAll(value, "'", "''") + "'"}
	if !strings.Contains(value, "$") {
		forms = append(forms, "$$"+value+"$$", "$q$"+value+"$q$")
	}
	return pick(g, forms...)
}

// operator respells a comparison whose operands are single tokens, so that no change of precedence can matter.
func (g *Generator) operator(t *sqlsyntax.Text, i int, source string) string {
	left, right := t.At(i-2), t.At(i+2)
	simple := left.Kind != sqltext.Operator && right.Kind != sqltext.Operator && right.Kind != sqltext.Open &&
		(t.At(i+1).Kind == sqltext.String || t.At(i+1).Kind == sqltext.Number) &&
		(left.Is(sqltext.KwAnd) || left.Is(sqltext.KwOr) || left.Is(sqltext.KwWhere) || left.Is(sqltext.KwWhen))
	switch {
	case !simple:
	case source == "=":
		return " OPERATOR(pg_catalog.=) "
	case source == "<>":
		return " != "
	case source == "<", source == ">":
		return " OPERATOR(" + source + ") "
	case t.Tokens[i].Is(sqltext.KwLike):
		return " ~~ "
	}
	return source
}
