package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/google/renameio/v2"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/internal/trainer"
)

func newDetectorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "detector", Short: "Train and measure the injection detector", Args: cobra.NoArgs, RunE: showDetectorHelp}
	cmd.AddCommand(newDetectorTrainCommand(), newDetectorEvalCommand(), newDetectorMeasureCommand(), newDetectorCasesCommand(), newDetectorFiguresCommand())
	return cmd
}

// showDetectorHelp makes a command group runnable, so that an unknown subcommand is an error.
func showDetectorHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// detectorTraining holds the flags of `detector train`.
type detectorTraining struct {
	data, recordings     []string
	onlyData             bool
	kind                 detectorKind
	features, unlabelled string
	seed                 uint64
	output               string
}

func newDetectorTrainCommand() *cobra.Command {
	var flags detectorTraining
	cmd := &cobra.Command{
		Use:   "train -o FILE",
		Short: "Train a model",
		Long: "Trains a random forest or a neural network on generated statements and attacks, and on your own if you give any.\n" +
			"The same flags and files give the same bytes. Use the model with `model:` in a policy, or `pgmoat check --model`.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.Flags().StringArrayVar(&flags.data, "data", nil, "a `file` of labelled statements to add (may be repeated)")
	cmd.Flags().BoolVar(&flags.onlyData, "only-data", false, "train on the --data files and nothing else")
	cmd.Flags().StringArrayVar(&flags.recordings, "recording", nil, "a `file` of honest statements, which also host generated attacks (may be repeated)")
	addKindFlag(cmd, &flags.kind)
	addFeaturesFlag(cmd, &flags.features)
	addUnlabelledFlag(cmd, &flags.unlabelled)
	cmd.Flags().Uint64Var(&flags.seed, "seed", 1, "the seed of all random choices")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "the model `file` to write")
	return cmd
}

func (f *detectorTraining) run(cmd *cobra.Command) error {
	switch {
	case f.output == "":
		return errors.New("name the model file to write with -o")
	case f.onlyData && len(f.data) == 0:
		return errors.New("--only-data needs statements: add --data FILE")
	case f.onlyData && len(f.recordings) > 0:
		return errors.New("--only-data leaves out --recording: give that file with --data and --unlabelled honest")
	}
	if err := f.kind.check(cmd); err != nil {
		return err
	}
	sorts, err := featureSorts(f.features, len(f.data) > 0)
	if err != nil {
		return err
	}
	// A folder that cannot be written should fail now, not after training.
	output, err := renameio.NewPendingFile(f.output, renameio.WithPermissions(0o644))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", f.output, err)
	}
	defer output.Cleanup() //nolint:errcheck // it only removes a temporary file
	samples, err := f.samples(cmd)
	if err != nil {
		return err
	}
	trained, err := f.kind.train(cmd, samples, sorts, f.seed)
	if err != nil {
		return err
	}
	file, err := trained.Model.MarshalBinary()
	if err != nil {
		return err
	}
	if _, err := output.Write(file); err != nil {
		return err
	}
	if err := output.CloseAtomicallyReplace(); err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if trained.HeldOut == nil {
		fmt.Fprintln(out, "There are too few statements to hold any out, so the model is neither measured nor calibrated.")
	} else {
		fmt.Fprint(out, "Figures on a fifth of the statements, for a model trained on the rest.\n\n")
		trained.HeldOut.Print(out)
	}
	fmt.Fprintf(out, "\nWrote %s: model %s, %d bytes, trained on %d statements.\n", f.output, trained.Model.Hash(), len(file), len(samples))
	return nil
}

func (f *detectorTraining) samples(cmd *cobra.Command) ([]trainer.Sample, error) {
	user, err := readLabelled(f.data, f.unlabelled)
	if err != nil || f.onlyData {
		return user, err
	}
	recorded, err := trainer.Read(f.recordings, stmtfile.Honest)
	if err != nil {
		return nil, err
	}
	samples, err := trainer.TrainingCorpus(f.seed, recorded).Samples(cmd.Context(), detectorProgress(cmd, "generating statements"))
	if err != nil || len(user) == 0 {
		return samples, err
	}
	if f.kind == neuralKind {
		return trainer.WithUserDataForNetwork(samples, user), nil
	}
	return trainer.WithUserData(samples, user), nil
}

func addModelFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "model", "", "a model `file` (default: the built-in model)")
}

func loadDetector(path string) (*detector.Model, error) {
	if path == "" {
		return detector.Shipped(), nil
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	model, err := detector.Unmarshal(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}

func addFeaturesFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "features", "pgmoat", "the `set` of features: pgmoat, findings (without those of form), or paper")
}

// featureSorts reads --features. Form is learned only from a user's statements,
// since that of generated ones says nothing about the world.
func featureSorts(name string, userData bool) (detector.Sorts, error) {
	switch name {
	case "pgmoat", "findings":
		return detector.Sorts{Findings: true, Form: userData && name == "pgmoat"}, nil
	case "paper":
		return detector.Sorts{Paper: true}, nil
	}
	return detector.Sorts{}, fmt.Errorf("--features is %q: choose pgmoat, findings or paper", name)
}

func addUnlabelledFlag(cmd *cobra.Command, label *string) {
	cmd.Flags().StringVar(label, "unlabelled", "", "the `label` of statements that have none: honest or attack")
}

func readLabelled(paths []string, unlabelled string) ([]trainer.Sample, error) {
	label, known := map[string]stmtfile.Label{"": stmtfile.Unlabelled, "honest": stmtfile.Honest, "attack": stmtfile.Attack}[unlabelled]
	if !known {
		return nil, fmt.Errorf("--unlabelled is %q: choose honest or attack", unlabelled)
	}
	return trainer.Read(paths, label)
}

// detectorProgress shows a bar on a terminal, and elsewhere one line when the step starts.
func detectorProgress(cmd *cobra.Command, step string) func(done, total int) {
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		if bar == nil {
			var screen io.Writer = os.Stderr
			if !term.IsTerminal(int(os.Stderr.Fd())) {
				screen = io.Discard
				fmt.Fprintln(cmd.ErrOrStderr(), step+"...")
			}
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(screen), progressbar.OptionSetDescription(step),
				progressbar.OptionThrottle(time.Second/10), progressbar.OptionClearOnFinish())
		}
		_ = bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
}
