package guard

import (
	"net/netip"
	"time"

	"github.com/pgmoat/pgmoat/internal/profile"
)

const (
	// recordTime is how far the profile's clock moves with each record of a file.
	recordTime = 100 * time.Millisecond
	// maxReplayed bounds the connections that are followed at once.
	maxReplayed = 4096
)

// replay makes up the connections of a log or recording, which does not tell when they end.
type replay struct {
	now time.Time
	// recent holds those seen lately, and older those before the last time that recent was full.
	recent, older map[connectionName]*profile.Client
	last          connectionName
	newest        *profile.Client
}

type connectionName struct {
	user, database, connection string
	address                    netip.Addr
}

func (r *replay) clock() time.Time { return r.now }

func (r *replay) senderOf(in *Input, p *profile.Profile) *profile.Client {
	if !in.InOrder {
		return nil
	}
	if r.recent == nil {
		r.now = time.Now()
	}
	if r.now = r.now.Add(recordTime); r.recent == nil || len(r.recent) == maxReplayed {
		r.recent, r.older = map[connectionName]*profile.Client{}, r.recent
	}
	name := connectionName{in.User, in.Database, in.Connection, in.Address}
	sender := r.recent[name]
	if sender == nil {
		if sender = r.older[name]; sender == nil {
			// A connection is taken to have ended when the next begins.
			if r.newest != nil && in.Connection != "" {
				r.newest.Close()
			}
			sender = p.Open(in.User, in.Database, in.Address, r.clock)
			r.newest = sender
		}
		r.recent[name] = sender
	} else if sender != r.newest && name != r.last {
		sender.Resume()
	}
	r.last = name
	return sender
}

// Places returns the places that the inputs so far have proved injectable.
func (c *Checker) Places() []*profile.Place { return c.places }
