// Package daemon runs the firewall: it joins the proxy, the guard and the event
// log, reloads their files, and serves the admin port. The entry point is [Start].
package daemon

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/incident"
	"github.com/pgmoat/pgmoat/internal/throttle"
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// Options are the flags and variables, which override the policy file. Empty
// ones do not.
type Options struct {
	Policy                            string
	Listen, Upstream, Admin           string
	AllowPlaintext, AllowPasswordless *bool
	Dev                               bool
	// Learn is the baseline file that new shapes are added to.
	Learn string
	// State is the folder that keeps run times and clients' habits.
	State string
	// AdminToken is the admin port's token, in place of admin_token_file.
	AdminToken string

	Version     string
	Diagnostics *zap.Logger
	// Stdout is where events go unless the policy says otherwise.
	Stdout io.Writer
}

// Daemon is a running firewall.
type Daemon struct {
	options   Options
	guard     *guard.Guard
	server    *proxy.Server
	events    *eventlog.Log
	incidents *incident.Book
	metrics   *metrics
	listener  port
	admin     *adminServer
	// runTimes is nil without a state folder.
	runTimes *timing.Store

	draining, stopping atomic.Bool
	handedOver         bool
	retired            chan struct{}
	retire             func()

	// background lasts until the process stops, and stateWriters until it hands its ports on.
	background, stateWriters crew

	// reloading guards config, watched and retryAt.
	reloading sync.Mutex
	// initial holds the settings that only a restart changes.
	initial, config *configuration
	watched         watchedFiles
	// retryAt is when files that were refused are tried again. It is zero if none were.
	retryAt time.Time
}

// Start loads the files and begins to serve, on the ports of an older process if that started this one.
func Start(options Options) (_ *Daemon, failure error) {
	inherited := inherit()
	defer func() { inherited.finish(failure) }()
	// This comes first since it creates its file, which the policy may name as its baseline.
	learner, err := openLearner(options.Learn)
	if err != nil {
		return nil, err
	}
	config, err := load(options)
	if err != nil {
		return nil, err
	}
	d := &Daemon{options: options, initial: config, config: config, watched: watchFiles(config.files), incidents: incident.NewBook()}
	d.retired = make(chan struct{})
	d.retire = sync.OnceFunc(func() { close(d.retired) })
	var fleet *throttle.Fleet
	if config.fleet != nil {
		fleet = throttle.NewFleet(config.fleet, d.fleetChanged)
	}
	sink, err := d.openSink(config)
	if err != nil {
		return nil, err
	}
	d.guard = guard.New(config.rules, guard.Options{Emit: d.emit, Answer: d.incidents.Answer, Fleet: fleet, Learner: learner})
	d.server = proxy.NewServer(config.proxy, d.guard, options.Diagnostics)
	d.metrics = newMetrics(d)
	if err = d.openState(); err == nil {
		err = d.listen(inherited)
	}
	if err != nil {
		sink.Close()
		return nil, err
	}
	d.events = eventlog.Start(sink, options.Diagnostics)
	d.announce()

	if fleet != nil {
		fleet.Connect(context.Background())
		d.background.run(fleet.Run)
	}
	if learner != nil {
		d.keepLearning(learner)
	}
	d.keepState()
	d.background.run(func(ctx context.Context) {
		d.server.Serve(d.listener)
		rest(ctx, time.Second) // for the admin port's last requests
		d.retire()
	})
	d.background.run(d.keepTraining)
	d.background.run(d.keepTime)
	d.background.run(d.watch)
	d.background.run(func(ctx context.Context) { d.checkUpstream(ctx, config) })
	if d.admin != nil {
		d.background.run(d.admin.serve)
	}
	return d, nil
}

func (d *Daemon) listen(inherited *inheritance) (err error) {
	settings := d.config.settings()
	if d.listener, err = inherited.listen(settings.Listen, "--listen"); err != nil {
		return err
	}
	if settings.Admin != "" {
		if d.admin, err = newAdminServer(d, inherited); err != nil {
			_ = d.listener.Close()
		}
	}
	return err
}

func (d *Daemon) announce() {
	settings, log := d.config.settings(), d.options.Diagnostics
	message := fmt.Sprintf("pgmoat is listening on %s and forwarding to %s, in %s mode", d.Addr(), d.config.proxy.Upstream.Address, d.config.rules.Policy.Mode)
	log.Info(message)
	d.warnOfModel()
	if d.admin != nil {
		log.Info("the console and the admin port are at http://" + d.AdminAddr())
		if !proxy.IsLoopback(settings.Admin) {
			log.Warn("the admin port speaks plain HTTP off loopback, so its token is as safe as the network: docs/console.md shows a tunnel and a TLS proxy")
		}
	}
	if settings.Events.Output != "stdout" {
		log.Info("events go to " + settings.Events.Output)
	}
	if d.options.Dev {
		log.Warn("--dev allows plaintext and logins without a password from anywhere: never use it in production")
	} else if settings.AllowPlaintext && settings.TLS.Cert != "" {
		log.Warn("allow_plaintext is set, so a client with sslmode=prefer whose TLS login fails will try again in plaintext")
	}
	d.guard.Emit(eventlog.New(eventlog.Started, message))
}

// announceEvent logs one of pgmoat's own events, and shows it to whoever watches the diagnostics.
func (d *Daemon) announceEvent(e *eventlog.Event) {
	if e.Failed {
		d.options.Diagnostics.Error(e.Message + ": " + e.Reason)
	} else {
		d.options.Diagnostics.Info(strings.TrimSuffix(e.Message+". "+e.Remedy, ". "))
	}
	d.guard.Emit(e)
}

// checkUpstream only warns: the server may well start after us.
func (d *Daemon) checkUpstream(ctx context.Context, config *configuration) {
	if err := config.proxy.CheckUpstream(ctx); err != nil && ctx.Err() == nil {
		d.options.Diagnostics.Warn(err.Error())
	}
}

// Addr returns the address that clients connect to.
func (d *Daemon) Addr() string { return d.listener.Addr().String() }

// AdminAddr returns the admin port's address, or "" if there is none.
func (d *Daemon) AdminAddr() string {
	if d.admin == nil {
		return ""
	}
	return d.admin.listener.Addr().String()
}

func (d *Daemon) emit(e *eventlog.Event) {
	d.metrics.count(e)
	d.incidents.Add(e)
	d.events.Emit(e)
}

func (d *Daemon) openSink(config *configuration) (*eventlog.Sink, error) {
	events := config.settings().Events
	return eventlog.Open(eventlog.Options{Output: events.Output, Format: events.Format.String(), Version: d.options.Version, Stdout: d.options.Stdout})
}

func (d *Daemon) fleetChanged(cause error) {
	e := eventlog.New(eventlog.FleetRestored, "concurrency caps hold across instances again")
	if cause != nil {
		e = eventlog.New(eventlog.FleetLost, "the fleet's database is out of reach, so concurrency caps hold for this instance alone")
		e.Failed, e.Reason, e.Remedy = true, cause.Error(), "Check fleet.url and that database. pgmoat keeps trying."
	}
	d.guard.Emit(e)
}

// Stop closes each connection once it is idle, and the rest when the policy's
// shutdown_timeout has passed or ctx ends.
func (d *Daemon) Stop(ctx context.Context) {
	if d.stopping.Swap(true) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, d.guard.Rules().Policy.ShutdownTimeout)
	defer cancel()
	message := "pgmoat stopped"
	if forced := d.server.Shutdown(ctx); forced > 0 {
		message = "pgmoat stopped, and closed " + english.Plural(forced, "busy connection", "")
	}
	d.admin.close()
	d.stateWriters.stop()
	d.background.stop()
	d.guard.Close()
	d.guard.Emit(eventlog.New(eventlog.Stopped, message))
	d.events.Close()
}
