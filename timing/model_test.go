package timing

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func mustParse(t *testing.T, text string) *Plan {
	t.Helper()
	plan, err := ParsePlan([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

const loop = `{"Node Type": "Nested Loop", "Total Cost": 9100, "Plan Rows": 5000, "Plans": [
	{"Node Type": "Seq Scan", "Parent Relationship": "Outer", "Relation Name": "orders", "Alias": "o", "Total Cost": 100, "Plan Rows": 1000},
	{"Node Type": "Index Scan", "Parent Relationship": "Inner", "Relation Name": "items", "Alias": "i", "Total Cost": 8, "Plan Rows": 5}]}`

func TestStepsCountRepeatsAndEarlyStops(t *testing.T) {
	for text, want := range map[string][]float64{
		loop: {1000, 5000, 5000},
		`{"Node Type": "Limit", "Total Cost": 910, "Plan Rows": 500, "Plans": [` + loop + `]}`: {100, 500, 500, 500},
	} {
		for i, step := range mustParse(t, text).steps() {
			if step.rowsOut < want[i]*0.85 || step.rowsOut > want[i]*1.15 {
				t.Errorf("%s gives %g rows, want %g", step.operator, step.rowsOut, want[i])
			}
		}
	}
}

func TestCostAndRows(t *testing.T) {
	plan := mustParse(t, `{"Plan": {"Node Type": "ModifyTable", "Startup Cost": 1e10, "Total Cost": 10000000040, "Plan Rows": 0, "Plans": [
		{"Node Type": "Seq Scan", "Parent Relationship": "Outer", "Startup Cost": 1e10, "Total Cost": 10000000040, "Plan Rows": 700}]}}`)
	if plan.Cost() != 40 || plan.Rows() != 700 {
		t.Errorf("an UPDATE under enable_seqscan = off has cost %g and %g rows", plan.Cost(), plan.Rows())
	}
}

func TestAliasesCountAsTheirTables(t *testing.T) {
	aliased := NewSample("select o . id from orders as o , items i where i . n < ?", mustParse(t, loop))
	plain := NewSample("select orders . id from orders , items where items . n < ?", mustParse(t, loop))
	if !slices.Equal(aliased.Terms, plain.Terms) {
		t.Errorf("got %v and %v", aliased.Terms, plain.Terms)
	}
}

func TestTrainingIsRepeatableAndAModelSurvivesItsFile(t *testing.T) {
	var samples []*Sample
	for i := range 40 {
		s := NewSample("select * from t", scan(float64(1000*(1+i))))
		s.MS, samples = float32(10*(1+i)), append(samples, s)
	}
	var files [2][]byte
	for i := range files {
		m, err := Train(t.Context(), samples, TrainOptions{Workers: 1 + i})
		if err != nil {
			t.Fatal(err)
		}
		if files[i], err = m.MarshalJSON(); err != nil {
			t.Fatal(err)
		}
	}
	var m Model
	if err := m.UnmarshalJSON(files[0]); err != nil || !bytes.Equal(files[0], files[1]) {
		t.Fatalf("the files differ, or: %v", err)
	}
	wantNear(t, "prediction", m.Predict(NewSample("select * from t", scan(20_500))).Time, 205*time.Millisecond)

	later := bytes.Replace(files[0], []byte(`"version":1`), []byte(`"version":2`), 1)
	if err := m.UnmarshalJSON(later); err == nil || !strings.Contains(err.Error(), "later pgmoat") {
		t.Errorf("got %v", err)
	}
	if _, err := Train(t.Context(), samples[:3], TrainOptions{}); err == nil {
		t.Error("three samples were enough")
	}
}

func FuzzPlan(f *testing.F) {
	for _, seed := range []string{loop, `[{"Plan": ` + loop + `}, {"Plan": ` + loop + `}]`, `[]`, `{"Node Type": "x", "Total Cost": 1e308, "Plans": [null]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if plan, err := ParsePlan(data); err == nil {
			if p := Shipped().Predict(NewSample(string(data), plan)); p.Low <= 0 || p.Low > p.Time || p.Time > p.High {
				t.Errorf("%+v", p)
			}
		}
	})
}

func TestQuantile(t *testing.T) {
	for _, c := range []struct {
		values  []int64
		q, want float64
	}{{[]int64{3, 1, 2}, 0.5, 2}, {[]int64{4, 1, 3, 2}, 0.5, 2.5}, {[]int64{9, 1}, 0, 1}, {[]int64{9, 1}, 1, 9}, {[]int64{7}, 0.9, 7}} {
		if got := Quantile(c.values, c.q); got != c.want {
			t.Errorf("Quantile(%v, %v) = %v, want %v", c.values, c.q, got, c.want)
		}
	}
	if got := Quantile([]float64{}, 0.5); !math.IsNaN(got) {
		t.Errorf("of no values: got %v", got)
	}
}
