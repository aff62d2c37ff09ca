package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// These keep memory flat. Further roles and shapes still count in the totals.
const maxTimedRoles, maxTimedShapes = 1000, 50_000

// thresholds are the milliseconds at which a first throttle is usually set.
var thresholds = [...]float64{100, 1000, 10_000}

// runTimes is the evidence for choosing a throttle's threshold.
type runTimes struct {
	all    total
	over   [len(thresholds)]total
	roles  map[string]*roleTimes
	shapes map[sqltext.ShapeID]*shapeTimes
}

type total struct {
	statements  int
	ms, slowest float64
}

func (t *total) add(ms float64) {
	t.statements, t.ms, t.slowest = t.statements+1, t.ms+ms, max(t.slowest, ms)
}

type roleTimes struct {
	name string
	total
	// buckets are 1.6% wide, and sort as their times do.
	buckets map[uint32]*total
}

type shapeTimes struct {
	id   sqltext.ShapeID
	text string
	total
}

// timedRun says where a statement's time counts. A tally that is full leaves its part nil.
type timedRun struct {
	role  *roleTimes
	shape *shapeTimes
}

func (t *runTimes) runOf(v *guard.Verdict) timedRun {
	if t.roles == nil {
		t.roles, t.shapes = map[string]*roleTimes{}, map[sqltext.ShapeID]*shapeTimes{}
	}
	run := timedRun{t.roles[v.Facts.User], t.shapes[v.Shape]}
	if run.role == nil && len(t.roles) < maxTimedRoles {
		run.role = &roleTimes{name: v.Facts.User, buckets: map[uint32]*total{}}
		t.roles[run.role.name] = run.role
	}
	if run.shape == nil {
		if len(t.shapes) == maxTimedShapes {
			for _, quick := range slowestFirst(t.shapes)[maxTimedShapes/2:] {
				delete(t.shapes, quick.id)
			}
		}
		run.shape = &shapeTimes{id: v.Shape, text: strings.Clone(eventlog.Abridge(v.ShapeText, shapeTextListed))}
		t.shapes[v.Shape] = run.shape
	}
	return run
}

func slowestFirst(shapes map[sqltext.ShapeID]*shapeTimes) []*shapeTimes {
	return slices.SortedFunc(maps.Values(shapes), func(a, b *shapeTimes) int {
		return cmp.Or(cmp.Compare(b.ms, a.ms), slices.Compare(a.id[:], b.id[:]))
	})
}

func (t *runTimes) add(run timedRun, ms float64) {
	t.all.add(ms)
	run.shape.add(ms)
	for i, threshold := range thresholds {
		if ms >= threshold {
			t.over[i].add(ms)
		}
	}
	if run.role != nil {
		const droppedBits = 46
		key := uint32(math.Float64bits(math.Abs(ms)) >> droppedBits)
		if run.role.buckets[key] == nil {
			run.role.buckets[key] = new(total)
		}
		run.role.add(ms)
		run.role.buckets[key].add(ms)
	}
}

// percentile returns a time that was seen, at most a bucket above the exact one.
func (r *roleTimes) percentile(share float64) float64 {
	left := int(math.Ceil(share * float64(r.statements)))
	for _, key := range slices.Sorted(maps.Keys(r.buckets)) {
		if left -= r.buckets[key].statements; left <= 0 {
			return r.buckets[key].slowest
		}
	}
	return r.slowest
}

func (t *runTimes) print(out io.Writer, statements int) {
	if t.all.statements == 0 {
		return
	}
	fmt.Fprintf(out, "\nRun times: %d of %s have one, %s in all\n", t.all.statements, count(statements, "statement"), span(t.all.ms))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n  Role\tStatements\tMedian\t95%\t99%\tSlowest\tShare of time")
	for _, r := range slices.SortedFunc(maps.Values(t.roles), func(a, b *roleTimes) int { return cmp.Or(cmp.Compare(b.ms, a.ms), cmp.Compare(a.name, b.name)) }) {
		if r.statements > 0 {
			fmt.Fprintf(table, "  %s\t%d\t%s\t%s\t%s\t%s\t%s\n", eventlog.Inert(cmp.Or(r.name, "(unknown)")), r.statements,
				span(r.percentile(0.5)), span(r.percentile(0.95)), span(r.percentile(0.99)), span(r.slowest), share(r.ms, t.all.ms))
		}
	}
	fmt.Fprintln(table, "\n  Share of time\tStatements\tMean\tSlowest\tShape")
	for _, s := range slowestFirst(t.shapes)[:min(len(t.shapes), shapesListed)] {
		if s.statements > 0 {
			fmt.Fprintf(table, "  %s\t%d\t%s\t%s\t%s  %s\n", share(s.ms, t.all.ms), s.statements, span(s.ms/float64(s.statements)), span(s.slowest), s.id, eventlog.Inert(s.text))
		}
	}
	fmt.Fprintln(table, "\n  A threshold of\tCatches\tShare of statements\tShare of time")
	for i, over := range t.over {
		fmt.Fprintf(table, "  %s\t%d\t%s\t%s\n", span(thresholds[i]), over.statements, share(float64(over.statements), float64(t.all.statements)), share(over.ms, t.all.ms))
	}
	table.Flush()
}

// span writes milliseconds to three figures, in a unit that a policy takes.
func span(ms float64) string {
	value, unit := ms, "ms"
	if ms >= 999.5 {
		value, unit = ms/1000, "s"
	}
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", math.Round(value*1000)/1000, unit)
}

// share never rounds a part to none or all.
func share(part, whole float64) string {
	switch percent := 100 * part / whole; {
	case part == 0:
		return "0%"
	case percent < 0.01:
		return "<0.01%"
	case percent < 1:
		return fmt.Sprintf("%.2f%%", percent)
	case percent > 99.9 && part < whole:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", percent)
	}
}
