package guard

import (
	"encoding/binary"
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
	const entryBytes = int(unsafe.Sizeof(analysis{})) + 160
	c := &analysisCache{}
	c.entries = otter.Must(&otter.Options[string, *analysis]{
		MaximumWeight: uint64(maxBytes),
		// The key counts again for the masked text that an event may add.
		Weigher: func(key string, a *analysis) uint32 {
			return uint32(entryBytes + 2*len(key) + len(a.shapeText) + a.partsBytes())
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

func appendKey(key, sql []byte, dialect sqltext.Dialect, values sqltext.ValueMask) []byte {
	var backslashes byte
	if dialect.BackslashEscapes {
		backslashes = 1
	}
	return sqltext.AppendSkeleton(binary.AppendUvarint(append(key, backslashes), uint64(values)), sql, dialect, values)
}

// find returns nil for a text that is not cached. It leaves in *key the last
// key that it tried, and returns the values in that key.
func (c *analysisCache) find(key *[]byte, sql []byte, dialect sqltext.Dialect) (a *analysis, keyed sqltext.ValueMask) {
	for {
		*key = appendKey((*key)[:0], sql, dialect, keyed)
		// A lookup does not keep its key, so the bytes need no copy.
		a, _ = c.entries.GetIfPresent(unsafe.String(unsafe.SliceData(*key), len(*key)))
		if a == nil || a.values == keyed {
			return a, keyed
		}
		keyed = a.values
	}
}

// keep stores the analysis of a text that find has just missed.
func (c *analysisCache) keep(key *[]byte, sql []byte, dialect sqltext.Dialect, keyed sqltext.ValueMask, a *analysis) {
	if a.values |= keyed; a.values != keyed {
		c.entries.Set(string(*key), &analysis{values: a.values})
		*key = appendKey((*key)[:0], sql, dialect, a.values)
	}
	c.entries.Set(string(*key), a)
}
