package guard

import (
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/sqltree"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// judge decides about one client's statements, one at a time. Its fields hold
// the last statement until the next.
type judge struct {
	guard     *Guard
	skeleton  sqltext.Skeleton
	rules     *Rules
	source    source
	analysis  *analysis
	facts     policy.Facts
	decision  policy.Decision
	behaviour policy.Behaviour
	profiling
	// estimate is zero if the statement was judged without its run time.
	estimate  estimate.Estimate
	estimator estimate.Estimator
	// definitions are the facts of each PREPARE and DECLARE whose query the statement runs.
	definitions []policy.Facts
	// stepAside is called before a wait for the parser. It is nil offline.
	stepAside func()
}

// read gathers the facts that the text gives. known is its earlier analysis, or nil.
func (j *judge) read(in source, known *analysis) { j.readUnder(j.guard.Rules(), in, known) }

func (j *judge) readUnder(rules *Rules, in source, a *analysis) {
	if a == nil || a.generation != rules.generation {
		a = rules.analyse(in, &j.skeleton)
	}
	j.rules, j.source, j.analysis, j.definitions = rules, in, a, j.definitions[:0]
	f := &j.facts
	f.Unreadable, f.Shape, f.Score, f.Structure = a.unreadable != nil, a.shape, a.score, a.structure.Load()
	f.Commands, f.Dynamic, f.Statements, f.HasQuery = a.commands, a.dynamic, a.statements, a.hasQuery
	f.Known, f.HasPrediction, f.HasPlan, f.Predicted = policy.Unknown, false, false, 0
	j.consultBaseline()
	j.consultProfile()
}

// weigh applies the rules to the facts so far.
func (j *judge) weigh() {
	j.rules.Policy.Decide(&j.facts, &j.decision)
	if j.decision.NeedsStructure {
		j.facts.Structure = j.structure()
		j.rules.Policy.Decide(&j.facts, &j.decision)
	}
	for i := range j.definitions {
		if j.facts.HasPrediction || j.facts.HasPlan {
			j.expect(&j.definitions[i])
		}
		j.rules.Policy.Inherit(&j.definitions[i], &j.decision)
	}
}

func (j *judge) expect(f *policy.Facts) {
	e := &j.estimate
	f.Predicted, f.HasPrediction, f.Unreliable = e.Time, e.Source != timing.None, e.Unreliable
	f.PlanCost, f.PlanRows, f.HasPlan = e.Cost, e.Rows, e.HasPlan
}

// decide is weigh for the last time.
func (j *judge) decide() {
	j.weigh()
	j.teachProfile()
	if learner := j.guard.options.Learner; learner != nil && !j.facts.Unreadable {
		learner.Observe(j.lesson())
	}
}

// asDefinition returns the facts of a PREPARE or DECLARE as they hold for its query's runs.
func (j *judge) asDefinition() policy.Facts {
	f := j.facts
	f.Commands &^= 1<<sqltext.CmdPrepare | 1<<sqltext.CmdDeclare
	f.Behaviour, f.HasPrediction, f.HasPlan, f.Predicted = nil, false, false, 0
	return f
}

// decideWithTime decides about a message that is about to run. Its only error is [proxy.ErrCancelled].
func (j *judge) decideWithTime(bound proxy.Values) error {
	e := &j.estimator
	defer e.End()
	j.facts.Commands |= e.Begin(&estimate.Message{
		Work: &j.analysis.work, SQL: j.source.sql, Dialect: j.source.dialect, Bound: bound, SetsUp: j.analysis.effects.SetsUp,
	}, &j.rules.estimates)
	if e.Usual(&j.estimate) {
		j.expect(&j.facts)
		j.decide()
		return nil
	}
	// Planning runs the user's functions, so the other rules come first.
	if j.weigh(); j.decision.Action != policy.Block {
		if err := j.predict(estimate.Want{Estimate: j.decision.NeedsEstimate, Plan: j.decision.NeedsPlan}); err != nil {
			return err
		}
	}
	j.decide()
	return nil
}

// predict looks again if the history alone would stop the statement.
func (j *judge) predict(want estimate.Want) error {
	if err := j.estimator.Predict(want, &j.estimate); err != nil {
		return err
	}
	if j.expect(&j.facts); j.estimate.Source != timing.FromHistory {
		return nil
	}
	switch j.weigh(); {
	case !slices.ContainsFunc(j.decision.Matches, func(m policy.Match) bool { return m.Rule.Action > policy.Log && m.Rule.ReadsEstimate() }):
	case !want.Estimate: // only a plan tells work from waits for a lock
		return j.predict(estimate.Want{Estimate: true})
	case j.decision.Action == policy.Block && !want.Trial && j.estimator.TrialDue(&j.estimate):
		want.Trial = true
		return j.predict(want)
	}
	return nil
}

func identify(client *proxy.Client) policy.Facts {
	return policy.Facts{User: client.User, Database: client.Database, Address: client.Address.Addr(), SearchPath: requestedSchemas(client)}
}

// requestedSchemas returns the schemas that a client put on its search path at login.
func requestedSchemas(client *proxy.Client) []string {
	lists := []string{client.SearchPath}
	// In options a backslash escapes the next character, and a name may be spelled with dashes.
	for option := range strings.FieldsSeq(strings.NewReplacer(`\\`, `\`, `\ `, "\x00", "\\\t", "\x00", `\`, "").Replace(client.Options)) {
		name, value, _ := strings.Cut(option, "=")
		if strings.HasSuffix(strings.ReplaceAll(strings.ToLower(name), "-", "_"), "search_path") {
			lists = append(lists, strings.ReplaceAll(value, "\x00", " "))
		}
	}
	var schemas []string
	for _, list := range lists {
		schemas = append(schemas, sqltree.SplitNames(list, ',')...)
	}
	return schemas
}
