package timing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Plan is a query plan. It holds the query's conditions, so it is never stored:
// a [Sample] is.
type Plan struct {
	root *node
	// calls names the functions in a cheap plan.
	calls []string
}

// node is one operator, as EXPLAIN (FORMAT JSON) prints it.
type node struct {
	Type         string  `json:"Node Type"`
	Strategy     string  `json:"Strategy"`
	Operation    string  `json:"Operation"`
	Relationship string  `json:"Parent Relationship"`
	Relation     string  `json:"Relation Name"`
	Function     string  `json:"Function Name"`
	Alias        string  `json:"Alias"`
	Index        string  `json:"Index Name"`
	Startup      float64 `json:"Startup Cost"`
	Total        float64 `json:"Total Cost"`
	Rows         float64 `json:"Plan Rows"`
	Width        float64 `json:"Plan Width"`
	Workers      float64 `json:"Workers Planned"`
	Filter       string  `json:"Filter"`
	JoinFilter   string  `json:"Join Filter"`
	IndexCond    string  `json:"Index Cond"`
	Children     []*node `json:"Plans"`
}

const (
	// largestAmount keeps sums of costs and rows within a float32.
	largestAmount = 1e24
	// disableCost is what PostgreSQL before 18 adds for an operator that a setting such as enable_seqscan turns off.
	disableCost = 1e10
)

var errNoPlan = errors.New(`the plan has no "Node Type": give the Plan object of EXPLAIN (FORMAT JSON), with costs`)

// ParsePlan reads the output of EXPLAIN (FORMAT JSON), or the Plan object in it.
func ParsePlan(data []byte) (*Plan, error) {
	type output struct {
		node
		Plan *node `json:"Plan"`
	}
	outputs := make([]output, 1)
	var target any = &outputs[0]
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		target = &outputs
	}
	if err := json.Unmarshal(data, target); err != nil {
		return nil, fmt.Errorf("the plan is not the output of EXPLAIN (FORMAT JSON): %w", inPlainWords(err))
	}
	// A rewrite rule turns one statement into several.
	var plans []*Plan
	for i := range outputs {
		root := cmp.Or(outputs[i].Plan, &outputs[i].node)
		if _, err := root.clean(); err != nil {
			return nil, err
		}
		plans = append(plans, &Plan{root: root})
	}
	if len(plans) == 0 {
		return nil, errNoPlan
	}
	plan := JoinPlans(plans)
	if plan.cheap() {
		plan.calls = callsIn(data)
	}
	return plan, nil
}

// inPlainWords keeps the names of Go's types out of a decoder's error.
func inPlainWords(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return err
	case wrong.Field == "":
		return fmt.Errorf("it is a JSON %s: give the object itself, without quotes around it", wrong.Value)
	default:
		return fmt.Errorf("%q is a JSON %s: give it as the server wrote it", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
	}
}

// JoinPlans returns a plan that runs each of the plans in turn.
func JoinPlans(plans []*Plan) *Plan {
	if len(plans) == 1 {
		return plans[0]
	}
	all, calls := &node{Type: "Append"}, []string{}
	for _, p := range plans {
		all.Children, all.Total, all.Rows = append(all.Children, p.root), all.Total+p.root.Total, all.Rows+p.root.Rows
		calls = append(calls, p.calls...)
	}
	return &Plan{all, calls}
}

// clean bounds the numbers and takes out disableCost, of which it returns the sum.
func (n *node) clean() (penalty float64, err error) {
	if n == nil || n.Type == "" {
		return 0, errNoPlan
	}
	var below float64
	for _, child := range n.Children {
		childPenalty, err := child.clean()
		if err != nil {
			return 0, err
		}
		penalty, below = penalty+childPenalty, below+child.Total
	}
	if own := n.Startup - penalty; own >= disableCost && own < 1.1*disableCost && below < disableCost/10 {
		penalty += disableCost
	}
	n.Startup, n.Total = n.Startup-penalty, n.Total-penalty
	for _, amount := range []*float64{&n.Startup, &n.Total, &n.Rows, &n.Width, &n.Workers} {
		*amount = min(max(*amount, 0), largestAmount)
	}
	n.Startup = min(n.Startup, n.Total)
	return penalty, nil
}

// Cost returns the planner's total cost.
func (p *Plan) Cost() float64 { return p.root.Total }

// Rows returns the rows that the statement is expected to return or, if that is more, to write.
func (p *Plan) Rows() float64 {
	rows := p.root.Rows
	p.root.each(func(n *node) {
		for _, child := range n.Children {
			if n.Type == "ModifyTable" && child.Relationship == "Outer" {
				rows = max(rows, child.Rows)
			}
		}
	})
	return rows
}

func (n *node) each(visit func(*node)) {
	visit(n)
	for _, child := range n.Children {
		child.each(visit)
	}
}

// step is what one operator does in one run of the statement. A plan gives
// figures for a single, complete pass; a step counts repeats and early stops.
type step struct {
	*node
	// operator is the node's type, with what else sets its speed.
	operator string
	// cost leaves out the children's.
	cost, loops, rowsIn, rowsOut float64
}

// steps lists the plan's operators, children first.
func (p *Plan) steps() []step {
	var steps []step
	p.root.addSteps(&steps, 1, 1, false)
	return steps
}

// addSteps adds a node that is started loops times and read to the given share of its rows.
func (n *node) addSteps(steps *[]step, loops, share float64, parallel bool) (rowsOut float64) {
	s := step{node: n, operator: n.Type + n.Strategy + n.Operation, loops: loops, rowsOut: min(n.Rows*loops*share, largestAmount)}
	if parallel {
		s.operator += " in parallel"
	}
	if n.Type == "Materialize" {
		loops = min(loops, 1) // later passes read its copy, and are part of the parent's cost
	}
	s.cost = n.Startup + share*(n.Total-n.Startup)

	// What the children would cost in full, against what the node allows, tells how early it stops them.
	var fixed, stoppable float64
	for _, child := range n.Children {
		if repeats := n.repeats(child); repeats > 1 && child.Type != "Materialize" {
			stoppable += repeats * child.Total
		} else {
			fixed, stoppable = fixed+child.Startup, stoppable+child.Total-child.Startup
		}
	}
	read := 1.0
	if stoppable > 0 {
		read = min(max(s.cost-fixed, 0)/stoppable, 1)
	}
	for _, child := range n.Children {
		childLoops, childShare := loops, read
		if repeats := n.repeats(child); repeats > 1 {
			childLoops, childShare = min(loops*max(repeats*read, 1), largestAmount), 1
		}
		s.rowsIn += child.addSteps(steps, childLoops, childShare, parallel || n.Workers > 0)
	}
	s.cost = min(max(s.cost-fixed-read*stoppable, 0)*loops, largestAmount)
	*steps = append(*steps, s)
	return s.rowsOut
}

// repeats returns how often one pass of a node starts a child.
func (n *node) repeats(child *node) float64 {
	const widest = 8 // bounds the search, which keeps time linear
	switch {
	case n.Type == "Nested Loop" && child.Relationship == "Inner":
		for _, outer := range n.Children[:min(len(n.Children), widest)] {
			if outer.Relationship == "Outer" {
				return outer.Rows
			}
		}
	case child.Relationship == "SubPlan" && child.Total > 0 && len(n.Children) <= widest:
		// The plan does not say. Nearly all that the node adds to its input is its subplans.
		left, subplans := n.Total, 0.0
		for _, other := range n.Children {
			if other.Relationship == "SubPlan" {
				subplans += other.Total
			} else {
				left -= other.Total
			}
		}
		if !strings.Contains(n.Filter, "hashed SubPlan") {
			return 0.95 * left / subplans
		}
	}
	return 1
}
