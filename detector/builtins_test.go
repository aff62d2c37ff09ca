package detector

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

var update = flag.Bool("update", false, "add the server's functions to builtins.txt")

func TestMain(m *testing.M) { os.Exit(pgtesting.Main(m)) }

func TestTheListsOfFunctionsAgreeWithTheServer(t *testing.T) {
	server := pgtesting.Shared(t)
	conn := pgtesting.Connect(t, server.URL(server.Addr, pgtesting.Database(t, server, "CREATE EXTENSION dblink")))
	names := func(name, filter string) []string {
		rows, _ := conn.Query(t.Context(), "SELECT DISTINCT "+name+" FROM pg_proc WHERE "+filter) // CollectRows gives the error
		found, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil || len(found) == 0 {
			t.Fatalf("no function has %s: %v", filter, err)
		}
		return found
	}

	for filter, kind := range map[string]traits{
		`proname ~ '^pg_sleep'`: sleeps,
		`proname ~ '^pg_(ls_|read_.*file|stat_file)|^lo_(im|ex)port'`:                               touchesFiles,
		`proname ~ '_to_xml' OR proname ~ '^lo(_get|_put|_unlink|read|write)'`:                      reaches,
		`proname ~ '^dblink($|_exec|_connect|_open|_send)'`:                                         reaches,
		`proname ~ '^pg_' AND proacl IS NOT NULL AND provolatile = 'v' AND NOT proretset`:           reaches | touchesFiles | readsVersion,
		`prokind = 'a' AND proname ~ 'agg($|_strict|_unique)' AND proname !~ 'range|^pg_'`:          gathers,
		`pronamespace = 'pg_catalog'::regnamespace AND proname ~ '^inet_server_|^version$|^getpgu'`: readsServer,
	} {
		for _, name := range names("proname::text", filter) {
			if traitsOfFunction([]byte(name))&kind == 0 {
				t.Errorf("%s is missing from the functions that have %s", name, filter)
			}
		}
	}

	// SQL cannot call a function that takes a pointer. Those that start with pg_ are known by that.
	callable := names(`proname || CASE WHEN proretset THEN '*' ELSE '' END`, `pronamespace = 'pg_catalog'::regnamespace AND proname ~ '^[a-z][a-z0-9_]*$'
		AND proname !~ '^(pg|binary_upgrade)_' AND NOT 'internal'::regtype = ANY (proargtypes) AND prorettype <> 'trigger'::regtype`)
	listed := map[string]bool{}
	for name := range strings.FieldsSeq(builtins) {
		listed[name] = true
	}
	missing := slices.DeleteFunc(slices.Clone(callable), func(name string) bool { return listed[name] })
	const newInARelease = 60
	if *update {
		writeBuiltins(t, slices.Sorted(slices.Values(append(missing, slices.Collect(maps.Keys(listed))...))))
	} else if len(missing) > newInARelease {
		t.Errorf("builtins.txt lacks %v: run this test with -update", missing)
	}
}

func writeBuiltins(t *testing.T, names []string) {
	t.Helper()
	var file []byte
	for line := range slices.Chunk(names, 12) {
		file = append(file, strings.Join(line, " ")+"\n"...)
	}
	if err := os.WriteFile("builtins.txt", file, 0o644); err != nil {
		t.Fatal(err)
	}
}
