package neural

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// A file is the format's version and the shape's sizes as 16-bit numbers, then
// the weights as 32-bit floats, all little-endian.
const (
	formatVersion = 1
	// The limits keep a small file from claiming much memory, and any sum finite.
	mostInputs, widestLayer, heaviestWeight = 4096, 256, 1e4
)

func (s *Shape) sizes() (inputs, layers []*int) {
	return []*int{&s.Symbols, &s.Places, &s.Features}, []*int{&s.Embedding, &s.Filters, &s.State, &s.Hidden}
}

// MarshalBinary returns the network's file.
func (n *Network) MarshalBinary() ([]byte, error) {
	file := binary.LittleEndian.AppendUint16(nil, formatVersion)
	inputs, layers := n.Shape.sizes()
	for _, size := range append(inputs, layers...) {
		file = binary.LittleEndian.AppendUint16(file, uint16(*size))
	}
	return binary.Append(file, binary.LittleEndian, n.All)
}

// Unmarshal reads a network's file.
func Unmarshal(file []byte) (*Network, error) {
	var header [8]uint16
	read, err := binary.Decode(file, binary.LittleEndian, header[:])
	if err != nil {
		return nil, errors.New("the network is cut short")
	}
	if header[0] != formatVersion {
		return nil, fmt.Errorf("the network is in format %d, and this release reads format %d", header[0], formatVersion)
	}
	var shape Shape
	inputs, layers := shape.sizes()
	for i, size := range append(inputs, layers...) {
		*size = int(header[1+i])
		if *size == 0 || *size > mostInputs || i >= len(inputs) && *size > widestLayer {
			return nil, fmt.Errorf("the network has a layer of size %d, which is out of range", *size)
		}
	}
	n := New(shape)
	if used, err := binary.Decode(file[read:], binary.LittleEndian, n.All); err != nil || read+used != len(file) {
		return nil, errors.New("the network's weights do not fit its shape")
	}
	for _, weight := range n.All {
		if !(math.Abs(float64(weight)) <= heaviestWeight) {
			return nil, fmt.Errorf("the network has a weight of %g, which is out of range", weight)
		}
	}
	return n, nil
}
