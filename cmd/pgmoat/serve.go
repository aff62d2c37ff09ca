package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/eventlog"
)

func newServeCommand() *cobra.Command {
	options := daemon.Options{Version: buildVersion(), Stdout: os.Stdout, AdminToken: os.Getenv(daemon.TokenVariable)}
	var allowPlaintext, allowPasswordless bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the firewall",
		Long: `Run the firewall. Events go to standard output and diagnostics to standard error.

Each flag has a variable, such as PGMOAT_UPSTREAM. A flag beats its variable,
which beats the policy file. SIGHUP reloads the files. SIGTERM closes each
connection once it is idle, and a second SIGTERM closes the rest.

Off loopback the admin port needs a token: PGMOAT_ADMIN_TOKEN, or the setting
admin_token_file.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags := cmd.Flags()
			if err := readVariables(flags); err != nil {
				return err
			}
			if flags.Changed("allow-plaintext") {
				options.AllowPlaintext = &allowPlaintext
			}
			if flags.Changed("allow-passwordless") {
				options.AllowPasswordless = &allowPasswordless
			}
			return serve(options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Policy, "policy", "", "policy `file` (default: the built-in rules)")
	flags.StringVar(&options.Listen, "listen", "", "`address` for clients (default 127.0.0.1:6543)")
	flags.StringVar(&options.Upstream, "upstream", "", "the server's `address`, Unix socket or postgres:// URL (default 127.0.0.1:5432)")
	flags.StringVar(&options.Admin, "admin", "", "`address` of the console, metrics and health checks (default: none)")
	flags.StringVar(&options.State, "state", "", "keep run times and the learned timing model in this `folder`")
	flags.StringVar(&options.Learn, "learn", "", "add the shapes that each role sends to this baseline `file`")
	flags.BoolVar(&allowPlaintext, "allow-plaintext", false, "allow plaintext off loopback")
	flags.BoolVar(&allowPasswordless, "allow-passwordless", false, "allow logins with no password challenge off loopback")
	flags.BoolVar(&options.Dev, "dev", false, "both of the allow flags, for a laptop's compose file")
	return cmd
}

// readVariables gives each flag that was left out the value of its PGMOAT_* variable.
func readVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "PGMOAT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && flags.Set(flag.Name, value) != nil {
			err = fmt.Errorf("%s is %q: it must be true or false", name, value)
		}
	})
	return err
}

func serve(options daemon.Options) error {
	// A reader of the log that goes away must not take the database's door with it.
	signal.Ignore(syscall.SIGPIPE)
	reloads, stops := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(reloads, syscall.SIGHUP)
	signal.Notify(stops, syscall.SIGTERM, syscall.SIGINT)

	var flush func()
	options.Diagnostics, flush = eventlog.NewDiagnostics(os.Stderr)
	defer flush()
	firewall, err := daemon.Start(options)
	if err != nil {
		return err
	}
	for {
		select {
		case <-reloads:
			_ = firewall.Reload() // a failure is an event
		case <-stops:
			options.Diagnostics.Info("stopping once the clients' transactions end: signal again to stop at once")
			ctx, force := context.WithCancel(context.Background())
			go func() {
				<-stops
				force()
			}()
			firewall.Stop(ctx)
			return nil
		}
	}
}
