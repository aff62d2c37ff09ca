// Command pgmoat-lab holds what the firewall does not need in production: the
// demo, the benchmarks, training, and generators of statements and data.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
)

func main() {
	os.Exit(worker.Or(run))
}

// run returns the exit status: 0 on success and 2 on an error, as pgmoat does.
func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Only the first signal asks politely; a second one ends the program.
	context.AfterFunc(ctx, stop)

	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "pgmoat-lab:", err)
		return 2
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "pgmoat-lab",
		Short:         "Try, measure and train pgmoat",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newDemoCommand(),
		newBenchCommand(),
		newDetectorCommand(),
		newProfileCommand(),
		newTimingCommand(),
		newRecordCommand(),
		newWhichCommand(),
	)
	return root
}

// withCommands makes a command a group of others, in which an unknown name is an error.
func withCommands(group *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	group.Args = cobra.NoArgs
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	group.AddCommand(commands...)
	return group
}
