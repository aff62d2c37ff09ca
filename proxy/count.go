package proxy

import (
	"bytes"
	"math"
	"slices"
)

// countRow adds a DataRow or CopyData to its statement, cursor or portal.
func (b *backend) countRow(run *owed, kind byte, size int, body []byte) Breach {
	tally, most, limits := &b.tally, &b.current.Most, run.terms.Limits
	if portal := b.portalRead(run); portal != nil && !b.copyingOut {
		tally = &portal.fetched
	}
	const binaryTrailer = "\xff\xff"
	if tally.Bytes += int64(size); kind != msgCopyData || string(body) != binaryTrailer {
		tally.Rows++
	}
	most.Rows, most.Bytes = max(most.Rows, tally.Rows), max(most.Bytes, tally.Bytes)
	switch {
	case over(tally.Rows, limits.Rows):
		return TooManyRows
	case over(tally.Bytes, limits.Bytes):
		return TooManyBytes
	}
	return noBreach
}

// portalRead returns the portal that the run's present statement reads, if it is known.
func (b *backend) portalRead(run *owed) *name {
	fetches := run.terms.Fetches
	if i, found := slices.BinarySearchFunc(fetches, b.tags, func(f Fetch, index int) int { return f.Index - index }); found {
		return b.ledger.portals.named[fetches[i].Portal]
	}
	return run.name
}

func over(amount, limit int64) bool { return limit > 0 && amount > limit }

func (b *backend) countTag(run *owed, tag []byte, rows int64) Breach {
	switch command, _, _ := bytes.Cut(tag, []byte(" ")); string(command) {
	case "COPY":
		if b.copyingOut || !run.terms.Writes {
			break
		}
		fallthrough
	case "INSERT", "UPDATE", "DELETE", "MERGE":
		b.current.Most.Changed = max(b.current.Most.Changed, rows)
	}
	if over(b.current.Most.Changed, run.terms.Limits.Changed) {
		return TooManyChanged
	}
	return noBreach
}

// countSuspended is for a portal that has returned only some of its rows. A write
// has then changed them all, and the client need never fetch its count.
func (b *backend) countSuspended(run *owed) Breach {
	if run.terms.Writes {
		b.current.Most.Changed = math.MaxInt64
	}
	if over(b.current.Most.Changed, run.terms.Limits.Changed) {
		return Uncounted
	}
	return noBreach
}
