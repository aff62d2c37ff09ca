package behaviour

import (
	"container/list"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// Spans of time, in seconds.
const (
	rateSeconds  = 10
	burstSeconds = 60
	// normSeconds is how much active time the norm remembers, and leastForNorm how much it needs.
	normSeconds, leastForNorm = 3600, 60
	newFor                    = 600
	// An episode ends after so long without its behaviour.
	alertGap, ruleGap = 600, 60
)

// The levels at which behaviour is logged without a rule.
const (
	oddRatio, oddRate = 10, 100
	oddBurst          = 10
	oddRepeats        = 10
)

const (
	// A surge counts towards the norm as at most this multiple of it, so that it does not soon excuse itself.
	surgeWeight = 3
	maxEpisodes = 64
)

// Client is one role at one address. Its methods may be used from many goroutines.
type Client struct {
	// sent counts the statements since the last tick.
	sent    atomic.Uint32
	conduct atomic.Pointer[policy.Conduct]
	tracker *Tracker
	key     Key
	role    *role
	salt    uint64

	// Tracker.mu guards these.
	connections                 int
	place                       *list.Element
	latest                      *proxy.Client
	since, lastActive, newUntil int64
	recent                      [rateSeconds]uint32
	ticks                       int
	norm                        float64
	activeSeconds               int
	hours                       hours
	lastOdd                     [policy.Oddities]int64

	// mu guards these, and the writing of conduct. It is taken after Tracker.mu.
	mu                       sync.Mutex
	syntaxErrors, suspicious burst
	episodes                 map[Episode]int64
}

func newClient(t *Tracker, key Key, r *role, since int64) *Client {
	c := &Client{tracker: t, key: key, role: r, since: since, salt: rand.Uint64()}
	c.conduct.Store(&policy.Conduct{})
	return c
}

// Sent counts a statement, and returns the client's conduct. It takes no lock.
func (c *Client) Sent() *policy.Conduct {
	c.sent.Add(1)
	return c.conduct.Load()
}

// SyntaxError counts a statement that the server could not parse.
func (c *Client) SyntaxError() { c.count(&c.syntaxErrors) }

// Suspicious counts a statement that matched a rule on the injection score.
func (c *Client) Suspicious() { c.count(&c.suspicious) }

func (c *Client) count(b *burst) {
	now := c.tracker.now.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	b.add(now)
	c.publish(*c.conduct.Load(), now)
}

// publish is called with c.mu held.
func (c *Client) publish(is policy.Conduct, now int64) {
	is.SyntaxErrors, is.Suspicious = c.syntaxErrors.total(now), c.suspicious.total(now)
	if is != *c.conduct.Load() {
		c.conduct.Store(new(is))
	}
}

// Episode names something that lasts: a rule's matches, perhaps of one shape.
type Episode struct {
	Rule  string
	Shape [16]byte
}

// Continues notes that an episode goes on, and reports whether it had already begun.
func (c *Client) Continues(episode Episode) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.tracker.now.Load()
	last, begun := c.episodes[episode]
	if c.episodes == nil {
		c.episodes = map[Episode]int64{}
	}
	if begun || len(c.episodes) < maxEpisodes {
		c.episodes[episode] = now
	}
	return begun && now-last <= ruleGap
}

func (c *Client) rate() float64 {
	var sum float64
	for _, sent := range c.recent {
		sum += float64(sent)
	}
	return sum / rateSeconds
}

func (c *Client) hasNorm() bool { return c.activeSeconds >= leastForNorm && c.tracker.learned(c.since) }

// tick adds a second in which so many statements were sent. It is called with Tracker.mu held.
func (c *Client) tick(now int64, sent uint32) {
	if sent > 0 {
		c.lastActive = now
		c.hours.mark(now)
		c.role.hours.mark(now)
	}
	c.ticks++
	c.recent[c.ticks%rateSeconds] = sent

	var ratio float64
	// Silence is left out of the norm, or every nightly job would be a surge.
	if rate := c.rate(); rate > 0 {
		if usual := max(c.norm, 1); c.hasNorm() {
			ratio, rate = rate/usual, min(rate, surgeWeight*usual)
		}
		c.activeSeconds = min(c.activeSeconds+1, normSeconds)
		c.norm += (rate - c.norm) / float64(c.activeSeconds)
	}
	c.refresh(now, ratio)
}

// refresh brings the conduct up to date. It is called with Tracker.mu held.
func (c *Client) refresh(now int64, ratio float64) {
	is := policy.Conduct{RateRatio: ratio, NewAddress: now < c.newUntil, UnusualHour: c.atUnusualHour(now)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.publish(is, now)
	maps.DeleteFunc(c.episodes, func(_ Episode, last int64) bool { return now-last > ruleGap })
}

// atUnusualHour goes by the role's hours until the address has its own.
func (c *Client) atUnusualHour(now int64) bool {
	unusual, known := c.hours.unusual(now)
	if !known {
		unusual, _ = c.role.hours.unusual(now)
	}
	return unusual
}

func (c *Client) appendAlerts(alerts []Alert, now int64) []Alert {
	is := c.conduct.Load()
	for oddity, holds := range [...]bool{
		policy.OddRate:         is.RateRatio >= oddRatio && c.rate() >= oddRate,
		policy.OddSyntaxErrors: is.SyntaxErrors >= oddBurst,
		policy.OddSuspicious:   is.Suspicious >= oddBurst,
		policy.OddAddress:      is.NewAddress,
		policy.OddHour:         is.UnusualHour,
	} {
		if !holds {
			continue
		}
		if now-c.lastOdd[oddity] > alertGap && c.tracker.alerts(policy.Oddity(oddity)) {
			what, figures := c.describe(policy.Oddity(oddity), is)
			alerts = append(alerts, Alert{policy.Oddity(oddity), c.latest, what, figures})
		}
		c.lastOdd[oddity] = now
	}
	return alerts
}

func (c *Client) describe(oddity policy.Oddity, is *policy.Conduct) (what, figures string) {
	switch oddity {
	case policy.OddRate:
		return "a surge of statements", fmt.Sprintf("%.0f statements a second, where %.1f is usual", c.rate(), c.norm)
	case policy.OddSyntaxErrors:
		return "a burst of syntax errors", fmt.Sprintf("%d syntax errors in a minute", is.SyntaxErrors)
	case policy.OddSuspicious:
		return "a burst of suspicious statements", fmt.Sprintf("%d suspicious statements in a minute", is.Suspicious)
	case policy.OddAddress:
		return "a new address", "this role has not been seen at this address before"
	default:
		return "an unusual hour", fmt.Sprintf("not active within an hour of this time on any of the last %d days", daysKept)
	}
}

// burst counts things in the last minute, in steps of five seconds.
type burst struct {
	steps [burstSeconds / burstStep]uint32
	last  int64
}

const burstStep = 5

func (b *burst) advance(now int64) {
	step := now / burstStep
	for b.last = max(b.last, step-int64(len(b.steps))); b.last < step; {
		b.last++
		b.steps[b.last%int64(len(b.steps))] = 0
	}
}

func (b *burst) add(now int64) {
	b.advance(now)
	b.steps[b.last%int64(len(b.steps))]++
}

func (b *burst) total(now int64) (sum int) {
	b.advance(now)
	for _, count := range b.steps {
		sum += int(count)
	}
	return sum
}
