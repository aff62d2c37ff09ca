package daemon

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/console"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/throttle"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

// configuration is all that the files and options say. It is loaded whole or not at all.
type configuration struct {
	rules *guard.Rules
	proxy *proxy.Config
	// files are those that were read.
	files []string
	// upstreamDir is where the relative paths in the upstream URL start.
	upstreamDir string
	access      console.Access
	// fleet is nil unless fleet.url is set.
	fleet *pgx.ConnConfig
}

func (c *configuration) settings() *policy.Settings { return &c.rules.Policy.Settings }

// Validate loads a policy and the files that it names, as serve would, without listening.
func Validate(options Options) (*guard.Rules, error) {
	config, err := load(options)
	if err != nil {
		return nil, err
	}
	return config.rules, nil
}

func load(options Options) (*configuration, error) {
	rules, err := guard.Load(guard.Files{Policy: options.Policy})
	if err != nil {
		return nil, err
	}
	c := &configuration{rules: rules, upstreamDir: filepath.Dir(options.Policy)}
	if options.Upstream != "" {
		c.upstreamDir = "."
	}
	settings := c.settings()
	if err := options.override(settings); err != nil {
		return nil, err
	}
	if c.proxy, err = proxyConfig(settings, c.upstreamDir); err != nil {
		return nil, err
	}
	if c.fleet, err = fleetConfig(rules.Policy, options.Policy); err != nil {
		return nil, err
	}
	if c.access, err = adminAccess(settings, options.AdminToken); err != nil {
		return nil, err
	}
	c.files = slices.DeleteFunc(append([]string{
		options.Policy, settings.AdminTokenFile, settings.ControlTokenFile, settings.Baseline, settings.Model, settings.SecondOpinion.Model,
		settings.Timing.Model, settings.TLS.Cert, settings.TLS.Key,
	}, c.proxy.Upstream.Files...), func(path string) bool { return path == "" })
	return c, nil
}

func fleetConfig(p *policy.Policy, path string) (*pgx.ConnConfig, error) {
	if p.Fleet.URL != "" {
		return throttle.ParseFleetURL(p.Fleet.URL)
	}
	for _, rule := range p.Rules {
		if rule.Fleet {
			return nil, fmt.Errorf("%s:%d: rule %q has fleet: true, but no database is named for the locks: set fleet.url", path, rule.Line, rule.Name)
		}
	}
	return nil, nil
}

func (o *Options) override(settings *policy.Settings) error {
	settings.Listen = cmp.Or(o.Listen, settings.Listen)
	settings.Upstream = cmp.Or(o.Upstream, settings.Upstream)
	settings.State = cmp.Or(o.State, settings.State)
	settings.Admin = cmp.Or(o.Admin, settings.Admin)
	if o.AllowPlaintext != nil {
		settings.AllowPlaintext = *o.AllowPlaintext
	}
	if o.AllowPasswordless != nil {
		settings.AllowPasswordless = *o.AllowPasswordless
	}
	if o.Dev {
		settings.AllowPlaintext, settings.AllowPasswordless = true, true
	}
	if !policy.IsListenAddress(settings.Listen) || settings.Admin != "" && !policy.IsListenAddress(settings.Admin) {
		return errors.New("--listen and --admin take host:port, such as 127.0.0.1:6543")
	}
	return nil
}

func proxyConfig(settings *policy.Settings, upstreamDir string) (*proxy.Config, error) {
	upstream, err := proxy.ParseUpstream(settings.Upstream, upstreamDir, settings.AllowPlaintext)
	if err != nil {
		return nil, err
	}
	if takesIn(settings.Listen, upstream.Address) {
		return nil, fmt.Errorf("listen is %s and upstream is %s, so pgmoat would connect to itself: change one", settings.Listen, upstream.Address)
	}
	upstream.Timeout = settings.UpstreamTimeout
	limits := settings.Limits
	config := &proxy.Config{
		Upstream: upstream, AllowPlaintext: settings.AllowPlaintext, AllowPasswordless: settings.AllowPasswordless,
		Login: map[string]proxy.Login{"auto": proxy.LoginAuto, "relay": proxy.LoginRelay, "password": proxy.LoginPassword}[settings.Login.String()],
		Limits: proxy.Limits{
			Connections: limits.Connections, ConnectionsPerAddress: limits.ConnectionsPerAddress,
			Logins: limits.Logins, LoginTimeout: limits.LoginTimeout, PreparedStatements: limits.PreparedStatements,
			StatementBytes: int64(limits.StatementSize), BufferedBytes: int64(limits.BufferedBytes),
		},
	}
	for _, network := range settings.ProxyProtocol.From {
		config.ProxyFrom = append(config.ProxyFrom, netip.Prefix(network))
	}
	switch {
	case settings.TLS.Cert != "":
		pair, err := tls.LoadX509KeyPair(settings.TLS.Cert, settings.TLS.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert %s and tls.key %s: %w: give a PEM certificate and its unencrypted key", settings.TLS.Cert, settings.TLS.Key, err)
		}
		config.Certificate = &pair
	case !proxy.IsLoopback(settings.Listen) && !settings.AllowPlaintext:
		return nil, fmt.Errorf("listen %s is off loopback, where clients need TLS: set tls.cert and tls.key, or allow_plaintext: true (--dev on a laptop)", settings.Listen)
	}
	return config, nil
}

// takesIn reports whether a listener gets the connections to an address, as far as that shows without DNS.
func takesIn(listen, address string) bool {
	numeric := strings.NewReplacer("localhost:", "127.0.0.1:")
	host, port, _ := net.SplitHostPort(listen)
	everywhere := host == "" || net.ParseIP(host).IsUnspecified()
	return numeric.Replace(listen) == numeric.Replace(address) || everywhere && proxy.IsLoopback(address) && strings.HasSuffix(address, ":"+port)
}
