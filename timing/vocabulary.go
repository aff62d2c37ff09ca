package timing

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Vocabulary gives features their columns. A term's value is its inverse document frequency.
type Vocabulary []Feature

// NewVocabulary keeps the most common features of those that list gives for each sample.
func NewVocabulary(samples []*Sample, size int, list func(*Sample) []Feature) Vocabulary {
	counts := map[key]int{}
	for _, s := range samples {
		for _, feature := range list(s) {
			counts[feature.Key]++
		}
	}
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b key) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	keys = keys[:min(len(keys), size)]
	slices.Sort(keys)
	v := make(Vocabulary, len(keys))
	for i, k := range keys {
		v[i] = Feature{k, float32(1 + math.Log(float64(1+len(samples))/float64(1+counts[k])))}
	}
	return v
}

// appendAmounts appends one column for each of the vocabulary's features.
func (v Vocabulary) appendAmounts(x []float32, features []Feature) []float32 {
	start := len(x)
	x = append(x, make([]float32, len(v))...)
	for _, feature := range features {
		if i, found := slices.BinarySearchFunc(v, feature.Key, func(f Feature, k key) int { return cmp.Compare(f.Key, k) }); found {
			x[start+i] = feature.Value
		}
	}
	return x
}

// AppendTFIDF appends the terms' TF-IDF vector, of length 1.
func (v Vocabulary) AppendTFIDF(x []float32, terms []Feature) []float32 {
	x = v.appendAmounts(x, terms)
	vector, squares := x[len(x)-len(v):], 0.0
	for i := range vector {
		vector[i] *= v[i].Value
		squares += float64(vector[i]) * float64(vector[i])
	}
	for i := range vector {
		vector[i] /= float32(max(math.Sqrt(squares), 1))
	}
	return x
}
