package profile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/profile"
)

func TestAStrayQuoteNamesThePlace(t *testing.T) {
	for _, c := range []struct {
		template, input, want string
		inputs                []string
	}{
		{template: login, input: "O'Brien", want: "= ? and pin = «?»"},
		{template: login, input: "x'", want: "= ? and pin = «?»"},
		{template: byName, input: "x'", want: "= ? and name = «?»"},
		{template: byID, input: "1'", want: "= ? and author = «?»"},
		{template: byID, input: "1)", want: "= ? and author = «?»"},
		{template: "SELECT a FROM t WHERE b = '{}' AND c = 'x'", input: "'", want: "from t where b = «?»"},
		{template: "SELECT a FROM t WHERE b IN (1, 2, {})", input: "3'", want: "t where b in ( «?»"},
		{template: "SELECT a FROM t WHERE b LIKE '%{}%' OR c LIKE '%{}%'", input: "O'Brien", want: "from t where b like «?»"},
		{template: "SELECT {}, count(*) FROM t GROUP BY {}", input: "day'", want: "select «day»", inputs: []string{"day", "b", "c"}},
		{template: sorted, input: "city'", want: "region = ? order by «city»", inputs: []string{"city", "name", "id"}},
		{template: `SELECT "id", "{}" FROM t`, input: `b"`, want: "select id , «b»", inputs: []string{"a", "b", "c"}},
	} {
		a := newApp()
		conn, sql := a.connect().warm(c.template, c.inputs...), fill(c.template, c.input)
		if v := conn.send(sql); !v.Stray || v.Proof == nil || v.Proof.Where != c.want {
			t.Errorf("%s: got %+v", sql, v.Proof)
		}
		if v, places := conn.send(sql), a.Places(a.now); v.Proof != nil || len(places) != 1 || places[0].Proofs != 2 {
			t.Errorf("%s: a second proof gives %+v and %+v", sql, v.Proof, places)
		}
	}
}

func TestWhatIsNoProof(t *testing.T) {
	a := newApp()
	conn := a.connect().warm(login).warm(byID).warm("SELECT a FROM t WHERE b = $1 LIMIT {}")
	for _, sql := range []string{
		fill(login, "O''Brien"), fill(login, "x' OR name='chen"), fill(byName, "O'Brien"), "SELECT a FROM t WHERE b = 'O'Brien' LIMIT 1",
		"SELECT a FROM t WHERE b = $1' LIMIT 1", fill(login, "x") + ")", "SELECT a FROM t) WHERE b = $1 LIMIT 1", "SELECT id, body FROM notes WHERE' team = 4 AND author = 1",
	} {
		if conn.send(sql); len(a.Places(a.now)) > 0 {
			t.Fatal(sql)
		}
	}
	in := profile.CaseOf(fill(byID, "1 OR 1=1"))
	in.Blocked = true
	if v := conn.Judge(in); conn.Learn(in, &v, true) == nil {
		t.Error("an attack that its text blocks proves nothing")
	}
}

func TestAGuard(t *testing.T) {
	const row = "INSERT INTO notes (team, body) VALUES (4, '{}')"
	a := newApp()
	conn := a.connect().warm(login).warm(byName).warm(byID).warm(row).warm(sorted, "city", "name", "id")
	conn.send(fill(byName, "x' AND city = 'Oslo"))
	conn.send(fill(byName, "x' AND kind = 'a"))
	conn.send("SELECT 1 FROM shops ORDER BY opened")
	for _, template := range []string{login, byName, row} {
		conn.send(fill(template, "O'Brien"))
	}
	conn.send(fill(sorted, "id'"))
	narrowed := fill(login, "x' AND city = 'Oslo")
	for sql, want := range map[string]bool{
		narrowed:                               true,
		fill(byName, "x' AND size = 'big"):     true,
		fill(row, "x'), (5, 'forged"):          true,
		fill(sorted, "takings"):                true,
		fill(login, "O''Brien"):                false,
		fill(byName, "x' AND city = 'Bern"):    false,
		fill(sorted, "opened DESC"):            false,
		fill(sorted, "opened, city"):           false,
		fill(byID, "1 AND never_seen = 'yet'"): false,

		fill(byName, "x' AND kind = 'a' AND city = 'Oslo"): false,
	} {
		if v := conn.send(sql); blocks(v) != want {
			t.Errorf("%s: %.2f, %s", sql, v.Score, v.Reason)
		}
	}
	if fresh := a.connect(); blocks(fresh.send(fill(byName, "x' AND floor = 'top"))) || blocks(fresh.send(fill(byName, "x' OR floor = 'top"))) || !blocks(fresh.send(fill(login, "x' OR name='chen"))) {
		t.Error("on a new connection, a release is blocked or an attack passes")
	}
	if a.now = a.now.Add(profile.GuardTime); blocks(conn.send(narrowed)) || len(a.Places(a.now)) > 0 {
		t.Error("the guard outlasts its week")
	}
}

func TestStateKeepsAllButValues(t *testing.T) {
	a, path := newApp(), filepath.Join(t.TempDir(), "profile.json")
	conn := a.connect().warm(login, "tulip", "daisy", "poppy").warm(byID)
	conn.send(fill(login, "O'Brien"))
	conn.send(fill(byID, "0 OR hacked"))
	conn.send(fill(byID, "tulip@example.org"))
	restarted := newApp()
	if err := a.Save(path); err != nil || restarted.Load(path) != nil {
		t.Fatal(err)
	}
	saved, _ := os.ReadFile(path)
	for _, private := range []string{"kim", "tulip", "Brien", "brien", "hacked"} {
		if strings.Contains(string(saved), private) {
			t.Errorf("%s is saved", private)
		}
	}
	conn = restarted.connect()
	if conn.send(fill(byID, "1")); !blocks(conn.send(fill(byID, "0 OR team = 5"))) || len(restarted.Places(time.Now())) != 1 {
		t.Error("a usual statement or a guard is lost")
	}
}

// version1 must open in every later release.
const version1 = `{"version":1,"statements":[{"user":"app","database":"shop","key":"e7679bf6f5e4f1ebe12f6c4b122cc084","shape":"select a from t where b = ? and c = ?",` +
	`"standing":3,"runs":90,"first":1,"last":2,"held":"26"}],"places":null}`

func TestStateFiles(t *testing.T) {
	const usual = "SELECT a FROM t WHERE b = 1 AND c = 2"
	for text, want := range map[string]string{
		version1: "", `{"version":2,"statements":7}`: "format version 2", "{}": "not a profile", version1[:50]: "unexpected end",
		strings.Replace(version1, `"26"`, `"2"`, 1): "damaged",
	} {
		a, path := newApp(), filepath.Join(t.TempDir(), "profile.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		err := a.Load(path)
		if conn := a.connect(); want == "" && (err != nil || conn.send(usual).Score > 0 || !blocks(conn.send(usual+" OR d"))) {
			t.Errorf("version 1 does not open whole: %v", err)
		} else if want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
