package pgtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"syscall"
)

// A Front is a running PgBouncer, HAProxy or pgmoat.
type Front struct {
	Addr string // 127.0.0.1:port

	dir     *workDir
	process *Process
}

// BouncerOptions adjust PgBouncer. The zero value is session mode in front of the server.
type BouncerOptions struct {
	// Upstream is the host:port to forward to, if not the server itself.
	Upstream string
	// Settings override the [pgbouncer] section, such as pool_mode.
	Settings map[string]string
	// Users adds logins, by name and password or SCRAM secret, to the superuser's.
	Users map[string]string
	// TLSCert and TLSKey, in PEM, let clients use TLS.
	TLSCert, TLSKey []byte
}

// StartPgBouncer starts a PgBouncer that asks for SCRAM and serves every
// database of s. $PGMOAT_PGBOUNCER overrides the program.
func (s *Server) StartPgBouncer(ctx context.Context, options BouncerOptions) (*Front, error) {
	return startPeer(ctx, "pgbouncer", []string{"pgbouncer.ini"}, func(addr string) map[string]string {
		host, port := SplitAddr(addr)
		settings := map[string]string{
			"listen_addr":               host,
			"listen_port":               port,
			"unix_socket_dir":           "",
			"auth_type":                 "scram-sha-256",
			"auth_file":                 "users.txt",
			"admin_users":               s.User,
			"pool_mode":                 "session",
			"max_client_conn":           "500",
			"default_pool_size":         "100",
			"ignore_startup_parameters": "extra_float_digits",
			"log_connections":           "0",
			"log_disconnections":        "0",
		}
		files, users := map[string]string{}, map[string]string{s.User: s.Password}
		maps.Copy(users, options.Users)
		for user, password := range users {
			files["users.txt"] += bouncerLogin(user, password)
		}
		if options.TLSCert != nil {
			files["server.crt"], files["server.key"] = string(options.TLSCert), string(options.TLSKey)
			settings["client_tls_sslmode"] = "allow"
			settings["client_tls_cert_file"], settings["client_tls_key_file"] = "server.crt", "server.key"
		}
		maps.Copy(settings, options.Settings)

		host, port = SplitAddr(cmp.Or(options.Upstream, s.Addr))
		files["pgbouncer.ini"] = fmt.Sprintf("[databases]\n* = host=%s port=%s\n[pgbouncer]\n", host, port)
		for name, value := range settings {
			files["pgbouncer.ini"] += name + " = " + value + "\n"
		}
		return files
	})
}

func bouncerLogin(user, password string) string {
	quote := strings.NewReplacer(`"`, `""`)
	return `"` + quote.Replace(user) + `" "` + quote.Replace(password) + "\"\n"
}

// StartHAProxy starts an HAProxy that takes the backends in turn. A backend is
// host:port, optionally followed by server keywords such as send-proxy-v2.
// $PGMOAT_HAPROXY overrides the program.
func StartHAProxy(ctx context.Context, backends ...string) (*Front, error) {
	return startPeer(ctx, "haproxy", []string{"-db", "-f", "haproxy.cfg"}, func(addr string) map[string]string {
		var config strings.Builder
		fmt.Fprintf(&config, `global
  maxconn 400
  noreuseport
listen postgres
  bind %s
  mode tcp
  balance roundrobin
  option redispatch
  timeout connect 5s
  timeout client 10m
  timeout server 10m
`, addr)
		for i, backend := range backends {
			fmt.Fprintf(&config, "  server backend%d %s\n", i, backend)
		}
		return map[string]string{"haproxy.cfg": config.String()}
	})
}

// startPeer starts another project's program, as the server's user.
func startPeer(ctx context.Context, name string, args []string, filesFor func(addr string) map[string]string) (*Front, error) {
	program, err := FindProgram(name)
	if err != nil {
		return nil, err
	}
	return startFront(ctx, program, func(dir *workDir, addr string) (*Process, error) {
		if err := dir.write(filesFor(addr)); err != nil {
			return nil, err
		}
		return dir.serve(ctx, dir.command(context.WithoutCancel(ctx), program, args...), syscall.SIGKILL, Listening(addr))
	})
}

func startFront(ctx context.Context, program string, start func(dir *workDir, addr string) (*Process, error)) (*Front, error) {
	dir, err := newWorkDir()
	if err != nil {
		return nil, err
	}
	front := &Front{dir: dir}
	front.Addr, err = onFreeAddr(ctx, func(addr string) (err error) {
		front.process, err = start(dir, addr)
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", program, err), dir.remove())
	}
	return front, nil
}

// Exited is closed once the program has ended.
func (f *Front) Exited() <-chan struct{} { return f.process.Exited() }

// PID returns the program's process id.
func (f *Front) PID() int { return f.process.PID() }

// LogText returns all that the program has logged.
func (f *Front) LogText() string { return f.dir.logText() }

// Stop ends the program and removes its files. Stopping twice is harmless.
func (f *Front) Stop() error {
	f.process.Stop(f.process.orphanSignal)
	return f.dir.remove()
}
