package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func runTiming(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := newRootCommand()
	root.SetArgs(append([]string{"timing"}, args...))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestFillCalibrateAndPredict(t *testing.T) {
	server, dir := pgtesting.Shared(t), t.TempDir()
	url := server.URL(server.Addr, pgtesting.Database(t, server, "CREATE TABLE a (id int PRIMARY KEY, name text); CREATE TABLE b (a int REFERENCES a, n int)"))
	model, queries := filepath.Join(dir, "model"), filepath.Join(dir, "queries.jsonl")
	for _, args := range [][]string{
		{"fill", "--url", url, "--rows", "200", "--values", `a.name="hunter2, sir",opensesame`},
		{"calibrate", "--url", url, "--queries", "30", "--timeout", "500ms", "-o", model, "--save", queries},
	} {
		if _, err := runTiming(t, args...); err != nil {
			t.Fatalf("%s: %v", args[0], err)
		}
	}
	if data, err := os.ReadFile(model); err != nil || bytes.Contains(data, []byte("hunter2")) || bytes.Contains(data, []byte("opensesame")) {
		t.Errorf("the model holds a value, or: %v", err)
	}
	for source, args := range map[string][]string{"plan": {"predict", "--json", queries}, "learned": {"predict", "--json", "--model", model, queries}} {
		out, err := runTiming(t, args...)
		if err != nil || strings.Count(out, "\n") != 30 {
			t.Fatalf("%v: %s", err, out)
		}
		for line := range strings.Lines(out) {
			var p predicted
			if err := json.Unmarshal([]byte(line), &p); err != nil || p.Source != source || *p.MS <= 0 {
				t.Errorf("%v: %s", err, line)
			}
		}
	}
}

func TestTimingNamesWhatIsWrongWithItsInput(t *testing.T) {
	for phrase, line := range map[string]string{
		`no record has a "plan"`:       `{"sql": "SELECT 1"}`,
		"without quotes around":        `{"sql": "SELECT 1", "plan": "{}"}`,
		`"Plan Rows" is a JSON string`: `{"sql": "SELECT 1", "plan": {"Plans": [{"Plan Rows": "3"}]}}`,
		"in.jsonl:1: the plan":         `{"sql": "SELECT 1", "plan": {"cost": 3}}`,
	} {
		path := filepath.Join(t.TempDir(), "in.jsonl")
		if err := os.WriteFile(path, []byte(line+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := runTiming(t, "predict", path); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
		if _, err := runTiming(t, "predict", "--model", path, path); err == nil || !strings.Contains(err.Error(), "timing train") {
			t.Errorf("got %v for a file that is no model", err)
		}
	}
}

func TestTimingEvalCountsWhatAFoldLeaves(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.jsonl")
	lines := strings.Repeat(`{"sql": "SELECT 1", "plan": {"Node Type": "Result"}, "ms": 1}`+"\n", 10)
	if err := os.WriteFile(path, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := runTiming(t, "eval", path); err == nil || !strings.Contains(err.Error(), "8 of the 10 statements") {
		t.Errorf("got %v", err)
	}
}

func TestCalibrateKeepsWhatItTimedBeforeTheEndpointFailed(t *testing.T) {
	server, model := pgtesting.Shared(t), filepath.Join(t.TempDir(), "model")
	role := "reader_" + strings.ToLower(rand.Text())
	database := pgtesting.Database(t, server, "CREATE TABLE a (id int); CREATE ROLE "+role+" LOGIN PASSWORD 'x'; GRANT SELECT ON a TO "+role)
	var queries []string
	for n := range 12 {
		queries = append(queries, "SELECT id"+strings.Repeat(" + id", n)+" FROM a")
	}
	var asked atomic.Bool
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Swap(true) {
			w.WriteHeader(http.StatusPaymentRequired)
		}
		_, _ = io.WriteString(w, `{"choices": [{"message": {"content": "`+strings.Join(queries, ";")+`"}}]}`)
	}))
	defer mock.Close()
	_, err := runTiming(t, "calibrate", "--url", "postgres://"+role+":x@"+server.Addr+"/"+database, "--endpoint", mock.URL, "--endpoint-model", "m", "-o", model)
	if _, missing := os.Stat(model); missing != nil || err == nil || !strings.Contains(err.Error(), "only 12 of 600") {
		t.Errorf("%v; the model: %v", err, missing)
	}
}
