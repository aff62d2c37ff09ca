package detector

import (
	"bytes"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// traits say what an expression holds, at any depth.
type traits uint32

const (
	holdsValue       traits = 1 << iota // a literal, where input may have been put
	readsApp                            // a table of the application
	readsLocal                          // a table of a WITH list
	readsCatalog                        // pg_catalog or information_schema
	readsCredentials                    // a catalog that holds passwords
	readsLogin                          // the user, database or schema
	readsVersion                        // the server's version, address or paths
	readsSetting                        // any other setting
	readsClock
	sleeps
	worksHard
	touchesFiles
	reaches     // runs SQL from a string, connects elsewhere, or controls the server
	dissects    // takes a string apart
	codes       // gives a character's code
	decodes     // makes text from codes
	gathers     // joins rows into one value
	counts      // an aggregate that gives a number
	generates   // a built-in function that gives rows
	callsCustom // a function that is not built in
	administers // any other function that is called for its effect, or that asks about privileges
	ordinary    // a built-in function of no interest

	readsServer = readsLogin | readsVersion
)

// functionTraits names the built-in functions that matter, and enough ordinary
// ones to tell them from an application's own.
var functionTraits = func() map[string]traits {
	table := map[string]traits{}
	for trait, names := range map[traits]string{
		sleeps: "pg_sleep pg_sleep_for pg_sleep_until",
		touchesFiles: `pg_read_file pg_read_binary_file pg_ls_dir pg_stat_file lo_import lo_export pg_file_write
			pg_file_rename pg_file_unlink pg_logdir_ls`,
		reaches: `dblink dblink_exec dblink_connect dblink_connect_u dblink_open dblink_send_query query_to_xml
			query_to_xml_and_xmlschema query_to_xmlschema table_to_xml table_to_xml_and_xmlschema schema_to_xml
			schema_to_xmlschema database_to_xml database_to_xmlschema database_to_xml_and_xmlschema ts_stat
			pg_terminate_backend pg_cancel_backend pg_reload_conf pg_rotate_logfile pg_promote pg_switch_wal`,
		readsVersion: "version inet_server_addr inet_server_port pg_postmaster_start_time pg_current_logfile",
		readsLogin:   "current_database current_schema current_schemas getpgusername",
		readsSetting: "current_setting",
		readsClock:   "now clock_timestamp statement_timestamp transaction_timestamp timeofday",
		dissects: `substr substring left right length char_length character_length octet_length bit_length strpos position
			starts_with split_part overlay lpad rpad`,
		codes:       "ascii get_byte get_bit",
		decodes:     "chr decode convert_from unistr",
		gathers:     "string_agg array_agg json_agg jsonb_agg xmlagg",
		administers: "nextval setval set_config",
		counts:      "count sum avg min max",
		generates: `generate_series generate_subscripts unnest aclexplode json_each jsonb_each json_each_text jsonb_each_text
			json_array_elements jsonb_array_elements json_array_elements_text jsonb_array_elements_text json_to_record
			jsonb_to_record json_to_recordset jsonb_to_recordset json_populate_record jsonb_populate_record
			json_populate_recordset jsonb_populate_recordset json_object_keys jsonb_object_keys regexp_matches
			regexp_split_to_table string_to_table json_table xmltable rows`,
		ordinary: `abs acldefault acos age array_append array_cat array_length array_lower array_position array_to_json
			array_to_string array_upper asin atan bool bool_and bool_or btrim cardinality cbrt ceil ceiling coalesce
			col_description concat concat_ws convert convert_to cos cot date date_part date_trunc degrees div encode exp extract
			factorial float4 float8 floor format format_type gcd gen_random_uuid greatest initcap int2 int4 int4eq int8 isfinite
			json_build_array json_build_object json_typeof jsonb_build_array jsonb_build_object jsonb_typeof lastval lcm least
			ln log log10 lower ltrim make_date make_interval md5 mod currval random normalize nullif num_nonnulls num_nulls
			obj_description oidvectortypes pi pow power quote_ident quote_literal quote_nullable radians regexp_like regexp_match
			regexp_replace regexp_split_to_array repeat replace reverse round row row_number row_to_json rtrim scale
			sha224 sha256 sha384 sha512 shobj_description sign sin sqrt string_to_array tan text texteq to_ascii to_char to_date
			to_hex to_json to_jsonb to_number to_regclass to_regnamespace to_regproc to_regtype to_timestamp to_tsquery to_tsvector
			translate trim trunc txid_current upper width_bucket xpath`,
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = trait
		}
	}
	return table
}()

// nodeFacts is what the inspector adds to a node of the tree.
type nodeFacts struct {
	own, traits traits // of the node itself, and with all below it
}

func (in *inspector) has(id sqltext.NodeID, wanted traits) bool {
	return in.facts[id].traits&wanted != 0
}

// gatherTraits works out each node's traits from its children's, and lists the nodes that are worth a visit.
func (in *inspector) gatherTraits() {
	nodes, notable := in.nodes, in.notable[:0]
	facts := zeroed(in.facts, len(nodes))
	in.facts = facts
	for id := range nodes {
		node := &nodes[id]
		if node.Kind == sqltext.NodeColumn || node.Kind == sqltext.NodeParam {
			continue
		}
		own := traits(0)
		switch node.Kind {
		case sqltext.NodeLiteral:
			if word := in.t.Tokens[node.From].Word; word != sqltext.KwTrue && word != sqltext.KwFalse {
				own = holdsValue
			}
		case sqltext.NodeCall:
			own = in.callTraits(node)
		case sqltext.NodeTable:
			own = in.tableTraits(node)
		case sqltext.NodeSession:
			own = sessionTraits(in.t.Tokens[node.Name].Word)
		}
		all := facts[id].traits | own
		facts[id] = nodeFacts{own, all}
		facts[node.Parent].traits |= all
		if in.isNotable(node, all) {
			notable = append(notable, sqltext.NodeID(id))
		}
	}
	facts[0], in.notable = nodeFacts{}, notable
}

func sessionTraits(word sqltext.Word) traits {
	switch word {
	case sqltext.KwCurrentDate, sqltext.KwCurrentTime, sqltext.KwCurrentTimestamp, sqltext.KwLocaltime, sqltext.KwLocaltimestamp:
		return readsClock
	}
	return readsLogin
}

func (in *inspector) tableTraits(table *sqltext.Node) traits {
	if table.Has(sqltext.Local) {
		return readsLocal
	}
	qualified := table.Name > table.From
	if !mayStartWith(in.t, table.Name, "pg") && (!qualified || !mayStartWith(in.t, table.Name-2, "pg") && !mayStartWith(in.t, table.Name-2, "in")) {
		return readsApp
	}
	var buffer nameBuffer
	name := buffer.of(in.t, table.Name)
	switch string(name) {
	case "pg_shadow", "pg_authid", "pg_user_mapping", "pg_user_mappings", "pg_hba_file_rules":
		return readsCatalog | readsCredentials
	}
	if hasPrefix(name, "pg_stat") || !qualified && hasPrefix(name, "pg_") {
		return readsCatalog
	}
	if qualified {
		if schema := string(buffer.of(in.t, table.Name-2)); schema == "pg_catalog" || schema == "information_schema" {
			return readsCatalog
		}
	}
	return readsApp
}

func (in *inspector) callTraits(call *sqltext.Node) traits {
	var buffer nameBuffer
	name := buffer.of(in.t, call.Name)
	own := traitsOfFunction(name)
	// Arguments are read only where they could matter: in an expression, subquery or later statement.
	block := &in.nodes[call.Parent]
	plain := block.Kind == sqltext.NodeBlock && block.From == 0 && !call.Clause.Filters()
	switch before := in.t.At(int(call.From) - 1); {
	case own == callsCustom && call.Clause == sqltext.ClauseOther && !before.Is(sqltext.KwCall) && !before.Is(sqltext.KwExecute):
		own = 0 // a word of syntax before a bracket, as in COPY (...)
	case own == callsCustom && call.Clause == sqltext.ClauseFrom && block.Kind == sqltext.NodeBlock:
		own |= readsApp
	case own == readsVersion && call.Child != 0:
		own = callsCustom
	case own == readsSetting && revealingSetting(in.t.Eval(call.Child).Text):
		own = readsVersion
	case plain:
	case string(name) == "generate_series", string(name) == "repeat":
		const heavy = 100_000
		if in.t.Eval(in.nodes[call.Child].Next).Number >= heavy {
			own |= worksHard
		}
	case string(name) == "set_config":
		if setting := string(in.t.Eval(call.Child).Text); setting == "role" || setting == "session_authorization" {
			own = reaches
		}
	}
	return own
}

func traitsOfFunction(name []byte) traits {
	if trait, known := functionTraits[string(name)]; known {
		return trait
	}
	if hasPrefix(name, "pg_") || hasPrefix(name, "_pg_") || hasPrefix(name, "has_") && bytes.HasSuffix(name, []byte("_privilege")) {
		return administers
	}
	return callsCustom
}

// revealingSetting reports whether a setting tells an intruder about the server.
func revealingSetting(name []byte) bool {
	switch string(name) {
	case "is_superuser", "server_version", "data_directory", "config_file", "hba_file", "listen_addresses", "port":
		return true
	}
	return false
}
