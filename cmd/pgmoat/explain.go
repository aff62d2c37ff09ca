package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/explain"
	"github.com/pgmoat/pgmoat/internal/guard"
)

type explainCommand struct {
	rules  guard.Files
	input  guard.Input
	flips  []string
	asJSON bool
}

func newExplainCommand() *cobra.Command {
	c := &explainCommand{}
	cmd := &cobra.Command{
		Use:   "explain [flags] SQL",
		Short: "Say why one statement gets its verdict, and what would change it",
		Long: `Say why one statement gets its verdict, and what would change it.

SQL is one argument, or - for standard input. Put -- before SQL that starts
with a comment. The output holds the statement's values.`,
		Example: `  pgmoat explain "SELECT * FROM users WHERE name = '' OR '1'='1'"
  pgmoat explain --json - < statement.sql`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one statement: put the SQL in quotes, or give - for standard input")
			}
			return c.run(args[0], cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	addRulesFlags(flags, &c.rules)
	flags.BoolVar(&c.asJSON, "json", false, "print one JSON object")
	flags.StringSliceVar(&c.flips, "flip", nil, "also score it with these `features` switched on or off")
	flags.StringVar(&c.input.User, "user", "", "the client's `role`")
	flags.StringVar(&c.input.Database, "database", "", "the `name` of the client's database")
	flags.TextVar(&c.input.Address, "address", netip.Addr{}, "the client's `IP`")
	return cmd
}

func (c *explainCommand) run(sql string, stdin io.Reader, stdout, stderr io.Writer) error {
	rules, err := guard.Load(c.rules)
	if err != nil {
		return err
	}
	warnOfModel(stderr, rules)
	if c.input.SQL = []byte(sql); sql == "-" {
		if c.input.SQL, err = readStatement(stdin, int64(rules.Policy.Limits.StatementSize)); err != nil {
			return err
		}
	}
	if len(bytes.TrimSpace(c.input.SQL)) == 0 {
		return errors.New("the statement is empty: give the SQL to explain")
	}
	g := guard.New(rules, guard.Options{})
	defer g.Close()
	e, err := g.Explain(c.input, c.flips...)
	if err != nil {
		return fmt.Errorf("--flip: %w", err)
	}
	out := bufio.NewWriter(stdout)
	if c.asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(e)
	} else {
		printExplanation(out, string(c.input.SQL), e)
	}
	return errors.Join(err, out.Flush())
}

// readStatement leaves out what an editor adds to a file.
func readStatement(r io.Reader, limit int64) ([]byte, error) {
	sql, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading standard input: %w", err)
	case int64(len(sql)) > limit:
		return sql, nil // the guard refuses it for its size
	}
	return bytes.TrimRight(sql, "\r\n"), nil
}

func printExplanation(out io.Writer, sql string, e *explain.Explanation) {
	verdict := strings.ToUpper(e.Action)
	if e.Would != "" {
		verdict += " (would " + e.Would + ")"
	}
	if e.Rule != "" {
		verdict += " by rule " + e.Rule
	}
	fmt.Fprintf(out, "%s, score %.2f", eventlog.Inert(verdict), e.Score)
	if e.Reason != "" {
		fmt.Fprintf(out, ": %s", eventlog.Inert(e.Reason))
	}
	fmt.Fprint(out, "\n\n")
	printMarked(out, sql, e.Spans)
	if e.Invalid {
		fmt.Fprintln(out, "\nIt does not parse. pgmoat judges whole statements, so put this input into the statement that the application sends.")
	}
	for _, open := range e.Undecided {
		if !e.Invalid && open.Action != "log" {
			fmt.Fprintf(out, "\nWhen it runs, rule %s may %s it: %s\n", eventlog.Inert(open.Rule), open.Action, eventlog.Inert(open.Conditions))
		}
	}
	if c := e.Counterfactual; c != nil {
		fmt.Fprintf(out, "\nWithout the marked part it parses and passes, with a score of %.2f:\n", c.Score)
		printMarked(out, c.SQL, seams(c.Edits))
	} else if e.Note != "" {
		fmt.Fprintf(out, "\nNo counterfactual: %s.\n", eventlog.Inert(e.Note))
	}
	if e.Model.DecidedBy != "" {
		printFeatures(out, e)
		printFlips(out, e)
		printNearest(out, e.Nearest)
	}
	if e.AllowCommand != "" {
		fmt.Fprintf(out, "\nIf the statement is honest, allow its shape:\n  %s\n", eventlog.Inert(e.AllowCommand))
	}
}

// seams returns the places in a counterfactual at which it was edited, as empty spans.
func seams(edits []explain.Edit) (places []explain.Span) {
	shift := 0
	for _, edit := range edits {
		places = append(places, explain.Span{Start: edit.Start + shift, End: edit.Start + shift})
		shift += len(edit.With) - (edit.End - edit.Start)
	}
	return places
}

func printFeatures(out io.Writer, e *explain.Explanation) {
	model := fmt.Sprintf("the %s (model %s)", e.Model.DecidedBy, e.Model.Hash)
	if e.Model.DecidedBy == guard.ByProfile {
		fmt.Fprintf(out, "\nIt breaks out of this usual statement:\n| %s\n", e.Usual)
		model = "the profile, and its text alone by model " + e.Model.Hash
	}
	if len(e.Features) == 0 || !e.Features[0].On {
		fmt.Fprintf(out, "\nScored by %s. No feature is on.\n", model)
		return
	}
	fmt.Fprintf(out, "\nScored by %s. The features that are on, each with its score alone:\n", model)
	for _, f := range e.Features {
		if f.On {
			fmt.Fprintf(out, "  %.2f  %s (%s)\n", f.Alone, f.Meaning, f.Name)
		}
	}
}

func printFlips(out io.Writer, e *explain.Explanation) {
	const shown = 3
	if len(e.Flips) == 0 {
		fmt.Fprint(out, "\nNo flip of one or two features changes the verdict.\n")
	} else {
		fmt.Fprint(out, "\nFlips that change the verdict")
		if e.FlipsFound > shown {
			fmt.Fprintf(out, " (%d of %d)", shown, e.FlipsFound)
		}
		fmt.Fprintln(out, ":")
	}
	for _, flip := range e.Flips[:min(len(e.Flips), shown)] {
		printFlip(out, flip)
	}
	if e.Flipped != nil {
		fmt.Fprint(out, "\nWith your flips:\n")
		printFlip(out, *e.Flipped)
	}
}

func printFlip(out io.Writer, flip explain.Flip) {
	changes := make([]string, len(flip.Changes))
	for i, change := range flip.Changes {
		if changes[i] = change.Name + " off"; change.On {
			changes[i] = fmt.Sprintf("%s on (%s)", change.Name, change.Meaning)
		}
	}
	fmt.Fprintf(out, "  %.2f  %s with %s\n", flip.Score, flip.Action, strings.Join(changes, ", "))
}

func printNearest(out io.Writer, nearest *explain.Nearest) {
	if nearest == nil {
		return
	}
	what, likeness := "honest", "the same findings"
	if nearest.Attack {
		what = "an attack (" + nearest.Technique + ")"
	}
	if len(nearest.Differing) > 0 {
		likeness = "a difference in " + strings.Join(nearest.Differing, ", ")
	}
	fmt.Fprintf(out, "\nThe nearest known case is %s, with a score of %.2f and %s:\n", what, nearest.Score, likeness)
	printMarked(out, nearest.SQL, nil)
}
