package calibrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
	"github.com/pgmoat/pgmoat/internal/lab/workload/querygen"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

const schema = `
	CREATE TYPE tier AS ENUM ('secret label');
	CREATE TABLE owners (id int PRIMARY KEY, "Full Name" text DEFAULT 'secret default' CHECK ("Full Name" <> 'secret check'), tier tier, born date, extra jsonb);
	CREATE TABLE pets (id int PRIMARY KEY, owner int REFERENCES owners, weight numeric);
	INSERT INTO owners SELECT n, 'secret o''wner \ ' || n % 50, 'secret label', date '2000-01-01' + n, '{}' FROM generate_series(1, 100) n;
	INSERT INTO pets SELECT n, 1 + n % 100, n / 7.0 FROM generate_series(1, 300) n;
	CREATE FUNCTION mine(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
	CREATE VIEW hides AS SELECT pg_sleep(0)::text AS slept;
	CREATE DOMAIN checked AS int CHECK (mine(VALUE) > 0);
	ANALYZE`

// open connects as the superuser, or as a role that may only read.
func open(t *testing.T, reader bool) (*pgx.Conn, []*dbschema.Table) {
	t.Helper()
	server := pgtesting.Shared(t)
	database := pgtesting.Database(t, server, schema)
	conn := pgtesting.Connect(t, server.URL(server.Addr, database))
	if reader {
		role := "reader_" + database
		if _, err := conn.Exec(t.Context(), "CREATE ROLE "+role+" IN ROLE pg_read_all_data; SET SESSION AUTHORIZATION "+role); err != nil {
			t.Fatal(err)
		}
	}
	tables, err := dbschema.Read(t.Context(), conn, nil)
	if err != nil {
		t.Fatal(err)
	}
	return conn, tables
}

func TestGeneratedQueriesAreValidAndDistinct(t *testing.T) {
	conn, tables := open(t, true)
	generator, err := querygen.New(tables, 1)
	if err != nil {
		t.Fatal(err)
	}
	next := func(context.Context) (string, error) {
		for {
			if sql := generator.Template().SQL(); !strings.Contains(sql, "generate_series") { // slow whatever the tables hold
				return sql, nil
			}
		}
	}
	measured, tally, err := Run(t.Context(), conn, next, Options{Queries: 200, Timeout: 20 * time.Second})
	if err != nil || len(measured) != 200 || tally.Invalid > 4 {
		t.Fatalf("%d queries, %v, %v", len(measured), tally, err)
	}
	seen := map[string]bool{}
	for _, m := range measured {
		if seen[m.SQL] || m.MS <= 0 || !strings.Contains(string(m.Plan), "Node Type") {
			t.Errorf("repeated or not measured: %+v", m)
		}
		seen[m.SQL] = true
	}
}

func TestMeasuringIsReadOnlyAndBounded(t *testing.T) {
	conn, _ := open(t, false)
	for sql, want := range map[string]error{"DELETE FROM pets": errInvalid, "SELECT 1; DELETE FROM pets": errInvalid, "SELECT pg_sleep(60)": errTooSlow} {
		if _, err := Measure(t.Context(), conn, sql, Options{Timeout: time.Second}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", sql, err, want)
		}
	}
}

func TestVet(t *testing.T) {
	conn, tables := open(t, true)
	vet, err := NewVet(t.Context(), conn, tables)
	if err != nil {
		t.Fatal(err)
	}
	for _, sql := range []string{
		`SELECT o."Full Name", count(*), avg(p.weight)::numeric(5, 1), extract(year FROM o.born) FROM owners o JOIN public.pets p ON p.owner = o.id GROUP BY 1, 4`,
		`WITH big AS (SELECT *, rank() OVER (ORDER BY weight) FROM pets) SELECT lower(trim('A')), date_trunc('day', now()) FROM big WHERE id IN (1, 2)`,
		`SELECT coalesce(max(length("Full Name")), 0), string_agg(id::text, ','), round(sum(id), 1) FROM owners WHERE "Full Name" ILIKE '%a%' AND born > current_date - interval '1 year'`,
	} {
		if err := vet.Check(sql); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
	for _, sql := range []string{
		"SELECT pg_terminate_backend(0)", `SELECT U&"pg_sleep"(0)`, "SELECT * FROM pg_catalog.pg_sleep(0)", "SELECT (0).pg_sleep", "SELECT g.pg_sleep FROM generate_series(0, 0) g",
		"SELECT 1 FROM pets ORDER BY (SELECT pg_advisory_lock(1))", "SELECT set_config('a.b', 'c', false)", "SELECT query_to_xml('select 1', true, true, '')",
		"SELECT mine(1)", "SELECT 1::checked", "TABLE hides", "WITH hides AS (TABLE hides) TABLE hides", "TABLE pg_authid",
		"SELECT 1; SELECT 2", "DELETE FROM pets", "WITH d AS (DELETE FROM pets RETURNING 1) TABLE d", "SELECT * INTO copy FROM pets", "SELECT * FROM pets FOR UPDATE",
		"SELECT " + strings.Repeat("1+", 30_000) + "1",
	} {
		if err := vet.Check(sql); !errors.Is(err, ErrUnsafe) {
			t.Errorf("%.80s: got %v", sql, err)
		}
	}
}

func TestASuperuserRunsNoModelsSQL(t *testing.T) {
	conn, tables := open(t, false)
	if _, err := NewVet(t.Context(), conn, tables); err == nil || !strings.Contains(err.Error(), "superuser") {
		t.Errorf("got %v", err)
	}
}

func TestAnEndpointIsSentTheSchemaAlone(t *testing.T) {
	conn, tables := open(t, true)
	vet, err := NewVet(t.Context(), conn, tables)
	if err != nil {
		t.Fatal(err)
	}
	const reply = "Here's some:\n```sql\nSELECT * FROM pets WHERE id = 1;\nselect * from PETS where id=1;\nSELECT pg_sleep(0);\nSELECT nothing FROM pets;\nSELECT ';' FROM owners\n```\nEnjoy!"
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), "secret") || !strings.Contains(string(body), "REFERENCES public.owners") || r.URL.Path != "/v1/chat/completions" {
			t.Errorf("%s: %s", r.URL, body)
		}
		if r.Header.Get("Authorization") != "Bearer key" {
			http.Error(w, `{"error": {"message": "bad key"}}`, http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"message": chatMessage{"assistant", reply}}}})
	}))
	defer mock.Close()

	run := func(key string) ([]Measured, Tally, error) {
		source, err := Endpoint{URL: mock.URL + "/v1/", Model: "any", Key: key}.Source(tables, vet)
		if err != nil {
			t.Fatal(err)
		}
		return Run(t.Context(), conn, source, Options{Queries: 2, Timeout: 20 * time.Second})
	}
	if measured, tally, err := run("key"); err != nil || len(measured) != 2 || tally != (Tally{Duplicate: 1, Unsafe: 1, Invalid: 1}) {
		t.Errorf("%d queries, %v, %v", len(measured), tally, err)
	}
	if _, _, err := run("wrong"); err == nil || !strings.Contains(err.Error(), "bad key") {
		t.Errorf("got %v", err)
	}
}

func TestABusyEndpointIsAskedAgain(t *testing.T) {
	conn, tables := open(t, true)
	vet, err := NewVet(t.Context(), conn, tables)
	if err != nil {
		t.Fatal(err)
	}
	var requests atomic.Int32
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1:
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusTooManyRequests)
		case 3:
			_, _ = io.WriteString(w, `{"choices": [{"message": {"content": "SELECT * FROM pets"}}]}`)
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer mock.Close()
	var pauses []time.Duration
	source, err := Endpoint{URL: mock.URL, Wait: func(_ context.Context, pause time.Duration, _ error) error {
		pauses = append(pauses, pause)
		return nil
	}}.Source(tables, vet)
	if err != nil {
		t.Fatal(err)
	}
	measured, _, err := Run(t.Context(), conn, source, Options{Queries: 2, Timeout: 20 * time.Second})
	if len(measured) != 1 || err == nil || !strings.Contains(err.Error(), "503") || fmt.Sprint(pauses) != "[7s 2s 1s 2s 4s 8s 16s 32s]" {
		t.Errorf("%d queries, pauses %v, %v", len(measured), pauses, err)
	}
}
