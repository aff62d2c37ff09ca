package stmtfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// header is the line of a CSV file that names its columns.
type header struct {
	end       int // offset of the first row
	separator rune
	names     []string
	// columns holds each field's index, or -1.
	columns [fieldCount]int
}

func newHeader(end int, separator rune, names []string) *header {
	h := &header{end: end, separator: separator, names: names}
	for f, headings := range fieldNames {
		h.columns[f] = -1
		for _, heading := range slices.Backward(headings) {
			if i := slices.Index(names, heading); i >= 0 {
				h.columns[f] = i
			}
		}
	}
	if !h.has(fieldSQL) && !h.has(fieldSeverity) && !h.has(fieldAuditSubID) {
		h.columns[fieldSQL] = h.columns[fieldStatement]
	}
	return h
}

func (h *header) has(f field) bool { return h.columns[f] >= 0 }

// csvlogHeader is from "Using CSV-Format Log Output" in PostgreSQL's manual. Later columns may be missing.
var csvlogHeader = newHeader(0, ',', strings.Split(
	",user_name,database_name,process_id,connection_from,,,,,,,error_severity,,message,,,,,context,query,,,,backend_type", ","))

// plainHeading keeps `SELECT pid, query` from being taken for a header.
var plainHeading = regexp.MustCompile(`^[\w.@]*$`)

// findHeader looks for a line that names a column of SQL or of a log's text. In a file known to be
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
			if h := newHeader(end, separator, names); (h.has(fieldSQL) || h.has(fieldMessage) && !serverTime.Match(line)) && (plain || isTable) {
				return h
			}
		}
		// After a row of csvlog, a line such as `query,` is part of a statement.
		if titles++; !isTable || titles > mostTitleLines || startsCSVLogRow(line) {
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

func newRowReader(source io.Reader, separator rune, firstLine int) *rowReader {
	r := &rowReader{limit: io.LimitedReader{R: source}, linesBefore: firstLine - 1}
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
		return errorAt(1, "no header names a column of SQL, or of a log's text: call it sql or message")
	}
	r.in.take(h.end)
	// In a table of one column, a comma is part of the statement.
	if len(h.names) == 1 {
		h.separator = '\x1f'
	}
	return r.readRows(newRowReader(r.in, h.separator, r.in.line), h)
}

func (r *Reader) readCSVLog() error {
	// A log that was cut may start inside a quoted field.
	if first := csvlogRow.FindIndex(r.in.peek(sniffBytes)); first != nil {
		cut := r.in.take(first[0])
		r.skip(1, countLines(cut), cut, true)
	}
	return r.readRows(newRowReader(r.in, ',', r.in.line), csvlogHeader)
}

func (r *Reader) readRows(rows *rowReader, h *header) error {
	text := []byte{}
	for hasSQL := false; ; {
		row, line, err := rows.next()
		fault, isSpoilt := errors.AsType[*csv.ParseError](err)
		switch {
		case len(row) == 1 && strings.TrimSpace(row[0]) == "" && err == nil:
			continue
		case h == csvlogHeader && (isSpoilt || err == nil && len(row) <= h.columns[fieldStatement]):
			r.miss(line, "this row of csvlog is damaged or cut short: copy the file again, whole")
			continue
		case isSpoilt:
			return errorAt(line, `%w: put a statement in double quotes, and double each " inside it`, fault.Err)
		case errors.Is(err, io.EOF) && h.has(fieldSQL) && r.records > 0 && !hasSQL:
			return errorAt(max(rows.linesBefore, 1), "found no statement: the column %s is empty in every row", h.names[h.columns[fieldSQL]])
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		lastLine, _ := rows.FieldPos(len(row) - 1)
		for len(row) > 0 && strings.TrimSpace(row[len(row)-1]) == "" {
			row = row[:len(row)-1]
		}
		var f fields
		text = text[:0]
		for which, i := range h.columns {
			start := len(text)
			if 0 <= i && i < len(row) {
				text = append(text, row[i]...)
			}
			if i >= 0 {
				f[which] = text[start:len(text):len(text)]
			}
		}
		switch {
		case len(row) == 0:
		case len(row) > len(h.names) && h != csvlogHeader:
			err = errorAt(line, "%d fields under %d headings: put a statement that holds %q in double quotes", len(row), len(h.names), h.separator)
		case !h.has(fieldSQL):
			_, err = r.addLogFields(&f, piece{line: line}, rows.linesBefore+lastLine-line+1)
		case bytes.EqualFold(bytes.TrimSpace(f[fieldSQL]), []byte(h.names[h.columns[fieldSQL]])):
			r.skipped++ // the header again, where files were joined
		default:
			hasSQL = hasSQL || !isBlank(f[fieldSQL])
			err = r.addRecording(&f, line, h.separator == ';')
		}
		if err != nil {
			return err
		}
	}
}
