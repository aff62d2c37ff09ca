// Package stmtfile streams statements from SQL scripts, JSON Lines, CSV and
// PostgreSQL's logs, gzipped or not. A log is read in two layers: envelope.go
// takes off what carried it, and serverlog.go finds the statements inside. The entry points are [Open] and
// [Reader.Records]. Memory grows with the largest record, not with the file.
package stmtfile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Record is one wire message. Fields that the file does not give are zero.
type Record struct {
	// SQL is lent until the next record.
	SQL     []byte
	Dialect sqltext.Dialect
	// Line is where the record starts, counted from 1.
	Line           int
	User, Database string
	Address        netip.Addr
	// Connection is the process or session id that a log gives, or a recording's "connection".
	Connection string
	Origin     Origin
	Label      Label
	// Plan is the Plan object of EXPLAIN (FORMAT JSON).
	Plan json.RawMessage
	// MS is the run time in milliseconds, if HasMS.
	MS    float64
	HasMS bool
	// IsLate marks a record that only gives the run time of its connection's last statement.
	IsLate bool
	// Event is set, in place of SQL, for an entry of pgmoat's own log.
	Event *Event
}

// Event is what pgmoat's security log says about a statement.
type Event struct {
	ShapeText, ShapeID string
	Score              float64
	// Rule is the strongest rule that matched.
	Rule string
}

// Origin says what kind of file a record is from. Logs and recordings hold
// traffic in the order in which it was sent; a script is only text.
type Origin uint8

// The origins.
const (
	FromScript    Origin = iota
	FromRecording        // JSON Lines or CSV with a column of SQL
	FromLog
)

// Label says whether a statement is an attack.
type Label uint8

// The labels.
const (
	Unlabelled Label = iota
	Honest
	Attack
)

// Options say how to read a file. The zero value works the format out.
type Options struct {
	Format Format
	// LogPrefix is the server's log_line_prefix, if it is not a usual one.
	LogPrefix string
	// Events yields the entries of a pgmoat log, which are otherwise skipped.
	Events bool
	// LateDurations yields the run times that a log gives after their statements.
	LateDurations bool
}

// Reader reads one file, once.
type Reader struct {
	name    string
	options Options
	in      *input
	file    io.Closer
	yield   func(*Record, error) bool

	envelopes
	text   textLog
	log    serverLog
	record Record

	records, skipped int
	// hint is the likeliest reason for finding no statement.
	hint     string
	warnings []string
	missed   IncompleteError
}

// errStopped unwinds a format's loop when the caller leaves its own.
var errStopped = errors.New("stopped")

// Open opens a file, or standard input if the path is "-".
func Open(path string, options Options) (*Reader, error) {
	if path == "-" {
		return NewReader("standard input", os.Stdin, options), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := NewReader(path, file, options)
	r.file = file
	return r, nil
}

// NewReader reads from source. The name is for errors and hints at the format.
func NewReader(name string, source io.Reader, options Options) *Reader {
	r := &Reader{name: name, options: options, in: newInput(source), missed: IncompleteError{Name: name}}
	r.unfinished, r.log, r.text.prefixes = map[string]*piece{}, serverLog{Reader: r, sessions: map[string]*session{}}, slices.Clone(usualPrefixes)
	if options.LogPrefix != "" {
		r.text.prefixes = []logPrefix{compilePrefix(options.LogPrefix)}
		r.text.isPadded = startsPadded.MatchString(options.LogPrefix)
	}
	return r
}

// Close closes the file that [Open] opened.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// Name returns the file's name.
func (r *Reader) Name() string { return r.name }

// Skipped counts the lines so far that were neither blank nor part of a record.
// Comments and COPY data belong to their script.
func (r *Reader) Skipped() int { return r.skipped }

// Warnings says what the file leaves in doubt, once it is read.
func (r *Reader) Warnings() []string { return r.warnings }

// NoStatementsError says that a file was read to its end and held no statement.
type NoStatementsError struct{ Name, Hint string }

func (e *NoStatementsError) Error() string { return e.Name + ": found no statement: " + e.Hint }

// Records yields each record in order. An error ends the sequence, and names
// the file. A file without a statement gives a [*NoStatementsError], and one
// that was not wholly understood an [*IncompleteError], after all its records.
func (r *Reader) Records() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		r.yield = yield
		err := r.read()
		if err == nil {
			err = r.finishLog()
		}
		switch {
		case errors.Is(err, errStopped):
		case r.in.failure() != nil:
			yield(nil, fmt.Errorf("%s: %w", r.name, r.in.failure()))
		case err != nil:
			yield(nil, fmt.Errorf("%s:%w", r.name, err))
		case r.missed.Places > 0:
			yield(nil, &r.missed)
		case r.records == 0:
			yield(nil, &NoStatementsError{Name: r.name, Hint: r.hint})
		}
	}
}

// errorAt is completed with the file's name by Records.
func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %w", line, fmt.Errorf(format, args...))
}

func (r *Reader) emit(record *Record) error {
	// What precedes a failed read may be half a statement.
	if r.in.failure() != nil && len(r.in.unread()) == 0 {
		return r.in.failure()
	}
	if r.records++; !r.yield(record, nil) {
		return errStopped
	}
	return nil
}

func (r *Reader) read() error {
	var source io.Reader = r.in
	if bytes.HasPrefix(r.in.peek(2), []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(r.in)
		if err != nil {
			return errorAt(1, "damaged gzip data: %w", err)
		}
		source = unzipped
	}
	r.in = newInput(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))

	head := r.in.peek(sniffBytes)
	if bytes.IndexByte(head[:min(len(head), 512)], 0) >= 0 {
		return errorAt(1, "not a text file: give SQL, JSON Lines, CSV or a server log, in UTF-8, plain or gzipped (for a dump archive, pipe in `pg_restore -f -`)")
	}
	format := r.options.Format
	if format == Auto {
		format = detect(strings.TrimSuffix(strings.ToLower(r.name), ".gz"), head, r.options.LogPrefix != "")
	}
	r.hint = "it holds only blank lines, comments or headings"
	if first, _, _ := bytes.Cut(head, []byte{'\n'}); bytes.IndexByte(bytes.TrimSpace(first), '\r') >= 0 {
		return errorAt(1, "lines end in a carriage return alone: save the file with LF or CRLF line ends")
	}
	switch format {
	case Auto:
		return errorAt(1, "%s", describeOther(head))
	case JSON:
		return r.readJSON()
	case CSV:
		return r.readCSV()
	case CSVLog:
		return r.readCSVLog()
	case StderrLog:
		r.hint = "no line looks like a server's log: lc_messages must be English; if it is another kind of file, give --format"
		return r.eachLine(r.addLine)
	default:
		return r.readScript()
	}
}
