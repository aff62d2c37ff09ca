package stmtfile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// The columns of a CSV file, and the headings that each goes by.
const (
	columnSQL = iota
	columnUser
	columnDatabase
	columnAddress
	columnConnection
	columnLabel
	columnMS
	columnPlan
)

var headings = [...][]string{
	columnSQL:        {"sql", "query", "statement", "sentence", "query_text"},
	columnUser:       {"user", "usename", "user_name", "rolname"},
	columnDatabase:   {"database", "datname", "database_name"},
	columnAddress:    {"address", "client_addr"},
	columnConnection: {"connection", "pid"},
	columnLabel:      {"label"},
	columnMS:         {"ms"},
	columnPlan:       {"plan"},
}

// header is the line of a CSV file that names its columns.
type header struct {
	end       int // offset of the first row
	separator rune
	names     []string
}

// column returns the index of a column, or -1.
func (h *header) column(which int) int {
	for _, heading := range headings[which] {
		if i := slices.Index(h.names, heading); i >= 0 {
			return i
		}
	}
	return -1
}

// plainHeading keeps `SELECT pid, query` from being taken for a header.
var plainHeading = regexp.MustCompile(`^[\w.]*$`)

// findHeader looks for a line that names a column of SQL. In a file known to be
// a table it may follow titles and have any headings beside.
func findHeader(head []byte, isTable bool) *header {
	const mostTitleLines = 20
	end, titles := 0, 0
	for line := range bytes.Lines(head) {
		if end += len(line); isBlank(line) {
			continue
		}
		for _, separator := range ",;\t|" {
			rows := csv.NewReader(bytes.NewReader(line))
			rows.Comma, rows.TrimLeadingSpace = separator, separator != '\t'
			names, _ := rows.Read()
			plain := true
			for i, name := range names {
				names[i] = strings.ToLower(strings.TrimSpace(name))
				plain = plain && plainHeading.MatchString(names[i])
			}
			if h := (&header{end, separator, names}); h.column(columnSQL) >= 0 && (plain || isTable) {
				return h
			}
		}
		if titles++; !isTable || titles > mostTitleLines {
			break
		}
	}
	return nil
}

// rowReader is a csv.Reader with a limit on the size of a row.
type rowReader struct {
	*csv.Reader
	limit io.LimitedReader
	// linesBefore were taken from the input before the first row.
	linesBefore int
}

func newRowReader(in *input, separator rune) *rowReader {
	r := &rowReader{limit: io.LimitedReader{R: in}, linesBefore: in.line - 1}
	r.Reader = csv.NewReader(&r.limit)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	return r
}

// next returns a row and its first line. A [*csv.ParseError] spoils only that row.
func (r *rowReader) next() (row []string, line int, err error) {
	r.limit.N = maxRecordBytes
	row, err = r.Read()
	if fault, ok := errors.AsType[*csv.ParseError](err); ok {
		line = fault.StartLine
	} else if err == nil {
		line, _ = r.FieldPos(0)
	}
	if line += r.linesBefore; r.limit.N == 0 {
		return nil, line, errTooLong(line)
	}
	return row, line, err
}

func (r *Reader) readCSV() error {
	h := findHeader(r.in.peek(sniffBytes), true)
	if h == nil && isBlank(r.in.peek(sniffBytes)) {
		return nil
	}
	if h == nil {
		return errorAt(1, "no header names a column of SQL: call it one of %s", strings.Join(headings[columnSQL], ", "))
	}
	r.in.take(h.end)
	var columns [len(headings)]int
	for which := range columns {
		columns[which] = h.column(which)
	}
	// In a table of one column, a comma is part of the statement.
	if len(h.names) == 1 {
		h.separator = '\x1f'
	}
	headerLine, hasSQL := r.in.line-1, false
	for rows := newRowReader(r.in, h.separator); ; {
		row, line, err := rows.next()
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return errorAt(line, `%w: put a statement in double quotes, and double each " inside it`, fault.Err)
		}
		if errors.Is(err, io.EOF) && r.records > 0 && !hasSQL {
			return errorAt(max(headerLine, 1), "found no statement: the column %s is empty in every row", h.names[columns[columnSQL]])
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			hasSQL = hasSQL || columns[columnSQL] < len(row) && strings.TrimSpace(row[columns[columnSQL]]) != ""
			err = r.readRow(row, line, h, columns)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Reader) readRow(row []string, line int, h *header, columns [len(headings)]int) error {
	filled := len(row)
	for filled > 0 && strings.TrimSpace(row[filled-1]) == "" {
		filled--
	}
	if filled == 0 {
		return nil
	}
	if filled > len(h.names) {
		return errorAt(line, "%d fields under %d headings: put a statement that holds %q in double quotes", filled, len(h.names), h.separator)
	}
	cell := func(which int) string {
		if i := columns[which]; 0 <= i && i < len(row) {
			return row[i]
		}
		return ""
	}
	if strings.EqualFold(strings.TrimSpace(cell(columnSQL)), h.names[columns[columnSQL]]) {
		r.skipped++ // the header again, where files were joined
		return nil
	}
	record := Record{
		SQL: []byte(cell(columnSQL)), Line: line, Origin: FromRecording, Connection: strings.TrimSpace(cell(columnConnection)),
		User: strings.TrimSpace(cell(columnUser)), Database: strings.TrimSpace(cell(columnDatabase)),
	}
	if plan := strings.TrimSpace(cell(columnPlan)); plan != "" {
		record.Plan = json.RawMessage(plan)
	}
	if err := record.setFields(cell(columnLabel), cell(columnMS), cell(columnAddress)); err != nil {
		return errorAt(line, "%w", err)
	}
	return r.emit(&record)
}

// The columns of csvlog, from "Using CSV-Format Log Output" in PostgreSQL's manual.
const (
	csvlogUser     = 1
	csvlogDatabase = 2
	csvlogProcess  = 3
	csvlogHost     = 4
	csvlogSeverity = 11
	csvlogMessage  = 13
	csvlogQuery    = 19
)

func (r *Reader) readCSVLog() error {
	// A log that was cut may start inside a quoted field.
	if first := csvlogRow.FindIndex(r.in.peek(sniffBytes)); first != nil {
		r.skipped += bytes.Count(r.in.take(first[0]), []byte{'\n'})
	}
	log := newServerLog(r)
	for rows := newRowReader(r.in, ','); ; {
		row, line, err := rows.next()
		switch _, spoilt := errors.AsType[*csv.ParseError](err); {
		case errors.Is(err, io.EOF):
			return nil
		case spoilt || err == nil && len(row) <= csvlogQuery:
			r.skipped++
			continue
		case err != nil:
			return err
		}
		lastLine, _ := rows.FieldPos(len(row) - 1)
		host := row[csvlogHost]
		err = log.add(&logEntry{
			line: line, lines: rows.linesBefore + lastLine - line + 1,
			process: []byte(row[csvlogProcess]), user: []byte(row[csvlogUser]), database: []byte(row[csvlogDatabase]),
			host:     []byte(host[:max(strings.LastIndexByte(host, ':'), 0)]),
			severity: row[csvlogSeverity], message: []byte(row[csvlogMessage]), statement: []byte(row[csvlogQuery]),
		})
		if err != nil {
			return err
		}
	}
}
