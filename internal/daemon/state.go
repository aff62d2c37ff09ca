package daemon

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/timing"
)

// openState reads the state folder. It returns nil if there is none.
func (d *Daemon) openState() (*timing.Store, error) {
	dir, log := d.initial.settings().State, d.options.Diagnostics
	if dir == "" {
		return nil, nil
	}
	store, err := timing.OpenStore(d.guard.Predictor(), dir, func(err error) { log.Warn(err.Error()) })
	if err != nil {
		return nil, fmt.Errorf("state: %w: name a folder that pgmoat may read and write", err)
	}
	// A bad file is no reason to keep the door shut.
	if err := d.guard.Tracker().Load(d.behaviourFile()); err != nil {
		_ = os.Rename(d.behaviourFile(), d.behaviourFile()+".unread") // or else the next save reports the trouble
		log.Warn("clients' behaviour will be learned again, and the file now ends in .unread: " + err.Error())
	}
	return store, nil
}

func (d *Daemon) behaviourFile() string {
	return filepath.Join(d.initial.settings().State, "behaviour.json")
}

func (d *Daemon) keepState(ctx context.Context, store *timing.Store) {
	d.keepSaving(ctx, "run times", time.Second, store.Save)
	d.keepSaving(ctx, "clients' habits", time.Minute, func() error { return d.guard.Tracker().Save(d.behaviourFile()) })
}

func (d *Daemon) keepLearning(ctx context.Context, learner *baseline.Learner) {
	log, full := d.options.Diagnostics, false
	log.Info("learning shapes into " + d.options.Learn)
	d.keepSaving(ctx, "new shapes", time.Second, func() error {
		if !full && learner.Dropped() > 0 {
			full = true
			log.Warn(fmt.Sprintf("%s is full (%d shapes or 32 MiB), so no more are learned: look in it for names that a client makes up", d.options.Learn, baseline.MaxLearned))
		}
		return learner.Save()
	})
}

// keepSaving saves in the background until ctx ends, and once more then. It
// reports the first of a run of failures, and a last one.
func (d *Daemon) keepSaving(ctx context.Context, what string, every time.Duration, save func() error) {
	d.background.Go(func() {
		failing := false
		for wait, last := every, false; !last; {
			last = !rest(ctx, wait)
			start := time.Now()
			err := save()
			wait = restAfter(start, every)
			if err != nil && (!failing || last) {
				d.options.Diagnostics.Error(what + " are not being saved: " + err.Error())
			}
			failing = err != nil
		}
	})
}
