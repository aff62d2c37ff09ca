package main

import (
	"os"
	"testing"
)

func TestATimingModelOfTheFirstReleasePredictsAsItDid(t *testing.T) {
	const v1 = "../../testdata/v1/"
	want, err := os.ReadFile(v1 + "timing-predicted.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := runTiming(t, "predict", "--json", "--model", v1+"timing.model", v1+"timing-plans.jsonl"); err != nil || got != string(want) {
		t.Errorf("%v\n got %s\nwant %s", err, got, want)
	}
}
