package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgmoat/pgmoat/internal/console"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// TokenVariable is the environment variable for [Options.AdminToken].
const TokenVariable = "PGMOAT_ADMIN_TOKEN"

// shortestToken is out of reach of guessing, if it is random.
const shortestToken = 16

// ReadToken reads the file of a token. Its errors start with the setting's name.
func ReadToken(setting, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w: write one with `openssl rand -hex 24`", setting, err)
	}
	return checkToken(setting+" "+path, string(text))
}

func checkToken(origin, token string) (string, error) {
	if token = strings.TrimSpace(token); len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold one word of at least %d ASCII characters: make one with `openssl rand -hex 24`", origin, shortestToken)
	}
	return token, nil
}

// adminAccess reads the tokens. The variable's value beats admin_token_file.
func adminAccess(settings *policy.Settings, variable string) (access console.Access, err error) {
	if access.Hosts = settings.AdminHosts; variable != "" {
		access.Token, err = checkToken(TokenVariable, variable)
	} else {
		access.Token, err = ReadToken("admin_token_file", settings.AdminTokenFile)
	}
	if err == nil {
		access.ControlToken, err = ReadToken("control_token_file", settings.ControlTokenFile)
	}
	if err == nil && access.Token != "" && access.Token == access.ControlToken {
		err = errors.New("control_token_file holds the admin token, with which Prometheus could close sessions: give it one of its own")
	}
	return access, cmp.Or(err, requireToken(settings.Admin, access))
}

func requireToken(address string, access console.Access) error {
	if address != "" && !proxy.IsLoopback(address) && access.Token == "" {
		return fmt.Errorf("admin %s is off loopback, where it needs a token: set admin_token_file or %s", address, TokenVariable)
	}
	return nil
}

// adminServer serves the console, metrics and health checks.
type adminServer struct {
	listener port
	http     *http.Server
	gate     console.Gate
	console  *console.Console
	log      *zap.Logger
}

func newAdminServer(d *Daemon, inherited *inheritance) (*adminServer, error) {
	listener, err := inherited.listen(d.config.settings().Admin, "--admin")
	if err != nil {
		return nil, fmt.Errorf("admin port: %w", err)
	}
	a := &adminServer{listener: listener, log: d.options.Diagnostics}
	a.gate.Set(d.config.access)
	a.console = console.New(console.Options{
		Guard: d.guard, Incidents: d.incidents, Version: d.options.Version,
		Server: func() *proxy.Server { return d.server }, DroppedEvents: func() uint64 { return d.events.Dropped() },
	})
	routes := http.NewServeMux()
	routes.Handle("/", a.gate.Pages(a.console))
	routes.Handle("POST /api/v1/sessions/", a.gate.Controls(a.console.Controls()))
	routes.Handle("GET /metrics", a.gate.Scrapes(promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{})))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if d.draining.Load() || d.stopping.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	a.http = &http.Server{
		Handler: routes, ErrorLog: zap.NewStdLog(a.log),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}
	return a, nil
}

func (a *adminServer) serve(context.Context) {
	if err := a.http.Serve(a.listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
		a.log.Error("the admin port has failed", zap.Error(err))
	}
}

func (a *adminServer) close() {
	if a != nil {
		_ = a.http.Close()
	}
}

// handOver stops accepting, and lets the requests under way be answered.
func (a *adminServer) handOver() {
	if a != nil {
		a.listener.Close()
		a.http.SetKeepAlivesEnabled(false)
	}
}
