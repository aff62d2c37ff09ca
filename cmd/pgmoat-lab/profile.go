package main

import (
	"fmt"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/lab/train/profiletrain"
)

func newProfileCommand() *cobra.Command {
	return withCommands(&cobra.Command{Use: "profile", Short: "Train and measure the profile"}, newProfileTrainCommand())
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
