// Package benchmarks times inspection against its peers. It is a module of its
// own, so that they stay out of the product's go.mod.
package benchmarks
