package guard

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/proxy"
)

func queryOf(sql string) *proxy.Statement {
	return &proxy.Statement{Text: []byte(sql), Settings: proxy.Settings{Encoding: "UTF8"}}
}

// Two guards are sent the same traffic, but one is never allowed to use a clearance.
func TestAClearanceChangesNoVerdict(t *testing.T) {
	texts := []string{
		"SELECT a FROM t WHERE id = %d", "UPDATE t SET amount = %d", "DELETE FROM t WHERE id = %d; SELECT 1", "COMMIT /* %d */",
		"SELECT a FROM t WHERE id = 1 OR 1 = %d", "DEALLOCATE p -- %d", "COPY t FROM STDIN -- %d",
	}
	for _, rules := range []string{
		"{name: toxic, action: block}",
		"{name: r, when: {user: [b], statement: [update]}, action: block}",
		"{name: r, when: {address: [10.0.0.1]}, action: block}",
		"{name: r, when: {statement: [select]}, unless: {address: [10.0.0.1]}, action: log}",
		"{name: r, when: {min_repeats: 30, statement: [update]}, action: block}",
		"{name: r, when: {value_above: {column: t.amount, limit: 1}}, unless: {user: [a]}, action: block}",
		"{name: r, when: {min_predicted_time: 2s}, action: block}",
		"{name: r, when: {min_predicted_time: 2s, statement: [delete]}, action: log, timeout: 1m}",
	} {
		random, cleared := rand.New(rand.NewPCG(1, 2)), 0
		var guards [2]*Guard
		var events [2]int
		var sessions [2][]*session
		for i := range guards {
			guards[i] = guardWith(t, "rules: ["+rules+"]")
			guards[i].options.Emit = func(*eventlog.Event) { events[i]++ }
			for n := range 2 * (maxClearances + 1) {
				client := &proxy.Client{User: string(rune('a' + n/2)), Database: "d", Address: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(n % 2)}), 1)}
				s, _ := guards[i].Open(client, &countingWire{}).(*session)
				sessions[i] = append(sessions[i], s)
			}
		}
		for step := range 6000 {
			who, sql := random.IntN(len(sessions[0])), fmt.Sprintf(texts[random.IntN(len(texts))], random.IntN(3))
			took := time.Millisecond
			if step > 4000 {
				took = 10 * time.Second
			}
			if _, c := sessions[0][who].lookUp(queryOf(sql)); c != nil {
				cleared++
			}
			var results [2]string
			for i, bind := range []func(*proxy.Statement, proxy.Values) (proxy.Run, *proxy.Refusal){sessions[0][who].Bind, sessions[1][who].judgeBind} {
				run, refusal := bind(queryOf(sql), proxy.Values{})
				if refusal == nil {
					sessions[i][who].Finish(run.Note, proxy.Outcome{Elapsed: took, Exact: true})
				}
				results[i] = fmt.Sprintf("%v %T %v %v %v %v %d %v", refusal != nil, run.Note, run.Watch, run.Timeout, run.ReadsCopyData, run.Names, events[i], guards[i].Stats().Verdicts)
			}
			if results[0] != results[1] {
				t.Fatalf("%s, step %d, %q:\n   with %s\nwithout %s", rules, step, sql, results[0], results[1])
			}
		}
		if cleared == 0 && rules != "{name: r, when: {address: [10.0.0.1]}, action: block}" {
			t.Errorf("%s: nothing was cleared", rules)
		}
	}
}

func TestAClearanceEndsWithItsRules(t *testing.T) {
	g := guardWith(t, "mode: enforce")
	session, statement := g.Open(&proxy.Client{User: "app"}, nil), queryOf("DELETE FROM t")
	for range 3 {
		if _, refusal := session.Bind(statement, proxy.Values{}); refusal != nil {
			t.Fatal(refusal)
		}
	}
	g.Replace(guardWith(t, "rules: [{name: r, when: {statement: [delete]}, action: block}]").Rules())
	if _, refusal := session.Bind(statement, proxy.Values{}); refusal == nil || session.Parse(statement) == nil {
		t.Error("the new rule was not applied")
	}
}
