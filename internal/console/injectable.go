package console

import (
	"net/http"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/profile"
)

type injectable struct {
	profile.Place
	GuardedUntil time.Time `json:"guarded_until"`
}

func (c *Console) injectable(*http.Request) (any, *problem) {
	const longest = 2 << 10
	places := []injectable{}
	if c.Guard.Rules().Policy.Profile.Enabled {
		for _, place := range c.Guard.Profile().Places(time.Now()) {
			place.Statement, place.First, place.Last = eventlog.Cut(place.Statement, longest), place.First.UTC(), place.Last.UTC()
			places = append(places, injectable{place, place.Last.Add(profile.GuardTime)})
		}
	}
	return places, nil
}
