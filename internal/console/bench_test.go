package console_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/prometheus/procfs"

	"github.com/pgmoat/pgmoat/internal/testkit/browsertest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// rig is the real program with its admin port, in front of pgbench's tables.
type rig struct {
	*testing.B
	server   *pgtest.Server
	firewall *pgtest.Front
	url      string
}

func newRig(b *testing.B) *rig {
	b.Helper()
	r := &rig{B: b, server: pgtesting.Start(b, pgtest.Options{Settings: map[string]string{"log_min_messages": "fatal", "log_min_error_statement": "fatal"}})}
	admin, err := pgtest.FreeAddr(b.Context())
	r.check(err)
	r.firewall, err = pgtest.StartFirewall(b.Context(), r.server.Addr, pgtest.FirewallOptions{Program: pgtesting.BuildFirewall(b), Args: []string{"--admin", admin}})
	r.check(err)
	b.Cleanup(func() { r.check(r.firewall.Stop()) })
	r.url = "http://" + admin + "/"
	r.pgbench("--initialize")
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) pgbench(args ...string) []byte {
	output, err := r.server.Command(r.Context(), r.firewall.Addr, "postgres", "pgbench", args...).Output()
	r.check(err)
	return output
}

func (r *rig) throughput() float64 {
	output := r.pgbench("--select-only", "--no-vacuum", "--client=16", "--jobs=2", "--time=2")
	perSecond, err := strconv.ParseFloat(string(regexp.MustCompile(`tps = ([\d.]+)`).FindSubmatch(output)[1]), 64)
	r.check(err)
	return perSecond
}

func (r *rig) firewallCPU() float64 {
	process, err := procfs.NewProc(r.firewall.PID())
	r.check(err)
	stat, err := process.Stat()
	r.check(err)
	return stat.CPUTime()
}

// watch makes the overview's requests at its pace, as a browser on another
// machine does. stop returns how many milliseconds each round of them took.
func (r *rig) watch() (stop func() []float64) {
	ctx, cancel := context.WithCancel(r.Context())
	var rounds []float64
	var watching sync.WaitGroup
	watching.Go(func() {
		paths := []string{"api/v1/status", "api/v1/alerts?level=warning&limit=6", "api/v1/incidents?limit=5", "api/v1/traffic", "charts/traffic.svg?width=580", "charts/verdicts.svg?width=580"}
		for round := 0; ctx.Err() == nil; round++ {
			began := time.Now()
			for i, path := range paths {
				if i >= 3 && round%4 != 0 {
					break
				}
				response, err := http.Get(r.url + path)
				if err != nil || response.StatusCode != http.StatusOK {
					r.Errorf("%s: %v, %v", path, response, err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
			rounds = append(rounds, time.Since(began).Seconds()*1000)
			select {
			case <-ctx.Done():
			case <-time.After(500 * time.Millisecond):
			}
		}
	})
	return func() []float64 {
		cancel()
		watching.Wait()
		return rounds
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkOpenConsole gives throughput with the console open as a share of that without.
func BenchmarkOpenConsole(b *testing.B) {
	r, browser := newRig(b), browsertest.Start(b)
	turns := []func() float64{
		r.throughput,
		func() float64 {
			defer r.watch()()
			return r.throughput()
		},
		func() float64 {
			browser.Open(r.url)
			defer browser.Open("about:blank")
			browser.AwaitText(".legend", "blocked")
			return r.throughput()
		},
	}
	var remote, local []float64
	for round := range 12 {
		var perSecond [3]float64
		for i := range turns {
			turn := (i + round) % len(turns)
			perSecond[turn] = turns[turn]()
		}
		remote, local = append(remote, perSecond[1]/perSecond[0]), append(local, perSecond[2]/perSecond[0])
	}
	b.ReportMetric(median(remote), "x-browser-elsewhere")
	b.ReportMetric(median(local), "x-browser-here")

	const idle = 20 * time.Second
	browser.Open(r.url)
	before := r.firewallCPU()
	time.Sleep(idle)
	b.ReportMetric(100*(r.firewallCPU()-before)/idle.Seconds(), "%-of-a-core")
}

// attackInBatch pipelines attacks, each of another shape.
func attackInBatch(wire *pgproto3.Frontend, first, count int64) error {
	for n := first; n < first+count; n++ {
		name := []byte{'g' + byte(n%20), 'g' + byte(n/20%20), 'g' + byte(n/400%20), 'g' + byte(n/8000%20)}
		wire.SendQuery(&pgproto3.Query{String: fmt.Sprintf("SELECT 1 AS x%s FROM pgbench_accounts WHERE aid = 1 OR 1=1", name)})
	}
	if err := wire.Flush(); err != nil {
		return err
	}
	for range 2 * count {
		switch reply, err := wire.Receive(); reply.(type) {
		case *pgproto3.ErrorResponse, *pgproto3.ReadyForQuery:
		default:
			return errors.Join(err, fmt.Errorf("an attack was answered with %T", reply))
		}
	}
	return nil
}

// BenchmarkFlood times the console while attacks of ever new shapes are blocked.
func BenchmarkFlood(b *testing.B) {
	const clients, batch, length, perSecond = 4, 100, 15 * time.Second, 10_500
	r, browser := newRig(b), browsertest.Start(b)
	browser.Open(r.url)
	browser.AwaitText("#status", "NORMAL")

	var blocked atomic.Int64
	var flooding sync.WaitGroup
	began, cpuBefore, stop := time.Now(), r.firewallCPU(), r.watch()
	for range clients {
		conn, err := pgconn.Connect(b.Context(), r.server.URL(r.firewall.Addr, "postgres"))
		r.check(err)
		defer conn.Close(b.Context())
		flooding.Go(func() {
			for elapsed := time.Duration(0); elapsed < length; elapsed = time.Since(began) {
				first := blocked.Add(batch) - batch
				time.Sleep(time.Duration(first)*time.Second/perSecond - elapsed)
				if err := attackInBatch(conn.Frontend(), first, batch); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	browser.AwaitText("#status", "CRITICAL")
	b.ReportMetric(time.Since(began).Seconds()*1000, "ms-to-critical")
	var pages []float64
	for time.Since(began) < length-2*time.Second {
		for _, page := range [][2]string{{"alerts", "Alerts"}, {"incidents", "Incidents"}, {"", "Overview"}} {
			time.Sleep(time.Second)
			asked := time.Now()
			browsertest.Eval[string](browser, "location.hash = '#/"+page[0]+"'")
			browser.Await("document.querySelector('h1').textContent === '" + page[1] + "' && document.querySelector('.rows')")
			pages = append(pages, time.Since(asked).Seconds()*1000)
		}
	}
	flooding.Wait()
	b.ReportMetric(float64(blocked.Load())/time.Since(began).Seconds(), "blocks/s")
	b.ReportMetric((r.firewallCPU()-cpuBefore)*1e6/float64(blocked.Load()), "µs-cpu/block")
	rounds := stop()
	b.ReportMetric(median(rounds), "ms-refresh-median")
	b.ReportMetric(slices.Max(rounds), "ms-refresh-worst")
	b.ReportMetric(median(pages), "ms-page-median")
	b.ReportMetric(slices.Max(pages), "ms-page-worst")
}
