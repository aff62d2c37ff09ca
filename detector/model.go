package detector

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the shipped model
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pgmoat/pgmoat/forest"
)

// A model file is the magic line, a line of JSON, the body that its kind
// defines, and the SHA-256 of all before.
const (
	magic         = "pgmoat detector\n"
	formatVersion = 1
	kindForest    = "forest"
	retrain       = "train it again with this release's `pgmoat-lab detector train`"
)

type header struct {
	Version     int         `json:"version"`
	Kind        string      `json:"kind"`
	Calibration Calibration `json:"calibration,omitzero"`
	// Features names the model's columns.
	Features []string `json:"features"`
	networkHeader
}

// Model is a trained detector: a forest, a network, or the pair. It is read-only.
type Model struct {
	forest      *forest.Forest
	features    []Feature
	columns     []int // of each feature, or -1
	leftOpen    int   // its column, or -1
	sorts       Sorts
	calibration Calibration
	blank       float64 // the score of no features
	strength    [Findings]float64
	file        []byte
	retired     []string

	network *network
	// second is the model that the network of a pair came from.
	second *Model
}

//go:embed shipped.model
var shippedFile []byte

// Shipped returns the model that is built into the program.
var Shipped = sync.OnceValue(func() *Model {
	model, err := Unmarshal(shippedFile)
	if err != nil {
		panic("the built-in detector model: " + err.Error())
	}
	return model
})

// New makes a model of a forest whose columns are the given features.
func New(trees *forest.Forest, features []Feature, calibration Calibration) (*Model, error) {
	h := header{Version: formatVersion, Kind: kindForest, Calibration: calibration}
	for _, f := range features {
		h.Features = append(h.Features, f.String())
	}
	body, err := trees.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return seal(h, body)
}

// seal makes a model's file, and reads it.
func seal(h header, body []byte) (*Model, error) {
	line, err := json.Marshal(h)
	if err != nil {
		return nil, fmt.Errorf("describing the model: %w", err)
	}
	file := bytes.Join([][]byte{[]byte(magic), line, []byte("\n"), body}, nil)
	sum := sha256.Sum256(file)
	return Unmarshal(append(file, sum[:]...))
}

// Unmarshal reads a model file. Its errors say what is wrong and what to do;
// the caller adds the file's name.
func Unmarshal(file []byte) (*Model, error) {
	if !bytes.HasPrefix(file, []byte(magic)) {
		return nil, errors.New("not a detector model: make one with `pgmoat-lab detector train`")
	}
	end := max(len(file)-sha256.Size, len(magic))
	if sum := sha256.Sum256(file[:end]); !bytes.Equal(sum[:], file[end:]) {
		return nil, errors.New("the model is damaged, cut short or altered: copy it again, or " + retrain)
	}
	line, body, _ := bytes.Cut(file[len(magic):end], []byte("\n"))
	var h header
	if err := json.Unmarshal(line, &h); err != nil {
		return nil, fmt.Errorf("the model's header is damaged (%w): %s", err, retrain)
	}
	if h.Version != formatVersion || h.Kind != kindForest && h.Kind != kindNeural {
		return nil, fmt.Errorf("the model is of kind %q in format %d, which this release cannot read: upgrade pgmoat, or %s", h.Kind, h.Version, retrain)
	}
	if h.Kind == kindNeural {
		return unmarshalNetwork(&h, body, file)
	}
	trees, err := forest.Unmarshal(body)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, retrain)
	}
	if trees.Width() != len(h.Features) || h.Calibration.Slope <= 0 {
		return nil, errors.New("the model's header does not match its forest: " + retrain)
	}
	m := &Model{forest: trees, calibration: h.Calibration, file: bytes.Clone(file), retired: retiredAmong(h.Features)}
	if err := m.bind(h.Features); err != nil {
		return nil, err
	}
	var scratch Scratch
	m.blank = m.ScoreFeatures(&Set{}, &scratch)
	for f := range Findings {
		alone := SetOf(f)
		m.strength[f] = m.ScoreFeatures(&alone, &scratch)
	}
	return m, nil
}

// bind finds the feature of each column. Features that the file does not name are ignored.
func (m *Model) bind(names []string) (err error) {
	if m.columns, _, err = rowsOf("feature", names, int(Features), func(f uint16) string { return Feature(f).String() }); err != nil {
		return err
	}
	m.leftOpen = slices.Index(names, leftOpen)
	for f := range Features {
		if m.columns[f] >= 0 {
			m.features = append(m.features, f)
			m.sorts.Findings = m.sorts.Findings || f < Findings
			m.sorts.Form = m.sorts.Form || f >= Findings && f < FirstPaper
			m.sorts.Paper = m.sorts.Paper || f >= FirstPaper
		}
	}
	return nil
}

func retiredAmong(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(retiredNames, name) })
}

// Notice says what a model of an earlier release has lost, and what to do. It is empty for most models.
func (m *Model) Notice() string {
	retired := m.retired
	if m.second != nil {
		retired = slices.Concat(retired, m.second.retired)
	}
	if retired = slices.Compact(slices.Sorted(slices.Values(retired))); len(retired) == 0 {
		return ""
	}
	return fmt.Sprintf("the model names findings that this release has retired, so it may miss attacks that it used to block: %s (retired: %s)",
		retrain, strings.Join(retired, ", "))
}

// MarshalBinary returns the model's file, which for a pair is its forest's.
func (m *Model) MarshalBinary() ([]byte, error) { return bytes.Clone(m.file), nil }

// Hash identifies the model in events: 16 hexadecimal digits of its file's checksum.
// A pair's is those of its forest and its network, joined by a plus sign.
func (m *Model) Hash() string {
	const shown = 8
	hash := hex.EncodeToString(m.file[len(m.file)-sha256.Size:][:shown])
	if m.second != nil {
		hash += "+" + m.second.Hash()
	}
	return hash
}

// Sorts returns the sorts of feature that the model reads.
func (m *Model) Sorts() Sorts { return m.sorts }
