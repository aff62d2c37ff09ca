package timing

import (
	"math"
	"testing"
	"time"
)

var oneSecond = Thresholds{Time: time.Second}

func gaugesOf(amounts ...float64) *Gauges {
	g := &Gauges{Count: len(amounts)}
	for i, amount := range amounts {
		g.At[i] = Gauge{amount, amount - amounts[max(i-1, 0)], uint32(math.Float64bits(amount) >> 30)}
	}
	return g
}

// send runs a statement as the guard would, and reports whether it needed a look.
func (b *bench) send(g *Gauges, took time.Duration) (looked bool) {
	b.now = b.now.Add(took + time.Millisecond)
	if _, known := b.record.KnownFast(g, oneSecond); known {
		if took > oneSecond.Time/2 {
			b.record.Surprise(g, oneSecond)
		}
		b.Observe(b.record, took, false)
		return false
	}
	a := b.Begin(b.record, Values{})
	a.Gauges, a.Thresholds = *g, oneSecond
	b.Finish(&a, took, false)
	return true
}

func TestValuesAreFamiliarByTheirSizeAndWidth(t *testing.T) {
	b, looks := newBench(), 0
	for i := range 1000 {
		from := float64(i * 7919 % 1000 * 1000)
		if b.send(gaugesOf(from, from+float64(i%50), 20), time.Millisecond) {
			looks++
		}
	}
	if looks < settlingRuns || looks > 30 {
		t.Errorf("%d looks", looks)
	}
	long := gaugesOf(5000, 5010, 20)
	long.Listed = 100
	for name, g := range map[string]*Gauges{"a wide range": gaugesOf(1, 900_000, 20), "a new limit": gaugesOf(5000, 5010, 900_000), "a long list": long} {
		if _, known := b.record.KnownFast(g, oneSecond); known {
			t.Errorf("%s is familiar", name)
		}
	}
	ordinary := gaugesOf(5000, 5010, 20)
	if _, known := b.record.KnownFast(ordinary, Thresholds{Rows: 5}); known {
		t.Error("values stayed familiar under other thresholds")
	}
	if allocations := testing.AllocsPerRun(100, func() {
		if b.send(ordinary, time.Millisecond) {
			t.Fatal("ordinary values are not familiar")
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAValueThatProvedHeavyIsRemembered(t *testing.T) {
	b := newBench()
	key := func(n int) *Gauges { return &Gauges{At: [MaxGauges]Gauge{{Hash: uint32(n)}}, Count: 1} }
	const whale = 5000
	for n := range 20 {
		b.send(key(n), time.Millisecond)
	}
	if b.send(key(whale), 3*time.Second) || !b.send(key(21), time.Millisecond) {
		t.Fatal("a key cannot be told from others, but all need a look after it")
	}
	for n := range briefWatch {
		b.send(key(n), time.Millisecond)
	}
	if !b.send(key(whale), 3*time.Second) || b.send(key(22), time.Millisecond) {
		t.Error("later only the heavy key needs a look")
	}
}

func TestOnlyACheapPlanOfQuickFunctionsIsALookup(t *testing.T) {
	for more, want := range map[string]bool{
		`"Index Cond": "(t.id = 1)", "Output": ["lower(t.a)", "COALESCE(t.b, 'f(x)'::character varying(9))"]`: true,
		`"Index Cond": "((id >= 1) AND (id <= 9))"`:                                                           true,
		`"Index Cond": "(id > 1)"`:                                   false,
		`"Output": ["slow(t.a)"]`:                                    false,
		`"Output": ["mine.lower(t.a)"]`:                              false,
		`"Filter": "\"Slow\"(t.a)"`:                                  false,
		`"Plans": [{"Node Type": "Seq Scan", "Total Cost": 9000}]`:   false,
		`"Plans": [{"Node Type": "Function Scan", "Total Cost": 1}]`: false,
	} {
		plan, err := ParsePlan([]byte(`{"Node Type": "Index Scan", "Total Cost": 8, ` + more + `}`))
		if err != nil || plan.IsLookup(func(name string) bool { return name == "lower" }) != want {
			t.Errorf("%s: want %v, %v", more, want, err)
		}
	}
}
