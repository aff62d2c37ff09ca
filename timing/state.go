package timing

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/google/renameio/v2"
)

var (
	historyHeader = header{"pgmoat run-time history", 1}
	lessonsHeader = header{"pgmoat timing lessons", 1}
)

type historyFile struct {
	header
	Scores  [sources]scorecard `json:"scores"`
	Records []storedRecord     `json:"records"`
}

type storedRecord struct {
	Shape    string `json:"shape"`
	User     string `json:"user"`
	Database string `json:"database"`
	Text     string `json:"text"`
	knowledge
	// Runs has the last one first.
	Runs []run `json:"runs"`
}

type lessonsFile struct {
	header
	Model   *Model    `json:"model"`
	Fresh   int       `json:"fresh"`
	Samples []*Sample `json:"samples"`
}

// Store keeps a predictor's history and learned model in a folder, as two files
// that are replaced atomically. It is for one goroutine.
type Store struct{ files []storedFile }

type storedFile struct {
	path     string
	changes  *atomic.Uint64
	contents func() any
	restore  func([]byte) error
}

// OpenStore restores a predictor from a folder, which it creates if need be. A
// file that cannot be read is set aside and reported to warn: all in it can be
// learned again, which is better than not serving. After an error in writing, the
// store may still be used.
func OpenStore(p *Predictor, dir string, warn func(error)) (*Store, error) {
	s := &Store{[]storedFile{
		{filepath.Join(dir, "history.json"), &p.historyChanges, p.historyContents, p.restoreHistory},
		{filepath.Join(dir, "learned.json"), &p.lessonChanges, p.lessonContents, p.restoreLessons},
	}}
	for _, file := range s.files {
		data, err := os.ReadFile(file.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil {
			if cause := file.restore(data); cause != nil {
				if err := os.Rename(file.path, file.path+".unread"); err != nil {
					return s, err
				}
				warn(fmt.Errorf("%s was renamed to end in .unread, and its run times will be learned again: %w", file.path, cause))
			}
		}
	}
	// Writing now shows a folder that is read-only while someone is watching.
	p.historyChanges.Add(1)
	return s, s.Save()
}

// Save writes the files whose contents have changed.
func (s *Store) Save() error {
	for _, file := range s.files {
		if file.changes.Swap(0) == 0 {
			continue
		}
		data, err := json.Marshal(file.contents())
		if err == nil {
			err = os.MkdirAll(filepath.Dir(file.path), 0o700)
		}
		if err == nil {
			err = renameio.WriteFile(file.path, data, 0o600, renameio.WithTempDir(filepath.Dir(file.path)))
		}
		if err != nil {
			file.changes.Add(1)
			return err
		}
	}
	return nil
}

func (p *Predictor) historyContents() any {
	file := historyFile{header: historyHeader}
	for r := range p.history.Values() {
		stored := storedRecord{Shape: hex.EncodeToString(r.key.Shape[:]), User: r.key.User, Database: r.key.Database, Text: r.label}
		r.mu.Lock()
		stored.knowledge = r.knowledge
		for age := range r.kept() {
			stored.Runs = append(stored.Runs, *r.run(age))
		}
		r.mu.Unlock()
		if len(stored.Runs) > 0 {
			file.Records = append(file.Records, stored)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for source, card := range p.scores {
		file.Scores[source] = scorecard{slices.Clone(card.Ratios), card.Distrusted}
	}
	return file
}

var errInconsistent = errors.New("its parts do not fit together")

func (p *Predictor) restoreHistory(data []byte) error {
	var file historyFile
	if err := historyHeader.decode(data, &file); err != nil {
		return err
	}
	var records []*Record
	for _, stored := range file.Records {
		r := &Record{key: Key{User: stored.User, Database: stored.Database}, label: label(stored.Text), knowledge: stored.knowledge}
		shape, err := hex.DecodeString(stored.Shape)
		if err != nil || len(shape) != len(r.key.Shape) || len(stored.Runs) != r.kept() || r.LastSource >= sources || r.Count > math.MaxInt64 {
			return errInconsistent
		}
		copy(r.key.Shape[:], shape)
		for age, earlier := range stored.Runs {
			*r.run(age) = earlier
		}
		r.summarise()
		records = append(records, r)
	}
	for _, card := range file.Scores {
		if len(card.Ratios) > scored || slices.ContainsFunc(card.Ratios, func(ratio float64) bool { return ratio <= 0 }) {
			return errInconsistent
		}
	}
	for _, r := range records {
		p.history.Set(r.key, r)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scores = file.Scores
	return nil
}

func (p *Predictor) lessonContents() any {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lessonsFile{lessonsHeader, p.learned.Load(), p.lessons.fresh, slices.Clone(p.lessons.samples)}
}

func (p *Predictor) restoreLessons(data []byte) error {
	var file lessonsFile
	if err := lessonsHeader.decode(data, &file); err != nil {
		return err
	}
	if slices.Contains(file.Samples, nil) {
		return errInconsistent
	}
	p.learned.Store(file.Model)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lessons = lessons{file.Samples[max(len(file.Samples)-maxLessons, 0):], file.Fresh}
	return nil
}
