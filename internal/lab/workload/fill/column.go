package fill

import (
	"math"
	"strings"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
)

// nullShare of the rows have NULL where they may.
const nullShare = 0.05

type column struct {
	*dbschema.Column
	choice
	table *table
	scale scale
	// limits has an entry for each partition, or just one.
	limits []limits
	// partitions is set if the column decides the partition.
	partitions bool
	// given is set if the user listed its values, which then stand even under a foreign key.
	given bool
	key   *foreignKey
	// counts is set if it must differ in each row, and required if it must never be NULL.
	counts, required bool
	largestHeld      float64
}

func newColumn(t *table, source *dbschema.Column, listed []string, seed uint64) *column {
	c := &column{Column: source, table: t, scale: scaleOf(source), required: source.NotNull || listed != nil, largestHeld: math.Inf(-1)}
	c.salt = mix(seed, hash(t.Name), hash(c.Name))
	common := noLimits
	if common.listed = source.Labels; source.Type == "bool" {
		common.listed = []string{"true", "false"}
	}
	for _, check := range source.Checks {
		common = common.narrow(c, "VALUE", check)
	}
	for _, check := range t.Checks {
		common = common.narrow(c, c.Name, check)
		// The condition may be about NULL, and a value is the safer guess.
		c.required = c.required || strings.Contains(check, c.Name)
	}
	for _, condition := range t.Partitions {
		c.limits = append(c.limits, common.narrow(c, c.Name, condition))
		c.partitions = c.partitions || strings.Contains(condition, "("+c.Name+" IS NOT NULL)")
	}
	if listed != nil {
		common.listed, c.partitions, c.given = listed, false, true
	}
	if c.required = c.required || c.partitions; !c.partitions {
		c.limits = []limits{common}
	}
	c.size = func() int { return len(c.limits[0].listed) }
	return c
}

// chooser returns what picks the column's value among a fixed few, or nil if any will do.
func (c *column) chooser() *choice {
	switch {
	case c.key != nil:
		return &c.key.choice
	case len(c.limits[0].listed) > 0 && !c.partitions:
		return &c.choice
	}
	return nil
}

// writable reports whether the column is given values. Others get their default.
func (c *column) writable() bool {
	return !c.Generated && (c.chooser() != nil || c.scale.format != nil)
}

// span returns the positions that the column's values lie between.
func (c *column) span(l limits) (low, high float64) {
	s := c.scale
	low, high = s.low, s.high
	if c.counts {
		low, high = max(s.low, s.step, c.largestHeld+s.step), s.most
	}
	switch usual := s.high - s.low; {
	case l.low > -math.MaxFloat64 && l.high < math.MaxFloat64:
		low, high = l.low, l.high
	case l.low > -math.MaxFloat64:
		low, high = l.low, max(high, l.low+usual)
		if !c.partitions {
			low = max(low, s.low)
		}
	case l.high < math.MaxFloat64:
		low, high = min(low, l.high-usual), l.high
		if s.low <= l.high {
			low = s.low
		}
	}
	if c.counts {
		low = max(low, c.largestHeld+s.step)
	}
	const slack = 1e-9 // for steps such as 0.01, which a float does not hold exactly
	return math.Ceil(low/s.step-slack) * s.step, math.Floor(min(high, s.most)/s.step+slack) * s.step
}

// room is how many different values the column can hold.
func (c *column) room() int {
	room := float64(1 << 40)
	for _, l := range c.limits {
		switch low, high := c.span(l); {
		case len(l.listed) > 0:
			room = min(room, 1)
		case c.Category == "S":
			room = min(room, math.Pow(36, min(l.high, c.scale.most))-float64(c.table.held)-1)
		case c.counts:
			room = min(room, (high-low)/c.scale.step+1)
		default:
			counting := *c
			counting.counts = true
			return counting.room()
		}
	}
	return max(int(room), 0) * len(c.limits)
}

func (t *table) value(c *column, row, depth int) (value string, null bool) {
	if c.key != nil && depth < deepest {
		return t.referred(c.key, c, row, depth)
	}
	if !c.required && !c.counts && c.group == nil && share(c.salt, uint64(row), 1) < nullShare {
		return "", true
	}
	if value = t.element(c, row, depth); c.Array && !strings.HasPrefix(value, "{") || c.Array && len(c.limits[0].listed) == 0 {
		value = `{"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"}`
	}
	return value, false
}

func (t *table) element(c *column, row, depth int) string {
	l, ordinal := c.limits[row%len(c.limits)], row/len(c.limits)
	switch {
	case len(l.listed) > 0 && c.partitions:
		return l.listed[mix(c.salt, uint64(row))%uint64(len(l.listed))]
	case len(l.listed) > 0:
		return l.listed[c.pick(row)]
	case c.Category == "S":
		return c.text(l, row)
	}
	low, high := c.span(l)
	if c.counts || c.key != nil {
		return c.scale.format(low+float64(ordinal)*c.scale.step, c.salt+uint64(t.held))
	}
	if l.after != "" && depth < deepest {
		earlier, _ := t.value(t.column(l.after), row, depth+1)
		if at, known := position(earlier); known {
			low = max(low, (math.Floor(at/c.scale.step)+1)*c.scale.step)
			high = max(min(high, low+(c.scale.high-c.scale.low)/10), low)
		}
	}
	steps := math.Floor(share(c.salt, uint64(row)) * (math.Round((high-low)/c.scale.step) + 1))
	return c.scale.format(low+steps*c.scale.step, c.salt)
}
