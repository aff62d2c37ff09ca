package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/forest"
	"github.com/pgmoat/pgmoat/internal/lab/measure/forestdata"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const leastOverPlain, scoredRows = 4, 2048

// problem is a kind of matrix.
type problem struct {
	name     string
	generate forestdata.Problem
	width    int
}

var (
	sparseFlags = problem{"200 sparse features", forestdata.Flags, 200}
	dense       = problem{"20 dense features", forestdata.Friedman, 20}
	sparseTerms = problem{"4,096 sparse features", forestdata.Terms, 4096}
)

func (p problem) rows(seed uint64, rows int) forest.Dataset {
	x, y := p.generate.Rows(seed, rows, p.width)
	return forest.Dataset{Width: p.width, X: x, Y: y}
}

// scoring uses rows that the trees have not seen.
func (r *run) scoring() error {
	shipped, rows, err := shippedForest()
	if err == nil {
		err = r.againstPlainWalk("The compiled forest: the shipped one, on attacks", shipped, rows)
	}
	if err != nil {
		return err
	}
	const trainingRows = 10_000
	for _, c := range []struct {
		problem
		boosted bool
	}{{sparseFlags, false}, {dense, false}, {dense, true}} {
		var trees *forest.Forest
		work, data := "The compiled forest: 100 deep trees on ", c.rows(1, trainingRows)
		if c.boosted {
			work = "The compiled forest: 100 boosted trees on "
			trees, err = forest.Boost(context.Background(), data, forest.BoostOptions{})
		} else {
			trees, err = forest.Train(context.Background(), data, forest.Options{})
		}
		if err == nil {
			err = r.againstPlainWalk(work+c.name, trees, c.rows(2, scoredRows).X)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// shippedForest returns the detector's trees, with the rows that it asks them
// about for generated attacks: a statement's findings. A statement without findings never reaches the trees.
func shippedForest() (_ *forest.Forest, rows []float32, err error) {
	model := detector.Shipped()
	file, err := model.MarshalBinary()
	if err != nil {
		return nil, nil, err
	}
	// A model's file is two lines, its forest and a checksum.
	trees, err := forest.Unmarshal(bytes.SplitN(file[:len(file)-sha256.Size], []byte("\n"), 3)[2])
	if err != nil {
		return nil, nil, err
	}
	var text sqlsyntax.Text
	var scratch detector.Scratch
	for i, generator := 0, sqlgen.New(2); len(rows) < scoredRows*trees.Width(); i++ {
		attack, ok := generator.Attack(generator.Host(), sqlgen.Techniques[i%len(sqlgen.Techniques)], sqlgen.Spellings[0])
		if !ok || text.Lex([]byte(attack.SQL), sqltext.Dialect{}) != nil {
			continue
		}
		var found []int
		evidence := scratch.Extract(&text, model.Sorts())
		for column, feature := range model.Features() {
			if evidence.Has(feature) {
				found = append(found, column)
			}
		}
		if len(found) > 0 {
			rows = appendRow(rows, trees.Width(), found...)
		}
	}
	return trees, rows[:scoredRows*trees.Width()], nil
}

func appendRow(rows []float32, width int, ones ...int) []float32 {
	row := make([]float32, width)
	for _, column := range ones {
		row[column] = 1
	}
	return append(rows, row...)
}

func (r *run) againstPlainWalk(work string, trees *forest.Forest, rows []float32) error {
	var scores [2][]float64
	pass := func(scores *[]float64, score func([]float32) float64) contender {
		return timed(func() {
			*scores = (*scores)[:0]
			for x := range slices.Chunk(rows, trees.Width()) {
				*scores = append(*scores, score(x))
			}
		})
	}
	took, err := takeTurns(r.duration, pass(&scores[0], trees.Score), pass(&scores[1], trees.Plain().Score))
	if err != nil {
		return err
	}
	ratio, equal, agreement := took[1].over(took[0]), slices.Equal(scores[0], scores[1]), "equal scores"
	if !equal {
		agreement = "other scores"
	}
	r.note("%s: %.2f µs, and a plain walk %.2f µs", work, 1e6*took[0].median()/scoredRows, 1e6*took[1].median()/scoredRows)
	r.row(work, fmt.Sprintf("at least %dx a plain walk, equal scores", leastOverPlain), fmt.Sprintf("%.1fx, %s", ratio, agreement), ratio >= leastOverPlain && equal)
	return nil
}
