package policy

import (
	"cmp"
	"regexp"
	"slices"
	"time"
)

// The names of the built-in rules.
const (
	InjectionRule  = "injection"
	SuspiciousRule = "suspicious"
	ToxicRule      = "toxic"
)

// defaultMaxWait bounds the wait in a throttle's queue when a rule does not.
const defaultMaxWait = 30 * time.Second

// Rule is one enabled rule.
type Rule struct {
	Name string
	// Line is 0 for a built-in rule that the file does not name.
	Line    int
	BuiltIn bool
	// Action is Allow for a rule that only sets a timeout or maxima.
	Action Action
	Mode   Mode
	// Timeout is 0 if there is none.
	Timeout time.Duration
	Maxima
	// MinPredictedTime is the threshold in the rule's `when`, or 0.
	MinPredictedTime time.Duration
	// MinPlanCost and MinPlanRows are likewise.
	MinPlanCost, MinPlanRows float64
	Limits

	when   matcher
	unless alternatives
	// allowBefore and allowAfter surround a shape's id in AllowLine.
	allowBefore, allowAfter string
	// inWords is worked out once, because every event holds it.
	inWords string
}

// Limits are the keys of a throttle. A zero Concurrency, Rate or Budget is no limit.
type Limits struct {
	Concurrency int
	MaxWait     time.Duration
	Rate        Rate
	Budget      Budget
	Per         Scope
	// Fleet makes Concurrency hold across instances.
	Fleet bool
}

// Maxima are the keys that limit what one statement returns or changes. A zero is no limit.
type Maxima struct{ MaxRows, MaxBytes, MaxRowsChanged int64 }

func (r *Rule) tests(which tests) bool {
	return r.when.tests&which != 0 || slices.ContainsFunc(r.unless, func(m matcher) bool { return m.tests&which != 0 })
}

// RestsOnScore reports whether the rule's `when` asks for an injection score.
func (r *Rule) RestsOnScore() bool { return r.when.tests&testScore != 0 }

// entryHead holds the keys that both kinds of rule have.
type entryHead struct {
	position
	Name    string `yaml:"name"`
	Enabled *bool  `yaml:"enabled"`
	Mode    Mode   `yaml:"mode"`
}

// A name goes into clients' errors, events and metric labels.
var ruleName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_. -]{0,62}$`)

func (h *entryHead) checkName() error {
	if h.Name == "" {
		return errorAtKey("name", "this rule has no name: add `name:`, which errors and events will quote")
	}
	if !ruleName.MatchString(h.Name) {
		return errorAtKey("name", "cannot name a rule %q: use up to 63 letters, digits, spaces, dots, - and _", h.Name)
	}
	return nil
}

func (h *entryHead) enabled() bool { return h.Enabled == nil || *h.Enabled }

// claimName refuses a second rule with the same name.
func (h *entryHead) claimName(lines map[string]int) error {
	if first, taken := lines[h.Name]; taken {
		return errorAt(h.line, "the rule on line %d is also called %q: rename one, or merge them", first, h.Name)
	}
	lines[h.Name] = h.line
	return nil
}

// ruleEntry is an item of `rules` as it is written.
type ruleEntry struct {
	entryHead `yaml:",inline"`
	When      *conditions    `yaml:"when"`
	Unless    []conditions   `yaml:"unless"`
	Action    Action         `yaml:"action"`
	Timeout   *time.Duration `yaml:"timeout"`

	MaxRows        *int64    `yaml:"max_rows"`
	MaxBytes       *ByteSize `yaml:"max_bytes"`
	MaxRowsChanged *int64    `yaml:"max_rows_changed"`

	Concurrency *int           `yaml:"concurrency"`
	MaxWait     *time.Duration `yaml:"max_wait"`
	Rate        Rate           `yaml:"rate"`
	Budget      Budget         `yaml:"budget"`
	Per         *Scope         `yaml:"per"`
	Fleet       bool           `yaml:"fleet"`
}

var builtInNames = []string{InjectionRule, SuspiciousRule, ToxicRule}

// completeBuiltIn fills in the keys that the file does not give. It also does
// so inside `when`, where narrowing a rule to one role must not drop its threshold.
func (e *ruleEntry) completeBuiltIn() {
	e.When = cmp.Or(e.When, &conditions{})
	switch e.Name {
	case InjectionRule:
		e.When.MinInjectionScore = cmp.Or(e.When.MinInjectionScore, new(0.8))
		e.Action = cmp.Or(e.Action, Block)
	case SuspiciousRule:
		e.When.MinInjectionScore = cmp.Or(e.When.MinInjectionScore, new(0.5))
	case ToxicRule:
		e.When.MinPredictedTime = cmp.Or(e.When.MinPredictedTime, new(5*time.Second))
	}
	e.Action = cmp.Or(e.Action, Log)
}

func (e *ruleEntry) validate() error {
	if err := e.checkName(); err != nil {
		return err
	}
	builtIn := slices.Contains(builtInNames, e.Name)
	if builtIn {
		e.completeBuiltIn()
	}
	if e.When == nil {
		return errorAtKey("name", "rule %q has no `when`: add one, or name a built-in rule (%s)", e.Name, suggest(e.Name, builtInNames))
	}
	tested := newMatcher(*e.When, false, nil).tests
	limited := false
	for _, key := range []struct {
		name  string
		value *int64
	}{{"timeout", (*int64)(e.Timeout)}, {"max_rows", e.MaxRows}, {"max_bytes", (*int64)(e.MaxBytes)}, {"max_rows_changed", e.MaxRowsChanged}} {
		switch limited = limited || key.value != nil; {
		case key.value == nil:
		case *key.value == 0:
			return errorAtKey(key.name, "%s must be more than 0: remove it for no limit", key.name)
		case e.Action == Block && tested&estimateTests == 0:
			return errorAtKey(key.name, "%s does nothing here, since all that rule %q covers is blocked: remove it, or change the action", key.name, e.Name)
		}
	}
	switch {
	case e.Action == Allow && !limited:
		return errorAtKey("name", "rule %q does nothing: add `action:` with block, throttle or log, or a limit such as `timeout:` or `max_rows:`", e.Name)
	case builtIn && tested&planTests != 0:
		return errorAtKey("when", "a built-in rule fetches no plans: put min_plan_cost and min_plan_rows in a rule of your own")
	}
	for _, c := range e.Unless {
		if c.behaviourConditions != (behaviourConditions{}) {
			return errorAtKey("unless", "a client chooses how it behaves, so that cannot excuse a statement: move the key to `when`")
		}
		if newMatcher(c, true, nil).tests&estimateTests != 0 {
			return errorAtKey("unless", "an estimate can be wrong or missing, so it cannot excuse a statement: move the min_ key to `when`")
		}
	}
	return e.validateLimits()
}

func (e *ruleEntry) validateLimits() error {
	if e.Action != Throttle {
		for _, key := range []struct {
			name  string
			given bool
		}{
			{"concurrency", e.Concurrency != nil}, {"max_wait", e.MaxWait != nil}, {"rate", e.Rate != Rate{}},
			{"budget", e.Budget != Budget{}}, {"per", e.Per != nil}, {"fleet", e.Fleet},
		} {
			if key.given {
				return errorAtKey(key.name, "%s does nothing in rule %q: write `action: throttle`, or remove it", key.name, e.Name)
			}
		}
		return nil
	}
	switch {
	case e.Concurrency == nil && e.Rate == Rate{} && e.Budget == Budget{}:
		return errorAtKey("action", "rule %q throttles without a limit: add concurrency, rate or budget", e.Name)
	case e.Concurrency != nil && *e.Concurrency == 0:
		return errorAtKey("concurrency", "concurrency must be 1 or more: to let nothing run, write `action: block`")
	case e.Fleet && e.Concurrency == nil:
		return errorAtKey("fleet", "fleet shares only a concurrency cap between instances: add concurrency, or remove it")
	}
	return nil
}

func valueOr[T any](given *T, otherwise T) T { return *cmp.Or(given, &otherwise) }

func (e *ruleEntry) build(searchPath []string) *Rule {
	r := &Rule{
		Name: e.Name, Line: e.line, BuiltIn: slices.Contains(builtInNames, e.Name),
		Action: e.Action, Mode: e.Mode,
		Timeout:          valueOr(e.Timeout, 0),
		MinPredictedTime: valueOr(e.When.MinPredictedTime, 0),
		MinPlanCost:      valueOr(e.When.MinPlanCost, 0), MinPlanRows: valueOr(e.When.MinPlanRows, 0),
		Maxima: Maxima{valueOr(e.MaxRows, 0), int64(valueOr(e.MaxBytes, 0)), valueOr(e.MaxRowsChanged, 0)},
		when:   newMatcher(*e.When, false, searchPath),
	}
	if e.Action == Throttle {
		r.Limits = Limits{
			Concurrency: valueOr(e.Concurrency, 0), MaxWait: valueOr(e.MaxWait, defaultMaxWait),
			Rate: e.Rate, Budget: e.Budget, Per: valueOr(e.Per, PerRule), Fleet: e.Fleet,
		}
	}
	r.when.trustsKnown = e.Name == InjectionRule || e.Name == SuspiciousRule
	for _, c := range e.Unless {
		unless := newMatcher(c, true, searchPath)
		unless.excuses = &r.when
		r.unless = append(r.unless, unless)
	}
	r.allowBefore, r.allowAfter = allowLineParts(r.unless)
	r.inWords = r.wordConditions()
	return r
}

func buildRules(entries []ruleEntry, searchPath []string) ([]*Rule, error) {
	var all []ruleEntry
	for i, name := range builtInNames {
		all = append(all, ruleEntry{entryHead: entryHead{Name: name}})
		all[i].completeBuiltIn()
	}
	lines := map[string]int{}
	for _, e := range entries {
		if err := e.claimName(lines); err != nil {
			return nil, err
		}
		if i := slices.Index(builtInNames, e.Name); i >= 0 {
			all[i] = e
		} else {
			all = append(all, e)
		}
	}
	var rules []*Rule
	for _, e := range all {
		if e.enabled() {
			rules = append(rules, e.build(searchPath))
		}
	}
	// A shape that injection allows has been reviewed, so it is not suspicious either.
	if len(rules) > 1 && rules[0].Name == InjectionRule && rules[1].Name == SuspiciousRule {
		for _, unless := range rules[0].unless {
			if unless.excuses = &rules[1].when; unless.tests&testShape != 0 {
				rules[1].unless = append(rules[1].unless, unless)
			}
		}
	}
	return rules, nil
}

// ReadsEstimate reports whether the rule has a condition on predicted time or on the plan.
func (r *Rule) ReadsEstimate() bool { return r.when.tests&estimateTests != 0 }
