package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

// detectorTraining holds the flags of `detector train`.
type detectorTraining struct {
	data, recordings []string
	onlyData         bool
	kind             detectorKind
	features         string
	files            labelledFiles
	seed             uint64
	output           string
}

func newDetectorTrainCommand() *cobra.Command {
	var flags detectorTraining
	cmd := &cobra.Command{
		Use:   "train -o FILE",
		Short: "Train a model",
		Long: "Trains a random forest or a neural network on generated statements and attacks, and on your own if you give any.\n" +
			"The same flags and files give the same bytes. Use the model with `model:` in a policy, or `pgmoat check --model`.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("%q needs a flag: write --data before each file of labelled statements, or --recording before each of honest ones", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.Flags().StringArrayVar(&flags.data, "data", nil, "a `file` of labelled statements to add (may be repeated)")
	cmd.Flags().BoolVar(&flags.onlyData, "only-data", false, "train on the --data files and nothing else")
	cmd.Flags().StringArrayVar(&flags.recordings, "recording", nil, "a `file` of honest statements, which also host generated attacks (may be repeated)")
	addKindFlag(cmd, &flags.kind)
	addFeaturesFlag(cmd, &flags.features)
	flags.files.addFlags(cmd)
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
	case f.files.unlabelled != "" && len(f.data) == 0:
		return errors.New("--unlabelled labels the statements of --data files: add --data FILE, or leave it out")
	case f.files.options.Format != stmtfile.Auto && len(f.data)+len(f.recordings) == 0:
		return errors.New("--format describes the --data and --recording files: add one, or leave it out")
	}
	if err := f.kind.check(cmd); err != nil {
		return err
	}
	sorts, err := featureSorts(f.features, len(f.data) > 0)
	if err != nil {
		return err
	}
	if err := checkOutput(f.output, slices.Concat(f.data, f.recordings)...); err != nil {
		return err
	}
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
	if err := renameio.WriteFile(f.output, file, 0o644); err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if trained.HeldOut == nil {
		fmt.Fprintln(out, "There are too few statements to hold any out, so the model is neither measured nor calibrated.")
	} else {
		fmt.Fprint(out, "Figures on a fifth of the statements, for a model trained on the rest.\n\n")
		trained.HeldOut.Print(out)
		if len(f.data)+len(f.recordings) > 0 && !f.onlyData {
			fmt.Fprintln(out, "\nThese figures include the generated statements. To measure the model on yours, run `pgmoat-lab detector eval` on a file that it was not trained on.")
		}
	}
	fmt.Fprintf(out, "\nWrote %s: model %s, %d bytes, trained on %d statements.\n", f.output, trained.Model.Hash(), len(file), len(samples))
	return nil
}

func (f *detectorTraining) samples(cmd *cobra.Command) ([]trainer.Sample, error) {
	user, err := f.files.read(f.data)
	if err != nil || f.onlyData {
		return user, err
	}
	recorded, err := trainer.ReadAs(f.recordings, f.files.options, stmtfile.Honest)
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
