package main

import (
	"bytes"
	"context"
	_ "embed" // for the script
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/forest"
)

const leastOverScikit = 2

//go:embed train_scikit.py
var scikitScript string

// training gives both the same matrix, trees, features for each split and threads.
func (r *run) training() error {
	slowest, measured := math.Inf(1), []string{}
	for _, c := range []struct {
		problem
		rows, featuresPerSplit int
	}{{sparseFlags, 20_000, 15}, {dense, 10_000, 7}, {sparseTerms, 1000, 1366}} {
		data := c.problem.rows(1, c.rows)
		options := forest.Options{Trees: 100, FeaturesPerSplit: c.featuresPerSplit, Workers: runtime.GOMAXPROCS(0)}
		took, err := takeTurns(r.duration, func() (time.Duration, error) {
			start := time.Now()
			_, err := forest.Train(context.Background(), data, options)
			return time.Since(start), err
		}, func() (time.Duration, error) { return r.trainScikit(data, options) })
		if err != nil {
			return err
		}
		r.note("training on %d rows of %s: %.2f s, and scikit-learn %.2f s", c.rows, c.name, took[0].median(), took[1].median())
		ratio := took[1].over(took[0])
		slowest, measured = min(slowest, ratio), append(measured, fmt.Sprintf("%.1fx", ratio))
	}
	r.row("Training a forest, on three matrices", fmt.Sprintf("at least %dx scikit-learn", leastOverScikit), strings.Join(measured, ", "), slowest >= leastOverScikit)
	return nil
}

// trainScikit returns the time of the fit alone, without starting Python or reading the matrix.
func (r *run) trainScikit(data forest.Dataset, options forest.Options) (time.Duration, error) {
	matrix, err := binary.Append(nil, binary.LittleEndian, slices.Concat(data.Y, data.X))
	if err != nil {
		return 0, err
	}
	var args []string
	for _, n := range []int{len(data.Y), options.Trees, options.FeaturesPerSplit, options.Workers} {
		args = append(args, strconv.Itoa(n))
	}
	out, err := r.runPython(scikitScript, bytes.NewReader(matrix), args...)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strings.TrimSpace(string(out)) + "s")
}

func (r *run) runPython(script string, input io.Reader, args ...string) ([]byte, error) {
	python := exec.Command(r.python, append([]string{"-c", script}, args...)...)
	python.Stdin, python.Stderr = input, r.progress
	out, err := python.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: install Debian's python3-sklearn, or name another Python with -python", r.python, err)
	}
	return out, nil
}
