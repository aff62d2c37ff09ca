package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/measure/explainlab"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

// detectorEvaluation holds the flags of `detector eval`.
type detectorEvaluation struct {
	model, page string
	files       labelledFiles
	asJSON      bool
	threshold   float64
}

func newDetectorEvalCommand() *cobra.Command {
	var flags detectorEvaluation
	cmd := &cobra.Command{Use: "eval FILE...", Short: "Measure a model on labelled statements", Args: cobra.MinimumNArgs(1), RunE: flags.run}
	addModelFlag(cmd, &flags.model)
	flags.files.addFlags(cmd)
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the figures as one JSON object")
	cmd.Flags().StringVar(&flags.page, "html", "", "also write a report with charts to this `file`")
	cmd.Flags().Float64Var(&flags.threshold, "threshold", detector.SuspiciousThreshold, "the `score` from which a statement counts as flagged")
	return cmd
}

func (f *detectorEvaluation) run(cmd *cobra.Command, paths []string) error {
	if !(f.threshold >= 0 && f.threshold <= 1) {
		return fmt.Errorf("--threshold is %g: give a score from 0 to 1", f.threshold)
	}
	if err := checkOutput(f.page, append([]string{f.model}, paths...)...); err != nil {
		return err
	}
	model, err := loadDetector(f.model)
	if err != nil {
		return err
	}
	samples, err := f.files.read(paths)
	if err != nil {
		return err
	}
	report := &explainlab.Report{Model: model, Files: paths, Outcomes: trainer.Score(model, samples)}
	report.Metrics = trainer.Evaluate(report.Outcomes, f.threshold)
	if report.Flips, err = explainlab.AnalyseFlips(cmd.Context(), model, samples, f.threshold); err != nil {
		return err
	}
	if f.page != "" {
		page, err := report.HTML()
		if err != nil {
			return fmt.Errorf("drawing the report: %w", err)
		}
		if err := renameio.WriteFile(f.page, page, 0o644); err != nil {
			return fmt.Errorf("cannot write %s: %w", f.page, err)
		}
	}
	if f.asJSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
			trainer.Metrics
			Flips *explainlab.FlipAnalysis `json:"flips"`
		}{report.Metrics, report.Flips})
	}
	return printEvaluation(cmd.OutOrStdout(), report)
}

func printEvaluation(out io.Writer, report *explainlab.Report) error {
	report.Metrics.Print(out)
	fmt.Fprintln(out)
	if err := explainlab.PrintBeside(out, slices.Concat(explainlab.MetricRows(report.Metrics), report.Flips.Rows())); err != nil {
		return err
	}
	report.Flips.Print(out)
	return nil
}
