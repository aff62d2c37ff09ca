// Package neural runs a small network over a sequence of symbols: embeddings, a
// convolution with pooling and a GRU, joined with counted features before the
// output. The entry points are [Unmarshal] and [Network.Logit]. It knows no SQL
// and does not train.
package neural

// Taps is how many neighbouring tokens a filter of the convolution sees.
const Taps = 3

// Gates is how many gates the GRU has: update, reset and candidate, in that order.
const Gates = 3

// Token is one step of a sequence. Its two embeddings are added.
type Token struct{ Symbol, Place uint16 }

// Shape is the sizes of a network's inputs and layers.
type Shape struct {
	Symbols, Places, Features         int
	Embedding, Filters, State, Hidden int
}

// Matrix has a row for each input of a layer and a column for each output.
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

// Row lends one row.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// Network is a set of weights. Once trained it is read-only.
type Network struct {
	Shape Shape
	// All holds every weight. The matrices are views of it.
	All []float32

	Symbols, Places    Matrix
	Conv, ConvBias     Matrix
	Gate, GateBias     Matrix
	Recurrent          Matrix
	Joined, JoinedBias Matrix // the GRU's state, then the features
	Output, OutputBias Matrix
}

// New returns a network whose weights are all zero.
func New(s Shape) *Network {
	n := &Network{Shape: s}
	layers := []struct {
		matrix     *Matrix
		rows, cols int
	}{
		{&n.Symbols, s.Symbols, s.Embedding}, {&n.Places, s.Places, s.Embedding},
		{&n.Conv, Taps * s.Embedding, s.Filters}, {&n.ConvBias, 1, s.Filters},
		{&n.Gate, s.Filters, Gates * s.State}, {&n.GateBias, 1, Gates * s.State}, {&n.Recurrent, s.State, Gates * s.State},
		{&n.Joined, s.State + s.Features, s.Hidden}, {&n.JoinedBias, 1, s.Hidden},
		{&n.Output, s.Hidden, 1}, {&n.OutputBias, 1, 1},
	}
	size := 0
	for _, layer := range layers {
		size += layer.rows * layer.cols
	}
	n.All = make([]float32, size)
	rest := n.All
	for _, layer := range layers {
		size := layer.rows * layer.cols
		*layer.matrix, rest = Matrix{layer.rows, layer.cols, rest[:size:size]}, rest[size:]
	}
	return n
}

// Round is one point of a network's learning curves.
type Round struct {
	Loss            float64 `json:"loss"`
	Accuracy        float64 `json:"accuracy"`
	HeldOutLoss     float64 `json:"held_out_loss"`
	HeldOutAccuracy float64 `json:"held_out_accuracy"`
}
