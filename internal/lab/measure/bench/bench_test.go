package bench

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func TestEveryWorkloadRuns(t *testing.T) {
	recordings := t.TempDir()
	if err := os.WriteFile(filepath.Join(recordings, "a.jsonl"), []byte(`{"sql": "SELECT $1::int, $2::int, $1::int"}`+"\n"+`{"sql": "SELECT * FROM missing"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := startRig(t.Context(), Options{Scale: 1, Rounds: 2, Duration: shortestTurn, Program: pgtesting.BuildFirewall(t), Recordings: recordings}, true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.stop(); err != nil {
			t.Error(err)
		}
	})
	for i := range workloads {
		work := trial{workload: &workloads[i], clients: 1, mode: "prepared", tls: i%2 == 0}
		// The first takes turns with every contender. The rest need only show that they run.
		if i == 0 {
			result, err := r.measure(t.Context(), work)
			if err != nil || len(result.contenders) != withRules+1 || len(result.contenders[pgmoat].turns) != 2 {
				t.Fatalf("%v: %v, %v", work, result, err)
			}
		}
		t.Run(work.workload.name, func(t *testing.T) {
			if !work.workload.locksRows { // that copies the database, which no one may be using
				t.Parallel()
			}
			loads, err := r.startLoads(t.Context(), work, []contender{{target: r.targets[pgmoat], workload: work.workload}})
			if err != nil {
				t.Fatalf("%v: %v", work, err)
			}
			for range 3 { // on a busy machine one short turn may pass unused
				loads[0].resume()
				time.Sleep(shortestTurn)
				loads[0].pause()
			}
			if done, err := loads[0].finish(); err != nil || len(done) == 0 || done[0].latency <= 0 || time.Since(done[0].end).Abs() > time.Hour {
				t.Errorf("%v: %d transactions, %v", work, len(done), err)
			}
		})
	}
}

func TestATurnCountsOnlyItsOwnSteadyPart(t *testing.T) {
	at := func(ms int) time.Time { return time.UnixMilli(int64(ms)) }
	c := contender{turns: []turn{{start: at(1000), end: at(2000)}}}
	c.count([]transaction{
		{at(1700), 3}, {at(900), 1}, {at(1050), 1}, {at(1200), time.Second}, {at(1450), 2}, {at(2100), 1},
	})
	// The latency of a second began before the turn, while the client was stopped.
	if got := c.turns[0]; got.transactions != 4 || got.perSecond != 4 || !slices.Equal(got.latencies, []time.Duration{2, 3}) {
		t.Errorf("got %+v", got)
	}
}

// resultOf takes each contender's rate in each round.
func resultOf(rates ...[]float64) result {
	r := result{trial: trial{workload: &workloads[0], clients: 1}}
	for _, own := range rates {
		c := contender{name: "pgmoat"}
		for _, rate := range own {
			latencies := []time.Duration{0, time.Duration(36e6 / rate)}
			c.turns = append(c.turns, turn{transactions: 1000, perSecond: rate, cpu: 15 * time.Millisecond, latencies: latencies})
		}
		r.contenders = append(r.contenders, c)
	}
	return r
}

func TestRatiosAreTakenWithinRounds(t *testing.T) {
	var out strings.Builder
	// The ratio of pgmoat's median to PgBouncer's would be 0.90.
	r := resultOf([]float64{200, 400, 800}, []float64{1, 1, 1}, []float64{100, 200, 400}, []float64{110, 180, 440})
	if err := r.report(&out); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(strings.Fields(out.String()), " "), "pgmoat 180 110 440 0.55 1.10 15.0 100 198"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant the last row %q", out.String(), want)
	}
}

func TestEveryGoalCanBeMetAndMissed(t *testing.T) {
	for _, g := range goals() {
		for rate, want := range map[float64]bool{100: true, 40: false} {
			measured, met := g.judge(resultOf([]float64{100}, []float64{90}, []float64{80}, []float64{rate}, []float64{rate}, []float64{100}))
			if met != want {
				t.Errorf("%s: at %v a second, %s is met: %v", g.target, rate, measured, met)
			}
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Choice, *Options){
		`no workload "selct"`: func(c *Choice, _ *Options) { c.Workloads = []string{"selct"} },
		`no mode "fast"`:      func(c *Choice, _ *Options) { c.Modes = []string{"fast"} },
		"from 1 to 96":        func(c *Choice, _ *Options) { c.Clients = []int{16, 0} },
		"at least one":        func(c *Choice, _ *Options) { c.Clients = nil },
		"at least 100ms":      func(_ *Choice, o *Options) { o.Duration = time.Millisecond },
		"at least 1":          func(_ *Choice, o *Options) { o.Rounds = 0 },
	} {
		choice, options := Choice{Workloads: []string{"select"}, Clients: []int{1}, Modes: Modes}, Options{Rounds: 1, Scale: 1, Duration: time.Second}
		spoil(&choice, &options)
		if err := Run(t.Context(), io.Discard, io.Discard, choice, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
