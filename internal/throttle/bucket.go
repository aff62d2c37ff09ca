package throttle

import "time"

// bucket is a token bucket that can go into debt and be refunded, which a
// budget needs because a statement's cost is known only afterwards. The zero
// value is no limit.
type bucket struct {
	perSecond, capacity float64
	// spent is how far below its capacity the bucket was at updated.
	spent   float64
	updated time.Time
}

func (b *bucket) configure(amount float64, period time.Duration, leastCapacity float64) {
	b.refill()
	if amount == 0 {
		*b = bucket{}
		return
	}
	b.perSecond, b.capacity = amount/period.Seconds(), max(amount, leastCapacity)
}

func (b *bucket) refill() {
	now := time.Now()
	b.spent, b.updated = max(b.spent-now.Sub(b.updated).Seconds()*b.perSecond, 0), now
}

func (b *bucket) take(amount float64) {
	if b.capacity > 0 {
		b.refill()
		b.spent = max(b.spent+amount, 0)
	}
}

// until returns how long it will be before the bucket holds amount.
func (b *bucket) until(amount float64) time.Duration {
	if b.capacity == 0 {
		return 0
	}
	b.refill()
	return time.Duration(max(b.spent+amount-b.capacity, 0) / b.perSecond * float64(time.Second))
}

func (b *bucket) full() bool { return b.until(b.capacity) == 0 }
