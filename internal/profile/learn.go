package profile

import (
	"sync/atomic"
	"time"
)

// A change takes over once it has come for takeoverTime, and takeoverRuns times, without its usual statement.
const takeoverRuns, takeoverTime = 20, time.Minute

// Learn adds a judged text to the profile. stopped says that a rule on the score
// would block it. It returns the place that the text proves injectable, if that is news.
func (c *Client) Learn(in Case, v *Verdict, stopped bool) (proved *Place) {
	if v.Proof != nil && (stopped || v.Stray || !in.Blocked) {
		proved = c.profile.prove(c.name, v.Proof)
	}
	if v.Stray || in.Form.open || v.words.at(len(v.words)-1) == shapeRest || in.Blocked && stopped {
		return proved
	}
	if s := c.admit(&in, v, stopped); s.standing != suspect {
		c.remember(s)
		c.count(s, &in.Input)
	} else {
		s.last.Store(c.now().Unix())
	}
	return proved
}

// admit stores the text's statement with the standing that it has earned.
func (c *Client) admit(in *Case, v *Verdict, stopped bool) *statement {
	p, now, b := c.profile, c.now(), v.breakout
	p.mu.Lock()
	defer p.mu.Unlock()
	earned := suspect
	switch {
	case b == nil:
		earned = original
	case v.risk < harmlessBelow:
		earned = harmless
	case v.risk < logFrom, v.Score >= blockFrom && !stopped: // the policy has an exception for it
		earned = tolerated
	}
	s := p.roles[c.name].find(in.Form.key)
	if s != nil && s.standing != suspect {
		return s
	}
	if s != nil && earned == suspect {
		if in.Idle && !stopped {
			return s // its Bind will count
		}
		s.sample(&in.Input)
		if s.doubt.arrive(now); !c.takesOver(s, v, stopped) {
			return s
		}
		earned = tolerated
	}
	fresh := newStatement(in.Form.key, in.Form.shape, in.Form.rows, v.words, now.Unix())
	if fresh.standing = earned; s != nil {
		p.remove(p.roles[c.name], s)
		fresh.places = s.places
		if s.runs.Load() < UsualRuns && v.risk >= logFrom && (stopped || v.Score < blockFrom) {
			fresh.doubt, s.doubt.pooled = s.doubt, stopped
		}
		fresh.runs.Store(uint64(min(s.doubt.streak, UsualRuns-1)))
	} else if earned == suspect {
		fresh.doubt = &doubt{usual: b.usual.statement, arrived: now}
		fresh.doubt.arrive(now)
		fresh.sample(&in.Input)
	}
	p.add(c.name, fresh, v.words, now)
	return fresh
}

// takesOver reports whether a suspect has become a statement in its own right.
// One that was only ever worth logging has been logged enough by then.
func (c *Client) takesOver(s *statement, v *Verdict, stopped bool) bool {
	if v.risk < blockFrom && !v.breakout.features.has(widens) {
		return s.runs.Add(1) >= UsualRuns
	}
	if s.doubt.streak < takeoverRuns || v.breakout.usual.seeded || v.breakout.features.has(cuts) {
		return false
	}
	// Behind a pooler, a release comes on the old code's connections.
	return !stopped || s.varies() && s.doubt.outlasted(c.now()) && !v.breakout.features.has(sensitive, grants)
}

// doubt follows a suspect change beside its usual statement, to tell a release from an attack.
type doubt struct {
	usual *statement
	// arrived is when the change first came, and since when it first came after the usual statement's last run.
	arrived, since time.Time
	// streak counts its runs from then on.
	streak int
	// usualRuns is the usual statement's count at that time.
	usualRuns atomic.Uint64
	// beside is set once the usual statement has run after the change arrived.
	beside bool
	// pooled is set if it took over on connections that had run the usual statement.
	pooled bool
}

// arrive notes one more run of the change. It needs the write lock.
func (d *doubt) arrive(now time.Time) {
	if runs := d.usual.runs.Load(); d.usualRuns.Swap(runs) != runs || d.streak == 0 {
		d.beside, d.since, d.streak = d.beside || d.streak > 0, now, 0
	}
	d.streak++
	d.usual.watched.Store(true)
}

// outlasted reports whether the usual statement has been silent for longer than chance allows.
func (d *doubt) outlasted(now time.Time) bool {
	gap := time.Duration(d.usual.last.Load()-d.usual.first) * time.Second / time.Duration(max(d.usual.runs.Load(), 1))
	return now.Sub(d.since) >= max(takeoverTime, takeoverRuns*gap)
}

// returns reports whether a change that took over was no release after all: it
// comes from the old code's own connection, or the usual statement is back and runs more.
func (d *doubt) returns(change *statement, c *Client) bool {
	since := d.usual.runs.Load() - d.usualRuns.Load()
	oldCode := !c.opened.After(d.arrived) && c.ran[d.usual.key] != nil && (!d.pooled || since > 0)
	return (oldCode || since > change.runs.Load()) && d.lasts(c.now())
}

func (d *doubt) lasts(now time.Time) bool { return now.Sub(d.arrived) < 24*time.Hour }

func (d *doubt) ranBeside() bool { return d.beside || d.usual.runs.Load() != d.usualRuns.Load() }
