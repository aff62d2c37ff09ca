package forest

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// ladders settle all of a forest's splits at once, at a cost only for the
// features that are not zero.
//
// The limits on a feature cut its range into steps, which are numbered across the
// forest. A split is known by the step next to its limit, on the side away from
// zero: it goes far for a value in that step or further out.
type ladders struct {
	features []ladder
	// floors holds, for each step, the [orderOf] the value that it is above.
	floors []int32
}

// A ladder is one feature's steps, and the one among them that holds zero.
type ladder struct{ first, zero, end uint32 }

// orderOf turns a float's raw bits into an integer that orders as the float does.
func orderOf(raw uint32) int32 { return int32(raw ^ uint32(int32(raw)>>31)>>1) }

// floorOf returns the floor at a split's limit.
func floorOf(n node) int32 {
	if n.side.negated() {
		return orderOf(math.Float32bits(-n.value)) - 1
	}
	return orderOf(math.Float32bits(n.value))
}

func newLadders(width int, trees []tree) (p ladders) {
	floors := make([][]int32, width)
	for _, t := range trees {
		for _, n := range t {
			if !n.isLeaf() {
				floors[n.side.feature()] = append(floors[n.side.feature()], floorOf(n))
			}
		}
	}
	p.floors = []int32{math.MinInt32}
	for _, own := range floors {
		if own == nil {
			p.features = append(p.features, ladder{end: 1}) // all unused features share the first step
			continue
		}
		slices.Sort(own)
		first := uint32(len(p.floors))
		p.floors = append(append(p.floors, math.MinInt32), slices.Compact(own)...)
		p.features = append(p.features, ladder{first, first + stepFor(p.floors[first:], 0), uint32(len(p.floors))})
	}
	return p
}

// stepOf returns the step that a split is known by.
func (p *ladders) stepOf(n node) uint32 {
	f, value := p.features[n.side.feature()], floorOf(n)
	if !n.side.negated() {
		value++
	}
	return f.first + stepFor(p.floors[f.first:f.end], value)
}

// stepFor returns the last step whose floor the value is above, or else the first.
// Like the rest of scoring, it counts where it could branch, since which way a
// split goes is unpredictable.
func stepFor(floors []int32, value int32) uint32 {
	var at uint
	for n := uint(len(floors)); n > 1; n -= n / 2 {
		at += n / 2 & uint((int64(floors[at+n/2])-int64(value))>>63)
	}
	return uint32(at)
}

// findSteps fills in s.nonZero and s.steps for a row.
func (p *ladders) findSteps(x []float32, s *scratch) {
	// math.Float32bits would take each value through a floating-point register.
	values := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(x))), len(x))
	nonZero, steps := appendNonZero(s.nonZero[:0], values), s.steps[:0]
	for _, feature := range nonZero {
		f := &p.features[feature]
		steps = append(steps, f.first+stepFor(p.floors[f.first:f.end], orderOf(values[feature])))
	}
	s.nonZero, s.steps = nonZero, steps
}

// markFar fills in s.far from the steps.
func (p *ladders) markFar(s *scratch) {
	s.far = slices.Grow(s.far[:0], len(p.floors))[:len(p.floors)]
	clear(s.far)
	for i, feature := range s.nonZero {
		// The step that holds zero is no split's, so it may be marked too.
		step, zero := s.steps[i], p.features[feature].zero
		for run := s.far[min(step, zero) : max(step, zero)+1]; len(run) > 0; {
			run = run[copy(run, ones[:]):]
		}
	}
}

var ones = [256]uint8(slices.Repeat([]uint8{1}, 256))

// appendNonZero appends the places of the values that are not zero.
func appendNonZero(places, values []uint32) []uint32 {
	const group = 8
	for at := 0; at < len(values); at += group {
		v := values[at:min(at+group, len(values))]
		if len(v) == group && v[0]|v[1]|v[2]|v[3]|v[4]|v[5]|v[6]|v[7] == 0 {
			continue
		}
		var found uint
		for _, value := range slices.Backward(v) {
			found = 2*found + oneIf(value != 0)
		}
		for ; found != 0; found &= found - 1 {
			places = append(places, uint32(at+bits.TrailingZeros(found)))
		}
	}
	return places
}

// oneIf compiles to a flag instruction, not a branch.
func oneIf(condition bool) uint {
	if condition {
		return 1
	}
	return 0
}
