package forest

import (
	"math"
	"math/rand/v2"
	"testing"
)

// plainForest is the textbook form of a forest, which the compiled one is held to.
type plainForest struct {
	trees   [][]plainNode
	members float64
}

type plainNode struct {
	feature     int32 // negative in a leaf
	value       float32
	left, right int32 // left if x[feature] <= value
}

func plainFormOf(f *Forest) plainForest {
	plain := plainForest{members: f.members()}
	for _, t := range f.trees {
		nodes := make([]plainNode, len(t))
		for i, n := range t {
			near, far, feature := int32(i+1), int32(n.far), int32(n.side/2)
			switch {
			case n.isLeaf():
				nodes[i] = plainNode{feature: -1, value: n.value}
			case n.side%2 == 0:
				nodes[i] = plainNode{feature, n.value, near, far}
			default:
				nodes[i] = plainNode{feature, math.Nextafter32(-n.value, float32(math.Inf(-1))), far, near}
			}
		}
		plain.trees = append(plain.trees, nodes)
	}
	return plain
}

func (p plainForest) score(x []float32) float64 {
	var sum float64
	for _, nodes := range p.trees {
		n := &nodes[0]
		for n.feature >= 0 {
			if x[n.feature] <= n.value {
				n = &nodes[n.left]
			} else {
				n = &nodes[n.right]
			}
		}
		sum += float64(n.value)
	}
	return sum / p.members
}

// generate builds a dataset from a function that fills in one row and returns its target.
func generate(seed uint64, rows, width int, fill func(random *rand.Rand, x []float32) float64) Dataset {
	random := rand.New(rand.NewPCG(seed, 0))
	data := Dataset{Width: width, X: make([]float32, rows*width), Y: make([]float32, rows)}
	for i := range data.Y {
		data.Y[i] = float32(fill(random, rowOf(data, i)))
	}
	return data
}

func rowOf(data Dataset, i int) []float32 { return data.X[i*data.Width:][:data.Width] }

// flags imitates the detector's rows: a few counts are common, most are rare,
// and certain rare ones, alone or in pairs, make a row positive.
func flags(random *rand.Rand, x []float32) float64 {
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

// friedman is the regression problem known as Friedman 1, moved to straddle
// zero. It needs five features, and its standard deviation is about 5.
func friedman(random *rand.Rand, x []float32) float64 {
	for i := range x {
		x[i] = random.Float32() - 0.5
	}
	u := func(i int) float64 { return float64(x[i]) + 0.5 }
	return 10*math.Sin(math.Pi*u(0)*u(1)) + 20*(u(2)-0.5)*(u(2)-0.5) + 10*u(3) + 5*u(4)
}

// terms imitates TF-IDF rows: a few dozen terms out of thousands, of which the first ten matter.
func terms(random *rand.Rand, x []float32) (y float64) {
	for range 60 {
		x[int(math.Pow(float64(len(x)), random.Float64()))-1] = random.Float32()
	}
	for _, weight := range x[:10] {
		y += float64(weight)
	}
	return y
}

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
