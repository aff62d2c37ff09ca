// Package forestdata generates learning problems, on which forests are tested
// and timed. The entry point is [Problem.Rows].
package forestdata

import (
	"math"
	"math/rand/v2"
)

// A Problem fills in one row of zeros, and returns its target.
type Problem func(random *rand.Rand, x []float32) float64

// Rows returns a row-major matrix and its targets. A seed always gives the same.
func (p Problem) Rows(seed uint64, rows, width int) (x, y []float32) {
	random := rand.New(rand.NewPCG(seed, 0))
	x, y = make([]float32, rows*width), make([]float32, rows)
	for i := range y {
		y[i] = float32(p(random, x[i*width:][:width]))
	}
	return x, y
}

// Flags imitates the detector's rows: a few counts are common, most are rare,
// and certain rare ones, alone or in pairs, make a row positive.
func Flags(random *rand.Rand, x []float32) float64 {
	for i := range x {
		if random.Float64() < 3/float64(i+4) {
			x[i] = float32(1 + int(random.ExpFloat64()*8/float64(i+4)))
		}
	}
	for i := len(x) / 2; i+1 < len(x); i += 5 {
		if x[i] > 0 && (i%2 == 0 || x[i%7] > 0) {
			return 1
		}
	}
	return 0
}

// Friedman is the regression problem known as Friedman 1, moved to straddle
// zero. It needs five features, and its standard deviation is about 5.
func Friedman(random *rand.Rand, x []float32) float64 {
	for i := range x {
		x[i] = random.Float32() - 0.5
	}
	u := func(i int) float64 { return float64(x[i]) + 0.5 }
	return 10*math.Sin(math.Pi*u(0)*u(1)) + 20*(u(2)-0.5)*(u(2)-0.5) + 10*u(3) + 5*u(4)
}

// Terms imitates TF-IDF rows: a few dozen terms out of thousands, of which the first ten matter.
func Terms(random *rand.Rand, x []float32) (y float64) {
	for range 60 {
		x[int(math.Pow(float64(len(x)), random.Float64()))-1] = random.Float32()
	}
	for _, weight := range x[:10] {
		y += float64(weight)
	}
	return y
}
