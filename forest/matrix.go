package forest

import (
	"context"
	"errors"
	"slices"
)

// maxBins lets a bin's number fit a byte. Bin 0 holds exactly the zeros.
const maxBins = 256

// A matrix is a dataset with each value replaced by the number of its bin.
// Columns that are often non-zero are stored whole, and read only when a split
// draws them. The rest are stored by row, so that a node pays for the values
// its rows have, however many columns there are.
type matrix struct {
	samples   []sample
	columns   []column
	dense     []uint32 // the columns that have bins
	cells     []uint32 // column<<8 | bin of the other columns, by row, ascending
	rowStart  []int    // row i has cells[rowStart[i]:rowStart[i+1]]
	sketches  []uint64 // for each row, bit column%64 of each of its cells
	firstBins []uint32 // where each column's bins start in a histogram
	binCount  int
}

// A sample is a row as one tree sees it.
type sample struct {
	row            uint32
	weight, target float32
}

type column struct {
	side   side
	limits []float32 // a value above limits[b] is in a bin above b
	bins   []uint8   // for each row; nil in a sparse column
}

// sideValues lists the non-zero values of one side.
type sideValues struct {
	rows   []uint32
	values []float32
}

// newMatrix bins data. drawn is the share of columns that a split looks at.
func newMatrix(ctx context.Context, data *Dataset, drawn float64, workers int) (*matrix, error) {
	m := &matrix{}
	sides := make([]sideValues, 2*data.Width)
	scratch := make([]Cell, 0, data.Width)
	for i, target := range data.Y {
		cells := data.row(i, scratch)
		if err := data.checkRow(i, cells); err != nil {
			return nil, err
		}
		if data.weight(i) == 0 {
			continue
		}
		row := uint32(len(m.samples))
		m.samples = append(m.samples, sample{row, data.weight(i), target})
		for _, cell := range cells {
			s, value := &sides[2*cell.Feature], cell.Value
			if value < 0 {
				s, value = &sides[2*cell.Feature+1], -value
			}
			if value > 0 {
				s.rows, s.values = append(s.rows, row), append(s.values, value)
			}
		}
	}
	if len(m.samples) == 0 {
		return nil, errors.New("every row has weight 0")
	}

	for s := range sides {
		if sides[s].rows != nil {
			m.columns = append(m.columns, column{side: side(s)})
		}
	}
	bins := make([][]uint8, len(m.columns))
	err := inParallel(ctx, len(m.columns), workers, func() func(int) {
		return func(c int) { m.columns[c].limits, bins[c] = binValues(sides[m.columns[c].side].values) }
	})
	if err != nil {
		return nil, err
	}
	// A dense column costs a pass at each level that draws it, and a sparse one a
	// few passes over its cells in all. The constants were found by timing.
	m.store(sides, bins, min(5*drawn, 0.3))
	return m, nil
}

// store lays out the bins. A column is dense if more than denseShare of its rows are non-zero.
func (m *matrix) store(sides []sideValues, bins [][]uint8, denseShare float64) {
	m.sketches = make([]uint64, len(m.samples))
	byRow := make([][]uint32, len(m.samples))
	for c := range m.columns {
		col := &m.columns[c]
		m.firstBins = append(m.firstBins, uint32(m.binCount))
		m.binCount += len(col.limits) + 1

		rows := sides[col.side].rows
		if float64(len(rows)) > denseShare*float64(len(m.samples)) {
			m.dense = append(m.dense, uint32(c))
			col.bins = make([]uint8, len(m.samples))
		}
		for i, row := range rows {
			if col.bins != nil {
				col.bins[row] = bins[c][i]
			} else {
				byRow[row] = append(byRow[row], uint32(c)<<8|uint32(bins[c][i]))
				m.sketches[row] |= 1 << (c % 64)
			}
		}
	}
	m.rowStart = make([]int, 1, len(byRow)+1)
	for _, cells := range byRow {
		m.cells = append(m.cells, cells...)
		m.rowStart = append(m.rowStart, len(m.cells))
	}
}

// binValues puts positive values in bins: one for each distinct value if there
// are few enough, and otherwise bins of about equal count.
func binValues(values []float32) (limits []float32, bins []uint8) {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	distinctLeft := len(slices.Compact(slices.Clone(sorted)))

	var previous float32
	opened := 0 // where the last bin starts in sorted
	for i, value := range sorted {
		if value == previous {
			continue
		}
		binsLeft := maxBins - 1 - len(limits)
		full := (i-opened)*binsLeft >= len(sorted)-i
		if i == 0 || distinctLeft <= binsLeft || full {
			limits, opened = append(limits, between(previous, value)), i
		}
		previous = value
		distinctLeft--
	}

	bins = make([]uint8, len(values))
	for i, value := range values {
		below, _ := slices.BinarySearch(limits, value)
		bins[i] = uint8(below)
	}
	return limits, bins
}

// between returns a limit that high exceeds and low does not.
func between(low, high float32) float32 {
	if middle := float32((float64(low) + float64(high)) / 2); middle < high {
		return middle
	}
	return low
}

func (m *matrix) sparseCells(row uint32) []uint32 {
	return m.cells[m.rowStart[row]:m.rowStart[row+1]]
}

// mayHave is a quick test that is false for most rows with a zero in a sparse column.
func (m *matrix) mayHave(row, column uint32) bool { return m.sketches[row]>>(column%64)&1 != 0 }

// A split sends a row far if its bin in the column is above bin.
type split struct {
	column uint32
	bin    uint8
}

func (m *matrix) goesFar(row uint32, s split) bool {
	if bins := m.columns[s.column].bins; bins != nil {
		return bins[row] > s.bin
	}
	cells := m.sparseCells(row)
	i, _ := slices.BinarySearch(cells, s.column<<8|uint32(s.bin)+1)
	return i < len(cells) && cells[i]>>8 == s.column
}
