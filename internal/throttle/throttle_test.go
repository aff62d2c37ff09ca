package throttle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
	"github.com/pgmoat/pgmoat/policy"
)

func acquire(t *testing.T, throttles *Throttles, r Request) *Slot {
	t.Helper()
	slot, err := throttles.Acquire(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return slot
}

func TestOwnersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttles, one := New(nil), policy.Limits{Concurrency: 1}
		first := acquire(t, throttles, Request{Limits: one, Owner: "noisy"})
		var order []string
		var done sync.WaitGroup
		for _, owner := range []string{"noisy", "noisy", "noisy", "quiet", "other", "quiet"} {
			done.Go(func() {
				slot := acquire(t, throttles, Request{Limits: one, Owner: owner})
				order = append(order, owner)
				slot.Release(0)
			})
			synctest.Wait()
		}
		first.Release(0)
		done.Wait()
		if want := []string{"noisy", "quiet", "other", "noisy", "quiet", "noisy"}; !slices.Equal(order, want) {
			t.Errorf("order %v, want %v", order, want)
		}
	})
}

// The clock in these tests is synctest's, so the durations are exact.
func TestRatesAndBudgetsSetThePace(t *testing.T) {
	for name, c := range map[string]struct {
		limits         policy.Limits
		expected, took time.Duration
		total          time.Duration
	}{
		"a burst, then the rate":    {policy.Limits{Rate: policy.Rate{Count: 2, Period: time.Second}}, 0, 0, 4 * time.Second},
		"less than one a period":    {policy.Limits{Rate: policy.Rate{Count: 0.5, Period: time.Second}}, 0, 0, 18 * time.Second},
		"debt is paid off":          {policy.Limits{Budget: policy.Budget{Time: time.Second, Period: 10 * time.Second}}, 0, 2 * time.Second, 170 * time.Second},
		"a wrong guess is refunded": {policy.Limits{Budget: policy.Budget{Time: time.Second, Period: time.Second}}, time.Hour, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			throttles, start := New(nil), time.Now()
			for range 10 {
				acquire(t, throttles, Request{Limits: c.limits, Expected: c.expected}).Release(c.took)
			}
			if got := time.Since(start).Round(time.Millisecond); got != c.total {
				t.Errorf("%s: ten took %v, want %v", name, got, c.total)
			}
		})
	}
}

func TestTimeSetAsideOrChargedHoldsOthersBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttles, limits := New(nil), policy.Limits{Budget: policy.Budget{Time: time.Second, Period: time.Minute}}
		acquire(t, throttles, Request{Key: Key{For: "a"}, Limits: limits, Expected: 5 * time.Second})
		throttles.Charge(Key{For: "b"}, limits, 5*time.Second)
		for key, waits := range map[string]bool{"a": true, "b": true, "c": false} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := throttles.Acquire(ctx, Request{Key: Key{For: key}, Limits: limits})
			if cancel(); errors.Is(err, context.DeadlineExceeded) != waits {
				t.Errorf("%s: %v", key, err)
			}
		}
	})
}

func TestIdleKeysAreForgotten(t *testing.T) {
	throttles := New(nil)
	for i := range 10_000 {
		acquire(t, throttles, Request{Key: Key{For: fmt.Sprint(i)}, Limits: policy.Limits{Concurrency: 1}}).Release(0)
	}
	if len(throttles.gates) > 100 {
		t.Errorf("%d keys are kept", len(throttles.gates))
	}
}

func TestTheCapHoldsAndNoSlotLeaks(t *testing.T) {
	propertytest.Check(t, func(r *rapid.T) {
		slots := rapid.IntRange(1, 3).Draw(r, "slots")
		clients := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 5), 3, 3), 1, 20).Draw(r, "arrival, patience and work")
		rapid.SyncTest(r, func(r *rapid.T) {
			throttles := New(nil)
			var done sync.WaitGroup
			for _, times := range clients {
				done.Go(func() {
					time.Sleep(time.Duration(times[0]))
					ctx, cancel := context.WithTimeout(context.Background(), time.Duration(times[1]))
					defer cancel()
					if slot, err := throttles.Acquire(ctx, Request{Limits: policy.Limits{Concurrency: slots}}); err == nil {
						if load := throttles.Loads()[""]; load.Running > slots {
							r.Errorf("%d run", load.Running)
						}
						time.Sleep(time.Duration(times[2]))
						slot.Release(0)
					}
				})
			}
			if done.Wait(); throttles.Loads()[""] != (Load{}) {
				r.Errorf("left over: %+v", throttles.Loads())
			}
		})
	})
}
