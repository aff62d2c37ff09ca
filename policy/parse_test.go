package policy

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

func mustParse(t *testing.T, text string) *Policy {
	t.Helper()
	p, err := Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFaultsNameLineAndRemedy(t *testing.T) {
	const rule = "rules:\n- name: r\n"
	for _, c := range []struct{ text, want string }{
		{"", ":1: the file is empty"},
		{"# only a comment\n---\n", ":1: the file is empty"},
		{"mode: monitor\n---\nmode: enforce\n", ":2: a second YAML document"},
		{"mode: monitor\nrules:\n\t- name: x\n", ":3: not valid YAML"},
		{"new_key: 1\nversion: 2\n", ":2: the file has format version 2, and this release reads up to 1: upgrade"},
		{"version: one\n", ":1: version: \"one\" is not a format version"},
		{"- name: r\n", ":1: the policy must hold `key: value` pairs"},
		{"mode: monitor\nupstraem: x:1\n", `:2: unknown key "upstraem" in the policy: did you mean "upstream"?`},
		{"timing.model: m\n", "put \"model\" under `timing:`"},
		{"Mode: monitor\n", `did you mean "mode"?`},
		{"mode: monitor\nmode: enforce\n", ":2: mode is given twice, first on line 1"},
		{"mode: monitoring\n", `did you mean "monitor"?`},
		{"rules:\n", ":1: rules has no value"},
		{"allow_plaintext: maybe\n", "write true or false"},
		{"exempt: {application_name: [psql]}\n", "use one of user, database, address"},
		{"exempt: {}\n", "exempt is empty"},
		{"exempt:\n  user: a, b\n", ":2: user: put a list in brackets: [a, b]"},
		{"exempt: {address: [db.example]}\n", "host names are not looked up"},
		{"exempt: {address: [10.1.2.3/8]}\n", "did you mean 10.0.0.0/8?"},
		{"rules:\n- action: log\n", ":2: this rule has no name"},
		{"rules:\n- name: \"a\\nb\"\n", "cannot name a rule"},
		{"rules:\n- name: injecton\n  enabled: false\n", `did you mean "injection"?`},
		{"rules:\n- name: toxic\n- name: toxic\n", `:3: the rule on line 2 is also called "toxic"`},
		{"rules:\n- name: toxic\n  when: {min_plan_cost: 5}\n", ":3: a built-in rule fetches no plans"},
		{"rules:\n- name: injection\n  concurrency: 2\n", ":3: concurrency does nothing"},
		{rule + "  when: {}\n  action: block\n", ":3: when is empty"},
		{rule + "  when: {user: []}\n  action: block\n", ":3: user is an empty list"},
		{rule + "  when: {user: ['']}\n  action: block\n", ":3: user has no value"},
		{rule + "  when: {user: a}\n", `:2: rule "r" does nothing`},
		{rule + "  when: {user: a}\n  action: allow\n", ":4: action: cannot use \"allow\": no rule can override"},
		{rule + "  when: {tables: a}\n", `did you mean "table"?`},
		{rule + "  when: {table: [a.b.c]}\n", "write name or schema.name"},
		{rule + "  when: {function: ['pg_sleep()']}\n", "without arguments"},
		{rule + "  when: {schema: [a.b]}\n", "belongs under table"},
		{rule + "  when: {statement: [delte]}\n", `did you mean "delete"?`},
		{rule + "  when: {shape: [abc]}\n", "32 hex digits"},
		{rule + "  when:\n    user: a\n    min_injection_score: 80\n", ":5: min_injection_score is 80"},
		{rule + "  when: {min_injection_score: nan}\n", "write a number"},
		{rule + "  when: {min_predicted_time: 2}\n", "with its unit"},
		{rule + "  when: {user: a}\n  action: log\n  unless: {min_plan_cost: 1}\n", ":5: an estimate can be wrong"},
		{rule + "  when: {user: a}\n  action: block\n  timeout: 1s\n", ":5: timeout does nothing here"},
		{rule + "  when: {user: a}\n  timeout: 0s\n", ":4: timeout must be more than 0"},
		{rule + "  when: {user: a}\n  action: throttle\n", ":4: rule \"r\" throttles without a limit"},
		{rule + "  when: {user: a}\n  action: throttle\n  concurrency: 0\n", ":5: concurrency must be 1 or more"},
		{rule + "  when: {user: a}\n  action: throttle\n  concurrency: -1\n", ":5: concurrency: cannot use"},
		{rule + "  when: {user: a}\n  action: throttle\n  rate: 10\n", "such as 10/s"},
		{rule + "  when: {user: a}\n  action: throttle\n  budget: 30/m\n", "such as 30s/m"},
		{rule + "  when: {user: a}\n  action: throttle\n  rate: 1/s\n  fleet: true\n", ":6: fleet shares only a concurrency cap"},
		{"refuse_connections:\n- name: r\n", "would refuse every connection"},
		{"refuse_connections:\n- name: r\n  when: {table: a}\n", "use one of user, database, address"},
	} {
		_, err := Parse("p.yaml", []byte(c.text))
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q:\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestAliasesCannotExpandWithoutBound(t *testing.T) {
	text := "exempt: [&u {user: [" + strings.Repeat("a,", 2000) + "a]}" + strings.Repeat(", *u", 2000) + "]"
	if _, err := Parse("p.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "more than") {
		t.Fatalf("got %v", err)
	}
}

func TestThrottleKeys(t *testing.T) {
	p := mustParse(t, `rules:
- {name: a, when: {user: a}, action: Throttle, concurrency: 2, rate: 600/m, budget: 30s/5 min, per: user, fleet: yes, timeout: 5min}
- {name: b, when: {user: a}, action: throttle, rate: 0.5/s, max_wait: 0}`)
	want := Limits{2, defaultMaxWait, Rate{600, time.Minute}, Budget{30 * time.Second, 5 * time.Minute}, PerUser, true}
	if r := p.Rule("a"); r.Limits != want || r.Timeout != 5*time.Minute {
		t.Errorf("got %+v, timeout %v", r.Limits, r.Timeout)
	}
	if got := p.Rule("b").Limits; got != (Limits{Rate: Rate{0.5, time.Second}}) {
		t.Errorf("got %+v", got)
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]ByteSize{"100": 100, "512kB": 512 << 10, "1.5 MiB": 3 << 19, "1GB": 1 << 30, "1 TB": -1, "-1": -1, "MB": -1} {
		got := ByteSize(-1)
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want < 0) {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

func TestPathsAreRelativeToThePolicy(t *testing.T) {
	p, err := Parse("/etc/pgmoat/p.yaml", []byte("baseline: b.yaml\nmodel: /srv/m\n"))
	if err != nil || p.Baseline != "/etc/pgmoat/b.yaml" || p.Model != "/srv/m" {
		t.Fatalf("got %+v, %v", p, err)
	}
}

func TestStarterActsAsTheDefault(t *testing.T) {
	got, want := mustParse(t, string(Starter())), Default()
	for _, r := range got.Rules {
		r.Line = 0
	}
	if got.File, got.Hash = "", want.Hash; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	uncommented := regexp.MustCompile(`(?m)^( *)#(\S|  )`).ReplaceAllString(string(Starter()), "$1$2")
	if p := mustParse(t, uncommented); len(p.Rules) != 8 || len(p.ConnectionRules) != 1 || p.RequireNoBaseline() == nil || !p.UsesStructure() {
		t.Errorf("the starter's examples give %+v", p)
	}
}

// A YAML block that is not a policy is marked ```yml.
func TestPoliciesInTheDocs(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	top, topErr := filepath.Glob("../*.md")
	if err := errors.Join(err, topErr); err != nil {
		t.Fatal(err)
	}
	blocks := 0
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range regexp.MustCompile("(?s)```yaml[^\n]*\n(.*?)```").FindAllSubmatch(text, -1) {
			blocks++
			if _, err := Parse("block", block[1]); err != nil {
				t.Errorf("%s: %v\n%s", page, err, block[1])
			}
		}
	}
	if blocks == 0 {
		t.Error("found no policy in the docs")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Starter())
	f.Add([]byte("rules: [&r {name: a, when: {table: ['\"A\".b*'], address: '::1'}, unless: [{user: a}], action: throttle, rate: 1/s}]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Parse("p.yaml", text)
		if err == nil {
			p.Decide(&Facts{Structure: &Structure{Statements: []Statement{{Gap: &Gap{Names: []string{"a"}}}}}}, &Decision{})
		} else if fault, ok := errors.AsType[*Error](err); !ok || fault.Line < 1 {
			t.Fatalf("an error without a line: %v", err)
		}
	})
}

func TestARuleNameMayHoldCombiningAccents(t *testing.T) {
	if _, err := Parse("p.yaml", []byte("rules: [{name: \"cafe\u0301\", when: {user: [a]}, action: log}]")); err != nil {
		t.Error(err)
	}
}
