package sqltree

import (
	"bytes"
	"slices"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
)

// notSQL are the commands whose first words mean something else in PL/pgSQL.
const notSQL sqltext.CommandSet = 1<<sqltext.CmdOther | 1<<sqltext.CmdDeclare | 1<<sqltext.CmdExecute |
	1<<sqltext.CmdFetch | 1<<sqltext.CmdClose | sqltext.TransactionControl

func isNamed(t *sqlsyntax.Text, i int, names ...string) bool {
	token := t.At(i)
	return token.IsName() && slices.ContainsFunc(names, func(name string) bool {
		return bytes.EqualFold(bytes.Trim(t.Source(token), `"`), []byte(name))
	})
}

// readBlockStatement reads what lies between two semicolons of a code string,
// which is SQL or PL/pgSQL. It parses the SQL that it finds among the control
// structures, and reads the rest as expressions.
func (r *reader) readBlockStatement(t *sqlsyntax.Text, s span) {
	rest := s.from
	for i := s.from; i < s.to; i++ {
		if t.Tokens[i].Kind == sqltext.Open {
			i = t.Closing(i, s.to)
			continue
		}
		if !startsSQL(t, i, s) {
			continue
		}
		r.readExpressions(t, span{rest, i})
		if rest = s.to; i > s.from && t.Tokens[i-1].Is(sqltext.KwIn) {
			rest = findWord(t, span{i, s.to}, sqltext.KwLoop)
		}
		r.readEmbeddedSQL(t, span{i, rest})
		i = rest
	}
	r.readExpressions(t, span{rest, s.to})
}

func startsSQL(t *sqlsyntax.Text, i int, s span) bool {
	token, next := t.Tokens[i], t.At(i+1)
	assigned := next.Kind == sqltext.Operator && bytes.HasSuffix(t.Source(next), []byte("="))
	if token.Word == 0 || token.Kind != sqltext.Bare || assigned ||
		i > s.from && !isNamed(t, i-1, "begin", "then", "else", "loop", "in", "for", "is", "query") {
		return false
	}
	return token.Is(sqltext.KwPerform) || token.Is(sqltext.KwWith) || !notSQL.Has(t.Classify(i, i+1).Command)
}

// findWord returns the index of the first such keyword outside brackets, or s.to.
func findWord(t *sqlsyntax.Text, s span, word sqltext.Word) int {
	for i := s.from; i < s.to; i++ {
		if t.Tokens[i].Kind == sqltext.Open {
			i = t.Closing(i, s.to)
		} else if before := t.At(i - 1); t.Tokens[i].Is(word) && before.Kind != sqltext.Dot && !before.Is(sqltext.KwAs) {
			return i
		}
	}
	return s.to
}

func (r *reader) readEmbeddedSQL(t *sqlsyntax.Text, s span) {
	if t.Tokens[s.from].Is(sqltext.KwPerform) {
		r.current.Commands |= sqltext.CmdSelect.Set()
		r.readSQL(t, "select ", span{s.from + 1, s.to})
		return
	}
	statement := t.Classify(s.from, s.to)
	if statement.Command == sqltext.CmdSelect {
		statement.Commands &^= sqltext.CmdCreate.Set() // here INTO makes no table
	}
	r.current.Commands |= statement.Commands
	into := findWord(t, s, sqltext.KwInto)
	if into < s.to && isNamed(t, into-1, "insert", "merge") {
		into = findWord(t, span{into + 1, s.to}, sqltext.KwInto)
	}
	// INTO [STRICT] a, b.c names variables.
	after := into + 2
	if isNamed(t, into+1, "strict") {
		after++
	}
	for t.At(after).Kind == sqltext.Comma || t.At(after).Kind == sqltext.Dot {
		after += 2
	}
	r.readSQL(t, "", span{s.from, into}, span{min(after, s.to), s.to})
}

// readExpressions reads conditions, assignments and declarations, which can
// reach a table only through FROM or TABLE.
func (r *reader) readExpressions(t *sqlsyntax.Text, s span) {
	reachesTable := func(token sqltext.Token) bool { return token.Is(sqltext.KwFrom) || token.Is(sqltext.KwTable) }
	parsedTo := s.from
	for i := s.from; i < s.to; i++ {
		switch token := t.Tokens[i]; {
		case i < parsedTo:
		case token.Kind == sqltext.Open:
			// A bracket that holds no query is looked at once, not once for each level.
			end := min(t.Closing(i, s.to)+1, s.to)
			if parsedTo = end; slices.ContainsFunc(t.Tokens[i:end], reachesTable) {
				r.readSQL(t, "select ", span{startOfCall(t, i, s), end})
			}
		case t.At(i-1).Is(sqltext.KwDistinct) && isNamed(t, i-2, "is", "not") && token.Is(sqltext.KwFrom):
		case reachesTable(token) && !isNamed(t, s.from, "fetch", "move"):
			r.unparsed(t, s, "the statement holds PL/pgSQL that could not be parsed")
			return
		}
		r.addCall(t, i)
	}
}

func isCall(t *sqlsyntax.Text, i int) bool {
	return t.At(i).IsName() && t.At(i+1).Kind == sqltext.Open && (t.Tokens[i].Kind != sqltext.Bare || t.At(i-1).Kind == sqltext.Dot || !isNamed(t, i,
		"if", "elsif", "elseif", "while", "case", "when", "then", "else", "return", "query", "assert", "execute", "using", "for",
		"and", "or", "not", "in", "exists", "any", "all", "some", "array", "row", "cast", "coalesce", "nullif", "greatest", "least",
		"select", "from", "join", "on", "where", "as", "values", "over", "filter", "varchar", "char", "numeric", "decimal"))
}

// startOfCall keeps a function's name with its bracket, since extract(a FROM b)
// parses only with it.
func startOfCall(t *sqlsyntax.Text, open int, s span) int {
	if open > s.from && (isCall(t, open-1) || isNamed(t, open-1, "cast")) {
		return open - 1
	}
	return open
}

func (r *reader) addCall(t *sqlsyntax.Text, i int) {
	// (x).f calls f(x).
	if !isCall(t, i) && (!t.Tokens[i].IsName() || t.At(i-1).Kind != sqltext.Dot || t.At(i-2).Kind != sqltext.Close) {
		return
	}
	name := policy.Name{Name: t.NameAt(i)}
	if t.At(i-1).Kind == sqltext.Dot {
		name.Schema = t.NameAt(i - 2)
	}
	r.current.Functions = append(r.current.Functions, name)
}
