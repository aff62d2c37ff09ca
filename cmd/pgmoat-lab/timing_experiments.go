package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/lab/measure/timinglab"
	"github.com/pgmoat/pgmoat/internal/lab/workload/calibrate"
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
	var save string
	cmd := &cobra.Command{
		Use:   "live",
		Short: "Measure a running firewall's predictions for templates that recur with new values",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkOutput(save); err != nil {
				return err
			}
			options.Progress = detectorProgress(cmd, "sending queries")
			runs, err := timinglab.Live(cmd.Context(), options)
			if err != nil {
				return err
			}
			if err := timinglab.WriteLive(cmd.OutOrStdout(), runs, options.Threshold); err != nil || save == "" {
				return err
			}
			var measured []calibrate.Measured
			for _, run := range runs {
				measured = append(measured, run.Measured)
			}
			return timinglab.Save(save, measured)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Templates, "templates", 25, "how many templates")
	flags.IntVar(&options.Queries, "queries", 600, "how many queries")
	flags.DurationVar(&options.Threshold, "threshold", 200*time.Millisecond, "the rule's min_predicted_time")
	flags.Uint64Var(&options.Seed, "seed", 1, "seed of the templates and values")
	flags.StringVar(&save, "save", "", "also write the queries, plans and times to this `file`")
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
	cmd.Flags().DurationVar(&options.Duration, "duration", 8*time.Second, "the length of each of five turns")
	return cmd
}
