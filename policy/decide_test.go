package policy

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func kinds(names string) (set sqltext.CommandSet) {
	for name := range strings.FieldsSeq(names) {
		command, _ := sqltext.CommandNamed(name)
		set |= command.Set()
	}
	return set
}

func decide(t *testing.T, text string, f Facts) *Decision {
	t.Helper()
	var d Decision
	mustParse(t, text).Decide(&f, &d)
	return &d
}

// outcome spells a decision as "action/would rule...", with ? after a rule that matched on an unknown.
func outcome(d *Decision) string {
	text := d.Action.String()
	if d.Would != d.Action {
		text += "/" + d.Would.String()
	}
	words := []string{text}
	for _, m := range d.Matches {
		words = append(words, m.Rule.Name+strings.Repeat("?", min(len(m.Unknown), 1)))
	}
	return strings.Join(words, " ")
}

func blocking(keys string) string { return "rules: [{name: r, action: block, " + keys + "}]" }

func TestDecide(t *testing.T) {
	const defaults = "version: 1"
	office := netip.MustParseAddr("::ffff:10.1.2.3")
	for _, c := range []struct {
		name, policy string
		facts        Facts
		want         string
	}{
		{"ordinary", defaults, Facts{Score: 0.49}, "allow"},
		{"middling", defaults, Facts{Score: 0.5}, "log suspicious"},
		{"attack", defaults, Facts{Score: 0.8}, "block injection suspicious"},
		{"known shape", defaults, Facts{Score: 1, Known: True}, "allow"},
		{"slow", defaults, Facts{HasPrediction: true, Predicted: 5 * time.Second}, "log toxic"},
		{"unreadable", defaults, Facts{Unreadable: true}, "block injection? suspicious?"},
		{"monitor", "mode: monitor\nrules: [{name: injection, mode: enforce}]", Facts{Score: 1}, "log/block injection suspicious"},
		{"one rule monitored", "rules: [{name: injection, mode: monitor}]", Facts{Score: 1}, "log/block injection suspicious"},
		{"disabled", "rules: [{name: injection, enabled: false}]", Facts{Score: 1}, "log suspicious"},
		{"narrowed built-in keeps its threshold", "rules: [{name: injection, when: {user: app}}]", Facts{User: "app"}, "allow"},
		{"exempt", "exempt: {user: [dba]}", Facts{User: "dba", Score: 1}, "log/block injection suspicious"},
		{"exempt needs every key", "exempt: {user: dba, address: 10.0.0.0/8}", Facts{User: "dba", Score: 1}, "block injection suspicious"},
		{"known does not pass a user's rule", blocking("when: {min_injection_score: 0.3}"), Facts{Score: 0.4, Known: True}, "block r"},
		{"unknown shape", blocking("when: {known: false}"), Facts{Known: False}, "block r"},
		{"known shape under an allow-list", blocking("when: {known: false}"), Facts{Known: True}, "allow"},
		{"mapped address", blocking("when: {address: 10.1.0.0/16}"), Facts{Address: office}, "block r"},
		{"other address", blocking("when: {address: 10.1.2.4}"), Facts{Address: office}, "allow"},
		{"unknown when", blocking("when: {address: 10.1.0.0/16}"), Facts{}, "block r?"},
		{"false settles unknown", blocking("when: {address: 10.1.0.0/16, user: a}"), Facts{User: "b"}, "allow"},
		{"unknown unless", blocking("when: {user: a}, unless: {database: d}"), Facts{User: "a"}, "block r?"},
		{"second excuse", blocking("when: {user: 'a*'}, unless: [{database: d}, {user: ab}]"), Facts{User: "ab"}, "allow"},
		{"any statement", blocking("when: {statement: ddl}"), Facts{Commands: kinds("select drop")}, "block r"},
		{"not all statements", blocking("when: {user: a}, unless: {statement: select}"), Facts{User: "a", Commands: kinds("select drop")}, "block r"},
		{"all statements", blocking("when: {user: a}, unless: {statement: [select, transaction]}"), Facts{User: "a", Commands: kinds("begin select")}, "allow"},
		{"built SQL", blocking("when: {statement: drop}"), Facts{Commands: kinds("do"), Dynamic: true}, "block r?"},
		{"several", blocking("when: {multiple_statements: true}"), Facts{Statements: 2}, "block r"},
		{"single", blocking("when: {multiple_statements: true}"), Facts{Statements: 1}, "allow"},
		{"no estimate", blocking("when: {min_predicted_time: 1s}"), Facts{}, "allow"},
		{"plan", blocking("when: {min_plan_cost: 1e6, min_plan_rows: 1_000}"), Facts{HasPlan: true, PlanCost: 1e6, PlanRows: 1000}, "block r"},
		{"small plan", blocking("when: {min_plan_cost: 1e6, min_plan_rows: 1000}"), Facts{HasPlan: true, PlanCost: 1e6}, "allow"},
		{"poor model", blocking("when: {min_predicted_time: 1s}"), Facts{HasPrediction: true, Predicted: time.Second, Unreliable: true}, "log r"},
	} {
		if got := outcome(decide(t, c.policy, c.facts)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func names(list string) (ns []Name) {
	for name := range strings.FieldsSeq(list) {
		if schema, rest, qualified := strings.Cut(name, "."); qualified {
			ns = append(ns, Name{schema, rest})
		} else {
			ns = append(ns, Name{Name: name})
		}
	}
	return ns
}

func TestConditionsOnStructure(t *testing.T) {
	reads := func(tables string) Statement { return Statement{Commands: kinds("select"), Tables: names(tables)} }
	deletes := func(table string) Statement {
		return Statement{Commands: kinds("delete"), Tables: names(table), Written: names(table), MissingWhere: kinds("delete")}
	}
	unparsed := func(kind string, gap Gap) Statement {
		gap.Reason = "not parsed"
		return Statement{Commands: kinds(kind), Gap: &gap}
	}
	dropsA := Statement{Commands: kinds("drop"), Tables: names("a"), Written: names("a")}
	const allowList = "when: {table: '*'}, unless: {table: [a, b]}"
	for _, c := range []struct {
		keys       string
		statements []Statement
		want       string
	}{
		{"when: {table: secrets}", []Statement{reads("a s.secrets")}, "block r"},
		{"when: {table: secrets}", []Statement{reads("Secrets")}, "block r"},
		{`when: {table: '"Secrets"'}`, []Statement{reads("secrets")}, "allow"},
		{"when: {table: s.secrets}", []Statement{reads("other.secrets")}, "allow"},
		{"when: {table: s.secrets}", []Statement{reads("secrets")}, "block r?"},
		{"when: {table: 'a*_*_log'}", []Statement{reads("audit_2024_log")}, "block r"},
		{"when: {table: 'a*_*_log'}", []Statement{reads("audit_log")}, "allow"},
		{"when: {table: " + strings.Repeat("x", 70) + "}", []Statement{reads(strings.Repeat("x", 63))}, "block r"},
		{"when: {table: a, statement: delete}", []Statement{reads("a"), deletes("b")}, "allow"},
		{"when: {writes_table: a}", []Statement{reads("a"), deletes("b")}, "allow"},
		{"when: {writes_table: b}", []Statement{reads("a"), deletes("b")}, "block r"},
		{allowList, []Statement{{Commands: kinds("begin")}, reads("a b")}, "allow"},
		{allowList, []Statement{reads("a"), reads("c")}, "block r"},
		{allowList, []Statement{reads("a"), unparsed("select", Gap{Names: []string{"a"}})}, "block r?"},
		{"when: {function: pg_sleep}, unless: {table: a}", []Statement{{Functions: names("pg_catalog.pg_sleep")}}, "block r"},
		{allowList, []Statement{{Commands: kinds("set")}, reads("a")}, "allow"},
		{"when: {statement: ddl}, unless: {table: a}", []Statement{dropsA, {Commands: kinds("drop"), Schemas: []string{"public"}}}, "block r"},
		{"when: {statement: ddl}, unless: {table: a}", []Statement{{Commands: kinds("set")}, dropsA}, "allow"},
		{"when: {user: app}, unless: {table: a}", []Statement{reads("a"), {Commands: kinds("alter")}}, "block r"},
		{"when: {user: app}, unless: {table: a}", []Statement{{Commands: kinds("begin")}, reads("a"), {Commands: kinds("commit")}}, "allow"},
		{"when: {table: a}, unless: {function: f}", []Statement{{Commands: kinds("select"), Functions: names("f")}, reads("a")}, "block r"},
		{"when: {table: a}, unless: {writes_table: a}", []Statement{deletes("a"), reads("a")}, "block r"},
		{"when: {table: secrets}", []Statement{unparsed("select", Gap{Names: []string{"a"}})}, "allow"},
		{"when: {table: secrets}", []Statement{unparsed("select", Gap{Names: []string{"secrets"}})}, "block r?"},
		{"when: {table: secrets}", []Statement{unparsed("do", Gap{AnyName: true})}, "block r?"},
		{"when: {missing_where: true}", []Statement{deletes("a")}, "block r"},
		{"when: {missing_where: true}", []Statement{unparsed("update", Gap{MayLackWhere: kinds("update")})}, "block r?"},
		{"when: {missing_where: true}", []Statement{unparsed("update", Gap{})}, "allow"},
		{"when: {missing_where: true, statement: update}", []Statement{{Commands: kinds("update delete"), MissingWhere: kinds("delete")}}, "allow"},
		{"when: {schema: hr}", []Statement{reads("hr.pay")}, "block r"},
		{"when: {schema: hr}", []Statement{reads("pay")}, "allow"},
		{"when: {schema: hr}", []Statement{{Schemas: []string{"hr"}}}, "block r"},
		{"when: {schema: hr}", []Statement{unparsed("select", Gap{AnySchema: true})}, "block r?"},
		{"when: {schema: app}", []Statement{reads("pay")}, "block r?"},
		{"when: {schema: asked}", []Statement{reads("pay")}, "block r?"},
		{"when: {schema: pg_catalog}", []Statement{reads("pg_authid")}, "block r"},
		{"when: {schema: '*'}, unless: {schema: [public, asked]}", []Statement{reads("a public.b")}, "allow"},
	} {
		f := Facts{User: "app", SearchPath: []string{"asked"}}
		for _, s := range c.statements {
			f.Commands |= s.Commands
		}
		if before := decide(t, blocking(c.keys), f); !before.NeedsStructure {
			t.Errorf("%s: the structure was not asked for", c.keys)
		}
		f.Structure = &Structure{c.statements}
		if d := decide(t, blocking(c.keys), f); outcome(d) != c.want || d.NeedsStructure {
			t.Errorf("%s on %+v: got %q, want %q", c.keys, c.statements, outcome(d), c.want)
		}
	}
}

func TestNoParseWhenCheaperFactsSettleTheRule(t *testing.T) {
	for _, keys := range []string{"when: {missing_where: true}", "when: {table: a, user: b}", "when: {table: a}, unless: {user: a}"} {
		if d := decide(t, blocking(keys), Facts{User: "a", Commands: kinds("select")}); d.NeedsStructure || d.Action != Allow {
			t.Errorf("%s: got %+v", keys, d)
		}
	}
}

func TestTimeouts(t *testing.T) {
	const slow = "rules: [{name: r, when: {min_predicted_time: 2s}, unless: {user: etl}, action: throttle, budget: 1m/h, timeout: 1m}]"
	for _, c := range []struct {
		name, policy, commands string
		facts                  Facts
		want                   time.Duration
	}{
		{"no estimate", slow, "select", Facts{}, time.Minute},
		{"predicted slow", slow, "update", Facts{HasPrediction: true, Predicted: time.Hour}, time.Minute},
		{"wrongly predicted fast", slow, "execute", Facts{HasPrediction: true}, time.Minute},
		{"excused", slow, "select", Facts{User: "etl"}, 0},
		{"backup", slow, "copy", Facts{}, 0},
		{"filtered backup", slow, "copy select", Facts{}, 0},
		{"heavy query in COPY", slow, "copy select", Facts{HasPrediction: true, Predicted: time.Hour}, time.Minute},
		{"migration", slow, "alter update", Facts{}, 0},
		{"commit", slow, "commit", Facts{}, 0},
		{"monitor", "mode: monitor\n" + slow, "select", Facts{}, 0},
		{"exempt", "exempt: {user: app}\n" + slow, "select", Facts{}, 0},
		{"named", "rules: [{name: r, when: {statement: ddl}, timeout: 9s}, {name: s, when: {statement: alter}, timeout: 3s}]", "alter", Facts{}, 3 * time.Second},
		{"under the threshold", blocking("when: {min_predicted_time: 9s}, timeout: 1s"), "select", Facts{HasPrediction: true}, 9 * time.Second},
		{"cheap plan", blocking("when: {min_plan_cost: 9}, timeout: 1s"), "select", Facts{HasPlan: true}, 0},
		{"built in", "rules: [{name: toxic, timeout: 1m}]", "select", Facts{}, time.Minute},
	} {
		if c.facts.Commands = kinds(c.commands); c.facts.User == "" {
			c.facts.User = "app"
		}
		if d := decide(t, c.policy, c.facts); d.Timeout != c.want || (d.TimeoutRule != nil) != (c.want > 0) {
			t.Errorf("%s: got %v, want %v", c.name, d.Timeout, c.want)
		}
	}
	if d := decide(t, slow, Facts{User: "app", Commands: kinds("select")}); len(d.Overruns) != 1 || !d.NeedsEstimate || d.NeedsPlan {
		t.Errorf("with no estimate: got %+v", d)
	}
}

func TestOnlyAUsersRuleAsksForAnEstimate(t *testing.T) {
	if decide(t, "rules: [{name: toxic, action: block, timeout: 1m}]", Facts{}).NeedsEstimate {
		t.Error("the built-in rule asked")
	}
	both := blocking("when: {min_plan_cost: 1, min_predicted_time: 1s}")
	if d := decide(t, both, Facts{}); !d.NeedsEstimate || !d.NeedsPlan {
		t.Errorf("got %+v", d)
	}
	if decide(t, both, Facts{HasPrediction: true}).NeedsEstimate || decide(t, both, Facts{Score: 1}).NeedsEstimate {
		t.Error("a statement that is fast, or blocked, needs no plan")
	}
}

func TestStrongestPrefersWhatIsDone(t *testing.T) {
	d := decide(t, "rules: [{name: injection, mode: monitor}, {name: r, when: {user: a}, action: throttle, rate: 1/s}]", Facts{User: "a", Score: 1})
	if got := d.Strongest().Rule.Name; got != "r" {
		t.Errorf("got %s", got)
	}
}

func TestRefuseConnections(t *testing.T) {
	const rules = "exempt: {user: dba}\nrefuse_connections: [{name: r, when: {user: dba}, unless: {address: 10.0.0.0/8}}]"
	inside, outside := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("192.0.2.1")
	for _, c := range []struct {
		policy string
		facts  Facts
		want   string
	}{
		{rules, Facts{User: "dba", Address: inside}, "allow"},
		{rules, Facts{User: "app", Address: outside}, "allow"},
		{rules, Facts{User: "dba", Address: outside}, "block r"},
		{rules, Facts{User: "dba"}, "block r?"},
		{"mode: monitor\n" + rules, Facts{User: "dba", Address: outside}, "log/block r"},
	} {
		var d Decision
		if mustParse(t, c.policy).DecideConnection(&c.facts, &d); outcome(&d) != c.want {
			t.Errorf("%+v: got %q, want %q", c.facts, outcome(&d), c.want)
		}
	}
}

var sampleConditions = []string{
	"{user: [a, 'null', 'b: c']}", "{database: d, known: true}", "{address: ['::1', 10.0.0.0/8]}", "{statement: [dml, select]}",
	"{shape: [01000000000000000000000000000000]}", "{user: a, shape: [02000000000000000000000000000000]}",
	`{table: ['*x', '"A".b'], schema: s}`, "{min_injection_score: 0.25}", "{missing_where: false}",
}

func drawFacts(t *rapid.T) Facts {
	return Facts{
		User:     rapid.SampledFrom([]string{"", "a", "null", "z"}).Draw(t, "user"),
		Database: rapid.SampledFrom([]string{"", "d", "e"}).Draw(t, "database"),
		Shape:    [16]byte{rapid.ByteRange(0, 3).Draw(t, "shape")},
		Commands: kinds(rapid.SampledFrom([]string{"select", "drop", "update"}).Draw(t, "kind")),
		Known:    Truth(rapid.Uint8Range(0, 2).Draw(t, "known")),
		Score:    rapid.Float64Range(0, 0.4).Draw(t, "score"),
	}
}

func TestAllowLineAllowsThatShapeAndNothingElse(t *testing.T) {
	const rule = "rules:\n- name: r\n  action: block\n  when: {user: '*'}\n  "
	propertytest.Check(t, func(rt *rapid.T) {
		text := rule
		if unless := rapid.SliceOfN(rapid.SampledFrom(sampleConditions), 0, 3).Draw(rt, "unless"); len(unless) > 0 {
			text += "unless: [" + strings.Join(unless, ", ") + "]"
		}
		allowed, f := [16]byte{3}, drawFacts(rt)
		want := decide(t, text, f).Action
		if f.Shape == allowed {
			want = Allow
		}
		line := mustParse(t, text).Rule("r").AllowLine(allowed)
		if got := decide(t, rule+line, f).Action; got != want {
			rt.Fatalf("%s: got %v, want %v", line, got, want)
		}
	})
}

func TestOrderAndIgnoranceNeverWeakenADecision(t *testing.T) {
	propertytest.Check(t, func(rt *rapid.T) {
		var rules []string
		for i, action := range []string{"log", "block", "throttle, rate: 1/s"} {
			when, unless := rapid.SampledFrom(sampleConditions).Draw(rt, "when"), rapid.SampledFrom(sampleConditions).Draw(rt, "unless")
			rules = append(rules, "- {name: r"+string(rune('0'+i))+", when: "+when+", unless: "+unless+", action: "+action+"}\n")
		}
		f := drawFacts(rt)
		want := decide(t, "rules:\n"+strings.Join(rules, ""), f).Action
		slices.Reverse(rules)
		reversed := "rules:\n" + strings.Join(rules, "")
		if got := decide(t, reversed, f).Action; got != want {
			rt.Fatalf("reversed: got %v, want %v", got, want)
		}
		f.User, f.Known = "", Unknown
		if got := decide(t, reversed, f).Action; got < want {
			rt.Fatalf("knowing less: got %v, want at least %v", got, want)
		}
	})
}

func TestDecideDoesNotAllocate(t *testing.T) {
	p := mustParse(t, blocking("when: {table: 'a*', schema: public, user: app}, unless: {function: f, address: 10.0.0.0/8}"))
	f := Facts{User: "app", Score: 1, Structure: &Structure{[]Statement{{Tables: names("ab c")}}}}
	var d Decision
	if n := testing.AllocsPerRun(100, func() { p.Decide(&f, &d) }); n != 0 || len(d.Matches) != 3 {
		t.Errorf("%v allocations, %d matches", n, len(d.Matches))
	}
}

func BenchmarkDecideDefault(b *testing.B) {
	p, f := Default(), Facts{User: "app", Commands: kinds("select"), Score: 0.01}
	var d Decision
	for b.Loop() {
		p.Decide(&f, &d)
	}
}
