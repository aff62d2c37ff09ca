package main

import (
	"slices"
	"time"
)

const fewestRounds = 3

// A contender does its work once, and returns how long that took.
type contender func() (time.Duration, error)

func timed(work func()) contender {
	return func() (time.Duration, error) {
		start := time.Now()
		work()
		return time.Since(start), nil
	}
}

// times holds one contender's seconds in each round.
type times []float64

// takeTurns runs the contenders one after another, in rounds, for at least the given time.
func takeTurns(duration time.Duration, contenders ...contender) ([]times, error) {
	all := make([]times, len(contenders))
	for start := time.Now(); len(all[0]) < fewestRounds || time.Since(start) < duration; {
		for i, work := range contenders {
			took, err := work()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], took.Seconds())
		}
	}
	return all, nil
}

func (t times) median() float64 {
	sorted := slices.Sorted(slices.Values(t))
	return (sorted[len(t)/2] + sorted[(len(t)-1)/2]) / 2
}

// over is the median of the rounds' ratios, which a busy machine disturbs less than either time.
func (t times) over(other times) float64 {
	ratios := make(times, len(t))
	for i := range t {
		ratios[i] = t[i] / other[i]
	}
	return ratios.median()
}
