package sqltree

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
)

const (
	// maxGapNames bounds what a rule searches. Past it, any name may be there.
	maxGapNames = 10_000
	// maxStatements bounds a message's distinct statements. The rest count as one.
	maxStatements = 1000

	updateOrDelete sqltext.CommandSet = 1<<sqltext.CmdUpdate | 1<<sqltext.CmdDelete
)

// reader gathers the facts of one message.
type reader struct {
	parser   *Parser
	deadline time.Time
	willWait func()
	sql      rebuilder
	failed   bool
	replies  map[*Reply]bool

	statements []policy.Statement
	// current gathers a statement together with the code in its strings.
	current  policy.Statement
	merged   map[*Reply]bool
	gapNames map[string]bool
	nesting  int
	// outer is the command of the statement that is being read, whatever its strings hold.
	outer sqltext.Command
	// compiled is set if that statement defines a routine in C.
	compiled bool
}

func (p *Parser) read(t *sqlsyntax.Text, willWait func()) *reader {
	r := &reader{
		parser: p, willWait: willWait, deadline: time.Now().Add(p.timeLimit),
		replies: map[*Reply]bool{}, merged: map[*Reply]bool{}, gapNames: map[string]bool{},
	}
	tree, firstNode := t.Tree(), sqlsyntax.NodeID(1)
	for i, statement := range tree.Statements {
		r.current.Commands |= statement.Commands
		s, before, stored := span{statement.From, statement.To}, r.current, t.CreatesRoutine(statement.From)
		r.outer, r.compiled = statement.Command, stored && isCompiled(t, s)
		r.readSQL(t, "", s)
		r.readStrings(t, s, firstNode, tree.Roots[i]+1)
		if stored {
			// A routine's body names things, but runs nothing yet.
			r.current.Commands, r.current.MissingWhere = before.Commands, before.MissingWhere
			clear(r.merged)
		}
		firstNode = tree.Roots[i] + 1
		if len(r.statements) < maxStatements || i == len(tree.Statements)-1 {
			r.finishStatement()
		}
	}
	return r
}

func compareNames(a, b policy.Name) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Schema, b.Schema))
}

func (r *reader) finishStatement() {
	s := r.current
	for _, names := range []*[]policy.Name{&s.Tables, &s.Written, &s.Functions, &s.Fields} {
		slices.SortFunc(*names, compareNames)
		*names = slices.Compact(*names)
	}
	slices.Sort(s.Schemas)
	s.Schemas = slices.Compact(s.Schemas)
	if s.Gap != nil && !s.Gap.AnyName {
		s.Gap.Names = slices.Sorted(maps.Keys(r.gapNames))
	}
	if last := len(r.statements) - 1; last < 0 || !sameFacts(&r.statements[last], &s) {
		r.statements = append(r.statements, s)
	}
	r.current = policy.Statement{}
	clear(r.merged)
	clear(r.gapNames)
}

func sameFacts(a, b *policy.Statement) bool {
	return a.Commands == b.Commands && a.MissingWhere == b.MissingWhere && a.Gap == b.Gap && slices.Equal(a.Schemas, b.Schemas) &&
		slices.Equal(a.Tables, b.Tables) && slices.Equal(a.Written, b.Written) && slices.Equal(a.Functions, b.Functions) && slices.Equal(a.Fields, b.Fields) &&
		slices.EqualFunc(a.Parts, b.Parts, func(x, y policy.Statement) bool { return sameFacts(&x, &y) })
}

// span is the tokens [from, to) of a text.
type span struct{ from, to int }

// readSQL parses the prefix and the spans as one statement.
func (r *reader) readSQL(t *sqlsyntax.Text, prefix string, spans ...span) {
	r.sql.reset(prefix)
	for _, s := range spans {
		r.sql.add(t, s.from, s.to)
	}
	whole := span{spans[0].from, spans[len(spans)-1].to}
	if len(r.sql.out) > maxSQLBytes {
		r.unparsed(t, whole, "the statement is too large to parse")
		return
	}
	switch reply, err := r.parser.parse(r.sql.out, r.deadline, r.willWait); {
	case err != nil:
		r.failed = true
		r.unparsed(t, whole, err.Error())
	case !reply.Parsed:
		r.unparsed(t, whole, "the statement is too deep to parse, or not in PostgreSQL 17's grammar")
	case !r.merged[reply]:
		r.merged[reply], r.replies[reply] = true, true
		s := &r.current
		s.Tables, s.Written = append(s.Tables, reply.Tables...), append(s.Written, reply.Written...)
		s.Functions, s.Schemas = append(s.Functions, reply.Functions...), append(s.Schemas, reply.Schemas...)
		s.Fields = append(s.Fields, reply.Fields...)
		s.MissingWhere |= reply.MissingWhere
		if slices.ContainsFunc(reply.Written, func(n policy.Name) bool { return n.Name == "pg_settings" }) {
			r.computedSearchPath()
		}
		if prefix == "" && (r.nesting > 0 || len(r.statements) >= maxStatements) {
			r.addPart(t.Classify(whole.from, whole.to).Command, reply)
		}
	}
}

func (r *reader) addPart(command sqltext.Command, reply *Reply) {
	const shareAnExcuse = sqltext.QueriesAndWrites | sqltext.TransactionControl | 1<<sqltext.CmdDo
	if !shareAnExcuse.Has(command) {
		r.current.Parts = append(r.current.Parts, policy.Statement{
			Commands: command.Set() | r.outer.Set(), Tables: reply.Tables, Written: reply.Written, Functions: reply.Functions, Schemas: reply.Schemas,
		})
	}
}

func (r *reader) gap(reason string) *policy.Gap {
	if r.current.Gap == nil {
		r.current.Gap = &policy.Gap{Reason: reason}
	}
	return r.current.Gap
}

func (r *reader) computedSQL() {
	const reason = "the statement runs SQL that is built at run time, or code in another language"
	gap := r.gap(reason)
	gap.Reason, gap.AnyName = reason, true
}

func (r *reader) computedSearchPath() {
	r.gap("the statement may set search_path to something computed").AnySchema = true
}

// unparsed records what the lexer alone can tell about the tokens.
func (r *reader) unparsed(t *sqlsyntax.Text, s span, reason string) {
	gap := r.gap(reason)
	var name []byte
	for _, token := range t.Tokens[s.from:s.to] {
		if !token.IsName() || gap.AnyName {
			continue
		}
		if name = t.AppendName(name[:0], token); !r.gapNames[string(name)] {
			r.gapNames[string(name)] = true
			gap.AnyName = len(r.gapNames) > maxGapNames
		}
	}
	gap.AnySchema = gap.AnySchema || r.gapNames["pg_settings"]
	if statement := t.Classify(s.from, s.to); !isFilteredWrite(t, statement) {
		gap.MayLackWhere |= statement.Commands & updateOrDelete
	}
}

// isFilteredWrite reports whether the statement is a lone UPDATE or DELETE with a WHERE.
func isFilteredWrite(t *sqlsyntax.Text, s sqltext.Statement) bool {
	if first := t.At(s.From); !first.Is(sqltext.KwUpdate) && !first.Is(sqltext.KwDelete) {
		return false
	}
	for i := s.From; i < s.To; i++ {
		switch token := t.Tokens[i]; {
		case token.Kind == sqltext.Open:
			i = t.Closing(i, s.To)
		case t.At(i-1).Kind == sqltext.Dot:
		case token.Is(sqltext.KwReturning):
			return false
		case token.Is(sqltext.KwWhere):
			return true
		}
	}
	return false
}
