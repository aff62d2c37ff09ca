package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/estimate"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/internal/stmtfile/canary"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/timing"
)

// canaryRule is the rule under which an escaped canary is reported.
const canaryRule = "canary"

type checkCommand struct {
	rules    guard.Files
	files    statementFiles
	messages []string
	asJSON   bool
	marker   string

	checker *guard.Checker
	canary  *canary.Canary
	out     *bufio.Writer
	lines   *json.Encoder
	summary summary
	// awaited is each connection's last statement, if the log has yet to give its time.
	awaited map[string]awaitedRun
}

type awaitedRun struct {
	timedRun
	predicted estimate.Measure
}

const maxAwaited = 100_000

func newCheckCommand() *cobra.Command {
	c := &checkCommand{files: statementFiles{options: stmtfile.Options{LateDurations: true}}, awaited: map[string]awaitedRun{}}
	cmd := &cobra.Command{
		Use:   "check [flags] (FILE... | -c SQL)",
		Short: "Say what the firewall would do with statements, without a database",
		Long: `Say what the firewall would do with statements, without a database.

A file may be a SQL script, JSON Lines, CSV, or a PostgreSQL log (stderr, csvlog
or jsonlog), plain or gzipped, also as syslog, Docker, Kubernetes or a cloud
wraps it. - is standard input. The exit status is 0 if nothing was blocked, 1 if
something was, and 2 on an error or if statements were probably missed.`,
		Example: `  pgmoat check -c "SELECT * FROM users WHERE name = '' OR '1'='1'"
  pgmoat check --policy policy.yaml postgresql-*.log.gz`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if (len(paths) == 0) == (len(c.messages) == 0) {
				return errors.New("check takes either files or -c SQL; for standard input, name the file -")
			}
			if cmd.Flags().Changed("canary") {
				var err error
				if c.canary, err = canary.New(c.marker); err != nil {
					return fmt.Errorf("--canary: %w", err)
				}
			}
			return c.run(paths, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	addRulesFlags(flags, &c.rules)
	flags.StringArrayVarP(&c.messages, "command", "c", nil, "check this `SQL` as one message; may be repeated")
	flags.BoolVar(&c.asJSON, "json", false, "print a JSON line for each record, and the summary on standard error")
	flags.StringVar(&c.marker, "canary", "", "also fail where this `text`, which holds a quote, has left its string")
	c.files.addFlags(flags)
	flags.StringVar(&c.files.database, "database", "", "the `name` of the database of statements that name none")
	flags.TextVar(&c.files.address, "address", netip.Addr{}, "the client `IP` of statements that name none")
	return cmd
}

func (c *checkCommand) run(paths []string, stdout, stderr io.Writer) error {
	rules, err := guard.Load(c.rules)
	if err != nil {
		return err
	}
	warnOfModel(stderr, rules)
	g := guard.New(rules, guard.Options{})
	defer g.Close()
	c.checker, c.out = g.NewChecker(), bufio.NewWriterSize(stdout, 64<<10)
	c.lines = json.NewEncoder(c.out)
	c.lines.SetEscapeHTML(false)
	defer c.out.Flush()

	for i, sql := range c.messages {
		if err := c.check("-c", &stmtfile.Record{SQL: []byte(sql), Line: i + 1}); err != nil {
			return err
		}
	}
	// What was read of an incomplete file is still worth its summary.
	missed := c.files.read(paths, stderr, c.check)
	if _, isIncomplete := errors.AsType[*stmtfile.IncompleteError](missed); missed != nil && !isIncomplete {
		return missed
	}
	var report io.Writer = c.out
	if c.asJSON {
		report = stderr
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	if len(c.messages) != 1 {
		printPlaces(report, c.checker.Places())
		c.summary.print(report, c.files.skipped, c.canary != nil)
	}
	if err := cmp.Or(c.out.Flush(), missed); err != nil {
		return err
	}
	if c.summary.actions[policy.Block] > 0 {
		return errBlocked
	}
	return nil
}

// finding is what check says about one record. It holds no values.
type finding struct {
	File   string   `json:"file"`
	Line   int      `json:"line"`
	Action string   `json:"action"`
	Would  string   `json:"would,omitempty"`
	Score  float64  `json:"score"`
	Rules  []string `json:"rules"`
	Shape  string   `json:"shape"`
	// DecidedBy is the model that gave the score.
	DecidedBy string `json:"decided_by"`
	// Known is set if there is a baseline.
	Known     *bool  `json:"known,omitempty"`
	User      string `json:"user,omitempty"`
	Rule      string `json:"rule,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Statement string `json:"statement,omitempty"`
	Span      string `json:"span,omitempty"`
	Usual     string `json:"usual,omitempty"`
	Allow     string `json:"allow,omitempty"`
	// Command does what pasting Allow would, and keeps exceptions added since.
	Command string `json:"allow_command,omitempty"`
}

func (c *checkCommand) check(file string, record *stmtfile.Record) error {
	input := c.files.input(record)
	if record.IsLate {
		if run, ok := c.awaited[record.Connection]; ok {
			c.summary.times.add(run.timedRun, record.MS)
			c.checker.Finish(run.predicted, input.Took)
		}
		return nil
	}
	if len(record.Plan) > 0 {
		var err error
		if input.Plan, err = timing.ParsePlan(record.Plan); err != nil {
			return fmt.Errorf("%s:%d: %w", file, record.Line, err)
		}
	}
	verdict, outcome := c.checker.Check(input), canary.Absent
	if c.canary != nil {
		outcome = c.canary.Find(record.SQL, record.Dialect)
	}
	if outcome == canary.Escaped {
		verdict.Action, verdict.Would = policy.Block, policy.Block
	}
	c.noteTime(record, verdict)
	isNew := c.summary.add(verdict, outcome)
	if !c.asJSON && !isNew && len(c.messages) == 0 {
		return nil
	}
	f := c.describe(verdict, outcome)
	if f.File, f.Line = file, record.Line; c.asJSON {
		return c.lines.Encode(f)
	}
	return f.print(c.out)
}

func (c *checkCommand) noteTime(record *stmtfile.Record, v *guard.Verdict) {
	switch times := &c.summary.times; {
	case v.TooLarge:
		delete(c.awaited, record.Connection)
	case record.HasMS:
		times.add(times.runOf(v), record.MS)
	case record.Origin == stmtfile.FromLog:
		if len(c.awaited) == maxAwaited {
			clear(c.awaited)
		}
		c.awaited[record.Connection] = awaitedRun{times.runOf(v), c.checker.Run()}
	}
}

func (c *checkCommand) describe(v *guard.Verdict, outcome canary.Outcome) *finding {
	f := &finding{Action: v.Action.String(), Score: v.Facts.Score, Rules: []string{}, Shape: v.Shape.String(), User: v.Facts.User}
	if f.DecidedBy = v.DecidedBy.String(); v.Facts.ProfileScore > f.Score {
		f.Score, f.DecidedBy = v.Facts.ProfileScore, guard.ByProfile
	}
	if v.Would > v.Action {
		f.Would = v.Would.String()
	}
	if v.Facts.Known != policy.Unknown {
		f.Known = new(v.Facts.Known == policy.True)
	}
	for _, match := range v.Matches {
		f.Rules = append(f.Rules, match.Rule.Name)
	}
	if e := c.checker.Event(); e != nil {
		if f.Rule, f.Reason = e.Rule, e.Reason; e.Statement != nil {
			f.Statement, f.Span, f.Usual, f.Allow, f.Command = e.Statement.Text, e.Statement.Span, e.Statement.Usual, e.Statement.Allow, e.Statement.AllowCommand
		}
	}
	if outcome == canary.Escaped {
		f.Rules, f.Rule, f.Span, f.Allow, f.Command = append(f.Rules, canaryRule), canaryRule, "", "", ""
		f.Reason = "the canary has left its string: pass that input as a parameter"
		f.Statement = c.checker.Masked()
	}
	return f
}

func (f *finding) print(out io.Writer) error {
	what := f.Action
	if f.Would != "" {
		what += " (would " + f.Would + ")"
	}
	if f.Rule != "" {
		what += " by rule " + f.Rule
	}
	if what += fmt.Sprintf(", score %.2f", f.Score); f.DecidedBy != detector.ByForest.String() {
		what += " from the " + f.DecidedBy
	}
	_, err := fmt.Fprintf(out, "%s:%d: %s\n", f.File, f.Line, what)
	for _, detail := range [][2]string{{"statement", f.Statement}, {"suspect", f.Span}, {"usual", f.Usual}, {"why", f.Reason}, {"to allow", f.Command}} {
		if detail[1] != "" {
			fmt.Fprintf(out, "  %-9s  %s\n", detail[0], detail[1])
		}
	}
	return err
}
