package forest

import (
	"errors"
	"fmt"
	"math"
)

// A Dataset holds training rows. Give the features as X or as Sparse.
type Dataset struct {
	Width   int
	X       []float32 // row-major, Width values for each row
	Sparse  [][]Cell  // for each row, its non-zero features in ascending order
	Y       []float32
	Weights []float32 // optional; a row of weight 0 is left out
}

// A Cell is one feature of a sparse row.
type Cell struct {
	Feature int32
	Value   float32
}

// AppendCells appends the non-zero features of x to dst, as a row of [Dataset.Sparse].
func AppendCells(dst []Cell, x []float32) []Cell {
	for feature, value := range x {
		if value != 0 {
			dst = append(dst, Cell{int32(feature), value})
		}
	}
	return dst
}

// row returns a row's cells, in scratch if they have to be built.
func (d *Dataset) row(i int, scratch []Cell) []Cell {
	if d.Sparse != nil {
		return d.Sparse[i]
	}
	return AppendCells(scratch[:0], d.X[i*d.Width:(i+1)*d.Width])
}

func (d *Dataset) weight(i int) float32 {
	if d.Weights == nil {
		return 1
	}
	return d.Weights[i]
}

func (d *Dataset) checkShape() error {
	rows := len(d.Y)
	switch {
	case d.Width < 1 || d.Width > MaxWidth:
		return fmt.Errorf("the data has %d features, want 1 to %d", d.Width, MaxWidth)
	case rows == 0 || rows > math.MaxInt32:
		return fmt.Errorf("the data has %d rows, want 1 to %d", rows, math.MaxInt32)
	case d.Sparse != nil && d.X != nil:
		return errors.New("the data has both X and Sparse: give one")
	case d.Sparse != nil && len(d.Sparse) != rows:
		return fmt.Errorf("the data has %d sparse rows for %d targets", len(d.Sparse), rows)
	case d.Sparse == nil && len(d.X) != rows*d.Width:
		return fmt.Errorf("the data has %d values, want %d rows of %d", len(d.X), rows, d.Width)
	case d.Weights != nil && len(d.Weights) != rows:
		return fmt.Errorf("the data has %d weights for %d targets", len(d.Weights), rows)
	}
	return nil
}

// maxMagnitude bounds targets and weights, so that their products and sums stay finite.
const maxMagnitude = 1e30

func (d *Dataset) checkRow(i int, cells []Cell) error {
	if y := float64(d.Y[i]); !(math.Abs(y) <= maxMagnitude) {
		return fmt.Errorf("row %d has the target %v, want a number within ±%v", i, y, maxMagnitude)
	}
	if w := d.weight(i); !(w >= 0 && w <= maxMagnitude) {
		return fmt.Errorf("row %d has the weight %v, want 0 to %v", i, w, maxMagnitude)
	}
	previous := int32(-1)
	for _, cell := range cells {
		if cell.Feature <= previous || int(cell.Feature) >= d.Width {
			return fmt.Errorf("row %d has feature %d out of place: want ascending features below %d", i, cell.Feature, d.Width)
		}
		if !isFinite(cell.Value) {
			return fmt.Errorf("row %d has %v as feature %d, want a finite number", i, cell.Value, cell.Feature)
		}
		previous = cell.Feature
	}
	return nil
}

func isFinite(v float32) bool { return math.Abs(float64(v)) <= math.MaxFloat32 }
