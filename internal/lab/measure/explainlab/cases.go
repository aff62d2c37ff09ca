package explainlab

import (
	"context"
	"strings"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

// Cases generates a case base: for each label and each common set of findings, the
// shortest statement that has it, and honest statements of many kinds with none.
func Cases(ctx context.Context, seed uint64) ([]explain.Case, error) {
	const common, longest, plainest = 3, 160, 60
	corpus := trainer.Corpus{Seed: seed, Honest: 8000, Attacks: 8000, Techniques: sqlgen.Techniques, Spellings: []sqlgen.Spelling{sqlgen.Plain}}
	samples, err := corpus.Samples(ctx, nil)
	if err != nil {
		return nil, err
	}
	type kind struct {
		attack   bool
		findings string
	}
	var (
		scorer trainer.Scorer
		kinds  []kind
		cases  []explain.Case
	)
	counts, shortest := map[kind]int{}, map[kind]trainer.Sample{}
	for _, sample := range samples {
		scorer.Score(detector.Shipped(), sample)
		k := kind{sample.Attack, strings.Join(scorer.Findings(), " ")}
		switch {
		case len(sample.SQL) > longest || strings.Contains(sample.SQL, "\n"), sample.Attack && k.findings == "":
			continue
		case k.findings == "" && len(cases) < plainest:
			cases = append(cases, explain.Case{SQL: sample.SQL})
		}
		if counts[k]++; counts[k] == common {
			kinds = append(kinds, k)
		}
		if counts[k] == 1 || len(sample.SQL) < len(shortest[k].SQL) {
			shortest[k] = sample
		}
	}
	for _, k := range kinds {
		c := explain.Case{SQL: shortest[k].SQL, Attack: k.attack}
		if k.attack {
			c.Technique, c.Meant = shortest[k].Source, shortest[k].Host
		}
		cases = append(cases, c)
	}
	return cases, nil
}
