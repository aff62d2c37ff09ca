package explain

import (
	_ "embed" // for the shipped model's figures
	"encoding/json"
	"sync"
)

// Figures are what was measured of a model on statements that it was not trained on.
type Figures struct {
	// Model is the model's hash.
	Model  string  `json:"model"`
	Tables []Table `json:"tables"`
}

// Table is the figures of one measurement.
type Table struct {
	Title  string   `json:"title"`
	Method string   `json:"method"`
	Rows   []Figure `json:"rows"`
}

// Figure is one measured number.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	// Text is the value for people, such as "99.10% (991 of 1000)".
	Text string `json:"text"`
	// Paper is the forest paper's figure on its own data, if it gives one.
	Paper string `json:"paper,omitempty"`
}

//go:embed figures.json
var figuresFile []byte

// ShippedFigures returns the built-in model's figures, which `make model` measures. They are shared.
var ShippedFigures = sync.OnceValue(func() *Figures {
	var figures Figures
	if err := json.Unmarshal(figuresFile, &figures); err != nil {
		panic("the built-in model's figures: " + err.Error())
	}
	return &figures
})
