package stmtfile

import "iter"

// A batch is handed over once it has so many records or bytes.
const batchRecords, batchBytes = 1024, 256 << 10

// batch is records with their own copy of what the reader lent, and the error that followed them.
type batch struct {
	records []Record
	text    []byte
	err     error
}

func (b *batch) keep(lent []byte) []byte {
	if lent == nil {
		return nil
	}
	b.text = append(b.text, lent...)
	return b.text[len(b.text)-len(lent) : len(b.text) : len(b.text)]
}

// RecordsAhead is [Reader.Records] for a caller with much to do for each: the
// file is decoded meanwhile on another goroutine. The reader's other methods must
// wait until the loop has ended.
func (r *Reader) RecordsAhead() iter.Seq2[*Record, error] {
	if r.file == nil {
		return r.Records() // a terminal may never fill a batch
	}
	return func(yield func(*Record, error) bool) {
		const batches = 3
		empty, full := make(chan *batch, batches), make(chan *batch, batches)
		for range batches {
			empty <- &batch{text: make([]byte, 0, 2*batchBytes)}
		}
		go r.fill(empty, full)
		defer func() {
			close(empty)
			for range full { //nolint:revive // this waits for fill to end
			}
		}()
		for b := range full {
			for i := range b.records {
				if !yield(&b.records[i], nil) {
					return
				}
			}
			if b.err != nil {
				yield(nil, b.err)
				return
			}
			empty <- b
		}
	}
}

// fill decodes until the file ends or empty is closed.
func (r *Reader) fill(empty <-chan *batch, full chan<- *batch) {
	defer close(full)
	b := <-empty
	for record, err := range r.Records() {
		if b.err = err; err != nil {
			break
		}
		kept := *record
		kept.SQL, kept.Plan = b.keep(kept.SQL), b.keep(kept.Plan)
		if b.records = append(b.records, kept); len(b.records) < batchRecords && len(b.text) < batchBytes {
			continue
		}
		full <- b
		if b = <-empty; b == nil {
			return
		}
		b.records, b.text = b.records[:0], b.text[:0]
	}
	full <- b
}
