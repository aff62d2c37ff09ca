package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

func newDetectorMeasureCommand() *cobra.Command {
	return withCommands(&cobra.Command{Use: "measure", Short: "Repeat the measurements of docs/measurements.md"},
		newMeasureHonestCommand(), newMeasureSplicesCommand(), newMeasureSplitCommand(), newMeasurePaperCommand(), newMeasurePairCommand())
}

// tallyFlags are the flags of the measurements that count verdicts.
type tallyFlags struct {
	model string
	show  bool
}

func (f *tallyFlags) add(cmd *cobra.Command) {
	addModelFlag(cmd, &f.model)
	cmd.Flags().BoolVar(&f.show, "show", false, "print each statement that gets the wrong verdict, values included")
}

func (f *tallyFlags) tally(cmd *cobra.Command) (*trainer.Tally, error) {
	model, err := loadDetector(f.model)
	tally := &trainer.Tally{Model: model}
	if f.show {
		tally.Wrong = cmd.OutOrStdout()
	}
	return tally, err
}

func addHalfFlag(cmd *cobra.Command) *trainer.Half {
	half := new(trainer.Both)
	cmd.Flags().Var(half, "half", "measure the open half, the sealed half, or both")
	return half
}

// heldOutShapes returns one statement of each shape in the files, as far as it is in the half.
func heldOutShapes(paths []string, half trainer.Half) ([]trainer.Sample, error) {
	samples, err := trainer.Read(paths, stmtfile.Honest)
	return slices.DeleteFunc(trainer.Distinct(samples), func(s trainer.Sample) bool { return !half.Holds(s.SQL) }), err
}

func newMeasureHonestCommand() *cobra.Command {
	var flags tallyFlags
	cmd := &cobra.Command{Use: "honest FILE...", Short: "Count false alarms on honest statements, one of each shape", Args: cobra.MinimumNArgs(1)}
	flags.add(cmd)
	half := addHalfFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		tally, err := flags.tally(cmd)
		if err != nil {
			return err
		}
		samples, err := heldOutShapes(paths, *half)
		if err != nil {
			return err
		}
		tally.Add(samples...)
		return tally.Print(cmd.OutOrStdout(), "file")
	}
	return cmd
}

func newMeasureSplicesCommand() *cobra.Command {
	var flags tallyFlags
	var splicing trainer.Splicing
	cmd := &cobra.Command{
		Use:   "splices STRINGS RECORDING...",
		Short: "Count how many of another source's attack strings are blocked, once spliced into real statements",
		Long: "Rebuilds each recording's tables on a throwaway server, puts the attacks of the labelled file STRINGS\n" +
			"into its statements, and keeps the shapes that change rows, data or time, or leak data in an error.\n" +
			"They run as a role without privileges, under a timeout; strings that may name a host, file or program never run.",
		Args: cobra.MinimumNArgs(2),
	}
	flags.add(cmd)
	half := addHalfFlag(cmd)
	cmd.Flags().IntVar(&splicing.Tries, "tries", 12, "how many values of each recording a string is tried at")
	cmd.Flags().Uint64Var(&splicing.Seed, "seed", 1, "the seed of all random choices")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		byTechnique, err := flags.tally(cmd)
		if err != nil {
			return err
		}
		if err := splicing.Read(paths[0], paths[1:], *half); err != nil {
			return err
		}
		splicing.Progress = detectorProgress(cmd, "splicing")
		attacks, hosts, err := splicing.Run(cmd.Context())
		if err != nil {
			return err
		}
		for _, attack := range attacks {
			byTechnique.Add(trainer.Sample{SQL: attack.SQL, Attack: true, Source: string(attack.Technique)})
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%d strings in %d statements gave %d shapes that take effect.\n\n", len(splicing.Strings), hosts, len(attacks))
		return byTechnique.Print(cmd.OutOrStdout(), "technique")
	}
	return cmd
}

func newMeasureSplitCommand() *cobra.Command {
	var features string
	var seed uint64
	var byRow bool
	var kind detectorKind
	cmd := &cobra.Command{
		Use:   "split FILE...",
		Short: "Train on four fifths of labelled files alone, and measure on the rest",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := kind.check(cmd); err != nil {
				return err
			}
			sorts, err := featureSorts(features, true)
			if err != nil {
				return err
			}
			samples, err := trainer.Read(paths, stmtfile.Unlabelled)
			if err != nil {
				return err
			}
			key := trainer.Family
			if byRow {
				key = func(sql string) string { return sql }
			}
			// Training draws its own fifth for calibration, with the next seed.
			kept, heldOut := trainer.Split(samples, seed, key)
			trained, err := kind.train(cmd, kept, sorts, seed+1)
			if err != nil {
				return err
			}
			trainer.Evaluate(trainer.Score(trained.Model, heldOut), detector.SuspiciousThreshold).Print(cmd.OutOrStdout())
			return nil
		},
	}
	addKindFlag(cmd, &kind)
	addFeaturesFlag(cmd, &features)
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the seed of the split and of training")
	cmd.Flags().BoolVar(&byRow, "by-row", false, "let rows that differ only in digits, case or spacing fall on both sides")
	return cmd
}

func newMeasurePaperCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "paper BENIGN MALICIOUS",
		Short: "Repeat the paper's experiment on its authors' feature vectors, over ten splits",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var vectors []trainer.Vector
			for i, path := range paths {
				read, damaged, err := trainer.ReadVectors(path, i == 1)
				if err != nil {
					return err
				}
				if vectors = append(vectors, read...); len(damaged) > 0 {
					fmt.Fprintf(cmd.ErrOrStderr(), "%s: left out damaged lines %v\n", path, damaged)
				}
			}
			const splits = 10
			var all []trainer.Outcome
			for seed := range uint64(splits) {
				outcomes, err := trainer.ReproducePaper(cmd.Context(), vectors, seed+1)
				if err != nil {
					return err
				}
				all = append(all, outcomes...)
				fmt.Fprintf(cmd.OutOrStdout(), "split %d: accuracy %v\n", seed+1, trainer.Evaluate(outcomes, detector.SuspiciousThreshold).Accuracy)
			}
			fmt.Fprint(cmd.OutOrStdout(), "\nAll splits together.\n\n")
			trainer.Evaluate(all, detector.SuspiciousThreshold).Print(cmd.OutOrStdout())
			return nil
		},
	}
}
