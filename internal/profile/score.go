package profile

import (
	_ "embed"
	"sync"

	"github.com/pgmoat/pgmoat/forest"
)

//go:embed shipped.forest
var shippedFile []byte

var shipped = sync.OnceValue(func() *forest.Forest {
	model, err := forest.Unmarshal(shippedFile)
	if err != nil || model.Width() != Width {
		panic("the profile's built-in forest does not fit this program: run `make model`")
	}
	return model
})

// topScore is the most that the profile gives: only a text can be a certain attack.
const topScore = 0.99

// scorer remembers the forest's answers, since most changes have the same few features.
type scorer struct {
	mu     sync.Mutex
	scores map[Features]float64
}

func (s *scorer) score(f *Features) float64 {
	const kept = 1024
	s.mu.Lock()
	defer s.mu.Unlock()
	score, known := s.scores[*f]
	if !known {
		if score = min(shipped().Score(f[:]), topScore); s.scores == nil || len(s.scores) == kept {
			s.scores = map[Features]float64{}
		}
		s.scores[*f] = score
	}
	return score
}
