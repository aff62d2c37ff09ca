package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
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
		for i, spellings := range [][]sqlgen.Spelling{trainer.TrainingSpellings, trainer.HeldOutSpellings()} {
			const count = 4000
			attacks, err := trainer.AttacksOn(cmd.Context(), honest, count, attackSeed+uint64(i), sqlgen.Techniques, spellings)
			if err != nil {
				return err
			}
			table.Add([]string{"attacks", "attacks in held-out spellings"}[i], rivals, attacks)
		}
		if err := table.Print(cmd.OutOrStdout()); err != nil {
			return err
		}
		all, err := trainer.Read(paths, stmtfile.Honest)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(s trainer.Sample) bool { return !half.Holds(s.SQL) })
		fmt.Fprintf(cmd.OutOrStdout(), "\nWith repeats and no cache, the network is asked about %d of %d honest statements.\n", rivals.Asked(all), len(all))
		return nil
	}
	return cmd
}

func printSplicedPair(w io.Writer, forestPath string, attacks []trainer.Spliced) error {
	rivals, err := loadRivals(forestPath, "")
	if err != nil {
		return err
	}
	samples := make([]trainer.Sample, len(attacks))
	for i, attack := range attacks {
		samples[i] = trainer.Sample{SQL: attack.SQL, Attack: true}
	}
	var table trainer.Comparison
	table.Add("spliced attacks", rivals, samples)
	fmt.Fprintln(w)
	return table.Print(w)
}

func newMeasureTechniquesCommand() *cobra.Command {
	var recordings []string
	var only string
	cmd := &cobra.Command{
		Use:   "techniques FILE...",
		Short: "Compare the forest, the network and both, on each technique when it is left out of training",
		Long: "For each technique, trains both models without it on a fifth of the usual corpus, the network for a third\n" +
			"of the usual draws, and then splices that technique's attacks into the files' statements.",
		Args: cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringArrayVar(&recordings, "recording", nil, "a `file` of honest statements to train on (may be repeated)")
	cmd.Flags().StringVar(&only, "technique", "", "measure only the technique with this `name`")
	half := addHalfFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		techniques := slices.DeleteFunc(slices.Clone(sqlgen.Techniques), func(t sqlgen.Technique) bool { return only != "" && string(t) != only })
		if len(techniques) == 0 {
			return fmt.Errorf("--technique is %q: choose one of %v", only, sqlgen.Techniques)
		}
		hosts, err := heldOutShapes(paths, *half)
		if err != nil {
			return err
		}
		recorded, err := trainer.Read(recordings, stmtfile.Honest)
		if err != nil {
			return err
		}
		corpus := trainer.TrainingCorpus(1, recorded)
		corpus.Honest, corpus.Attacks = corpus.Honest/5, corpus.Attacks/5
		samples, err := corpus.Samples(cmd.Context(), detectorProgress(cmd, "generating statements"))
		if err != nil {
			return err
		}
		var table trainer.Comparison
		for _, technique := range techniques {
			rest := slices.DeleteFunc(slices.Clone(samples), func(s trainer.Sample) bool { return s.Attack && s.Source == string(technique) })
			options := trainer.NetworkOptions{Seed: corpus.Seed, Brief: true, Progress: detectorProgress(cmd, "training without "+string(technique))}
			rivals, err := trainer.TrainRivals(cmd.Context(), rest, detector.Sorts{Findings: true}, options)
			if err != nil {
				return err
			}
			const count = 1000
			attacks, err := trainer.AttacksOn(cmd.Context(), hosts, count, attackSeed, []sqlgen.Technique{technique}, trainer.TrainingSpellings)
			if err != nil {
				return err
			}
			table.Add(string(technique), rivals, attacks)
		}
		return table.Print(cmd.OutOrStdout())
	}
	return cmd
}
