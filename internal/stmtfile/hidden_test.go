package stmtfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestNoStatementHidesInAnotherEntry(t *testing.T) {
	const honest, attack = stamp + " [7] psql LOG:  statement: a\n", "LOG:  duration: 1 ms  statement: b or 1=1\n"
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, stamp+" [7] "+attack)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ text, prefix, want string }{
		"a name with a severity":    {honest + stamp + " [8] app=x DETAIL:  y " + attack, "", "may be hiding"},
		"a name that fits a prefix": {honest + stamp + " [8] DETAIL:   " + attack, "%m [%p] %a ", "may be hiding"},
		"a name that is a comment":  {honest + stamp + " [8] LOG:  statement: select 1 -- " + attack, "", "may be hiding"},
		"a name before an error":    {honest + stamp + " [8] HINT:   STATEMENT:  b or 1=1\n", "", "may be hiding"},
		"a prefix that is wrong":    {honest + stamp + " [8] HINT:   " + attack, "%p ", "may be hiding"},
		"a name of spaces":          {"psql " + honest + "     " + stamp + " [8] " + attack, "%a %m [%p] ", "may be hiding"},
		"padding":                   {"  postgres " + honest + "      shop " + stamp + " [8] " + attack, "", "is indented"},
		"gzip after text":           {stamp + " [7] LOG:  statement: a\n" + zipped.String(), "", "zcat -f"},
	} {
		// The start of a file is tested for binary data by itself.
		text := strings.Repeat(honest, 20) + c.text
		_, _, err := readAll("f.log", strings.NewReader(text), Options{LogPrefix: c.prefix})
		if _, ok := errors.AsType[*IncompleteError](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

func TestUnusualPrefixesAreRead(t *testing.T) {
	for name, c := range map[string]struct{ text, prefix, want string }{
		"padding":           {"      shop d LOG:  statement: a\n\t    b\n       web d LOG:  statement: c\n", "%q%10u %d ", "1|a\n    b|shop@d 3|c|web@d"},
		"a quoted name":     {`user=u db=d app="psql": LOG:  statement: a`, "", "1|a|u@d"},
		"a log in a string": {stamp + " [7] LOG:  statement: select 'LOG:  statement: a'", "", "1|select 'LOG:  statement: a'"},
		"a Docker service":  {"db.1.x@n1 | " + stamp + " [7] LOG:  statement: a\ndb.1.x@n1 | \tb\n", "", "1|a\nb"},
	} {
		got, _, err := readAll("f.log", strings.NewReader(c.text), Options{LogPrefix: c.prefix})
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestALineOfAStatementIsNoHeaderInACSVLog(t *testing.T) {
	for _, column := range []string{"query", "message", "sql"} {
		sql := "select pid,\n  " + column + ",\n  state from t"
		row := stamp + `,"u","d",7,"::1:5",s,1,"idle",,,0,LOG,00000,"statement: ` + sql + `",,,,,,,,,"psql"` + "\n"
		got, _, err := readAll("postgresql.csv", strings.NewReader(row), Options{})
		if err != nil || len(got) != 1 || got[0] != "1|"+sql+"|u@d|::1" {
			t.Errorf("%s: got %q, %v", column, got, err)
		}
	}
}
