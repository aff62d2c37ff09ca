package behaviour

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const stateVersion = 1

// state is the file that carries norms, addresses, hours and habits over a restart.
type state struct {
	Version int                  `json:"version"`
	Clients []savedClient        `json:"clients"`
	Roles   map[string]savedRole `json:"roles"`
}

type savedClient struct {
	Key
	Since         int64   `json:"since"`
	LastActive    int64   `json:"last_active"`
	Norm          float64 `json:"norm"`
	ActiveSeconds int     `json:"active_seconds"`
	Hours         hours   `json:"hours"`
}

type savedRole struct {
	Since  int64            `json:"since"`
	Hours  hours            `json:"hours"`
	Habits map[string]int64 `json:"habits"`
}

// Save writes what has been learned, atomically.
func (t *Tracker) Save(path string) error {
	saved := state{Version: stateVersion, Roles: map[string]savedRole{}}
	t.mu.Lock()
	for _, c := range t.clients {
		saved.Clients = append(saved.Clients, savedClient{c.key, c.since, c.lastActive, c.norm, c.activeSeconds, c.hours})
	}
	for name, r := range t.roles {
		saved.Roles[name] = savedRole{r.since, r.hours, map[string]int64{}}
		for shape, last := range r.habits {
			saved.Roles[name].Habits[sqltext.ShapeID(shape).String()] = last
		}
	}
	t.mu.Unlock()
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// Load reads what Save wrote, if anything, into a tracker that has not been used.
func (t *Tracker) Load(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var saved state
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if saved.Version > stateVersion {
		err = fmt.Errorf("it has format version %d, and this release reads up to %d", saved.Version, stateVersion)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	slices.SortFunc(saved.Clients, func(a, b savedClient) int { return cmp.Compare(a.LastActive, b.LastActive) })
	for _, s := range saved.Clients {
		if t.clients[s.Key] == nil {
			c := t.add(s.Key, s.Since)
			c.lastActive, c.norm, c.activeSeconds, c.hours = s.LastActive, s.Norm, max(s.ActiveSeconds, 0), s.Hours
			t.rest(c)
		}
	}
	for name, r := range t.roles {
		s, found := saved.Roles[name]
		if !found {
			continue
		}
		r.since, r.hours = s.Since, s.Hours
		for text, last := range s.Habits {
			if shape, err := sqltext.ParseShapeID(text); err == nil {
				r.habits[shape] = last
			}
		}
	}
	return nil
}
