package main

import (
	"fmt"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/lab/measure/profilelab"
	"github.com/pgmoat/pgmoat/internal/lab/train/profiletrain"
)

func newProfileCommand() *cobra.Command {
	var show bool
	attacks := &cobra.Command{
		Use:   "attacks FILE",
		Short: "Count the targeted attacks that are blocked",
		Long: `Each line of the file is an injectable statement, as JSON: its "template" with {} for the input, its "position"
("value" or "name"), some "honest" inputs, a "probe" that breaks it, and "attacks", each with an "input".`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return profilelab.Attacks(cmd.OutOrStdout(), paths[0], show)
		},
	}
	replay := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Count the honest shapes that are blocked, from an empty profile",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return profilelab.Replay(cmd.OutOrStdout(), paths, show)
		},
	}
	for _, cmd := range []*cobra.Command{attacks, replay} {
		cmd.Flags().BoolVar(&show, "show", false, "print each statement that gets the wrong verdict")
	}
	return withCommands(&cobra.Command{Use: "profile", Short: "Train and measure the profile"}, newProfileTrainCommand(), attacks, replay)
}

func newProfileTrainCommand() *cobra.Command {
	var (
		seed    uint64
		streams int
		output  string
	)
	cmd := &cobra.Command{
		Use:   "train",
		Short: "Train the profile's forest on generated streams",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			model, err := profiletrain.Train(cmd.Context(), seed, streams)
			if err != nil {
				return err
			}
			file, err := model.MarshalBinary()
			if err != nil {
				return err
			}
			trees, nodes := model.Size()
			fmt.Fprintf(cmd.OutOrStdout(), "%s: %d trees, %d nodes, %d bytes\n", output, trees, nodes, len(file))
			return renameio.WriteFile(output, file, 0o644)
		},
	}
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the seed")
	cmd.Flags().IntVar(&streams, "streams", 12000, "how many applications are made up")
	cmd.Flags().StringVarP(&output, "output", "o", "internal/profile/shipped.forest", "the `file` to write")
	return cmd
}
