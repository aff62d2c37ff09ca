package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/lab/measure/explainlab"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

func newMeasureExplanationsCommand() *cobra.Command {
	var flags tallyFlags
	var familiar bool
	corpus := explainlab.HeldOutCorpus(nil)
	cmd := &cobra.Command{
		Use:   "explanations [FILE...]",
		Short: "Count the explanations of generated attacks that are right, and time them",
		Long:  "Splices generated attacks, in every spelling, into the files' statements, or into generated ones if no file is given.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if corpus.Attacks < 1 {
				return fmt.Errorf("--attacks is %d: give 1 or more", corpus.Attacks)
			}
			if familiar {
				corpus.Spellings = trainer.TrainingSpellings
			}
			g, err := guardWithModel(flags.model)
			if err != nil {
				return err
			}
			defer g.Close()
			if corpus.Recorded, err = heldOutShapes(paths, trainer.Both); err != nil {
				return err
			}
			samples, err := corpus.Samples(cmd.Context(), detectorProgress(cmd, "generating attacks"))
			if err != nil {
				return err
			}
			out, wrong := cmd.OutOrStdout(), io.Discard
			if flags.show {
				wrong = out
			}
			// Timing comes first, while no attack is in a cache.
			const least, most = 800, 1250
			times, err := explainlab.Times(g, samples[:corpus.Attacks], least, most)
			if err != nil {
				return err
			}
			quality, err := explainlab.Measure(cmd.Context(), g, samples[:corpus.Attacks], wrong)
			if err != nil {
				return err
			}
			for _, row := range quality.Rows() {
				fmt.Fprintf(out, "%-56s %s\n", row.Name, row.Text)
			}
			if len(times) > 0 {
				at := func(percentile int) time.Duration { return times[len(times)*percentile/100].Round(time.Microsecond) }
				fmt.Fprintf(out, "\n%d attacks of %d to %d bytes took %v at the median, %v at the 95th percentile and %v at the 99th.\n",
					len(times), least, most, at(50), at(95), at(99))
			}
			return nil
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&familiar, "training-spellings", false, "leave out the spellings that are held out, so that --show does not reveal them")
	cmd.Flags().Uint64Var(&corpus.Seed, "seed", corpus.Seed, "the seed, which should not be the model's")
	cmd.Flags().IntVar(&corpus.Attacks, "attacks", corpus.Attacks, "how many attacks to generate")
	return cmd
}

func guardWithModel(path string) (*guard.Guard, error) {
	rules, err := guard.Load(guard.Files{Model: path})
	if err != nil {
		return nil, err
	}
	return guard.New(rules, guard.Options{}), nil
}

func newDetectorCasesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cases -o FILE", Short: "Generate the case base that explanations draw on", Args: cobra.NoArgs}
	return writingJSON(cmd, func([]string) (any, error) {
		const seed = 3000
		return explainlab.Cases(cmd.Context(), seed)
	})
}

func newDetectorFiguresCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "figures -o FILE [RECORDING...]",
		Short: "Measure the built-in model for the console's page about it",
		Long:  "The recordings must be honest statements that the model was not trained on. Without any, generated ones are used.",
	}
	return writingJSON(cmd, func(paths []string) (any, error) {
		recorded, err := trainer.Read(paths, stmtfile.Honest)
		if err != nil {
			return nil, err
		}
		g, err := guardWithModel("")
		if err != nil {
			return nil, err
		}
		defer g.Close()
		return explainlab.Figures(cmd.Context(), g, recorded)
	})
}

// writingJSON makes a command write what produce returns to the file that -o names.
func writingJSON(cmd *cobra.Command, produce func(args []string) (any, error)) *cobra.Command {
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *output == "" {
			return errors.New("name the file to write with -o")
		}
		value, err := produce(args)
		if err != nil {
			return err
		}
		return writeJSON(*output, value)
	}
	return cmd
}

func writeJSON(path string, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text.String()), 0o644)
}
