package timing

import (
	"cmp"
	"math"
	"slices"
)

// vote is what one earlier run says about the next.
type vote struct{ logMS, weight float64 }

// recency is the weight of a run against the one after it. Among five equal
// runs it forgets a lock wait at once, and follows a lasting change after two or three.
const recency = 0.9

// tally returns the weighted median, smoothed by the votes that are close to it.
func tally(votes []vote) Prediction {
	if len(votes) == 0 {
		return Prediction{}
	}
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.logMS, b.logMS) })
	var total float64
	for _, v := range votes {
		total += v.weight
	}
	at := func(share float64) float64 {
		left := share * total
		for _, v := range votes {
			if left -= v.weight; left <= 0 {
				return v.logMS
			}
		}
		return votes[len(votes)-1].logMS
	}
	// A second run of the same query is seldom closer to the first than this.
	const noise = 0.22
	median, sum, weight := at(0.5), 0.0, 0.0
	for _, v := range votes {
		if math.Abs(v.logMS-median) < 1.5*noise {
			sum, weight = sum+v.weight*v.logMS, weight+v.weight
		}
	}
	middle := sum / weight
	return Prediction{
		Time: duration(math.Exp(middle)), Source: FromHistory,
		Low: duration(math.Exp(min(at(0.1), middle-noise))), High: duration(math.Exp(max(at(0.9), middle+noise))),
	}
}

func logOf(ms float32) float64 { return math.Log(max(float64(ms), shortestMS)) }

// lately asks the last five runs that count. The caller holds r.mu, as below.
func (r *Record) lately(counts func(*run) bool) Prediction {
	votes, weight := make([]vote, 0, 5), 1.0
	for age := 0; age < r.kept() && len(votes) < cap(votes); age++ {
		if earlier := r.run(age); counts(earlier) {
			votes, weight = append(votes, vote{logOf(earlier.MS), weight}), weight*recency
		}
	}
	return tally(votes)
}

// reach is the gap, a factor of three, within which work or values are much the same.
const reach = 1.1

func sizeGap(earlier, next Values) float64 {
	if earlier.Hash == 0 || next.Hash == 0 {
		return 1
	}
	return min(math.Abs(float64(earlier.Size-next.Size)), 6)
}

// closeness is the weight of a run whose plan and values are so far from the next one's.
func closeness(workGap float64, earlier, next Values, age int) float64 {
	distance := 0.15 + math.Abs(workGap) + 0.1*sizeGap(earlier, next)
	return math.Pow(recency, float64(age)/2) / (distance * distance)
}

// byValues predicts without a plan, by the runs whose numbers were of the same size.
// One or two runs say nothing about numbers of quite another size.
func (r *Record) byValues(next Values) Prediction {
	votes := make([]vote, 0, keptRuns)
	for age := range r.kept() {
		earlier := r.run(age)
		if r.kept() >= settlingRuns || sizeGap(earlier.values, next) < reach {
			votes = append(votes, vote{logOf(earlier.MS), closeness(0, earlier.values, next, 4*age)})
		}
	}
	return tally(votes)
}

// byPlan scales the runs that had much the same plan as the next, if there are any.
func (r *Record) byPlan(next *run) (p Prediction, cutShort bool) {
	votes, growth, cutShort := make([]vote, 0, keptRuns), r.growth(next.Outline), true
	for age := range r.kept() {
		earlier := r.run(age)
		if gap := logOf(next.Work) - logOf(earlier.Work); earlier.Work > 0 && earlier.Outline == next.Outline && math.Abs(gap) < reach {
			votes = append(votes, vote{logOf(earlier.MS) + growth*gap, closeness(gap, earlier.values, next.values, age)})
			cutShort = cutShort && earlier.CutShort
		}
	}
	return tally(votes), cutShort
}

// growth is the power of the work to which the time of one outline is
// proportional: the median slope between pairs of runs.
func (r *Record) growth(outline key) float64 {
	slopes := append(make([]float64, 0, keptRuns*keptRuns/2), 1, 1)
	var logMS, logWork []float64
	for age := range r.kept() {
		if a := r.run(age); a.Work > 0 && a.Outline == outline && !a.CutShort {
			ms, work := logOf(a.MS), logOf(a.Work)
			for i := range logMS {
				if gap := work - logWork[i]; math.Abs(gap) > 0.2 {
					slopes = append(slopes, (ms-logMS[i])/gap)
				}
			}
			logMS, logWork = append(logMS, ms), append(logWork, work)
		}
	}
	return min(max(Quantile(slopes, 0.5), 0), 3)
}
