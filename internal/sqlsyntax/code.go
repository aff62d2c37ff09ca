package sqlsyntax

import (
	"bytes"
	"regexp"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Code says how the server runs a string.
type Code uint8

// The kinds of code string.
const (
	NotCode     Code = iota
	CodeBlock        // the body of a DO, which runs now
	CodeQuery        // SQL that a function or EXECUTE runs now
	CodeRoutine      // the body of a function or procedure, which is stored
	CodeForeign      // a body in a language other than SQL and PL/pgSQL
)

// maxCodeNesting bounds how many code strings may hold one another.
const maxCodeNesting = 6

// markBody marks the body of a DO or of a new routine among the statement's nodes.
func (p *parser) markBody(statement sqltext.Statement, nodes []Node) {
	code := CodeBlock
	if p.t.Nesting > 0 {
		p.markExecuted(nodes)
	}
	if p.t.CreatesRoutine(statement.From) {
		code = CodeRoutine
	} else if statement.Command != sqltext.CmdDo {
		return
	}
	foreign := p.t.namesForeignLanguage(statement)
	for i := range nodes {
		node := &nodes[i]
		if node.Kind != NodeLiteral || p.tokens[node.From].Kind != sqltext.String {
			continue
		}
		if before := p.tokens[node.From-1]; before.Is(sqltext.KwAs) || code == CodeBlock && !before.Is(sqltext.KwLanguage) {
			if node.Code = code; foreign {
				node.Code = CodeForeign
			}
		}
	}
}

func (t *Text) namesForeignLanguage(statement sqltext.Statement) bool {
	foreign := false
	for i := statement.From; i+1 < statement.To; i++ {
		if t.Tokens[i].Kind == sqltext.Open {
			i = t.Closing(i, statement.To)
		} else if t.Tokens[i].Is(sqltext.KwLanguage) {
			name := bytes.Trim(t.Source(t.Tokens[i+1]), `'"`)
			// A name in another spelling is taken for SQL, so that its body is read.
			if sqltext.EqualFold(name, "sql") || sqltext.EqualFold(name, "plpgsql") || t.Tokens[i+1].Flags != 0 || bytes.ContainsRune(name, '\'') {
				return false
			}
			foreign = true
		}
	}
	return foreign
}

// markExecuted marks what PL/pgSQL's EXECUTE runs: a constant, or the template given to format().
func (p *parser) markExecuted(nodes []Node) {
	for i := range nodes {
		node := &nodes[i]
		if p.Nodes[node.Parent].Kind != NodeBlock {
			continue
		}
		switch called := node.Kind == NodeCall && node.Child != 0; {
		case called && p.tokens[node.Name].Is(sqltext.KwExecute):
			p.Nodes[node.Child].Code = CodeQuery
		case !p.t.At(int(node.From)-1).Is(sqltext.KwExecute) || node.Kind == NodeColumn:
		case called && p.t.isFormat(node):
			p.Nodes[node.Child].Code = CodeQuery
		default:
			node.Code = CodeQuery
		}
	}
}

func (t *Text) isFormat(node *Node) bool {
	return node.Kind == NodeCall && sqltext.EqualFold(t.Source(t.Tokens[node.Name]), "format")
}

var formatsCode = regexp.MustCompile(`%[-*$0-9]*s`)

// markQueryArguments marks the arguments of a function that runs SQL.
func (p *parser) markQueryArguments(id NodeID) {
	call := &p.Nodes[id]
	name := p.tokens[call.Name]
	const shortest = len("dblink")
	if int(name.End-name.Start) < shortest || !name.IsName() {
		return
	}
	var buffer [2 * sqltext.MaxName]byte
	switch string(p.t.AppendName(buffer[:0], name)) {
	case "query_to_xml", "query_to_xmlschema", "query_to_xml_and_xmlschema", "ts_stat", "crosstab":
		if call.Child != 0 {
			p.Nodes[call.Child].Code = CodeQuery
		}
	case "dblink", "dblink_exec", "dblink_open", "dblink_send_query":
		// The SQL is the last argument, but for a boolean. Those before it may hold a password.
		last := NodeID(0)
		for child := call.Child; child != 0; child = p.Nodes[child].Next {
			if first := p.tokens[p.Nodes[child].From]; !first.Is(sqltext.KwTrue) && !first.Is(sqltext.KwFalse) {
				last = child
			}
		}
		if last != 0 {
			p.Nodes[last].Code = CodeQuery
		}
	}
}

// Open lexes the code string at a node of [Text.Tree]. The result is lent until
// the next call. It is nil if the string is no constant, is in another language
// or lies within too many others.
func (t *Text) Open(id NodeID) *Text {
	if code := t.parser.Nodes[id].Code; code == NotCode || code == CodeForeign || t.Nesting == maxCodeNesting {
		return nil
	}
	value := t.Eval(id)
	if value.Type != TypeText {
		return nil
	}
	if t.opened == nil {
		t.opened = &Text{Text: sqltext.Text{Nesting: t.Nesting + 1}}
	}
	t.code = append(t.code[:0], value.Text...)
	if t.opened.Lex(t.code, t.Dialect) != nil {
		return nil
	}
	return t.opened
}

// IsRoutineBody reports whether a node is code, in any language, that is stored and not run.
func (t *Text) IsRoutineBody(id NodeID) bool {
	node := &t.parser.Nodes[id]
	return node.Code == CodeRoutine || node.Code == CodeForeign && t.At(int(node.From)-1).Is(sqltext.KwAs)
}

// CommandsInCode returns the commands in the strings that the text runs now: DO
// bodies and the SQL given to functions such as dblink. Complete is false if
// some of that code is built while it runs, or is in another language.
func (t *Text) CommandsInCode() (found sqltext.CommandSet, complete bool) {
	complete = true
	tree := t.Tree()
	for id := range tree.Nodes {
		node := &tree.Nodes[id]
		if t.Nesting > 0 && node.Kind == NodeColumn && t.At(int(node.From)-1).Is(sqltext.KwExecute) {
			complete = complete && (t.Tokens[node.From].Is(sqltext.KwFunction) || t.Tokens[node.From].Is(sqltext.KwProcedure))
		}
		if node.Code == NotCode || t.IsRoutineBody(NodeID(id)) {
			continue
		}
		inner := t.Open(NodeID(id))
		if inner == nil {
			complete = false
			continue
		}
		nested, all := inner.CommandsInCode()
		if node.Code == CodeQuery {
			for _, statement := range inner.Statements() {
				nested |= statement.Commands & sqltext.CmdCreate.Set() // outside PL/pgSQL, INTO names a table
			}
		}
		// In a template of format(), only %I and %L keep their arguments from being code.
		template := t.isFormat(&tree.Nodes[node.Parent])
		all = all && (!template || !formatsCode.Match(inner.SQL))
		found, complete = found|nested|inner.CommandsInBlock(), complete && all
	}
	return found, complete
}
