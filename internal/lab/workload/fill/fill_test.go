package fill

import (
	"bytes"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// awkward has one of each thing that makes a schema hard to fill. The server checks them all.
const awkward = `
CREATE SCHEMA "Odd Schema";
CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'a\b');
CREATE DOMAIN percent AS numeric(5, 2) NOT NULL CHECK (VALUE BETWEEN 0 AND 100);
CREATE TABLE "Odd Schema"."Every Type" (
	"Id" int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, twice int GENERATED ALWAYS AS ("Id" * 2) STORED,
	a smallint NOT NULL CHECK (a < -5), b numeric(3, 3) NOT NULL, c char(2) NOT NULL UNIQUE, d mood NOT NULL, e mood[] NOT NULL, f percent,
	g uuid UNIQUE NOT NULL, h jsonb NOT NULL, i bytea NOT NULL, j inet NOT NULL, k interval NOT NULL, l time NOT NULL, m text[] NOT NULL,
	n bit(5) NOT NULL, o money NOT NULL, p tsvector NOT NULL, q polygon, r varchar(9) NOT NULL CHECK (r IN ('a AND b', 'c')),
	s text NOT NULL CHECK (length(s) >= 12), t real NOT NULL CHECK (t > 0.5 AND t < 1), u numeric(4) UNIQUE);
CREATE TABLE stores (id serial PRIMARY KEY, manager int NOT NULL UNIQUE);
CREATE TABLE staff (id serial PRIMARY KEY, store int NOT NULL REFERENCES stores, boss int REFERENCES staff, email varchar(20) NOT NULL);
ALTER TABLE stores ADD FOREIGN KEY (manager) REFERENCES staff;
CREATE UNIQUE INDEX ON staff (lower(email));
CREATE TABLE moods (store int REFERENCES stores, mood mood, PRIMARY KEY (store, mood));
CREATE TABLE flags (flag boolean PRIMARY KEY);
CREATE TABLE bookings (starts date NOT NULL, ends date NOT NULL, during tstzrange NOT NULL, CHECK (starts < ends), EXCLUDE USING gist (during WITH &&));
CREATE TABLE items (store int REFERENCES stores, id int, PRIMARY KEY (store, id));
CREATE TABLE carts (store int REFERENCES stores, id int, PRIMARY KEY (store, id));
CREATE TABLE picks (store int NOT NULL, item int NOT NULL, cart int NOT NULL, FOREIGN KEY (store, item) REFERENCES items, FOREIGN KEY (store, cart) REFERENCES carts);
CREATE TABLE sales (id bigint, day date, store int NOT NULL REFERENCES stores, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM ('1999-01-01') TO ('1999-02-01');
CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM ('2031-01-01') TO (MAXVALUE);
CREATE TABLE refunds (id bigint, day date, FOREIGN KEY (id, day) REFERENCES sales, UNIQUE (id, day));
CREATE TABLE regions (code text NOT NULL, n int) PARTITION BY LIST (code);
CREATE TABLE regions_1 PARTITION OF regions FOR VALUES IN ('eu', 'us');
CREATE TABLE regions_2 PARTITION OF regions FOR VALUES IN ('jp')`

func connect(t *testing.T, script string) (conn *pgx.Conn, database string) {
	t.Helper()
	server := pgtesting.Shared(t)
	database = pgtesting.Database(t, server, script)
	conn, err := dbschema.Connect(t.Context(), server.URL(server.Addr, database))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn, database
}

func load(t *testing.T, conn *pgx.Conn, options Options) error {
	t.Helper()
	plan, err := NewPlan(t.Context(), conn, options)
	if err != nil {
		return err
	}
	return plan.Load(t.Context(), conn, func(int, int) {})
}

func wantAnswer(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	var got string
	if err := conn.QueryRow(t.Context(), "WITH q (answer) AS ("+sql+") SELECT answer::text FROM q").Scan(&got); err != nil || got != want {
		t.Errorf("%s: got %s, %v, want %s", sql, got, err, want)
	}
}

func TestTheServerAcceptsEveryRow(t *testing.T) {
	for seed := range uint64(3) {
		conn, _ := connect(t, awkward)
		if err := load(t, conn, Options{Rows: 500, Seed: seed, TableRows: map[string]int{"stores": 20}, Values: map[string][]string{"regions.n": {"7", "9"}, "sales.store": {"3"}}}); err != nil {
			t.Fatal(err)
		}
		wantAnswer(t, conn, `SELECT count(*) FROM "Odd Schema"."Every Type"`, "500")
		wantAnswer(t, conn, "SELECT count(*) FROM moods", "60")
		wantAnswer(t, conn, "SELECT array_agg(DISTINCT store) FROM sales", "{3}")
		wantAnswer(t, conn, "SELECT count(*) FROM flags", "2")
		wantAnswer(t, conn, "SELECT count(*) FROM sales_2", "250")
		wantAnswer(t, conn, "SELECT array_agg(DISTINCT n) FROM regions", "{7,9}")
		wantAnswer(t, conn, "INSERT INTO staff (store, email) VALUES (1, 'new') RETURNING id", "501")
	}
}

func TestAScriptLoadsThroughPsql(t *testing.T) {
	conn, database := connect(t, awkward)
	plan, err := NewPlan(t.Context(), conn, Options{Rows: 300, TableRows: map[string]int{"stores": 10}})
	if err != nil {
		t.Fatal(err)
	}
	var script bytes.Buffer
	if err := plan.Write(t.Context(), &script, func(int, int) {}); err != nil {
		t.Fatal(err)
	}
	wantAnswer(t, conn, "SELECT count(*) FROM picks", "0")
	server := pgtesting.Shared(t)
	psql := server.Command(t.Context(), server.Addr, database, "psql", "-Xq", "-v", "ON_ERROR_STOP=1")
	psql.Stdin = &script
	if output, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	wantAnswer(t, conn, "SELECT count(*) FROM picks", "300")
}

func TestRefusals(t *testing.T) {
	conn, _ := connect(t, `CREATE TABLE held (id int PRIMARY KEY, name text UNIQUE); INSERT INTO held VALUES (40, 'x');
		CREATE TABLE kids (parent int NOT NULL REFERENCES held); CREATE TABLE shapes (s polygon NOT NULL); CREATE TABLE even (n int CHECK (n % 2 = 0))`)
	only := func(table string) Options { return Options{TableRows: map[string]int{table: 50}} }
	for phrase, options := range map[string]Options{"--append": only("held"), "--values shapes.s=": only("shapes"), "even_n_check": only("even"), "spelling": only("hled")} {
		if err := load(t, conn, options); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
	wantAnswer(t, conn, "SELECT count(*) FROM even", "0")

	more := only("held")
	more.Append = true
	for _, options := range []Options{only("kids"), more, more} {
		if err := load(t, conn, options); err != nil {
			t.Fatal(err)
		}
	}
	wantAnswer(t, conn, "SELECT count(*) FROM kids WHERE parent = 40", "50")
	wantAnswer(t, conn, "SELECT count(*) FROM held", "101")
}

func FuzzConditions(f *testing.F) {
	f.Add(`((n >= 1) AND (n <= '5'::numeric(3,1)) AND (length((n)::text) > 2))`)
	f.Add(`((n)::text = ANY ((ARRAY['a''b'::character varying, 'c'])::text[]))`)
	source := &dbschema.Column{Name: "n", Type: "int4"}
	c := &column{Column: source, scale: scaleOf(source), table: &table{Table: &dbschema.Table{Columns: []*dbschema.Column{source}}}}
	f.Fuzz(func(t *testing.T, condition string) {
		once := noLimits.narrow(c, "n", condition)
		if twice := once.narrow(c, "n", condition); twice.low != once.low || twice.high != once.high {
			t.Errorf("%q narrows again: %v, then %v", condition, once, twice)
		}
	})
}
