// Package propertytest runs property tests on the same cases every time, so
// that a failure comes from a change and not from chance. `make explore` tries new cases.
package propertytest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is [rapid.Check] with a fixed seed, unless RAPID_SEED or -rapid.seed gives one.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property) //nolint:forbidigo // the one call
}

// Rapid has read its variables by now, and the command line is parsed later.
func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			panic(err)
		}
	}
}
