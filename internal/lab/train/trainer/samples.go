// Package trainer builds the detector's corpus, trains its models and measures
// them. Only the lab links it. The entry points are [Corpus.Samples], [Train]
// and [Evaluate].
package trainer

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlsyntax"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

// Sample is a labelled statement.
type Sample struct {
	SQL     string
	Dialect sqltext.Dialect
	Attack  bool
	// Source is the file or technique that it came from.
	Source string
	// Weight is how many samples it counts as in training. Zero is one.
	Weight float64
	// Generated is set for a sample that the project's own generator made.
	Generated bool
	// Host is the statement that such an attack was spliced into, and Input the bytes of SQL that the attacker chose.
	Host  string
	Input detector.Span
}

// Read returns the statements of files. Those without a label get the given
// one; if that is [stmtfile.Unlabelled] too, they are an error.
func Read(paths []string, otherwise stmtfile.Label) ([]Sample, error) {
	return ReadAs(paths, stmtfile.Options{}, otherwise)
}

// ReadAs is [Read] for files whose format is given.
func ReadAs(paths []string, options stmtfile.Options, otherwise stmtfile.Label) ([]Sample, error) {
	var samples []Sample
	for _, path := range paths {
		reader, err := stmtfile.Open(path, options)
		if err != nil {
			return nil, err
		}
		samples, err = appendRecords(samples, reader, otherwise)
		reader.Close()
		if err != nil {
			return nil, err
		}
	}
	return samples, nil
}

func appendRecords(samples []Sample, reader *stmtfile.Reader, otherwise stmtfile.Label) ([]Sample, error) {
	source := strings.TrimSuffix(filepath.Base(reader.Name()), filepath.Ext(reader.Name()))
	for record, err := range reader.Records() {
		if err != nil {
			return nil, err
		}
		label := record.Label
		if label == stmtfile.Unlabelled {
			label = otherwise
		}
		if label == stmtfile.Unlabelled {
			return nil, fmt.Errorf("%s:%d: the statement has no label: give it a `label` of 1 for an attack or 0, or pass --unlabelled honest or --unlabelled attack",
				reader.Name(), record.Line)
		}
		samples = append(samples, Sample{SQL: string(record.SQL), Dialect: record.Dialect, Attack: label == stmtfile.Attack, Source: source})
	}
	return samples, nil
}

// Scorer lexes and scores samples. It is for one goroutine.
type Scorer struct {
	text    sqlsyntax.Text
	scratch detector.Scratch
}

func (s *Scorer) lex(sample Sample) (*sqlsyntax.Text, error) {
	if err := s.text.Lex([]byte(sample.SQL), sample.Dialect); err != nil {
		return nil, fmt.Errorf("%s: %w", sample.Source, err)
	}
	return &s.text, nil
}

// Score returns a model's answer for a sample. One that cannot be lexed scores 1, as the firewall refuses it.
func (s *Scorer) Score(model *detector.Model, sample Sample) detector.Result {
	text, err := s.lex(sample)
	if err != nil {
		return detector.Result{Score: 1, Reason: err.Error()}
	}
	return model.Score(text, &s.scratch)
}

// Findings names the findings of the sample that was last scored.
func (s *Scorer) Findings() []string {
	var names []string
	for f := range s.scratch.Evidence().All() {
		if f < detector.Findings {
			names = append(names, f.String())
		}
	}
	return names
}

// Shape returns a sample's shape, or its text if it cannot be lexed.
func (s *Scorer) Shape(sample Sample) string {
	text, err := s.lex(sample)
	if err != nil {
		return sample.SQL
	}
	return string(text.AppendShape(nil))
}

// Distinct keeps the first sample of each shape from each source.
func Distinct(samples []Sample) []Sample {
	var scorer Scorer
	var kept []Sample
	seen := map[[2]string]bool{}
	for _, sample := range samples {
		if key := [2]string{sample.Source, scorer.Shape(sample)}; !seen[key] {
			seen[key] = true
			kept = append(kept, sample)
		}
	}
	return kept
}

// Family is a text in lower case without its digits and spaces. It keeps near
// copies together even where they are fragments, which have no useful shape.
func Family(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// part puts a key in one of so many parts, the same in every run.
func part(key string, seed uint64, parts int) int {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(key), seed))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(parts))
}

// Split holds out a fifth of the samples, keeping those with one key together.
func Split(samples []Sample, seed uint64, key func(sql string) string) (kept, heldOut []Sample) {
	const fifths = 5
	for _, sample := range samples {
		if part(key(sample.SQL), seed, fifths) == 0 {
			heldOut = append(heldOut, sample)
		} else {
			kept = append(kept, sample)
		}
	}
	return kept, heldOut
}

// Half selects statements by their [Family], so that one half can be studied
// and the other kept sealed for the last measurement. It can be a command-line flag.
type Half string

// The halves.
const (
	Both   Half = "both"
	Open   Half = "open"
	Sealed Half = "sealed"
)

// Holds reports whether a text is in the half.
func (h Half) Holds(text string) bool {
	return h == Both || (part(Family(text), 0, 2) == 0) == (h == Open)
}

// Set parses a half's name.
func (h *Half) Set(name string) error {
	if half := Half(name); half != Both && half != Open && half != Sealed {
		return fmt.Errorf("choose %s, %s or %s", Both, Open, Sealed)
	}
	*h = Half(name)
	return nil
}

func (h Half) String() string { return string(h) }

// Type names the flag's value in help text.
func (Half) Type() string { return "half" }
