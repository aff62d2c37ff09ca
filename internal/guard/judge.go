package guard

import (
	"errors"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltree"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

var errUnknownEncoding = errors.New("the client's encoding is unknown to pgmoat: connect with client_encoding=UTF8")

// judge decides about one client's statements, one at a time. Its fields hold
// the last statement until the next.
type judge struct {
	guard     *Guard
	finder    finder
	rules     *Rules
	source    source
	analysis  *analysis
	facts     policy.Facts
	decision  policy.Decision
	behaviour policy.Behaviour
	// splice is nil unless the baseline lacks the shape.
	splice *spliceCheck
	// estimate is zero if the statement was judged without its run time.
	estimate estimate
	cursors  cursors
	// instances and jobs are the estimator's, kept for their memory.
	instances []instance
	jobs      []job
	// stepAside is called before a wait for the parser. It is nil offline.
	stepAside func()
	// offline is set where nothing runs, and planAtHand where a plan costs nothing.
	offline, planAtHand bool
}

// read gathers the facts that the text gives. known is its earlier analysis, or nil.
func (j *judge) read(in source, known *analysis) { j.readUnder(j.guard.Rules(), in, known) }

func (j *judge) readUnder(rules *Rules, in source, known *analysis) {
	j.rules, j.source, j.estimate = rules, in, estimate{}
	if known == nil || known.generation != j.rules.generation {
		known = j.rules.analyse(in, &j.finder)
	}
	j.analysis = known
	j.facts = policy.Facts{
		User: j.facts.User, Database: j.facts.Database, Address: j.facts.Address, SearchPath: j.facts.SearchPath,
		Unreadable: known.unreadable != nil, Shape: known.shape, Commands: known.commands,
		Dynamic: known.dynamic, Statements: known.statements, Score: known.score, Structure: known.structure.Load(),
		Behaviour: j.facts.Behaviour,
	}
	j.consultBaseline()
}

// weigh applies the rules to the facts so far.
func (j *judge) weigh() {
	j.rules.Policy.Decide(&j.facts, &j.decision)
	if j.decision.NeedsStructure {
		j.facts.Structure = j.structure()
		j.rules.Policy.Decide(&j.facts, &j.decision)
	}
}

func (j *judge) decide() {
	j.weigh()
	if learner := j.guard.options.Learner; learner != nil && !j.facts.Unreadable {
		learner.Observe(j.lesson())
	}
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
