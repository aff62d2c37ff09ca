package guard

import (
	"hash/maphash"
	"sync/atomic"
	"unsafe"

	"github.com/maypok86/otter/v2"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// analysisCache keeps analyses, up to a number of bytes. The key is a text's
// skeleton, so a statement is analysed once whatever its values. Where the
// analysis did read values, as in `WHERE 1=1`, those are in the key too, and the
// key without them holds a signpost that says which. Keys are compared in full: no
// hash collision can lend an attack an honest verdict.
type analysisCache struct {
	entries   *otter.Cache[string, *analysis]
	evictions atomic.Uint64
	seed      maphash.Seed
	// front holds some of the entries, each at its key's hash. A statement comes
	// to a processor whose caches others have just used, where this takes a third
	// of the time of a look-up in entries.
	front [1 << 14]atomic.Pointer[analysis]
}

// finder is what one goroutine needs to search a cache.
type finder struct {
	skeleton sqltext.Skeleton
	finds    uint32
}

// retellEvery is how often a find in the front is repeated in the entries, which
// must still learn what is in use. A prime falls in step with no client's loop.
const retellEvery = 61

func newAnalysisCache(maxBytes int64) *analysisCache {
	const entryBytes = int(unsafe.Sizeof(analysis{})+2*unsafe.Sizeof(run{})) + 160
	c := &analysisCache{seed: maphash.MakeSeed()}
	c.entries = otter.Must(&otter.Options[string, *analysis]{
		MaximumWeight: uint64(maxBytes),
		// The key counts again for the masked text that an event may add.
		Weigher: func(key string, a *analysis) uint32 {
			return uint32(entryBytes + 2*len(key) + len(a.shapeText) + a.form.Bytes() + a.work.Bytes() + a.preparedBytes())
		},
		// A goroutine for upkeep would cost more than the upkeep.
		Executor: func(work func()) { work() },
		OnAtomicDeletion: func(e otter.DeletionEvent[string, *analysis]) {
			c.slot(e.Key).CompareAndSwap(e.Value, nil)
			if e.WasEvicted() {
				c.evictions.Add(1)
			}
		},
	})
	return c
}

func (c *analysisCache) bytes() int64 { return int64(c.entries.WeightedSize()) }

func (c *analysisCache) slot(key string) *atomic.Pointer[analysis] {
	return &c.front[maphash.String(c.seed, key)%uint64(len(c.front))]
}

// find returns nil for a text that is not cached, and the values in the last key that it tried.
func (c *analysisCache) find(f *finder, sql []byte, dialect sqltext.Dialect) (a *analysis, keyed sqltext.ValueMask) {
	f.finds++
	for raw := f.skeleton.Cut(sql, dialect); ; raw = f.skeleton.With(sql, keyed) {
		key := unsafe.String(unsafe.SliceData(raw), len(raw)) // a look-up does not keep it
		slot := c.slot(key)
		if a = slot.Load(); a == nil || a.key != key {
			if a, _ = c.entries.GetIfPresent(key); a == nil {
				return nil, keyed
			}
			slot.Store(a)
		} else if f.finds%retellEvery == 0 {
			c.entries.GetIfPresent(key)
		}
		if a.values == keyed {
			return a, keyed
		}
		keyed = a.values
	}
}

// keep stores the analysis of a text that find has just missed.
func (c *analysisCache) keep(f *finder, sql []byte, keyed sqltext.ValueMask, a *analysis) {
	if a.values |= keyed; a.values != keyed {
		signpost := &analysis{key: string(f.skeleton.With(sql, keyed)), values: a.values}
		c.entries.Set(signpost.key, signpost)
	}
	a.key = string(f.skeleton.With(sql, a.values))
	c.entries.Set(a.key, a)
}
