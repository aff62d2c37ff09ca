package main

import (
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

// attackSeed is the seed of attacks that are measured, which no model is trained with.
const attackSeed = 2000

func loadRivals(forestPath, networkPath string) (trainer.Rivals, error) {
	forest, err := loadDetector(forestPath)
	network := detector.ShippedNetwork()
	if err == nil && networkPath != "" {
		network, err = loadDetector(networkPath)
	}
	if err != nil {
		return trainer.Rivals{}, err
	}
	return trainer.NewRivals(forest, network)
}

func newMeasurePairCommand() *cobra.Command {
	var flags tallyFlags
	var networkPath string
	cmd := &cobra.Command{
		Use:   "pair FILE...",
		Short: "Compare the forest, the network and both, on honest statements and on attacks spliced into them",
		Args:  cobra.MinimumNArgs(1),
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&networkPath, "network", "", "a neural model `file` (default: the built-in network)")
	half := addHalfFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		rivals, err := loadRivals(flags.model, networkPath)
		if err != nil {
			return err
		}
		honest, err := heldOutShapes(paths, *half)
		if err != nil {
			return err
		}
		var table trainer.Comparison
		if flags.show {
			table.Show = cmd.OutOrStdout()
		}
		table.Add("honest shapes", rivals, honest)
		const count = 4000
		attacks, err := trainer.AttacksOn(cmd.Context(), honest, count, attackSeed, sqlgen.Techniques, sqlgen.Spellings)
		if err != nil {
			return err
		}
		table.Add("attacks", rivals, attacks)
		return table.Print(cmd.OutOrStdout())
	}
	return cmd
}
