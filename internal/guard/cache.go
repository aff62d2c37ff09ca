package guard

import (
	"sync/atomic"
	"unsafe"

	"github.com/maypok86/otter/v2"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// analysisCache keeps analyses, up to a number of bytes. The key is a text's
// skeleton, so a statement is analysed once whatever its values. Where the
// analysis did read a value, as in `OR 1=1`, the key is the whole text. Keys are
// compared in full: no hash collision can lend an attack an honest verdict.
type analysisCache struct {
	entries   *otter.Cache[string, *analysis]
	evictions atomic.Uint64
}

// byWholeText stands under a skeleton whose texts each have their own analysis.
var byWholeText = &analysis{}

func newAnalysisCache(maxBytes int64) *analysisCache {
	const entryBytes = int(unsafe.Sizeof(analysis{})) + 160
	c := &analysisCache{}
	c.entries = otter.Must(&otter.Options[string, *analysis]{
		MaximumWeight: uint64(maxBytes),
		// The key counts again for the masked text that an event may add.
		Weigher: func(key string, a *analysis) uint32 { return uint32(entryBytes + 2*len(key) + len(a.shapeText)) },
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

func appendKey(key, sql []byte, dialect sqltext.Dialect, whole bool) []byte {
	var form byte
	if dialect.BackslashEscapes {
		form = 1
	}
	if whole {
		return append(append(key, form|2), sql...)
	}
	return sqltext.AppendSkeleton(append(key, form), sql, dialect)
}

// find returns nil for a text that is not cached. It leaves in *key the last key that it tried.
func (c *analysisCache) find(key *[]byte, sql []byte, dialect sqltext.Dialect) *analysis {
	for whole := false; ; whole = true {
		*key = appendKey((*key)[:0], sql, dialect, whole)
		// A lookup does not keep its key, so the bytes need no copy.
		a, _ := c.entries.GetIfPresent(unsafe.String(unsafe.SliceData(*key), len(*key)))
		if a != byWholeText {
			return a
		}
	}
}

// keep stores the analysis of a text that find has just missed.
func (c *analysisCache) keep(key *[]byte, sql []byte, dialect sqltext.Dialect, a *analysis) {
	if triedWhole := (*key)[0]&2 != 0; a.onValues && !triedWhole {
		c.entries.Set(string(*key), byWholeText)
		*key = appendKey((*key)[:0], sql, dialect, true)
	}
	c.entries.Set(string(*key), a)
}
