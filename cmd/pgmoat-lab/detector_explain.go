package main

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/lab/measure/explainlab"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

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
