package timinglab

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pgmoat/pgmoat/internal/lab/workload/calibrate"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/timing"
)

// NewSample describes a statement and its plan, as the firewall does.
func NewSample(sql []byte, dialect sqltext.Dialect, planJSON []byte, ms float64) (*timing.Sample, error) {
	plan, err := timing.ParsePlan(planJSON)
	if err != nil {
		return nil, err
	}
	var text sqlsyntax.Text
	if err := text.Lex(sql, dialect); err != nil {
		return nil, err
	}
	sample := timing.NewSample(string(text.AppendShape(nil)), plan)
	const longestMS = 1e12
	sample.MS = float32(min(ms, longestMS))
	return sample, nil
}

// Row is a record of a statement file.
type Row struct {
	// Sample is nil if the record has no plan.
	Sample *timing.Sample
	Timed  bool
	// Place is the file and line.
	Place string
}

// Rows yields the records of the files in order. An error ends the sequence.
func Rows(paths []string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for _, path := range paths {
			if err := yieldRows(path, yield); errors.Is(err, errStopped) {
				return
			} else if err != nil {
				yield(Row{}, err)
				return
			}
		}
	}
}

var errStopped = errors.New("the caller wants no more rows")

func yieldRows(path string, yield func(Row, error) bool) error {
	file, err := stmtfile.Open(path, stmtfile.Options{})
	if err != nil {
		return err
	}
	defer file.Close()
	for record, err := range file.Records() {
		if err != nil {
			return err
		}
		row := Row{Timed: record.HasMS, Place: fmt.Sprintf("%s:%d", file.Name(), record.Line)}
		if len(record.Plan) > 0 {
			if row.Sample, err = NewSample(record.SQL, record.Dialect, record.Plan, record.MS); err != nil {
				return fmt.Errorf("%s: %w", row.Place, err)
			}
		}
		if !yield(row, nil) {
			return errStopped
		}
	}
	return nil
}

// Load returns the records that have a plan and a time, and counts the others.
func Load(paths []string) (samples []*timing.Sample, skipped int, err error) {
	for row, err := range Rows(paths) {
		switch {
		case err != nil:
			return nil, 0, err
		case row.Sample != nil && row.Timed:
			samples = append(samples, row.Sample)
		default:
			skipped++
		}
	}
	if len(samples) == 0 {
		return nil, 0, fmt.Errorf(`no record of %s has both "plan" and "ms": give JSON Lines such as timing calibrate --save writes`, strings.Join(paths, ", "))
	}
	return samples, skipped, nil
}

// Save writes a statement file, gzipped if its name says so. Only its owner may
// read it, because the queries hold values from the database's statistics.
func Save(path string, measured []calibrate.Measured) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what an earlier error left
	out, finish := io.Writer(file), func() error { return nil }
	if strings.HasSuffix(path, ".gz") {
		packed := gzip.NewWriter(file)
		out, finish = packed, packed.Close
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, m := range measured {
		if err := encoder.Encode(m); err != nil {
			return err
		}
	}
	if err := finish(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
