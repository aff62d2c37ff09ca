package wiretest

import (
	"strings"
	"testing"
)

func TestABlockEventTellsAnAnalystWhoWhatAndWhy(t *testing.T) {
	s := newStack(t, "events: {tags: [route]}")
	c := dialRaw(t, s.url()+"&application_name=shop")
	c.send(query(attack + ` /*route='%2Flogin',user='planted',traceparent='00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01'*/`)).expect("ERROR:42501")
	event := s.AwaitEvent("event.action", "query-blocked")
	for path, value := range map[string]string{
		"event.kind": "alert", "event.category": "[intrusion_detection database]", "event.type": "[denied access]", "event.outcome": "failure",
		"event.sequence": "2", "rule.name": "injection", "error.code": "42501", "threat.technique.id": "[T1190]",
		"user.name": s.server.User, "db.namespace": s.database, "db.operation.name": "SELECT", "source.ip": "127.0.0.1",
		"trace.id": "4bf92f3577b34da6a3ce929d0e0e4736", "pgmoat.client_supplied.tags": "map[route:/login]",
		"pgmoat.client_supplied.application_name": "shop", "pgmoat.mode": "enforce", "observer.type": "firewall",
	} {
		want(t, path, event.Get(path), value)
	}
	wantText(t, event.Get("pgmoat.span"), "'?'='?'")
	want(t, "backend pid", event.Get("pgmoat.connection.backend_pid") != "", true)

	// The line in the event allows the shape, with other values too.
	s.reload("rules:\n  - name: injection\n    " + event.Get("pgmoat.allow"))
	s.raw().send(query(strings.ReplaceAll(attack, "'1'", "'2'"))).expect("RowDescription [1] [2] SELECT_2 ready:I")
}

func TestNoFormatHoldsAValueOrCanBeForged(t *testing.T) {
	t.Parallel()
	const logAll = "rules: [{name: all, when: {address: [127.0.0.1]}, action: log}]\n"
	secrets := []string{
		`SELECT 'planted', E'planted\n', $x$planted$x$, U&'planted', 987654321 /* planted */ -- planted`,
		`ALTER ROLE nobody PASSWORD 'planted'`,
		`DO $$BEGIN PERFORM 'planted', 987654321; END$$`,
		`SELECT * FROM users WHERE name = ''' AND password = 'planted'`,
		`SELECT * FROM users WHERE name = 'a'b' AND password = 'planted' AND 'c'd'`,
		`SELECT * FROM users WHERE name = 'admin'--' AND password = 'planted'`,
		`SELECT * FROM users WHERE name = '' OR 'planted'='planted' AND 987654321 > 1`,
		`SELECT 'planted'::int`,
		"SELECT 1 AS \"a\n{\x1b[2J\u009b\u2028\u202e\"",
		"SELECT " + strings.Repeat("long_name + ", 100_000) + "1",
	}
	for _, format := range []string{"ecs", "ocsf", "text"} {
		s := newStack(t, logAll+"events: {format: "+format+"}")
		c := dialRaw(t, s.url()+"&application_name=x%0A%1B%5B2J%C2%9B")
		c.send(run("SELECT $1::int", "planted"), syncUp).expect("ParseComplete ERROR:22P02 ready:I")
		for _, sql := range secrets {
			for c.send(query(sql)); !strings.HasPrefix(c.next(), "ready"); {
				continue
			}
		}
		s.Stop(t.Context())
		log := s.Log()
		want(t, format+": lines", strings.Count(log, "\n"), len(secrets)+3+strings.Count(log, "an incident of"))
		want(t, format+": size is capped", len(log) < 100_000, true)
		for _, leak := range []string{"planted", "987654321", s.server.Password, "\x1b", "\u009b", "\u2028", "\u202e"} {
			if at := strings.Index(log, leak); at >= 0 {
				t.Errorf("%s holds %q: %q", format, leak, log[max(at-100, 0):at])
			}
		}
	}
}

func TestRawTextIsAnExplicitSetting(t *testing.T) {
	s := newStack(t, "events: {raw_text: true}")
	s.raw().send(query(attack)).expect("ERROR:42501")
	s.AwaitEvent("db.query.text", attack)
}

func TestOCSFEventsHaveTheRequiredFields(t *testing.T) {
	s := newStack(t, "events: {format: ocsf}\n"+throttleUpdates("concurrency: 1"))
	s.raw().send(query(update), query(attack)).expect("UPDATE_1 ready:I ERROR:42501")
	blocked := s.AwaitEvent("type_uid", "600504", "class_uid", "6005", "action_id", "2", "disposition_id", "2", "is_alert", "true",
		"firewall_rule.name", "injection", "actor.user.name", s.server.User, "database.name", s.database, "database.type_id", "1", "src_endpoint.ip", "127.0.0.1")
	for _, path := range []string{"time", "severity_id", "metadata.product.name", "metadata.version", "metadata.uid", "query_info.query_string"} {
		want(t, path+" is set", blocked.Get(path) != "", true)
	}
	wantText(t, blocked.Get("attacks"), "T1190")
	s.AwaitEvent("firewall_rule.name", "slow", "action_id", "1", "disposition_id", "1", "attacks", "")
	s.AwaitEvent("type_uid", "600203", "app.name", "pgmoat")
}
