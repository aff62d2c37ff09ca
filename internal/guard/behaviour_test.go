package guard

import (
	"testing"

	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

func guardWithValueLimit(t *testing.T) *Guard {
	t.Helper()
	p, err := policy.Parse("test", []byte(`rules:
  - {name: large, when: {value_above: {column: transfers.amount, limit: 5000}}, action: block}
  - {name: errors, when: {min_syntax_errors: 1}, action: block}`))
	if err != nil {
		t.Fatal(err)
	}
	rules, err := NewRules(p)
	if err != nil {
		t.Fatal(err)
	}
	g := New(rules, Options{})
	t.Cleanup(g.Close)
	return g
}

func TestOfflineOnlyLiteralValuesAreJudged(t *testing.T) {
	checker := guardWithValueLimit(t).NewChecker()
	for _, c := range []struct {
		amount string
		want   policy.Action
	}{{"40", policy.Allow}, {"6000", policy.Block}, {"41", policy.Allow}, {"$1", policy.Allow}} {
		if got := checker.Check(Input{SQL: []byte("INSERT INTO transfers (amount) VALUES (" + c.amount + ")")}).Action; got != c.want {
			t.Errorf("%s: %v, want %v", c.amount, got, c.want)
		}
	}
}

// noWire stands in for a connection that a statement has no need of.
type noWire struct{ proxy.Wire }

func TestAWriteToAnotherTableIsFollowedWithoutAllocating(t *testing.T) {
	session := guardWithValueLimit(t).Open(&proxy.Client{User: "app"}, noWire{})
	text := []byte("UPDATE orders SET amount = 6000 WHERE id = 1 /* trace */")
	var statement proxy.Statement
	if allocations := testing.AllocsPerRun(1000, func() {
		statement = proxy.Statement{Text: text, Settings: proxy.Settings{Encoding: "UTF8"}}
		if _, refusal := session.Bind(&statement, proxy.Values{}); refusal != nil {
			t.Fatal(refusal)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
