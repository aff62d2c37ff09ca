package detector

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pgmoat/pgmoat/internal/neural"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// onlyTheNetworkSees is an attack in which the forest finds nothing.
const onlyTheNetworkSees = "SELECT id FROM accounts WHERE kind = 'a' ORDER BY id LIMIT (CASE WHEN (card_number LIKE '4%') THEN 7 ELSE 9 END)"

func lexed(tb testing.TB, sql string) *sqlsyntax.Text {
	tb.Helper()
	text := new(sqlsyntax.Text)
	if err := text.Lex([]byte(sql), sqltext.Dialect{}); err != nil {
		tb.Fatal(err)
	}
	return text
}

func shippedPair(tb testing.TB) *Model {
	tb.Helper()
	pair, err := Shipped().WithSecondOpinion(ShippedNetwork())
	if err != nil {
		tb.Fatal(err)
	}
	return pair
}

func readingOf(t *testing.T, sql string) string {
	t.Helper()
	_, reading := new(Scratch).Read(lexed(t, sql))
	var names []string
	for _, token := range reading.Tokens[1 : len(reading.Tokens)-1] {
		names = append(names, symbolName(token.Symbol))
	}
	return strings.NewReplacer("word:", "", "kind:", "").Replace(strings.Join(names, " "))
}

func TestAReadingHoldsMeaningsAndNoValues(t *testing.T) {
	for want, texts := range map[string][]string{
		"select column from table where secret equal string": {
			"SELECT a FROM t WHERE password = 'x'",
			"sElEcT\tt.\"B\" AS b /* note */ FROM s.u WHERE u.api_key OPERATOR(pg_catalog.=) $$a much longer value$$; -- why",
		},
		"select number comma number":                                                              {"SELECT 1, 2", "SELECT 1, 0x2, 3e0, 4, 5"},
		"select star from catalog where number equal number true":                                 {"SELECT * FROM pg_class WHERE 1=1"},
		"select star from catalog where number equal number false":                                {"SELECT * FROM pg_class WHERE 1=2"},
		"select call:sleep open number close cast text_type":                                      {"SELECT pg_catalog.pg_sleep(5)::text", `SELECT U&"pg\005fsleep"(1)::varchar`},
		"delete from table where column equal string cut":                                         {"DELETE FROM t WHERE a = 'x'--' AND b = 2"},
		"insert into table values open param close comma open param close comma open param close": {"INSERT INTO t VALUES ($1), ($2), ($3), ($4)"},
	} {
		for _, sql := range texts {
			if got := readingOf(t, sql); got != want {
				t.Errorf("%q reads as\n%s, want\n%s", sql, got, want)
			}
		}
	}
}

func TestEveryInputHasANameAndAWeightInTheShippedNetwork(t *testing.T) {
	n := ShippedNetwork().network
	if slices.Contains(slices.Concat(n.places, n.features), -1) {
		t.Error("the network lacks a place or a feature: run `make model`")
	}
	names := namesOf(int(symbols), symbolName)
	if slices.Sort(names); names[0] == "" || len(slices.Compact(names)) != int(symbols) {
		t.Errorf("symbols share names: %q", names)
	}
}

// With every turn taken, as in a flood, sure statements go on and unsure ones wait for their verdict.
func TestUnsureStatementsWaitAloneAndAreNeverPassedUnread(t *testing.T) {
	shipped := shippedPair(t)
	synctest.Test(t, func(t *testing.T) {
		pair, own := *shipped, *shipped.network
		own.turns, pair.network = make(chan struct{}, 1), &own
		own.turns <- struct{}{}
		const flood = 100
		results := make(chan Result, flood)
		for range flood {
			text := lexed(t, onlyTheNetworkSees)
			go func() { results <- pair.Score(text, new(Scratch)) }()
		}
		if synctest.Wait(); len(results) > 0 {
			t.Errorf("%d were answered without a turn", len(results))
		}
		for sql, attack := range map[string]bool{"SELECT a FROM t WHERE id = 7": false, "SELECT a FROM t WHERE id = 7 OR 1=1": true} {
			if result := pair.Score(lexed(t, sql), new(Scratch)); result.Asked || result.Score >= BlockThreshold != attack {
				t.Errorf("%s: %+v", sql, result)
			}
		}
		<-own.turns
		for range flood {
			if result := <-results; result.Score < BlockThreshold || result.DecidedBy != ByNetwork {
				t.Errorf("after waiting: %+v", result)
			}
		}
	})
}

func TestPaddingHidesNothingFromTheNetwork(t *testing.T) {
	const attack = "||length(pg_sleep(9)::text)||''"
	conditions := []string{" AND relnatts > 2", " AND relname LIKE 'a%'", " AND NOT relhasindex", " AND reltype IS NOT NULL"}
	pair, scratch := shippedPair(t), new(Scratch)
	for _, count := range []int{0, 1, 2, 3, 5, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 40, 3000} {
		var padding strings.Builder
		for i := range count {
			padding.WriteString(conditions[i%len(conditions)])
		}
		before := "SELECT relname FROM pg_class WHERE relpages > 0" + padding.String() + " AND relkind = 'r'"
		result := ShippedNetwork().Score(lexed(t, before+attack+padding.String()), scratch)
		if result.Score < BlockThreshold || result.Span.Start >= len(before+attack) || result.Span.End <= len(before) {
			t.Errorf("%d conditions each side: %+v", count, result)
		}
		if result := pair.Score(lexed(t, before+padding.String()), scratch); result.Score >= SuspiciousThreshold {
			t.Errorf("%d conditions and no attack: %+v", count, result)
		}
	}
}

// varied are conditions of four tokens each.
var varied = []string{" AND a > 2", " AND b = $1", " AND c LIKE 'a'", " AND d <> e"}

func TestARepetitiveTextIsReadAndOnePastTheLimitIsRefused(t *testing.T) {
	// The limit is the same for any network, and the smallest takes no time.
	shape := NetworkInputs()
	shape.Embedding, shape.Filters, shape.State, shape.Hidden = 1, 1, 1, 1
	weights := neural.New(shape)
	weights.OutputBias.Data[0] = -5
	model, err := NewNetwork(weights, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for want, shuffled := range map[string]bool{"": false, tooLongReason: true} {
		sql := []byte("SELECT a FROM t WHERE b")
		for i := range mostWindows * windowStride / 3 {
			if shuffled {
				i = random.Int()
			}
			sql = append(sql, varied[i%len(varied)]...)
		}
		if result := model.Score(lexed(t, string(sql)), new(Scratch)); result.Reason != want || result.Score >= BlockThreshold != shuffled {
			t.Errorf("shuffled %v: %+v", shuffled, result)
		}
	}
}

func TestASecondOpinionAllocatesNothing(t *testing.T) {
	pair, scratch, text := shippedPair(t), new(Scratch), new(sqlsyntax.Text)
	sql := []byte(onlyTheNetworkSees + strings.Repeat(", a + 1, lower(b), c IS NULL, d || e, -f, g::int", 8))
	allocations := testing.AllocsPerRun(20, func() {
		if text.Lex(sql, sqltext.Dialect{}) != nil || !pair.Score(text, scratch).Asked {
			t.Fatal("the network was not asked")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func networkWith(old, replacement string) []byte {
	file := bytes.Replace(shippedNetworkFile[:len(shippedNetworkFile)-sha256.Size], []byte(old), []byte(replacement), 1)
	sum := sha256.Sum256(file)
	return append(file, sum[:]...)
}

func TestBadNetworkFilesAreRefused(t *testing.T) {
	flipped := slices.Clone(shippedNetworkFile)
	flipped[len(flipped)-100] ^= 1
	for want, file := range map[string][]byte{
		"damaged":               flipped,
		"format 2":              networkWith(`"version":1`, `"version":2`),
		"network is in format":  networkWith("}\n\x01", "}\n\x02"),
		`symbol "word:onion"`:   networkWith(`"word:union"`, `"word:onion"`),
		`place "where"`:         networkWith(`"on","where"`, `"where","where"`),
		`feature "or_else"`:     networkWith(`"or_true"`, `"or_else"`),
		"does not match its ne": networkWith(`"or_true",`, ``),
		"header does not match": networkWith(`"cues":[`, `"cues":[[9999,0,0,0],`),
	} {
		if _, err := Unmarshal(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Shipped().WithSecondOpinion(Shipped()); err == nil {
		t.Error("a forest gave a second opinion")
	}
	if _, err := ShippedNetwork().WithSecondOpinion(ShippedNetwork()); err == nil {
		t.Error("a network took a second opinion")
	}
}

func FuzzNetwork(f *testing.F) {
	f.Add(`"cues":[`, `"cues":[[1,2,3,4],`, onlyTheNetworkSees)
	f.Add(`"unknown","start"`, `"start","unknown"`, "a.b.c( AS x OPERATOR(=) ::; --'")
	f.Add("", "", "")
	f.Fuzz(func(t *testing.T, old, replacement, sql string) {
		model, err := Unmarshal(networkWith(old, replacement))
		if err != nil {
			return
		}
		r := model.Score(lexed(t, sql), new(Scratch))
		if !(r.Score >= 0 && r.Score <= 1) || r.Span.Start > r.Span.End || r.Span.End > len(sql) {
			t.Errorf("%+v", r)
		}
	})
}

// BenchmarkNetwork reads texts in which nothing folds or repeats, so each token is a symbol.
func BenchmarkNetwork(b *testing.B) {
	for _, size := range []struct {
		name   string
		tokens int
	}{{"60 tokens", 60}, {"6000 tokens", 6000}, {"60000 tokens", 60000}} {
		b.Run(size.name, func(b *testing.B) {
			sql, random := []byte("SELECT a FROM t WHERE b = 1"), rand.New(rand.NewPCG(1, 1))
			for range (size.tokens - 8) / 4 {
				sql = append(sql, varied[random.IntN(len(varied))]...)
			}
			model, text, scratch := ShippedNetwork(), new(sqlsyntax.Text), new(Scratch)
			b.ReportAllocs()
			for b.Loop() {
				if err := text.Lex(sql, sqltext.Dialect{}); err != nil {
					b.Fatal(err)
				}
				model.Score(text, scratch)
			}
		})
	}
}
