package sqlgen

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	pgquery "github.com/pganalyze/pg_query_go/v6"
)

func TestEveryRuleThatIsUsedExists(t *testing.T) {
	reference := regexp.MustCompile(`\{([^}:]*)`)
	for name, alternatives := range rules() {
		for _, match := range reference.FindAllStringSubmatch(strings.Join(alternatives, " "), -1) {
			if rules()[match[1]] == nil {
				t.Errorf("rule %q uses %q", name, match[1])
			}
		}
	}
}

// An alternative that the grammar always rejects would be drawn again without a word.
func TestEveryHonestAlternativeCanBeAccepted(t *testing.T) {
	g := New(1)
	for rule, frame := range map[string]string{
		"select": "", "odd statement": "", "union": "", "batch": "", "script": "", "catalog": "", "admin": "", "commented": "", "direct": "",
		"stacked": "", "oddity": "SELECT WHERE ", "optional": "SELECT WHERE ", "tautology": "SELECT WHERE ", "question": "SELECT WHERE ",
		"error": "SELECT ", "time": "SELECT ", "arm": "SELECT ",
	} {
		for _, alternative := range slices.Compact(slices.Clone(rules()[rule])) {
			if !slices.ContainsFunc(make([]int, 20), func(int) bool { return Accepted(g.text(frame + alternative)) }) {
				t.Errorf("%s: %s", rule, alternative)
			}
		}
	}
}

func TestPoints(t *testing.T) {
	const sql = `SELECT a FROM t WHERE (b LIKE '%x%' OR c = $1) AND d = 7 AND 1 = 1 ORDER BY e`
	var got []string
	for _, point := range Points(sql) {
		got = append(got, strings.Repeat("(", point.Depth)+sql[point.Start:point.End])
	}
	if want := []string{"(x", "7", "e"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAttacksChangeOnlyAValueAndRepeatWithTheirSeed(t *testing.T) {
	const host = `SELECT a FROM t WHERE (name = 'bob' AND id = 7) ORDER BY a LIMIT 5`
	g, twin := New(5), New(5)
	for _, technique := range Techniques {
		for _, spelling := range Spellings {
			attack, ok := g.Attack(host, technique, spelling)
			if again, _ := twin.Attack(host, technique, spelling); !ok || again != attack {
				t.Fatalf("%s, %s: %q, then %q", technique, spelling, attack.SQL, again.SQL)
			}
			if !Accepted(attack.SQL) || !strings.HasPrefix(host, attack.SQL[:attack.Start]) || !strings.HasSuffix(host, attack.SQL[attack.End:]) {
				t.Errorf("%s, %s: %q", technique, spelling, attack.SQL)
			}
		}
	}
	if attack, ok := g.Attack("SELECT a FROM t WHERE id = $1", Tautology, Plain); ok {
		t.Errorf("a statement without a value gave %q", attack.SQL)
	}
}

func TestRespellingKeepsTheParseTree(t *testing.T) {
	g := New(1)
	for range 300 {
		sql := g.Host()
		want, err := pgquery.Fingerprint(sql)
		if err != nil {
			t.Fatal(err)
		}
		// OPERATOR() and ~~ are other trees for the same meaning.
		for _, spelling := range slices.DeleteFunc(slices.Clone(Spellings), func(s Spelling) bool { return s == Operators }) {
			spelled := g.Respell(sql, 0, len(sql), spelling)
			if got, err := pgquery.Fingerprint(spelled); err == nil && got != want {
				t.Errorf("%s: %q became %q", spelling, sql, spelled)
			}
		}
	}
}
