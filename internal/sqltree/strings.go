package sqltree

import (
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
)

// maxNesting bounds how many strings of code may hold one another.
const maxNesting = 6

// use is what a function does with its string arguments.
type use uint8

const (
	runsMarkedSQL use = iota + 1 // the tree marks the argument as code
	runsTwoQueries
	rewritesByQuery
	readsAnything
	readsTable
	// namesTable reads no rows, so a computed name there is no gap: ORMs and monitoring compute theirs.
	namesTable
	writesTable
	writesSequence
	readsSchema
	setsParameter
)

// uses lists the functions, built in or in contrib, that reach a table through a string.
var uses = map[string]use{
	"query_to_xml": runsMarkedSQL, "query_to_xmlschema": runsMarkedSQL, "query_to_xml_and_xmlschema": runsMarkedSQL,
	"ts_stat": runsMarkedSQL, "dblink": runsMarkedSQL, "dblink_exec": runsMarkedSQL, "dblink_open": runsMarkedSQL,
	"dblink_send_query": runsMarkedSQL,

	"crosstab": runsTwoQueries, "crosstab2": runsTwoQueries, "crosstab3": runsTwoQueries, "crosstab4": runsTwoQueries,
	"ts_rewrite": rewritesByQuery,

	"database_to_xml": readsAnything, "database_to_xml_and_xmlschema": readsAnything,
	"connectby": readsAnything, "xpath_table": readsAnything,

	"table_to_xml": readsTable, "table_to_xmlschema": readsTable, "table_to_xml_and_xmlschema": readsTable,
	"get_raw_page": readsTable, "dblink_build_sql_insert": readsTable, "dblink_build_sql_update": readsTable,
	"dblink_build_sql_delete": readsTable, "pgrowlocks": readsTable, "bt_page_items": readsTable, "verify_heapam": readsTable,
	"heap_force_kill": writesTable, "heap_force_freeze": writesTable, "pg_truncate_visibility_map": writesTable,
	"nextval": writesSequence, "setval": writesSequence,

	"schema_to_xml": readsSchema, "schema_to_xml_and_xmlschema": readsSchema,
	"set_config": setsParameter,
}

func init() {
	for name := range strings.FieldsSeq(`currval pg_sequence_last_value pg_get_sequence_data dblink_get_pkey
		pg_relation_size pg_table_size pg_indexes_size pg_total_relation_size pg_relation_filenode pg_relation_filepath
		pg_partition_tree pg_partition_root pg_partition_ancestors pg_prewarm pg_buffercache_evict_relation pg_freespace
		pgstattuple pgstattuple_approx pgstatindex pgstatginindex pgstathashindex pg_relpages
		pg_visibility pg_visibility_map pg_visibility_map_summary pg_check_frozen pg_check_visible
		bt_metap bt_page_stats bt_multi_page_stats hash_bitmap_info bt_index_check bt_index_parent_check gin_index_check
		brin_summarize_new_values brin_summarize_range brin_desummarize_range gin_clean_pending_list`) {
		uses[name] = namesTable
	}
}

// readStrings finds what the grammar cannot see in tokens s, whose tree is
// the nodes [from, to): code in strings, and names in strings.
func (r *reader) readStrings(t *sqlsyntax.Text, s span, from, to sqlsyntax.NodeID) {
	tree := t.Tree()
	if tree.TooDeep {
		r.computedSQL()
	}
	unseenCalls := r.scanNames(t, s)
	var name []byte
	for id := from; id < to; id++ {
		node := &tree.Nodes[id]
		if node.Code != sqlsyntax.NotCode {
			r.readCode(t, id)
		}
		// Whatever the function is, it was given a relation.
		if node.Kind == sqlsyntax.NodeCast && tree.Nodes[node.Parent].Kind == sqlsyntax.NodeCall && isNamed(t, int(node.Name), "regclass") {
			r.readTableArgument(t, id, namesTable)
		}
		if unseenCalls > 0 && node.Kind == sqlsyntax.NodeCall && t.At(int(node.Name)).IsName() {
			if name = t.AppendName(name[:0], t.Tokens[node.Name]); uses[string(name)] != 0 {
				unseenCalls--
				r.readCall(t, id, uses[string(name)])
			}
		}
	}
	// One of those functions is used in a way that the tree does not follow.
	if unseenCalls > 0 {
		r.computedSQL()
	}
}

// scanNames reads each SET search_path, and counts the calls of functions in uses.
func (r *reader) scanNames(t *sqlsyntax.Text, s span) (calls int) {
	var name []byte
	for i := s.from; i < s.to; i++ {
		if !t.Tokens[i].IsName() {
			continue
		}
		name = t.AppendName(name[:0], t.Tokens[i])
		switch next := t.At(i + 1); {
		case next.Kind == sqltext.Open && uses[string(name)] != 0:
			calls++
		case t.At(i-1).Kind == sqltext.Dot && isNamed(t, i, "ts_stat", "crosstab2", "crosstab3", "crosstab4", "pgrowlocks", "verify_heapam", "pg_truncate_visibility_map"):
			calls++ // (x).f calls f(x)
		case strings.EqualFold(string(name), "search_path") && (next.Is(sqltext.KwTo) || next.Kind == sqltext.Operator) && followsSet(t, i):
			r.readSchemaList(t, i+2)
		case string(name) == "schema" && next.Kind == sqltext.String && followsSet(t, i):
			r.readSchemaList(t, i+1)
		}
	}
	return calls
}

// followsSet allows for LOCAL or SESSION in between.
func followsSet(t *sqlsyntax.Text, i int) bool {
	return t.At(i-1).Is(sqltext.KwSet) || t.At(i-2).Is(sqltext.KwSet)
}

func (r *reader) readSchemaList(t *sqlsyntax.Text, i int) {
	for ; ; i += 2 {
		if token := t.At(i); token.Kind == sqltext.String {
			r.addSchema(string(t.AppendValue(nil, token)))
		} else if token.IsName() && !token.Is(sqltext.KwDefault) {
			r.addSchema(string(t.AppendName(nil, token)))
		}
		if t.At(i+1).Kind != sqltext.Comma {
			return
		}
	}
}

func (r *reader) addSchema(name string) {
	if name != "" && name != "$user" {
		r.current.Schemas = append(r.current.Schemas, name)
	}
}

func (r *reader) readCode(t *sqlsyntax.Text, id sqlsyntax.NodeID) {
	nodes := t.Tree().Nodes
	// What EXECUTE format(...) runs is only a template.
	if call := &nodes[nodes[id].Parent]; call.Kind == sqlsyntax.NodeCall && isNamed(t, int(call.Name), "format") {
		r.computedSQL()
	}
	if nodes[id].Code != sqlsyntax.CodeForeign || !t.IsRoutineBody(id) || !r.compiled {
		r.readText(t.Open(id), nodes[id].Code == sqlsyntax.CodeQuery)
	} else if symbol, ok := constant(t, id); ok && t.At(int(nodes[id].To)).Kind != sqltext.Comma {
		// AS 'pg_sleep' LANGUAGE internal gives that function a second name.
		r.current.Functions = append(r.current.Functions, policy.Name{Name: symbol})
	}
}

// isCompiled reports whether a statement defines a routine in C, whose strings name a file and a symbol.
func isCompiled(t *sqlsyntax.Text, s span) bool {
	at := findWord(t, s, sqltext.KwLanguage)
	isLast := at+2 <= s.to && findWord(t, span{at + 2, s.to}, sqltext.KwLanguage) == s.to
	return isLast && slices.Contains([]string{"c", "internal"}, strings.ToLower(strings.Trim(string(t.Source(t.Tokens[at+1])), `'"`)))
}

// readText reads the code in a string, or nil if that is no constant. Unless it is plain SQL, it may be PL/pgSQL.
func (r *reader) readText(code *sqlsyntax.Text, plain bool) {
	if code == nil || r.nesting == maxNesting {
		r.computedSQL()
		return
	}
	if _, complete := code.CommandsInCode(); !complete {
		r.computedSQL()
	}
	r.nesting++
	tree := code.Tree()
	for _, statement := range tree.Statements {
		if s := (span{statement.From, statement.To}); plain {
			r.current.Commands |= statement.Commands &^ notSQL
			r.readSQL(code, "", s)
		} else {
			r.readBlockStatement(code, s)
		}
	}
	r.readStrings(code, span{0, len(code.Tokens)}, 1, sqlsyntax.NodeID(len(tree.Nodes)))
	r.nesting--
}

// constant returns the string that an argument gives, through any cast to a name.
func constant(t *sqlsyntax.Text, id sqlsyntax.NodeID) (string, bool) {
	nodes := t.Tree().Nodes
	if node := &nodes[id]; node.Kind == sqlsyntax.NodeCast && isNamed(t, int(node.Name), "regclass", "name") {
		id = node.Child
	}
	value := t.Eval(id)
	return string(value.Text), value.Type == sqlsyntax.TypeText
}

func (r *reader) readCall(t *sqlsyntax.Text, id sqlsyntax.NodeID, how use) {
	nodes := t.Tree().Nodes
	first := nodes[id].Child
	second := nodes[first].Next
	switch how {
	case runsMarkedSQL:
	case runsTwoQueries:
		r.readQueryArgument(t, first)
		if second != 0 && t.Eval(second).Type != sqlsyntax.TypeNumber {
			r.readQueryArgument(t, second)
		}
	case rewritesByQuery:
		if nodes[second].Next == 0 {
			r.readQueryArgument(t, second)
		}
	case readsAnything:
		r.computedSQL()
	case readsTable, namesTable, writesTable, writesSequence:
		r.readTableArgument(t, first, how)
	case readsSchema:
		if schema, ok := constant(t, first); ok {
			r.addSchema(schema)
		}
		r.computedSQL()
	case setsParameter:
		if parameter, ok := constant(t, first); ok && !strings.EqualFold(parameter, "search_path") {
			return
		}
		path, ok := constant(t, second)
		if !ok {
			r.computedSearchPath()
		}
		for _, schema := range SplitNames(path, ',') {
			r.addSchema(schema)
		}
	}
}

func (r *reader) readQueryArgument(t *sqlsyntax.Text, id sqlsyntax.NodeID) {
	var code sqlsyntax.Text
	if sql, ok := constant(t, id); !ok || code.Lex([]byte(sql), t.Dialect) != nil {
		r.computedSQL()
		return
	}
	r.readText(&code, true)
}

func (r *reader) readTableArgument(t *sqlsyntax.Text, id sqlsyntax.NodeID, how use) {
	text, ok := constant(t, id)
	parts := SplitNames(text, '.')
	// A number there is the table's OID.
	if !ok || len(parts) == 0 || strings.Trim(text, "0123456789") == "" {
		if how == readsTable || how == writesTable {
			r.computedSQL()
		}
		return
	}
	name := policy.Name{Name: parts[len(parts)-1]}
	if len(parts) > 1 {
		name.Schema = parts[len(parts)-2]
	}
	if r.current.Tables = append(r.current.Tables, name); how == writesSequence || how == writesTable {
		r.current.Written = append(r.current.Written, name)
	}
}

// SplitNames reads a list of names as the server reads search_path or a
// regclass: quoted names are kept as they are, and others folded to lower case.
func SplitNames(list string, separator byte) []string {
	var names []string
	var name []byte
	quoted := false
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || !quoted && list[i] == separator:
			if len(name) > 0 {
				names = append(names, strings.ToValidUTF8(string(name[:min(len(name), sqltext.MaxName)]), ""))
			}
			name = name[:0]
		case list[i] == '"':
			if quoted = !quoted; quoted && i > 0 && list[i-1] == '"' {
				name = append(name, '"')
			}
		case !quoted && 'A' <= list[i] && list[i] <= 'Z':
			name = append(name, list[i]-'A'+'a')
		case quoted || strings.IndexByte(" \t\n\r\f\v", list[i]) < 0:
			name = append(name, list[i])
		}
	}
	return names
}
