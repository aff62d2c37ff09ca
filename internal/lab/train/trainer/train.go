package trainer

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/forest"
)

// Options say how to train.
type Options struct {
	Sorts detector.Sorts
	Seed  uint64
	// Progress is called as trees are grown.
	Progress func(done, total int)
}

// Trained is a model, with the figures of its twin on the fifth of the samples that the twin did not see.
type Trained struct {
	Model *detector.Model
	// HeldOut is nil if there were too few samples to hold any out.
	HeldOut *Metrics
}

// fewestToHoldOut is how many samples of each label both sides of a split need.
const fewestToHoldOut = 20

var errOneLabel = errors.New("training needs both honest statements (label 0) and attacks (label 1): add the missing kind, or leave out --only-data")

// uncalibrated leaves a forest's vote as it is.
var uncalibrated = detector.Calibration{Slope: 1}

// Train grows a forest on four fifths of the samples, calibrates its votes on
// the rest, then grows the model's own forest on all of them.
func Train(ctx context.Context, samples []Sample, options Options) (Trained, error) {
	if attacks := countAttacks(samples); attacks == 0 || attacks == len(samples) {
		return Trained{}, errOneLabel
	}
	var trained Trained
	calibration := uncalibrated
	kept, heldOut := Split(samples, options.Seed, Family)
	if holdsBoth(kept, fewestToHoldOut) && holdsBoth(heldOut, fewestToHoldOut) {
		twin, err := grow(ctx, kept, options, uncalibrated, 0)
		if err != nil {
			return Trained{}, err
		}
		outcomes := Score(twin, heldOut)
		calibration = calibrate(outcomes)
		for i := range outcomes {
			outcomes[i].Score = calibration.Apply(outcomes[i].Score)
		}
		trained.HeldOut = new(Evaluate(outcomes, detector.SuspiciousThreshold))
	}
	var err error
	trained.Model, err = grow(ctx, samples, options, calibration, 1)
	return trained, err
}

func countAttacks(samples []Sample) (attacks int) {
	for _, sample := range samples {
		if sample.Attack {
			attacks++
		}
	}
	return attacks
}

func holdsBoth(samples []Sample, fewest int) bool {
	attacks := countAttacks(samples)
	return min(attacks, len(samples)-attacks) >= fewest
}

// grow trains one of the two forests, the first being round 0.
func grow(ctx context.Context, samples []Sample, options Options, calibration detector.Calibration, round int) (*detector.Model, error) {
	data, features, err := dataset(samples, options.Sorts)
	if err != nil {
		return nil, err
	}
	shape := forest.Options{Trees: 100, Seed: options.Seed}
	if generated := slices.ContainsFunc(samples, func(s Sample) bool { return s.Generated }); options.Sorts.Findings && (generated || !options.Sorts.Form) {
		// Findings are few and each means something, so few trees with large leaves do.
		shape.Trees, shape.MinLeaf, shape.FeaturesPerSplit = 24, 4, len(features)/2
	}
	for column, f := range features {
		if f < detector.Findings {
			shape.Rising = append(shape.Rising, column)
		}
	}
	if options.Progress != nil {
		shape.Progress = func(done, total int) { options.Progress(round*total+done, 2*total) }
	}
	trees, err := forest.Train(ctx, data, shape)
	if err != nil {
		return nil, err
	}
	return detector.New(trees, features, calibration)
}

// dataset extracts the samples' features. Its columns are those that occur.
func dataset(samples []Sample, sorts detector.Sorts) (forest.Dataset, []detector.Feature, error) {
	var data forest.Dataset
	var occurs detector.Set
	examples, err := extract(samples, sorts)
	if err != nil {
		return data, nil, err
	}
	if sorts.Form {
		keepUsersForm(examples)
	}
	for _, example := range slices.Concat(examples, stripped(examples), joined(examples)) {
		row := make([]forest.Cell, len(example.features))
		for i, f := range example.features {
			occurs.Add(f)
			row[i] = forest.Cell{Feature: int32(f), Value: 1}
		}
		data.Sparse = append(data.Sparse, row)
		data.Y, data.Weights = append(data.Y, float32(target(example.attack))), append(data.Weights, float32(example.weight))
	}
	features := slices.Collect(occurs.All())
	if len(features) == 0 {
		return data, nil, errors.New("no statement has any of the features: check the data, or choose other --features")
	}
	for _, row := range data.Sparse {
		for i := range row {
			column, _ := slices.BinarySearch(features, detector.Feature(row[i].Feature))
			row[i].Feature = int32(column)
		}
	}
	data.Width = len(features)
	return data, features, nil
}

func target(attack bool) float64 {
	if attack {
		return 1
	}
	return 0
}

// calibrate fits Platt's sigmoid to held-out votes by Newton's method, with a
// light pull towards leaving them as they are.
func calibrate(outcomes []Outcome) detector.Calibration {
	const steps, pull, longestStep = 100, 1.0, 0.25
	c := uncalibrated
	for range steps {
		gradSlope, gradOffset := pull*(c.Slope-1), pull*c.Offset
		slopeSlope, slopeOffset, offsetOffset := pull, 0.0, pull
		for _, outcome := range outcomes {
			x, p := detector.LogOdds(outcome.Score), c.Apply(outcome.Score)
			miss, curve := p-target(outcome.Attack), p*(1-p)
			gradSlope, gradOffset = gradSlope+miss*x, gradOffset+miss
			slopeSlope, slopeOffset, offsetOffset = slopeSlope+curve*x*x, slopeOffset+curve*x, offsetOffset+curve
		}
		determinant := slopeSlope*offsetOffset - slopeOffset*slopeOffset
		slope, offset := (offsetOffset*gradSlope-slopeOffset*gradOffset)/determinant, (slopeSlope*gradOffset-slopeOffset*gradSlope)/determinant
		damping := min(1, longestStep/math.Hypot(slope, offset))
		c.Slope, c.Offset = c.Slope-damping*slope, c.Offset-damping*offset
	}
	// Rounding keeps the last bits of a sum, which differ between processors, out of the file.
	const places, flattest = 1000, 0.05
	return detector.Calibration{Slope: max(math.Round(c.Slope*places)/places, flattest), Offset: math.Round(c.Offset*places) / places}
}

// WithUserData joins a user's samples to generated ones. The user's weigh at
// least a fifth as much in all, however few they are. Generated attacks that no
// finding gives away are dropped: the forest could tell them only by the
// generator's own habits, and would then take those for attacks.
func WithUserData(generated, user []Sample) []Sample {
	var scorer Scorer
	joined := slices.DeleteFunc(slices.Clone(generated), func(sample Sample) bool {
		return sample.Attack && scorer.Score(detector.Shipped(), sample).Score < detector.BlockThreshold
	})
	weight := float64(len(joined)) / 5 / float64(len(user))
	for _, sample := range user {
		// Copies, unlike one heavy row, are in nearly every tree's draw.
		const mostCopies = 8
		copies := min(max(int(weight), 1), mostCopies)
		sample.Weight = weight / float64(copies)
		joined = append(joined, slices.Repeat([]Sample{sample}, copies)...)
	}
	return joined
}
