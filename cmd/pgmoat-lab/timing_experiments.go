package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/lab/measure/timinglab"
)

func newTimingMeasureCommand() *cobra.Command {
	var output string
	var duration time.Duration
	cmd := &cobra.Command{
		Use:   "measure -o FILE SCHEMA",
		Short: "Time generated queries on a throwaway server, as for the shipped model",
		Long:  "Time generated queries on a throwaway server. SCHEMA is one of: " + strings.Join(timinglab.Schemas, ", ") + ".",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if duration < time.Second {
				return errors.New("--duration must be at least 1s")
			}
			if err := checkOutput(output); err != nil {
				return err
			}
			measured, err := timinglab.MeasureSchema(cmd.Context(), args[0], duration, detectorProgress(cmd, "timing queries"))
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "timed %d statements\n", len(measured))
			return timinglab.Save(output, measured)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the statement `file`, gzipped if it ends in .gz")
	cmd.Flags().DurationVar(&duration, "duration", 100*time.Second, "how long to measure")
	_ = cmd.MarkFlagRequired("output") // it fails only for an unknown flag
	return cmd
}

func newTimingLiveCommand() *cobra.Command {
	var options timinglab.LiveOptions
	cmd := &cobra.Command{
		Use:   "live",
		Short: "Measure how many everyday statements with a heavy value are caught before they run",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Progress = detectorProgress(cmd, "sending statements")
			runs, err := timinglab.Live(cmd.Context(), options)
			if err != nil {
				return err
			}
			return timinglab.WriteLive(cmd.OutOrStdout(), runs, options.Threshold)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Runs, "runs", 5, "how many runs, each through a new firewall")
	flags.IntVar(&options.Statements, "statements", 2000, "the statements in a run")
	flags.DurationVar(&options.Threshold, "threshold", 25*time.Millisecond, "the rule's min_predicted_time")
	flags.Uint64Var(&options.Seed, "seed", 1, "seed of the rows and values")
	return cmd
}

func newTimingContendCommand() *cobra.Command {
	var options timinglab.ContendOptions
	cmd := &cobra.Command{
		Use:   "contend",
		Short: "Measure pgbench beside heavy reports, with and without a throttle",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Progress = detectorProgress(cmd, "running pgbench")
			turns, err := timinglab.Contend(cmd.Context(), options)
			if err != nil {
				return err
			}
			return timinglab.WriteTurns(cmd.OutOrStdout(), turns)
		},
	}
	cmd.Flags().IntVar(&options.Reporters, "reporters", 16, "clients that send reports")
	cmd.Flags().IntVar(&options.Scale, "scale", 8, "pgbench's scale factor")
	cmd.Flags().DurationVar(&options.Duration, "duration", 8*time.Second, "the length of each of seven turns")
	return cmd
}
