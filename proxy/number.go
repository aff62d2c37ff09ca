package proxy

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"
)

// Why a binary value gives no number.
var (
	ErrUntypedNumber = errors.New("a binary value may be a float or a huge integer: cast its parameter, as in $1::float8")
	ErrNoNumber      = errors.New("the value could not be read as a number")
)

// scannedNumber takes a number from any of pgtype's codecs.
type scannedNumber float64

func (n *scannedNumber) ScanInt64(v pgtype.Int8) error {
	*n = scannedNumber(v.Int64)
	return nil
}

func (n *scannedNumber) ScanFloat64(v pgtype.Float8) error {
	*n = scannedNumber(v.Float64)
	return nil
}

var (
	scannedNumbers = sync.Pool{New: func() any { return new(scannedNumber) }}
	numberCodecs   = map[uint32]pgtype.Codec{
		pgtype.Int2OID: pgtype.Int2Codec{}, pgtype.Int4OID: pgtype.Int4Codec{}, pgtype.Int8OID: pgtype.Int8Codec{},
		pgtype.Float4OID: pgtype.Float4Codec{}, pgtype.Float8OID: pgtype.Float8Codec{}, pgtype.NumericOID: pgtype.NumericCodec{},
	}
)

// BinaryNumber decodes a value in binary format. If v.Type is 0, the type is
// told from the value's size. Only a numeric allocates.
func (v Value) BinaryNumber() (float64, error) {
	if v.Type == 0 {
		if v.Type = guessType(v.Data); v.Type == 0 {
			return 0, ErrUntypedNumber
		}
	}
	codec := numberCodecs[v.Type]
	if codec == nil || v.Data == nil || v.Type == pgtype.NumericOID && !isModestNumeric(v.Data) {
		return 0, ErrNoNumber
	}
	n, _ := scannedNumbers.Get().(*scannedNumber)
	defer scannedNumbers.Put(n)
	if codec.PlanScan(nil, v.Type, pgtype.BinaryFormatCode, n).Scan(v.Data, n) != nil {
		return 0, ErrNoNumber
	}
	return float64(*n), nil
}

// isModestNumeric checks a numeric's count of digits, weight and scale. pgtype's
// time grows with the square of these, and eight bytes can claim 100,000 digits.
func isModestNumeric(data []byte) bool {
	const header, most = 8, 64
	if len(data) < header {
		return false
	}
	field := func(at int) int { return int(int16(binary.BigEndian.Uint16(data[at:]))) }
	return len(data) == header+2*field(0) && max(field(0), field(2), -field(2), field(6), -field(6)) <= most
}

// guessType goes by size. It returns 0 for what may be a positive float, whose
// exponent would make a huge integer. A negative one is negative either way.
func guessType(data []byte) uint32 {
	const numericZero, smallestExponent = 0x0000_ffff_0000, 0x30
	switch size := len(data); {
	case size == 2:
		return pgtype.Int2OID
	case size != 4 && size != 8 || size == 8 && binary.BigEndian.Uint64(data)>>16 == numericZero:
		return pgtype.NumericOID
	case int8(data[0]) >= smallestExponent:
		return 0
	case size == 4:
		return pgtype.Int4OID
	}
	return pgtype.Int8OID
}
