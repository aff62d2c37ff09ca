package guard

import (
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
}

func newAnalysisCache(maxBytes int64) *analysisCache {
	const entryBytes = int(unsafe.Sizeof(analysis{})+2*unsafe.Sizeof(run{})) + 160
	c := &analysisCache{}
	c.entries = otter.Must(&otter.Options[string, *analysis]{
		MaximumWeight: uint64(maxBytes),
		// The key counts again for the masked text that an event may add.
		Weigher: func(key string, a *analysis) uint32 {
			return uint32(entryBytes + 2*len(key) + len(a.shapeText) + a.form.Bytes() + a.work.Bytes() + a.preparedBytes())
		},
		// A goroutine for upkeep would cost more than the upkeep.
		Executor: func(work func()) { work() },
		OnAtomicDeletion: func(e otter.DeletionEvent[string, *analysis]) {
			if e.WasEvicted() {
				c.evictions.Add(1)
			}
		},
	})
	return c
}

func (c *analysisCache) bytes() int64 { return int64(c.entries.WeightedSize()) }

// find returns nil for a text that is not cached, and the values in the last key that it tried.
func (c *analysisCache) find(f *sqltext.Skeleton, sql []byte, dialect sqltext.Dialect) (a *analysis, keyed sqltext.ValueMask) {
	for raw := f.Cut(sql, dialect); ; raw = f.With(sql, keyed) {
		key := unsafe.String(unsafe.SliceData(raw), len(raw)) // a look-up does not keep it
		if a, _ = c.entries.GetIfPresent(key); a == nil {
			return nil, keyed
		}
		if a.values == keyed {
			return a, keyed
		}
		keyed = a.values
	}
}

// keep stores the analysis of a text that find has just missed.
func (c *analysisCache) keep(f *sqltext.Skeleton, sql []byte, keyed sqltext.ValueMask, a *analysis) {
	if a.values |= keyed; a.values != keyed {
		c.entries.Set(string(f.With(sql, keyed)), &analysis{values: a.values})
	}
	a.key = string(f.With(sql, a.values))
	c.entries.Set(a.key, a)
}
