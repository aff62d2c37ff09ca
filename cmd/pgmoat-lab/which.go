package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

// newWhichCommand lets scripts/tools.sh search exactly as the tests do.
func newWhichCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "which postgresql|pgbouncer|haproxy",
		Short:     "Print where the demo, the benchmarks and the tests find a program",
		ValidArgs: []string{"postgresql", "pgbouncer", "haproxy"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var path string
			if args[0] == "postgresql" {
				path, err = pgtest.BinDir()
			} else {
				path, err = pgtest.FindProgram(args[0])
			}
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), path)
			}
			return err
		},
	}
}
