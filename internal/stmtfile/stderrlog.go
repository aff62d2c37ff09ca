package stmtfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

var severities = []string{
	"LOG", "ERROR", "STATEMENT", "DETAIL", "HINT", "CONTEXT", "QUERY", "LOCATION", "BACKTRACE",
	"WARNING", "NOTICE", "INFO", "DEBUG", "FATAL", "PANIC",
}

// maxPrefixBytes is far more than any log_line_prefix expands to.
const maxPrefixBytes = 1024

// cutSeverity splits the first line of a message around its `SEVERITY:  `.
func cutSeverity(line []byte) (prefix []byte, severity string, message []byte, ok bool) {
	const mark = ":  "
	for from, head := 0, line[:min(len(line), maxPrefixBytes)]; ; {
		n := bytes.Index(head[from:], []byte(mark))
		if n < 0 {
			return nil, "", nil, false
		}
		at := from + n
		for _, severity := range severities {
			if start := at - len(severity); start >= 0 && string(line[start:at]) == severity {
				return line[:start], severity, line[at+len(mark):], true
			}
		}
		from = at + len(mark)
	}
}

// withoutSQLState drops the code that log_error_verbosity = verbose adds.
func withoutSQLState(message []byte) []byte {
	if rest, ok := bytes.CutPrefix(message, []byte("00000: ")); ok {
		return rest
	}
	return message
}

var bracketedNumber = regexp.MustCompile(`\[\d+\]`)

func (r *Reader) readStderrLog() error {
	prefixes := slices.Clone(usualPrefixes)
	r.hint = "no line looks like a server's log: lc_messages must be English; if it is another kind of file, give --format"
	if given := r.options.LogPrefix; given != "" {
		prefixes = []logPrefix{compilePrefix(given)}
		r.hint = fmt.Sprintf("no line starts with the prefix %q: copy it from `SHOW log_line_prefix`", given)
	}
	log := newServerLog(r)
	// failure is the severity of the message that a STATEMENT line belongs to.
	var failure string
	var joined []byte
	for {
		e := logEntry{line: r.in.line}
		text, err := r.readLogMessage(&joined)
		if err != nil || len(text) == 0 && len(r.in.peek(1)) == 0 {
			return err
		}
		e.lines = max(r.in.line-e.line, 1)
		prefix, severity, message, ok := cutSeverity(text)
		recognised := ok && matchAny(prefixes, prefix, &e)
		if !ok || !recognised && r.options.LogPrefix != "" {
			if !isBlank(text) {
				r.skipped += e.lines
			}
			continue
		}
		if !recognised {
			e.process = bracketedNumber.Find(prefix)
		}
		switch e.severity, e.message = severity, withoutSQLState(message); severity {
		case "LOG", "ERROR", "FATAL", "WARNING":
			failure = severity
		case "STATEMENT":
			e.severity, e.message, e.statement = failure, nil, message
		}
		before := r.records
		if err := log.add(&e); err != nil {
			return err
		}
		r.unknownPrefix = r.unknownPrefix || !recognised && r.records > before
	}
}

// readLogMessage lends a line and those that continue it, without the tab that
// the server puts after each line break. It joins them in *joined.
func (r *Reader) readLogMessage(joined *[]byte) ([]byte, error) {
	end, err := r.in.lineEnd(0)
	first := end
	for err == nil && bytes.HasPrefix(r.in.peek(end + 1)[end:], []byte{'\t'}) {
		if end, err = r.in.lineEnd(end); end > maxRecordBytes {
			err = errTooLong(r.in.line)
		}
	}
	if err != nil {
		return nil, err
	}
	text := trimLineBreak(r.in.take(end))
	if end == first {
		return text, nil
	}
	*joined = (*joined)[:0]
	for line := range bytes.Lines(text) {
		*joined = append(*joined, bytes.TrimPrefix(line, []byte{'\t'})...)
	}
	return *joined, nil
}
