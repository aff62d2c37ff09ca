package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/policy"
)

func newPolicyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Start, check or add an exception to a policy file",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("policy needs a command: init, validate or allow")
		},
	}
	cmd.AddCommand(newPolicyInitCommand(), newPolicyValidateCommand(), newPolicyAllowCommand())
	return cmd
}

func newPolicyInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented starter policy to a new file, or to standard output",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "-" {
				_, err := cmd.OutOrStdout().Write(policy.Starter())
				return err
			}
			if _, err := os.Lstat(args[0]); err == nil {
				return fmt.Errorf("%s is already there: name a new file", args[0])
			}
			if err := renameio.WriteFile(args[0], policy.Starter(), 0o644); err != nil {
				if failure, ok := errors.AsType[*fs.PathError](err); ok {
					err = failure.Err // without the name of a temporary file
				}
				return fmt.Errorf("cannot write %s: %w: name a file in a folder that you may write to", args[0], err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %[1]s. Use it with: pgmoat serve --policy %[1]s\n", args[0])
			return nil
		},
	}
}

func newPolicyValidateCommand() *cobra.Command {
	var settings settingFlags
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a policy and the files that it names, as serve would, and list its rules",
		Long:  "Check a policy and the files that it names, as serve would with the same flags and\nvariables, and list its rules.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("validate takes one policy file")
			}
			options, err := settings.read(cmd.Flags())
			if err != nil {
				return err
			}
			options.Policy = args[0]
			rules, err := daemon.Validate(options)
			if err != nil {
				return err
			}
			warnOfModel(cmd.ErrOrStderr(), rules)
			return listRules(cmd.OutOrStdout(), args[0], rules)
		},
	}
	settings.addTo(cmd.Flags())
	return cmd
}

func warnOfModel(stderr io.Writer, rules *guard.Rules) {
	if notice := rules.Model.Notice(); notice != "" {
		fmt.Fprintln(stderr, "pgmoat: warning:", notice)
	}
}

func listRules(out io.Writer, name string, rules *guard.Rules) error {
	const conditionsListed = 200
	p := rules.Policy
	fmt.Fprintf(out, "%s is valid: %s mode, hash %s\n", name, p.Mode, p.Hash)
	if rules.Baseline != nil {
		fmt.Fprintf(out, "%s trusts %s\n", p.Baseline, count(rules.Baseline.Len(), "shape"))
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, rule := range slices.Concat(p.Rules, p.ConnectionRules) {
		action := rule.Action.String()
		if i >= len(p.Rules) {
			action = "refuse connection"
		}
		if rule.Timeout > 0 {
			action += ", timeout " + rule.Timeout.String()
		}
		for i, limit := range []int64{rule.MaxRows, rule.MaxBytes, rule.MaxRowsChanged} {
			if limit > 0 {
				action += fmt.Sprintf(", %s %d", []string{"max_rows", "max_bytes", "max_rows_changed"}[i], limit)
			}
		}
		if rule.Mode == policy.Monitor {
			action += " (monitor)"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", rule.Name, action, eventlog.Cut(rule.Conditions(), conditionsListed))
	}
	return table.Flush()
}
