package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/eventlog"
)

func newServeCommand() *cobra.Command {
	var settings settingFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the firewall",
		Long: `Run the firewall. Events go to standard output and diagnostics to standard error.

Each flag has a variable, such as PGMOAT_UPSTREAM. A flag beats its variable,
which beats the policy file. SIGHUP reloads the files. SIGTERM closes each
connection once it is idle, and a second SIGTERM closes the rest. SIGUSR1 fails
/readyz and goes on serving. SIGUSR2 hands the ports to a new process of the
installed program, and closes no connection.

Off loopback the admin port needs a token: PGMOAT_ADMIN_TOKEN, or the setting
admin_token_file.`,
		Example: "  pgmoat serve --policy policy.yaml --upstream 127.0.0.1:5432 --admin 127.0.0.1:9543",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("serve takes only flags, not %q: a policy file goes after --policy", args[0])
			}
			options, err := settings.read(cmd.Flags())
			if err != nil {
				return err
			}
			var flush func()
			options.Version, options.Stdout = buildVersion(), os.Stdout
			options.Diagnostics, flush = eventlog.NewDiagnostics(os.Stderr)
			defer flush()
			if names := ignoredVariables(cmd.Flags()); len(names) > 0 {
				options.Diagnostics.Warn("ignoring " + strings.Join(names, ", ") + ": only flags have variables, and other settings go in the policy file")
			}
			return serve(options)
		},
	}
	flags := cmd.Flags()
	settings.addTo(flags)
	flags.StringVar(&settings.options.Policy, "policy", "", "policy `file` (default: the built-in rules)")
	flags.StringVar(&settings.options.State, "state", "", "keep run times and clients' habits across restarts in this `folder`")
	flags.StringVar(&settings.options.Learn, "learn", "", "add the shapes that each role sends to this baseline `file`")
	return cmd
}

func serve(options daemon.Options) error {
	// Most of the heap is caches, and known statements make no garbage, so this saves memory at little cost.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(70)
	}
	// A reader of the log that goes away must not take the database's door with it.
	signal.Ignore(syscall.SIGPIPE)
	requests, stops := make(chan os.Signal, 8), make(chan os.Signal, 2)
	signal.Notify(requests, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2)
	signal.Notify(stops, syscall.SIGTERM, syscall.SIGINT)

	firewall, err := daemon.Start(options)
	if err != nil {
		return err
	}
	for serving := true; serving; {
		select {
		case request := <-requests:
			switch request {
			case syscall.SIGHUP:
				_ = firewall.Reload() // a failure is an event
			case syscall.SIGUSR1:
				firewall.Drain()
			case syscall.SIGUSR2:
				firewall.Upgrade()
			}
		case <-firewall.Retired():
			serving = false
		case <-stops:
			options.Diagnostics.Info("stopping once the clients' transactions end: signal again to stop at once")
			serving = false
		}
	}
	ctx, force := context.WithCancel(context.Background())
	go func() {
		<-stops
		force()
	}()
	firewall.Stop(ctx)
	return nil
}
