package stmtfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func statementsIn(name, text string, options Options) (statements []string, last Record) {
	for record, err := range NewReader(name, strings.NewReader(text), options).Records() {
		if err == nil && record.Database != "postgres" {
			statements, last = append(statements, string(record.SQL)), *record
		}
	}
	return statements, last
}

const serverScript = `-- it's a script
create table t (a text);
copy t from stdin;
it's; data
\.
\echo don't
select 'a;'
  'b', $x$;$x$;
create function f() returns int begin atomic select 1; select 2; end;
select 1/0;
selec 1;
select 1 \g
`

// The server's three logs must list what psql sent, which is also what we split from its script.
func TestScriptsAndLogsAgreeWithARealServer(t *testing.T) {
	const prefix = "%n %c <%u|%d|%r> %i "
	server := pgtesting.Start(t, pgtest.Options{Settings: map[string]string{
		"logging_collector": "on", "log_destination": "stderr,csvlog,jsonlog", "log_filename": "server.log",
		"log_statement": "all", "log_min_duration_statement": "0", "log_line_prefix": prefix, "log_temp_files": "0",
	}})
	database := pgtesting.Database(t, server)
	psql := server.Command(t.Context(), server.Addr, database, "psql", "-X")
	psql.Stdin = strings.NewReader(serverScript)
	if output, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	const extended = "select $1::int"
	if _, err := pgtesting.Connect(t, server.URL(server.Addr, database)).Exec(t.Context(), extended, 1); err != nil {
		t.Fatal(err)
	}
	want, _ := statementsIn("script", serverScript, Options{})
	want = append(want, extended)

	for _, name := range []string{"server.log", "server.csv", "server.json"} {
		var got []string
		var last Record
		// The collector writes a moment after the server answers.
		for tries := 0; !slices.Contains(got, extended) && tries < 500; tries++ {
			time.Sleep(20 * time.Millisecond)
			text, err := os.ReadFile(filepath.Join(server.SocketDir, "data", "log", name))
			if err != nil {
				t.Fatal(err)
			}
			got, last = statementsIn("unnamed", string(text), Options{LogPrefix: prefix})
		}
		if !slices.EqualFunc(got, want, func(a, b string) bool { return strings.TrimSpace(a) == b }) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
		if last.User != server.User || last.Database != database || !last.Address.IsLoopback() {
			t.Errorf("%s: got %+v", name, last)
		}
	}
}
