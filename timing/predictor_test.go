package timing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

// bench is a predictor with one record and a clock that only the test moves.
type bench struct {
	*Predictor
	record *Record
	now    time.Time
	trust  []bool
}

func newBench() *bench {
	b := &bench{now: time.Unix(1e9, 0)}
	b.Predictor = NewPredictor(Options{HistoryBytes: 1 << 20, Now: func() time.Time { return b.now }, TrustChanged: func(_ Source, a Accuracy) {
		b.trust = append(b.trust, !a.Distrusted)
	}})
	b.record = b.recordOf("select ?")
	return b
}

func (b *bench) recordOf(shape string) *Record {
	key := Key{User: "app"}
	copy(key.Shape[:], shape)
	return b.Record(key, shape, new(atomic.Pointer[Record]))
}

// runs observes runs, one after another.
func (b *bench) runs(count int, took time.Duration) {
	for range count {
		b.now = b.now.Add(took + time.Millisecond)
		b.Observe(b.record, took, false)
	}
}

func (b *bench) planned(r *Record, rows float64) *Attempt {
	a := new(b.Begin(r, Values{Hash: uint32(rows) | 1}))
	b.UsePlan(a, r.label, scan(rows), false)
	return a
}

func scan(rows float64) *Plan {
	plan, err := ParsePlan(fmt.Appendf(nil, `[{"Plan": {"Node Type": "Index Scan", "Relation Name": "t", "Alias": "t", "Total Cost": %g,
		"Plan Rows": %g, "Plan Width": 8, "Index Cond": "(name < 'hunter2')"}}]`, 4+rows/25, rows))
	if err != nil {
		panic(err)
	}
	return plan
}

func wantNear(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if got < want*3/4 || got > want*5/4 {
		t.Errorf("%s: got %v, want about %v", what, got, want)
	}
}

func TestHistoryForgivesAnAccidentAndFollowsAChange(t *testing.T) {
	b := newBench()
	b.runs(50, time.Millisecond)
	b.now = b.now.Add(5 * time.Second)
	for range 16 {
		b.Observe(b.record, 5*time.Second, false) // all waited for one lock
	}
	wantNear(t, "after a pile-up", b.Begin(b.record, Values{Hash: 1}).Time, time.Millisecond)
	b.runs(2, time.Millisecond)
	b.runs(3, 5*time.Second)
	wantNear(t, "after a change", b.record.Typical(), 5*time.Second)
}

func TestACancelledRunIsOnlyALowerBound(t *testing.T) {
	b := newBench()
	b.runs(1, 10*time.Second)
	for range 5 {
		b.Observe(b.record, time.Second, true)
	}
	wantNear(t, "after early cancels", b.record.Typical(), 10*time.Second)

	other := b.recordOf("other")
	first := b.planned(other, 1e9)
	b.Finish(first, 100*time.Millisecond, true)
	wantNear(t, "after a bound below the model's word", b.planned(other, 1e9).Time, first.Time)
	b.Finish(b.planned(other, 1e9), 3*first.Time, true)
	wantNear(t, "after a bound above it", b.planned(other, 1e9).Time, 3*first.Time)
}

func TestABlockedShapeIsTriedAgain(t *testing.T) {
	b := newBench()
	b.runs(5, 2*time.Second)
	var waits []time.Duration
	for last := b.now; len(waits) < 3; b.now = b.now.Add(time.Second) {
		if b.TrialDue(b.record, 2*time.Second) {
			waits, last = append(waits, b.now.Sub(last)), b.now
			b.Finish(new(b.BeginTrial(b.record, Values{})), 2*time.Second, false)
		}
	}
	if got := fmt.Sprint(waits); got != "[30s 1m0s 2m0s]" {
		t.Errorf("waits: %s", got)
	}
	b.Finish(new(b.BeginTrial(b.record, Values{})), time.Millisecond, false)
	wantNear(t, "after a fast trial", b.record.Typical(), time.Millisecond)
}

func TestHistoryScalesWithThePlan(t *testing.T) {
	b := newBench()
	for _, rows := range []float64{1e5, 2e5, 8e5, 16e5} {
		b.Finish(b.planned(b.record, rows), duration(rows/100), false)
	}
	between, beyond := b.planned(b.record, 4e5), b.planned(b.record, 1e10)
	wantNear(t, "between two runs", between.Time, 4*time.Second)
	if between.Source != FromHistory || beyond.Source != PlanAlone {
		t.Errorf("sources: %v and %v", between.Source, beyond.Source)
	}
	wantNear(t, "when the same plan cannot be had again", b.Begin(b.record, Values{Hash: beyond.run.values.Hash}).Time, beyond.Time)
}

func TestTrustIsLostAndRegained(t *testing.T) {
	b := newBench()
	var last *Attempt
	try := func(count int, factor time.Duration) {
		for range count {
			last = b.planned(b.recordOf(fmt.Sprint(b.now.Unix())), 1e7)
			b.now = b.now.Add(time.Second)
			b.Finish(last, last.Time/factor, false)
		}
	}
	if try(fewestScored+1, 100); !last.Unreliable {
		t.Error("a model that is always wrong is trusted")
	}
	if try(scored, 1); last.Unreliable || fmt.Sprint(b.trust) != "[false true]" {
		t.Errorf("changes of trust: %v", b.trust)
	}
}

// teach runs statements that take a hundredth of a millisecond a row, and retrains.
func (b *bench) teach(t *testing.T) {
	t.Helper()
	for i := range 2 * firstLessons {
		rows := float64(1000 * (1 + i))
		b.Finish(b.planned(b.recordOf(fmt.Sprint("select c", i)), rows), duration(rows/100), false)
	}
	if err := b.Retrain(t.Context(), func() {}); err != nil {
		t.Fatal(err)
	}
}

func TestStateComesBack(t *testing.T) {
	dir, before, after := t.TempDir(), newBench(), newBench()
	store, err := OpenStore(before.Predictor, dir, func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	before.runs(keptRuns+3, 7*time.Second)
	before.teach(t)
	if err := store.Save(); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenStore(after.Predictor, dir, func(err error) { t.Error(err) }); err != nil {
		t.Fatal(err)
	}
	wantNear(t, "history", after.Slowest(1)[0].Typical, 7*time.Second)
	learned := after.planned(after.recordOf("new"), 55_500)
	wantNear(t, "model", learned.Time, 555*time.Millisecond)
	if beyond := after.planned(after.recordOf("huge"), 1e9); learned.Source != Learned || beyond.Source != PlanAlone {
		t.Errorf("sources: %v and %v", learned.Source, beyond.Source)
	}

	for _, name := range []string{"history.json", "learned.json"} {
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(path)
		if err != nil || strings.Contains(string(data), "hunter2") {
			t.Fatalf("%s holds a condition, or: %v", name, err)
		}
		if err := os.WriteFile(path, data[:len(data)/2], 0o600); err != nil {
			t.Fatal(err)
		}
	}
	warnings := 0
	if _, err := OpenStore(newBench().Predictor, dir, func(error) { warnings++ }); err != nil || warnings != 2 {
		t.Errorf("files that were cut short gave %d warnings and %v", warnings, err)
	}
}

func TestAPredictionLiesInItsRange(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		b := newBench()
		for range rapid.IntRange(1, 40).Draw(t, "runs") {
			a := b.planned(b.record, rapid.Float64Range(0, 1e30).Draw(t, "rows"))
			if a.Low <= 0 || a.Low > a.Time || a.Time > a.High {
				t.Fatalf("%+v", a.Prediction)
			}
			b.Finish(a, time.Duration(rapid.Int64Range(0, int64(time.Hour)).Draw(t, "took")), rapid.Bool().Draw(t, "cut short"))
		}
	})
}

func FuzzState(f *testing.F) {
	f.Add([]byte(`{"format":"pgmoat run-time history","version":1,"records":[{"shape":"00000000000000000000000000000000","count":1,"runs":[{"ms":3}]}]}`))
	f.Add([]byte(`{"format":"pgmoat timing lessons","version":1,"samples":[{"cost":1}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		b := newBench()
		if b.restoreHistory(data) != nil && b.restoreLessons(data) != nil {
			return
		}
		for _, shape := range b.Slowest(10) {
			if a := b.planned(b.Find(shape.Key), 100); a.Time <= 0 {
				t.Errorf("%+v", a.Prediction)
			}
		}
	})
}
