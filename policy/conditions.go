package policy

import (
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// identityConditions are about what a client cannot choose.
type identityConditions struct {
	User     []string `yaml:"user"`
	Database []string `yaml:"database"`
	Address  Networks `yaml:"address"`
}

// conditions is a `when`, or one alternative of an `unless`, as it is written.
type conditions struct {
	identityConditions `yaml:",inline"`

	MinInjectionScore  *float64        `yaml:"min_injection_score"`
	Shape              []shapeID       `yaml:"shape"`
	Known              *bool           `yaml:"known"`
	Statement          []statementKind `yaml:"statement"`
	MultipleStatements *bool           `yaml:"multiple_statements"`

	Table        []namePattern   `yaml:"table"`
	WritesTable  []namePattern   `yaml:"writes_table"`
	Schema       []schemaPattern `yaml:"schema"`
	Function     []namePattern   `yaml:"function"`
	MissingWhere *bool           `yaml:"missing_where"`

	MinPredictedTime *time.Duration `yaml:"min_predicted_time"`
	MinPlanCost      *float64       `yaml:"min_plan_cost"`
	MinPlanRows      *float64       `yaml:"min_plan_rows"`

	behaviourConditions `yaml:",inline"`
}

func (c *conditions) validate() error {
	if c.MinInjectionScore != nil && *c.MinInjectionScore > 1 {
		return errorAtKey("min_injection_score", "min_injection_score is %v, but scores run from 0 to 1: write a fraction such as 0.8", *c.MinInjectionScore)
	}
	return c.check()
}

// tests is a set of conditions, one bit for each key.
type tests uint32

const (
	testUser tests = 1 << iota
	testDatabase
	testAddress
	testScore
	testShape
	testKnown
	testStatement
	testMultiple
	testTable
	testWritesTable
	testSchema
	testFunction
	testMissingWhere
	testPredicted
	testPlanCost
	testPlanRows
	testBehaviour

	identityTests  = testUser | testDatabase | testAddress
	structureTests = testTable | testWritesTable | testSchema | testFunction | testMissingWhere
	planTests      = testPlanCost | testPlanRows
	estimateTests  = testPredicted | planTests
	textTests      = testScore | testShape | testKnown | testStatement | testMultiple | structureTests
)

// matcher is a set of conditions, all of which must hold.
type matcher struct {
	conditions
	tests    tests
	shapes   map[shapeID]struct{}
	commands sqltext.CommandSet
	// every is set in an `unless`, where a list must cover all of a message's
	// statements and names. In a `when`, one of them is enough.
	every bool
	// excuses is the `when` beside an `unless` of a rule on statements.
	excuses *matcher
	// trustsKnown lets the baseline and the profile overrule the score.
	trustsKnown bool
	searchPath  []string
}

func newMatcher(c conditions, every bool, searchPath []string) matcher {
	m := matcher{conditions: c, every: every, searchPath: searchPath, shapes: make(map[shapeID]struct{}, len(c.Shape))}
	for test, given := range map[tests]bool{
		testUser: c.User != nil, testDatabase: c.Database != nil, testAddress: c.Address != nil,
		testScore: c.MinInjectionScore != nil, testShape: c.Shape != nil, testKnown: c.Known != nil,
		testStatement: c.Statement != nil, testMultiple: c.MultipleStatements != nil,
		testTable: c.Table != nil, testWritesTable: c.WritesTable != nil, testSchema: c.Schema != nil,
		testFunction: c.Function != nil, testMissingWhere: c.MissingWhere != nil,
		testPredicted: c.MinPredictedTime != nil, testPlanCost: c.MinPlanCost != nil, testPlanRows: c.MinPlanRows != nil,
		testBehaviour: c.behaviourConditions != behaviourConditions{},
	} {
		if given {
			m.tests |= test
		}
	}
	for _, shape := range c.Shape {
		m.shapes[shape] = struct{}{}
	}
	for _, kind := range c.Statement {
		m.commands |= kind.commands
	}
	return m
}

// verdict is a Truth with the first reason for which it is Unknown.
type verdict struct {
	Truth
	why string
	// needsStructure means that a Structure could settle it.
	needsStructure bool
}

// require ands one more condition in.
func (v *verdict) require(t Truth, whyUnknown string) {
	if t == Unknown && v.Truth == True {
		v.why = whyUnknown
	}
	v.Truth = v.and(t)
}

// evaluate tries all conditions but those on estimates, the cheapest first.
func (m *matcher) evaluate(f *Facts) verdict {
	v := verdict{Truth: True}
	if m.tests&identityTests != 0 {
		m.requireIdentity(&v, f)
	}
	if m.tests&testBehaviour != 0 {
		m.requireBehaviour(&v, f)
	}
	if v.Truth == False || m.tests&textTests == 0 {
		return v
	}
	if f.Unreadable {
		v.require(Unknown, "the statement could not be read")
		return v
	}
	m.requireText(&v, f)
	if v.Truth != False && m.tests&structureTests != 0 {
		m.requireStructure(&v, f)
	}
	return v
}

func (m *matcher) requireIdentity(v *verdict, f *Facts) {
	if m.User != nil {
		v.require(listed(m.User, f.User), "the role is not known")
	}
	if m.Database != nil {
		v.require(listed(m.Database, f.Database), "the database is not known")
	}
	if m.Address != nil && !f.Address.IsValid() {
		v.require(Unknown, "the client's address is not known")
	} else if m.Address != nil {
		v.require(TruthOf(m.Address.Contains(f.Address)), "")
	}
}

func listed(patterns []string, name string) Truth {
	if name == "" {
		return Unknown
	}
	return TruthOf(slices.ContainsFunc(patterns, func(p string) bool { return glob(p).matches(name) }))
}

func (m *matcher) scoreHolds(f *Facts) bool {
	if m.trustsKnown && f.Known == True {
		return false
	}
	return f.Score >= *m.MinInjectionScore || m.trustsKnown && f.ProfileScore >= *m.MinInjectionScore
}

func (m *matcher) requireText(v *verdict, f *Facts) {
	if m.tests&testScore != 0 {
		v.require(TruthOf(m.scoreHolds(f)), "")
	}
	if m.tests&testKnown != 0 {
		v.require(f.Known.is(*m.Known), "there is no baseline for this role")
	}
	if m.tests&testMultiple != 0 {
		v.require(TruthOf(f.Statements > 1).is(*m.MultipleStatements), "")
	}
	if m.tests&testStatement != 0 {
		v.require(m.commandsHold(f.Commands, f.Dynamic), "the statement builds SQL at run time")
	}
	if m.tests&testShape != 0 && v.Truth != False {
		_, isListed := m.shapes[f.Shape]
		v.require(TruthOf(isListed), "")
	}
}

func (m *matcher) commandsHold(commands sqltext.CommandSet, incomplete bool) Truth {
	holds := commands&m.commands != 0
	if m.every {
		holds = commands&^m.commands == 0
	}
	if incomplete && holds == m.every {
		return Unknown
	}
	return TruthOf(holds)
}

// estimate tries the conditions on predicted time and plan. It is Unknown when
// the facts lack one of those and the other does not settle it.
func (m *matcher) estimate(f *Facts) Truth {
	t := True
	if m.tests&testPredicted != 0 {
		t = atLeast(f.HasPrediction, f.Predicted, *m.MinPredictedTime)
	}
	if m.tests&planTests != 0 {
		t = t.and(m.plan(f))
	}
	return t
}

func (m *matcher) plan(f *Facts) Truth {
	t := True
	if m.MinPlanCost != nil {
		t = atLeast(f.HasPlan, f.PlanCost, *m.MinPlanCost)
	}
	if m.MinPlanRows != nil {
		t = t.and(atLeast(f.HasPlan, f.PlanRows, *m.MinPlanRows))
	}
	return t
}

func atLeast[T float64 | time.Duration](known bool, value, least T) Truth {
	if !known {
		return Unknown
	}
	return TruthOf(value >= least)
}

// alternatives is an `unless` or `exempt`: one matcher that holds is enough.
type alternatives []matcher

func identities(list []identityConditions) alternatives {
	var as alternatives
	for _, c := range list {
		as = append(as, newMatcher(conditions{identityConditions: c}, true, nil))
	}
	return as
}

func (as alternatives) evaluate(f *Facts) verdict {
	best := verdict{Truth: False}
	for i := range as {
		switch v := as[i].evaluate(f); {
		case v.Truth == True:
			return v
		case v.Truth == Unknown && !best.needsStructure:
			best = v
		}
	}
	return best
}
