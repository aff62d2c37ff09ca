package detector

import (
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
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
	argued      // a function whose arguments may give it other traits; no node keeps this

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
			factorial float4 float8 floor format format_type gcd gen_random_uuid greatest initcap int2 int4 int8 isfinite
			json_build_array json_build_object json_typeof jsonb_build_array jsonb_build_object jsonb_typeof lastval lcm least
			ln log log10 lower ltrim make_date make_interval md5 mod currval random normalize nullif num_nonnulls num_nulls
			obj_description oidvectortypes pi pow power quote_ident quote_literal quote_nullable radians regexp_like regexp_match
			regexp_replace regexp_split_to_array repeat replace reverse round row row_number row_to_json rtrim scale
			sha224 sha256 sha384 sha512 shobj_description sign sin sqrt string_to_array tan text to_ascii to_char to_date
			to_hex to_json to_jsonb to_number to_regclass to_regnamespace to_regproc to_regtype to_timestamp to_tsquery to_tsvector
			hashtext hashtextextended translate trim trunc txid_current upper width_bucket xpath`,
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = trait
		}
	}
	for _, name := range []string{"generate_series", "repeat", "set_config"} {
		table[name] |= argued
	}
	// The functions behind the comparison operators.
	for operand := range strings.FieldsSeq("bool int2 int4 int8 float4 float8 numeric_ oid name text bpchar bytea date_") {
		for operator := range strings.FieldsSeq("eq ne lt le gt ge like nlike regexeq") {
			table[operand+operator] = ordinary
		}
	}
	return table
}()

// nodeFacts is what the inspector adds to a node of the tree.
type nodeFacts struct {
	own, traits traits // of the node itself, and with all below it
}

func (in *inspector) has(id sqlsyntax.NodeID, wanted traits) bool {
	return in.facts[id].traits&wanted != 0
}
