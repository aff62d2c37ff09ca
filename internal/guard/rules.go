package guard

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/timing"
)

// Files names what to load. Baseline and Model override the policy's own
// settings. Without a Policy, the default one is used.
type Files struct{ Policy, Baseline, Model string }

// Rules is all that a reload replaces together. It is shared read-only.
type Rules struct {
	Policy *policy.Policy
	Model  *detector.Model
	// Baseline is nil if there is none.
	Baseline *baseline.Index

	// timingModel is nil unless the policy names one.
	timingModel *timing.Model
	estimates   estimate.Settings
	// followsCursors is set if a rule limits statements that it lets run, so that a FETCH depends on its DECLARE.
	followsCursors bool
	// watchesValues is set if a rule limits a column's value.
	watchesValues bool

	inForce eventlog.InForce
	// generation tells a prepared statement that it was judged under other rules.
	generation uint64
	cache      *analysisCache
	explainer  *explain.Explainer
}

var generations atomic.Uint64

// Load reads the files, all or nothing.
func Load(files Files) (*Rules, error) {
	p := policy.Default()
	if files.Policy != "" {
		text, err := os.ReadFile(files.Policy)
		if err != nil {
			return nil, fmt.Errorf("policy: %w: name a policy file, or write one with `pgmoat policy init`", err)
		}
		if p, err = policy.Parse(files.Policy, text); err != nil {
			return nil, err
		}
	}
	if files.Baseline != "" {
		p.Baseline = files.Baseline
	}
	if files.Model != "" {
		p.Model = files.Model
	}
	return NewRules(p)
}

// NewRules reads the baseline and model that a policy names.
func NewRules(p *policy.Policy) (*Rules, error) {
	model, err := loadModel(&p.Settings)
	if err != nil {
		return nil, err
	}
	r := &Rules{Policy: p, Model: model, generation: generations.Add(1), cache: newAnalysisCache(int64(p.Limits.StatementCache))}
	if err := r.loadTiming(); err != nil {
		return nil, err
	}
	r.watchesValues, r.explainer = p.WatchesValues(), explain.New(r.Model)
	r.inForce = eventlog.InForce{Mode: p.Mode.String(), Policy: p.Hash, Model: r.Model.Hash()}
	if err := r.loadBaseline(); err != nil {
		return nil, err
	}
	return r, nil
}

// InForce returns the mode and the hashes of the files.
func (r *Rules) InForce() eventlog.InForce { return r.inForce }
