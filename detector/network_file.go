package detector

import (
	"bytes"
	"cmp"
	_ "embed" // for the shipped network
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pgmoat/pgmoat/internal/neural"
)

const kindNeural = "neural"

// networkHeader is what a network adds to the header of a model file. Symbols
// and Places name its embeddings' rows, which Cues refer to.
type networkHeader struct {
	Symbols []string       `json:"symbols,omitempty"`
	Places  []string       `json:"places,omitempty"`
	Cues    []Cue          `json:"cues,omitempty"`
	Curve   []neural.Round `json:"curve,omitempty"`
}

//go:embed shipped.network
var shippedNetworkFile []byte

// ShippedNetwork returns the neural network that is built into the program.
var ShippedNetwork = sync.OnceValue(func() *Model {
	model, err := Unmarshal(shippedNetworkFile)
	if err != nil {
		panic("the built-in neural network: " + err.Error())
	}
	return model
})

// NetworkInputs returns a shape with the sizes of a [Reading]'s inputs. The layers' sizes are left to the trainer.
func NetworkInputs() neural.Shape {
	return neural.Shape{Symbols: int(symbols), Places: int(places), Features: networkFeatures}
}

func namesOf(count int, name func(uint16) string) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = name(uint16(i))
	}
	return names
}

// NewNetwork makes a model of a network that was trained on [NetworkInputs].
func NewNetwork(weights *neural.Network, cues []Cue, curve []neural.Round) (*Model, error) {
	body, err := weights.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return seal(header{
		Version: formatVersion, Kind: kindNeural, Features: namesOf(networkFeatures, networkFeatureName),
		networkHeader: networkHeader{namesOf(int(symbols), symbolName), namesOf(int(places), placeName), cues, curve},
	}, body)
}

// rowsOf returns the row of each of this release's inputs among a file's, or -1, and the reverse.
func rowsOf(what string, stored []string, count int, name func(uint16) string) (rows []int, inputs []uint16, err error) {
	known := make(map[string]uint16, count)
	for i, name := range namesOf(count, name) {
		known[name], rows = uint16(i), append(rows, -1)
	}
	for row, name := range stored {
		input, found := known[cmp.Or(formerNames[name], name)]
		if !found && what == "feature" && slices.Contains(retiredNames, name) {
			continue
		}
		if !found || rows[input] >= 0 {
			return nil, nil, fmt.Errorf("the model needs the %s %q, which does not match this release's: upgrade pgmoat, or %s", what, name, retrain)
		}
		rows[input], inputs = row, append(inputs, input)
	}
	return rows, inputs, nil
}

func unmarshalNetwork(h *header, body, file []byte) (*Model, error) {
	weights, err := neural.Unmarshal(body)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, retrain)
	}
	mismatch := errors.New("the model's header does not match its network: " + retrain)
	if shape := weights.Shape; shape.Symbols != len(h.Symbols) || shape.Places != len(h.Places) || shape.Features != len(h.Features) {
		return nil, mismatch
	}
	n := &network{weights: weights, cues: map[Cue]struct{}{}, curve: h.Curve, turns: newTurns()}
	var symbolOf, placeOf []uint16
	if n.symbols, symbolOf, err = rowsOf("symbol", h.Symbols, int(symbols), symbolName); err != nil {
		return nil, err
	}
	if n.places, placeOf, err = rowsOf("place", h.Places, int(places), placeName); err != nil {
		return nil, err
	}
	if n.features, _, err = rowsOf("feature", h.Features, networkFeatures, networkFeatureName); err != nil {
		return nil, err
	}
	for _, c := range h.Cues {
		if int(max(c[0], c[1], c[2])) >= len(symbolOf) || int(c[3]) >= len(placeOf) {
			return nil, mismatch
		}
		n.cues[Cue{symbolOf[c[0]], symbolOf[c[1]], symbolOf[c[2]], placeOf[c[3]]}], n.endsCue[symbolOf[c[2]]] = struct{}{}, true
	}
	return &Model{network: n, sorts: Sorts{Findings: true}, file: bytes.Clone(file), retired: retiredAmong(h.Features)}, nil
}
