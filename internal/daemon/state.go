package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/timing"
)

// openState reads the state folder, if there is one.
func (d *Daemon) openState() (err error) {
	dir, log := d.initial.settings().State, d.options.Diagnostics
	if dir == "" {
		return nil
	}
	removeLeftovers(dir, `.+\.json`)
	// A full disk is no reason to keep the door shut. Saving goes on trying, and reports it.
	if d.runTimes, err = timing.OpenStore(d.guard.Predictor(), dir, func(err error) { log.Warn(err.Error()) }); err != nil && !isDiskFull(err) {
		return fmt.Errorf("state: %w: name a folder that pgmoat may read and write", err)
	}
	// Nor is a bad file.
	d.loadState("clients' behaviour", behaviourFile, d.guard.Tracker().Load)
	d.loadState("the profile", profileFile, d.guard.Profile().Load)
	return nil
}

const behaviourFile, profileFile = "behaviour.json", "profile.json"

func (d *Daemon) loadState(what, name string, load func(path string) error) {
	path := d.stateFile(name)
	if err := load(path); err != nil {
		_ = os.Rename(path, path+".unread") // or else the next save reports the trouble
		d.options.Diagnostics.Warn(what + " will be learned again, and the file now ends in .unread: " + err.Error())
	}
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// removeLeftovers removes the drafts that a process left when it was killed while
// it saved a file whose name matches the pattern.
func removeLeftovers(dir, pattern string) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // whoever is saving a baseline holds it
	draft := regexp.MustCompile(`^\.` + pattern + `[0-9]+$`)
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if draft.MatchString(name) {
			_ = os.Remove(filepath.Join(dir, name)) // it only wastes room
		}
	}
}

// openLearner returns nil if no file is named.
func openLearner(path string) (*baseline.Learner, error) {
	if path == "" {
		return nil, nil
	}
	target, _ := filepath.EvalSymlinks(path)
	dir, name := filepath.Split(cmp.Or(target, path))
	removeLeftovers(cmp.Or(dir, "."), regexp.QuoteMeta(name))
	learner, err := baseline.NewLearner(path)
	if err != nil && !isDiskFull(err) {
		return nil, fmt.Errorf("--learn: %w", err)
	}
	return learner, nil
}

func (d *Daemon) stateFile(name string) string {
	return filepath.Join(d.initial.settings().State, name)
}

// keepState starts all that writes to the state folder. An upgrade stops it.
func (d *Daemon) keepState() {
	if d.runTimes == nil {
		return
	}
	d.keepSaving(&d.stateWriters, "run times", time.Second, d.runTimes.Save)
	d.keepSaving(&d.stateWriters, "clients' habits", time.Minute, func() error { return d.guard.Tracker().Save(d.stateFile(behaviourFile)) })
	d.keepSaving(&d.stateWriters, "usual statements", 10*time.Second, func() error { return d.guard.Profile().Save(d.stateFile(profileFile)) })
}

// keepLearning outlasts an upgrade, because processes merge their shapes into the file.
func (d *Daemon) keepLearning(learner *baseline.Learner) {
	log, full := d.options.Diagnostics, false
	log.Info("learning shapes into " + d.options.Learn)
	d.keepSaving(&d.background, "new shapes", time.Second, func() error {
		if !full && learner.Dropped() > 0 {
			full = true
			log.Warn(fmt.Sprintf("%s is full (%d shapes or 32 MiB), so no more are learned: look in it for names that a client makes up", d.options.Learn, baseline.MaxLearned))
		}
		return learner.Save()
	})
}

// keepSaving saves in the background until the crew stops, and once more then. It
// reports the first of a run of failures, and a last one.
func (d *Daemon) keepSaving(among *crew, what string, every time.Duration, save func() error) {
	among.run(func(ctx context.Context) {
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
