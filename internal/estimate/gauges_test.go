package estimate

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

func gaugesIn(sql string) (g timing.Gauges) {
	var text sqlsyntax.Text
	m := Message{Work: new(Work), SQL: []byte(sql)}
	if text.Lex(m.SQL, sqltext.Dialect{}) == nil {
		m.Work.Read(&text)
		m.gauge(&g)
	}
	return g
}

func TestOnlyValuesThatChooseRowsAreGauged(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a FROM t WHERE id BETWEEN 5 AND 70.5 /* 9 */ LIMIT 20":                           "[5 70.5 20] 0",
		"UPDATE t SET a = 1, b = 'x' WHERE id = 7 AND n > 3":                                     "[0 3] 2",
		"INSERT INTO t VALUES (1, 'a'), (2, 'b')":                                                "[] 4",
		"SELECT a FROM t WHERE id IN (4, 5, 6) OR k = ANY (ARRAY[1, 2]) LIMIT 9":                 "[0 0 9] 3",
		"SELECT a FROM t WHERE at > now() - interval '2 hours' AND b LIKE 'ab%' AND c LIKE '%d'": "[7200 2 -1000] 0",
		"SELECT f(1, 2, 3, 4, 5, 6, 7, 8, 9)":                                                    "[2 3 4 5 6 7 8 9] 1",
	} {
		g, amounts := gaugesIn(sql), []float64{}
		for _, value := range g.At[:g.Count] {
			amounts = append(amounts, value.Amount)
		}
		if got := fmt.Sprint(amounts, g.Listed); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestATimeIsGaugedByItsDistanceFromNow(t *testing.T) {
	const day = 86_400
	yesterday := time.Now().UTC().Add(-day * time.Second).Format(time.DateTime)
	if amount, _ := amountOf(proxy.Value{Data: []byte(yesterday)}); math.Abs(amount+day) > day/24 {
		t.Errorf("%s is %g s from now", yesterday, amount)
	}
}

func FuzzGauges(f *testing.F) {
	f.Add("SELECT $1, $99999999999, -1.5, '2020-01-01 10:00', '3 days' FROM t WHERE a IN (1, 2) AND b = ANY (ARRAY[1")
	f.Add("CREATE TABLE t AS EXECUTE p(1) WITH DATA; DECLARE c CURSOR WITH HOLD FOR; FETCH; CLOSE")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, value := range gaugesIn(sql).At {
			if math.IsNaN(value.Amount) || math.IsInf(value.Amount, 0) {
				t.Errorf("%v", value)
			}
		}
	})
}
