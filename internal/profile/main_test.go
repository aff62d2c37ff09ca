package profile_test

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/profile"
)

// app is a role with a clock of its own.
type app struct {
	*profile.Profile
	now time.Time
}

func newApp() *app { return &app{profile.New(profile.Options{}), time.Now()} }

type connection struct{ *profile.Client }

func (a *app) connect() connection {
	a.now = a.now.Add(time.Millisecond)
	return connection{a.Open("app", "shop", netip.MustParseAddr("10.0.0.1"), func() time.Time { return a.now })}
}

// send does what the guard does under the default policy, for a text that is harmless by itself.
func (c connection) send(sql string) profile.Verdict {
	in := profile.CaseOf(sql)
	if c.Ran(in.Input) {
		return profile.Verdict{}
	}
	v := c.Judge(in)
	v.Proof = c.Learn(in, &v, blocks(v))
	return v
}

func blocks(v profile.Verdict) bool { return v.Score >= 0.8 }

func fill(template, input string) string { return strings.ReplaceAll(template, "{}", input) }

// warm makes a template usual, with the given inputs or else with numbers.
func (c connection) warm(template string, inputs ...string) connection {
	for i := range profile.UsualRuns {
		input := fmt.Sprint(i)
		if len(inputs) > 0 {
			input = inputs[i%len(inputs)]
		}
		c.send(fill(template, input))
	}
	return c
}

const (
	login  = "SELECT id FROM staff WHERE name = 'kim' AND pin = '{}'"
	byName = "SELECT id, city FROM shops WHERE region = 4 AND name = '{}' ORDER BY id"
	byID   = "SELECT id, body FROM notes WHERE team = 4 AND author = {}"
	sorted = "SELECT id, city FROM shops WHERE region = 4 ORDER BY {} LIMIT 9"
)
