package timing

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/pgmoat/pgmoat/forest"
)

// header starts every file, all of which are JSON.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

var modelHeader = header{"pgmoat timing model", 1}

// decode reads a file into contents, if it starts with this header.
func (h header) decode(data []byte, contents any) error {
	var found header
	switch err := json.Unmarshal(data, &found); {
	case err != nil || found.Format != h.Format:
		return fmt.Errorf("it is not a whole %s", h.Format)
	case found.Version > h.Version:
		return fmt.Errorf("it is a %s of version %d, from a later pgmoat", h.Format, found.Version)
	}
	if err := json.Unmarshal(data, contents); err != nil {
		return fmt.Errorf("the %s is damaged: %w", h.Format, err)
	}
	return nil
}

type modelFile struct {
	header
	// Samples and LargestCost tell what it was trained on.
	Samples     int     `json:"samples"`
	LargestCost float32 `json:"largest_cost"`
	// Spread is the factor between a prediction and the ends of its range.
	Spread    float32    `json:"spread"`
	Rates     rates      `json:"rates"`
	Operators Vocabulary `json:"operators"`
	Tables    Vocabulary `json:"tables"`
	Terms     Vocabulary `json:"terms"`
	Trees     []byte     `json:"trees"`
}

// MarshalJSON returns the model's file. Equal models give equal bytes.
func (m *Model) MarshalJSON() (data []byte, err error) {
	file := m.modelFile
	file.header = modelHeader
	if file.Trees, err = m.trees.MarshalBinary(); err != nil {
		return nil, err
	}
	return json.Marshal(file)
}

// UnmarshalJSON reads what [Model.MarshalJSON] wrote.
func (m *Model) UnmarshalJSON(data []byte) (err error) {
	if err := modelHeader.decode(data, &m.modelFile); err != nil {
		return err
	}
	if m.trees, err = forest.Unmarshal(m.Trees); err != nil {
		return err
	}
	m.Trees = nil
	sound := m.trees.Width() == m.width() && m.Spread >= 1 && len(m.Rates) > 0
	for _, rate := range m.Rates {
		const wildest = 100 // a logarithm
		sound = sound && rate > -wildest && rate < wildest
	}
	if !sound {
		return errors.New("the timing model is damaged: its parts do not fit together")
	}
	return nil
}

// LoadModel reads a model's file.
func LoadModel(path string) (*Model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("timing model: %w", err)
	}
	m := &Model{}
	if err := m.UnmarshalJSON(data); err != nil {
		return nil, fmt.Errorf("%s: %w: make one with pgmoat-lab timing train or calibrate", path, err)
	}
	return m, nil
}

//go:embed shipped.json
var shippedFile []byte

// Shipped returns the model on the plan alone that `make model` builds.
var Shipped = sync.OnceValue(func() *Model {
	m := &Model{}
	if err := m.UnmarshalJSON(shippedFile); err != nil {
		panic("timing/shipped.json: " + err.Error())
	}
	return m
})
