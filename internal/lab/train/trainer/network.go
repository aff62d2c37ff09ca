package trainer

import (
	"context"
	_ "embed" // for the lookalikes
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/neuraltrain"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/neural"
)

// NetworkOptions say how to train a neural network.
type NetworkOptions struct {
	Seed     uint64
	Progress func(done, total int)
}

// TrainNetwork trains a twin on four fifths of the samples, until its loss on
// the rest stops falling. That is the fifth that [Train] holds out. It then
// trains the model's own network on all of them, for as many rounds.
func TrainNetwork(ctx context.Context, samples []Sample, options NetworkOptions) (Trained, error) {
	if !holdsBoth(samples, 1) {
		return Trained{}, errOneLabel
	}
	generated := slices.ContainsFunc(samples, func(s Sample) bool { return s.Generated })
	if generated {
		samples = append(withInlined(samples, options.Seed), lookalikes()...)
	}
	kept, heldOut := Split(samples, options.Seed, Family)
	cues := newCueCounts()
	examples, err := sequences(kept, cues)
	if err != nil {
		return Trained{}, err
	}
	checks, err := sequences(heldOut, cues)
	if err != nil {
		return Trained{}, err
	}
	var trained Trained
	var curve []neural.Round
	recipe := networkRecipe(len(examples)+len(checks), generated, options)
	if holdsBoth(kept, fewestToHoldOut) && holdsBoth(heldOut, fewestToHoldOut) {
		recipe.Progress = options.progress(0, 2)
		weights, twinCurve, err := neuraltrain.Train(ctx, examples, checks, recipe)
		if err != nil {
			return Trained{}, err
		}
		twin, err := detector.NewNetwork(weights, nil, nil)
		if err != nil {
			return Trained{}, err
		}
		trained.HeldOut = new(Evaluate(Score(twin, atMost(withoutGeneratedRepeats(heldOut), 10_000)), detector.SuspiciousThreshold))
		curve, recipe.Rounds, recipe.Progress = twinCurve, len(twinCurve), options.progress(1, 2)
	}
	weights, ownCurve, err := neuraltrain.Train(ctx, append(examples, checks...), nil, recipe)
	if err != nil {
		return Trained{}, err
	}
	if curve == nil {
		curve = ownCurve
	}
	trained.Model, err = detector.NewNetwork(weights, cues.telling(), curve)
	return trained, err
}

// progress reports one of so many equal stages.
func (o NetworkOptions) progress(stage, stages int) func(done, total int) {
	return func(done, total int) {
		const steps = 100
		if o.Progress != nil {
			o.Progress(stage*steps+done*steps/total, stages*steps)
		}
	}
}

// withoutGeneratedRepeats keeps one generated sample of each [Family]. The generator
// writes some idioms a thousand times, and a twin that was denied one of them
// would otherwise show a thousand false alarms.
func withoutGeneratedRepeats(samples []Sample) (kept []Sample) {
	seen := map[string]bool{}
	for _, sample := range samples {
		if family := Family(sample.SQL); !sample.Generated || !seen[family] {
			seen[family], kept = true, append(kept, sample)
		}
	}
	return kept
}

// atMost returns evenly spaced samples.
func atMost(samples []Sample, most int) (spaced []Sample) {
	for chunk := range slices.Chunk(samples, len(samples)/most+1) {
		spaced = append(spaced, chunk[0])
	}
	return spaced
}

func networkRecipe(examples int, generated bool, options NetworkOptions) neuraltrain.Options {
	const fewestDraws, mostDraws = 512, 16_000
	recipe := neuraltrain.Options{
		Shape: detector.NetworkInputs(), Seed: options.Seed, Progress: options.progress(0, 1),
		Rounds: 10, RoundSize: min(max(2*examples, fewestDraws), mostDraws), Patience: 4,
		NegativeWeight: 1, FeatureDropout: 0.5, SymbolDropout: 0.01,
	}
	recipe.Shape.Embedding, recipe.Shape.Filters, recipe.Shape.State, recipe.Shape.Hidden = 16, 32, 24, 16
	if generated {
		// A false alarm breaks an application, and a miss has the forest before it.
		recipe.NegativeWeight = 4
	}
	return recipe
}

//go:embed lookalikes.sql
var lookalikeScript string

func lookalikes() (samples []Sample) {
	for line := range strings.Lines(lookalikeScript) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			const weight = 20
			samples = append(samples, Sample{SQL: line, Source: "lookalikes", Weight: weight})
		}
	}
	return samples
}

// withInlined adds each recorded statement with values for its parameters, as it
// hosts attacks. Otherwise a literal in such a statement would look like an attack.
func withInlined(samples []Sample, seed uint64) []Sample {
	generator, all := sqlgen.New(seed), slices.Clone(samples)
	for _, sample := range samples {
		if inlined := sample; !sample.Generated && !sample.Attack {
			if inlined.SQL = generator.Inline(sample.SQL); inlined.SQL != sample.SQL {
				all = append(all, inlined)
			}
		}
	}
	return all
}

// sequences returns one example for each distinct reading and label, and counts their cues.
func sequences(samples []Sample, cues *cueCounts) ([]neuraltrain.Example, error) {
	var scorer Scorer
	var examples []neuraltrain.Example
	var key []byte
	seen := map[string]int{}
	for _, sample := range samples {
		text, err := scorer.lex(sample)
		if err != nil {
			return nil, err
		}
		evidence, reading := scorer.scratch.Read(text)
		if sample.Source == string(sqlgen.Truncation) && sample.Generated && !reading.Cut() {
			continue // without its comment it is an honest statement
		}
		key = append(key[:0], byte(target(sample.Attack)))
		for _, token := range reading.Tokens {
			key = binary.BigEndian.AppendUint16(append(key, byte(token.Place)), token.Symbol)
		}
		at, known := seen[string(key)]
		if !known {
			at, seen[string(key)] = len(examples), len(examples)
			examples = append(examples, sequenceOf(&evidence.Set, reading, sample.Attack))
			cues.add(reading, sample)
		}
		weight := max(sample.Weight, 1)
		if !sample.Generated {
			// Real statements are few beside generated ones, and say more about the world.
			const realWeight = 30
			weight *= realWeight
		}
		examples[at].Weight += weight
	}
	for i := range examples {
		// A common reading should count for more, but not crowd out the rest.
		examples[i].Weight = math.Sqrt(examples[i].Weight)
	}
	return examples, nil
}

func sequenceOf(found *detector.Set, reading *detector.Reading, attack bool) neuraltrain.Example {
	example, tokens := neuraltrain.Example{Positive: attack}, slices.Clone(reading.Tokens)
	for from, to := range reading.Windows() {
		window := neuraltrain.Window{Tokens: tokens[from:to]}
		for feature, value := range detector.WindowFeatures(found, window.Tokens) {
			window.Features = append(window.Features, neuraltrain.Cell{Feature: feature, Value: value})
		}
		example.Windows = append(example.Windows, window)
	}
	return example
}

// WithUserDataForNetwork joins a user's samples to generated ones, and weighs
// them up however few they are. Unlike [WithUserData], it keeps the attacks
// that the forest misses: they are what a network is for.
func WithUserDataForNetwork(generated, user []Sample) []Sample {
	joined := slices.Concat(generated, user)
	for i := len(generated); i < len(joined); i++ {
		joined[i].Weight = float64(len(generated)) / float64(len(user))
	}
	return joined
}
