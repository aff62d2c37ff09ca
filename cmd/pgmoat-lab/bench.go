package main

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/lab/measure/bench"
)

func newBenchCommand() *cobra.Command {
	var (
		choice   bench.Choice
		options  bench.Options
		moreRows string
	)
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Compare pgmoat with a direct connection, a bare relay and PgBouncer",
		Long: "Prints one table of ratios against their targets, measured on a throwaway PostgreSQL in about ten minutes.\n" +
			"With --workload, --clients, --mode, --tls, --policy or --beside it prints all the figures of just that work.\n" +
			"The contenders take short turns, so that the ratios hold on a busy machine.\n\nWorkloads:\n" + bench.WorkloadHelp(),
		Example: "  pgmoat-lab bench --workload select,tpcb --clients 16,64 --mode simple,extended,prepared",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if slices.ContainsFunc([]string{"workload", "clients", "mode", "tls", "policy", "beside"}, cmd.Flags().Changed) {
				if moreRows != "" {
					return errors.New("--more-rows adds to the table of all work: leave it out when you choose the work")
				}
				return bench.Run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), choice, options)
			}
			var more []byte
			if moreRows != "" {
				if more, err = os.ReadFile(moreRows); err != nil {
					return err
				}
			}
			return bench.Table(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), bytes.NewReader(more), options)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&choice.Workloads, "workload", []string{"select"}, "`names` from the list above")
	flags.IntSliceVar(&choice.Clients, "clients", []int{16}, "`numbers` of clients; 1 also measures latency")
	flags.StringSliceVar(&choice.Modes, "mode", bench.Modes[:1], "pgbench's query `modes`: "+strings.Join(bench.Modes, ", "))
	flags.BoolVar(&choice.TLS, "tls", false, "clients use TLS")
	flags.IntVar(&options.Rounds, "rounds", 15, "turns for each contender")
	flags.DurationVar(&options.Duration, "duration", 200*time.Millisecond, "the length of a turn")
	flags.IntVar(&options.Scale, "scale", 10, "pgbench's scale factor")
	flags.StringVar(&options.Policy, "policy", "", "a policy `file` to measure beside the default one (default: a throttle with a timeout, and two rules on structure)")
	flags.StringVar(&options.Recordings, "recordings", "testdata/recordings", "the `folder` that the workload recorded sends")
	flags.StringArrayVar(&options.Beside, "beside", nil, "another build of pgmoat to measure too (a `program`; repeatable)")
	flags.StringVar(&moreRows, "more-rows", "", "a `file` of tab-separated rows to add to the table")
	cmd.MarkFlagsMutuallyExclusive("tls", "policy")
	return cmd
}
