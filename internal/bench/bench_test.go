package bench

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/pgtest/pgtesting"
)

func TestEveryWorkloadRuns(t *testing.T) {
	r, err := startRig(t.Context(), Options{Scale: 1, TLS: true, Program: pgtesting.BuildFirewall(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.stop(); err != nil {
			t.Error(err)
		}
	})
	for _, w := range workloads {
		work := trial{workload: w, clients: 1, mode: "prepared", duration: time.Second}
		if w.transact != nil {
			work.duration = 100 * time.Millisecond
		}
		// pgbench cannot run for less than a second, so its workloads go through pgmoat alone.
		var turns [targetCount][]turn
		if w.transact != nil {
			turns, err = r.measure(t.Context(), work, 1, io.Discard)
		} else {
			turns[pgmoat] = make([]turn, 1)
			turns[pgmoat][0], err = r.drivePgbench(t.Context(), r.addr(pgmoat), work)
		}
		if err != nil {
			t.Fatalf("%v: %v", work, err)
		}
		for _, got := range slices.Concat(turns[:]...) {
			if got.perSecond <= 0 || got.transactions == 0 || len(got.latencies) != got.transactions {
				t.Errorf("%v: %d transactions at %v a second, with %d latencies", work, got.transactions, got.perSecond, len(got.latencies))
			}
		}
	}
}

func TestRatiosAreTakenWithinRounds(t *testing.T) {
	turnsAt := func(rates ...float64) (turns []turn) {
		for _, rate := range rates {
			turns = append(turns, turn{transactions: 1000, perSecond: rate, cpu: 15 * time.Millisecond, latencies: []time.Duration{0, 200 * time.Microsecond}})
		}
		return turns
	}
	var out strings.Builder
	// The ratio of pgmoat's median to PgBouncer's would be 0.90.
	turns := [targetCount][]turn{turnsAt(200, 400, 800), turnsAt(1, 1, 1), turnsAt(100, 200, 400), turnsAt(110, 180, 440)}
	if err := report(&out, trial{clients: 1}, turns); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(strings.Fields(out.String()), " "), "pgmoat 180 110 440 0.55 1.10 15.0 100 198"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant the last row %q", out.String(), want)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		`no workload "selct"`: func(o *Options) { o.Workloads = []string{"selct"} },
		`no mode "fast"`:      func(o *Options) { o.Modes = []string{"fast"} },
		"from 1 to 96":        func(o *Options) { o.Clients = []int{16, 0} },
		"whole seconds":       func(o *Options) { o.Duration = 1500 * time.Millisecond },
		"at least 1":          func(o *Options) { o.Rounds = 0 },
		"at least one":        func(o *Options) { o.Clients = nil },
	} {
		options := Options{Workloads: []string{"select"}, Clients: []int{1}, Modes: Modes, Rounds: 1, Scale: 1, Duration: time.Second}
		spoil(&options)
		if err := Run(t.Context(), io.Discard, io.Discard, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
