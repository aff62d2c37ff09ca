package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
)

func addRulesFlags(flags *pflag.FlagSet, files *guard.Files) {
	flags.StringVar(&files.Policy, "policy", "", "policy `file` (default: the built-in rules)")
	flags.StringVar(&files.Baseline, "baseline", "", "baseline `file`, in place of the policy's")
	flags.StringVar(&files.Model, "model", "", "injection model `file`, in place of the policy's")
}

// statementFiles reads the files that check and learn are given.
type statementFiles struct {
	options stmtfile.Options
	// These stand in for what a record leaves out.
	user, database string
	address        netip.Addr

	records, skipped int
}

func (f *statementFiles) addFlags(flags *pflag.FlagSet) {
	flags.Var(&f.options.Format, "format", "sql, json, csv, stderr or csvlog, where it cannot be told from the file")
	flags.StringVar(&f.options.LogPrefix, "log-prefix", "", "the server's log_line_prefix `setting`, if it is not a usual one")
	flags.StringVar(&f.user, "user", "", "the `role` of statements that name none")
}

func (f *statementFiles) input(record *stmtfile.Record) guard.Input {
	return guard.Input{
		SQL: record.SQL, Dialect: record.Dialect, Took: time.Duration(record.MS * float64(time.Millisecond)),
		InOrder: record.Origin != stmtfile.FromScript, Connection: record.Connection,
		User: cmp.Or(record.User, f.user), Database: cmp.Or(record.Database, f.database), Address: cmp.Or(record.Address, f.address),
	}
}

// read visits every record. One of several files may hold none, as the log of a
// quiet hour does, but not all of them. An incomplete one does not stop the others.
func (f *statementFiles) read(paths []string, warnings io.Writer, visit func(file string, record *stmtfile.Record) error) error {
	var missed []error
	for i, path := range paths {
		err := f.readOne(path, warnings, visit)
		if _, incomplete := errors.AsType[*stmtfile.IncompleteError](err); incomplete {
			missed = append(missed, err)
		} else if _, empty := errors.AsType[*stmtfile.NoStatementsError](err); empty && (f.records+len(missed) > 0 || i < len(paths)-1) {
			fmt.Fprintln(warnings, "pgmoat: warning:", err)
		} else if err != nil {
			return err
		}
	}
	return errors.Join(missed...)
}

func (f *statementFiles) readOne(path string, warnings io.Writer, visit func(string, *stmtfile.Record) error) error {
	r, err := stmtfile.Open(path, f.options)
	if err != nil {
		return err
	}
	defer r.Close()
	defer func() { f.skipped += r.Skipped() }()
	for record, err := range r.RecordsAhead() {
		if err == nil {
			f.records++
			err = visit(r.Name(), record)
		}
		if err != nil {
			return err
		}
	}
	for _, warning := range r.Warnings() {
		fmt.Fprintf(warnings, "pgmoat: warning: %s: %s\n", r.Name(), warning)
	}
	return nil
}

// count writes a number with its noun.
func count(n int, noun string) string {
	return fmt.Sprint(n, " ", english.PluralWord(n, noun, ""))
}
