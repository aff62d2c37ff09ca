package main

import (
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/explain"
)

func TestMarkedTextCannotDriveATerminal(t *testing.T) {
	const sql = "a\x1b[2J\r\u202e\x9b\tb\r\n^^^ OR x"
	var out strings.Builder
	printMarked(&out, sql, []explain.Span{{Start: 1, End: 2}, {Start: len(sql) - 4, End: len(sql)}})
	if want := "| a\\x1b[2J\\r\\u202e\\x9b  b\n   ^^^^\n| ^^^ OR x\n      ^^^^\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}

func TestALongStatementIsShownNearItsSpan(t *testing.T) {
	filler := strings.Repeat("é, ", 100_000)
	var out strings.Builder
	printMarked(&out, filler+"OR 1=1 "+filler, []explain.Span{{Start: len(filler), End: len(filler) + 6}})
	if got := out.String(); len(got) > 800 || strings.Count(got, "^") != 6 || strings.Count(got, " bytes]…") != 2 || strings.Contains(got, `\x`) {
		t.Errorf("got\n%s", got)
	}
}

func TestAStatementAsAnEditorSavesIt(t *testing.T) {
	if got, err := readStatement(strings.NewReader("\ufeffSELECT 1\r\n"), 100); err != nil || string(got) != "   SELECT 1" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := readStatement(strings.NewReader("\xff\xfeS\x00"), 100); err == nil || !strings.Contains(err.Error(), "UTF-16") {
		t.Errorf("got %v", err)
	}
}
