package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/lab/measure/timinglab"
	"github.com/pgmoat/pgmoat/timing"
)

func newTimingCommand() *cobra.Command {
	return withCommands(&cobra.Command{
		Use:   "timing",
		Short: "Train and measure the prediction of run time",
		Long: "Train and measure the prediction of run time. A FILE is JSON Lines with \"sql\",\n" +
			"\"plan\" (the Plan object of EXPLAIN (FORMAT JSON)) and, to learn from, \"ms\".",
	}, newTimingTrainCommand(), newTimingPredictCommand(), newTimingEvalCommand(), newTimingCalibrateCommand(), newTimingFillCommand(),
		newTimingMeasureCommand(), newTimingLiveCommand(), newTimingContendCommand())
}

func loadTimed(cmd *cobra.Command, paths []string) ([]*timing.Sample, error) {
	samples, skipped, err := timinglab.Load(paths)
	if skipped > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "left out %d records that lack \"plan\" or \"ms\"\n", skipped)
	}
	return samples, err
}

func trainTiming(cmd *cobra.Command, samples []*timing.Sample, planOnly bool, output string) error {
	options := timing.TrainOptions{PlanOnly: planOnly, Progress: detectorProgress(cmd, "training")}
	if !planOnly { // the shipped model must not depend on its last build
		options.Prior = timing.Shipped()
	}
	model, err := timing.Train(cmd.Context(), samples, options)
	if err != nil {
		return err
	}
	data, err := model.MarshalJSON()
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(output, append(data, '\n'), 0o644); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s from %d statements: four in five that it had not seen were within a factor of %.2f\n", output, len(samples), model.Spread)
	return nil
}

func newTimingTrainCommand() *cobra.Command {
	var output string
	var planOnly bool
	cmd := &cobra.Command{
		Use:   "train -o MODEL FILE...",
		Short: "Train a model on timed statements",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := checkOutput(output, paths...); err != nil {
				return err
			}
			samples, err := loadTimed(cmd, paths)
			if err != nil {
				return err
			}
			return trainTiming(cmd, samples, planOnly, output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the model's `file`, for the setting timing.model")
	cmd.Flags().BoolVar(&planOnly, "plan-only", false, "learn nothing of the text or the tables, so that the model suits any database")
	_ = cmd.MarkFlagRequired("output") // it fails only for an unknown flag
	return cmd
}

// predicted is a line of `timing predict --json`. A record without a plan has null times.
type predicted struct {
	MS     *float64 `json:"ms"`
	Low    *float64 `json:"low_ms"`
	High   *float64 `json:"high_ms"`
	Source string   `json:"source"`
}

func newTimingPredictCommand() *cobra.Command {
	var modelPath string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "predict FILE...",
		Short: "Predict each statement's run time from its text and plan",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			model := timing.Shipped()
			if modelPath != "" {
				if model, err = timing.LoadModel(modelPath); err != nil {
					return err
				}
			}
			out, planned := bufio.NewWriter(cmd.OutOrStdout()), false
			defer out.Flush()
			for row, err := range timinglab.Rows(paths) {
				if err = errors.Join(err, cmd.Context().Err()); err != nil {
					return err
				}
				line, text := predicted{Source: "none"}, "no plan"
				if row.Sample != nil {
					p := model.Predict(row.Sample)
					line = predicted{new(timing.Milliseconds(p.Time)), new(timing.Milliseconds(p.Low)), new(timing.Milliseconds(p.High)), p.Source.String()}
					text, planned = fmt.Sprintf("%s (%s to %s)", roughly(p.Time), roughly(p.Low), roughly(p.High)), true
				}
				if !asJSON {
					fmt.Fprintf(out, "%s: %s\n", row.Place, text)
				} else if err := json.NewEncoder(out).Encode(line); err != nil {
					return err
				}
			}
			if !planned {
				return errors.New(`no record has a "plan": give JSON Lines with the Plan object of EXPLAIN (FORMAT JSON)`)
			}
			return out.Flush()
		},
	}
	cmd.Flags().StringVar(&modelPath, "model", "", "a model's `file` (default: the shipped model on the plan alone)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON line for each record, with ms, low_ms, high_ms and source")
	return cmd
}

// roughly keeps three digits.
func roughly(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

func newTimingEvalCommand() *cobra.Command {
	var (
		options timinglab.EvalOptions
		asJSON  bool
		plot    string
	)
	cmd := &cobra.Command{
		Use:   "eval FILE...",
		Short: "Cross-validate the model, beside simpler methods",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := checkOutput(plot, paths...); err != nil {
				return err
			}
			samples, err := loadTimed(cmd, paths)
			if err != nil {
				return err
			}
			options.Progress = detectorProgress(cmd, "cross-validating")
			results, err := timinglab.Evaluate(cmd.Context(), samples, options)
			if err != nil {
				return err
			}
			if plot != "" {
				if err := renameio.WriteFile(plot, timinglab.Plot(results), 0o644); err != nil {
					return err
				}
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(results)
			}
			return timinglab.WriteTable(cmd.OutOrStdout(), results)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Folds, "folds", 5, "parts, each predicted by a model of the others")
	flags.IntVar(&options.Repeats, "repeats", 1, "shuffles")
	flags.BoolVar(&options.ByShape, "by-shape", false, "keep the statements of one shape in one fold")
	flags.Uint64Var(&options.Seed, "seed", 1, "seed of the shuffles")
	flags.StringVar(&plot, "plot", "", "write predicted against actual time to this SVG `file`")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
