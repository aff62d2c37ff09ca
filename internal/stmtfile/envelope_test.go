package stmtfile

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

// sent is a statement, and the process that ran it.
type sent struct {
	pid int
	sql string
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func asCSV(row ...string) string {
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll([][]string{row})
	return strings.TrimSuffix(out.String(), "\n")
}

func textEntry(s sent, message string) string {
	return fmt.Sprintf("%s [%d] app@shop LOG:  %s", stamp, s.pid, strings.ReplaceAll(message, "\n", "\n\t"))
}

// innerLogs write the nth statement as the server would.
var innerLogs = map[string]func(n int, s sent) string{
	"log_statement": func(_ int, s sent) string { return textEntry(s, "statement: "+s.sql) },
	"duration":      func(_ int, s sent) string { return textEntry(s, "duration: 1.5 ms  execute S_1: "+s.sql) },
	"pgaudit": func(n int, s sent) string {
		return textEntry(s, "AUDIT: "+asCSV("SESSION", fmt.Sprint(n+1), "1", "READ", "SELECT", "", "", s.sql, "<none>"))
	},
	"auto_explain": func(_ int, s sent) string {
		return textEntry(s, "duration: 2 ms  plan:\nQuery Text: "+s.sql+"\nLimit  (cost=0.00..1.00 rows=1 width=4)\n  ->  Result  (cost=0.00..1.00 rows=1 width=4)")
	},
	"jsonlog": func(_ int, s sent) string {
		return asJSON(map[string]any{"user": "app", "dbname": "shop", "pid": s.pid, "error_severity": "LOG", "message": "statement: " + s.sql})
	},
	"CloudNativePG": func(_ int, s sent) string {
		return asJSON(map[string]any{"msg": "record", "record": map[string]string{
			"user_name": "app", "database_name": "shop", "process_id": fmt.Sprint(s.pid), "error_severity": "LOG", "message": "statement: " + s.sql}})
	},
}

const isoStamp = "2026-03-01T10:00:00.123456+00:00"

// envelope turns an entry into the lines or records of a file.
type envelope struct {
	start, between, end string
	wrap                func(pid int, entry string) []string
	// isSyslog envelopes carry only the text log, and let processes' lines interleave.
	isSyslog bool
}

func eachLineIn(wrap func(line string) []string) func(int, string) []string {
	return func(_ int, entry string) (out []string) {
		for line := range strings.SplitSeq(entry, "\n") {
			out = append(out, wrap(line)...)
		}
		return out
	}
}

func behind(prefix string) envelope {
	return envelope{wrap: eachLineIn(func(line string) []string { return []string{prefix + line} })}
}

func inRecords(start, between, end string, wrap func(entry string) string) envelope {
	return envelope{start: start, between: between, end: end, wrap: func(_ int, entry string) []string { return []string{wrap(entry)} }}
}

// bySyslog splits as the server does: at each line break, and before the last space in 900 bytes.
func bySyslog(format func(pid, chunk int, text string) string) envelope {
	return envelope{isSyslog: true, wrap: func(pid int, entry string) (out []string) {
		for line := range strings.SplitSeq(entry, "\n") {
			for line != "" {
				n := min(len(line), 900)
				if space := strings.LastIndexByte(line[:n], ' '); n < len(line) && space > 0 {
					n = space
				}
				out, line = append(out, format(pid, len(out)+1, line[:n])), line[n:]
			}
		}
		return out
	}}
}

// inParts splits a line as container runtimes do.
func inParts(format func(part string, isLast bool) string) envelope {
	return envelope{wrap: eachLineIn(func(line string) (out []string) {
		for ; len(line) >= 16384; line = line[16384:] {
			out = append(out, format(line[:16384], false))
		}
		return append(out, format(line, true))
	})}
}

var testEnvelopes = map[string]envelope{
	"none":            behind(""),
	"compose":         behind("db-1   | "),
	"compose, colour": behind("\x1b[36mdb-1  | \x1b[0m" + isoStamp + " "),
	"kubectl":         behind("[pod/db-0/postgres] "),
	"timestamps":      behind("2026-03-01T10:00:00.123456789Z "),
	"journal":         behind("Mar 01 10:00:00 db1 postgres[81]: "),
	"rsyslog": bySyslog(func(pid, chunk int, text string) string {
		return fmt.Sprintf("%s db1 postgres[%d]: [9-%d] %s", isoStamp, pid, chunk, strings.ReplaceAll(text, "\t", "#011"))
	}),
	"journalctl": bySyslog(func(pid, chunk int, text string) string {
		return fmt.Sprintf("Mar  1 10:00:00 db1 postgres[%d]: [%d] %s", pid, chunk, strings.ReplaceAll(text, "\t", "        "))
	}),
	"RFC 5424": bySyslog(func(pid, chunk int, text string) string {
		return fmt.Sprintf("<134>1 %s db1 postgres %d - -  [9-%d] %s", isoStamp, pid, chunk, text)
	}),
	"journalctl -o json": bySyslog(func(pid, chunk int, text string) string {
		return asJSON(map[string]string{"_PID": fmt.Sprint(pid), "MESSAGE": fmt.Sprintf("[9-%d] %s", chunk, text)})
	}),
	"CRI": inParts(func(part string, isLast bool) string {
		return isoStamp + " stderr " + map[bool]string{true: "F ", false: "P "}[isLast] + part
	}),
	"Docker": inParts(func(part string, isLast bool) string {
		return asJSON(map[string]string{"log": part + map[bool]string{true: "\n"}[isLast], "stream": "stderr"})
	}),
	"Cloud SQL": inRecords("", "", "", func(e string) string { return asJSON(map[string]string{"severity": "INFO", "textPayload": e}) }),
	"gcloud":    inRecords("[\n", ",", "]", func(e string) string { return "  {\n    \"textPayload\": " + asJSON(e) + "\n  }" }),
	"aws logs":  inRecords("{\n  \"events\": [\n", ",", `], "searchedLogStreams": []}`, func(e string) string { return asJSON(map[string]string{"message": e}) }),
	"Azure": inRecords("", "", "", func(e string) string {
		return asJSON(map[string]any{"properties": map[string]string{"errorLevel": "LOG", "message": e}})
	}),
	"CloudWatch": inRecords("timestamp,message\n", "", "", func(e string) string { return asCSV("1772359200000", e) }),
}

var sqlParts = []string{
	" a", ",b", "\n", "\n\n", "\n  from t", " 'it''s'", ` "A,b"`, " -- c\n", ` '\'`, " {", " 'LOG:  statement: x'", " | ", "\n[7-2] x",
	" '" + strings.Repeat("x", 1000) + "'", strings.Repeat(" 12345,", 300), strings.Repeat(" or b", 4000),
}

func TestEveryEnvelopeGivesItsStatementsBack(t *testing.T) {
	for name, e := range testEnvelopes {
		for inner, write := range innerLogs {
			if e.isSyslog && write(0, sent{})[0] == '{' {
				continue
			}
			t.Run(name+"/"+inner, func(t *testing.T) {
				t.Parallel()
				propertytest.Check(t, func(t *rapid.T) {
					var want, got, lines []string
					for n, lastPID, lastParts := 0, 0, 0; n == 0 || n < 5 && rapid.Bool().Draw(t, "more"); n++ {
						s := sent{rapid.IntRange(41, 43).Draw(t, "pid"), "select" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(sqlParts), 0, 4).Draw(t, "sql"), "") + " 1"}
						want = append(want, fmt.Sprint(s.pid, " app ", s.sql))
						wrapped, at := e.wrap(s.pid, write(n, s)), len(lines)
						if e.isSyslog && s.pid != lastPID && lastParts > 1 && len(wrapped) > 1 {
							at-- // before the last part of another process's message
						}
						lines, lastPID, lastParts = slices.Concat(lines[:at], wrapped[:1], lines[at:], wrapped[1:]), s.pid, len(wrapped)
					}
					r := NewReader("unnamed", strings.NewReader(e.start+strings.Join(lines, e.between+"\n")+"\n"+e.end), Options{})
					for record, err := range r.Records() {
						if err != nil {
							t.Fatal(err)
						}
						got = append(got, record.Connection+" "+record.User+" "+string(record.SQL))
					}
					if !slices.Equal(got, want) || r.Warnings() != nil {
						t.Fatalf("got %.200q, %q\nwant %.200q", got, r.Warnings(), want)
					}
				})
			})
		}
	}
}

func logOf(lines ...string) string {
	return stamp + " " + strings.Join(lines, "\n"+stamp+" ") + "\n"
}

func TestALogThatWasNotAllReadSaysWhy(t *testing.T) {
	const start, tag = stamp + " [7] LOG:  statement: select a", "Mar  1 10:00:00 db1 postgres[7]: "
	for _, c := range []struct{ text, want string }{
		{logOf("[7] LOG:  Anweisung: select 1"), "f:1: not every statement was read: the server's messages are not in English"},
		{logOf("[7] LOG:  statement: select 1", "[8] LOG:  durée : 0.2 ms  exécute <unnamed> : select 2"), "f:2: not every statement was read: the server's messages are not in English"},
		{logOf("[7] LOG:  ready", "[7] СООБЩЕНИЕ:  оператор: select 1"), "not in English"},
		{`{"pid":7,"error_severity":"LOG","message":"文: UPDATE t SET a = 1"}`, "not in English"},
		{start + "\nwhere b = 1 or 1=1\n", "f:2: not every statement was read: this line continues a statement"},
		{"\twhere b = 1 or 1=1\n" + start, "f:1: not every statement was read: this line continues a statement"},
		{"<<db>> " + start + "\n<<db>> \t, b\n", "strip what a tool puts before each line"},
		{tag + "[3-1] " + start + "\n" + tag + "[3-3] #011 or 1=1\n", "syslog has lost"},
		{tag + start + "\nMar  1 10:00:01 db1 systemd-journald[2]: Suppressed 812 messages from postgresql@15-main.service\n", "has dropped messages"},
		{tag + start + "\n" + tag + "[1.2K blob data]\n", "give it --all"},
		{`{"_PID":"7","MESSAGE":null}`, "give it --all"},
		{isoStamp + " stderr P " + start + "\n", "the file ends inside a line"},
		{logOf(`[7] LOG:  AUDIT: SESSION,1,1,READ,SELECT,,,"select a, `), "pgaudit is cut short"},
		{logOf(`[7] LOG:  AUDIT: SESSION,1,1,READ,SELECT,,,<not logged>,<not logged>`), "pgaudit.log_statement"},
		{logOf("[7] LOG:  duration: 1 ms  plan:"), "auto_explain is cut short"},
		{`{"protoPayload":{"request":{"substatementId":"1","chunkCount":2,"statement":"select"}}}`, "into chunks"},
		{`{"pid":7,"error_severity":"LOG","message":"statement: a"}` + "\n" + `{"pid":7,"error_severity":"LOG","message":"statem`, "f:2: not every statement was read: this entry of the server's log is damaged"},
		{stamp + `,"u","d",7,"::1:5",s,1,"idle",,,0,LOG,00000,"statement: a`, "csvlog is damaged"},
		{`{"textPayload":""}` + "\n" + `{"textPayload":"` + start + `\n\tor 1=1",}`, "is damaged"},
		{`{"message":"statement: select 1"}`, "inside something that is not known"},
		{`{"textPayload":"2026-03-01 10:00:09 UTC [7] LOG:  statement: select 2"}` + "\n" + `{"textPayload":"\tfrom t"}` + "\n" + `{"textPayload":"` + start + `"}`, "newest first"},
		{"queryid,query,calls\n1,select a from t where b = $1,5\n", "pg_stat_statements has replaced"},
		{"pid,state,query\n7,active,select " + strings.Repeat("a", activityBytes-7) + "\n", "track_activity_query_size"},
	} {
		_, _, err := readAll("f", strings.NewReader(c.text), Options{})
		if _, ok := errors.AsType[*IncompleteError](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestEachOfTheClientsStatementsCountsOnce(t *testing.T) {
	const audit, node = "LOG:  AUDIT: SESSION,", "\n\tResult  (cost=0.00..0.01 rows=1 width=4)"
	for name, c := range map[string]struct{ text, want string }{
		"logged in every way": {logOf("[7] LOG:  statement: a; b", "[7] "+audit+"1,1,READ,SELECT,,,a,<none>", "[7] "+audit+"2,1,READ,SELECT,,,b,<none>",
			"[7] LOG:  duration: 2 ms  plan:\n\tQuery Text: a; b"+node, "[7] LOG:  duration: 3 ms", "[7] LOG:  statement: a; b"), "1|a; b 4||2ms 8|a; b"},
		"tables and functions": {logOf("[7] "+audit+"1,1,READ,SELECT,TABLE,t,a,<none>", "[7] "+audit+"1,1,READ,SELECT,TABLE,u,a,<none>",
			"[7] "+audit+"1,2,READ,SELECT,,,inner,<none>", "[7] "+audit+"2,1,READ,SELECT,,,a,<none>", "[7] ERROR:  no", "[7] STATEMENT:  a"), "1|a 4|a"},
		"plans": {logOf("[7] LOG:  duration: 1 ms  plan:\n\tQuery Text: inner"+node, "[7] CONTEXT:  SQL function \"f\"",
			"[7] LOG:  duration: 2 ms  plan:\n\tQuery Text: a $1\n\tQuery Parameters: $1 = 'x'"+node,
			"[7] LOG:  duration: 3 ms  plan:\n\t{\n\t  \"Query Text\": \"b \\\"c\\\"\",\n\t  \"Plan\": {}\n\t}",
			"[7] LOG:  duration: 4 ms  plan:\n\t<explain xmlns=\"x\">\n\t  <Query-Text>c &lt; 1</Query-Text>"), `5|a $1|2ms 9|b "c"|3ms 14|c < 1|4ms`},
		"a worker fails first": {logOf("[8] ERROR:  division by zero", "[8] STATEMENT:  a", "[7] ERROR:  division by zero", "[7] STATEMENT:  a",
			`[1] LOG:  background worker "parallel worker" (PID 8) exited with exit code 1`), "4|a"},
		"a worker has no role": {logOf("[7] u@d LOG:  statement: a", "[8] FATAL:  terminating connection", "[8] STATEMENT:  a"), "1|a|u@d"},
		"a worker is audited":  {logOf("[7] "+audit+"5,1,READ,SELECT,,,a,<none>", "[8] "+audit+"1,1,READ,SELECT,,,a,<none>"), "1|a"},
		"a worker says so": {`{"pid":8,"error_severity":"ERROR","statement":"a","backend_type":"parallel worker"}` + "\n" +
			`{"pid":7,"error_severity":"ERROR","statement":"a","backend_type":"client backend"}`, "2|a"},
		"other programs": {"web-1 | SELECT x\nweb-1 | \tat Main.java\ndb-1  | " + logOf("[7] LOG:  statement: a") + "web-1 | \tfrom y\ndb-1  | \tb\ndb-1  | CREATE DATABASE\n" +
			"db-1  | " + logOf("[7] LOG:  query: select 1") + "db-1  | " + logOf("[9] LOG:  cron job 1 starting: select 1"), "3|a\nb"},
		"trimmed spaces": {logOf("[7] LOG:  execute S_1:\n\ta: b", "[7] LOG:  statement:\n\tc", "[8] ERROR:  no", "[8] STATEMENT:\n\td",
			"[9] LOG:  duration: 1 ms  plan:\n\tQuery Text:\n\te"+node, "[9] CONTEXT:  unnamed portal with parameters: $1 = '1'"), "1|\na: b 3|\nc 6|\nd 8|\ne|1ms"},
		"a statement like an envelope": {"LOG:  statement: a b[1]: c\n", "1|a b[1]: c"},
		"a busy syslog": {"Mar  1 10:00:00 db1 backup[2]: duration: 5 s\nMar  1 10:00:00 db1 web[3]: INFO:  task: update done\n" +
			"Mar  1 10:00:00 db1 postgres[7]: [3-1] user=u,db=d LOG:  statement: a\nMar  1 10:00:00 db1 kernel: or else\n", "3|a|u@d"},
		"Heroku": {isoStamp + " d.1 app[postgres.7] [RED] [3-1]  code = 42P01 ERROR:  no\n" + isoStamp + " d.1 app[postgres.7] [RED] [3-2]  code = 42P01 STATEMENT:  a\n" +
			isoStamp + " d.1 app[postgres.7] [RED] [3-3]  'DETAIL:  ' b\n", "2|a 'DETAIL:  ' b"},
		"labels in a prefix":      {logOf("[7] [q=1] db=d,user=u,app=user=x,client=::1 LOG:  statement: a", "[7] [q=1] v@e LOG:  statement: b"), "1|a|u@d|::1 2|b|u@d|::1"},
		"csvlog with more quotes": {`"` + stamp + `","u","d","7","::1:5",s,1,"idle",,,0,LOG,00000,"statement: a",,,,,,,,,"psql"`, "1|a|u@d|::1"},
		"unsplit syslog":          {"Mar  1 10:00:00 db1 postgres[7]: [3] " + logOf("[7] LOG:  statement: a#015#012#011b"), "1|a\r\nb"},
		"a table of a log":        {"log_time,user_name,error_severity,message,query\n" + stamp + ",u,LOG,statement: a,\n" + stamp + ",u,ERROR,no,b\n", "2|a|u@ 3|b|u@"},
		"csvlog in records": {asJSON(map[string]string{"message": stamp + `,"u","d",7,"::1:5",s,1,"idle",,,0,LOG,00000,"statement: a` + "\n" + `b",,,,,,,,,"psql"`}),
			"1|a\nb|u@d|::1"},
		"a platform's audit": {`{"record":{"user_name":"u","error_severity":"LOG","audit":{"statement_id":"4","substatement_id":"1","statement":"a"}}}`, "1|a|u@"},
		"decimal commas":     {"sql;ms\na;1,234\nb;1.234,5\nc;2.5\n", "2|a|1.234ms 3|b|1234.5ms 4|c|2.5ms"},
	} {
		got, _, err := readAll("f", strings.NewReader(c.text), Options{LateDurations: true})
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestALongLogReusesItsQueueSafely(t *testing.T) {
	var text strings.Builder
	for n := range 3 * waitingMessages {
		text.WriteString(logOf("[7] u@d LOG:  connection received: host=::1", "[7] u@d LOG:  connection authorized: user=u database=d",
			fmt.Sprint("[7] u@d LOG:  statement: select a, b, c, d from t where e = ", n)))
	}
	got, _, err := readAll("f", strings.NewReader(text.String()), Options{})
	if err != nil || len(got) != 3*waitingMessages {
		t.Fatalf("%d statements, %v", len(got), err)
	}
	for n, record := range got {
		if want := fmt.Sprintf("%d|select a, b, c, d from t where e = %d|u@d|::1", 3*n+3, n); record != want {
			t.Fatalf("got %s, want %s", record, want)
		}
	}
}
