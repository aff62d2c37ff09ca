package timing

import (
	"maps"
	"math"
)

// rates price a plan's work: a statement's time is the sum of each amount times
// its rate, and a rate's logarithm is the sum of what its keys hold here. A sum
// keeps growing with the work, so it reaches far beyond the statements that it
// was fitted to, which trees cannot.
type rates map[key]float32

func guessedRates() rates {
	guesses := rates{}
	for unit, ms := range units {
		guesses[keyOf(unit)] = float32(math.Log(ms))
	}
	return guesses
}

// logMS returns the logarithm of the time for a sample's work.
func (r rates) logMS(s *Sample) float64 {
	sum := shortestMS
	for _, w := range s.Work {
		sum += float64(w.Amount) * math.Exp(float64(r[w.Keys[0]]+r[w.Keys[1]]+r[w.Keys[2]]))
	}
	return math.Log(sum)
}

const rateRounds = 200

// fitRates minimises a robust error in the logarithm of time, by Adam, while
// pulling each rate towards its prior. depth is how many of a work's keys may move.
func fitRates(samples []*Sample, prior rates, depth int, step func()) rates {
	const (
		// pull is the weight of the prior, in samples.
		pull = 0.15
		// An error beyond this many logarithms counts for no more.
		knee = 0.05
	)
	type term struct {
		rate   int
		amount float64
	}
	var (
		keys      []key
		keyPlace  = map[key]int{}
		ratePlace = map[[3]key]int{}
		rateKeys  [][]int
		fixed     []float64
		terms     = make([][]term, len(samples))
	)
	for i, s := range samples {
		for _, w := range s.Work {
			if _, seen := ratePlace[w.Keys]; !seen {
				var places []int
				for _, k := range w.Keys[:depth] {
					if _, seen := keyPlace[k]; !seen {
						keyPlace[k], keys = len(keys), append(keys, k)
					}
					places = append(places, keyPlace[k])
				}
				ratePlace[w.Keys], rateKeys = len(rateKeys), append(rateKeys, places)
				fixed = append(fixed, float64(prior[w.Keys[0]]+prior[w.Keys[1]]+prior[w.Keys[2]]))
			}
			terms[i] = append(terms[i], term{ratePlace[w.Keys], float64(w.Amount)})
		}
	}

	// The last shift is the machine's speed, which is part of every rate.
	speed := len(keys)
	shift, slope, mean, square := make([]float64, speed+1), make([]float64, speed+1), make([]float64, speed+1), make([]float64, speed+1)
	rate, rateSlope := make([]float64, len(rateKeys)), make([]float64, len(rateKeys))
	for round := range rateRounds {
		for i, places := range rateKeys {
			sum := fixed[i] + shift[speed]
			for _, place := range places {
				sum += shift[place]
			}
			rate[i], rateSlope[i] = math.Exp(sum), 0
		}
		for i, s := range samples {
			sum := shortestMS
			for _, t := range terms[i] {
				sum += t.amount * rate[t.rate]
			}
			miss := math.Log(sum) - s.logMS()
			push := miss / math.Hypot(miss, knee) / sum
			for _, t := range terms[i] {
				rateSlope[t.rate] += push * t.amount
			}
		}
		for i := range slope {
			slope[i] = pull * shift[i]
		}
		for i, places := range rateKeys {
			slope[speed] += rateSlope[i] * rate[i]
			for _, place := range places {
				slope[place] += rateSlope[i] * rate[i]
			}
		}
		pace := 0.12 * (1 - float64(round)/rateRounds)
		for i, g := range slope {
			mean[i], square[i] = 0.8*mean[i]+0.2*g, 0.95*square[i]+0.05*g*g
			shift[i] -= pace * mean[i] / (math.Sqrt(square[i]) + 1e-3)
		}
		step()
	}

	fitted := maps.Clone(prior)
	for i, k := range keys {
		fitted[k] += float32(shift[i])
	}
	for unit := range units {
		fitted[keyOf(unit)] += float32(shift[speed])
	}
	return fitted
}
