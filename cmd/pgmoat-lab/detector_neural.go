package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/sqlgen"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/internal/trainer"
)

// detectorKind is the --kind flag.
type detectorKind string

const (
	forestKind detectorKind = "forest"
	neuralKind detectorKind = "neural"
)

func addKindFlag(cmd *cobra.Command, kind *detectorKind) {
	*kind = forestKind
	cmd.Flags().Var(kind, "kind", "the kind of model: forest or neural")
}

func (k *detectorKind) Set(name string) error {
	if *k = detectorKind(name); *k != forestKind && *k != neuralKind {
		return fmt.Errorf("choose %s or %s", forestKind, neuralKind)
	}
	return nil
}

func (k *detectorKind) String() string { return string(*k) }

func (*detectorKind) Type() string { return "kind" }

// check refuses flags that would do nothing for this kind.
func (k *detectorKind) check(cmd *cobra.Command) error {
	if *k == neuralKind && cmd.Flags().Changed("features") {
		return fmt.Errorf("--features chooses a forest's features: leave it out with --kind %s", neuralKind)
	}
	return nil
}

func (k *detectorKind) train(cmd *cobra.Command, samples []trainer.Sample, sorts detector.Sorts, seed uint64) (trainer.Trained, error) {
	if *k == forestKind {
		return trainer.Train(cmd.Context(), samples, trainer.Options{Sorts: sorts, Seed: seed, Progress: detectorProgress(cmd, "growing trees")})
	}
	trained, err := trainer.TrainNetwork(cmd.Context(), samples, trainer.NetworkOptions{Seed: seed, Progress: detectorProgress(cmd, "training the network")})
	if err == nil {
		printCurve(cmd.OutOrStdout(), trained)
	}
	return trained, err
}

func printCurve(w io.Writer, trained trainer.Trained) {
	fmt.Fprintf(w, "%5s %8s %9s", "round", "loss", "accuracy")
	if trained.HeldOut != nil {
		fmt.Fprintf(w, " %14s %18s", "held-out loss", "held-out accuracy")
	}
	for i, round := range trained.Model.Curve() {
		fmt.Fprintf(w, "\n%5d %8.4f %8.2f%%", i+1, round.Loss, 100*round.Accuracy)
		if trained.HeldOut != nil {
			fmt.Fprintf(w, " %14.4f %17.2f%%", round.HeldOutLoss, 100*round.HeldOutAccuracy)
		}
	}
	fmt.Fprint(w, "\n\n")
}

// heldOutShapes returns one statement of each shape in the files, as far as it is in the half.
func heldOutShapes(paths []string, half trainer.Half) ([]trainer.Sample, error) {
	samples, err := trainer.Read(paths, stmtfile.Honest)
	return slices.DeleteFunc(trainer.Distinct(samples), func(s trainer.Sample) bool { return !half.Holds(s.SQL) }), err
}

// attackSeed is the seed of attacks that are measured, which no model is trained with.
const attackSeed = 2000

func loadRivals(forestPath, networkPath string) (_ trainer.Rivals, err error) {
	models := []*detector.Model{detector.Shipped(), nil}
	if networkPath == "" {
		models[1] = detector.ShippedNetwork()
	}
	for i, path := range []string{forestPath, networkPath} {
		if path == "" {
			continue
		}
		if models[i], err = loadDetector(path); err != nil {
			return trainer.Rivals{}, err
		}
	}
	return trainer.NewRivals(models[0], models[1])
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
