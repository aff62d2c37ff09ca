package main

import (
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/lab/measure/baselinelab"
)

func newBaselineCommand() *cobra.Command {
	var options baselinelab.Options
	measure := &cobra.Command{
		Use:   "measure FILE...",
		Short: "Repeat the measurements of docs/rollout.md",
		Long: "Takes each file for one program's honest traffic. Splices generated attacks into its learned statements,\n" +
			"and judges each tenth of its shapes against a baseline of the other nine.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return baselinelab.Measure(cmd.Context(), cmd.OutOrStdout(), paths, options)
		},
	}
	measure.Flags().Uint64Var(&options.Seed, "seed", 2000, "the seed, which should not be the model's")
	measure.Flags().IntVar(&options.Attacks, "attacks", 2000, "how many attacks are tried on each file")
	measure.Flags().BoolVar(&options.Show, "show", false, "print each statement that gets the wrong verdict, values included")
	return withCommands(&cobra.Command{Use: "baseline", Short: "Measure baselines"}, measure)
}
