package stmtfile

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Format is a kind of statement file. It can be a command-line flag.
type Format uint8

// The formats.
const (
	Auto   Format = iota
	Script        // SQL, split as psql splits it
	JSON          // JSON Lines: records, jsonlog or pgmoat's events
	CSV           // with a header
	StderrLog
	CSVLog
)

var formatNames = []string{"auto", "sql", "json", "csv", "stderr", "csvlog"}

func (f Format) String() string { return formatNames[f] }

// Type names the flag's value in help text.
func (Format) Type() string { return "format" }

// Set parses a format's name.
func (f *Format) Set(name string) error {
	if name = strings.ToLower(name); name == "jsonl" || name == "jsonlog" {
		name = JSON.String()
	}
	i := slices.Index(formatNames, name)
	if i < 0 {
		return fmt.Errorf("use one of %s", strings.Join(formatNames, ", "))
	}
	*f = Format(i)
	return nil
}

// sniffBytes is how much of a file decides its format.
const sniffBytes = 64 << 10

var (
	csvlogRow = regexp.MustCompile(`(?m)^"?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} [^ ,]+,(?:(?:"[^\n]*"|[^,\n]*),){2}"?\d+"?,`)
	jsonLine  = regexp.MustCompile(`(?m)^\{\s*"[^\n]*\}\r?$`)
	textEvent = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d [a-z-]+ .*  event=\S+\r?$`)
	jsonStart = regexp.MustCompile(`^\s*(?:\{|\[\s*[{\[\]"])`)
)

// detect goes by what a file holds where that is plain, and otherwise by its name.
// It returns Auto for a file of no format.
func detect(name string, head []byte, hasLogPrefix bool) Format {
	extension := filepath.Ext(name)
	isTable := extension == ".csv" || extension == ".tsv"
	switch {
	case jsonStart.Match(head) && !startsWithLogLine(head):
		return JSON
	case extension == ".sql" || extension == ".psql" || extension == ".pgsql":
		return Script
	case findHeader(head, isTable) != nil:
		return CSV
	case csvlogRow.Match(head):
		return CSVLog
	case extension == ".json" || extension == ".jsonl" || extension == ".ndjson":
		return JSON
	case holdsLogLine(head):
		return StderrLog
	case isTable:
		return CSV
	case jsonLine.Match(head) && (extension == ".log" || bytes.Contains(head, []byte(`"error_severity":`)) || bytes.Contains(head, []byte(`"@timestamp":`))):
		return JSON
	case textEvent.Match(head):
		return Auto
	case extension == ".log" || hasLogPrefix || isWrapped(head):
		return StderrLog
	case mayBeSQL(head):
		return Script
	default:
		return Auto
	}
}

// mayBeSQL reports whether some statement starts as one does, or there is none to go by.
func mayBeSQL(head []byte) bool {
	var t sqltext.Text
	if t.Lex(head, sqltext.Dialect{}) != nil || len(t.Tokens) == 0 {
		return true
	}
	return slices.ContainsFunc(t.Statements(), func(s sqltext.Statement) bool {
		return s.Command != sqltext.CmdOther || head[t.Tokens[s.From].Start] == '\\'
	})
}

// describeOther says what to do about a file of no format.
func describeOther(head []byte) string {
	if textEvent.Match(head) {
		return "an event log in format text holds neither statements nor shapes: learn from one in format ecs"
	}
	return "no statement starts with a SQL command, and it is not JSON Lines, CSV or a server log: if it is one of these, give --format"
}

func startsCSVLogRow(text []byte) bool {
	const millisecondsEnd = len("2006-01-02 15:04:05.000 UTC,")
	return bytes.IndexByte(text[:min(len(text), millisecondsEnd+3)], ',') > 0 && csvlogRow.Match(text[:min(len(text), maxPrefixBytes)])
}

// isWrapped reports whether one of the first lines has an envelope. journalctl starts with a remark.
func isWrapped(head []byte) bool {
	lines := bytes.SplitN(head, []byte{'\n'}, 3)
	return slices.ContainsFunc(lines[:min(len(lines), 2)], func(line []byte) bool {
		return slices.ContainsFunc(wrappers, func(w wrapper) bool { return w.Match(line) })
	}) && !mayBeSQL(lines[0]) || bytes.HasPrefix(head, []byte("-- Journal begins")) || bytes.HasPrefix(head, []byte("-- Logs begin"))
}

// startsWithLogLine tells a prefix such as `[%p] ` from JSON.
func startsWithLogLine(head []byte) bool {
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte{'\n'})
	prefix, _, _, ok := cutSeverity(line)
	return ok && bytes.IndexByte(prefix, '"') < 0
}

// holdsLogLine is not misled by a script that quotes an error in a comment or string.
func holdsLogLine(head []byte) bool {
	for line := range bytes.Lines(head) {
		prefix, severity, _, ok := cutSeverity(line)
		if ok && (severity == "LOG" || severity == "STATEMENT") && !bytes.ContainsAny(prefix, "'\"*\t") && !bytes.Contains(prefix, []byte("--")) {
			return true
		}
	}
	return false
}
