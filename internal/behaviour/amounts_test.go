package behaviour

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
)

func amountsOf(sql string) []policy.Amount {
	var text, prepared sqlsyntax.Text
	if text.Lex([]byte(sql), sqltext.Dialect{}) != nil {
		return nil
	}
	message := Message{Text: &text, Prepared: func(name string) *sqlsyntax.Text {
		if name != "pay" || prepared.Lex([]byte("PREPARE pay AS INSERT INTO t (memo, amount) VALUES ($1, $2 * 2)"), sqltext.Dialect{}) != nil {
			return nil
		}
		return &prepared
	}}
	return Amounts(nil, message, func(table, column string) bool { return table == "t" && (column == "" || column == "amount") })
}

func TestAmounts(t *testing.T) {
	const none, null, unread = "", "-Inf", "unknown"
	for sql, want := range map[string]string{
		"INSERT INTO t (id, amount) VALUES (9000, 7)":                                                                           "7",
		`insert into bank."t" AS x ("amount", id) values (1, 2), (6e3, 4), (5, 6)`:                                              "6000",
		"INSERT INTO t (amount) OVERRIDING SYSTEM VALUE VALUES (' 12.5 ')":                                                      "12.5",
		"INSERT INTO t (a, amount) VALUES (ARRAY[1, 9000], (2 + 3) * 4::numeric(9, 2))":                                         "20",
		"INSERT INTO t (amount) VALUES (CAST('0x10' AS double precision) - -1_000)":                                             "1016",
		"INSERT INTO t (amount) VALUES ('NaN')":                                                                                 "+Inf",
		"INSERT INTO t (amount) VALUES (-9000)":                                                                                 "-9000",
		"INSERT INTO t (amount) VALUES (NULL), (DEFAULT)":                                                                       null,
		"INSERT INTO t (id, amount) SELECT id, 8 AS amount FROM u":                                                              "8",
		"WITH w AS (INSERT INTO t (amount) VALUES (3) RETURNING *) SELECT 9000 FROM w":                                          "3",
		"SELECT 1; EXPLAIN ANALYZE UPDATE t SET amount = 4":                                                                     "4",
		"UPDATE ONLY t x SET a = b IS DISTINCT FROM c, amount = 5 WHERE amount = 9000":                                          "5",
		"UPDATE t SET a = CASE WHEN b THEN 1 END, (id, amount) = ROW(9000, 6)":                                                  "6",
		"UPDATE t AS x SET amount = 7 + x.amount":                                                                               "7",
		"UPDATE t SET amount = t.amount - 6000":                                                                                 "6000",
		"INSERT INTO t (amount) VALUES (1) ON CONFLICT (id) DO UPDATE SET amount = 2":                                           "2",
		"INSERT INTO t (amount) VALUES (1) ON CONFLICT DO UPDATE SET amount = excluded.amount":                                  "1",
		"MERGE INTO t USING u ON true WHEN MATCHED THEN UPDATE SET amount = 1 WHEN NOT MATCHED THEN INSERT (amount) VALUES (2)": "2",
		"DO $$ BEGIN IF true THEN INSERT INTO t (amount) VALUES (7); END IF; END $$":                                            "7",
		"DO $$ BEGIN EXECUTE 'UPDATE t SET amount = 8'; END $$":                                                                 "8",
		"INSERT INTO t (amount) VALUES (10 ^ 4)":                                                                                "10000",
		"UPDATE t SET amount = (1 - 1/2*2) * 9000":                                                                              "9000",
		"UPDATE t SET amount = 0.30000000000000004":                                                                             "0.30000000000000004",
		"UPDATE t SET amount = 10000000000000000000000":                                                                         "1e+22",
		"EXECUTE pay('x', 3000)":                                                                                                "6000",
		"PREPARE p AS UPDATE t SET amount = $1; EXECUTE p(9)":                                                                   "9",

		"INSERT INTO t VALUES (1, 2)":                                         unread,
		"INSERT INTO t (SELECT 1, 2)":                                         unread,
		"INSERT INTO t (amount) VALUES (abs(1))":                              unread,
		"INSERT INTO t (amount) VALUES ((SELECT 9000))":                       unread,
		"INSERT INTO t (amount) VALUES ('1'::text || '000')":                  unread,
		"INSERT INTO t (amount) VALUES (1) UNION VALUES (9000)":               unread,
		"INSERT INTO t (amount) VALUES (1) LIMIT 1":                           "1",
		"INSERT INTO t (amount) (SELECT 9000)":                                unread,
		"INSERT INTO t (a, amount, c) SELECT u.*, 1 FROM u":                   unread,
		"INSERT INTO t (amount) VALUES ('$9,000')":                            unread,
		"INSERT INTO t (amount) SELECT 1 FROM u, v WHERE a UNION SELECT 9000": unread,
		"UPDATE t SET amount = excluded.amount FROM u excluded":               unread,
		"UPDATE t SET amount = amount * 2":                                    unread,
		"UPDATE t SET amount = u.amount FROM u":                               unread,
		"UPDATE t SET amount = amount(9000)":                                  unread,
		"UPDATE t SET (amount, id) = (SELECT 9000, 1)":                        unread,
		"COPY t (id, amount) FROM STDIN":                                      unread,
		"COPY t FROM STDIN":                                                   unread,
		"DO $$ DECLARE x int; BEGIN UPDATE t SET amount = x; END $$":          unread,

		"SELECT amount FROM t WHERE amount = 9000 FOR UPDATE":     none,
		"UPDATE t SET id = 9000 WHERE amount = 9000":              none,
		"INSERT INTO u (amount) VALUES (9000)":                    none,
		"INSERT INTO t (id) VALUES (9000)":                        none,
		"INSERT INTO t DEFAULT VALUES":                            none,
		"COPY t TO STDOUT":                                        none,
		"PREPARE p AS UPDATE t SET amount = 9000":                 none,
		"EXECUTE other(9000)":                                     none,
		"INSERT INTO u (a) VALUES ('UPDATE t SET amount = 9000')": none,
	} {
		got := none
		for _, amount := range amountsOf(sql) {
			if got = fmt.Sprint(amount.Value); amount.Unknown != "" {
				got = unread
			}
		}
		if got != want {
			t.Errorf("%s\ngives %q, want %q", sql, got, want)
		}
	}
}

// These would take a minute if any list were read once for each write in it.
func TestLongStatementsAreReadInLinearTime(t *testing.T) {
	for _, piece := range []string{"UPDATE t SET amount = 1, ", "INSERT INTO t (amount) VALUES (1), ", "INSERT INTO t (amount) SELECT (", "THEN INSERT (amount) ", "COPY t (", "UPDATE SET amount = ", "amount, ", "- ", "update.", "; EXECUTE pay(1, 2)"} {
		if len(amountsOf("UPDATE t SET amount = 1; MERGE INTO t "+strings.Repeat(piece, 20_000))) == 0 {
			t.Errorf("nothing was found before %q", piece)
		}
	}
	wide := "INSERT INTO t (" + strings.Repeat("amount, ", 20_000) + "id) VALUES " + strings.Repeat("(1), ", 20_000) + "(1)"
	if len(amountsOf(wide)) == 0 {
		t.Error("nothing was found in a wide list")
	}
}

func FuzzAmounts(f *testing.F) {
	f.Add("INSERT INTO t (a, amount) VALUES (1, CAST(2 AS int) * -$1) ON CONFLICT DO UPDATE SET (amount) = ROW(t.amount + 1)")
	f.Add("DO 'UPDATE ONLY (t) x SET amount = 1::numeric(1)'; EXECUTE pay(1, 2); COPY t (amount) FROM")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, amount := range amountsOf(sql) {
			if amount.Table != "t" && amount.Unknown == "" || math.IsNaN(amount.Value) {
				t.Errorf("found %+v", amount)
			}
		}
	})
}
