package calibrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	pgquery "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
)

// Vet tells harmless queries from others. A read-only transaction is not enough,
// since it lets a query end sessions, read files and take locks.
type Vet struct {
	// harmless holds the functions that may be called. Others are named in harmful,
	// if they can be written as a field: (1).pg_sleep is pg_sleep(1).
	harmless, harmful []string
	// operators holds those with a volatile function behind them.
	operators                []string
	types, tables, relations []string
}

// longestVetted is far below the size at which nesting overflows the parser's stack.
const longestVetted = 4 << 10

// stableFunctions only read the clock or the session's formats.
var stableFunctions = []string{
	"age", "array_to_string", "concat", "concat_ws", "date", "date_part", "date_trunc", "extract", "format", "generate_series", "json_agg",
	"json_build_object", "jsonb_agg", "jsonb_build_object", "length", "now", "overlaps", "plainto_tsquery", "timezone", "to_char", "to_date",
	"to_json", "to_jsonb", "to_number", "to_timestamp", "to_tsquery", "to_tsvector",
}

// NewVet reads what the database's names stand for. It refuses a superuser,
// for whom a mistake of ours would have no limit.
func NewVet(ctx context.Context, conn *pgx.Conn, tables []*dbschema.Table) (*Vet, error) {
	v, superuser := &Vet{}, false
	err := conn.QueryRow(ctx, `
		WITH functions AS (
			SELECT proname::text AS name, bool_or(pronargs - pronargdefaults <= 1 AND pronargs >= 1) AS unary,
				bool_and(pronamespace = 'pg_catalog'::regnamespace AND oid < 16384 AND (provolatile = 'i' OR proname = ANY ($1))) AS harmless
			FROM pg_proc GROUP BY 1)
		SELECT (SELECT bool_or(rolsuper) FROM pg_roles WHERE rolname IN (session_user, current_user)),
			ARRAY(SELECT name FROM functions WHERE harmless), ARRAY(SELECT name FROM functions WHERE unary AND NOT harmless),
			ARRAY(SELECT oprname::text FROM pg_operator o JOIN pg_proc p ON p.oid = oprcode WHERE provolatile = 'v'),
			ARRAY(SELECT typname::text FROM pg_type GROUP BY 1 HAVING bool_and(typnamespace = 'pg_catalog'::regnamespace OR typtype = 'e')),
			ARRAY(SELECT relname::text FROM pg_class)`,
		stableFunctions).Scan(&superuser, &v.harmless, &v.harmful, &v.operators, &v.types, &v.relations)
	if err != nil {
		return nil, err
	}
	if superuser {
		return nil, errors.New("a model's SQL is not run as a superuser: give --url a role that may only read, such as a member of pg_read_all_data")
	}
	for _, table := range tables {
		// A bare name counts if that is what it means in this session.
		var schema string
		var visible bool
		if err := conn.QueryRow(ctx, "SELECT nspname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE format('%I.%I', nspname, relname) = $1",
			table.Name).Scan(&schema, &visible); err != nil {
			return nil, err
		}
		if v.tables = append(v.tables, schema+"\x00"+table.Bare); visible {
			v.tables = append(v.tables, "\x00"+table.Bare)
		}
	}
	return v, nil
}

// Check returns [ErrUnsafe] unless sql is one SELECT of the schema's tables
// that calls only harmless built-in functions.
func (v *Vet) Check(sql string) error {
	// The parser and the server disagree about where some escaped strings end.
	if len(sql) > longestVetted || strings.ContainsAny(sql, "\\\x00") {
		return fmt.Errorf("%w: it is long, or holds a backslash", ErrUnsafe)
	}
	text, err := pgquery.ParseToJSON(sql)
	var tree struct {
		Stmts []struct{ Stmt map[string]any }
	}
	if err != nil || json.Unmarshal([]byte(text), &tree) != nil {
		return errInvalid
	}
	if len(tree.Stmts) != 1 || tree.Stmts[0].Stmt["SelectStmt"] == nil {
		return fmt.Errorf("%w: it is not one SELECT", ErrUnsafe)
	}
	if culprit := v.walk(tree.Stmts[0].Stmt); culprit != "" {
		return fmt.Errorf("%w: it uses %q", ErrUnsafe, culprit)
	}
	return nil
}

// walk returns the first thing in a tree that is not allowed.
func (v *Vet) walk(tree any) (culprit string) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			if culprit = v.walk(item); culprit != "" {
				return culprit
			}
		}
	case map[string]any:
		for field, value := range tree {
			if culprit = v.forbidden(field, value); culprit == "" {
				culprit = v.walk(value)
			}
			if culprit != "" {
				return culprit
			}
		}
	}
	return ""
}

func (v *Vet) forbidden(field string, value any) (culprit string) {
	node, _ := value.(map[string]any)
	names := namesIn(value)
	allowed := true
	switch field {
	case "intoClause", "lockingClause", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt", "RangeTableSample":
		return field
	case "funcname":
		allowed = builtIn(names, v.harmless)
	case "names": // of a type, whose casts and checks are functions too
		allowed = builtIn(names, v.types)
	case "name", "operName", "useOp":
		allowed = len(names) == 0 || !slices.Contains(v.operators, names[len(names)-1])
	case "fields", "indirection":
		if field == "fields" && len(names) > 0 {
			names = names[1:]
		}
		allowed = !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(v.harmful, name) })
	case "RangeVar":
		// A name that no relation has is a WITH query's, or an error. A view could call anything.
		schema, _ := node["schemaname"].(string)
		name, _ := node["relname"].(string)
		allowed, names = slices.Contains(v.tables, schema+"\x00"+name) || !slices.Contains(v.relations, name), []string{name}
	}
	if allowed {
		return ""
	}
	return field + " " + strings.Join(names, ".")
}

func builtIn(name, allowed []string) bool {
	if len(name) == 2 && name[0] == "pg_catalog" {
		name = name[1:]
	}
	return len(name) == 1 && slices.Contains(allowed, name[0])
}

// namesIn returns the strings in a list of nodes.
func namesIn(value any) (names []string) {
	list, _ := value.([]any)
	for _, item := range list {
		node, _ := item.(map[string]any)
		if text, isString := node["String"].(map[string]any); isString {
			name, _ := text["sval"].(string)
			names = append(names, name)
		}
	}
	return names
}
