package guard

import (
	"strings"
	"sync/atomic"
	"time"
	"unique"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// maxClearances bounds the senders that one analysis remembers. Others are judged each time.
const maxClearances = 4

// sender is all that a clearance knows of a client.
type sender struct{ user, database, searchPath string }

func senderOf(f *policy.Facts) unique.Handle[sender] {
	return unique.Make(sender{f.User, f.Database, strings.Join(f.SearchPath, "\x00")})
}

// clearance remembers that no rule can match an analysed text from one sender
// for as long as it runs fast, so that it need not be judged again. Like the
// analysis, it ends with the rules.
type clearance struct {
	sender unique.Handle[sender]
	// below is the predicted time at which it stops holding, or 0 if it never holds.
	below time.Duration
	// record is nil for a text that takes no time.
	record atomic.Pointer[timing.Record]
	// thresholds is set if the record must also be known to be fast.
	thresholds *timing.Thresholds
	next       *clearance
}

// clearanceFor returns nil if the sender has none, and then how many others do.
func (a *analysis) clearanceFor(who unique.Handle[sender]) (c *clearance, others int) {
	for c = a.clearances.Load(); c != nil && c.sender != who; c = c.next {
		others++
	}
	return c, others
}

// lookUp leaves a statement's analysis in its note, and returns it with the sender's clearance, if any.
func (s *session) lookUp(statement *proxy.Statement) (*analysis, *clearance) {
	rules := s.guard.Rules()
	a, _ := statement.Note.(*analysis)
	if a == nil || a.generation != rules.generation {
		a = rules.analyse(sourceOf(statement), &s.finder)
		statement.Note = a
	}
	if c, _ := a.clearanceFor(s.sender); c != nil && c.below > 0 {
		return a, c
	}
	return a, nil
}

// check reports whether the clearance holds for the next run, and gives that run's Note and Watch.
func (c *clearance) check() (note any, watch, holds bool) {
	record := c.record.Load()
	if record == nil {
		return nil, false, true
	}
	holds = !record.Evicted() && record.Typical() < c.below && (c.thresholds == nil || record.KnownFast(*c.thresholds))
	return record, record.NeedsWatch(), holds
}

// keepClearance is called when the rules have just allowed a statement.
func (s *session) keepClearance() {
	a := s.analysis
	if !s.estimate.usual || a.key == "" {
		return
	}
	c, others := a.clearanceFor(s.sender)
	switch {
	case c == nil && others < maxClearances:
		c = &clearance{sender: s.sender, below: s.clearBelow(), next: a.clearances.Load()}
		if c.record.Store(s.estimate.record); s.rules.estimates {
			c.thresholds = &s.rules.thresholds
		}
		a.clearances.CompareAndSwap(c.next, c)
	case c != nil && c.record.Load() != s.estimate.record:
		c.record.Store(s.estimate.record)
	}
}

// clearBelow returns 0 unless the facts hold for every text with this analysis,
// and its run asks nothing of the proxy.
func (s *session) clearBelow() time.Duration {
	const named = sqltext.CommandSet(1<<sqltext.CmdPrepare | 1<<sqltext.CmdExecute | 1<<sqltext.CmdClose)
	a := s.analysis
	if a.commands&named != 0 || len(a.executes)+len(a.names) > 0 || a.readsCopyData || s.guard.options.Learner != nil ||
		s.facts.Structure != a.structure.Load() || s.splice != nil && s.splice != a.splice.Load() {
		return 0
	}
	return s.rules.Policy.ClearBelow(s.facts)
}
