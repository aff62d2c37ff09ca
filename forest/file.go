package forest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// A forest's file is, with numbers as unsigned varints unless said otherwise:
//
//	magic, version
//	width, trees for each member, trees
//	from version 2: the number of rising features, and each of them
//	each tree's nodes in preorder:
//	    a leaf:  0, answer (float32), training rows
//	    a split: side+1, limit (float32)
//	CRC-32 of all that (4 bytes)
//
// Fixed-size numbers are little-endian. The compiled form is not stored, so it
// can change without a new version.
const (
	magic = "pgmoat forest\n"
	// A forest without rising features is written as version 1.
	formatVersion = 2
)

// ErrDamaged is wrapped by the errors for a file that is cut short, altered or inconsistent.
var ErrDamaged = errors.New("the forest is damaged")

// MarshalBinary returns the forest's file. Equal forests give equal bytes.
func (f *Forest) MarshalBinary() ([]byte, error) {
	file := []byte(magic)
	header := []int{1, f.width, f.treesPerMember, len(f.trees)}
	if f.rising != nil {
		var features []int
		for feature, rises := range f.rising {
			if rises {
				features = append(features, feature)
			}
		}
		header[0] = formatVersion
		header = append(append(header, len(features)), features...)
	}
	for _, number := range header {
		file = binary.AppendUvarint(file, uint64(number))
	}
	for _, t := range f.trees {
		for _, n := range t {
			if n.isLeaf() {
				file = binary.LittleEndian.AppendUint32(append(file, 0), math.Float32bits(n.value))
				file = binary.AppendUvarint(file, uint64(n.rows))
			} else {
				file = binary.AppendUvarint(file, uint64(n.side)+1)
				file = binary.LittleEndian.AppendUint32(file, math.Float32bits(n.value))
			}
		}
	}
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)), nil
}

// Unmarshal reads and compiles what [Forest.MarshalBinary] wrote. It keeps no reference to file.
func Unmarshal(file []byte) (*Forest, error) {
	if !bytes.HasPrefix(file, []byte(magic)) {
		return nil, errors.New("the data is not a pgmoat forest")
	}
	end := len(file) - crc32.Size
	if end < len(magic) || crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]) {
		return nil, fmt.Errorf("%w: its checksum does not match; copy or train it again", ErrDamaged)
	}

	r := fileReader{rest: file[len(magic):end]}
	version := r.number("version", 1, math.MaxInt32)
	if version > formatVersion {
		return nil, fmt.Errorf("the forest has format version %d, and this program reads up to %d: upgrade pgmoat", version, formatVersion)
	}
	r.width = r.number("width", 1, MaxWidth)
	treesPerMember := r.number("member size", 1, MaxTrees)
	count := r.number("tree count", 1, MaxTrees)
	var rising []int
	if version > 1 {
		for range r.number("count of rising features", 1, r.width) {
			rising = append(rising, r.number("rising feature", 0, r.width-1))
		}
	}
	var trees []tree
	for r.err == nil && len(trees) < count {
		r.tree = nil
		r.readSubtree(0)
		trees = append(trees, r.tree)
	}
	switch {
	case r.err != nil:
		return nil, r.err
	case len(r.rest) > 0:
		return nil, fmt.Errorf("%w: %d bytes follow the last tree", ErrDamaged, len(r.rest))
	case count%treesPerMember != 0:
		return nil, fmt.Errorf("%w: %d trees do not make members of %d", ErrDamaged, count, treesPerMember)
	}
	return newForest(r.width, treesPerMember, trees, newRisingSet(r.width, rising)), nil
}

// A fileReader keeps its first error, and reads zeros after it.
type fileReader struct {
	rest  []byte
	err   error
	width int
	nodes int
	tree  tree
}

func (r *fileReader) fail(problem string) {
	if r.err == nil {
		r.rest, r.err = nil, fmt.Errorf("%w: %s", ErrDamaged, problem)
	}
}

func (r *fileReader) number(name string, low, high int) int {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 || value < uint64(low) || value > uint64(high) {
		r.fail(fmt.Sprintf("a %s is missing or outside %d to %d", name, low, high))
		return 0
	}
	r.rest = r.rest[size:]
	return int(value)
}

func (r *fileReader) float() float32 {
	if len(r.rest) < 4 {
		r.fail("it ends inside a tree")
		return 0
	}
	value := math.Float32frombits(binary.LittleEndian.Uint32(r.rest))
	r.rest = r.rest[4:]
	if !isFinite(value) {
		r.fail("a node's value is not finite")
	}
	return value
}

// readSubtree appends a subtree to r.tree and returns its training rows.
func (r *fileReader) readSubtree(depth int) uint32 {
	if r.nodes++; r.nodes > maxNodes || depth > maxDepth {
		r.fail(fmt.Sprintf("it has more than %d nodes or %d levels", maxNodes, maxDepth))
		return 0
	}
	kind := r.number("feature", 0, 2*r.width)
	n := node{value: r.float()}
	at := len(r.tree)
	r.tree = append(r.tree, n)
	if kind == 0 {
		n.rows = uint32(r.number("row count", 0, math.MaxInt32))
	} else {
		if math.Signbit(float64(n.value)) {
			r.fail("a split's limit is negative")
		}
		n.side = side(kind - 1)
		n.rows = r.readSubtree(depth + 1)
		n.far = uint32(len(r.tree))
		n.rows += r.readSubtree(depth + 1)
	}
	r.tree[at] = n
	return n.rows
}
