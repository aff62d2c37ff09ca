package forest

import "math"

// Plain is the textbook form of a forest, which tests and benchmarks hold the compiled one to.
type Plain struct {
	trees   [][]plainNode
	members float64
	rising  risingSet
}

type plainNode struct {
	feature     int32 // negative in a leaf
	value       float32
	left, right int32 // left if x[feature] <= value
}

// Plain returns the same trees, uncompiled.
func (f *Forest) Plain() Plain {
	plain := Plain{members: f.members(), rising: f.rising}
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
		sum += float64(p.highest(nodes, &nodes[0], x))
	}
	return sum / p.members
}

func (p Plain) highest(nodes []plainNode, n *plainNode, x []float32) float32 {
	for n.feature >= 0 {
		switch {
		case x[n.feature] <= n.value:
			n = &nodes[n.left]
		case p.rising != nil && p.rising[n.feature]:
			return max(p.highest(nodes, &nodes[n.left], x), p.highest(nodes, &nodes[n.right], x))
		default:
			n = &nodes[n.right]
		}
	}
	return n.value
}
