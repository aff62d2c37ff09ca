package guard

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

const logEverything = "rules: [{name: all, when: {user: ['*']}, action: log}]"

// said returns all that is logged, learned or stored of a statement.
func said(c *Checker, sql string) string {
	in := Input{SQL: []byte(sql), User: "app"}
	verdict := c.Check(in)
	e := c.Event()
	text := fmt.Sprintf("%s\n%s\n%s\n%+v", c.Masked(), verdict.ShapeText, e.Reason, *e.Statement)
	lesson, _ := c.Lesson(in)
	return strings.ToLower(text + "\n" + lesson.Text + lesson.Flag)
}

func TestValuesInTheWrongQuotesStayOut(t *testing.T) {
	c := guardWith(t, logEverything).NewChecker()
	for sql, want := range map[string]string{
		`UPDATE "users SET password='hunter' WHERE "id"=1`:         `UPDATE ...`,
		`UPDATE "users SET password='hunter' WHERE id"=1`:          `UPDATE ...`,
		`UPDATE t SET h='5' 10', mail='hunter@b.c', w='6' 2'`:      `UPDATE t SET h='?' ...`,
		`ALTER ROLE ann PASSWORD "hunter"`:                         `ALTER ROLE ann ...`,
		`CREATE USER ann IDENTIFIED BY hunter`:                     `CREATE USER ann ...`,
		`CREATE SUBSCRIPTION s CONNECTION "password=hunter"`:       `CREATE SUBSCRIPTION s ...`,
		`DO $$ BEGIN CREATE ROLE ann PASSWORD "hunter"; END $$`:    `DO '?'`,
		`INSERT INTO users (id, pw) VALUES (1, "hunter")`:          `INSERT INTO users (id, pw) VALUES (?, ...`,
		`SELECT id FROM users WHERE name = ‘my hunter’`:            `SELECT id FROM users WHERE name = ...`,
		`SELECT id FROM users WHERE pw = my hunter' AND n = 'a'`:   `SELECT id FROM users WHERE pw = ...`,
		`SELECT id FROM users WHERE name = 'O'Hunter' AND n = 'a'`: `SELECT id FROM users WHERE name = '?'...`,
		`SELECT id FROM users WHERE id = 1' AND pw = 'hunter'`:     `SELECT id FROM users WHERE id = ?'?'...`,
		`SET LOCAL app.token = "hunter"`:                           `SET LOCAL app.token = ?`,
		`ALTER ROLE ann SET app.jwt.key TO hunter`:                 `ALTER ROLE ann SET app.jwt.key TO ?`,
	} {
		if text := said(c, sql); strings.Contains(text, "hunter") || c.Masked() != want {
			t.Errorf("%s\nwant %s\n got %s", sql, want, text)
		}
	}
}

func TestWellFormedLookalikesAreShownWhole(t *testing.T) {
	c := guardWith(t, logEverything).NewChecker()
	for _, sql := range []string{
		`SELECT password "shown", date'2020-01-01', 'a,'||b, 'a'=ANY(c), '1 day'*2, string_agg(a, ', 'ORDER BY a) FROM t`,
		`SELECT sum(a) AS "SUM(CASE WHEN b = 'x')", "Men's, Women's", "Sex (0=male)" FROM shown ORDER BY "SUM(CASE WHEN b = 'x')", shown`,
		`CREATE ROLE password CONNECTION LIMIT 5 PASSWORD NULL VALID UNTIL 'infinity' IN ROLE shown`,
		`CREATE TABLE t (password "text", connection shown)`,
		`INSERT INTO t ("a") VALUES (1) ON CONFLICT ("a") DO UPDATE SET b.c = "shown"`,
		`DO LANGUAGE 'plpgsql' 'BEGIN INSERT INTO t VALUES ("v"); EXECUTE format(''TABLE %1$I'', shown); END'`,
		`SET search_path = shown`,
	} {
		if text := said(c, sql); !strings.Contains(text, "shown") || strings.Contains(text, "...") {
			t.Errorf("%s\n got %s", sql, text)
		}
	}
}

// drawDamaged plants a secret in one value of a statement, and damages the quoting.
func drawDamaged(t *rapid.T) string {
	parts := strings.Split(rapid.SampledFrom([]string{
		`UPDATE users SET a=?, b=?, c=? WHERE id=1`,
		`UPDATE "users" SET "a" = ?, "b" = ? WHERE "users"."id" = 1 AND "c" = ?`,
		`INSERT INTO "t" ("a", "b", "c") VALUES (?, ?, 1, ?), (?,?,2,?) RETURNING "id"`,
		`SELECT id FROM users u WHERE u.name LIKE ? AND pw = crypt(?, salt) OR n IN (?, ?) ORDER BY 1 /* app */`,
		`SELECT f(?::text, ?), ? AS "a b" FROM t`,
		`BEGIN; ALTER ROLE "ann" PASSWORD ? VALID UNTIL ?; COMMIT`,
		`DELETE FROM t WHERE a = ?`,
	}).Draw(t, "statement"), "?")
	values := []string{"%s", "%s@b.c", "a %s b", "%%%s%%", `{"key": "%s"}`, "/a/%s", "5 %s", "it''s %s", "%s=", "(%s)", "a, %s", "%s and more", " %s "}
	// Either values hold quotes that nobody escaped, or one quote is added, lost or changed.
	unescaped := rapid.Bool().Draw(t, "unescaped")
	if unescaped {
		values = append(values, "O'%s", "%s'", "'%s'", "5' %s", "%s 6' 2", `%s\'s`, "d' %s", "%s' or so", "%s's -- note")
	}
	sql, planted := parts[0], rapid.IntRange(1, len(parts)-1).Draw(t, "planted")
	for i := 1; i < len(parts); i++ {
		word := "word"
		if i == planted {
			word = "§"
		}
		sql += "'" + fmt.Sprintf(rapid.SampledFrom(values).Draw(t, "value"), word) + "'" + parts[i]
	}
	text := []rune(sql)
	if !unescaped {
		var quotes []int
		for i, r := range text {
			if r == '\'' || r == '"' {
				quotes = append(quotes, i)
			}
		}
		with, at, replaced := rapid.SampledFrom([]string{"'", `"`, "", `\'`, "‘"}).Draw(t, "with"), rapid.SampledFrom(quotes).Draw(t, "quote"), 1
		if rapid.Bool().Draw(t, "added") {
			at, replaced = rapid.IntRange(0, len(text)).Draw(t, "place"), 0
		}
		text = slices.Replace(text, at, at+replaced, []rune(with)...)
	}
	return strings.Replace(string(text), "§", "hunter", 1)
}

func TestNoDamageToQuotingLetsASecretOut(t *testing.T) {
	g := guardWith(t, logEverything)
	t.Cleanup(g.Close)
	c := g.NewChecker()
	propertytest.Check(t, func(t *rapid.T) {
		for range 20 {
			sql := drawDamaged(t)
			if text := said(c, sql); strings.Contains(text, "hunter") {
				// If the damage has left good SQL, the secret is a name to the server too.
				if parses, err := g.parser.Parses([]byte(sql), time.Now().Add(time.Minute)); err != nil || !parses {
					t.Fatalf("%s\n%s", sql, text)
				}
			}
		}
	})
}
