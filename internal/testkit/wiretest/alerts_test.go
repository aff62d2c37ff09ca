package wiretest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	if err := yaml.Unmarshal(must(os.ReadFile(path)), into); err != nil {
		t.Fatal(err)
	}
}

func TestTheSigmaRuleMatchesInjectionsAndNothingElse(t *testing.T) {
	var rule struct {
		Fields    []string
		Detection map[string]any
	}
	readYAML(t, "../../../deploy/sigma-injection.yml", &rule)
	want(t, "the condition that this test evaluates", rule.Detection["condition"], any("injection and 1 of stopped_*"))
	matches := func(event daemontest.Event, prefix string) bool {
		for name, selection := range rule.Detection {
			fields, holds := selection.(map[string]any)
			for path, value := range fields {
				holds = holds && strings.Trim(event.Get(path), "[]") == value
			}
			if holds && strings.HasPrefix(name, prefix) {
				return true
			}
		}
		return false
	}

	s := newStack(t, noDeletes)
	c := s.raw()
	const traced = attack + ` /*traceparent='00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01'*/`
	c.send(query(traced), query("DELETE FROM notes")).expect("ERROR:42501 ready:I ERROR:42501 ready:I")
	s.reload(noDeletes + "\nmode: monitor")
	c.send(query("DELETE FROM notes"), query(traced)).expect("DELETE_0 ready:I RowDescription [1] [2] SELECT_2 ready:I")
	s.Stop(t.Context())

	var matched []string
	for _, event := range s.Events() {
		if matches(event, "injection") && matches(event, "stopped_") {
			matched = append(matched, event.Get("event.action")+" "+event.Get("rule.name"))
			for _, field := range rule.Fields {
				want(t, field+" is set", event.Get(field) != "", true)
			}
		}
	}
	want(t, "matched", strings.Join(matched, ", "), "query-blocked injection, query-logged injection")
}

// startPrometheus scrapes targets under the shipped rules, and returns a way to call its API.
func startPrometheus(t *testing.T, rules string, targets ...string) (api func(path string, into any) bool) {
	t.Helper()
	dir, addr := t.TempDir(), must(pgtest.FreeAddr(t.Context()))
	writeFile(t, filepath.Join(dir, "config.yml"), fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs: [{job_name: pgmoat, static_configs: [{targets: ["%s"]}]}]`, must(filepath.Abs(rules)), strings.Join(targets, `", "`)))
	cmd := exec.Command(must(pgtest.FindProgram("prometheus")),
		"--config.file="+filepath.Join(dir, "config.yml"), "--storage.tsdb.path="+dir, "--web.listen-address="+addr)
	process := must(pgtest.StartProcess(cmd, syscall.SIGKILL))
	t.Cleanup(func() { process.Stop(syscall.SIGKILL) })
	return func(path string, into any) bool {
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		response, err := client.Get("http://" + addr + "/api/v1/" + path)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return json.NewDecoder(response.Body).Decode(&struct{ Data any }{into}) == nil
	}
}

func TestEachPrometheusAlertIsRaisedByItsFault(t *testing.T) {
	t.Parallel()
	const rules = "../../../deploy/prometheus-alerts.yml"
	var file struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
	readYAML(t, rules, &file)
	policy := withAdmin + "limits: {connections: 3}\n" + throttleUpdates("concurrency: 1, max_wait: 10m")
	s := newStack(t, policy)
	orphan := daemontest.Start(t, must(pgtest.FreeAddr(t.Context())), withAdmin)
	doomed := daemontest.Start(t, s.server.Addr, withAdmin)
	api := startPrometheus(t, rules, s.AdminAddr(), orphan.AdminAddr(), doomed.AdminAddr())
	raised := func() (names []string) {
		var data struct {
			Alerts []struct{ Labels struct{ Alertname string } }
		}
		api("alerts", &data)
		for _, alert := range data.Alerts {
			names = append(names, alert.Labels.Alertname)
		}
		return names
	}
	daemontest.Eventually(t, "all three are scraped", func() bool {
		var data struct{ Result []any }
		return api("query?query=pgmoat_info", &data) && len(data.Result) == 3
	})
	want(t, "alerts while all is well", len(raised()), 0)

	s.reload(policy + "\nevents: {output: /dev/full}")
	defer s.occupy()()
	s.raw().send(query(update)).expect("NOTICE")
	s.raw().send(query(attack)).expect("ERROR:42501")
	s.WritePolicy("broken")
	_ = s.Reload()
	dialSocket(t, orphan.Addr()).send(startupPacket("user\x00app\x00\x00")).expect("FATAL:57P03")
	doomed.Stop(t.Context())
	for _, rule := range file.Groups[0].Rules {
		daemontest.Eventually(t, rule.Alert+" is raised", func() bool { return slices.Contains(raised(), rule.Alert) })
	}
}
