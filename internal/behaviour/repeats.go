package behaviour

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"maps"
	"math/bits"
	"sync/atomic"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

const (
	// repeatSeconds is how long after a write its copies are counted.
	repeatSeconds = 10
	maxHabits     = 256
	habitSeconds  = 7 * 86400
)

// repeatTable counts recent writes by their hashes, without a lock. A row is
// one cache line. When it is full, the write with the fewest repeats makes way.
type repeatTable [4096][8]atomic.Uint64

// A cell holds 32 bits of the hash, 20 of the first write's time and 12 of the count.
const (
	countBits, timeBits = 12, 20
	countMask, timeMask = policy.MostRepeats, 1<<timeBits - 1
	tagShift            = countBits + timeBits
)

func (t *repeatTable) count(hash uint64, now int64) int {
	row, tag := &t[hash%uint64(len(t))], hash>>tagShift
retry:
	for {
		var weakest *atomic.Uint64
		var replaced uint64
		least := ^uint64(0)
		for i := range row {
			cell := row[i].Load()
			age, count := (uint64(now)-cell>>countBits)&timeMask, cell&countMask
			worth := count*repeatSeconds + repeatSeconds - age
			if age >= repeatSeconds || count == 0 {
				worth = 0
			} else if cell>>tagShift == tag {
				if count < countMask && !row[i].CompareAndSwap(cell, cell+1) {
					continue retry
				}
				return int(min(count+1, countMask))
			}
			if worth < least {
				weakest, replaced, least = &row[i], cell, worth
			}
		}
		if weakest.CompareAndSwap(replaced, tag<<tagShift|uint64(now)&timeMask<<countBits|1) {
			return 1
		}
	}
}

// writeSeed is new in each process, so a hash of values means nothing outside it.
var writeSeed = maphash.MakeSeed()

func mix(hash uint64, data []byte) uint64 {
	return bits.RotateLeft64(hash, 29)*0x9e3779b97f4a7c15 + maphash.Bytes(writeSeed, data)
}

// Wrote counts a write, and returns how often the client has just sent it with
// these very values. It takes no lock.
func (c *Client) Wrote(sql []byte, dialect sqltext.Dialect, bound proxy.Values) int {
	hash, from := c.salt, uint32(0)
	// Tracing puts another comment in each statement.
	if bytes.Contains(sql, []byte("/*")) {
		scanner := sqltext.NewScanner(sql, dialect)
		for token, ok := scanner.Next(); ok; token, ok = scanner.Next() {
			if token.Kind == sqltext.Comment {
				hash, from = mix(hash, sql[from:token.Start]), token.End
			}
		}
	}
	hash = mix(mix(hash, sql[from:]), bound.Bytes())
	return c.tracker.repeats.count(hash, c.tracker.now.Load())
}

// RepeatAlert returns an alert if a write has just been repeated often enough,
// and that is news. Queues and counters repeat themselves all day, so a shape
// that the role has repeated in the past week is a habit.
func (c *Client) RepeatAlert(shape [16]byte, repeats int) (Alert, bool) {
	if repeats != oddRepeats {
		return Alert{}, false
	}
	t, habits := c.tracker, c.role.habits
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now.Load()
	last, habit := habits[shape]
	if !habit && len(habits) >= maxHabits {
		if maps.DeleteFunc(habits, func(_ [16]byte, last int64) bool { return now-last > habitSeconds }); len(habits) >= maxHabits {
			return Alert{}, false // this role repeats everything
		}
	}
	if habits[shape] = now; habit && now-last <= habitSeconds || !t.learned(c.role.since) || !t.alerts(policy.OddRepeats) {
		return Alert{}, false
	}
	return Alert{policy.OddRepeats, c.latest, "rapid repeats of one write", fmt.Sprintf("%d identical writes within %d seconds", repeats, repeatSeconds)}, true
}
