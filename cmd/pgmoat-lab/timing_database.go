package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/lab/measure/timinglab"
	"github.com/pgmoat/pgmoat/internal/lab/workload/calibrate"
	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
	"github.com/pgmoat/pgmoat/internal/lab/workload/fill"
	"github.com/pgmoat/pgmoat/internal/lab/workload/querygen"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/timing"
)

// databaseFlags name the database that a command works on.
type databaseFlags struct {
	url     string
	schemas []string
	seed    uint64
}

func (f *databaseFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "url", "", "the database's connection `URL`; PGPASSWORD and ~/.pgpass are read")
	cmd.Flags().StringSliceVar(&f.schemas, "schema", nil, "only the tables of these `schemas`")
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "seed of what is generated")
	_ = cmd.MarkFlagRequired("url") // it fails only for an unknown flag
}

type calibrateCommand struct {
	databaseFlags
	options      calibrate.Options
	endpoint     calibrate.Endpoint
	output, save string
}

func newTimingCalibrateCommand() *cobra.Command {
	c := &calibrateCommand{endpoint: calibrate.Endpoint{Key: os.Getenv("PGMOAT_ENDPOINT_KEY")}}
	cmd := &cobra.Command{
		Use:   "calibrate --url URL -o MODEL",
		Short: "Write queries for a database, time them, and train a model",
		Long: "Write queries from a database's schema and statistics, time them read-only, and train a\n" +
			"model. They are real load: use a copy or a quiet hour. With --endpoint, a language model\n" +
			"writes them instead. It is sent names and types, never a value. PGMOAT_ENDPOINT_KEY is its key.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&c.output, "output", "o", "", "the model's `file`, for the setting timing.model")
	flags.StringVar(&c.save, "save", "", "also write the queries, plans and times, which hold values, to this `file`")
	flags.IntVar(&c.options.Queries, "queries", 600, "how many to time")
	flags.DurationVar(&c.options.Timeout, "timeout", 10*time.Second, "the limit for one query")
	flags.DurationVar(&c.options.Duration, "duration", 15*time.Minute, "the limit for all of them; 0 is none")
	flags.StringVar(&c.endpoint.URL, "endpoint", "", "base `URL` of an OpenAI-compatible API that writes the queries")
	flags.StringVar(&c.endpoint.Model, "endpoint-model", "", "the `name` of the model there")
	_ = cmd.MarkFlagRequired("output")
	cmd.MarkFlagsRequiredTogether("endpoint", "endpoint-model")
	return cmd
}

func (c *calibrateCommand) run(cmd *cobra.Command) error {
	if c.options.Queries < timing.MinSamples || c.options.Timeout < time.Millisecond || c.options.Duration < 0 {
		return fmt.Errorf("--queries must be at least %d, --timeout at least 1ms, and --duration not negative", timing.MinSamples)
	}
	if err := cmp.Or(checkOutput(c.output), checkOutput(c.save, c.output)); err != nil {
		return err
	}
	ctx := cmd.Context()
	conn, err := dbschema.Connect(ctx, c.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	c.endpoint.Wait = func(ctx context.Context, pause time.Duration, why error) error {
		fmt.Fprintf(cmd.ErrOrStderr(), "the endpoint is busy (%v): asking again in %s\n", why, pause)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		return ctx.Err()
	}
	source, err := c.source(ctx, conn)
	if err != nil {
		return err
	}
	c.options.Progress = detectorProgress(cmd, "timing queries")
	measured, leftOut, runErr := calibrate.Run(ctx, conn, source, c.options)
	fmt.Fprintf(cmd.ErrOrStderr(), "timed %d queries, and left out %s\n", len(measured), leftOut)
	if c.save != "" && len(measured) > 0 {
		runErr = errors.Join(runErr, timinglab.Save(c.save, measured))
	}
	if runErr != nil && len(measured) < timing.MinSamples {
		return runErr
	}
	samples := make([]*timing.Sample, len(measured))
	for i, m := range measured {
		if samples[i], err = timinglab.NewSample([]byte(m.SQL), sqltext.Dialect{}, m.Plan, m.MS); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		cmd.SetContext(context.WithoutCancel(ctx)) // an interrupted run keeps its work too
	}
	if err := trainTiming(cmd, samples, false, c.output); err != nil || runErr == nil {
		return errors.Join(runErr, err)
	}
	return fmt.Errorf("stopped early, so the model has only %d of %d queries: %w", len(measured), c.options.Queries, runErr)
}

func (c *calibrateCommand) source(ctx context.Context, conn *pgx.Conn) (calibrate.Source, error) {
	tables, err := dbschema.Read(ctx, conn, c.schemas)
	if err != nil {
		return nil, err
	}
	if c.endpoint.URL != "" {
		vet, err := calibrate.NewVet(ctx, conn, tables)
		if err != nil {
			return nil, err
		}
		return c.endpoint.Source(tables, vet)
	}
	generator, err := querygen.New(tables, c.seed)
	return func(context.Context) (string, error) { return generator.Template().SQL(), nil }, err
}

type fillCommand struct {
	databaseFlags
	options        fill.Options
	tables, values []string
	output         string
}

func newTimingFillCommand() *cobra.Command {
	c := &fillCommand{}
	cmd := &cobra.Command{
		Use:   "fill --url URL",
		Short: "Generate rows for a database's tables",
		Long: "Generate rows that honour foreign keys, unique keys, enums, partitions and simple checks.\n" +
			"They are loaded by COPY in one transaction or, with -o, written as a script for psql.",
		Example: "  pgmoat-lab timing fill --url postgres:///shop --rows 1000 --table orders=500000 --values orders.status=open,paid",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.addTo(cmd)
	flags := cmd.Flags()
	flags.IntVar(&c.options.Rows, "rows", 1000, "rows for each table")
	flags.StringSliceVar(&c.tables, "table", nil, "rows for one table, as `TABLE=ROWS`; 0 leaves it alone")
	flags.StringArrayVar(&c.values, "values", nil, "all that a column may hold, as `TABLE.COLUMN=A,B,C`, quoted as in CSV")
	flags.BoolVar(&c.options.Append, "append", false, "add to tables that hold data")
	flags.StringVarP(&c.output, "output", "o", "", "write a script to this `file` and change nothing")
	return cmd
}

func (c *fillCommand) readFlags() error {
	o := &c.options
	o.Schemas, o.Seed, o.TableRows, o.Values = c.schemas, c.seed, map[string]int{}, map[string][]string{}
	if o.Rows < 0 {
		return errors.New("--rows must not be negative")
	}
	for _, flag := range c.tables {
		name, text, _ := strings.Cut(flag, "=")
		rows, err := strconv.Atoi(text)
		if o.TableRows[name] = rows; err != nil || rows < 0 {
			return fmt.Errorf("--table %q: write a name and a number of rows, such as orders=5000", flag)
		}
	}
	for _, flag := range c.values {
		name, text, _ := strings.Cut(flag, "=")
		list, err := csv.NewReader(strings.NewReader(text)).Read()
		if o.Values[name] = list; err != nil {
			return fmt.Errorf("--values %q: write a column and its values, such as orders.status=open,paid", flag)
		}
	}
	return nil
}

func (c *fillCommand) run(cmd *cobra.Command) error {
	if err := cmp.Or(c.readFlags(), checkOutput(c.output)); err != nil {
		return err
	}
	ctx := cmd.Context()
	conn, err := dbschema.Connect(ctx, c.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	plan, err := fill.NewPlan(ctx, conn, c.options)
	if err != nil {
		return err
	}
	if progress := detectorProgress(cmd, "generating rows"); c.output == "" {
		err = plan.Load(ctx, conn, progress)
	} else {
		err = writeScript(ctx, plan, c.output, progress)
	}
	if err != nil {
		return err
	}
	for _, count := range plan.Counts() {
		note := ""
		if count.Rows < count.Wanted {
			note = ", all that its unique keys allow"
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %d rows%s\n", eventlog.Inert(count.Table), count.Rows, note)
	}
	return nil
}

func writeScript(ctx context.Context, plan *fill.Plan, path string, progress func(done, total int)) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what an earlier error left
	if err := plan.Write(ctx, file, progress); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
