package forest

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// A Loss is what boosting minimises.
type Loss uint8

const (
	// Squared aims at the mean.
	Squared Loss = iota
	// Absolute aims at the median, and ignores how far off an outlier is.
	Absolute
	// Huber is squared up to an error of [BoostOptions.HuberDelta] and absolute beyond.
	Huber
)

// BoostOptions add to [Options] what only boosting needs. A zero takes the default.
type BoostOptions struct {
	Options
	Loss Loss
	// LearningRate scales each tree's answer. The default is 0.1.
	LearningRate float64
	// HuberDelta is in the targets' unit. The default is 1.
	HuberDelta float64
	// L2 pulls a leaf towards 0, as if it held this much more weight with nothing to correct.
	L2 float64
	// Members is how many models are boosted apart, in parallel, and averaged.
	// They differ by their draws of rows and features. The default is 1.
	Members int
}

// Boost fits a regression by gradient boosting.
func Boost(ctx context.Context, data Dataset, options BoostOptions) (*Forest, error) {
	options.MaxDepth = cmp.Or(options.MaxDepth, 6)
	options.FeaturesPerSplit = cmp.Or(options.FeaturesPerSplit, data.Width)
	options.LearningRate = cmp.Or(options.LearningRate, 0.1)
	options.HuberDelta = cmp.Or(options.HuberDelta, 1)
	options.Members = cmp.Or(options.Members, 1)
	run, err := newTraining(ctx, &data, options.Options)
	if err != nil {
		return nil, err
	}
	treesPerMember := 1 + run.Trees // the first is a single leaf: the starting guess
	if err := cmp.Or(
		checkRange("Rising's length", len(options.Rising), 0, 0),
		checkRange("Loss", options.Loss, Squared, Huber),
		checkRange("LearningRate", options.LearningRate, 0, 1),
		checkRange("HuberDelta", options.HuberDelta, 0, maxMagnitude),
		checkRange("L2", options.L2, 0, maxMagnitude),
		checkRange("Members", options.Members, 1, MaxTrees/treesPerMember),
	); err != nil {
		return nil, err
	}
	run.growth.shrink = options.L2

	members := make([][]tree, options.Members)
	err = inParallel(ctx, len(members), run.Workers, func() func(int) {
		b := &booster{options: &options, run: run, grower: newGrower(run.m, run.growth), residuals: make([]float64, len(run.m.samples))}
		return func(i int) { members[i] = b.boost(ctx, i) }
	})
	if err != nil {
		return nil, err
	}
	return finish(data.Width, treesPerMember, slices.Concat(members...), nil)
}

// A booster builds one member after another.
type booster struct {
	options   *BoostOptions
	run       *training
	grower    *grower
	residuals []float64 // for each row, what the trees so far have left unexplained
	samples   []sample
	sorted    []sample
}

func (b *booster) boost(ctx context.Context, member int) []tree {
	all, g := b.run.m.samples, b.grower
	for row, s := range all {
		b.residuals[row] = float64(s.target)
	}
	guess := float32(b.bestConstant(all))
	for row := range b.residuals {
		b.residuals[row] -= float64(guess)
	}
	trees := []tree{{{value: guess, rows: uint32(len(all))}}}

	g.random = b.run.randomFor(member)
	g.answer = func(leaf []sample, total tally) float64 {
		return b.options.LearningRate * b.bestConstant(leaf) * total.weight / (total.weight + b.options.L2)
	}
	for round := 0; round < b.run.Trees && ctx.Err() == nil; round++ {
		trees = append(trees, g.grow(b.draw()))
		for row := range b.residuals {
			b.residuals[row] -= float64(g.predict(uint32(row)))
		}
		b.run.report(b.run.Trees * b.options.Members)
	}
	return trees
}

// draw picks this round's rows, each with the loss's slope as its target.
func (b *booster) draw() []sample {
	all, wanted := b.run.m.samples, b.run.rowsPerTree()
	b.samples = b.samples[:0]
	for row, s := range all {
		if b.grower.random.IntN(len(all)-row) < wanted-len(b.samples) {
			s.target = float32(b.slope(b.residuals[row]))
			b.samples = append(b.samples, s)
		}
	}
	return b.samples
}

func (b *booster) slope(residual float64) float64 {
	switch b.options.Loss {
	case Absolute:
		return float64(cmp.Compare(residual, 0))
	case Huber:
		return math.Copysign(min(math.Abs(residual), b.options.HuberDelta), residual)
	default:
		return residual
	}
}

// bestConstant returns the one value that best fits the samples' residuals.
// For Huber it takes one step from the median, which comes close enough.
func (b *booster) bestConstant(samples []sample) float64 {
	var center float64
	if b.options.Loss != Squared {
		center = b.median(samples)
	}
	if b.options.Loss == Absolute {
		return center
	}
	var sum, weight float64
	for _, s := range samples {
		// The conversion forbids a fused multiply-add, whose result differs between processors.
		sum += float64(float64(s.weight) * b.slope(b.residuals[s.row]-center))
		weight += float64(s.weight)
	}
	return center + sum/weight
}

// median returns the weighted median of the samples' residuals.
func (b *booster) median(samples []sample) float64 {
	b.sorted = b.sorted[:0]
	var half float64
	for _, s := range samples {
		s.target = float32(b.residuals[s.row])
		b.sorted = append(b.sorted, s)
		half += float64(s.weight) / 2
	}
	slices.SortFunc(b.sorted, func(x, y sample) int { return cmp.Compare(x.target, y.target) })
	last := len(b.sorted) - 1
	for i, s := range b.sorted[:last] {
		if half -= float64(s.weight); half == 0 {
			return (float64(s.target) + float64(b.sorted[i+1].target)) / 2
		} else if half < 0 {
			return float64(s.target)
		}
	}
	return float64(b.sorted[last].target)
}
