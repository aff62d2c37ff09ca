package sqltext

import (
	"strings"
	"testing"
)

func maskedText(t *testing.T, sql string) (*Text, string) {
	t.Helper()
	var text Text
	if err := text.Lex([]byte(sql), Dialect{}); err != nil {
		t.Fatal(err)
	}
	return &text, string(text.AppendMasked(nil, 0, len(sql)))
}

type noNotes struct{}

func (noNotes) AppendNotes(dst []byte, _ int) (out []byte, next int) { return dst, 0 }

func TestANameWhereOnlyAValueCanStandIsMasked(t *testing.T) {
	for _, sql := range []string{
		`ALTER USER PASSWORD "secret"`,
		`GRANT ALL ON t TO bob IDENTIFIED BY "secret"`,
		`CREATE USER MAPPING FOR bob SERVER s OPTIONS (user 'bob', pwd "secret")`,
		`ALTER SERVER s OPTIONS (DROP a, SET token secret)`,
		`CREATE FOREIGN TABLE f (a int) SERVER s OPTIONS (access_key "secret")`,
		`CREATE TYPE e AS ENUM ("secret")`,
		`ALTER SYSTEM SET primary_conninfo = "host=a passfile=secret"`,
		`ALTER SYSTEM SET ssl_passphrase_command TO secret`,
		`SELECT 1; SET LOCAL application_name = "secret"`,
		`COPY t FROM PROGRAM "curl -u a:secret x"`,
		`COPY (SELECT a FROM t) TO "/secret"`,
		`PREPARE TRANSACTION "secret"`,
		`LOAD "secret"`,
		`SELECT log_in("bob", "secret")`,
		`CALL log_in('bob', "secret")`,
		`EXECUTE p("secret")`,
		`INSERT INTO t (a, b) VALUES (1, crypt("secret", gen_salt('bf')))`,
		`INSERT INTO t VALUES ((SELECT max("a") FROM t), "secret")`,
		`SELECT * FROM dblink("host=a password=secret", 'SELECT 1') AS t(a int)`,
		`UPDATE t SET url = "postgres://bob:secret@db/shop"`,
		"UPDATE t SET pw=`secret` WHERE id = 1",
		`SELECT * FROM t WHERE token = 123secret`,
		`SELECT * FROM t WHERE id = secret-e29b-41d4-a716`,
	} {
		text, masked := maskedText(t, sql)
		if shape := string(text.WriteShape(nil, noNotes{}, nil)); strings.Contains(masked, "secret") || strings.Contains(shape, "secret") && !text.SetsWordValue() {
			t.Errorf("%s\nis shown as %s\nand %s", sql, masked, shape)
		}
	}
}

func TestNamesThatOnlyLookLikeValuesAreShown(t *testing.T) {
	for _, sql := range []string{
		`CREATE TABLE options (id "T", name text)`,
		`CREATE FOREIGN TABLE options (id "T") SERVER s`,
		`ALTER SERVER s OPTIONS (DROP "host")`,
		`ALTER ROLE password LOGIN`,
		`SET search_path = "Shop", public`,
		`SET client_min_messages TO warning`,
		`UPDATE s.t x SET a = "b"`,
		`COPY (SELECT a FROM "t") TO STDOUT`,
		`COPY "t" ("a", "b") FROM STDIN`,
		`SELECT f("a", "b") FROM t`,
		`SELECT now() AS "a" ORDER BY ("a")`,
		`CALL "s"."p"("a" => now())`,
		`INSERT INTO t ("a") VALUES ((SELECT max("a") FROM t)) ON CONFLICT ("a") DO NOTHING RETURNING f("a")`,
		`CREATE PROCEDURE p("a" int) BEGIN ATOMIC SELECT f("a"); INSERT INTO t VALUES ("a"); END`,
	} {
		if text, masked := maskedText(t, sql); masked != sql || text.SetsWordValue() {
			t.Errorf("%s\nis shown as %s", sql, masked)
		}
	}
	if _, masked := maskedText(t, `START_REPLICATION SLOT s LOGICAL 0/16B3748`); strings.Contains(masked, shapeRest) {
		t.Errorf("a position in the WAL was taken for damage: %s", masked)
	}
}
