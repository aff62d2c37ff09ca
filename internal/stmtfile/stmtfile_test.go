package stmtfile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func describe(r *Record) string {
	text := fmt.Sprintf("%d|%s", r.Line, r.SQL)
	if r.User+r.Database != "" {
		text += "|" + r.User + "@" + r.Database
	}
	if r.Address.IsValid() {
		text += "|" + r.Address.String()
	}
	if r.Label != Unlabelled {
		text += fmt.Sprint("|attack=", r.Label == Attack)
	}
	if r.HasMS {
		text += fmt.Sprint("|", r.MS, "ms")
	}
	if r.Plan != nil {
		text += "|" + string(r.Plan)
	}
	if r.Event != nil {
		text += fmt.Sprint("|", *r.Event)
	}
	return text
}

func readAll(name string, source io.Reader, options Options) (records []string, skipped int, err error) {
	r := NewReader(name, source, options)
	for record, err := range r.Records() {
		if err != nil {
			return records, r.Skipped(), err
		}
		records = append(records, describe(record))
	}
	return records, r.Skipped(), nil
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

const stamp = "2026-03-01 10:00:00.123 UTC"

var samples = []struct {
	name, text string
	options    Options
	want       []string
	skipped    int
}{
	{name: "quoting", text: "-- don't\nselect ';' ; select $a$;$a$,\n E'\\';' /* ; /* ; */ */;;\nselect 3", want: []string{
		"2|select ';' ;", "2|select $a$;$a$,\n E'\\';' /* ; /* ; */ */;", "4|select 3"}},
	{name: "bodies", text: "create function f() returns int begin atomic select 1; select case when a then 1 end; end;\ncreate rule r as on insert to t do (delete from a; delete from b);\nbegin; end;", want: []string{
		"1|create function f() returns int begin atomic select 1; select case when a then 1 end; end;",
		"2|create rule r as on insert to t do (delete from a; delete from b);", "3|begin;", "3|end;"}},
	{name: "copy", text: "COPY t (a) FROM stdin; select 1;\nit's; \\N\n\\.x\n\\.\ncopy (select a from stdin) to stdout;\nselect 2;", want: []string{
		"1|COPY t (a) FROM stdin;", "5|select 1;", "5|copy (select a from stdin) to stdout;", "6|select 2;"}},
	{name: "copy ends", text: "copy t from stdin;\n\\. \ncopy u from stdin;\nselect 1;\n", skipped: 1, want: []string{"1|copy t from stdin;", "3|copy u from stdin;"}},
	{name: "backslashes", text: "\\echo it's\n\\c shop app\nselect 1 \\gset\nselect 2\\; select 3;\nselect\n\\x\n4;\nselect 5 \\r\n\\x \\\\ select 6;\n", skipped: 5, want: []string{
		"3|select 1|app@shop", "4|select 2 ; select 3;|app@shop", "5|select\n  \n4;|app@shop", "9|select 6;|app@shop"}},
	{name: "client copy", text: "\\copy t from stdin csv\n1,'\n\\.\n\\copy (select 1) to program 'gzip >a' csv\n", want: []string{
		"1|copy t from STDIN csv", "4|copy (select 1) to STDOUT csv"}},
	{name: "old strings", text: "SET standard_conforming_strings = off;\nselect 'a\\';';\nRESET standard_conforming_strings;select 'a\\';", want: []string{
		"1|SET standard_conforming_strings = off;", "2|select 'a\\';';", "3|RESET standard_conforming_strings;", "3|select 'a\\';"}},
	{name: "script like a header", text: "select pid, query\nfrom a; -- LOG:  x\n", want: []string{"1|select pid, query\nfrom a;"}},
	{name: "records", text: `{"sql":"a; b","user":"u","database":"d","label":1,"ms":1.5,"plan":{"x":1},"message":{}}` + "\n\n" + `{"sql":"","label":"0","user":null,"address":"::1"}`, want: []string{
		`1|a; b|u@d|attack=true|1.5ms|{"x":1}`, "3||::1|attack=false"}},
	{name: "table", text: "Query,Label\n\"a, \"\"b\"\"\n c\",1\n,\nd,0,\n", want: []string{"2|a, \"b\"\n c|attack=true", "5|d|attack=false"}},
	{name: "titled.csv", text: "My queries\n\nrun date; User ; SQL\nx;u;\"a;\"\n", want: []string{"4|a;|u@"}},
	{name: "one column.csv", text: "query\nselect a, b\n", want: []string{"2|select a, b"}},
	{name: "default prefix", skipped: 10, text: "\tthe end of a cut message\n" +
		stamp + " [7] LOG:  connection received: host=10.0.0.1 port=5\n" +
		stamp + " [7] LOG:  connection authorized: user=u database=d application_name=x\n" +
		stamp + " [7] LOG:  statement: select\n\t\ta\n" +
		stamp + " [8] LOG:  duration: 0.1 ms  parse <unnamed>: select $1\n" +
		stamp + " [8] LOG:  duration: 0.2 ms  execute <unnamed>/C_1: select $1\n" +
		stamp + " [8] DETAIL:  parameters: $1 = 'LOG:  statement: x'\n" +
		stamp + " [8] LOG:  execute fetch from <unnamed>/C_1: select $1\n" +
		stamp + " [7] ERROR:  column does not exist\n" +
		stamp + " [7] STATEMENT:  select\n\t\ta\n" +
		stamp + " [8] ERROR:  syntax error\n" +
		stamp + " [8] STATEMENT:  selec\n",
		want: []string{"4|select\n\ta|u@d|10.0.0.1", "7|select $1|0.2ms", "14|selec"}},
	{name: "usual prefixes", text: stamp + " [7] a@b.c@d LOG:  00000: statement: x\n" +
		"2026-03-01 10:00:00 UTC:fd00::1(5432):u@d:[9]:LOG:  statement: y\n" +
		"2026-03-01 10:00:00 +03 [3]: [1-1] user=u,db=d,app=a, b,client=10.0.0.2 LOG:  statement: z\n" +
		"[odd] LOG:  statement: w\n",
		want: []string{"1|x|a@b.c@d", "2|y|u@d|fd00::1", "3|z|u@d|10.0.0.2", "4|w"}},
	{name: "given prefix", options: Options{LogPrefix: "%-5u|%d%%%p"}, text: "u    |d%12 LOG:  statement: x\nother LOG:  statement: y\n", want: []string{"1|x|u@d", "2|y"}},
	{name: "given prefix in syslog", options: Options{LogPrefix: "%u@%d "}, want: []string{"1|a\nb|u@d"},
		text: "Mar  1 10:00:00 db1 postgres[7]: [3-1] u@d LOG:  statement: a\nMar  1 10:00:00 db1 postgres[7]: [3-2] #011b\n"},
	{name: "given prefix with a bar", options: Options{LogPrefix: "%u | "}, text: "u | LOG:  statement: a\n", want: []string{"1|a|u@"}},
	{name: "later durations", options: Options{LateDurations: true}, skipped: 1, text: stamp + " [1] LOG:  statement: a\n" + stamp + " [2] LOG:  statement: b\n" +
		stamp + " [1] LOG:  duration: 7.5 ms\n" + stamp + " [1] LOG:  duration: 1 ms\n", want: []string{"1|a", "2|b", "3||7.5ms"}},
	{name: "cut csvlog", skipped: 1, text: "of a statement\",,,\n" + stamp + `,"u","d",7,"::1:5",s,1,"idle",,,0,LOG,00000,"statement: a` + "\n" + `b",,,,,,,,,"psql"` + "\n",
		want: []string{"2|a\nb|u@d|::1"}},
	{name: "cut jsonlog", skipped: 2, text: "ge\":\"x\"}\n" + `{"user":"u","dbname":"d","pid":7,"error_severity":"LOG","message":"statement: a\nb"}` + "\n{\"user\":",
		want: []string{"2|a\nb|u@d"}},
	{name: "events", options: Options{Events: true}, skipped: 1, text: `{"@timestamp":"t","message":"started"}` + "\n" +
		`{"@timestamp":"t","user":{"name":"u"},"event":{"risk_score":0.5},"rule":{"name":"r"},"pgmoat":{"shape":{"id":"i","text":"s"}}}`,
		want: []string{"2||u@|{s i 0.5 r}"}},
}

func TestFormatsHoweverTheyAreSaved(t *testing.T) {
	for _, c := range samples {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.text)
		if err != nil {
			t.Fatal(err)
		}
		for form, text := range map[string]string{
			"plain": c.text, "BOM": "\ufeff" + c.text, "UTF-16": utf16, "gzip": gzipped(c.text), "CRLF": strings.ReplaceAll(c.text, "\n", "\r\n"),
		} {
			got, skipped, err := readAll(c.name, iotest.OneByteReader(strings.NewReader(text)), c.options)
			for i := range got {
				got[i] = strings.ReplaceAll(got[i], "\r\n", "\n")
			}
			if err != nil || !slices.Equal(got, c.want) || skipped != c.skipped {
				t.Errorf("%s, %s: %v\n got %q, %d skipped\nwant %q, %d skipped", c.name, form, err, got, skipped, c.want, c.skipped)
			}
		}
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"f.sql", "-- nothing\n", "f.sql: found no statement"},
		{"f.csv", "", "f.csv: found no statement"},
		{"f.log", stamp + " [1] LOG:  ready\n", "log_min_duration_statement"},
		{"f.log", "hello\n", "give --format"},
		{"f", `{"pgmoat":{}}`, "it is an event log"},
		{"f", "{\"sql\":\"a\"}\n{\"sql\":\n", "f:2: not a JSON object"},
		{"f", "{\"query\":\"a\"}\n{\"sql\":\"a\"}\n", `f:1: this line has no "sql" field`},
		{"f", "[\n{\"sql\":\"a\"},\n{", "the JSON is damaged"},
		{"f", `{"sql":"a"} x`, "f:1: not a JSON object"},
		{"f", `{"sql":"a",}`, "f:1: not a JSON object"},
		{"f.txt", "Dear all,\nthe server is down; sorry.\n", "no statement starts with a SQL command"},
		{"f.txt", "12:58:03 query-logged    rule r logged a statement  sql=\"a; select ?\"  event=01J\n", "format ecs"},
		{"f", `{"sql":1}`, `"sql" must be a string`},
		{"f", `{"sql":"a","label":"yes"}`, "f:1: label must be"},
		{"f", `{"sql":"a","ms":-1}`, "f:1: ms must be"},
		{"f.csv", "sql,label\n,0\n ,1\n", "f.csv:1: found no statement: the column sql is empty"},
		{"f.csv", "sql,ms\na,\"1,234\"\n", `f.csv:2: ms must be a number of milliseconds such as 1234.5, or empty, not "1,234"`},
		{"f.csv", "a,b\n1,2\n", "f.csv:1: no header"},
		{"f.csv", "sql,label\nselect a, b,0\n", "f.csv:2: 3 fields under 2 headings"},
		{"f.csv", "sql,label\n\n\"select,0\n", "f.csv:3: extraneous or missing"},
		{"f.csv", "sql,label\r\"a\nb\",1\r", "carriage return"},
		{"f", "PGDMP\x01\x0e\x00", "pg_restore"},
		{"f", gzipped(strings.Repeat("select 1;", 1000))[:40], "f: the file is cut short"},
		{"f", "select " + strings.Repeat("\\x\n", 200), "backslashes outside strings"},
	} {
		if _, _, err := readAll(c.name, strings.NewReader(c.text), Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestScriptsSplitTheSameWhereverTheWindowEnds(t *testing.T) {
	statements := []string{"select 'a'\n'b;';", "select $tag$;$tag$;", "select 1 -- ;\n;", "select (1;2);", "select '" + strings.Repeat(";", 9000) + "';"}
	fillers := []string{" ", "\n", "/* ' */", "-- '\n", "\\echo ' ;\n", ";"}
	propertytest.Check(t, func(t *rapid.T) {
		text := strings.Repeat(" ", scriptWindow-rapid.IntRange(0, 60).Draw(t, "room"))
		var want []string
		for _, sql := range rapid.SliceOfN(rapid.SampledFrom(statements), 1, 6).Draw(t, "statements") {
			text += rapid.SampledFrom(fillers).Draw(t, "filler")
			want = append(want, fmt.Sprintf("%d|%s", 1+strings.Count(text, "\n"), sql))
			text += sql
		}
		if got, _, err := readAll("f.sql", strings.NewReader(text), Options{}); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %.60q, %v\nwant %.60q", got, err, want)
		}
	})
}

func FuzzAJSONLineReadsAsTheStandardLibraryReadsIt(f *testing.F) {
	for _, line := range []string{`{"SQL":"a\n\u00e9\ud800","x":[{"sql":1}]}`, "{\"sql\":\"\xff\"}", `{"sql":"a","sql":null}`, `{"\u0073ql" : ""}`, `{"sql":"a"`} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		// encoding/json also takes a long s for an s.
		if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte("{")) || bytes.Contains(line, []byte("ſ")) || bytes.Contains(bytes.ToLower(line), []byte("017f")) {
			return
		}
		var want struct{ SQL *string }
		var got objectDecoder
		wantErr := json.Unmarshal(line, &want)
		f, err := got.decode(line)
		sql := f[fieldSQL]
		if (err == nil) != (wantErr == nil) || err == nil && ((sql == nil) != (want.SQL == nil) || sql != nil && string(sql) != *want.SQL) {
			t.Fatalf("got %q, %v; want %v, %v", sql, err, want.SQL, wantErr)
		}
	})
}

func FuzzRecords(f *testing.F) {
	for _, c := range samples {
		f.Add(c.text, c.options.LogPrefix, uint8(0))
	}
	for _, e := range testEnvelopes {
		for _, write := range innerLogs {
			f.Add(e.start+strings.Join(e.wrap(7, write(0, sent{7, "select\n1"})), "\n")+e.end, "", uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, text, prefix string, format uint8) {
		options := Options{Format: Format(int(format) % len(formatNames)), LogPrefix: prefix, Events: true, LateDurations: true}
		if records, _, err := readAll("f", strings.NewReader(text), options); len(records) == 0 && err == nil {
			t.Fatal("neither a record nor an error")
		}
	})
}

func BenchmarkRecords(b *testing.B) {
	const sql = "SELECT id, name, total FROM orders WHERE customer_id = 4711 AND state = 'open' ORDER BY id LIMIT 20"
	for name, line := range map[string]string{
		"script":  sql + ";\n",
		"jsonl":   `{"sql":"` + sql + `","user":"app"}` + "\n",
		"stderr":  "2026-03-01 10:00:00 UTC:10.0.0.1(5432):app@shop:[4711]:LOG:  duration: 0.120 ms  statement: " + sql + "\n",
		"syslog":  "Mar  1 10:00:00 db1 postgres[7]: [5-1] " + stamp + " [7] app@shop LOG:  statement: " + sql + "\n",
		"pgaudit": textEntry(sent{pid: 7}, "AUDIT: SESSION,1,1,READ,SELECT,,,\""+sql+"\",<none>") + "\n",
		"plan":    innerLogs["auto_explain"](0, sent{7, sql}) + "\n",
		"csvlog":  stamp + `,"app","shop",7,"::1:5",s,1,"idle",,,0,LOG,00000,"statement: ` + sql + `",,,,,,,,,"psql"` + "\n",
		"jsonlog": `{"timestamp":"` + stamp + `","user":"app","dbname":"shop","pid":7,"error_severity":"LOG","message":"statement: ` + sql + `"}` + "\n",
	} {
		text := strings.Repeat(line, 50_000)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				for _, err := range NewReader("f", strings.NewReader(text), Options{}).Records() {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
