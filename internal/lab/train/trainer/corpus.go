package trainer

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
)

// TrainingSpellings are the spellings that models learn from. The rest are held out.
var TrainingSpellings = []sqlgen.Spelling{sqlgen.Plain, sqlgen.Plain, sqlgen.MixedCase, sqlgen.Spacing, sqlgen.Strings}

// Corpus describes generated samples.
type Corpus struct {
	Seed            uint64
	Honest, Attacks int
	// Recorded are real clients' statements. They join the honest samples and host RecordedShare of the attacks.
	Recorded      []Sample
	RecordedShare float64
	Techniques    []sqlgen.Technique
	Spellings     []sqlgen.Spelling
}

// TrainingCorpus is what the shipped model learns from. Its two honest samples
// to one attack, a third of the honest chosen to look like attacks, is the mix
// in which a score is a probability.
func TrainingCorpus(seed uint64, recorded []Sample) Corpus {
	return Corpus{
		Seed: seed, Honest: 160_000, Attacks: 80_000, Recorded: Distinct(recorded), RecordedShare: 0.2,
		Techniques: sqlgen.Techniques, Spellings: TrainingSpellings,
	}
}

// mostMisses is how many attacks in a row may find no place in their hosts.
const mostMisses = 2000

// Samples generates the corpus, the same for one seed. Progress, if not nil, is called for each sample.
func (c Corpus) Samples(ctx context.Context, progress func(done, total int)) ([]Sample, error) {
	generator, random := sqlgen.New(c.Seed), rand.New(rand.NewPCG(c.Seed, 1))
	var hosts []string
	for _, sample := range c.Recorded {
		if host := generator.Inline(sample.SQL); len(sqlgen.Points(host)) > 0 && sqlgen.Accepted(host) {
			hosts = append(hosts, host)
		}
	}
	total := c.Honest + c.Attacks
	samples := make([]Sample, 0, total+len(c.Recorded))
	for misses := 0; len(samples) < total; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		spelling := c.Spellings[random.IntN(len(c.Spellings))]
		if len(samples) < c.Honest {
			samples = append(samples, Sample{SQL: generator.Honest(), Source: "generated", Generated: true})
		} else if attack, ok := c.attack(generator, random, hosts, spelling); ok {
			samples = append(samples, Sample{
				SQL: attack.SQL, Attack: true, Source: string(attack.Technique), Generated: true,
				Host: attack.Host, Input: detector.Span{Start: attack.Start, End: attack.End},
			})
			misses = 0
		} else if misses++; misses == mostMisses {
			return nil, fmt.Errorf("no attack of the techniques %v fits the statements: give some that filter rows by a value", c.Techniques)
		}
		if progress != nil {
			progress(len(samples), total)
		}
	}
	return append(samples, c.Recorded...), nil
}

func (c Corpus) attack(generator *sqlgen.Generator, random *rand.Rand, hosts []string, spelling sqlgen.Spelling) (sqlgen.Attack, bool) {
	const directShare, lookalikeShare = 0.1, 0.1
	technique := c.Techniques[random.IntN(len(c.Techniques))]
	var host string
	switch {
	case len(hosts) > 0 && random.Float64() < c.RecordedShare:
		host = hosts[random.IntN(len(hosts))]
	case technique == sqlgen.Access && random.Float64() < directShare:
		return generator.Direct(), true
	case random.Float64() < lookalikeShare:
		host = generator.Honest() // so that honest idioms excuse nothing
	default:
		host = generator.Host()
	}
	return generator.Attack(host, technique, spelling)
}

// AttacksOn generates attacks on honest statements, or on generated ones if none can host any.
func AttacksOn(ctx context.Context, hosts []Sample, count int, seed uint64, techniques []sqlgen.Technique, spellings []sqlgen.Spelling) ([]Sample, error) {
	corpus := Corpus{Seed: seed, Attacks: count, Recorded: hosts, RecordedShare: 1, Techniques: techniques, Spellings: spellings}
	samples, err := corpus.Samples(ctx, nil)
	if err != nil {
		return nil, err
	}
	return samples[:count], nil
}
