package behaviour

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// rig is a tracker with a clock of its own, which starts at noon.
type rig struct {
	*Tracker
	now    time.Time
	raised []string
}

func newRig() *rig {
	noon := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	return &rig{Tracker: NewTracker(noon, policy.Default().Behaviour), now: noon}
}

func (r *rig) open(user string, host int) *Client {
	address := netip.AddrFrom4([4]byte{10, byte(host >> 16), byte(host >> 8), byte(host)})
	return r.Open(&proxy.Client{User: user, Address: netip.AddrPortFrom(address, 1)})
}

func (r *rig) skip(gap time.Duration) {
	r.now = r.now.Add(gap)
	for _, alert := range r.Tick(r.now) {
		r.raised = append(r.raised, alert.Oddity.String())
	}
}

func (r *rig) send(c *Client, perSecond, seconds int) {
	for range seconds {
		for range perSecond {
			c.Sent()
		}
		r.skip(time.Second)
	}
}

func (r *rig) expect(t *testing.T, when string, want ...string) {
	t.Helper()
	if !slices.Equal(r.raised, want) {
		t.Errorf("%s: alerts %q, want %q", when, r.raised, want)
	}
	r.raised = nil
}

func TestASurgeIsMeasuredAgainstTheClientsOwnNorm(t *testing.T) {
	r := newRig()
	quiet, busy := r.open("app", 1), r.open("etl", 1)
	r.send(busy, 2000, 70)
	r.expect(t, "a load at the start")
	r.send(quiet, 20, 3600)
	r.send(busy, 2000, 30)
	r.expect(t, "the same load an hour later")
	r.send(quiet, 1000, 300)
	r.expect(t, "five minutes of a surge", "rate")
	if ratio := quiet.Sent().RateRatio; ratio < 35 || ratio > 50 {
		t.Errorf("the ratio is %v, so the surge has been learned too soon", ratio)
	}
	r.send(quiet, 20, 700)
	r.send(quiet, 1000, 20)
	r.expect(t, "a second surge", "rate")
}

func TestTheRateSpansShortConnections(t *testing.T) {
	r := newRig()
	for range rateSeconds {
		for range 50 {
			c := r.open("app", 1)
			c.Sent()
			c.Close()
		}
		r.skip(time.Second)
	}
	if rate := r.Profiles(1)[0].Rate; rate != 50 {
		t.Errorf("the rate is %v", rate)
	}
}

func TestBurstsAreCountedForAMinute(t *testing.T) {
	r := newRig()
	c, other := r.open("app", 1), r.open("app", 2)
	for range 30 {
		c.SyntaxError()
		r.send(c, 1, 10)
	}
	r.expect(t, "six errors a minute")
	for range 50 {
		c.SyntaxError()
		c.Suspicious()
	}
	if c.Sent().Suspicious != 50 || other.Sent().Suspicious != 0 {
		t.Errorf("counted %+v, and %+v for another address", c.Sent(), other.Sent())
	}
	r.send(c, 1, 65)
	if r.expect(t, "a burst", "syntax_errors", "suspicious"); *c.Sent() != (policy.Conduct{}) {
		t.Errorf("a minute later: %+v", c.Sent())
	}
}

func TestAnAddressIsNewOnlyToARoleThatIsKnown(t *testing.T) {
	r := newRig()
	r.open("app", 1).Close()
	r.send(r.open("app", 2), 1, 1)
	r.skip(2 * time.Hour)
	r.send(r.open("app", 1), 1, 1)
	r.send(r.open("etl", 3), 1, 1)
	r.expect(t, "known addresses and a new role")
	stranger := r.open("app", 3)
	if !stranger.Sent().NewAddress {
		t.Error("the first statement is not from a new address")
	}
	r.send(stranger, 1, newFor+1)
	if r.expect(t, "a new address", "new_address"); stranger.Sent().NewAddress {
		t.Error("the address stays new")
	}
}

func TestUnusualHoursOutliveARestart(t *testing.T) {
	r := newRig()
	c := r.open("clerk", 1)
	for range leastDays {
		r.send(c, 1, 1)
		r.skip(24 * time.Hour)
	}
	path := filepath.Join(t.TempDir(), "behaviour.json")
	if err := r.Save(path); err != nil {
		t.Fatal(err)
	}
	r.Tracker = NewTracker(r.now, policy.Default().Behaviour)
	if err := r.Load(path); err != nil {
		t.Fatal(err)
	}
	r.skip(time.Hour)
	c = r.open("clerk", 1)
	r.send(c, 1, 1)
	r.expect(t, "an hour later than usual")
	r.skip(14 * time.Hour)
	r.send(c, 1, 100)
	r.expect(t, "at three in the night", "unusual_hour")
	r.send(r.open("clerk", 2), 1, 1)
	r.expect(t, "from elsewhere, by the role's hours", "new_address", "unusual_hour")

	for _, bad := range []string{`{"version": 2}`, `{"vers`} {
		if err := os.WriteFile(path, []byte(bad), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := newRig().Load(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gives %v", bad, err)
		}
	}
}

func TestRepeats(t *testing.T) {
	r := newRig()
	c := r.open("app", 1)
	wrote := func(c *Client, sql string) int { return c.Wrote([]byte(sql), sqltext.Dialect{}, proxy.Values{}) }
	const pay = "INSERT INTO t VALUES (40) "
	wrote(c, pay+"/* trace 1 */")
	wrote(c, pay+"/* trace 2 */")
	for i := range 200_000 { // far more than the table holds
		if n := wrote(c, fmt.Sprintf("INSERT INTO u VALUES (%d)", i)); n > 2 {
			t.Fatalf("write %d was counted %d times", i, n)
		}
	}
	if mine, others := wrote(c, pay+"/* trace 3 */"), wrote(r.open("app", 2), pay+"/**/"); mine != 3 || others != 1 {
		t.Errorf("counted %d, and %d for another client", mine, others)
	}
	if r.skip(repeatSeconds * time.Second); wrote(c, pay+"/**/") != 1 {
		t.Error("an old write is still counted")
	}

	alerts := func(shape byte) bool {
		_, odd := c.RepeatAlert([16]byte{shape}, oddRepeats)
		return odd
	}
	if alerts(1) {
		t.Error("an alert while learning")
	}
	if r.skip(2 * time.Hour); alerts(1) || !alerts(2) || alerts(2) {
		t.Error("want an alert only for a shape that is no habit, and only once")
	}
}

func TestMemoryIsBounded(t *testing.T) {
	r := newRig()
	connected := r.open("app", 0)
	for i := range 3 * maxIdle {
		r.open(fmt.Sprint("role", i), i).Close()
	}
	if len(r.clients) != maxIdle+1 || len(r.roles) != maxIdle+1 || r.open("app", 0) != connected {
		t.Errorf("%d clients and %d roles are kept", len(r.clients), len(r.roles))
	}
}

func TestAnEpisodeEndsAfterAQuietMinute(t *testing.T) {
	r := newRig()
	c, episode := r.open("app", 1), Episode{Rule: "night"}
	first := c.Continues(episode)
	r.skip(50 * time.Second)
	second := c.Continues(episode)
	r.skip(61 * time.Second)
	if third := c.Continues(episode); first || !second || third {
		t.Errorf("continued: %v, %v, %v", first, second, third)
	}
}

func BenchmarkStatement(b *testing.B) {
	c, sql := newRig().open("app", 1), []byte("UPDATE pgbench_accounts SET abalance = abalance + 1234 WHERE aid = 000000;")
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			c.Sent()
		}
	})
	b.Run("write", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			sql[len(sql)-2], sql[len(sql)-3], sql[len(sql)-4] = byte(i), byte(i>>8), byte(i>>16)
			c.Sent()
			c.Wrote(sql, sqltext.Dialect{}, proxy.Values{})
		}
	})
}
