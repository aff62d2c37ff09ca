package guard

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// valueSeed is new in each process, so a hash of values means nothing outside it.
var valueSeed = maphash.MakeSeed()

// longestExplained bounds a text whose values are read and whose plan is
// fetched. A longer one is a bulk load, which the server would parse twice.
const longestExplained = 1 << 20

// instance is a part of one message, with that message's values.
type instance struct {
	*part
	// sql is the query as the client encoded it, or nil if no plan may be fetched for it.
	sql    []byte
	values timing.Values
}

// readInstances reads the values and texts of the message's parts into j.instances.
func (j *judge) readInstances(bound proxy.Values) {
	list := j.instances[:0]
	for _, p := range j.analysis.parts {
		list = append(list, instance{part: p})
	}
	j.instances = list
	raw := j.source.sql
	valuesUnused := len(list) == 1 && (list[0].kind == prepares || list[0].kind == fetches || list[0].kind == closes)
	if valuesUnused || len(raw) > longestExplained || bound.Streamed {
		return
	}
	s := takeScratch(raw)
	defer releaseScratch(s, raw)
	t := &s.text
	if t.Lex(raw, j.source.dialect) != nil {
		return
	}
	// Offsets refer to UTF-8, and come in ascending order.
	var decodedAt, rawAt int
	rawOffset := func(offset uint32) int {
		if encoding := j.source.dialect.Encoding; encoding != 0 {
			rawAt += encoding.Span(raw[rawAt:], utf8.RuneCount(t.SQL[decodedAt:offset]))
			decodedAt = int(offset)
			return rawAt
		}
		return int(offset)
	}
	for i, p := range j.analysis.parts {
		if list[i].values = valuesOf(t, t.Tokens[p.from:p.to], bound, &s.out); p.explainable {
			start := rawOffset(t.Tokens[p.from].Start)
			list[i].sql = raw[start:rawOffset(t.Tokens[p.to-1].End)]
		}
	}
}

func valuesOf(t *sqlsyntax.Text, tokens []sqltext.Token, bound proxy.Values, scratch *[]byte) timing.Values {
	var (
		hash maphash.Hash
		size float64
	)
	hash.SetSeed(valueSeed)
	add := func(value proxy.Value) {
		_, _ = hash.Write(value.Data) // it cannot fail
		maphash.WriteComparable(&hash, len(value.Data))
		if number := math.Abs(numberIn(value)); number <= math.MaxFloat64 {
			size += math.Log(number + 1e-3)
		}
	}
	for _, token := range tokens {
		if token.Kind == sqltext.String || token.Kind == sqltext.Number {
			*scratch = t.AppendValue((*scratch)[:0], token)
			add(proxy.Value{Data: *scratch})
		} else if token.IsValue() {
			add(proxy.Value{Data: t.Source(token)})
		}
	}
	for value := range bound.All {
		add(value)
	}
	return timing.Values{Hash: uint32(hash.Sum64()) | 1, Size: float32(size)}
}

// numberIn returns NaN for what is not a number. A client need not say a binary
// value's type, so an integer is told from a float by its size: a float's
// exponent would make it huge.
func numberIn(value proxy.Value) float64 {
	const longestNumber, hugeInteger = 32, 1 << 56
	switch data := value.Data; {
	case !value.Binary && len(data) <= longestNumber:
		if number, err := strconv.ParseFloat(string(data), 64); err == nil {
			return number
		}
	case value.Binary && len(data) == 4:
		return float64(int32(binary.BigEndian.Uint32(data)))
	case value.Binary && len(data) == 8:
		bits := binary.BigEndian.Uint64(data)
		if integer := float64(int64(bits)); math.Abs(integer) < hugeInteger {
			return integer
		}
		return math.Float64frombits(bits)
	}
	return math.NaN()
}
