package estimate

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// gauge is where a value stands: its place among the text's literals, or among the parameters.
type gauge struct {
	index int32
	bound bool
	// key is set for a value that is tested for equality, so that its size means nothing.
	key bool
	// from is how many gauges back the other end of its range stands, and column hashes the name that it is compared with.
	from   uint8
	column uint32
}

// findGauges leaves out values that are only stored, and all of a list but its
// first. Of too many it keeps the last, since filters and limits come last.
func (w *Work) findGauges(t *sqlsyntax.Text) {
	literals, listEnd, assigning := int32(0), 0, false
	for i, token := range t.Tokens {
		switch token.Kind {
		case sqltext.Bare, sqltext.Semicolon:
			assigning = token.Is(sqltext.KwSet) || assigning && token.Kind == sqltext.Bare && !token.Is(sqltext.KwWhere) && !token.Is(sqltext.KwSelect)
		case sqltext.Open:
			if before := t.At(i - 1); i >= listEnd && (before.Is(sqltext.KwValues) || before.Kind == sqltext.Comma && listEnd == i-2) {
				listEnd = t.Closing(i, len(t.Tokens))
			}
		case sqltext.String, sqltext.Number, sqltext.Param:
			g := gauge{index: literals}
			if token.Kind == sqltext.Param {
				number, _ := strconv.ParseInt(string(t.Source(token)[1:]), 10, 32)
				g = gauge{index: int32(number) - 1, bound: true}
			} else {
				literals++
			}
			before := t.At(i - 1)
			g.key = before.Kind == sqltext.Operator && string(t.Source(before)) == "="
			switch {
			case i < listEnd || assigning:
				w.listed++
				continue
			case before.Kind == sqltext.Open && t.At(i-2).Is(sqltext.KwIn):
				g.key, listEnd = true, t.Closing(i-1, len(t.Tokens))
			case before.Kind == sqltext.OpenBracket && t.At(i-2).Is(sqltext.KwArray):
				for g.key, listEnd = true, i; listEnd < len(t.Tokens) && t.Tokens[listEnd].Kind != sqltext.CloseBracket; {
					listEnd++
				}
			}
			if len(w.gauges) == timing.MaxGauges {
				w.gauges, w.listed = append(w.gauges[:0], w.gauges[1:]...), w.listed+1
			}
			if g.from = 1; before.Kind == sqltext.Operator && t.At(i-2).IsName() {
				g.column = t.NameHash(t.At(i - 2))
				if other := slices.IndexFunc(w.gauges, func(earlier gauge) bool { return earlier.column == g.column }); other >= 0 {
					g.from = uint8(len(w.gauges) - other)
				}
			}
			w.gauges = append(w.gauges, g)
		default:
		}
	}
}

// valueSeed is new in each process, so a hash of values means nothing outside it.
var valueSeed = maphash.MakeSeed()

// gauge adds the message's values to g, as far as there is room. It allocates nothing.
func (m *Message) gauge(g *timing.Gauges) {
	places := m.Work.gauges[max(len(m.Work.gauges)+g.Count-timing.MaxGauges, 0):]
	into := g.At[g.Count:][:len(places)]
	g.Count, g.Listed = g.Count+len(places), g.Listed+m.Work.listed
	scanner, scanned, lastBound := sqltext.NewScanner(m.SQL, m.Dialect), int32(0), int32(-1)
	for i, place := range places {
		if into[i] = (timing.Gauge{}); place.bound {
			lastBound = max(lastBound, place.index)
			continue
		}
		for ; scanned <= place.index; scanned++ {
			if value := nextLiteral(&scanner, m.SQL); scanned == place.index {
				into[i] = place.of(value)
			}
		}
	}
	index := int32(0)
	for value := range m.Bound.All {
		if index > lastBound {
			break
		}
		for i, place := range places {
			if place.bound && place.index == index {
				into[i] = place.of(value)
			}
		}
		index++
	}
	for i, place := range places {
		if other := i - int(place.from); other >= 0 && !place.key {
			into[i].Width = into[i].Amount - into[other].Amount
		}
	}
}

// nextLiteral returns a value without Data at the end of the text.
func nextLiteral(scanner *sqltext.Scanner, sql []byte) proxy.Value {
	for token, ok := scanner.Next(); ok; token, ok = scanner.Next() {
		switch text := sql[token.Start:token.End]; token.Kind {
		case sqltext.Number:
			return proxy.Value{Data: text}
		case sqltext.String:
			return proxy.Value{Data: bytes.TrimSuffix(text[bytes.IndexByte(text, '\'')+1:], []byte("'"))}
		default:
		}
	}
	return proxy.Value{}
}

func (g gauge) of(value proxy.Value) timing.Gauge {
	read := timing.Gauge{Hash: uint32(maphash.Bytes(valueSeed, value.Data))}
	if value.Data == nil {
		read.Amount = math.MaxFloat32 // NULL lifts a limit, or an optional filter
	} else if !g.key {
		read.Amount, _ = amountOf(value)
	}
	return read
}

// amountOf returns a number, an interval or a distance from now in seconds. For
// anything else it returns the length, up to a pattern's first wildcard.
func amountOf(value proxy.Value) (amount float64, numeric bool) {
	const (
		year2000   = 946_684_800 // where the server counts from
		day        = 86_400
		unanchored = -1000 // no index serves such a pattern
	)
	switch data := value.Data; {
	case !value.Binary:
		if amount, ok := textAmount(data); ok {
			return amount, true
		}
	case len(data) == 8 && (value.Type == pgtype.TimestampOID || value.Type == pgtype.TimestamptzOID):
		return float64(int64(binary.BigEndian.Uint64(data))/1e6 + year2000 - time.Now().Unix()), true
	case len(data) == 4 && value.Type == pgtype.DateOID:
		return float64(int64(int32(binary.BigEndian.Uint32(data)))*day + year2000 - time.Now().Unix()), true
	case len(data) <= 8:
		if amount, err := value.BinaryNumber(); err == nil && math.Abs(amount) <= math.MaxFloat64 {
			return amount, true
		}
	}
	switch wildcard := bytes.IndexByte(value.Data, '%'); {
	case wildcard == 0:
		return unanchored, false
	case wildcard > 0 && !value.Binary:
		return float64(wildcard), false
	}
	return float64(len(value.Data)), false
}

var unitSeconds = map[string]float64{"sec": 1, "min": 60, "hou": 3600, "day": 86_400, "wee": 604_800, "mon": 2.6e6, "yea": 3.2e7}

// textAmount does not use strconv or time, whose errors allocate.
func textAmount(text []byte) (float64, bool) {
	const longest = 40
	if len(text) == 0 || len(text) > longest {
		return 0, false
	}
	if len(text) >= len("2006-01-02") && text[4] == '-' && text[7] == '-' {
		var fields [6]int
		for i, rest := 0, text; i < len(fields) && len(rest) > 0; i++ {
			number, size := leadingDigits(rest)
			fields[i], rest = int(number), rest[min(size+1, len(rest)):]
		}
		return float64(time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], 0, time.UTC).Unix() - time.Now().Unix()), true
	}
	rest, negative := bytes.CutPrefix(text, []byte("-"))
	number, size := leadingDigits(rest)
	if rest = rest[size:]; len(rest) > 0 && rest[0] == '.' {
		fraction, places := leadingDigits(rest[1:])
		number, rest, size = number+fraction/math.Pow10(places), rest[1+places:], size+places
	}
	if negative {
		number = -number
	}
	if unit := bytes.TrimLeft(rest, " "); len(unit) >= 3 && size > 0 {
		seconds, known := unitSeconds[string(unit[:3])]
		return number * seconds, known
	}
	return number, size > 0 && len(rest) == 0
}

func leadingDigits(text []byte) (number float64, size int) {
	for ; size < len(text) && text[size]-'0' < 10; size++ {
		number = 10*number + float64(text[size]-'0')
	}
	return number, size
}
