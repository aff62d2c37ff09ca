package policy

import (
	"net"
	"path/filepath"
	"strconv"
	"time"
)

// Settings are the keys of a policy file that are not about rules.
// A field with a yaml tag is all that a new setting needs: see decode.go.
type Settings struct {
	Listen            string        `yaml:"listen"`
	Upstream          string        `yaml:"upstream"`
	UpstreamTimeout   time.Duration `yaml:"upstream_timeout"`
	Admin             string        `yaml:"admin"`
	AdminTokenFile    string        `yaml:"admin_token_file"`
	ControlTokenFile  string        `yaml:"control_token_file"`
	AdminHosts        []string      `yaml:"admin_hosts"`
	Baseline          string        `yaml:"baseline"`
	Model             string        `yaml:"model"`
	SecondOpinion     SecondOpinion `yaml:"second_opinion"`
	Login             Login         `yaml:"login"`
	Profile           Profile       `yaml:"profile"`
	AllowPlaintext    bool          `yaml:"allow_plaintext"`
	AllowPasswordless bool          `yaml:"allow_passwordless"`
	TLS               TLS           `yaml:"tls"`
	ProxyProtocol     ProxyProtocol `yaml:"proxy_protocol"`
	Limits            Resources     `yaml:"limits"`
	ShutdownTimeout   time.Duration `yaml:"shutdown_timeout"`
	UpgradeTimeout    time.Duration `yaml:"upgrade_timeout"`
	Events            Events        `yaml:"events"`
	Fleet             Fleet         `yaml:"fleet"`
	State             string        `yaml:"state"`
	Timing            Timing        `yaml:"timing"`
	Behaviour         Watch         `yaml:"behaviour"`
}

// SecondOpinion says whether a neural network reads the statements on which the forest is unsure.
type SecondOpinion struct {
	Enabled bool `yaml:"enabled"`
	// Model is a file from pgmoat-lab detector train --kind neural.
	Model string `yaml:"model"`
}

func (s *SecondOpinion) validate() error {
	if s.Model != "" && !s.Enabled {
		return errorAtKey("model", "this model would never be asked: add enabled: true, or take model out")
	}
	return nil
}

// Login is how a login crosses pgmoat.
type Login uint8

var logins = []string{"auto", "relay", "password"}

func (l Login) String() string { return logins[l] }

// UnmarshalText reads a way to log in.
func (l *Login) UnmarshalText(text []byte) error { return choose(l, text, logins) }

// Profile says whether pgmoat learns each role's usual statements, and compares new ones with them.
type Profile struct {
	Enabled bool `yaml:"enabled"`
}

// TLS is the certificate that clients see.
type TLS struct {
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

func (t *TLS) validate() error {
	if t.Key == "" {
		return errorAtKey("cert", "tls needs key as well as cert")
	}
	if t.Cert == "" {
		return errorAtKey("key", "tls needs cert as well as key")
	}
	return nil
}

// ProxyProtocol lists the load balancers that send a PROXY header.
type ProxyProtocol struct {
	From Networks `yaml:"from"`
}

// Resources bound what clients can make pgmoat hold.
type Resources struct {
	Connections           int           `yaml:"connections"`
	ConnectionsPerAddress int           `yaml:"connections_per_address"`
	Logins                int           `yaml:"logins"`
	LoginTimeout          time.Duration `yaml:"login_timeout"`
	StatementSize         ByteSize      `yaml:"statement_size"`
	BufferedBytes         ByteSize      `yaml:"buffered_bytes"`
	PreparedStatements    int           `yaml:"prepared_statements"`
	StatementCache        ByteSize      `yaml:"statement_cache"`
	History               ByteSize      `yaml:"history"`
}

func (r *Resources) validate() error {
	const smallestSize, largestStatement = 16 << 10, 1<<30 - 8
	for _, limit := range []struct {
		key          string
		value, least int64
		inWords      string
	}{
		{"connections", int64(r.Connections), 1, "1"},
		{"connections_per_address", int64(r.ConnectionsPerAddress), 1, "1"},
		{"logins", int64(r.Logins), 1, "1"},
		{"prepared_statements", int64(r.PreparedStatements), 1, "1"},
		{"login_timeout", int64(r.LoginTimeout), int64(100 * time.Millisecond), "100ms"},
		{"statement_size", int64(r.StatementSize), smallestSize, "16kB"},
		{"statement_cache", int64(r.StatementCache), smallestSize, "16kB"},
		{"history", int64(r.History), smallestSize, "16kB"},
	} {
		if limit.value < limit.least {
			return errorAtKey(limit.key, "%s must be at least %s: leave it out for the default", limit.key, limit.inWords)
		}
	}
	if r.StatementSize > largestStatement {
		return errorAtKey("statement_size", "statement_size must be below 1GB, which is PostgreSQL's own limit")
	}
	// A statement is held twice over while it is read, and once more if it is prepared.
	if r.BufferedBytes < 3*r.StatementSize {
		return errorAtKey("buffered_bytes", "buffered_bytes must be at least three times statement_size: raise the one or lower the other")
	}
	return nil
}

// Events says what the security log holds and where it goes.
type Events struct {
	// Output is stdout, syslog or the path of a file.
	Output string      `yaml:"output"`
	Format EventFormat `yaml:"format"`
	// Tags names the sqlcommenter tags that are copied into events.
	Tags []string `yaml:"tags,mayBeEmpty"`
	// RawText puts statements in events with their values.
	RawText bool `yaml:"raw_text"`
}

// EventFormat is how events are written.
type EventFormat uint8

var eventFormats = []string{"auto", "ecs", "ocsf", "text"}

func (f EventFormat) String() string { return eventFormats[f] }

// UnmarshalText reads a format.
func (f *EventFormat) UnmarshalText(text []byte) error { return choose(f, text, eventFormats) }

// Fleet is the database whose advisory locks the instances share.
type Fleet struct {
	URL string `yaml:"url"`
}

// Timing says how run times are predicted.
type Timing struct {
	// Probe allows EXPLAIN in a client's session, for at most ProbeTimeout a message.
	Probe        bool          `yaml:"probe"`
	ProbeTimeout time.Duration `yaml:"probe_timeout"`
	// Model is a file from pgmoat-lab timing.
	Model string `yaml:"model"`
}

func (t *Timing) validate() error {
	if t.ProbeTimeout < time.Millisecond || t.ProbeTimeout > time.Minute {
		return errorAtKey("probe_timeout", "probe_timeout must be from 1ms to 1m: to fetch no plans, write probe: false")
	}
	return nil
}

func defaultSettings() Settings {
	return Settings{
		Listen: "127.0.0.1:6543", Upstream: "127.0.0.1:5432", UpstreamTimeout: 25 * time.Second,
		ShutdownTimeout: 25 * time.Second, UpgradeTimeout: 24 * time.Hour,
		Events:    Events{Output: "stdout"},
		Timing:    Timing{Probe: true, ProbeTimeout: time.Second},
		Behaviour: defaultWatch(),
		Profile:   Profile{Enabled: true},
		Limits: Resources{
			Connections: 10_000, ConnectionsPerAddress: 10_000, Logins: 32, LoginTimeout: time.Minute,
			StatementSize: 64 << 20, BufferedBytes: 1 << 30, PreparedStatements: 50_000,
			StatementCache: 24 << 20, History: 16 << 20,
		},
	}
}

// IsListenAddress reports whether text is a host, which may be empty, and a port.
func IsListenAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

func (s *Settings) validate() error {
	if !IsListenAddress(s.Listen) {
		return errorAtKey("listen", "listen must be host:port, such as 127.0.0.1:6543")
	}
	if s.Login.String() == "password" && s.TLS.Cert == "" {
		return errorAtKey("login", "login: password needs tls, because a password is asked for only inside TLS: set tls.cert and tls.key")
	}
	// TCP's keepalives count in whole seconds, and five must fit.
	if s.UpstreamTimeout < 5*time.Second || s.UpstreamTimeout > 12*time.Hour {
		return errorAtKey("upstream_timeout", "upstream_timeout must be from 5s to 12h: leave it out for the default")
	}
	if s.Admin != "" && !IsListenAddress(s.Admin) {
		return errorAtKey("admin", "admin must be host:port, such as 127.0.0.1:9543")
	}
	return nil
}

// resolvePaths makes the files that a policy names independent of the working directory.
func (s *Settings) resolvePaths(dir string) {
	paths := []*string{&s.AdminTokenFile, &s.ControlTokenFile, &s.Baseline, &s.Model, &s.SecondOpinion.Model, &s.State, &s.Timing.Model, &s.TLS.Cert, &s.TLS.Key}
	if s.Events.Output != "stdout" && s.Events.Output != "syslog" {
		paths = append(paths, &s.Events.Output)
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
}
