package canary

import (
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func TestFind(t *testing.T) {
	for _, c := range []struct {
		marker, sql string
		want        Outcome
	}{
		{"moat'bird", `select 'moat', 'bird' where a = $1`, Absent},
		{"moat'bird", `select 'moat''bird', E'%moat\'bird%', $$moat'bird$$, "moat'bird" /* moat'bird */`, Contained},
		{"moat'bird", `select 'moat'bird'`, Escaped},
		{"moat'bird", `select 'MOAT'BIRD', 'MOAT'BIRD'`, Escaped},
		{"moat'bird", `select 'moat\'bird', 'moat\'bird'`, Escaped},
		{"moat'bird", `select 'moat''bird' where id = moat''bird`, Escaped},
		{"moat'bird", `do $$ begin perform 'moat''bird'; end $$`, Contained},
		{"moat'bird", `do $$ begin perform 'moat'bird'; end $$`, Escaped},
		{"moat'bird", `select dblink('', 'select ''moat''bird''')`, Escaped},
		{"bird'", `select 'bird''' where b = 'c'`, Contained},
		{"bird'", `select 'bird'' where b = 'c'`, Escaped},
		{"bird'--", `select 'bird'--' where b = 'c'`, Escaped},
		{`moat'"bird`, `select "moat'""bird"`, Contained},
		{`moat'"bird`, `select "moat'"bird"`, Escaped},
	} {
		canary, err := New(c.marker)
		if err != nil {
			t.Fatal(err)
		}
		if got := canary.Find([]byte(c.sql), sqltext.Dialect{}); got != c.want {
			t.Errorf("%s: got %d, want %d", c.sql, got, c.want)
		}
	}
}

func TestACanaryMustBeAbleToEscape(t *testing.T) {
	for _, marker := range []string{"canary", "'", "a'b"} {
		if _, err := New(marker); err == nil {
			t.Errorf("%q was accepted", marker)
		}
	}
}
