package forest

import (
	"math"
	"testing"

	"github.com/pgmoat/pgmoat/internal/lab/measure/forestdata"
)

var flags, friedman, terms = forestdata.Flags, forestdata.Friedman, forestdata.Terms

func generate(seed uint64, rows, width int, problem forestdata.Problem) Dataset {
	x, y := problem.Rows(seed, rows, width)
	return Dataset{Width: width, X: x, Y: y}
}

func rowOf(data Dataset, i int) []float32 { return data.X[i*data.Width:][:data.Width] }

func meanError(f *Forest, data Dataset) float64 {
	var sum float64
	for i, y := range data.Y {
		sum += math.Abs(f.Score(rowOf(data, i)) - float64(y))
	}
	return sum / float64(len(data.Y))
}

func mustTrain(tb testing.TB, data Dataset, options Options) *Forest {
	tb.Helper()
	f, err := Train(tb.Context(), data, options)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func mustBoost(tb testing.TB, data Dataset, options BoostOptions) *Forest {
	tb.Helper()
	f, err := Boost(tb.Context(), data, options)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func fileOf(tb testing.TB, f *Forest) []byte {
	tb.Helper()
	file, err := f.MarshalBinary()
	if err != nil {
		tb.Fatal(err)
	}
	return file
}
