package wiretest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const (
	blockWide = patientProbes + "rules: [{name: wide, when: {min_plan_rows: 5000}, action: block}]"
	bigTable  = `CREATE TABLE big AS SELECT id, CASE WHEN id % 1000 = 0 THEN 'rare' ELSE 'common' END kind, now() - id * interval '1 minute' AS at,
		CASE WHEN id % 2 = 0 THEN 0 ELSE id END tenant FROM generate_series(1, 50000) id;
		CREATE INDEX ON big (id); CREATE INDEX ON big (kind); CREATE INDEX ON big (at); CREATE INDEX ON big (tenant); ANALYZE big`
)

func TestAnUnusualValueIsProbedAndAnOrdinaryOneIsNot(t *testing.T) {
	t.Parallel()
	s, probes := newLoggingStack(t, blockWide)
	s.direct(bigTable)
	random := rand.New(rand.NewPCG(1, 2))
	ago := func(minutes int) string {
		return time.Now().UTC().Add(-time.Duration(minutes) * time.Minute).Format(time.RFC3339)
	}
	for _, c := range []struct {
		where    string
		ordinary func(n int) []any
		heavy    []any
	}{
		{"id BETWEEN $1 AND $2", func(n int) []any { return []any{n * 400, n*400 + random.IntN(50)} }, []any{1, 45000}},
		{"id >= $1 AND tenant >= 0 AND id < $2", func(n int) []any { return []any{n * 400, n*400 + random.IntN(50)} }, []any{1, 39000}},
		{"id > $1", func(n int) []any { return []any{49900 + n} }, []any{10000}},
		{"id > 0 ORDER BY id LIMIT $1", func(n int) []any { return []any{n} }, []any{45000}},
		{"kind = $1", func(int) []any { return []any{"rare"} }, []any{"common"}},
		{"at > $1", func(n int) []any { return []any{ago(n)} }, []any{ago(40000)}},
		{"at > now() - $1::interval", func(n int) []any { return []any{fmt.Sprint(n, " minutes")} }, []any{"20 days"}},
		{"id = ANY ($1::int[])", func(n int) []any { return []any{fmt.Sprintf("{%d,7}", n)} }, []any{"{" + strings.Repeat("12345,", 15000) + "1}"}},
	} {
		for _, bound := range []bool{true, false} {
			client := s.raw()
			send := func(args []any) string {
				sql, values := "SELECT id FROM big WHERE "+c.where, []string{}
				for i, arg := range args {
					if values = append(values, fmt.Sprint(arg)); !bound {
						sql, values = strings.Replace(sql, fmt.Sprint("$", i+1), "'"+fmt.Sprint(arg)+"'", 1), nil
					}
				}
				return client.send(run(sql, values...), syncUp).finish()
			}
			for range 150 {
				send(c.ordinary(random.IntN(100)))
			}
			known := probes()
			for range 2 {
				want(t, c.where, send(c.heavy), "ERROR:42501 ready:I")
				for range 20 {
					wantText(t, send(c.ordinary(20+random.IntN(60))), "SELECT_")
				}
			}
			want(t, c.where+": probes", probes()-known, 2)
		}
	}
}

func TestNullIsAnUnusualValue(t *testing.T) {
	t.Parallel()
	s := newStack(t, blockWide)
	s.direct(bigTable)
	conn := s.connect()
	for _, sql := range []string{"SELECT id FROM big LIMIT $1", "SELECT id FROM big WHERE $1::int IS NULL OR id = $1"} {
		for n := range 40 {
			mustExec(t, conn, sql, n)
		}
		_, err := conn.Exec(t.Context(), sql, nil)
		wantError(t, err, "42501", "wide")
	}
}

func TestAFirstStatementIsProbedHoweverItsTransactionStarts(t *testing.T) {
	t.Parallel()
	s := newStack(t, blockWide)
	s.direct(bigTable)
	const upTo = "SELECT id FROM big WHERE id < $1"
	for name, c := range map[string]struct {
		before  []message
		replies string
	}{
		"BEGIN in the batch":         {run("BEGIN ISOLATION LEVEL SERIALIZABLE"), "BEGIN"},
		"BEGIN as a Query":           {[]message{query("BEGIN ISOLATION LEVEL SERIALIZABLE")}, "BEGIN ready:T"},
		"later in the same batch":    {append(run("BEGIN"), run("INSERT INTO notes VALUES (1)")...), "BEGIN INSERT_0_1"},
		"after a setting of its own": {append(run("BEGIN"), run("SET LOCAL work_mem = '8MB'")...), "BEGIN SET"},
	} {
		for limit, end := range map[string]string{"45000": "ERROR:42501 ready:E", "3": "SELECT_2 ready:T"} {
			client := s.raw().send(c.before, run(strings.Replace(upTo, "id", fmt.Sprintf("id AS %q", name), 1), limit), syncUp)
			replies := client.finish()
			if strings.HasSuffix(c.replies, "ready:T") {
				replies += " " + client.finish()
			}
			want(t, name, replies, c.replies+" "+end)
		}
	}
	c := s.raw()
	for _, sql := range []string{"CREATE TABLE copied (a) AS SELECT id FROM big WITH DATA", "SELECT id INTO copied FROM big", "CREATE MATERIALIZED VIEW copied AS TABLE big"} {
		c.do(sql, "ERROR:42501 ready:I")
	}
	c.do("CREATE TABLE copied AS TABLE big WITH NO DATA", "CREATE_TABLE_AS ready:I")
}
