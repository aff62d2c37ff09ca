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
	for _, saved := range []string{"\ufeffEND\r\n", "\xff\xfeE\x00N\x00D\x00\n\x00"} {
		if got, err := readStatement(strings.NewReader(saved), 100); err != nil || string(got) != "END" {
			t.Errorf("%q gives %q, %v", saved, got, err)
		}
	}
}
