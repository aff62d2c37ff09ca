package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

const stateVersion, savedRuns = 1, 5

// state is the file that carries the profile over a restart. It holds shapes, and no values.
type state struct {
	Version    int              `json:"version"`
	Statements []savedStatement `json:"statements"`
	Places     []savedPlace     `json:"places"`
}

type savedStatement struct {
	User     string   `json:"user"`
	Database string   `json:"database"`
	Key      string   `json:"key"`
	Shape    string   `json:"shape"`
	Rows     bool     `json:"rows,omitempty"`
	Standing standing `json:"standing"`
	Runs     uint64   `json:"runs"`
	First    int64    `json:"first"`
	Last     int64    `json:"last"`
	// Held has a digit for each value: the kinds of literal that it has held, and whether it varies.
	Held string `json:"held,omitempty"`
}

type savedPlace struct {
	Place
	Keys []string `json:"keys"`
}

// Save writes the profile, atomically. What is still in doubt is left out.
func (p *Profile) Save(path string) error {
	saved := state{Version: stateVersion}
	for _, place := range p.Places(time.Now()) {
		saved.Places = append(saved.Places, savedPlace{place, place.keys})
	}
	p.mu.RLock()
	for _, r := range p.roles {
		for _, s := range r.statements {
			// A breakout that hardly ran may be a value that someone typed where a number belongs.
			if s.standing == suspect || s.standing != original && s.runs.Load() < savedRuns || s.doubt != nil && s.doubt.lasts(time.Now()) {
				continue
			}
			held := make([]byte, len(s.places))
			for i := range held {
				held[i] = '0' + byte(s.places[i].held.Load())
			}
			saved.Statements = append(saved.Statements, savedStatement{
				r.user, r.database, sqltext.ShapeID(s.key).String(), s.shape, s.rows, s.standing, s.runs.Load(), s.first, s.last.Load(), string(held),
			})
		}
	}
	p.mu.RUnlock()
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// Load adds what Save wrote, if anything.
func (p *Profile) Load(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = p.restore(data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (p *Profile) restore(data []byte) error {
	var saved state
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > stateVersion:
		return fmt.Errorf("it has format version %d, and this release reads up to %d", saved.Version, stateVersion)
	case err != nil:
		return err
	case saved.Version < 1:
		return errors.New("it is not a profile, since it has no format version")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for _, one := range saved.Statements {
		id, err := sqltext.ParseShapeID(one.Key)
		name, w := roleName{one.User, one.Database}, wordsOf(one.Shape, one.Rows, nil)
		s := newStatement(key(id), one.Shape, one.Rows, w, one.First)
		if err != nil || len(one.Held) != len(s.places) || one.Standing == suspect || one.Standing > original {
			return fmt.Errorf("the statement with key %q is damaged", one.Key)
		}
		for i := range s.places {
			s.places[i].held.Store(uint32(one.Held[i] - '0'))
		}
		s.runs.Store(one.Runs)
		s.last.Store(one.Last)
		if s.standing = one.Standing; p.roles[name].find(s.key) == nil {
			p.add(name, s, w, now)
		}
	}
	for _, one := range saved.Places {
		if one.keys = one.Keys; len(one.Keys) > 0 {
			p.guard(roleName{one.User, one.Database}, &one.Place)
		}
	}
	return nil
}
