package worker

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/sqltree"
	"github.com/pgmoat/pgmoat/policy"
)

// object is a node of the parse tree. Where a field could hold any type of node,
// the node is wrapped in an object whose one key, in upper case, is the type.
type object = map[string]any

func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// words returns the strings in a String, a List, a TypeName or an array of them.
func words(value any) []string {
	var all []string
	for _, item := range as[[]any](value) {
		all = append(all, words(item)...)
	}
	node := as[object](value)
	if word, ok := as[object](node["String"])["sval"].(string); ok {
		return []string{word}
	}
	if list, ok := node["List"].(object); ok {
		return words(list["items"])
	}
	if typeName, ok := node["TypeName"].(object); ok {
		return words(typeName["names"])
	}
	return all
}

func appendName(names []policy.Name, parts []string) []policy.Name {
	switch n := len(parts); {
	case n == 1:
		return append(names, policy.Name{Name: parts[0]})
	case n > 1:
		return append(names, policy.Name{Schema: parts[n-2], Name: parts[n-1]})
	}
	return names
}

type walker struct {
	sqltree.Reply
	// withNames counts the WITH queries of each name that are in scope.
	withNames map[string]int
	// functionRows maps the alias of each function in a FROM to its declared columns.
	functionRows map[string][]string
	// qualified holds each alias.column.
	qualified []policy.Name
	// defining is set inside CREATE OPERATOR, AGGREGATE and the like.
	defining bool
}

// walk visits a value inside a node of the given type. If it is a relation,
// written says whether the statement changes it.
func (w *walker) walk(value any, kind string, written bool) {
	for _, item := range as[[]any](value) {
		w.walk(item, kind, written)
	}
	node := as[object](value)
	if node["relname"] != nil {
		w.relation(node, written)
		return
	}
	scope := w.enterWith(as[object](node["withClause"]))
	w.calls(node)
	for key, child := range node {
		switch {
		case key == "withClause", key == "lockedRels": // FOR UPDATE OF names aliases
		case key == "RangeVar", key == "List":
			w.walk(child, kind, written)
		case unicode.IsUpper(rune(key[0])):
			w.typed(key, as[object](child))
			w.walk(child, key, false)
		default:
			w.walk(child, kind, isWritten(kind, key, node))
		}
	}
	for _, name := range scope {
		w.withNames[name]--
	}
}

// enterWith walks a WITH list. A query sees those before it, or all under
// RECURSIVE, so in `WITH t AS (TABLE t)` the inner t is a real table.
func (w *walker) enterWith(with object) (names []string) {
	recursive := as[bool](with["recursive"])
	for _, item := range as[[]any](with["ctes"]) {
		if !recursive {
			w.walk(item, "", false)
		}
		name := as[string](as[object](as[object](item)["CommonTableExpr"])["ctename"])
		names = append(names, name)
		w.withNames[name]++
	}
	if recursive {
		w.walk(with["ctes"], "", false)
	}
	return names
}

// isWritten takes every relation that a statement names directly for changed,
// but for the few kinds that only read theirs.
func isWritten(kind, field string, node object) bool {
	switch field {
	case "rel": // SELECT INTO and CREATE TABLE AS
		return true
	case "fromClause", "usingClause", "sourceRelation", "constrrel":
		return false
	}
	switch kind {
	case "CopyStmt":
		return as[bool](node["is_from"])
	case "SelectStmt", "LockStmt", "ClusterStmt", "ReindexStmt":
		return false
	}
	return strings.HasSuffix(kind, "Stmt") || kind == "PartitionCmd"
}

func (w *walker) relation(node object, written bool) {
	name := policy.Name{Schema: as[string](node["schemaname"]), Name: as[string](node["relname"])}
	if written {
		w.Written = append(w.Written, name)
	} else if name.Schema == "" && w.withNames[name.Name] > 0 {
		return
	}
	w.Tables = append(w.Tables, name)
	if alias := as[string](as[object](node["alias"])["aliasname"]); alias != "" {
		w.Aliases[alias] = name.Name
	}
}

func (w *walker) calls(node object) {
	parts := words(node["funcname"])
	// The grammar itself qualifies calls such as extract(a FROM b).
	if node["funcformat"] == "COERCE_SQL_SYNTAX" && len(parts) > 1 {
		parts = parts[1:]
	}
	w.Functions = appendName(w.Functions, parts)
	w.Functions = appendName(w.Functions, words(node["objname"]))
	if w.defining {
		w.Functions = appendName(w.Functions, words(node["names"]))
	}
}

// typed records what only a node's type can tell.
func (w *walker) typed(kind string, node object) {
	switch {
	case kind == "UpdateStmt", kind == "DeleteStmt":
		if command, _ := sqltext.CommandNamed(strings.ToLower(strings.TrimSuffix(kind, "Stmt"))); node["whereClause"] == nil {
			w.MissingWhere |= command.Set()
		}
	case strings.HasSuffix(kind, "Stmt"), kind == "PublicationObjSpec":
		w.definition(kind, node)
	default:
		w.fields(kind, node)
	}
}

// fields finds what may be calls in disguise: the server reads (x).f as f(x),
// and does the same for x.f unless x has such a column, which a function's alias seldom has.
func (w *walker) fields(kind string, node object) {
	switch kind {
	case "A_Indirection":
		for _, field := range words(node["indirection"]) {
			w.Functions = append(w.Functions, policy.Name{Name: field})
		}
	case "ColumnRef":
		if parts := words(node["fields"]); len(parts) >= 2 {
			w.qualified = appendName(w.qualified, parts)
		}
	case "RangeFunction":
		alias := as[object](node["alias"])
		name, named := alias["aliasname"].(string)
		if !named {
			name = firstFunction(node)
		}
		// Another scope may give the same alias other columns.
		if _, taken := w.functionRows[name]; taken {
			w.functionRows[name] = nil
		} else {
			w.functionRows[name] = words(alias["colnames"])
		}
	}
}

// firstFunction returns the name that stands in for a missing alias, or "" for
// a function with syntax of its own.
func firstFunction(rangeFunction object) string {
	first := func(list any) object {
		items := append(as[[]any](list), nil)
		return as[object](items[0])
	}
	call := first(as[object](first(rangeFunction["functions"])["List"])["items"])
	if parts := words(as[object](call["FuncCall"])["funcname"]); len(parts) > 0 {
		return parts[len(parts)-1]
	}
	return ""
}

func (w *walker) addFieldCalls() {
	_, anyAlias := w.functionRows[""]
	for _, column := range w.qualified {
		if declared, isRow := w.functionRows[column.Schema]; anyAlias || isRow && !slices.Contains(declared, column.Name) {
			w.Functions = append(w.Functions, policy.Name{Name: column.Name})
		} else if !isRow {
			w.Fields = append(w.Fields, policy.Name{Name: column.Name})
		}
	}
}
