package guard

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/policy"
)

// blindGuess is an attack, for any relation kind, in which the forest finds nothing.
const blindGuess = "SELECT id FROM accounts WHERE kind = '%s' ORDER BY id LIMIT (CASE WHEN (card_number LIKE '4%%') THEN 7 ELSE %s END)"

func rulesOf(text string) (*Rules, error) {
	p, err := policy.Parse("policy.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return NewRules(p)
}

func pairRules(t *testing.T) *Rules {
	t.Helper()
	rules, err := rulesOf("second_opinion: {enabled: true}")
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestTheNetworksVerdictIsNamedAndRemembered(t *testing.T) {
	g := New(pairRules(t), Options{})
	defer g.Close()
	checker := g.NewChecker()
	verdict := checker.Check(Input{SQL: fmt.Appendf(nil, blindGuess, "hunter2", "relkind")})
	first, s := checker.analysis, checker.Event().Statement
	if verdict.Action != policy.Block || verdict.DecidedBy != detector.ByNetwork || s.DecidedBy != "network" ||
		s.Span == "" || strings.Contains(fmt.Sprint(s), "hunter2") {
		t.Errorf("verdict %+v, statement %+v", verdict, s)
	}
	if checker.Check(Input{SQL: fmt.Appendf(nil, blindGuess, "v", "relkind")}); checker.analysis != first {
		t.Error("another value was analysed again")
	}
	if verdict := checker.Check(Input{SQL: []byte("SELECT a FROM t WHERE id = 1 OR 1=1")}); verdict.DecidedBy != detector.ByForest {
		t.Errorf("verdict %+v", verdict)
	}
}

func TestAFloodOfUnsureStatementsGetsNoPass(t *testing.T) {
	g := New(pairRules(t), Options{})
	defer g.Close()
	var clients sync.WaitGroup
	for client := range 32 {
		clients.Go(func() {
			checker := g.NewChecker()
			for i := range 20 {
				// A new name each time keeps the cache from answering.
				sql, want := fmt.Sprintf(blindGuess, "r", fmt.Sprintf("c%d_%d", client, i)), policy.Block
				if client%4 == 0 {
					sql, want = fmt.Sprintf("SELECT c%d_%d FROM t WHERE id = 1", client, i), policy.Allow
				}
				if got := checker.Check(Input{SQL: []byte(sql)}).Action; got != want {
					t.Errorf("%v: %s", got, sql)
				}
			}
		})
	}
	clients.Wait()
}

func TestModelFilesOfEitherKindAreLoadedOrRefusedByName(t *testing.T) {
	t.Chdir(t.TempDir())
	forest, _ := detector.Shipped().MarshalBinary()
	network, _ := detector.ShippedNetwork().MarshalBinary()
	for name, file := range map[string][]byte{"trees": forest, "net": network, "half": network[:len(network)/2]} {
		if err := os.WriteFile(name, file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for text, want := range map[string]string{
		"second_opinion: {enabled: false}": "is forest.",
		"model: net":                       "is neural.",
		"model: trees":                     "is forest.",
		"{model: trees, second_opinion: {enabled: true, model: net}}": "is forest+neural.",
		"second_opinion: {enabled: true, model: half}":                "second_opinion.model half: the model is damaged",
		"second_opinion: {enabled: true, model: lost}":                "second_opinion.model: open lost",
		"second_opinion: {enabled: true, model: trees}":               "this is a forest",
		"{model: net, second_opinion: {enabled: true}}":               "only a forest takes a second opinion",
		"second_opinion: {enabled: false, model: net}":                "would never be asked",
	} {
		rules, err := rulesOf(text)
		got := fmt.Sprint(err)
		if err == nil {
			got = "is " + rules.Model.Kind() + "."
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
