package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile/canary"
	"github.com/pgmoat/pgmoat/policy"
)

const (
	// maxTalliedShapes keeps memory flat, for each rule, however long the input.
	maxTalliedShapes = 20_000
	shapesListed     = 10
	shapeTextListed  = 100
)

// summary counts verdicts by action, rule and shape.
type summary struct {
	actions, would [policy.Block + 1]int
	canaries       [canary.Escaped + 1]int
	rules          map[string]*ruleTally
	times          runTimes
}

type ruleTally struct {
	name       string
	action     policy.Action
	statements int
	shapes     map[sqltext.ShapeID]*shapeTally
}

type shapeTally struct {
	id         sqltext.ShapeID
	text       string
	statements int
	// worst is the strongest action so far, which may depend on who sent it.
	worst policy.Action
}

// add reports whether the verdict is news: the first of its shape under some rule.
func (s *summary) add(v *guard.Verdict, outcome canary.Outcome) (isNew bool) {
	s.actions[v.Action]++
	s.would[v.Would]++
	s.canaries[outcome]++
	injection := slices.ContainsFunc(v.Matches, func(m policy.Match) bool { return m.Rule.Name == policy.InjectionRule })
	for _, match := range v.Matches {
		// That an injection is also suspicious is not worth a second line.
		if !injection || match.Rule.Name != policy.SuspiciousRule {
			isNew = s.tally(match.Rule.Name, match.Rule.Action, v) || isNew
		}
	}
	if outcome == canary.Escaped {
		// Text after a stray quote is masked, so two faults may share a shape.
		s.tally(canaryRule, policy.Block, v)
		return true
	}
	return isNew || v.TooLarge
}

func (s *summary) tally(name string, action policy.Action, v *guard.Verdict) (isNew bool) {
	if s.rules == nil {
		s.rules = map[string]*ruleTally{}
	}
	rule := s.rules[name]
	if rule == nil {
		rule = &ruleTally{name: name, action: action, shapes: map[sqltext.ShapeID]*shapeTally{}}
		s.rules[name] = rule
	}
	rule.statements++
	shape := rule.shapes[v.Shape]
	if shape == nil {
		if len(rule.shapes) == maxTalliedShapes {
			return false
		}
		shape = &shapeTally{id: v.Shape, text: strings.Clone(eventlog.Abridge(v.ShapeText, shapeTextListed))}
		rule.shapes[v.Shape] = shape
	}
	shape.statements++
	isNew, shape.worst = v.Action > shape.worst, max(shape.worst, v.Action)
	return isNew
}

func (s *summary) print(out io.Writer, skipped int, hasCanary bool) {
	for _, rule := range slices.SortedFunc(maps.Values(s.rules), func(a, b *ruleTally) int {
		return cmp.Or(cmp.Compare(b.action, a.action), cmp.Compare(a.name, b.name))
	}) {
		rule.print(out)
	}
	total := 0
	for _, n := range s.actions {
		total += n
	}
	if s.times.print(out, total); len(s.rules) > 0 || s.times.all.statements > 0 {
		fmt.Fprintln(out)
	}
	fmt.Fprintf(out, "%s: %d allowed, %d logged, %d throttled, %d blocked; %s skipped\n", count(total, "statement"),
		s.actions[policy.Allow], s.actions[policy.Log], s.actions[policy.Throttle], s.actions[policy.Block], count(skipped, "line"))
	if s.would != s.actions {
		fmt.Fprintf(out, "With every rule enforced for everyone: %d throttled, %d blocked\n", s.would[policy.Throttle], s.would[policy.Block])
	}
	if hasCanary {
		fmt.Fprintf(out, "The canary left its string in %s, and was quoted safely in %d. Parameters are always safe, and are not counted.\n",
			count(s.canaries[canary.Escaped], "statement"), s.canaries[canary.Contained])
	}
}

func (r *ruleTally) print(out io.Writer) {
	shapes := slices.SortedFunc(maps.Values(r.shapes), func(a, b *shapeTally) int {
		return cmp.Or(cmp.Compare(b.statements, a.statements), cmp.Compare(a.text, b.text), slices.Compare(a.id[:], b.id[:]))
	})
	distinct := count(len(shapes), "shape")
	if len(shapes) == maxTalliedShapes {
		distinct += " or more"
	}
	fmt.Fprintf(out, "\nRule %s (%s): %s, %s\n", r.name, r.action, count(r.statements, "statement"), distinct)
	for _, shape := range shapes[:min(len(shapes), shapesListed)] {
		fmt.Fprintf(out, "%9d  %s  %s\n", shape.statements, shape.id, shape.text)
	}
	if len(shapes) > shapesListed {
		fmt.Fprintf(out, "%9s  and %d more\n", "", len(shapes)-shapesListed)
	}
}
