package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/bench"
)

func newBenchCommand() *cobra.Command {
	var options bench.Options
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Compare pgmoat with a direct connection, a bare relay and PgBouncer",
		Long: "Measures every combination of workload, clients and mode on a throwaway PostgreSQL.\n" +
			"The targets take turns, so that the ratios hold on a busy machine.\n\nWorkloads:\n" + bench.WorkloadHelp(),
		Example: "  pgmoat-lab bench --workload select,tpcb --clients 16,64 --mode simple,extended,prepared",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return bench.Run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Workloads, "workload", []string{"select"}, "`names` from the list above")
	flags.IntSliceVar(&options.Clients, "clients", []int{16}, "`numbers` of clients; 1 also measures latency")
	flags.StringSliceVar(&options.Modes, "mode", bench.Modes[:1], "pgbench's query `modes`: "+strings.Join(bench.Modes, ", "))
	flags.IntVar(&options.Rounds, "rounds", 5, "turns for each target")
	flags.DurationVar(&options.Duration, "duration", 2*time.Second, "the length of a turn, in whole seconds")
	flags.IntVar(&options.Scale, "scale", 10, "pgbench's scale factor")
	flags.BoolVar(&options.TLS, "tls", false, "clients use TLS")
	flags.StringVar(&options.Policy, "policy", "", "pgmoat's policy `file` (default: the built-in rules)")
	cmd.MarkFlagsMutuallyExclusive("tls", "policy")
	return cmd
}
