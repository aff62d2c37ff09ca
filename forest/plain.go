package forest

import "math"

// Plain is the textbook form of a forest, which tests and benchmarks hold the compiled one to.
type Plain struct {
	trees   [][]plainNode
	members float64
}

type plainNode struct {
	feature     int32 // negative in a leaf
	value       float32
	left, right int32 // left if x[feature] <= value
}

// Plain returns the same trees, uncompiled.
func (f *Forest) Plain() Plain {
	plain := Plain{members: f.members()}
	for _, t := range f.trees {
		nodes := make([]plainNode, len(t))
		for i, n := range t {
			near, far, feature := int32(i+1), int32(n.far), int32(n.side/2)
			switch {
			case n.isLeaf():
				nodes[i] = plainNode{feature: -1, value: n.value}
			case n.side%2 == 0:
				nodes[i] = plainNode{feature, n.value, near, far}
			default:
				nodes[i] = plainNode{feature, math.Nextafter32(-n.value, float32(math.Inf(-1))), far, near}
			}
		}
		plain.trees = append(plain.trees, nodes)
	}
	return plain
}

// Score walks each tree in turn, and equals [Forest.Score].
func (p Plain) Score(x []float32) float64 {
	var sum float64
	for _, nodes := range p.trees {
		n := &nodes[0]
		for n.feature >= 0 {
			if x[n.feature] <= n.value {
				n = &nodes[n.left]
			} else {
				n = &nodes[n.right]
			}
		}
		sum += float64(n.value)
	}
	return sum / p.members
}
