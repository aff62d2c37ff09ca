// Package profiletrain trains the profile's forest on generated streams. The entry point is [Train].
package profiletrain

import (
	"context"
	"net/netip"
	"time"

	"github.com/pgmoat/pgmoat/forest"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/profile"
)

const (
	trialsPerStream = 12
	// honestWeight makes a change that either side might write a matter for the log, not for a block.
	honestWeight = 2
)

// Train plays each stream to a profile of its own, and learns from the breakouts that the profile finds.
func Train(ctx context.Context, seed uint64, streams int) (*forest.Forest, error) {
	data, generator := forest.Dataset{Width: profile.Width}, sqlgen.New(seed)
	for range streams {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		play(generator.Stream(trialsPerStream), &data)
	}
	options := forest.Options{Trees: 24, MaxDepth: 24, MinLeaf: 12, FeaturesPerSplit: 24, Seed: seed}
	for feature := range profile.Rising {
		options.Rising = append(options.Rising, feature)
	}
	return forest.Train(ctx, data, options)
}

func play(stream sqlgen.Stream, data *forest.Dataset) {
	var found []profile.Features
	p := profile.New(profile.Options{Score: func(f *profile.Features) float64 {
		found = append(found, *f)
		return 0
	}})
	client := p.Open("app", "app", netip.Addr{}, time.Now)
	defer client.Close()
	for _, past := range stream.History {
		in := profile.CaseOf(past.SQL)
		for range past.Runs {
			if !client.Ran(in.Input) {
				verdict := client.Judge(in)
				client.Learn(in, &verdict, false)
			}
		}
	}
	for label, texts := range [...][]string{stream.Honest, stream.Attacks} {
		for _, sql := range texts {
			in := profile.CaseOf(sql)
			if found = found[:0]; p.Suppose("app", "app").Ran(in.Input) {
				continue
			}
			client.Judge(in)
			// The worst reading of a text decides, so each reading of an honest one must pass, and one of an attack fail.
			for i, features := range found {
				weight := float32(honestWeight)
				if label == 1 {
					weight = 1 / float32(len(found))
				} else if i > 0 {
					weight /= 2
				}
				add(data, features, label, weight)
				if label == 0 {
					addMilder(data, features, weight)
				}
			}
		}
	}
}

func add(data *forest.Dataset, features profile.Features, label int, weight float32) {
	data.X, data.Y, data.Weights = append(data.X, features[:]...), append(data.Y, float32(label)), append(data.Weights, weight)
}

// addMilder adds an honest change again without each of its findings. A rule that
// ignores that finding covers the change too, and must learn to tell it from an attack.
func addMilder(data *forest.Dataset, features profile.Features, weight float32) {
	for i, x := range features[:profile.Rising] {
		if milder := features; x == 1 {
			milder[i] = 0
			add(data, milder, 0, weight/8)
		}
	}
}
