package sqltext

import "slices"

// Grown makes room in a list that is full when done parts of a text's total have
// been read. Going by the rate so far, a large text gets its memory in a few
// steps, where append's own would allocate five times as much.
func Grown[T any](list []T, done, total int) []T {
	// A text may start densely and end in one long string, so a step is at most so many times.
	const stride, least = 16, 16
	size := len(list)
	expected := min(int(float64(size)*float64(total)/float64(max(done, 1))), MaxTokens)
	if expected > stride*size {
		expected = min(stride*size, max(expected/stride, 2*size))
	}
	return slices.Grow(list, max(expected-size, 0)+expected/16+least)
}

// push appends to a list that grows as a text is read: see [Grown].
func push[T any](list []T, item T, done, total int) []T {
	if len(list) == cap(list) {
		list = Grown(list, done, total)
	}
	return append(list, item)
}
