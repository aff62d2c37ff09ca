package proxy

import (
	"math"
	"math/big"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func TestBinaryNumbersAreReadAsPgxWritesThem(t *testing.T) {
	types := pgtype.NewMap()
	propertytest.Check(t, func(t *rapid.T) {
		whole, exponent := rapid.Int64Range(-1e12, 1e12).Draw(t, "whole"), rapid.IntRange(-6, 6).Draw(t, "exponent")
		scaled := float64(whole) * math.Pow10(exponent)
		for _, c := range []struct {
			oid   uint32
			value any
			want  float64
		}{
			{pgtype.Int2OID, int16(whole), float64(int16(whole))}, {pgtype.Int4OID, int32(whole), float64(int32(whole))},
			{pgtype.Int8OID, whole, float64(whole)}, {pgtype.Float4OID, float32(scaled), scaled}, {pgtype.Float8OID, scaled, scaled},
			{pgtype.NumericOID, pgtype.Numeric{Int: big.NewInt(whole), Exp: int32(exponent), Valid: true}, scaled},
		} {
			data, err := types.Encode(c.oid, pgtype.BinaryFormatCode, c.value, nil)
			got, unread := Value{Data: data, Binary: true, Type: c.oid}.BinaryNumber()
			if err != nil || unread != nil || math.Abs(got-c.want) > 1e-6*math.Abs(c.want) {
				t.Fatalf("%v as type %d gives %v, %v, %v", c.value, c.oid, got, err, unread)
			}
		}
	})
}

func FuzzBinaryNumber(f *testing.F) {
	f.Add([]byte{0, 1, 0x7f, 0xff, 0, 0, 0x7f, 0xff, 0, 1})
	f.Add([]byte{0, 0, 0, 0, 0xc0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		for oid := range numberCodecs {
			if n, err := (Value{Data: data, Binary: true, Type: oid}).BinaryNumber(); err != nil && n != 0 {
				t.Errorf("type %d gives both %v and %v", oid, n, err)
			}
		}
	})
}
