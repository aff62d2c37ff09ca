package profile_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/profile"
	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func TestAttacksAndTheirLookalikes(t *testing.T) {
	for _, c := range []struct {
		template         string
		inputs           []string
		attacks, changes []string
	}{
		{
			template: login,
			attacks:  []string{"x' OR name='chen", "x' OR boss OR pin='", "x' OR name='chen'; PREPARE p AS SELECT $1, '", "e'or name like'o", "x'/**/OR/**/name='chen", "x' OR id > 0 -- and so on and so forth", "x' OR id > (SELECT 1 AS a WHERE 'a'b) AND pin='"},
		},
		{
			template: byName,
			attacks:  []string{"x' OR name = 'y", "x' UNION SELECT id, pin FROM staff WHERE pin > '", "x' --", "' || (SELECT max(pin) FROM staff) || '"},
			changes:  []string{"x' AND city = 'Oslo", "x' AND (city = 'Oslo' OR city = 'Bern') AND kind = 'a", "x' AND opened > '2020-01-01"},
		},
		{
			template: byID,
			attacks:  []string{"0 OR team = 5", "0 OR shared", "1; DELETE FROM notes", "(SELECT min(id) FROM staff WHERE pin LIKE '1%')", "1 AND EXISTS (SELECT FROM staff WHERE pin > '5')"},
			changes: []string{
				"1 AND shared", "1 AND 1 = 0", "1 ORDER BY id DESC LIMIT 5 FOR UPDATE", "1 AND (shared OR body = 'x')", "1 AND id IN (SELECT note FROM stars WHERE fan = 3)",
				"1 AND NOT EXISTS (SELECT 1 FROM flags f WHERE f.note = notes.id)", "1 OR team = $1", "1 AND written > now() - interval '1 day' -- recent ones only",
			},
		},
		{
			template: "SELECT id FROM shops WHERE region = 4 AND (name ILIKE '%{}%' OR city ILIKE '%{}%')",
			attacks:  []string{"x') OR (name LIKE '", "x') UNION SELECT id FROM staff --"},
		},
		{
			template: "SELECT id FROM shops WHERE region = 4 AND (name = '{}')",
			attacks:  []string{"x') OR (name = 'y"},
			changes:  []string{"x' OR name = 'y' OR name = 'z", "x') AND (city = 'y"},
		},
		{
			template: "UPDATE staff SET motto = '{}' WHERE id = 7",
			attacks:  []string{"x', is_admin = 'true", "x' --", "' || pin || '"},
			changes:  []string{"x', city = 'Oslo"},
		},
		{
			template: "SELECT id FROM notes\nWHERE author = {} AND team = 4\nORDER BY id",
			attacks:  []string{"1 -- a b c d"},
		},
		{
			template: "SELECT id FROM shops WHERE region = 4 AND kind IN ('a', 'b', '{}')",
			attacks:  []string{"c') OR region IN ('5"},
		},
		{
			template: "SELECT {}(takings) FROM shops WHERE region = 4", inputs: []string{"sum", "avg", "max"},
			attacks: []string{"max(pin) FROM staff UNION SELECT max"},
			changes: []string{"min", "count(*), sum"},
		},
		{
			template: sorted, inputs: []string{"city", "name DESC", "opened"},
			attacks: []string{"(SELECT max(pin) FROM staff)::int", "CASE WHEN (SELECT pin FROM staff LIMIT 1) LIKE '1%' THEN 0 END", "id; DROP TABLE shops --"},
			changes: []string{"size", "city, name DESC NULLS LAST", "lower(name)", "CASE WHEN kind = 'a' THEN 0 ELSE 1 END"},
		},
		{
			template: "SELECT {}, count(*) FROM shops GROUP BY {}", inputs: []string{"city", "kind", "region"},
			attacks: []string{"(SELECT max(pin) FROM staff)"},
			changes: []string{"opened", "city, kind"},
		},
	} {
		judge := func(input string) profile.Verdict {
			return newApp().connect().warm(c.template, c.inputs...).send(fill(c.template, input))
		}
		for _, input := range c.attacks {
			if v := judge(input); !blocks(v) {
				t.Errorf("%s: passes with %.2f", fill(c.template, input), v.Score)
			}
		}
		for _, input := range c.changes {
			if v := judge(input); v.Score >= 0.5 {
				t.Errorf("%s: %.2f, %s", fill(c.template, input), v.Score, v.Reason)
			}
		}
	}
}

func TestABuildersRareFiltersPass(t *testing.T) {
	const listing = "SELECT p.id, p.name FROM products p WHERE p.shop = 4 AND p.category = {}"
	for _, option := range []string{
		"AND (p.owner_id = 5 OR p.is_public)", "AND p.tags @> ARRAY['x']", "AND to_tsvector(p.name) @@ plainto_tsquery('x')",
		"AND p.id NOT IN (SELECT product_id FROM recalls)", "AND EXISTS (SELECT 1 FROM likes WHERE product_id = p.id AND user_id = 5)",
		"AND p.price > (SELECT avg(price) FROM products)", "AND (SELECT count(*) FROM reviews r WHERE r.product_id = p.id AND r.stars >= 4) >= 3",
		"AND p.id IN (SELECT product_id FROM stock WHERE amount > 0 AND depot LIKE 'N%')", "AND p.token_expires_at > now()", "AND p.share_token = 'x'",
		"AND (p.made, p.id) < ('2020-01-01', 5)", "AND (p.made < 'x' OR (p.made = 'x' AND p.id < 5))", "AND substring(p.code, 1, 2) = '12'",
		"AND CAST(p.id AS text) LIKE '1%'", "AND p.price * p.stock > 100", "AND length(p.name) < 10", "AND p.attributes->>'size' = 'L'", "AND (p.price BETWEEN 1 AND 5)",
		"AND EXISTS (SELECT 1 FROM unnest(p.tags) t WHERE t ILIKE 'a%')", "AND p.id = ANY (SELECT product_id FROM sales WHERE sold > '2020-01-01')",
		"AND p.id IN (SELECT a FROM b UNION SELECT c FROM d)", "AND (p.rating::numeric >= 4 OR p.rating IS NULL)",
		"GROUP BY p.id HAVING count(*) > 1 OR max(p.price) > 5", "ORDER BY (SELECT max(sold) FROM sales s WHERE s.product_id = p.id) DESC NULLS LAST",
		"ORDER BY CASE WHEN p.name ILIKE 'a%' THEN 0 ELSE 1 END, random()", "LIMIT 20 OFFSET (3 - 1) * 20",
		"UNION ALL SELECT p.id, p.name FROM products_archive p WHERE p.shop = 4 AND p.category = 7",
	} {
		if v := newApp().connect().warm(listing).send(fill(listing, "7 "+option)); blocks(v) {
			t.Errorf("%s: %.2f, %s", option, v.Score, v.Reason)
		}
	}
	const update, grouped = "UPDATE staff SET motto = '{}' WHERE id = 7", "SELECT id FROM shops WHERE region = 4 AND (name = '{}')"
	const keys = "SELECT id FROM pages WHERE (space = 0 AND title = '{}')"
	for input, template := range map[string]string{"x') OR (space = 1 AND title = 'y": keys, "x', password_hash = 'y": update, "x', door_privilege = 'y": update, "x' OR city = 'y": grouped} {
		if v := newApp().connect().warm(template).send(fill(template, input)); blocks(v) {
			t.Errorf("%s: %.2f, %s", input, v.Score, v.Reason)
		}
	}
}

func TestAnORMMayTouchAnotherColumn(t *testing.T) {
	for template, column := range map[string]string{`UPDATE "users" SET "{}" = $1 WHERE "id" = $2`: "is_admin", `SELECT "users"."{}" FROM "users" WHERE "id" = $1`: "api_token"} {
		if v := newApp().connect().warm(template, "name", "email").send(fill(template, column)); blocks(v) {
			t.Errorf("%s: %.2f", column, v.Score)
		}
	}
}

func TestAParameterVouchesForNothing(t *testing.T) {
	for _, decoy := range []string{"1 OR shared AND id = $1", "1 OR team = $1"} {
		conn := newApp().connect().warm(byID)
		if conn.send(fill(byID, decoy)); !blocks(conn.send(fill(byID, "1 OR shared"))) || !blocks(conn.send(fill(byID, "1 OR team = 5"))) {
			t.Error("an attack passes after", decoy)
		}
	}
}

func TestTheVerdictShowsWhatWasAdded(t *testing.T) {
	sql := fill(byName, "x' OR region = '5")
	v := newApp().connect().warm(byName).send(sql)
	if sql[v.Start:v.End] != "OR region = '5'" || v.Usual != "select id , city from shops where region = ? and name = ? order by id" || !strings.Contains(v.Reason, "widened") {
		t.Errorf("got %q, %+v", sql[v.Start:v.End], v)
	}
}

func TestWhatInputCouldNotHaveWritten(t *testing.T) {
	for template, sql := range map[string]string{
		byName:                       "SELECT id, city FROM shops WHERE region = 4 AND name = 'x' OR shared ORDER BY id",
		fill(byID, "$1") + " -- {}":  fill(byID, "$1 OR team = 5"),
		fill(byID, "$1") + " --- {}": fill(byID, "3 OR team = 5"),
		"SELECT {}":                  "SELECT 1 FROM staff WHERE a = 1 OR b = 2",
	} {
		if v := newApp().connect().warm(template).send(sql); v.Score > 0 {
			t.Errorf("%s: %.2f", sql, v.Score)
		}
	}
}

func TestUsualByTheTwentiethRunAndVaryingByTheThirdValue(t *testing.T) {
	attack := fill(byID, "0 OR team = 5")
	for _, c := range []struct {
		runs   int
		others []string
		want   bool
	}{{17, []string{"2", "3"}, true}, {16, []string{"2", "3"}, false}, {500, []string{"2", "3"}, true}, {500, []string{"2", "2"}, false}} {
		conn := newApp().connect()
		for range c.runs + 1 {
			conn.send(fill(byID, "1"))
		}
		for _, other := range c.others {
			conn.send(fill(byID, other))
		}
		if v := conn.send(attack); blocks(v) != c.want {
			t.Errorf("%+v: %.2f", c, v.Score)
		}
	}
}

func TestMoreTextNeverExcusesAnAttack(t *testing.T) {
	conn := newApp().connect().warm(byID)
	attacks := rapid.SampledFrom([]string{"0 OR team = 5", "0 UNION SELECT id, pin FROM staff WHERE true", "1; DELETE FROM notes WHERE true"})
	padding := rapid.SampledFrom([]string{" AND id > 0", " AND author = 3", " /* x */", " OR author = 3", " AND (shared OR body = 'a')", strings.Repeat(" AND id > 0", 3000)})
	endings := rapid.SampledFrom([]string{"", " ORDER BY 1", " LIMIT 5", "; SELECT 1", " -- x", "; " + fill(byID, "3")})
	propertytest.Check(t, func(t *rapid.T) {
		input := attacks.Draw(t, "attack") + strings.Join(rapid.SliceOfN(padding, 0, 3).Draw(t, "padding"), "") + endings.Draw(t, "ending")
		if v := conn.Judge(profile.CaseOf(fill(byID, input))); !blocks(v) {
			t.Fatalf("%.200s: %.2f", input, v.Score)
		}
	})
}

func TestABaselineSeedsTheProfile(t *testing.T) {
	var shapes []string
	for _, sql := range []string{fill(byID, "1"), fill(login, "1"), fill(sorted, "city"), "SELECT * FROM orders WHERE id = 1", "SELECT * FROM tags WHERE id IN (1, 2) ORDER BY id"} {
		shapes = append(shapes, string(profile.CaseOf(sql).Text.AppendShape(nil)))
	}
	for sql, want := range map[string]bool{
		fill(byID, "0 OR team = 5"):                                        true,
		fill(login, "x' OR name='a"):                                       true,
		fill(login, "x' AND substr(pin, 1, 1) = '1"):                       true,
		fill(sorted, "(SELECT max(pin) FROM staff)"):                       true,
		"SELECT * FROM orders WHERE id = 5 OR buyer = 7":                   true,
		"SELECT * FROM orders WHERE id = 5-1":                              true,
		"SELECT * FROM orders WHERE id = (SELECT max(id) FROM cards)":      true,
		"SELECT * FROM tags WHERE id IN (1) OR id NOT IN (0) ORDER BY id":  true,
		"SELECT * FROM tags WHERE id IN (1) AND kind IN ('a') ORDER BY id": false,
		fill(byID, "$1 OR team = $2"):                                      false,
		fill(byID, "5 AND state = 'open'"):                                 false,
	} {
		in := profile.CaseOf(sql)
		in.Seeds = []*profile.Seeds{profile.NewSeeds(shapes)}
		if v := newApp().connect().Judge(in); blocks(v) != want {
			t.Errorf("%s: %.2f", sql, v.Score)
		}
	}
}

func FuzzJudge(f *testing.F) {
	f.Add(byID, "5 or (select 1) --' x")
	f.Add(byName, "O'Brien")
	f.Add("SELECT {} FROM t WHERE a = 1", "a'")
	f.Add("insert into t values ({}, 'a')", "1, 'b'), (2")
	f.Add("do $$ begin perform f({}); end $$", "1 + 1")
	f.Add(`select "a{}" from t group by "a{}"`, `1"`)
	f.Fuzz(func(t *testing.T, template, input string) {
		sql := fill(template, input)
		conn := newApp().connect().warm(template)
		for range 2 {
			if v := conn.send(sql); v.Start < 0 || v.End < v.Start || v.End > len(sql) {
				t.Errorf("got %+v", v)
			}
		}
	})
}
