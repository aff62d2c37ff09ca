package guard

import (
	"slices"
	"time"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/profile"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
)

// ByProfile stands for the profile among the names of the models that give scores.
const ByProfile = "profile"

// Profile returns what the guard has learned of each role's usual statements.
func (g *Guard) Profile() *profile.Profile { return g.profile }

// profiling is a judge's dealings with the profile.
type profiling struct {
	// sender is nil if only a baseline's shapes are to be compared.
	sender *profile.Client
	// running is set while a statement is read that is about to run.
	running bool
	// proved is told of each place that is newly proved injectable. It may be nil.
	proved func(*profile.Place)
	// news is nil if the profile knows the last statement, or was not asked.
	news *news
}

// news is what the profile says of a text that it does not know.
type news struct {
	in profile.Case
	profile.Verdict
	// span is what was added, masked.
	span string
}

// shapeAndForm names the lexed text.
func (a *analysis) shapeAndForm(s *scratch) {
	s.marks = s.marks[:0]
	s.out = s.text.AppendMarkedShape(s.out[:0], &s.marks)
	if a.name(s.out, s.text.SetsWordValue()); a.shapeText == "" {
		s.marks = s.marks[:0]
	}
	a.form = profile.NewForm(&s.text.Text, a.shape, a.shapeText, s.marks)
}

// consultProfile raises the score of a text that breaks out of a usual statement.
func (j *judge) consultProfile() {
	live := j.sender != nil && j.rules.Policy.Profile.Enabled
	if j.news, j.facts.ProfileScore = nil, 0; j.facts.Unreadable || !live && j.facts.Known != policy.False {
		return
	}
	in := profile.Input{Form: &j.analysis.form, SQL: j.source.sql, Dialect: j.source.dialect, Idle: !j.running}
	if len(in.SQL) >= hugeText {
		in.SQL, in.Dialect = j.source.firstChunk()
	}
	if live {
		if !j.sender.Ran(in) && !j.inFlood() {
			j.compare(in, true)
		}
	} else if v := j.analysis.variant.Load(); !v.apart.Load() || v.role != j.rules.Baseline.Role(j.facts.User) {
		if j.compare(in, false); j.news.Usual == "" && !in.Form.Commented() && v.role == j.rules.Baseline.Role(j.facts.User) {
			v.apart.Store(true)
		}
	}
}

// inFlood passes over most repeats of an attack that its text alone blocks, since the profile has had its say.
func (j *judge) inFlood() bool {
	const patience, every = 64, 16
	if j.analysis.score < detector.BlockThreshold || j.facts.Known == policy.True {
		return false
	}
	n := j.analysis.compared.Add(1)
	return n > patience && n%every != 0
}

// firstChunk is all of a huge script that the profile reads.
func (in source) firstChunk() (sql []byte, dialect sqltext.Dialect) {
	in.chunks(func(first source) bool {
		sql, dialect = first.sql, first.dialect
		return false
	})
	return sql, dialect
}

func (j *judge) compare(in profile.Input, live bool) {
	s := takeScratch(in.SQL)
	defer releaseScratch(s, in.SQL)
	n, sender := new(news), j.sender
	n.in = profile.Case{Input: in, Text: &s.text, Trusted: j.facts.Known == policy.True, Blocked: j.analysis.score >= detector.BlockThreshold, OnlySeeds: !live}
	if j.rules.Baseline != nil {
		n.in.Seeds = j.rules.Baseline.Role(j.facts.User).Seeds
	}
	if !live {
		sender = j.guard.profile.Suppose(j.facts.User, j.facts.Database)
	}
	if n.Verdict = sender.Judge(n.in); n.suspect() {
		n.span, j.facts.ProfileScore = s.maskedSpan(n.Start, n.End), n.Score
	}
	if n.in.Text, j.news = nil, n; n.Stray {
		j.analysis.compared.Store(0) // or the next O'Brien would count as an attack
	}
}

func (n *news) suspect() bool { return n != nil && n.Score >= detector.SuspiciousThreshold }

// teachProfile follows the last decision about a statement.
func (j *judge) teachProfile() {
	n := j.news
	if n == nil || n.in.OnlySeeds {
		return
	}
	stopped := false
	if j.score() >= detector.BlockThreshold {
		// Only an exception teaches the profile a text with such a score, not a higher threshold or monitor mode.
		worst, decision := j.facts, new(policy.Decision)
		worst.Score = 1
		j.rules.Policy.Decide(&worst, decision)
		stopped = slices.ContainsFunc(decision.Matches, func(m policy.Match) bool {
			return m.Rule.Name == policy.InjectionRule || m.Rule.RestsOnScore() && m.Rule.Action == policy.Block
		})
	}
	if place := j.sender.Learn(n.in, &n.Verdict, stopped); place != nil && j.proved != nil {
		j.proved(place)
	}
}

func (j *judge) score() float64 { return max(j.facts.Score, j.facts.ProfileScore) }

func (j *judge) decidedBy() string {
	if j.facts.ProfileScore > j.facts.Score {
		return ByProfile
	}
	return j.analysis.decidedBy.String()
}

// explainNews adds the usual statement, and what was added to it, to an event about the score.
func (j *judge) explainNews(e *eventlog.Event) {
	n, s := j.news, e.Statement
	switch {
	case n != nil && n.Stray:
		// The fault is the application's, and whoever typed O'Brien may be honest.
		e.Reason, e.Remedy, s.Usual = n.Reason, bindRemedy, eventlog.Cut(n.Usual, maxText)
		s.Injection, s.Span, s.Reasons = false, "", nil
	case n.suspect():
		e.Reason, s.Span, s.Usual = n.Reason, n.span, eventlog.Cut(n.Usual, maxText)
		s.Reasons = append([]string{e.Reason}, s.Reasons[:min(len(s.Reasons), topReasons-1)]...)
	}
}

// addNews does the same for an explanation.
func (j *judge) addNews(judged *explain.Judgement) {
	if n := j.news; n.suspect() {
		judged.Score, judged.Usual, judged.Splice = j.score(), n.Usual, explain.Span{Start: n.Start, End: n.End}
	}
}

const bindRemedy = "find the code that builds this statement, and make it bind the value as a parameter, or take the name from a fixed list"

func (s *session) openProfile() {
	s.sender, s.proved = s.guard.profile.Open(s.client.User, s.client.Database, s.facts.Address, time.Now), s.logInjectable
}

func (s *session) logInjectable(place *profile.Place) {
	e := eventlog.New(eventlog.StatementInjectable, "a statement is open to SQL injection")
	e.Client, e.InForce, e.Remedy = snapshot(s.client), s.rules.inForce, bindRemedy
	e.Reason = "input has left its place in the statement, which is now guarded"
	e.Statement = &eventlog.Statement{Text: eventlog.Cut(place.Statement, maxText), ShapeID: place.ShapeID, Place: place.Where}
	tagged := s.source
	if s.news.Stray { // which has turned the application's comments inside out
		tagged.sql, tagged.dialect.Encoding = s.news.Mended, 0
	}
	e.Statement.TraceID, e.Statement.Tags = commentTags(tagged, s.rules.Policy.Events.Tags)
	s.guard.Emit(e)
}
