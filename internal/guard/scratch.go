package guard

import (
	"runtime"
	"sync"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// scratch is the memory that one analysis works in.
type scratch struct {
	text     sqlsyntax.Text
	inner    sqlsyntax.Text
	detector detector.Scratch
	skeleton sqltext.Skeleton
	decoded  []byte
	out      []byte
	marks    []sqltext.ShapeMark
}

const (
	// largeText is the size from which a text is not cached, and its scratch space not kept.
	largeText = 128 << 10
	// hugeText is the size from which a script is read in chunks, and a single statement takes seconds.
	hugeText = 2 << 20
)

var (
	scratches = sync.Pool{New: func() any { return new(scratch) }}
	// The turns bound how many large texts hold their tokens at once, and leave a
	// processor for everyone else. Huge ones wait only for each other.
	largeTurns, hugeTurns = make(chan struct{}, min(max(runtime.GOMAXPROCS(0)-1, 1), 4)), make(chan struct{}, 1)
)

func turnsFor(sql []byte) chan struct{} {
	if len(sql) >= hugeText {
		return hugeTurns
	}
	return largeTurns
}

func takeScratch(sql []byte) *scratch {
	if len(sql) >= largeText {
		turnsFor(sql) <- struct{}{}
		return new(scratch)
	}
	s, _ := scratches.Get().(*scratch)
	return s
}

func releaseScratch(s *scratch, sql []byte) {
	if len(sql) >= largeText {
		<-turnsFor(sql)
		return
	}
	scratches.Put(s)
}

// lexed calls use with the tokens of a text, unless it cannot be read.
func lexed(in source, use func(*scratch)) error {
	s := takeScratch(in.sql)
	defer releaseScratch(s, in.sql)
	if err := s.text.Lex(in.sql, in.dialect); err != nil {
		return err
	}
	use(s)
	return nil
}
