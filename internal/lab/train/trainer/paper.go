package trainer

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/forest"
)

const paperWidth = int(detector.Features - detector.FirstPaper)

// Vector is a row of the paper's features with its label.
type Vector struct {
	X      []float32
	Attack bool
}

// ReadVectors reads a file of the paper's feature vectors, one to a line. It
// returns the numbers of the lines that are not 82 numbers, which it leaves out.
func ReadVectors(path string, attack bool) (vectors []Vector, damaged []int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, row := range rows {
		vector := Vector{Attack: attack}
		for _, field := range row {
			if value, err := strconv.ParseFloat(field, 32); err == nil {
				vector.X = append(vector.X, float32(value))
			}
		}
		if len(row) == paperWidth && len(vector.X) == paperWidth {
			vectors = append(vectors, vector)
		} else {
			damaged = append(damaged, i+1)
		}
	}
	if len(vectors) == 0 {
		return nil, nil, fmt.Errorf("%s holds no line of %d numbers parted by commas: give the paper's own file of vectors", path, paperWidth)
	}
	return vectors, damaged, nil
}

// ReproducePaper follows the paper: 100 trees on a random four fifths of the
// vectors. It returns the outcomes on the other fifth.
func ReproducePaper(ctx context.Context, vectors []Vector, seed uint64) ([]Outcome, error) {
	order := rand.New(rand.NewPCG(seed, 0)).Perm(len(vectors))
	tested := len(vectors) / 5
	if tested == 0 {
		return nil, errors.New("there are too few vectors to hold out a fifth")
	}
	data := forest.Dataset{Width: paperWidth}
	for _, i := range order[tested:] {
		data.X, data.Y = append(data.X, vectors[i].X...), append(data.Y, float32(target(vectors[i].Attack)))
	}
	trees, err := forest.Train(ctx, data, forest.Options{Trees: 100, Seed: seed})
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, tested)
	for n, i := range order[:tested] {
		outcomes[n] = Outcome{trees.Score(vectors[i].X), vectors[i].Attack}
	}
	return outcomes, nil
}
