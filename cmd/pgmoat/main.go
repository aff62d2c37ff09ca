// Command pgmoat is a firewall for PostgreSQL's wire protocol.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
)

// version is set by the linker for a release.
var version string

// errBlocked ends the program with status 1, and no message of its own.
var errBlocked = errors.New("a statement was blocked")

func main() { os.Exit(worker.Or(run)) }

// run returns the exit status.
func run() int {
	switch err := newRootCommand().Execute(); {
	case errors.Is(err, errBlocked):
		return 1
	case err != nil:
		fmt.Fprintln(os.Stderr, "pgmoat:", err)
		return 2
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "pgmoat",
		Short:         "A firewall for PostgreSQL that stops SQL injection and toxic queries",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newServeCommand(),
		newCheckCommand(),
		newExplainCommand(),
		newLearnCommand(),
		newPolicyCommand(),
		newSessionsCommand(),
		newVersionCommand(),
	)
	return root
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the build and its built-in model",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "pgmoat %s\nmodel %s\n", buildVersion(), detector.Shipped().Hash())
		},
	}
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
