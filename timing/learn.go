package timing

import (
	"cmp"
	"context"
	"slices"
)

const (
	// maxLessons bounds the memory and the time for training.
	maxLessons = 2000
	// lessonsPerShape keeps one busy shape from crowding out the others.
	lessonsPerShape = 40
	// firstLessons is how many statements the first model needs.
	firstLessons = 50
)

// lessons are the latest measured statements, the oldest first.
type lessons struct {
	samples []*Sample
	// fresh counts those that the model has not seen.
	fresh int
}

func (p *Predictor) keepLesson(s Sample, ms float32) {
	s.MS = ms
	p.mu.Lock()
	defer p.mu.Unlock()
	l := &p.lessons
	oldest, count := 0, 0
	for i, other := range slices.Backward(l.samples) {
		if other.Shape == s.Shape {
			oldest, count = i, count+1
		}
	}
	if count < lessonsPerShape {
		oldest = 0
	}
	if count >= lessonsPerShape || len(l.samples) >= maxLessons {
		l.samples = slices.Delete(l.samples, oldest, oldest+1)
	}
	l.samples = append(l.samples, &s)
	l.fresh++
	p.lessonChanges.Add(1)
}

// Retrain learns a new model, on one processor, if the lessons have changed by a
// tenth. It calls pause after every few milliseconds of work.
func (p *Predictor) Retrain(ctx context.Context, pause func()) error {
	p.mu.Lock()
	l := &p.lessons
	if len(l.samples) < firstLessons || l.fresh < max(firstLessons/2, len(l.samples)/10) {
		p.mu.Unlock()
		return nil
	}
	samples := slices.Clone(l.samples)
	l.fresh = 0
	p.mu.Unlock()

	model, err := Train(ctx, samples, TrainOptions{Prior: cmp.Or(p.given.Load(), Shipped()), Workers: 1, Progress: func(int, int) { pause() }})
	if err != nil {
		return err
	}
	p.learned.Store(model)
	p.lessonChanges.Add(1)
	return nil
}
