// Package daemon runs the firewall: it joins the proxy, the guard and the event
// log, reloads their files, and serves the admin port. The entry point is [Start].
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/incident"
	"github.com/pgmoat/pgmoat/internal/throttle"
	"github.com/pgmoat/pgmoat/proxy"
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
	listener  net.Listener
	admin     *adminServer
	stopping  atomic.Bool

	// background is the work that lasts until stopBackground.
	background     sync.WaitGroup
	stopBackground context.CancelFunc

	// reloading guards config, watched and retryAt.
	reloading sync.Mutex
	// initial holds the settings that only a restart changes.
	initial, config *configuration
	watched         watchedFiles
	// retryAt is when files that were refused are tried again. It is zero if none were.
	retryAt time.Time
}

// Start loads the files and begins to serve.
func Start(options Options) (*Daemon, error) {
	// This comes first since it creates its file, which the policy may name as its baseline.
	var learner *baseline.Learner
	if options.Learn != "" {
		var err error
		if learner, err = baseline.NewLearner(options.Learn); err != nil {
			return nil, fmt.Errorf("--learn: %w", err)
		}
	}
	config, err := load(options)
	if err != nil {
		return nil, err
	}
	d := &Daemon{options: options, initial: config, config: config, watched: watchFiles(config.files), incidents: incident.NewBook()}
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
	state, err := d.openState()
	if err == nil {
		err = d.listen()
	}
	if err != nil {
		sink.Close()
		return nil, err
	}
	d.events = eventlog.Start(sink, options.Diagnostics)
	d.announce()

	var ctx context.Context
	ctx, d.stopBackground = context.WithCancel(context.Background())
	if fleet != nil {
		fleet.Connect(ctx)
		d.background.Go(func() { fleet.Run(ctx) })
	}
	if learner != nil {
		d.keepLearning(ctx, learner)
	}
	if state != nil {
		d.keepState(ctx, state)
	}
	d.background.Go(func() { d.server.Serve(d.listener) })
	d.background.Go(func() { d.keepTraining(ctx) })
	d.background.Go(func() { d.keepTime(ctx) })
	d.background.Go(func() { d.watch(ctx) })
	d.background.Go(func() { d.checkUpstream(ctx, config) })
	if d.admin != nil {
		d.background.Go(d.admin.serve)
	}
	return d, nil
}

func (d *Daemon) listen() (err error) {
	settings := d.config.settings()
	if d.listener, err = listenOn(settings.Listen, "--listen"); err != nil {
		return err
	}
	if settings.Admin != "" {
		if d.admin, err = newAdminServer(d, settings.Admin); err != nil {
			_ = d.listener.Close()
		}
	}
	return err
}

func listenOn(address, flag string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case err == nil:
		return listener, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%w: stop what is using that address, or choose another with %s", err, flag)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("%w: choose a port above 1023 with %s", err, flag)
	}
	return nil, fmt.Errorf("%w: choose an address of this machine with %s", err, flag)
}

func (d *Daemon) announce() {
	settings, log := d.config.settings(), d.options.Diagnostics
	message := fmt.Sprintf("pgmoat is listening on %s and forwarding to %s, in %s mode", d.Addr(), d.config.proxy.Upstream.Address, d.config.rules.Policy.Mode)
	log.Info(message)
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
	d.stopBackground()
	if d.admin != nil {
		d.admin.close()
	}
	d.background.Wait()
	d.guard.Close()
	d.guard.Emit(eventlog.New(eventlog.Stopped, message))
	d.events.Close()
}
