package estimate

import (
	"hash/maphash"
	"math"
	"sync"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// longestExplained bounds a text whose values are read and whose plan is
// fetched. A longer one is a bulk load, which the server would parse twice.
const longestExplained = 1 << 20

var texts = sync.Pool{New: func() any { return new(sqltext.Text) }}

// cutParts appends the text of each part as the client encoded it, or nil if it is not to be read.
func (m *Message) cutParts(cuts [][]byte) [][]byte {
	t, _ := texts.Get().(*sqltext.Text)
	if len(m.SQL) < longestExplained/8 {
		defer texts.Put(t)
	}
	readable := len(m.SQL) <= longestExplained && !m.Bound.Streamed && t.Lex(m.SQL, m.Dialect) == nil
	raw := t.Unconvert(m.SQL, m.Dialect.Encoding)
	for _, p := range m.Work.parts {
		var text []byte
		if readable {
			start := raw(t.Tokens[p.from].Start)
			text = m.SQL[start:raw(t.Tokens[p.to-1].End)]
		}
		cuts = append(cuts, text)
	}
	return cuts
}

// valuesOf sums up all the values of a part, given its text.
func (m *Message) valuesOf(sql []byte) timing.Values {
	if sql == nil {
		return timing.Values{}
	}
	var (
		hash maphash.Hash
		size float64
	)
	hash.SetSeed(valueSeed)
	add := func(value proxy.Value) {
		_, _ = hash.Write(value.Data) // it cannot fail
		maphash.WriteComparable(&hash, len(value.Data))
		if amount, numeric := amountOf(value); numeric {
			size += math.Log(math.Abs(amount) + 1e-3)
		}
	}
	scanner := sqltext.NewScanner(sql, m.Dialect)
	for value := nextLiteral(&scanner, sql); value.Data != nil; value = nextLiteral(&scanner, sql) {
		add(value)
	}
	for value := range m.Bound.All {
		add(value)
	}
	return timing.Values{Hash: uint32(hash.Sum64()) | 1, Size: float32(size)}
}
