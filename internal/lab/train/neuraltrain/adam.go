package neuraltrain

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"
)

// adam is the optimiser of Kingma and Ba, with weight decay and a clipped gradient.
type adam struct {
	mean, square []float64
	steps        float64
}

// step moves the weights against the gradient, which it then clears.
func (a *adam) step(weights, gradient []float32, rate float64) {
	const meanMemory, squareMemory, epsilon, decay, longest = 0.9, 0.999, 1e-7, 0.02, 1.0
	if a.steps++; a.mean == nil {
		a.mean, a.square = make([]float64, len(weights)), make([]float64, len(weights))
	}
	clip := longest / max(float64(blas32.Implementation().Snrm2(len(gradient), gradient, 1)), longest)
	unbiased := math.Sqrt(1-math.Pow(squareMemory, a.steps)) / (1 - math.Pow(meanMemory, a.steps))
	for i, g := range gradient {
		slope := clip * float64(g)
		a.mean[i] = meanMemory*a.mean[i] + (1-meanMemory)*slope
		a.square[i] = squareMemory*a.square[i] + (1-squareMemory)*slope*slope
		weights[i] -= float32(rate * (unbiased*a.mean[i]/(math.Sqrt(a.square[i])+epsilon) + decay*float64(weights[i])))
	}
	clear(gradient)
}
