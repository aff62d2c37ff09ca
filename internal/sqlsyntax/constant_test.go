package sqlsyntax_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// constantForms are the ways to write a boolean (B), a number (N) and a string (S). The first few hold no others.
var constantForms = map[rune][]string{
	'B': {
		"true", "false", "null::bool", "'y'::bool", "N = N", "N <> N", "N < N", "N >= N", "S = S", "S != S", "S > S", "S like S", "S not ilike S",
		"N in (N, N)", "N not in (N, N)", "N between N and N", "N not between symmetric N and N", "N = any(array[N, N])", "N < all(array[N, N])",
		"N is null", "S is not null", "(B) is not true", "N is distinct from N", "not B", "B and B", "B or B", "(B) = (B)", "N = '1'",
		"exists(select 1 where B)", "(select B)", "N operator(pg_catalog.=) N", "S ~~ S",
	},
	'N': {
		"0", "1", "2", "3", "1.0", "0.1", "0.3", "1e1", "null::int", "9007199254740993", "- N", "N + N", "N - N", "N * N", "N / N", "N % N", "N ^ 2",
		"(N)", "(N)::int", "cast(N as numeric)", "length(S)", "ascii(S)", "abs(N)", "sign(N)", "mod(N, N)", "coalesce(N, N)", "nullif(N, N)",
		"greatest(N, N)", "least(N, N)", "case when B then N else N end", "case N when N then N end", "(select N where B)", "(B)::int",
	},
	'S': {
		"''", "'a'", "'ab'", "'A'", "'a '", "'%'", "'a_'", "'1'", "e'\\x61'", "$$é$$", "null::text", "S || S", "(S || (N))", "(N)::text", "lower(S)",
		"upper(S)", "reverse(S)", "chr(97)", "substr(S, N)", "substring(S from N for N)", "left(S, N)", "right(S, -1)", "concat(S, N)", "(S)::char(2)",
	},
}

func writeConstant(out *strings.Builder, random *rand.Rand, kind rune, depth int) {
	forms := constantForms[kind]
	if depth == 0 {
		forms = forms[:map[rune]int{'B': 4, 'N': 10, 'S': 11}[kind]]
	}
	for _, r := range forms[random.IntN(len(forms))] {
		if constantForms[r] != nil {
			writeConstant(out, random, r, random.IntN(depth))
		} else {
			out.WriteRune(r)
		}
	}
}

// A shape records what a condition gives, so a wrong answer would let one learned statement admit another.
func TestConstantsAgreeWithTheServer(t *testing.T) {
	server := pgtesting.Shared(t)
	conn := pgtesting.Connect(t, server.URL(server.Addr, pgtesting.Database(t, server))).PgConn()
	random := rand.New(rand.NewPCG(1, 1))
	answers := map[string]sqlsyntax.Truth{"t": sqlsyntax.TruthTrue, "f": sqlsyntax.TruthFalse, "": sqlsyntax.TruthNull}
	ran, known := 0, 0
	for range 5000 {
		var condition strings.Builder
		writeConstant(&condition, random, 'B', 4)
		results, err := conn.Exec(t.Context(), "SELECT ("+condition.String()+") AND true").ReadAll()
		if err != nil {
			continue
		}
		var text sqlsyntax.Text
		if err := text.Lex([]byte("SELECT WHERE "+condition.String()), sqltext.Dialect{}); err != nil {
			t.Fatal(err)
		}
		nodes := text.Tree().Nodes
		got, want := nodes[nodes[nodes[text.Tree().Roots[0]].Child].Child].Truth, answers[string(results[0].Rows[0][0])]
		if ran++; got != sqlsyntax.TruthUnknown {
			known++
		}
		// A test of something against itself is judged as if it were not null.
		if got != sqlsyntax.TruthUnknown && got != want && want != sqlsyntax.TruthNull {
			t.Errorf("%s: got truth %d, the server gives %d", condition.String(), got, want)
		}
	}
	if ran < 3000 || known*100 < ran*70 {
		t.Errorf("the server ran %d conditions, of which %d were judged", ran, known)
	}
}
