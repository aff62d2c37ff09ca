package forest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Options shape the trees of [Train] and [Boost]. A zero takes the default.
// The same data and options give the same forest, whatever Workers is.
type Options struct {
	// Trees is the number of trees, or of rounds in boosting. The default is 100.
	Trees int
	// MaxDepth is at most 256. The default is that for Train, and 6 for Boost.
	MaxDepth int
	// MinLeaf is the fewest distinct rows that a leaf may hold. The default is 1.
	MinLeaf int
	// FeaturesPerSplit is how many features a split draws from, on average. The
	// default is the square root of the width if Train's targets are all 0 or 1,
	// a third of it for other targets, and all of it for Boost.
	FeaturesPerSplit int
	// RowShare is the share of rows drawn for each tree, with replacement by
	// Train and without by Boost. The default is 1.
	RowShare float64
	// Rising lists the features in which the score never falls, whatever the others
	// are. Negate a feature in which it should never rise. Only Train takes any.
	Rising []int
	Seed   uint64
	// Workers defaults to the number of processors.
	Workers int
	// Progress, if set, is called after each tree, by one goroutine at a time.
	Progress func(done, total int)
}

// Train grows a random forest. With targets of 0 and 1 its score is a
// probability; with any others it is a regression.
func Train(ctx context.Context, data Dataset, options Options) (*Forest, error) {
	options.MaxDepth = cmp.Or(options.MaxDepth, maxDepth)
	options.FeaturesPerSplit = cmp.Or(options.FeaturesPerSplit, defaultFeaturesPerSplit(&data))
	run, err := newTraining(ctx, &data, options)
	if err != nil {
		return nil, err
	}

	trees := make([]tree, run.Trees)
	err = inParallel(ctx, len(trees), run.Workers, func() func(int) {
		g := newGrower(run.m, run.growth)
		g.answer = func(_ []sample, total tally) float64 { return total.sum / total.weight }
		draws := make([]float32, len(run.m.samples))
		var samples []sample
		return func(i int) {
			g.random = run.randomFor(i)
			samples = run.bootstrap(g.random, draws, samples[:0])
			trees[i] = g.grow(samples)
			run.report(len(trees))
		}
	})
	if err != nil {
		return nil, err
	}
	return finish(data.Width, 1, trees, run.growth.rising)
}

func defaultFeaturesPerSplit(data *Dataset) int {
	for _, y := range data.Y {
		if y != 0 && y != 1 {
			return (data.Width + 2) / 3
		}
	}
	return int(math.Ceil(math.Sqrt(float64(max(data.Width, 1)))))
}

// A training is what the trees of one call share.
type training struct {
	Options
	growth growth
	m      *matrix

	mu   sync.Mutex
	done int
}

func newTraining(ctx context.Context, data *Dataset, o Options) (*training, error) {
	if err := data.checkShape(); err != nil {
		return nil, err
	}
	o.Trees, o.MinLeaf, o.RowShare = cmp.Or(o.Trees, 100), cmp.Or(o.MinLeaf, 1), cmp.Or(o.RowShare, 1)
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	if err := cmp.Or(
		checkRange("Trees", o.Trees, 1, MaxTrees),
		checkRange("MaxDepth", o.MaxDepth, 1, maxDepth),
		checkRange("MinLeaf", o.MinLeaf, 1, math.MaxInt32),
		checkRange("FeaturesPerSplit", o.FeaturesPerSplit, 1, MaxWidth),
		checkRange("RowShare", o.RowShare, 0, 1),
		checkRange("Workers", o.Workers, 1, math.MaxInt32),
	); err != nil {
		return nil, err
	}
	for _, feature := range o.Rising {
		if err := checkRange("Rising", feature, 0, data.Width-1); err != nil {
			return nil, err
		}
	}
	drawn := min(float64(o.FeaturesPerSplit)/float64(data.Width), 1)
	m, err := newMatrix(ctx, data, drawn, o.Workers)
	if err != nil {
		return nil, err
	}
	shape := growth{maxDepth: o.MaxDepth, minLeaf: o.MinLeaf, drawn: drawn, rising: newRisingSet(data.Width, o.Rising)}
	return &training{Options: o, growth: shape, m: m}, nil
}

func checkRange[T cmp.Ordered](name string, value, low, high T) error {
	if value >= low && value <= high {
		return nil
	}
	return fmt.Errorf("option %s is %v, want %v to %v", name, value, low, high)
}

// randomFor gives each member its own stream, so that it does not matter which worker grows it.
func (t *training) randomFor(member int) *rand.Rand {
	return rand.New(rand.NewPCG(t.Seed, uint64(member)*0x9e3779b97f4a7c15))
}

func (t *training) rowsPerTree() int {
	return int(math.Ceil(t.RowShare * float64(len(t.m.samples))))
}

// bootstrap draws rows with replacement and appends them to dst. draws is scratch.
func (t *training) bootstrap(random *rand.Rand, draws []float32, dst []sample) []sample {
	clear(draws)
	for range t.rowsPerTree() {
		draws[random.IntN(len(draws))]++
	}
	for row, s := range t.m.samples {
		if draws[row] > 0 {
			s.weight *= draws[row]
			dst = append(dst, s)
		}
	}
	return dst
}

func (t *training) report(total int) {
	if t.Progress == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done++
	t.Progress(t.done, total)
}

// finish compiles the trees, unless a file could not hold them.
func finish(width, treesPerMember int, trees []tree, rising risingSet) (*Forest, error) {
	if _, nodes := (&Forest{trees: trees}).Size(); nodes > maxNodes {
		return nil, fmt.Errorf("the forest has %d nodes, limit %d: lower Trees or MaxDepth, or raise MinLeaf", nodes, maxNodes)
	}
	for _, t := range trees {
		if slices.ContainsFunc(t, func(n node) bool { return !isFinite(n.value) }) {
			return nil, errors.New("the trees' answers overflow: scale the targets down")
		}
	}
	return newForest(width, treesPerMember, trees, rising), nil
}

// inParallel does jobs 0 to n-1. Each goroutine gets its own function from newWorker.
func inParallel(ctx context.Context, n, workers int, newWorker func() func(job int)) error {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(workers, n) {
		group.Go(func() {
			work := newWorker()
			for job := int(next.Add(1) - 1); job < n && ctx.Err() == nil; job = int(next.Add(1) - 1) {
				work(job)
			}
		})
	}
	group.Wait()
	return ctx.Err()
}
