package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/pgmoat/pgmoat/internal/baseline"
)

const (
	// learnEvery is how soon a new shape reaches the disk.
	learnEvery = time.Second
	// restAfterSave keeps the rewriting of a large file to a small share of the time.
	restAfterSave = 20
)

// keepLearning saves new shapes until ctx ends, and once more then.
func (d *Daemon) keepLearning(ctx context.Context, learner *baseline.Learner) {
	log := d.options.Diagnostics
	log.Info("learning shapes into " + d.options.Learn)
	var failing, full bool
	for wait := learnEvery; ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
		start := time.Now()
		err := learner.Save()
		wait = max(learnEvery, restAfterSave*time.Since(start))
		if err != nil && (!failing || ctx.Err() != nil) {
			log.Error("new shapes are not being saved: " + err.Error())
		}
		if failing = err != nil; !full && learner.Dropped() > 0 {
			full = true
			log.Warn(fmt.Sprintf("%s is full (%d shapes or 32 MiB), so no more are learned: look in it for names that a client makes up", d.options.Learn, baseline.MaxLearned))
		}
	}
	if err := learner.Save(); err != nil && !failing {
		log.Error("new shapes were not saved: " + err.Error())
	}
}
