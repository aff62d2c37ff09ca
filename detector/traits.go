package detector

import (
	"bytes"
	_ "embed" // for the list of functions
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

// builtins names the server's own functions, each with a * if it gives rows. A test adds new ones from pg_proc.
//
//go:embed builtins.txt
var builtins string

// functionTraits says what the built-in functions do.
var functionTraits = func() map[string]traits {
	table := map[string]traits{}
	for name := range strings.FieldsSeq(builtins) {
		if name, rows := strings.CutSuffix(name, "*"); rows {
			table[name] = generates
		} else {
			table[name] = ordinary
		}
	}
	for trait, names := range map[traits]string{
		touchesFiles: "pg_stat_file lo_import lo_export pg_logdir_ls",
		reaches: `dblink dblink_exec dblink_connect dblink_connect_u dblink_open dblink_send_query ts_stat lo_get lo_put lo_unlink loread lowrite
			pg_terminate_backend pg_cancel_backend pg_reload_conf pg_rotate_logfile pg_promote pg_switch_wal pg_create_restore_point`,
		readsVersion: "version inet_server_addr inet_server_port pg_postmaster_start_time pg_current_logfile",
		readsLogin:   "current_database current_schema current_schemas getpgusername",
		readsSetting: "current_setting",
		readsClock:   "now clock_timestamp statement_timestamp transaction_timestamp timeofday",
		dissects: `substr substring left right length char_length character_length octet_length bit_length strpos position
			starts_with split_part overlay lpad rpad`,
		codes:       "ascii get_byte get_bit",
		decodes:     "chr decode convert_from unistr",
		administers: "nextval setval set_config lo_create lo_from_bytea",
		counts:      "count sum avg min max",
		// The grammar knows these, and pg_proc does not.
		gathers:   "json_arrayagg json_objectagg",
		generates: "json_table xmltable rows",
		ordinary:  "coalesce greatest least nullif row trim",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = trait
		}
	}
	for _, name := range []string{"generate_series", "repeat", "lpad", "rpad", "set_config"} {
		table[name] |= argued
	}
	return table
}()

func traitsOfFunction(name []byte) traits {
	trait := functionTraits[string(name)]
	switch {
	case trait == ordinary && bytes.Contains(name, []byte("_to_xml")):
		return reaches
	case trait == ordinary && endsWithAny(name, "agg", "agg_strict", "agg_unique", "agg_unique_strict"):
		return gathers
	case trait == ordinary && startsWithAny(name, "has_"):
		return administers
	case trait != 0:
		return trait
	case !startsWithAny(name, "pg_", "_pg_"):
		return callsCustom
	case startsWithAny(name, "pg_sleep"):
		return sleeps
	case startsWithAny(name, "pg_ls_", "pg_read_", "pg_file_"):
		return touchesFiles
	case startsWithAny(name, "pg_backup_", "pg_log_", "pg_replication_origin_", "pg_stat_reset", "pg_stat_have", "pg_wal_replay_"):
		return reaches
	}
	return administers
}

// nodeFacts is what the inspector adds to a node of the tree.
type nodeFacts struct {
	own, traits traits // of the node itself, and with all below it
}

func (in *inspector) has(id sqlsyntax.NodeID, wanted traits) bool {
	return in.facts[id].traits&wanted != 0
}
