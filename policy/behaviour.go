package policy

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Conduct is how one role at one address has behaved of late. It is shared read-only.
type Conduct struct {
	// RateRatio is its statement rate over its own norm, or 0 until it has one.
	RateRatio float64
	// SyntaxErrors and Suspicious are counts for the last minute.
	SyntaxErrors, Suspicious int
	NewAddress, UnusualHour  bool
}

// Behaviour holds the facts that differ from one run of a text to the next.
type Behaviour struct {
	Conduct *Conduct
	// Repeats counts this write and the identical ones just before it.
	Repeats int
	// Amounts are what the message writes to columns that [Policy.WatchesColumn].
	Amounts []Amount
}

// Amount is the largest number that a statement writes to a column.
type Amount struct {
	// An empty Table or Column stands for any.
	Table, Column string
	Value         float64
	// Unknown, if not empty, says why there may be a larger one.
	Unknown string
}

// behaviourConditions are the keys of a `when` that read a [Behaviour].
type behaviourConditions struct {
	MinRateRatio    *float64    `yaml:"min_rate_ratio"`
	MinSyntaxErrors *int        `yaml:"min_syntax_errors"`
	MinSuspicious   *int        `yaml:"min_suspicious"`
	NewAddress      *bool       `yaml:"new_address"`
	UnusualHour     *bool       `yaml:"unusual_hour"`
	MinRepeats      *int        `yaml:"min_repeats"`
	ValueAbove      *valueLimit `yaml:"value_above"`
}

// MostRepeats is where the count of repeats stops.
const MostRepeats = 4095

func (c *behaviourConditions) check() error {
	switch {
	case valueOr(c.MinRateRatio, 2) <= 1:
		return errorAtKey("min_rate_ratio", "min_rate_ratio is a multiple of the client's usual rate, so it must be above 1: write 10, for example")
	case valueOr(c.MinSyntaxErrors, 1) < 1:
		return errorAtKey("min_syntax_errors", "min_syntax_errors must be 1 or more")
	case valueOr(c.MinSuspicious, 1) < 1:
		return errorAtKey("min_suspicious", "min_suspicious must be 1 or more")
	case valueOr(c.MinRepeats, 2) < 2 || valueOr(c.MinRepeats, 2) > MostRepeats:
		return errorAtKey("min_repeats", "min_repeats counts the write itself, and must be from 2 to %d", MostRepeats)
	case !valueOr(c.NewAddress, true):
		return errorAtKey("new_address", "new_address takes only true: remove it to match every address")
	case !valueOr(c.UnusualHour, true):
		return errorAtKey("unusual_hour", "unusual_hour takes only true: remove it to match every hour")
	}
	return nil
}

func (c *behaviourConditions) readsConduct() bool {
	return c.MinRateRatio != nil || c.MinSyntaxErrors != nil || c.MinSuspicious != nil || c.NewAddress != nil || c.UnusualHour != nil
}

func (c *behaviourConditions) requireBehaviour(v *verdict, f *Facts) {
	b := f.Behaviour
	if b == nil {
		v.require(False, "")
		return
	}
	if c.readsConduct() {
		v.require(TruthOf(b.Conduct != nil && c.conductHolds(b.Conduct)), "")
	}
	if c.MinRepeats != nil {
		v.require(TruthOf(b.Repeats >= *c.MinRepeats), "")
	}
	if c.ValueAbove != nil && f.Unreadable {
		v.require(Unknown, "the statement could not be read")
	} else if c.ValueAbove != nil {
		v.require(c.ValueAbove.exceededBy(b.Amounts))
	}
}

func (c *behaviourConditions) conductHolds(is *Conduct) bool {
	return (c.MinRateRatio == nil || is.RateRatio >= *c.MinRateRatio) &&
		(c.MinSyntaxErrors == nil || is.SyntaxErrors >= *c.MinSyntaxErrors) &&
		(c.MinSuspicious == nil || is.Suspicious >= *c.MinSuspicious) &&
		(c.NewAddress == nil || is.NewAddress) && (c.UnusualHour == nil || is.UnusualHour)
}

// valueLimit is the value of value_above.
type valueLimit struct {
	// Column is a table and its column, in the places of a schema and its table.
	Column namePattern `yaml:"column"`
	Limit  *float64    `yaml:"limit"`
}

func (l *valueLimit) validate() error {
	if l.Column.schema.glob == "" || l.Limit == nil {
		return errorAtKey("column", "value_above needs a table, its column and a limit: write {column: transfers.amount, limit: 5000}")
	}
	return nil
}

func (l valueLimit) String() string {
	return fmt.Sprintf("{column: %s, limit: %s}", l.Column, strconv.FormatFloat(*l.Limit, 'f', -1, 64))
}

func (l *valueLimit) watches(table, column string) bool {
	return (table == "" || l.Column.schema.matches(table)) && (column == "" || l.Column.name.matches(column))
}

func (l *valueLimit) exceededBy(amounts []Amount) (exceeded Truth, whyUnknown string) {
	exceeded = False
	for _, amount := range amounts {
		switch {
		case !l.watches(amount.Table, amount.Column):
		case amount.Value > *l.Limit:
			return True, ""
		case amount.Unknown != "":
			exceeded, whyUnknown = Unknown, amount.Unknown
		}
	}
	return exceeded, whyUnknown
}

// WatchesValues reports whether any rule has value_above.
func (p *Policy) WatchesValues() bool {
	return slices.ContainsFunc(p.Rules, func(r *Rule) bool { return r.when.ValueAbove != nil })
}

// WatchesColumn reports whether a value_above names the column or, if that is
// empty, any column of the table.
func (p *Policy) WatchesColumn(table, column string) bool {
	return slices.ContainsFunc(p.Rules, func(r *Rule) bool {
		return r.when.ValueAbove != nil && r.when.ValueAbove.watches(table, column)
	})
}

// Episodic reports whether the rule logs a state that lasts, and so should
// speak once for all the statements that it matches meanwhile. perShape is set
// if it tells statements apart, so that each shape is news.
func (r *Rule) Episodic() (episodic, perShape bool) {
	episodic = r.Action == Log && r.when.tests&testBehaviour != 0 && r.when.ValueAbove == nil
	return episodic, r.when.MinRepeats != nil || r.when.tests&(textTests|estimateTests) != 0
}

// Drop removes the matches of rules for which stale returns true.
func (d *Decision) Drop(stale func(*Rule) bool) {
	matches := d.Matches
	d.Action, d.Would, d.Matches = Allow, Allow, matches[:0]
	for _, m := range matches {
		if !stale(m.Rule) {
			d.add(m)
		}
	}
}

// Oddity is a kind of behaviour that is logged without a rule.
type Oddity uint8

// The oddities.
const (
	OddRate Oddity = iota
	OddSyntaxErrors
	OddSuspicious
	OddAddress
	OddHour
	OddRepeats
	// Oddities is their number.
	Oddities
)

var oddityNames = []string{"rate", "syntax_errors", "suspicious", "new_address", "unusual_hour", "repeats"}

func (o Oddity) String() string { return oddityNames[o] }

// UnmarshalText reads an item of behaviour.alerts.
func (o *Oddity) UnmarshalText(text []byte) error { return choose(o, text, oddityNames) }

// Watch is the setting `behaviour`.
type Watch struct {
	Alerts []Oddity `yaml:"alerts,mayBeEmpty"`
	// Learning is how long a client or role is watched before it is compared with its past.
	Learning time.Duration `yaml:"learning"`
}

func defaultWatch() Watch {
	return Watch{Alerts: []Oddity{OddRate, OddSyntaxErrors, OddSuspicious, OddAddress, OddHour, OddRepeats}, Learning: time.Hour}
}
