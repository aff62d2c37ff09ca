package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

func newDetectorCommand() *cobra.Command {
	return withCommands(&cobra.Command{Use: "detector", Short: "Train and measure the injection detector"},
		newDetectorTrainCommand(), newDetectorEvalCommand(), newDetectorMeasureCommand(), newDetectorCasesCommand(), newDetectorFiguresCommand())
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

// labelledFiles holds the flags that say how to read a user's statements.
type labelledFiles struct {
	unlabelled string
	options    stmtfile.Options
}

func (f *labelledFiles) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.unlabelled, "unlabelled", "", "the `label` of statements that have none: honest or attack")
	cmd.Flags().Var(&f.options.Format, "format", "sql, json, csv, stderr or csvlog, where it cannot be told from the files")
}

func (f *labelledFiles) read(paths []string) ([]trainer.Sample, error) {
	label, known := map[string]stmtfile.Label{"": stmtfile.Unlabelled, "honest": stmtfile.Honest, "attack": stmtfile.Attack}[f.unlabelled]
	if !known {
		return nil, fmt.Errorf("--unlabelled is %q: choose honest or attack", f.unlabelled)
	}
	return trainer.ReadAs(paths, f.options, label)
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
