package guard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/proxy"
)

func TestNoCommandHidesBehindAnExcusedTable(t *testing.T) {
	g := guardWith(t, "rules: [{name: r, when: {statement: ddl}, unless: {table: [tmp_*]}, action: block}]")
	var thousand strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&thousand, "DROP TABLE tmp_%c;", 'a'+i%2)
	}
	for _, wrapper := range []string{
		"DROP TABLE tmp_a; %s",
		"DO $$ BEGIN IF EXISTS (SELECT FROM tmp_b) THEN PERFORM 1; DROP TABLE tmp_a; END IF; %s; END $$",
		"DO $$ BEGIN DROP TABLE tmp_a; EXECUTE '%s'; END $$",
		"DO $$ BEGIN DROP TABLE tmp_a; END $$; DO $$ BEGIN DROP TABLE tmp_a; %s; END $$",
		thousand.String() + "%s",
	} {
		for command, blocked := range map[string]bool{"DROP TABLE tmp_c": false, "DROP SCHEMA public CASCADE": true, "DROP ROLE app": true} {
			sql := fmt.Sprintf(wrapper, command)
			if _, refusal := g.Open(&proxy.Client{User: "app"}, &yieldingWire{}).Bind(queryOf(sql), proxy.Values{}); (refusal != nil) != blocked {
				t.Errorf("%s: %v", sql[max(len(sql)-120, 0):], refusal)
			}
		}
	}
}
