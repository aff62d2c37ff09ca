package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/policy"
)

// maxShapes bounds the memory of one run. An application has a few thousand.
const maxShapes = 10 * baseline.MaxLearned

type learnCommand struct {
	output, model string
	acceptFlagged bool
	files         statementFiles

	checker *guard.Checker
	seen    baseline.Set
}

func newLearnCommand() *cobra.Command {
	c := &learnCommand{files: statementFiles{options: stmtfile.Options{Events: true}}}
	cmd := &cobra.Command{
		Use:   "learn [flags] -o BASELINE FILE...",
		Short: "Add the shapes that each role sends to a baseline",
		Long: `Add the shapes that each role sends to a baseline, keeping those that it holds.

A file may be anything that check reads, pgmoat's event log, or another baseline.
Shapes that look like attacks are listed for review, and stay untrusted.`,
		Example: "  pgmoat learn -o baseline.yaml postgresql-*.log.gz",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if c.output == "" || c.output == "-" || len(paths) == 0 {
				return errors.New("learn needs a baseline file to write and files to read: pgmoat learn -o baseline.yaml FILE")
			}
			return c.run(paths, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&c.output, "output", "o", "", "the baseline `file` to create or add to")
	flags.BoolVar(&c.acceptFlagged, "accept-flagged", false, "trust every shape in the files, even those that look like attacks")
	flags.StringVar(&c.model, "model", "", "injection model `file`, in place of the built-in one")
	c.files.addFlags(flags)
	return cmd
}

func isBaseline(path string) bool {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		return true
	}
	// Looking into a pipe would use up its start.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 64))
	return bytes.Contains(head, []byte(baseline.Heading))
}

func (c *learnCommand) run(paths []string, stdout, stderr io.Writer) error {
	before, err := baseline.LoadOrEmpty(c.output)
	if err != nil {
		return err
	}
	var learned baseline.Set
	var traffic []string
	for _, path := range paths {
		if !isBaseline(path) {
			traffic = append(traffic, path)
			continue
		}
		other, err := baseline.Load(path)
		if err != nil {
			return err
		}
		learned.Merge(other)
	}
	before.Merge(&learned)
	if err := c.observe(traffic, before, stderr); err != nil {
		return err
	}
	if learned.Merge(&c.seen); c.acceptFlagged {
		learned.AcceptFlagged()
	}
	added := 0
	after, err := baseline.Update(c.output, func(onDisk *baseline.Set) bool {
		had := onDisk.Len()
		changed := onDisk.Merge(&learned)
		added = onDisk.Len() - had
		return changed
	})
	if err == nil {
		c.report(stdout, after, added)
	}
	return err
}

// observe judges traffic against the shapes trusted so far, so that an attack
// on one of them is flagged even if it scores low.
func (c *learnCommand) observe(paths []string, trusted *baseline.Set, warnings io.Writer) error {
	rules, err := guard.Load(guard.Files{Model: c.model})
	if err != nil {
		return err
	}
	if trusted.Len() > 0 {
		rules.Baseline = baseline.NewIndex(trusted)
	}
	g := guard.New(rules, guard.Options{})
	defer g.Close()
	c.checker = g.NewChecker()
	return c.files.read(paths, warnings, func(file string, record *stmtfile.Record) error {
		entry, ok := c.lesson(record)
		switch {
		case !ok && record.Event != nil:
			return fmt.Errorf("%s:%d: the event's shape does not match its id: give the log as pgmoat wrote it", file, record.Line)
		case !ok:
			fmt.Fprintf(warnings, "pgmoat: warning: %s:%d: the statement is too large to learn\n", file, record.Line)
		case c.seen.Len() == maxShapes:
			return fmt.Errorf("%s:%d: more than %d shapes: learn from fewer files, and look for a client that makes up names", file, record.Line, maxShapes)
		default:
			c.seen.Observe(entry)
		}
		return nil
	})
}

func (c *learnCommand) lesson(record *stmtfile.Record) (baseline.Entry, bool) {
	event := record.Event
	if event == nil {
		return c.checker.Lesson(c.files.input(record))
	}
	entry := baseline.Entry{Role: cmp.Or(record.User, c.files.user), ID: sqltext.ShapeIDOf([]byte(event.ShapeText)), Text: event.ShapeText}
	if event.Score >= detector.BlockThreshold {
		entry.Flag = guard.ScoreFlag(event.Score, "")
	} else if event.Rule == policy.InjectionRule {
		entry.Flag = "it tripped the injection rule"
	}
	return entry, entry.ID.String() == event.ShapeID
}

func (c *learnCommand) report(out io.Writer, s *baseline.Set, added int) {
	const flaggedListed, textListed = 50, 300
	roles, flagged := map[string]bool{}, 0
	for e := range s.All() {
		if roles[e.Role] = true; e.Flag == "" {
			continue
		}
		if flagged++; flagged <= flaggedListed {
			fmt.Fprintf(out, "flagged %s for role %q (%s)\n  %s\n", e.ID, e.Role, eventlog.Inert(e.Flag), eventlog.Inert(eventlog.Cut(e.Text, textListed)))
		}
	}
	fmt.Fprintf(out, "%s: %s for %s, %d new; %s read, %s skipped\n", c.output, count(s.Len(), "shape"), count(len(roles), "role"),
		added, count(c.files.records, "statement"), count(c.files.skipped, "line"))
	if flagged > 0 {
		fmt.Fprintf(out, "%s flagged and not trusted. Review each, and move the honest ones under \"known\"; or use --accept-flagged.\n", count(flagged, "shape"))
	}
}
