package proxy

import (
	"cmp"
	"encoding/binary"
)

// Values are the parameters of a Bind, on loan. The zero value has none.
type Values struct {
	// Streamed is set for a Bind so large that its values are not read.
	Streamed bool

	body []byte // the Bind after its two names
	// types are the client's, and described the server's. Both start with a count.
	types, described []byte
}

// Value is one parameter.
type Value struct {
	// Data is nil for NULL.
	Data   []byte
	Binary bool
	// Type is the OID that the client gave in Parse or was told by Describe, or 0.
	Type uint32
}

// Bytes returns the formats and values as they were sent, or nil if there are
// none or they are malformed.
func (v Values) Bytes() []byte {
	rest, ok := v.walk(func(Value) bool { return true })
	if !ok {
		return nil
	}
	return v.body[:len(v.body)-len(rest)]
}

// All yields the parameters in order, up to the first malformed one.
func (v Values) All(yield func(Value) bool) { v.walk(yield) }

func (v Values) walk(yield func(Value) bool) (rest []byte, ok bool) {
	if len(v.body) < 2 {
		return nil, false
	}
	formats := int(binary.BigEndian.Uint16(v.body))
	if len(v.body) < 2+2*formats+2 {
		return nil, false
	}
	count := int(binary.BigEndian.Uint16(v.body[2+2*formats:]))
	rest = v.body[2+2*formats+2:]
	for i := range count {
		if len(rest) < 4 {
			return nil, false
		}
		size := int(int32(binary.BigEndian.Uint32(rest)))
		if rest = rest[4:]; size > len(rest) {
			return nil, false
		}
		var value Value
		if size >= 0 {
			value.Data, rest = rest[:size:size], rest[size:]
		}
		// One format code stands for all the values.
		value.Binary = formats > 0 && v.body[2+2*min(i, formats-1)+1] == 1
		value.Type = cmp.Or(typeAt(v.types, i), typeAt(v.described, i))
		if !yield(value) {
			return nil, false
		}
	}
	return rest, true
}

func typeAt(types []byte, i int) uint32 {
	if at := 2 + 4*i; at+4 <= len(types) {
		return binary.BigEndian.Uint32(types[at:])
	}
	return 0
}
