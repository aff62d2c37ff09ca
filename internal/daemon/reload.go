package daemon

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/policy"
)

// Reload reads every file again, on an operator's word, and puts all of them in
// force or none. Either way it reopens the event log.
func (d *Daemon) Reload() error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	err := d.watched.beingWritten()
	if err == nil {
		err = d.replace()
	}
	if err == nil {
		return nil
	}
	if sink, sinkErr := d.openSink(d.config); sinkErr == nil {
		d.events.Switch(sink)
	} else {
		d.options.Diagnostics.Error(sinkErr.Error())
	}
	d.reloadFailed(err)
	return err
}

// watch reloads when the files have changed and come to rest. It looks at them
// by path, so it follows a rename or a swapped link as well as a write.
func (d *Daemon) watch(ctx context.Context) {
	for rest(ctx, watchInterval) {
		d.reloadIfDue()
	}
}

// reloadIfDue also tries refused files again, because their cure may not show
// in them: a file that the new policy names is put in place, or made readable.
func (d *Daemon) reloadIfDue() {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	fresh, resting := d.watched.look()
	retry := !d.retryAt.IsZero() && time.Now().After(d.retryAt)
	if !resting || !fresh && !retry || d.watched.beingWritten() != nil {
		return
	}
	d.watched.markTried()
	d.retryAt = time.Time{}
	err := d.watched.looksCut()
	if err == nil {
		err = d.replace()
	}
	if err != nil && fresh {
		d.reloadFailed(err)
	}
}

// prepare does all of a reload that can fail.
func (d *Daemon) prepare(before watchedFiles) (*configuration, *eventlog.Sink, error) {
	config, err := load(d.options)
	if err != nil {
		return nil, nil, err
	}
	// The listeners stay where they are, and must stay as well protected.
	kept := *config.settings()
	kept.Listen = d.initial.settings().Listen
	if _, err := proxyConfig(&kept, config.upstreamDir); err != nil {
		return nil, nil, err
	}
	if err := requireToken(d.initial.settings().Admin, config.access); err != nil {
		return nil, nil, err
	}
	if before.changed() {
		return nil, nil, errChangedWhileRead
	}
	sink, err := d.openSink(config)
	return config, sink, err
}

func (d *Daemon) replace() error {
	const soonestRetry = 2 * time.Second
	start, before := time.Now(), watchFiles(d.config.files)
	config, sink, err := d.prepare(before)
	if err != nil {
		d.watched.markRefused(before)
		d.retryAt = time.Now().Add(restAfter(start, soonestRetry))
		return err
	}
	d.retryAt = time.Time{}
	d.config, d.watched = config, before.only(config.files)
	d.events.Switch(sink)
	d.guard.Replace(config.rules)
	d.server.Configure(config.proxy)
	if d.admin != nil {
		d.admin.gate.Set(config.access)
	}
	d.metrics.lastReloadOK.Set(1)
	d.warnOfModel()

	e := eventlog.New(eventlog.Reloaded, "pgmoat reloaded its files")
	if names := needRestart(d.initial.settings(), config.settings()); len(names) > 0 {
		e.Remedy = fmt.Sprintf("Restart pgmoat to apply the new %s, or send it SIGUSR2.", strings.Join(names, " and "))
	}
	d.announceEvent(e)
	return nil
}

func (d *Daemon) warnOfModel() {
	if notice := d.config.rules.Model.Notice(); notice != "" {
		d.options.Diagnostics.Warn(notice)
	}
}

func (d *Daemon) reloadFailed(cause error) {
	d.metrics.lastReloadOK.Set(0)
	e := eventlog.New(eventlog.ReloadFailed, "pgmoat did not reload, and the earlier files stay in force")
	e.Failed, e.Reason = true, cause.Error()
	d.announceEvent(e)
}

func needRestart(running, wanted *policy.Settings) (names []string) {
	for _, setting := range []struct{ name, running, wanted string }{
		{"listen", running.Listen, wanted.Listen},
		{"admin", running.Admin, wanted.Admin},
		{"state", running.State, wanted.State},
		{"fleet.url", running.Fleet.URL, wanted.Fleet.URL},
	} {
		if setting.running != setting.wanted {
			names = append(names, setting.name)
		}
	}
	return names
}
